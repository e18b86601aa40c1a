"""Which of a prompt's files are samples. Seeds are; a generator's earlier stages and working files are not."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from judge3d.assets import TIERS, AssetFile
from judge3d.assets.formats import PREFERENCE
from judge3d.core.errors import RunError, SampleError
from judge3d.core.geometry import Mesh, Part
from judge3d.core.records import Prompt
from judge3d.core.text import words
from judge3d.inputs.layouts import Candidate
from judge3d.inputs.manifest import REFERENCE_NAMES
from judge3d.inputs.matching import COLOUR_WORD, SEED_NAME, numbering_of

# What Hunyuan3D, 3DGS and GaussianDreamer leave beside their result. Other files are told by their contents.
_WORKING_FILE = re.compile(r"white_mesh|input|init|points3d|it\d+-test.*", re.IGNORECASE)
_SHAPE_STAGE = re.compile("shape", re.IGNORECASE)
_ITERATION = re.compile(r"iteration_(\d+)")
_EXPORT = re.compile(r"it(\d+)-export")
_NUMBER = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)[0-9a-f]{12,}|\d+")
_ANY_ASSET = re.compile(r"(mesh|model|object|output|result)[\W_]*$")
_PROMPTS_TRIED = 3
_PLAIN, _COLOURED, _TEXTURED = range(3)
Rivals = list[Candidate]
"""One method's files for one prompt."""


def choose_samples(candidates: Sequence[Candidate], root: Path, *, all_if_unclear: bool) -> dict[Prompt, list[Path]]:
    """Return one method's samples by prompt. Raise RunError where its files are neither plainly seeds nor stages."""
    latest = _latest_by_prompt(_without_bare_twins(candidates, root))
    if all(len(rivals) == 1 for rivals in latest.values()):  # the usual case, in which no name needs reading
        return {prompt: [rivals[0].path] for prompt, rivals in latest.items()}
    named = {prompt: _without_named(rivals, _WORKING_FILE) for prompt, rivals in latest.items()}
    final_roles = _final_roles([rivals for rivals in named.values() if not _are_seeds(rivals)], root)
    chosen = {}
    for prompt, rivals in named.items():
        final = final_roles.get(_roles(rivals))
        chosen[prompt] = [one for one in rivals if _role(one) == final] or _without_named(rivals, _SHAPE_STAGE)
    working = _working_roles(latest, chosen)
    samples = {}
    for prompt, rivals in chosen.items():
        if results := [rival for rival in rivals if _role(rival) not in working]:
            if not _are_seeds(results) and not all_if_unclear:
                raise _unclear(results, root)
            samples[prompt] = sorted(rival.path for rival in results)
    return samples


def choose_references(candidates: Sequence[Candidate]) -> dict[Prompt, list[Path]]:
    """A prompt may have several references of any names, since each sample takes the one that has its own."""
    references = {}
    for prompt, rivals in _latest_by_prompt(candidates).items():
        others = [
            one for one in rivals if not any(names.fullmatch(one.parts[-1]) for names in (_WORKING_FILE, _SHAPE_STAGE))
        ]
        references[prompt] = sorted(rival.path for rival in others or rivals)
    return references


def suffix_of(path: Path) -> str:
    return "" if path.is_dir() else path.suffix.lower()


def _without_bare_twins(candidates: Sequence[Candidate], root: Path) -> list[Candidate]:
    """Leave out a mesh with no colour where the same name in another format has some, as `mesh.obj` may have."""
    twins: dict[Path, set[Path]] = defaultdict(set)
    for candidate in candidates:
        if suffix_of(candidate.path) in TIERS[0]:
            twins[candidate.path.with_suffix("")].add(candidate.path)
    # A generator exports every prompt alike, so one example of each set of formats is read.
    bare_by_formats: dict[frozenset[str], set[str]] = {}
    bare: set[Path] = set()
    for paths in (paths for paths in twins.values() if len(paths) > 1):
        formats = frozenset(map(suffix_of, paths))
        if formats not in bare_by_formats:
            bare_by_formats[formats] = _bare_formats(paths, root)
        bare.update(path for path in paths if suffix_of(path) in bare_by_formats[formats])
    return [candidate for candidate in candidates if candidate.path not in bare]


