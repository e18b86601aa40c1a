"""Reading and writing YAML and JSON. Each value that is read knows its line, and every scalar stays text."""

import json
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from judge3d.core.errors import RunError, unknown
from judge3d.io.documents.text import read_text

_MAX_VALUES = 2_000_000
# With its aliases written out, a file may be _ALIAS_GROWTH times as large, plus _ALIAS_ALLOWANCE characters.
_ALIAS_GROWTH = 10
_ALIAS_ALLOWANCE = 2**18
_COMMENT = re.compile(r"[ \t]*#[^\n]*")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[{]|[^\s,:\]}]+')
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d{0,17})(\.\d+)?")


class Bare(str):
    """The text of a number, truth value or date that was written without quotes, and is written back without them."""


@dataclass(frozen=True)
class Node:
    """A value in a YAML or JSON file. `place` is its file and line, for messages.

    A scalar stays text, exactly as it was typed, so that the id 007 and the prompt "no" survive.

    YAML may have cut an unquoted scalar short, and two fields help to detect that. `comment` is the comment that
    follows the scalar on its line. `ends_at_commas` is True if the scalar is between brackets, where a comma ends it.
    """

    value: "str | list[Node] | dict[str, Node] | None"
    place: str
    comment: str = ""
    ends_at_commas: bool = False

    def error(self, message: str) -> RunError:
        """Return a RunError whose message starts with this node's place."""
        return RunError(f"{self.place}: {message}")

    def text(self) -> str:
        """Return the node's text. Raise RunError if it is not a scalar."""
        if not isinstance(self.value, str):
            raise self.error("expected text here. Put it in quotes if it holds a colon or a bracket.")
        return self.value

    def items(self) -> "list[Node]":
        """Return the node's items. Raise RunError if it is not a list."""
        if not isinstance(self.value, list):
            raise self.error("expected a list here.")
        return self.value

    def fields(self, allowed: Collection[str] | None = None, required: Collection[str] = ()) -> "dict[str, Node]":
        """Return the node's values by key. Raise RunError if it is not a mapping.

        If `allowed` is given, keys match it in any letter case, and keys without a value are left out. An unknown key,
        or a missing one that is `required`, then raises RunError.
        """
        if not isinstance(self.value, dict):
            raise self.error("expected `key: value` pairs here.")
        if allowed is None:
            return self.value
        fields = {}
        for written, node in self.value.items():
            key = written.strip().lower().replace("-", "_")
            if key not in allowed:
                raise node.error(unknown("key", written, allowed))
            if key in fields:
                raise node.error(f"the key {key!r} appears twice.")
            if node.value is not None:
                fields[key] = node
        for key in required:
            if key not in fields:
                raise self.error(f"the key {key!r} is missing.")
        return fields

    def plain(self) -> object:
        """Return the value as plain dicts, lists and strings, with no nodes in it."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def check_format(fields: dict[str, Node], supported: int) -> None:
    """Raise RunError if the file has a `format` key with another version than `supported`."""
    if "format" in fields and fields["format"].value != str(supported):
        raise fields["format"].error(
            f"this judge3d reads format {supported} only. Upgrade judge3d, or correct this line."
        )


def read_yaml(path: Path) -> Node:
    """Read a YAML file as a tree of nodes."""
    source = read_text(path)
    count = 0

    def convert(node: yaml.Node, line: int, in_brackets: bool = False) -> Node:
        nonlocal count
        count += 1
        if count > _MAX_VALUES:
            raise RunError(f"{path} holds more than the limit of {_MAX_VALUES:,} values.")
        place = f"{path}, line {line + 1}"
        if isinstance(node, yaml.SequenceNode):
            return Node([convert(item, item.start_mark.line, bool(node.flow_style)) for item in node.value], place)
        if isinstance(node, yaml.ScalarNode):
            return _scalar_node(node, source, place, in_brackets)
        assert isinstance(node, yaml.MappingNode)
        fields: dict[str, Node] = {}
        for key, member in node.value:
            name = convert(key, key.start_mark.line)
            if name.text() in fields:
                raise name.error(f"the key {name.text()!r} appears twice.")
            fields[name.text()] = convert(member, key.start_mark.line, bool(node.flow_style))
        return Node(fields, place)

    try:
        root = yaml.compose(source, Loader=yaml.SafeLoader)
        if root is None:
            raise RunError(f"{path}, line 1: the file is empty.")
        if _written_out_size(root, {}) > _ALIAS_GROWTH * len(source) + _ALIAS_ALLOWANCE:
            raise RunError(
                f"{path}: its aliases (*name) would make the file more than {_ALIAS_GROWTH} times as large, which is "
                "the limit. Use fewer aliases."
            )
        return convert(root, root.start_mark.line)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise RunError(f"{path}, line {line}: this is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise RunError(f"{path} is not valid YAML: {error}") from error


def _scalar_node(node: yaml.ScalarNode, source: str, place: str, in_brackets: bool) -> Node:
    if node.tag.endswith(":null"):
        value = None
    elif node.tag.endswith(":str"):
        value = node.value
    else:
        value = Bare(node.value)
    is_quoted = node.style is not None
    if is_quoted:
        return Node(value, place)
    comment = _COMMENT.match(source, node.end_mark.index)
    return Node(value, place, comment[0] if comment else "", ends_at_commas=in_brackets)


def _written_out_size(node: yaml.Node, sizes: dict[int, int]) -> int:
    """Return about how many characters a node has with its aliases written out, without writing them out."""
    if isinstance(node, yaml.ScalarNode):
        return 2 + len(node.value)
    if id(node) not in sizes:
        members = node.value if isinstance(node, yaml.SequenceNode) else chain.from_iterable(node.value)
        sizes[id(node)] = 2 + sum(_written_out_size(member, sizes) for member in members)
    return sizes[id(node)]


def parse_json(text: str, path: str | Path, line: int = 1) -> Any:
    """Parse JSON, keeping numbers as the `Bare` text that was typed, and refusing repeated keys.

    `line` is the line of the file on which `text` starts.
    """

    def unique_fields(items: list[tuple[str, object]]) -> dict[str, object]:
        fields = dict(items)
        if len(fields) < len(items):
            repeated, _ = Counter(key for key, _ in items).most_common(1)[0]
            raise RunError(f"{path}: the key {repeated!r} appears twice.")
        return fields

    try:
        return json.loads(text, object_pairs_hook=unique_fields, parse_int=Bare, parse_float=Bare, parse_constant=Bare)
    except json.JSONDecodeError as error:
        raise RunError(f"{path}, line {line + error.lineno - 1}: this is not valid JSON: {error.msg}.") from error
    except RecursionError as error:
        raise RunError(f"{path} is nested too deeply.") from error


def read_json(path: Path) -> Node:
    """Read a JSON file as a tree of nodes."""
    return json_tree(read_text(path), path)


def json_tree(text: str, source: str | Path) -> Node:
    """Parse JSON text as a tree of nodes. `source` names the file or address, for messages."""
    if not text.strip():
        raise RunError(f"{source}, line 1: the file is empty.")
    root = parse_json(text, source)
    # The parser keeps no positions. `convert` visits keys and values in the order of the text, and takes a line each.
    lines = iter(_token_lines(text))

    def convert(value: object, item: str = "") -> Node:
        place = f"{source}, line {next(lines)}{item}"
        if isinstance(value, list):
            return Node([convert(member, f", item {i}") for i, member in enumerate(value, 1)], place)
        if isinstance(value, dict):
            return Node({convert(key).text(): convert(member, item) for key, member in value.items()}, place)
        if value is None or isinstance(value, str):
            return Node(value, place)
        return Node(Bare(json.dumps(value)), place)

    try:
        return convert(root)
    except RecursionError as error:
        raise RunError(f"{source} is nested too deeply.") from error


def _token_lines(text: str) -> list[int]:
    """Return the line on which each key and each value of valid JSON starts, in the order of the text."""
    lines = []
    line = 1
    previous_start = 0
    for token in _JSON_TOKEN.finditer(text):
        line += text.count("\n", previous_start, token.start())
        previous_start = token.start()
        lines.append(line)
    return lines


class _Dumper(yaml.SafeDumper):
    """A YAML writer that leaves `Bare` text unquoted, and never writes aliases."""

    def represent_bare(self, text: Bare) -> yaml.ScalarNode:
        return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), str(text))

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(Bare, _Dumper.represent_bare)


def yaml_text(tree: object) -> str:
    """Return plain values as YAML, with keys in their order and no line wrapped."""
    return yaml.dump(tree, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)


def json_text(tree: object, indent: int | None = None) -> str:
    """Return plain values as JSON, in which `Bare` numbers and truth values have no quotes."""
    return json.dumps(_with_json_types(tree), indent=indent, ensure_ascii=False)


def _with_json_types(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_json_types(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_with_json_types, value))
    if isinstance(value, Bare) and _JSON_SCALAR.fullmatch(value):
        parsed = json.loads(value)
        # A value is converted only if JSON writes it the same way, so the id 007 and the version 1.10 stay text.
        if json.dumps(parsed) == value:
            return parsed
    return value
