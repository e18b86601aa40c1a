"""Finding a suite, checking it, and choosing from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from judge3d.cache import Cache
from judge3d.core.bundled import bundled
from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import RunError, choose, nearest, unknown
from judge3d.core.records import OVERALL, Prompt
from judge3d.core.settings import Settings
from judge3d.core.text import id_key, name_key, one_line, text_key
from judge3d.documents.trees import Node, check_format, read_json, read_yaml
from judge3d.suites.lists import Entry, from_items, from_table, from_text_file
from judge3d.suites.sources import from_source

FORMAT = 1
MAX_PROMPTS = 100_000
MAX_PROMPT_LENGTH = 2000
_PATH_SETTINGS = ("scorer", "captioner", "judge", "fuse_rubric", "grade_rubric")
_SETTINGS = ("metrics", "protocol", "up", "level", "fov", "search", "caption_views", *_PATH_SETTINGS)
_KEYS = ("format", "name", "description", "prompts", "groups", *_SETTINGS)


@dataclass(frozen=True)
class Suite:
    name: str
    prompts: list[Prompt]
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The name, the size and a digest of the prompts, whatever their order or file format."""
        digest = digest_json(sorted((prompt.group, prompt.text) for prompt in self.prompts))
        return f"{self.name}/{len(self.prompts)}@{digest[:SHORT]}"

    def limited(self, limit: int | None) -> "Suite":
        """The first `limit` prompts of each group."""
        if limit is not None and limit < 1:
            raise RunError("--limit must be at least 1.")
        seen: Counter[str] = Counter()
        kept = []
        for prompt in self.prompts:
            seen[prompt.group] += 1
            if limit is None or seen[prompt.group] <= limit:
                kept.append(prompt)
        return Suite(self.name, kept, self.settings)


def load_suite(name: str | Path, cache: Cache, groups: Sequence[str] = ()) -> Suite:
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
            raise RunError(
                f"{path}: {unknown('kind of suite file', suffix, ['.yaml', '.txt', '.json', '.csv', '.tsv'])}"
            )
    prompts = _checked(entries, path)
    wanted = choose("group", groups, [prompt.group for prompt in prompts])
    return Suite(
        name=one_line(fields["name"].text() if "name" in fields else path.stem),
        prompts=[prompt for prompt in prompts if prompt.group in wanted],
        settings=_settings(fields, path.parent),
    )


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
        raise RunError(f"{path}: a suite needs either `prompts`, a list, or `groups`, with a list for each.")
    if "prompts" in fields:
        return from_items(fields["prompts"])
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


def _checked(entries: list[Entry], path: Path) -> list[Prompt]:
    if not entries:
        raise RunError(f"{path} holds no prompts.")
    if len(entries) > MAX_PROMPTS:
        raise RunError(f"{path} holds more than the limit of {MAX_PROMPTS:,} prompts.")
    grouped = any(entry.group for entry in entries)
    spellings: dict[str, str] = {}
    first: dict[tuple[str, ...], Entry] = {}
    prompts = []
    for entry in entries:
        text, group, identifier = one_line(entry.text), one_line(entry.group), one_line(entry.id)
        if not text_key(text):
            raise RunError(f"{entry.place}: the prompt is empty.")
        if len(text) > MAX_PROMPT_LENGTH:
            raise RunError(f"{entry.place}: the prompt is longer than the limit of {MAX_PROMPT_LENGTH} characters.")
        if grouped and not group:
            raise RunError(f"{entry.place}: this prompt has no group, and others have one.")
        group = spellings.setdefault(name_key(group), group or OVERALL)
        earlier = first.setdefault(("text", group, text_key(text)), entry)
        if earlier is not entry and not (identifier and earlier.id):
            raise RunError(f"{entry.place}: {text!r} repeats {earlier.place}. Remove one, or give both an id.")
        if identifier and (earlier := first.setdefault(("id", id_key(identifier)), entry)) is not entry:
            raise RunError(f"{entry.place}: the id {identifier!r} repeats {earlier.place}.")
        prompts.append(Prompt(text, group, identifier or None))
    if len(spellings) > 1 and OVERALL in spellings:
        raise RunError(f"{path}: the group name {OVERALL!r} stands for the mean over the groups. Choose another.")
    return prompts


def _settings(fields: dict[str, Node], folder: Path) -> dict[str, Any]:
    settings = {key: fields[key].plain() for key in _SETTINGS if key in fields}
    for key in settings.keys() & _PATH_SETTINGS:
        if (beside := folder / fields[key].text()).exists():
            settings[key] = str(beside)
    if str(settings.get("judge", "")).lower().startswith("openai:"):
        # Suites get passed around, and must not be able to spend their reader's key.
        raise fields["judge"].error(f"a suite cannot choose an API. Remove this, and pass --judge {settings['judge']}.")
    Settings.parse(settings, lambda key: fields[key].place)
    return settings
