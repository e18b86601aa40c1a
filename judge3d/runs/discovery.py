"""Finding each method's assets in a folder, in any of the known layouts."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from judge3d.assets import TIERS
from judge3d.assets.formats import PREFERENCE
from judge3d.assets.views import pictures_in
from judge3d.core.errors import RunError, choose
from judge3d.core.records import OVERALL, T3BENCH_GROUPS, Prompt, Sample
from judge3d.core.text import name_key, one_line
from judge3d.runs.manifest import read_manifest
from judge3d.runs.matching import PromptIndex

LAYOUTS = """Assets are found in any of these layouts:
  <method>_<group>/<Prompt_with_underscores>@<time>/save/it<N>-export/model.obj
  <method>/<prompt text, its slug or its id>.<glb, obj, ply, fbx, npz...>
  <method>/<prompt text, its slug or its id>/<asset files, or one folder a seed>
  <method>/<prompt text, its slug or its id>/<pictures, for a method that exports nothing>
  manifest.csv, with the columns method, prompt and path
A folder that holds assets directly is one method."""

_MIN_VIEWS = 2
_SIDE_ARRAY = re.compile(r"cam|pose|latent|trinsic|embed|feat|depth|normal|mask|transform", re.IGNORECASE)
# What Hunyuan3D, 3DGS and GaussianDreamer leave beside their result.
_WORKING_FILE = re.compile(r"white_mesh|input|init|points3d|shape|it\d+-test.*", re.IGNORECASE)
_ITERATION = re.compile(r"iteration_(\d+)")
_EXPORT = re.compile(r"it(\d+)-export")


@dataclass(frozen=True)
class Found:
    """`samples` has at least one for each chosen method and prompt; a missing asset is one with no path."""

    root: Path
    methods: list[str]
    samples: list[Sample]
    unmatched: list[str]
    passed_over: list[str]

    def only(self, prompts: Sequence[Prompt]) -> "Found":
        wanted = set(prompts)
        samples = [sample for sample in self.samples if sample.prompt in wanted]
        if not any(sample.path for sample in samples):
            raise RunError(f"found no asset in {self.root} for the prompts within --limit. Raise it, or leave it out.")
        return replace(self, samples=samples)


@dataclass(frozen=True)
class _Candidate:
    path: Path
    method: str
    prompt: Prompt
    below: tuple[str, ...]
    """The path from the part that named the prompt down to the file's stem."""

    @property
    def export(self) -> tuple[str, int] | None:
        """When threestudio made it: the trial's time, then the step."""
        step = _EXPORT.fullmatch(self.below[-2]) if len(self.below) >= 4 and self.below[-3] == "save" else None
        return (self.below[-4].partition("@")[2], int(step[1])) if step else None

    @property
    def iteration(self) -> tuple[Path, int]:
        """Which training a 3DGS checkpoint belongs to, and its step."""
        step = _ITERATION.fullmatch(self.path.parent.name)
        return (self.path.parent.parent, int(step[1])) if step else (self.path, 0)

    @property
    def seed(self) -> tuple[str, ...]:
        """An export's folders between the prompt and `save`. Only exports of one seed replace each other."""
        return tuple(part.partition("@")[0] for part in self.below[1:-3])


