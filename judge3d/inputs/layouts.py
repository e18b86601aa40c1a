"""Which method and prompt a file's place in the assets folder stands for."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge3d.core.errors import RunError
from judge3d.core.records import OVERALL, T3BENCH_GROUPS, Prompt
from judge3d.core.text import name_key, one_line
from judge3d.inputs.matching import SEED_NAME, PromptIndex, may_be_another_prompt, numbering_of

LAYOUTS = """Assets are found in any of these layouts:
  <method>_<group>/<Prompt_with_underscores>@<time>/save/it<N>-export/model.obj
  <method>/<prompt text, its slug or its id>.<glb, obj, ply, fbx, npz...>
  <method>/<prompt text, its slug or its id>/<asset files, or one folder a seed>
  <method>/<prompt text, its slug or its id>/<pictures, for a method that exports nothing>
  manifest.csv, with the columns method, prompt and path
A folder that holds assets directly is one method."""
_DEEPEST_PROMPT = 4
"""The prompt may be below folders for the method, the group and the seed."""
Parts = tuple[str, ...]


@dataclass(frozen=True)
class Candidate:
    """A file that may be an asset for `prompt`. `folder` is its method's, or empty where that is the assets folder.

    `parts` is its path below that, without the suffix, and `parts[named_at]` is the name that matched the prompt.
    """

    path: Path
    folder: str
    prompt: Prompt
    parts: Parts
    named_at: int
    exact: bool

    @property
    def name(self) -> str:
        return self.parts[self.named_at]


def candidates_of(files: Sequence[Path], root: Path, index: PromptIndex) -> list[Candidate]:
    places = {path: (*path.relative_to(root).parts[:-1], path.name if path.is_dir() else path.stem) for path in files}
    methods = _method_folders(list(places.values()), root, index)
    found = [candidate for path, parts in places.items() for candidate in _candidates(path, parts, index, methods)]
    found = _without_chance_fits(found)
    if not any(not candidate.folder and len(candidate.parts) > candidate.named_at + 1 for candidate in found):
        return found
    # Beside `A_cat/0.obj`, `A_horse/1.obj` is a seed of an unknown prompt, and not prompt 1 of a method A_horse.
    return [one for one in found if not one.folder or index.by_any_text(one.name)]


def _without_chance_fits(found: list[Candidate]) -> list[Candidate]:
    """A bare number or a shortened name gives way to the exact name. One that may be another prompt counts only in a
    method that plainly names its files so."""
    named_exactly = {(one.folder, one.prompt) for one in found if one.exact}

    def gives_way(one: Candidate) -> bool:
        has_label = re.search("[a-z]", numbering_of(one.name, one.prompt))
        return (one.folder, one.prompt) in named_exactly and not has_label

    loose = [one for one in found if not one.exact and not gives_way(one)]
    prompt_counts = Counter(folder for folder, _ in {(one.folder, one.prompt.text) for one in loose})
    plain = {
        one.folder for one in loose if prompt_counts[one.folder] > 1 or not may_be_another_prompt(one.name, one.prompt)
    }
    kept = {one for one in loose if one.folder in plain}
    return [one for one in found if one.exact or one in kept]


def _method_folders(places: Sequence[Parts], root: Path, index: PromptIndex) -> set[str]:
    """Return the top folders whose contents show that they are methods, even if named like a prompt or a group."""
    by_text: dict[str, list[set[Prompt]]] = defaultdict(list)
    by_id: dict[str, set[Prompt]] = defaultdict(set)
    for top, *below in (parts for parts in places if len(parts) > 1):
        if prompts := next(filter(None, map(index.by_any_text, below[: _DEEPEST_PROMPT - 1])), None):
            by_text[top].append(set(prompts))
        by_id[top].update(index.by_id(below[0]))

    def belongs_to(top: str, prompts: set[Prompt]) -> bool:
        return any(_is_group_of(top, prompt) for prompt in prompts) or bool(
            prompts.intersection(index.by_any_text(top))
        )

    methods = {top for top, matches in by_text.items() if not all(belongs_to(top, prompts) for prompts in matches)}
    if methods:  # beside other methods, `dragon/Dragon.glb` is one too
        methods |= {top for top in by_text if index.by_any_text(top)}
    numbered = [top for top, prompts in by_id.items() if len(prompts) >= max(2, index.ids / 2) and top not in methods]
    like_prompts = [top for top in numbered if index.by_text(top)]
    if len(like_prompts) == 1 and len(numbered) > 1:
        raise RunError(
            f"{root / like_prompts[0]} could be a method with files named by id, or a prompt with numbered seeds. "
            "Give the method's folder a name that is not a prompt, or list the assets in a manifest.csv."
        )
    return methods


def _candidates(path: Path, parts: Parts, index: PromptIndex, methods: set[str]) -> list[Candidate]:
    if len(parts) > 1 and all(index.by_id(part) and not index.by_text(part) for part in parts[:2]):
        raise RunError(
            f"{path} could be <method>/<id> or <id>/<seed>, since {parts[0]!r} and {parts[1]!r} are both ids. "
            "Put each method's assets in a folder whose name is not an id, or list them in a manifest.csv."
        )
    in_method = len(parts) > 1 and parts[0] in methods
    # Text before ids: a method or a seed may be called "1" too.
    matchers: list[Callable[[str], list[Prompt]]] = [index.by_text, index.by_id, index.by_loose_text]
    for match in matchers:
        for depth in range(1 if in_method else 0, min(len(parts), _DEEPEST_PROMPT)):
            prompts, above = match(parts[depth]), parts[:depth]
            is_group = not in_method and any(_is_group_of(parts[0], p) for p in prompts)
            folders = 0 if is_group else min(depth, 1)
            for name in above[folders:]:
                prompts = _within(name, prompts, index, seeds_allowed=match != index.by_id or not name.isdecimal())
            if prompts:
                folder, exact = "".join(above[:folders]), match != index.by_loose_text
                return [Candidate(path, folder, p, parts[folders:], depth - folders, exact) for p in prompts]
    return []


def _is_group_of(folder: str, prompt: Prompt) -> bool:
    return name_key(folder) != OVERALL and name_key(folder) == name_key(prompt.group)


def _within(folder: str, prompts: list[Prompt], index: PromptIndex, *, seeds_allowed: bool) -> list[Prompt]:
    """Return the prompts that may lie in this folder between the method's and their own: a group's or a seed's."""
    named = [p for p in prompts if _is_group_of(folder, p) or p in index.by_id(folder)]
    return named or (prompts if seeds_allowed and SEED_NAME.fullmatch(folder) else [])


