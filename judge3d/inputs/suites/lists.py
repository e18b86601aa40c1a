"""Lists of prompts in each file format."""

from dataclasses import dataclass, field
from pathlib import Path

from judge3d.core.records import T3BENCH_GROUPS
from judge3d.core.text import one_line, text_key
from judge3d.inputs.suites.cuts import refuse_cut_at_hash, refuse_cut_into_items, refuse_cut_into_keys
from judge3d.io.documents.tables import match_columns, read_table
from judge3d.io.documents.text import read_text
from judge3d.io.documents.trees import Node

_COLUMNS: dict[str, tuple[str, ...]] = {
    "prompt": ("prompt", "prompts", "text", "prompttext", "textprompt", "caption"),
    "id": ("id", "promptid"),
    "group": ("group", "category"),
}


@dataclass(frozen=True)
class Entry:
    """A prompt as written, with the `extra` fields that are the user's own."""

    place: str
    text: str
    group: str = ""
    id: str = ""
    extra: dict[str, object] = field(default_factory=dict)


def from_lines(text: str, source: str, group: str) -> list[Entry]:
    """A prompt a line. Empty lines, `# comments` and a first line that says "prompt" are not prompts."""
    lines = [(number, one_line(line)) for number, line in enumerate(text.split("\n"), 1)]
    entries = [Entry(f"{source}, line {n}", line, group) for n, line in lines if line and line.split()[0].strip("#")]
    return entries[1:] if entries and text_key(entries[0].text) in ("prompt", "prompts") else entries


def from_text_file(path: Path) -> list[Entry]:
    group = path.stem.lower().removeprefix("prompt_")
    return from_lines(read_text(path), str(path), group if group in T3BENCH_GROUPS else "")


def from_table(path: Path) -> list[Entry]:
    return [
        Entry(
            row.place, row.cells.get("prompt", ""), row.cells.get("group", ""), row.cells.get("id", ""), {**row.others}
        )
        for row in read_table(path, _COLUMNS, ["prompt"])
    ]


def from_items(node: Node, group: str = "") -> list[Entry]:
    """Each item is a prompt, or a mapping with `prompt`, and perhaps `id`, `group` and fields of the user's own."""
    refuse_cut_into_items(node.items())
    for item in node.items():
        refuse_cut_at_hash(item)
    return [_item(item, group) for item in node.items() if item.value is not None]


def _item(item: Node, group: str) -> Entry:
    if not isinstance(item.value, dict):
        return Entry(item.place, item.text(), group)
    nodes = list(item.value.values())
    # Within a group, a category is a field of the user's own.
    positions = match_columns(list(item.value), _COLUMNS | ({"group": ("group",)} if group else {}), item.place)
    if "prompt" in positions:
        refuse_cut_at_hash(nodes[positions["prompt"]])
        refuse_cut_into_keys(item, nodes[positions["prompt"]])
    cells = {column: nodes[index].text() for column, index in positions.items() if nodes[index].value is not None}
    if "prompt" not in cells:
        raise item.error("this item has no `prompt`. If it is a prompt with a colon in it, put it in quotes.")
    extra = {
        name: node.plain() for index, (name, node) in enumerate(item.value.items()) if index not in positions.values()
    }
    return Entry(item.place, cells["prompt"], group or cells.get("group", ""), cells.get("id", ""), extra)