def find_samples(
    assets: Path, prompts: Sequence[Prompt], methods: Sequence[str] = (), apart: Sequence[Path] = ()
) -> Found:
    """`assets` is a folder, or a manifest to be read alone. Folders within it that are `apart` hold no method's."""
    only_manifest = assets.is_file() and assets.suffix.lower() in (".csv", ".tsv")
    if not only_manifest and not assets.is_dir():
        raise RunError(f"there is no assets folder {assets}. Name one with --assets.\n{LAYOUTS}")
    root, index = assets.parent if only_manifest else assets, PromptIndex(prompts)
    manifest = assets if only_manifest else next((p for p in root.iterdir() if p.name.lower() == "manifest.csv"), None)
    listed, unmatched, named = read_manifest(manifest, index) if manifest else ([], [], set())
    files = [] if only_manifest else [path for path in asset_files(root) if not _is_side_array(path, index)]
    for folder in (folder.resolve() for folder in apart if root.resolve() in folder.resolve().parents):
        named.update(
            os.path.realpath(path) for path in files if (root.resolve() / path.relative_to(root)).is_relative_to(folder)
        )
    files = _without_stray_pictures(files, root, index)
    matches = {path: _candidates(path, root, index) for path in files if os.path.realpath(path) not in named}
    candidates = _without_stray_seeds([candidate for found in matches.values() for candidate in found], root, index)
    matched = {candidate.path for candidate in candidates}
    unmatched += [str(path.relative_to(root)) for path in matches if path not in matched]

    by_prompt: dict[tuple[str, Prompt], list[Sample]] = defaultdict(list)
    for sample in listed:
        by_prompt[sample.method, sample.prompt].append(sample)
    spellings = {name_key(sample.method): sample.method for sample in listed}
    for (method, prompt), rivals in _by_method_and_prompt(candidates).items():
        method = spellings.get(name_key(method), method)
        by_prompt.setdefault((method, prompt), _chosen(method, prompt, rivals))  # the manifest wins

    present = sorted({method for method, _ in by_prompt})
    wanted = sorted(choose("method", methods, present)) if present else []
    samples = [s for method in wanted for p in prompts for s in by_prompt.get((method, p), [Sample(method, p)])]
    if not any(sample.path and os.path.lexists(sample.path) for sample in samples):
        strays = unmatched or [f"{sample.path} (no such file)" for sample in listed if sample.path]
        seen = f" These match none: {'; '.join(strays[:5])}." if strays else ""
        raise RunError(f"found no asset in {assets} for any prompt, such as {prompts[0].text!r}.{seen}\n{LAYOUTS}")
    used = {sample.path for group in by_prompt.values() for sample in group}
    passed_over = sorted({str(c.path.relative_to(root)) for c in candidates if c.path not in used})
    return Found(
        root, present, samples, unmatched + ([] if only_manifest else _barren_folders(root, files)), passed_over
    )