def _bare_formats(twins: set[Path], root: Path) -> set[str]:
    """Return the suffixes of the colourless meshes that would be preferred to a mesh with colour."""
    bare: set[str] = set()
    for path in sorted(twins, key=lambda path: PREFERENCE.index(suffix_of(path))):
        try:
            colour, is_mesh = _finish(path, root)
        except SampleError:
            break
        if colour != _PLAIN:
            return bare if is_mesh else set()
        bare.add(suffix_of(path))
    return set()


def _format_order(rival: Candidate) -> int:
    return [*PREFERENCE, ""].index(suffix_of(rival.path))


def _latest_by_prompt(candidates: Sequence[Candidate]) -> dict[Prompt, Rivals]:
    by_prompt: dict[Prompt, Rivals] = defaultdict(list)
    for candidate in candidates:
        by_prompt[candidate.prompt].append(candidate)
    return {prompt: _latest(rivals) for prompt, rivals in by_prompt.items()}


def _latest(rivals: Rivals) -> Rivals:
    """Keep the best kind of file, each training's last checkpoint or export, and each asset in one format only."""
    if len(rivals) == 1:
        return rivals
    rivals = next(filter(None, ([one for one in rivals if suffix_of(one.path) in tier] for tier in TIERS)), rivals)
    steps = {rival: _step(rival) for rival in rivals}
    last = dict(sorted(steps.values()))
    kept: dict[Path, Candidate] = {}
    for rival in sorted(rivals, key=_format_order):
        training, when = steps[rival]
        if when == last[training]:
            kept.setdefault(rival.path.with_suffix("") if suffix_of(rival.path) else rival.path, rival)
    return list(kept.values())


def _step(rival: Candidate) -> tuple[tuple[str, ...], tuple[str, int]]:
    """Return which training a file belongs to, and when in it the file was written: the trial's time, then the step."""
    parts = rival.parts
    if len(parts) >= 4 and parts[-3] == "save" and (export := _EXPORT.fullmatch(parts[-2])):  # threestudio
        folders = [part.partition("@")[0] for place, part in enumerate(parts[:-3]) if place != rival.named_at]
        return ("export", *folders), (parts[-4].partition("@")[2], int(export[1]))
    if len(parts) >= 2 and (iteration := _ITERATION.fullmatch(parts[-2])):  # 3DGS
        return ("checkpoint", *parts[:-2]), ("", int(iteration[1]))
    return ("file", *parts), ("", 0)


def _without_named(rivals: Rivals, names: re.Pattern[str]) -> Rivals:
    """Leave out the files of these names, unless only a reference is left: beside `gt.ply`, one may be the result."""
    others = [rival for rival in rivals if not names.fullmatch(rival.parts[-1])]
    return rivals if len(others) == len(rivals) or all(map(_is_named_like_a_reference, others)) else others


def _is_named_like_a_reference(rival: Candidate) -> bool:
    names = (_role(rival).replace("_", " "), _role(rival).replace("_", ""))
    return any(word in REFERENCE_NAMES for name in names for word in words(name))


def _name(rival: Candidate) -> str:
    """Return the file's path without what is the same for all of a prompt's samples, or marks only their steps."""
    prompt = r"[\W_]*".join(map(re.escape, words(rival.prompt.text)))
    parts = [re.sub(prompt, "", part.lower().partition("@")[0]) for part in rival.parts]
    parts[rival.named_at] = "" if rival.exact else numbering_of(rival.name, rival.prompt)
    group = rival.prompt.group.lower()
    return "/".join(part for part in parts if part != group and not re.fullmatch(r"iteration_\d+|it\d+-export", part))


def _role(rival: Candidate) -> str:
    """Return what a file is to its generator, whatever its prompt and seed: its name with the numbers masked."""
    return _NUMBER.sub("#", _name(rival))


def _roles(rivals: Rivals) -> frozenset[str]:
    return frozenset(map(_role, rivals))


def _are_seeds(rivals: Rivals) -> bool:
    """Whether the files, or else their folders, differ only in a number that counts samples, and not steps or parts."""
    if len(rivals) == 1:
        return True
    names = list(map(_name, rivals))
    levels = zip(*(name.split("/") for name in names), strict=False)
    folders = next((level for level in levels if len(set(level)) > 1), names)
    return _count_samples(names) or (len(set(folders)) == len(folders) and _count_samples(folders))


