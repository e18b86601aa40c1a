"""YAML and JSON, read so that each value knows its line and every scalar stays text, and written back."""

import json
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import yaml

from judge3d.core.errors import RunError, unknown
from judge3d.io.documents.text import read_text

_MAX_VALUES = 2_000_000
_ALIAS_GROWTH, _ALIAS_ALLOWANCE = 10, 2**18
"""With its aliases written out, a file may be this many times as large, and larger by this many characters."""
_COMMENT = re.compile(r"[ \t]*#[^\n]*")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[{]|[^\s,:\]}]+')
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d{0,17})(\.\d+)?")


class Bare(str):
    """A number, truth value or date that was written without quotes, and is to be written back so."""


@dataclass(frozen=True)
class Node:
    """Scalars stay as typed, so that the id 007 and the prompt "no" survive. `place` is for messages.

    An unquoted YAML scalar may have been cut short: `comment` is what follows it on its line, and `ends_at_commas`
    says that it stands between brackets.
    """

    value: "str | list[Node] | dict[str, Node] | None"
    place: str
    comment: str = ""
    ends_at_commas: bool = False

    def error(self, message: str) -> RunError:
        return RunError(f"{self.place}: {message}")

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("expected text here. Put it in quotes if it holds a colon or a bracket.")
        return self.value

    def items(self) -> "list[Node]":
        if not isinstance(self.value, list):
            raise self.error("expected a list here.")
        return self.value

    def fields(self, allowed: Collection[str] | None = None, required: Collection[str] = ()) -> "dict[str, Node]":
        """With `allowed`, keys match in any letter case, and those without a value are left out."""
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
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value


def check_format(fields: dict[str, Node], supported: int) -> None:
    if "format" in fields and fields["format"].value != str(supported):
        raise fields["format"].error(f"this judge3d reads format {supported} only. Upgrade it, or mend the line.")


def read_yaml(path: Path) -> Node:
    source, count = read_text(path), 0

    def convert(node: yaml.Node, line: int, in_brackets: bool = False) -> Node:
        nonlocal count
        count += 1
        if count > _MAX_VALUES:
            raise RunError(f"{path} holds more than the limit of {_MAX_VALUES:,} values.")
        place = f"{path}, line {line + 1}"
        if isinstance(node, yaml.SequenceNode):
            return Node([convert(item, item.start_mark.line, bool(node.flow_style)) for item in node.value], place)
        if isinstance(node, yaml.ScalarNode):
            text = node.value if node.tag.endswith(":str") else Bare(node.value)
            unquoted = node.style is None
            comment = _COMMENT.match(source, node.end_mark.index) if unquoted else None
            value = None if node.tag.endswith(":null") else text
            return Node(value, place, comment[0] if comment else "", unquoted and in_brackets)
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
            raise RunError(f"{path}: its aliases would make it more than the limit of {_ALIAS_GROWTH} times as large.")
        return convert(root, root.start_mark.line)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise RunError(f"{path}, line {line}: this is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise RunError(f"{path} is not valid YAML: {error}") from error


def _written_out_size(node: yaml.Node, sizes: dict[int, int]) -> int:
    """Return about how many characters a node has with its aliases written out, without writing them out."""
    if isinstance(node, yaml.ScalarNode):
        return 2 + len(node.value)
    if id(node) not in sizes:
        members = node.value if isinstance(node, yaml.SequenceNode) else chain.from_iterable(node.value)
        sizes[id(node)] = 2 + sum(_written_out_size(member, sizes) for member in members)
    return sizes[id(node)]


def parse_json(text: str, path: str | Path, line: int = 1) -> Any:
    """Numbers stay as typed. `line` is where `text` starts in the file."""

    def pairs(items: list[tuple[str, object]]) -> dict[str, object]:
        fields = dict(items)
        if len(fields) < len(items):
            ((key, _),) = Counter(key for key, _ in items).most_common(1)
            raise RunError(f"{path}: the key {key!r} appears twice.")
        return fields

    try:
        return json.loads(text, object_pairs_hook=pairs, parse_int=Bare, parse_float=Bare, parse_constant=Bare)
    except json.JSONDecodeError as error:
        raise RunError(f"{path}, line {line + error.lineno - 1}: this is not valid JSON: {error.msg}.") from error
    except RecursionError as error:
        raise RunError(f"{path} is nested too deeply.") from error


def read_json(path: Path) -> Node:
    return json_tree(read_text(path), path)


def json_tree(text: str, source: str | Path) -> Node:
    if not text.strip():
        raise RunError(f"{source}, line 1: the file is empty.")
    root = parse_json(text, source)
    # The parser keeps no positions, but in valid JSON every key and value starts with one of these tokens.
    starts = [token.start() for token in _JSON_TOKEN.finditer(text)]
    lines = accumulate((text.count("\n", *gap) for gap in pairwise([0, *starts])), initial=1)
    next(lines)

    def convert(value: object, item: str = "") -> Node:
        place = f"{source}, line {next(lines)}{item}"
        if isinstance(value, list):
            return Node([convert(member, f", item {i}") for i, member in enumerate(value, 1)], place)
        if isinstance(value, dict):
            return Node({convert(key).text(): convert(member, item) for key, member in value.items()}, place)
        return Node(value if value is None or isinstance(value, str) else Bare(json.dumps(value)), place)

    try:
        return convert(root)
    except RecursionError as error:
        raise RunError(f"{source} is nested too deeply.") from error


class _Dumper(yaml.SafeDumper):
    def represent_bare(self, text: Bare) -> yaml.ScalarNode:
        return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), str(text))  # type: ignore[no-untyped-call]

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(Bare, _Dumper.represent_bare)


def yaml_text(tree: object) -> str:
    return yaml.dump(tree, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)


def json_text(tree: object, indent: int | None = None) -> str:
    def typed(value: object) -> object:
        if isinstance(value, dict):
            return {key: typed(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(typed, value))
        # Only where JSON spells it the same way: the id 007 and the version 1.10 stay text.
        same = isinstance(value, Bare) and _JSON_SCALAR.fullmatch(value) and json.dumps(json.loads(value)) == value
        return json.loads(str(value)) if same else value

    return json.dumps(typed(tree), indent=indent, ensure_ascii=False)
