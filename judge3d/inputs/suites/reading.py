"""Reading a suite file as it is written, in which prompts may still repeat each other."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judge3d.core import registry
from judge3d.core.bundled import bundled
from judge3d.core.errors import RunError, choose, nearest, unknown
from judge3d.core.model_choices import is_api
from judge3d.core.records import OVERALL
from judge3d.core.settings import Settings
from judge3d.core.text import id_key, name_key, one_line, text_key
from judge3d.inputs.prompt_pictures import has_picture_suffix
from judge3d.inputs.suites.folders import from_folder
from judge3d.inputs.suites.lists import Entry, from_items, from_table, from_text_file
from judge3d.inputs.suites.sources import from_source
from judge3d.io.cache import Cache
from judge3d.io.documents.trees import Node, check_format, read_json, read_yaml

FORMAT = 1
MAX_PROMPTS = 100_000
MAX_PROMPT_LENGTH = 2000
SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".txt")
_MODEL_SETTINGS = ("scorer", "embedder", "head_model", "picture_model", "captioner", "judge", "vlm")
_RUBRIC_SETTINGS = ("fuse_rubric", "grade_rubric", "criteria_rubric", "vqa_rubric")
PATH_SETTINGS = (*_MODEL_SETTINGS, "references", "real_pictures", "sources", "guidance", "preset", *_RUBRIC_SETTINGS)
"""These settings may be paths, which are relative to the suite file."""
_GENERAL_SETTINGS = ("metrics", "files", "up", "source_up", "grid_level", "search", "caption_views", "surround_views")
_DRAWING_SETTINGS = ("protocol", "look", "level", "fov", "set_look", "set_views", "set_pitch", "set_fov")
_GEOMETRY_SETTINGS = ("reference_up", "normalize", "icp", "distances_to", "points", "emd_points", "thresholds")
_PROTOCOL_SETTINGS = (
    "icp_from",
    "chamfer",
    "voxels",
    "orbit_views",
    "orbit_elevations",
    "orbit_fov",
    "background",
    "lpips_network",
)
_SIMULATION_SETTINGS = ("size", "density", "friction", "agent_radius", "agent_height", "agent_step")
_SETTINGS = (
    *_GENERAL_SETTINGS,
    *_DRAWING_SETTINGS,
    *PATH_SETTINGS,
    *_GEOMETRY_SETTINGS,
    *_PROTOCOL_SETTINGS,
    *_SIMULATION_SETTINGS,
)
_ABOUT = ("name", "description", "license", "provenance")
_KEYS = ("format", *_ABOUT, "prompts", "groups", *_SETTINGS)


@dataclass(frozen=True)
class SuiteFile:
    """The contents of a suite file.

    `about` has the keys that describe the suite, such as its name and licence. `settings` has the settings that the
    suite asks a run to use.
    """

    path: Path
    entries: list[Entry]
    about: dict[str, Any]
    settings: dict[str, Any]

    @property
    def folder(self) -> Path:
        """The folder at which the relative paths of its pictures start."""
        return self.path if self.path.is_dir() else self.path.parent


def read_suite(name: str | Path, cache: Cache, groups: Sequence[str] = (), *, pictures: bool = False) -> SuiteFile:
    """Read a suite file, or the bundled suite of that name. If `groups` are given, keep only their prompts.

    With `pictures`, a prompt needs no text if it has a picture, and `name` may be a picture or a folder of them.
    """
    path = _locate(Path(name).expanduser())
    if path.is_dir() or has_picture_suffix(path):
        if not pictures:
            raise RunError(f"{path} is a folder or a picture, and this command needs a file of text prompts.")
        return _suite_of_pictures(path, groups)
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
    entries = in_groups(checked_entries(entries, path, pictures=pictures), groups)
    about = {key: fields[key].plain() for key in _ABOUT if key in fields}
    if "name" in fields:
        about["name"] = fields["name"].text()
    return SuiteFile(path, entries, about, _settings(fields, path.parent))


def _suite_of_pictures(path: Path, groups: Sequence[str]) -> SuiteFile:
    if path.is_dir():
        entries, name = from_folder(path), Path(os.path.normpath(path.absolute())).name
    else:
        entries, name = [Entry(str(path), "", id=path.stem, image=path.name)], path.stem
    return SuiteFile(path, in_groups(checked_entries(entries, path, pictures=True), groups), {"name": name}, {})


def in_groups(entries: Sequence[Entry], groups: Sequence[str]) -> list[Entry]:
    """Return the entries in these groups, or all if none is given. Raise RunError for a group that has none."""
    wanted = choose("group", groups, [entry.group or OVERALL for entry in entries])
    return [entry for entry in entries if (entry.group or OVERALL) in wanted]


def _locate(path: Path) -> Path:
    """Return `path` if it is a file, or else the bundled suite of that name, or else `path` if it is a folder."""
    if path.is_file():
        return path
    suites = bundled("prompts")
    if path.parent in (Path(), Path("prompts")):
        for name in (path.name.lower(), f"{path.name.lower()}.yaml"):
            if name in suites:
                return suites[name]
    if path.is_dir():
        return path
    known_names = list(suites)
    if path.parent.is_dir():
        known_names += [item.name for item in path.parent.iterdir() if not item.name.startswith(".")]
    suggestion = nearest(path.name, known_names)
    hint = f" Did you mean {suggestion!r}?" if suggestion else ""
    raise RunError(f"there is no suite file or folder of pictures {path}.{hint} Bundled suites: {', '.join(suites)}.")


def _entries(fields: dict[str, Node], path: Path, cache: Cache, groups: Sequence[str]) -> list[Entry]:
    """Return the entries of a YAML or JSON suite, from its `prompts` or its `groups`."""
    if len(fields.keys() & {"prompts", "groups"}) != 1:
        raise RunError(
            f"{path}, line 1: a suite needs either `prompts` (one list) or `groups` (a list for each group), but not "
            "both."
        )
    if "prompts" in fields:
        return _read_list(fields["prompts"], "", path, cache)
    group_nodes = fields["groups"].fields()
    # Groups are chosen before they are read, so that the others need no download.
    wanted = choose("group", groups, list(group_nodes))
    entries = []
    for group, node in group_nodes.items():
        if group in wanted:
            group_entries = _read_list(node, group, path, cache)
            if not group_entries:
                raise node.error(f"the group {group!r} has no prompts.")
            entries += group_entries
    return entries


def _read_list(node: Node, group: str, path: Path, cache: Cache) -> list[Entry]:
    """Return the entries that a node lists, or those in the file that it names."""
    if isinstance(node.value, dict):
        return from_source(node, group, path, cache)
    return from_items(node, group)


def checked_entries(entries: list[Entry], path: Path, *, pictures: bool) -> list[Entry]:
    """Return the entries with each text on one line and each group in one spelling. Raise RunError for a bad one."""
    if not entries:
        raise RunError(f"{path}, line 1: the file holds no prompts.")
    if len(entries) > MAX_PROMPTS:
        raise RunError(f"{path} holds more than the limit of {MAX_PROMPTS:,} prompts.")
    grouped = any(entry.group for entry in entries)
    spellings: dict[str, str] = {}
    by_id: dict[str, Entry] = {}
    checked = []
    for entry in entries:
        text = one_line(entry.text)
        group = one_line(entry.group)
        identifier = one_line(entry.id)
        if not text_key(text):
            if not entry.image:
                raise RunError(f"{entry.place}: the prompt is empty.")
            if not pictures:
                raise RunError(f"{entry.place}: this prompt is only a picture, and this command needs text.")
            text = ""
        if len(text) > MAX_PROMPT_LENGTH:
            raise RunError(f"{entry.place}: the prompt is longer than the limit of {MAX_PROMPT_LENGTH} characters.")
        if grouped and not group:
            raise RunError(f"{entry.place}: this prompt has no group, and others have one.")
        if identifier:
            earlier = by_id.setdefault(id_key(identifier), entry)
            if earlier is not entry:
                raise RunError(f"{entry.place}: the id {identifier!r} repeats {earlier.place}.")
        if identifier == entry.id:
            identifier = entry.id  # The original may be `Bare` text, which is written back without quotes.
        group = spellings.setdefault(name_key(group), group)
        checked.append(replace(entry, text=text, group=group, id=identifier))
    if len(spellings) > 1 and OVERALL in spellings:
        raise RunError(
            f"{path}: the group name {OVERALL!r} is reserved for the mean over all groups. Rename that group."
        )
    return checked


def is_path_setting(key: str, path: Path) -> bool:
    """Return whether a setting means this path, and not a bundled thing of the same name."""
    # A folder of assets is often named after the same paper as a preset.
    return path.is_file() if key == "preset" else path.exists()


def _settings(fields: dict[str, Node], folder: Path) -> dict[str, Any]:
    """Return a suite's settings once they are checked, with paths to existing files resolved against `folder`."""
    settings = {key: fields[key].plain() for key in _SETTINGS if key in fields}
    for key in settings.keys() & PATH_SETTINGS:
        path = folder / fields[key].text()
        if is_path_setting(key, path):
            settings[key] = str(path)
    for key in ("judge", "vlm"):
        judge = str(settings.get(key, ""))
        if is_api(judge) or (judge and registry.find_plug_in(registry.MODELS_GROUP, judge)):
            # Suites are shared between people, so a suite must not be able to spend money with its reader's API key.
            # A plug-in judge may send requests too.
            raise fields[key].error(
                f"a suite cannot choose an API or a plug-in judge. Remove this line, and pass --{key} {settings[key]}."
            )
    Settings.parse(settings, lambda key: fields[key].place)
    return settings
