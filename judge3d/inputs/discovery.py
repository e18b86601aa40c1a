"""Finding each method's assets in a folder, in any of the known layouts."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median_high

from judge3d.assets import TIERS
from judge3d.assets.formats import PREFERENCE
from judge3d.assets.views import pictures_in
from judge3d.core.errors import RunError, choose
from judge3d.core.records import Prompt, Sample
from judge3d.core.text import name_key, one_line
from judge3d.inputs.layouts import LAYOUTS, Candidate, by_method, candidates_of
from judge3d.inputs.manifest import read_manifest
from judge3d.inputs.matching import PromptIndex
from judge3d.inputs.stages import choose_references, choose_samples, suffix_of

_MIN_VIEWS = 2
_SIDE_ARRAY = re.compile(r"cam|pose|latent|trinsic|embed|feat|depth|normal|mask|transform", re.IGNORECASE)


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


def find_samples(
    assets: Path,
    prompts: Sequence[Prompt],
    methods: Sequence[str] = (),
    apart: Sequence[Path] = (),
    patterns: Sequence[str] = (),
    *,
    as_references: bool = False,
) -> Found:
    """`assets` is a folder, or a manifest to be read alone. Folders within it that are `apart` hold no method's.

    In a method with files that match one of the `patterns`, only those count.
    """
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
    unlisted = [path for path in files if os.path.realpath(path) not in named]
    candidates = candidates_of(unlisted, root, index)
    matched = {candidate.path for candidate in candidates}
    unmatched += [str(path.relative_to(root)) for path in unlisted if path not in matched]
    for pattern in patterns:
        if candidates and not any(_fits(candidate, root, [pattern]) for candidate in candidates):
            example = candidates[0].path.relative_to(root).as_posix()
            raise RunError(f"--files: no asset matches {pattern!r}. The assets have paths such as {example!r}.")

    by_prompt: dict[tuple[str, Prompt], list[Sample]] = defaultdict(list)
    for sample in listed:
        by_prompt[sample.method, sample.prompt].append(sample)
    in_folders = _as_the_manifest_spells(by_method(candidates, root), listed)
    present = sorted({sample.method for sample in listed} | in_folders.keys())
    wanted = sorted(choose("method", methods, present)) if present else []
    rivals = {method: in_folders[method] for method in wanted if method in in_folders}
    for method, members in rivals.items():
        members = [member for member in members if (method, member.prompt) not in by_prompt]  # the manifest wins
        asked_for = [member for member in members if _fits(member, root, patterns)]
        if as_references:
            chosen = choose_references(members)
        else:
            chosen = choose_samples(asked_for or members, root, all_if_unclear=bool(asked_for))
        usual = median_high(map(len, chosen.values())) if chosen else 0
        for prompt, paths in chosen.items():
            by_prompt[method, prompt] = _samples(method, prompt, paths, 0 if as_references else usual)

    samples = [s for method in wanted for p in prompts for s in by_prompt.get((method, p), [Sample(method, p)])]
    if not any(sample.path and os.path.lexists(sample.path) for sample in samples):
        strays = unmatched or [f"{sample.path} (no such file)" for sample in listed if sample.path]
        seen = f" These match none: {'; '.join(strays[:5])}." if strays else ""
        raise RunError(f"found no asset in {assets} for any prompt, such as {prompts[0].text!r}.{seen}\n{LAYOUTS}")
    used = {sample.path for group in by_prompt.values() for sample in group}
    unused = {member.path for members in rivals.values() for member in members} - used
    passed_over = sorted(str(path.relative_to(root)) for path in unused)
    return Found(
        root, present, samples, unmatched + ([] if only_manifest else _barren_folders(root, files)), passed_over
    )


def _fits(candidate: Candidate, root: Path, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches the end of the file's path, in any letter case. A `*` matches across folders too."""
    path = f"/{root.name}/{candidate.path.relative_to(root).as_posix()}".lower()
    return any(fnmatchcase(path, "*/" + pattern.replace("\\", "/").lower().lstrip("./")) for pattern in patterns)


def _as_the_manifest_spells(
    methods: dict[str, list[Candidate]], listed: Sequence[Sample]
) -> dict[str, list[Candidate]]:
    """The folder `Ours` is the manifest's method `ours`, unless there are folders in both spellings."""
    spellings = {name_key(sample.method): sample.method for sample in listed}
    folders = Counter(map(name_key, methods))
    return {
        spellings.get(name_key(name), name) if folders[name_key(name)] == 1 else name: members
        for name, members in methods.items()
    }


def _samples(method: str, prompt: Prompt, paths: Sequence[Path], usual: int) -> list[Sample]:
    """Seeds short of the method's `usual` number are missing. Otherwise it would gain by leaving out its worst."""
    missing = [Sample(method, prompt, f"#{number + 1}") for number in range(len(paths), usual)]
    if len(paths) == 1 and not missing:
        return [Sample(method, prompt, path=paths[0])]
    shared = Path(os.path.commonpath(path.parent for path in paths))
    return [*(Sample(method, prompt, one_line(path.relative_to(shared).as_posix()), path) for path in paths), *missing]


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
    return suffix_of(path) in TIERS[1] and bool(_SIDE_ARRAY.search(path.stem)) and not index.match(path.stem)


def _without_stray_pictures(paths: list[Path], root: Path, index: PromptIndex) -> list[Path]:
    """A folder of pictures is an asset only for a method with no 3D file. Otherwise a failed export's previews or
    textures would be scored in its place."""
    folders = {path for path in paths if path.is_dir()}
    if not folders:
        return paths
    # threestudio saves previews while it trains.
    usable = [
        path for path in paths if path not in folders or (path != root and "save" not in path.relative_to(root).parts)
    ]
    own_pictures: set[Path] = set()
    for members in by_method(candidates_of(usable, root, index), root).values():
        if not any(suffix_of(member.path) in TIERS[0] for member in members):
            own_pictures.update(member.path for member in members)
    return [path for path in paths if path not in folders or path in own_pictures]