def _count_samples(names: Sequence[str]) -> bool:
    texts = {tuple(_NUMBER.split(name)) for name in names}
    if len(texts) > 1:
        return False
    label = ""
    for text, numbers in zip(texts.pop(), zip(*map(_NUMBER.findall, names), strict=True), strict=False):
        if re.search(r"[^\W_]|/", text):  # a label holds for the numbers that follow it, as in a date
            label = text.rpartition("/")[2]
        if len(set(numbers)) == 1:
            continue
        says_seed = any(SEED_NAME.fullmatch(f"{word}0") for word in words(label)[-1:])
        says_nothing = not words(label) or _ANY_ASSET.search(label)
        if not says_seed and (all(map(_is_like_a_step, numbers)) or not says_nothing):
            return False
    return True


def _is_like_a_step(number: str) -> bool:
    """Checkpoints come at round steps, such as 250 or 4999, and resolutions at powers of two."""
    if not number.isdecimal():
        return False
    value = int(number)
    return value % 50 == 0 or value % 100 == 99 or (value >= 64 and value.bit_count() == 1)


def _final_roles(unclear: Sequence[Rivals], root: Path) -> dict[frozenset[str], str]:
    """For each set of roles, return the one that is plainly the last stage: the only mesh with a texture."""
    final: dict[frozenset[str], str] = {}
    tried: Counter[frozenset[str]] = Counter()
    for rivals in unclear:
        roles = _roles(rivals)
        in_other_folders = len({role.rpartition("/")[0] for role in roles}) > 1  # which may be other methods'
        if len(roles) == 1 or in_other_folders or roles in final or tried[roles] == _PROMPTS_TRIED:
            continue
        tried[roles] += 1
        examples = {_role(rival): rival for rival in rivals}
        try:
            ranked = sorted((_finish(rival.path, root), role) for role, rival in examples.items())
        except SampleError:  # the file that cannot be read may be the final one
            continue
        (next_colour, _), _ = ranked[-2]
        (colour, is_mesh), role = ranked[-1]
        # Vertex colours may as well be a coarse stage's or a plot's, unless the name says otherwise.
        finished = is_mesh and (colour == _TEXTURED or COLOUR_WORD.search(role))
        if finished and colour > next_colour and not _is_named_like_a_reference(examples[role]):
            final[roles] = role
    return final


def _finish(path: Path, root: Path) -> tuple[int, bool]:
    """Return how much colour a file has, and whether it is a mesh."""
    shape = AssetFile(path, root=root).load()
    return (max(map(_colour, shape.parts)), True) if isinstance(shape, Mesh) else (_COLOURED, False)


def _colour(part: Part) -> int:
    """Exporters give a bare mesh one grey, as a material, vertex colours or a tiny image."""
    texture = part.material.texture
    if texture and np.ptp(np.asarray(texture)[..., :3]):
        return _TEXTURED
    colours = np.multiply(np.ones((1, 4)) if part.colours is None else part.colours, part.material.colour)
    return _COLOURED if np.ptp(colours[:, :3]) > 1 / 255 else _PLAIN


def _working_roles(found: dict[Prompt, Rivals], chosen: dict[Prompt, Rivals]) -> set[str]:
    """Return the roles that are passed over for most prompts. Left alone by a failed run, such a file is no sample."""
    passed_over: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    for prompt, rivals in found.items():
        kept.update(_roles(chosen[prompt]))
        passed_over.update(_roles(rivals) - _roles(chosen[prompt]))
    return {role for role, count in passed_over.items() if count >= kept[role]}


def _unclear(rivals: Rivals, root: Path) -> RunError:
    paths = sorted(rival.path.relative_to(root) for rival in rivals)
    shared = Path(os.path.commonpath(paths))
    names = [path.relative_to(shared).as_posix() for path in paths]
    within = f"{rivals[0].folder}/*" if rivals[0].folder else "*"
    last = max(rivals, key=lambda rival: (-_format_order(rival), rival.path))
    parts = list(last.parts)
    parts[last.named_at] = "*" + ("" if last.exact else numbering_of(last.name, last.prompt))
    example = "/".join(filter(None, [last.folder, *parts])) + suffix_of(last.path)
    return RunError(
        f"{root / shared} has several files for one prompt, which may be seeds or a generator's stages: "
        f"{', '.join(names[:6])}{', ...' if len(names) > 6 else ''}. Name the ones to score with a file pattern, such "
        f"as --files '{example}'. To average them all as seeds, give --files '{within}'."
    )