def by_method(candidates: Sequence[Candidate], root: Path) -> dict[str, list[Candidate]]:
    """Give each folder its method's name. Only T3Bench's folders for a method's several groups share one."""
    by_folder = defaultdict(list)
    for candidate in candidates:
        by_folder[candidate.folder].append(candidate)
    names = {folder: one_line(folder or Path(os.path.normpath(root.absolute())).name) for folder in by_folder}
    families: dict[str, dict[str, list[Candidate]]] = defaultdict(dict)
    for folder, members in by_folder.items():
        if split := _without_group_suffix(names[folder], members):
            families[split[0]][folder] = split[1]
    methods: dict[str, list[Candidate]] = {}
    for method, family in families.items():
        prompts = [prompt for members in family.values() for prompt in {member.prompt for member in members}]
        if name_key(method) not in map(name_key, names.values()) and len(prompts) == len(set(prompts)):
            methods[method] = [member for members in family.values() for member in members]
            for folder in family:
                del by_folder[folder]
    for folder, members in by_folder.items():
        if earlier := methods.get(names[folder]):
            raise RunError(
                f"{root / earlier[0].folder} and {root / folder} would both be the method {names[folder]!r}. "
                "Rename one of them."
            )
        methods[names[folder]] = members
    return methods


def _without_group_suffix(name: str, members: list[Candidate]) -> tuple[str, list[Candidate]] | None:
    """`magic3d_single` is the method magic3d, unless its assets belong to other groups too."""
    groups = {member.prompt.group for member in members} - {OVERALL}
    for group in sorted(groups, key=lambda group: (-len(group), group)):
        in_group = [member for member in members if member.prompt.group == group]
        named = name.casefold().endswith(f"_{group.casefold()}") and len(name) > len(group) + 1
        if named and {member.path for member in in_group} == {member.path for member in members}:
            return name[: -len(group) - 1], in_group
    method, _, suffix = name.rpartition("_")
    if method and suffix in T3BENCH_GROUPS and all("save" in member.parts for member in members):
        return method, members
    return None
