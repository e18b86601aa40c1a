"""A suite file as it is written: its prompts may still repeat each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judge3d.core.bundled import bundled
from judge3d.core.errors import RunError, choose, nearest, unknown
from judge3d.core.records import OVERALL
from judge3d.core.settings import Settings
from judge3d.core.text import id_key, name_key, one_line, text_key
from judge3d.inputs.suites.lists import Entry, from_items, from_table, from_text_file
from judge3d.inputs.suites.sources import from_source
from judge3d.io.cache import Cache
from judge3d.io.documents.trees import Node, check_format, read_json, read_yaml

FORMAT = 1
MAX_PROMPTS = 100_000
MAX_PROMPT_LENGTH = 2000
SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".txt")
PATH_SETTINGS = (
    *("scorer", "embedder", "captioner", "judge", "vlm", "references", "guidance"),
    *("fuse_rubric", "grade_rubric", "criteria_rubric", "vqa_rubric"),
)
_SETTINGS = (
    *("metrics", "files", "protocol", "up", "grid_level", "level", "fov", "search", "caption_views", *PATH_SETTINGS),
    *("reference_up", "normalize", "icp", "distances_to", "points", "emd_points", "thresholds"),
)
_ABOUT = ("name", "description", "license", "provenance")
_KEYS = ("format", *_ABOUT, "prompts", "groups", *_SETTINGS)


@dataclass(frozen=True)
class SuiteFile:
    """`about` has what describes the suite, and `settings` what it asks of a run."""

    path: Path
    entries: list[Entry]
    about: dict[str, Any]
    settings: dict[str, Any]


def read_suite(name: str | Path, cache: Cache, groups: Sequence[str] = ()) -> SuiteFile:
    """Read a suite file, or the bundled one of that name. `groups`, if any, are the only ones kept."""
    path = _locate(Path(name).expanduser())
    fields: dict[str, Node] = {}
    match path.suffix.lower():
        case ".csv" | ".tsv":
            entries = from_table(path)
        case ".txt" | "":
            entries = from_text_file(path)
        case ".yaml" | ".yml" | ".json" as suffix:
            root = read_json(path) if suffix == ".json" else read_yaml(path)
            fields = {"prompts": root} if isinstance(root.value, list) else root.fields(_KEYS)
            check_format(fields, FORMAT)
            entries = _entries(fields, path, cache, groups)
        case suffix:
            raise RunError(f"{path}: {unknown('kind of suite file', suffix, SUFFIXES)}")
    entries = _checked(entries, path)
    wanted = choose("group", groups, [entry.group or OVERALL for entry in entries])
    about = {key: fields[key].text() if key == "name" else fields[key].plain() for key in _ABOUT if key in fields}
    chosen = [entry for entry in entries if (entry.group or OVERALL) in wanted]
    return SuiteFile(path, chosen, about, _settings(fields, path.parent))


def _locate(path: Path) -> Path:
    if path.is_file():
        return path
    suites = bundled("prompts")
    if path.parent in (Path(), Path("prompts")):
        for name in (path.name.lower(), f"{path.name.lower()}.yaml"):
            if name in suites:
                return suites[name]
    beside = [item.name for item in path.parent.iterdir() if item.is_file()] if path.parent.is_dir() else []
    meant = nearest(path.name, [*suites, *beside])
    hint = f" Did you mean {meant!r}?" if meant else ""
    raise RunError(f"there is no suite file {path}.{hint} Bundled suites: {', '.join(suites)}.")


def _entries(fields: dict[str, Node], path: Path, cache: Cache, groups: Sequence[str]) -> list[Entry]:
    if ("prompts" in fields) == ("groups" in fields):
        raise RunError(f"{path}, line 1: a suite needs either `prompts`, a list, or `groups`, with a list for each.")
    if "prompts" in fields:
        node = fields["prompts"]
        return from_source(node, "", path, cache) if isinstance(node.value, dict) else from_items(node)
    listed = fields["groups"].fields()
    wanted = choose("group", groups, list(listed))  # chosen here, so that the others need no download
    entries = []
    for group, node in listed.items():
        if group in wanted:
            found = from_source(node, group, path, cache) if isinstance(node.value, dict) else from_items(node, group)
            if not found:
                raise node.error(f"the group {group!r} has no prompts.")
            entries += found
    return entries


def _checked(entries: list[Entry], path: Path) -> list[Entry]:
    """On one line each, and with one spelling a group."""
    if not entries:
        raise RunError(f"{path}, line 1: the file holds no prompts.")
    if len(entries) > MAX_PROMPTS:
        raise RunError(f"{path} holds more than the limit of {MAX_PROMPTS:,} prompts.")
    grouped = any(entry.group for entry in entries)
    spellings: dict[str, str] = {}
    by_id: dict[str, Entry] = {}
    checked = []
    for entry in entries:
        text, group, identifier = one_line(entry.text), one_line(entry.group), one_line(entry.id)
        if not text_key(text):
            raise RunError(f"{entry.place}: the prompt is empty.")
        if len(text) > MAX_PROMPT_LENGTH:
            raise RunError(f"{entry.place}: the prompt is longer than the limit of {MAX_PROMPT_LENGTH} characters.")
        if grouped and not group:
            raise RunError(f"{entry.place}: this prompt has no group, and others have one.")
        if identifier and (earlier := by_id.setdefault(id_key(identifier), entry)) is not entry:
            raise RunError(f"{entry.place}: the id {identifier!r} repeats {earlier.place}.")
        group = spellings.setdefault(name_key(group), group)
        checked.append(replace(entry, text=text, group=group, id=entry.id if identifier == entry.id else identifier))
    if len(spellings) > 1 and OVERALL in spellings:
        raise RunError(f"{path}: the group name {OVERALL!r} stands for the mean over the groups. Choose another.")
    return checked


def _settings(fields: dict[str, Node], folder: Path) -> dict[str, Any]:
    settings = {key: fields[key].plain() for key in _SETTINGS if key in fields}
    for key in settings.keys() & PATH_SETTINGS:
        if (beside := folder / fields[key].text()).exists():
            settings[key] = str(beside)
    for key in ("judge", "vlm"):
        if str(settings.get(key, "")).lower().startswith("openai:"):
            # Suites get passed around, and must not be able to spend their reader's key.
            raise fields[key].error(f"a suite cannot choose an API. Remove this, and pass --{key} {settings[key]}.")
    Settings.parse(settings, lambda key: fields[key].place)
    return settings