def _barren_folders(root: Path, files: list[Path]) -> list[str]:
    """A method that delivered nothing would otherwise leave the leaderboard without a word."""
    fruitful = {path.relative_to(root).parts[0] for path in files}
    folders = sorted(path.name for path in root.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
    return [f"{name}{os.sep} (no asset files)" for name in folders if name not in fruitful]


def asset_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, except in a circle."""
    real = folder.resolve()
    if real in above:
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:  # or its assets would count as missing
        raise RunError(f"cannot list {folder}: {error.strerror}.") from error
    if len(pictures_in(folder)) >= _MIN_VIEWS:
        yield folder
    for path in paths:
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            yield from asset_files(path, above | {real})
        elif path.suffix.lower() in PREFERENCE:
            yield path


def _is_side_array(path: Path, index: PromptIndex) -> bool:
    """Cameras and latents have the shapes of point clouds and grids."""
    return _suffix(path) in TIERS[1] and bool(_SIDE_ARRAY.search(path.stem)) and not index.match(path.stem)


def _without_stray_pictures(paths: list[Path], root: Path, index: PromptIndex) -> list[Path]:
    """A folder of pictures is an asset only for a method with no 3D file. Otherwise a failed export's previews or
    textures would be scored in its place."""

    def methods(path: Path) -> set[str]:
        found = _candidates(path, root, index)
        return {candidate.method.removesuffix(f"_{candidate.prompt.group}") for candidate in found}

    folders = {path for path in paths if path.is_dir()}
    if not folders:
        return paths
    exporting = {method for path in paths if _suffix(path) in TIERS[0] for method in methods(path)}
    # threestudio saves previews while it trains.
    usable = {path for path in folders - {root} if "save" not in path.relative_to(root).parts}
    return [path for path in paths if path not in folders or (path in usable and methods(path) - exporting)]


def _candidates(path: Path, root: Path, index: PromptIndex) -> list[_Candidate]:
    parts = (*path.relative_to(root).parts[:-1], path.name if path.is_dir() else path.stem)
    if len(parts) > 1 and all(index.by_id(part) and not index.by_text(part) for part in parts[:2]):
        raise RunError(
            f"{path} could be <method>/<id> or <id>/<seed>, since {parts[0]!r} and {parts[1]!r} are both ids. "
            "Put each method's assets in a folder whose name is not an id, or list them in a manifest.csv."
        )
    # Text before ids: a method or a seed may be called "1" too.
    for match in (index.by_text, index.by_id):
        for depth in range(min(len(parts), 3)):
            prompts, above = match(parts[depth]), parts[:depth]
            if in_group := [p for p in prompts if above and name_key(p.group) == name_key(above[-1]) != OVERALL]:
                prompts, above = in_group, above[:-1]
            if prompts and len(above) < 2:
                method = above[0] if above else Path(os.path.normpath(root.absolute())).name
                return [_Candidate(path, one_line(method), prompt, parts[depth:]) for prompt in prompts]
    return []


def _without_stray_seeds(candidates: list[_Candidate], root: Path, index: PromptIndex) -> list[_Candidate]:
    """Beside `A_cat/0.obj`, `A_horse/1.obj` is a seed of an unknown prompt, and not prompt 1 of a method A_horse."""

    def at_top(candidate: _Candidate) -> bool:
        return len(candidate.path.relative_to(root).parts) == len(candidate.below)

    if not any(at_top(candidate) and len(candidate.below) > 1 for candidate in candidates):
        return candidates
    return [candidate for candidate in candidates if at_top(candidate) or index.by_text(candidate.below[0])]


def _by_method_and_prompt(candidates: list[_Candidate]) -> dict[tuple[str, Prompt], list[_Candidate]]:
    by_folder = defaultdict(list)
    for candidate in candidates:
        by_folder[candidate.method].append(candidate)
    rivals = defaultdict(list)
    for folder, members in by_folder.items():
        for candidate in _without_group_suffix(folder, members):
            rivals[candidate.method, candidate.prompt].append(candidate)
    return rivals


def _without_group_suffix(folder: str, members: list[_Candidate]) -> list[_Candidate]:
    """`magic3d_single` is the method magic3d, unless its assets belong to other groups too."""
    for group in sorted({member.prompt.group for member in members}, key=lambda group: (-len(group), group)):
        in_group = [member for member in members if member.prompt.group == group]
        named = folder.casefold().endswith(f"_{group.casefold()}") and len(folder) > len(group) + 1
        if named and {member.path for member in in_group} == {member.path for member in members}:
            return [replace(member, method=folder[: -len(group) - 1]) for member in in_group]
    method, _, suffix = folder.rpartition("_")
    if method and suffix in T3BENCH_GROUPS and all(member.export for member in members):
        return [replace(member, method=method) for member in members]
    return members


def _suffix(path: Path) -> str:
    return "" if path.is_dir() else path.suffix.lower()


def _chosen(method: str, prompt: Prompt, rivals: list[_Candidate]) -> list[Sample]:
    """One method's samples for one prompt: the newest export, and each asset in one format only."""
    tiers = ([rival for rival in rivals if _suffix(rival.path) in tier] for tier in TIERS)
    rivals = next(filter(None, tiers), rivals)
    rivals = [rival for rival in rivals if not _WORKING_FILE.fullmatch(rival.below[-1])] or rivals
    last = {rival.iteration[0]: rival.iteration for rival in sorted(rivals, key=lambda rival: rival.iteration)}
    rivals = [rival for rival in rivals if rival.iteration == last[rival.iteration[0]]]
    newest: dict[tuple[str, ...], tuple[str, int]] = {}
    for rival in rivals:
        if rival.export:
            newest[rival.seed] = max(rival.export, newest.get(rival.seed, rival.export))
    kept: dict[Path, Path] = {}
    for rival in sorted(rivals, key=lambda rival: [*PREFERENCE, ""].index(_suffix(rival.path))):
        if rival.export in (None, newest.get(rival.seed)):
            kept.setdefault(rival.path.with_suffix("") if _suffix(rival.path) else rival.path, rival.path)
    paths = sorted(kept.values())
    if len(paths) == 1:
        return [Sample(method, prompt, path=paths[0])]
    shared = Path(os.path.commonpath(paths))
    return [Sample(method, prompt, one_line(path.relative_to(shared).as_posix()), path) for path in paths]
