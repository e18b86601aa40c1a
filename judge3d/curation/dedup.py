"""The command `judge3d prompts dedup`, which removes near-duplicates from a suite."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from judge3d.core.arguments import Names, as_list
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.settings import Settings
from judge3d.curation.overlap import ClosestPair, Overlap, SimilarPair
from judge3d.curation.selection import THRESHOLD, Match, most_varied
from judge3d.inputs.suites.reading import SuiteFile, read_suite
from judge3d.inputs.suites.suite import folder_clashes
from judge3d.inputs.suites.writing import SuiteOutput
from judge3d.io.cache import Cache

log = logging.getLogger(__name__)


class DroppedPrompt(SimilarPair):
    """A prompt that was dropped, with the prompt that it resembles most, and the reason."""

    reason: str


class DedupResult(TypedDict):
    """What `dedup_prompts` returns. Its docstring describes each key."""

    kept: list[str]
    dropped: list[DroppedPrompt]
    closest: list[ClosestPair]
    threshold: float
    out: str | None


@dataclass(frozen=True)
class _Drop:
    """The reason why a prompt was dropped, and its match with the prompt that it resembles."""

    match: Match
    reason: str


def dedup_prompts(
    file: str | Path,
    out: str | Path | None = None,
    *,
    threshold: float = THRESHOLD,
    against: Names = None,
    keep: int | None = None,
    group: Names = None,
    within_groups: bool = False,
    overwrite: bool = False,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> DedupResult:
    """Keep the first of any prompts that are near-duplicates, and write the kept prompts as a suite.

    Args:
        file: A suite file, or the name of a bundled suite.
        out: The YAML, JSON, CSV, TSV or text file to write. The default is `<name>-dedup.yaml` in the working folder.
        threshold: The ROUGE-L F1 at or above which two prompts are near-duplicates.
        against: One or more other suites. A prompt that resembles one of theirs is dropped too.
        keep: If given, keep only this many prompts: the most varied ones, taken evenly from the groups.
        group: One or more groups to read from the suite. The default is all of them.
        within_groups: Whether to compare a prompt only with the others in its group, and not with the whole suite.
        overwrite: Whether `out` may replace an input, or a file that judge3d did not write.
        cache: The cache folder, which holds downloaded prompt lists.
        progress: A function that takes a task's title and size, and returns a function that advances the task.

    Returns:
        A dict with these keys:

        - `kept`: the texts of the kept prompts.
        - `dropped`: for each dropped `prompt`, the prompt that it is most `similar_to`, their `rouge_l`, their `place`
          and `similar_place`, and a `reason`, which is "duplicate", "overlap", "folder_name" or "less_varied".
        - `closest`: the most similar pair that is left, for each group if `within_groups`. It is empty with `keep`.
        - `threshold`: the threshold that was used.
        - `out`: the path of the new suite, or None if no prompt is left and nothing was written.

    Raises:
        RunError: If a suite cannot be read, an argument is out of range, or `out` may not be written.

    Example:
        >>> result = judge3d.dedup_prompts("mine.txt", "unique.yaml", against="t3bench")
        >>> for item in result["dropped"]:
        ...     print(item["prompt"], "resembles", item["similar_to"])
    """
    if keep is not None and keep < 1:
        raise RunError("--keep must be at least 1.")
    store = Cache(Settings.parse({"cache": cache}).cache)
    suite = read_suite(file, store, as_list(group))
    others = [read_suite(name, store) for name in as_list(against)]
    inputs = [source.path for source in (suite, *others)]
    output = SuiteOutput(Path(out or f"{suite.path.stem}-dedup.yaml"), inputs, overwrite)

    overlap = Overlap(suite, others, threshold, within_groups, progress)
    kept, dropped = _select(overlap, keep)
    entries = [suite.entries[prompt] for prompt in kept]
    if entries:
        emptied_groups = {entry.group for entry in suite.entries} - {entry.group for entry in entries}
        warn_of("Groups with no prompt left", sorted(emptied_groups))
        step = {
            "step": "dedup",
            "from": suite.path.name,
            "threshold": threshold,
            "within_groups": within_groups,
            "against": [other.path.name for other in others],
            "keep": keep,
            "dropped": len(dropped),
        }
        output.write(replace(suite, entries=entries, about=_about_with_step(suite, step)))
    else:
        log.warning("No prompt is left, so %s is not written.", output.path)
    return {
        "kept": [entry.text for entry in entries],
        "dropped": [{**overlap.describe(drop.match), "reason": drop.reason} for drop in dropped],
        "closest": [] if keep else overlap.closest,
        "threshold": threshold,
        "out": str(output.path) if entries else None,
    }


def _select(overlap: Overlap, keep: int | None) -> tuple[list[int], list[_Drop]]:
    """Return the prompts to keep and those to drop, both in the suite's order."""
    dropped = {}
    for match in overlap.dropped:
        dropped[match.prompt] = _Drop(match, "overlap" if overlap.is_from_another_suite(match) else "duplicate")
    for match in _folder_name_matches(overlap):
        dropped[match.prompt] = _Drop(match, "folder_name")
    kept = [prompt for prompt in overlap.kept if prompt not in dropped]
    if keep and keep < len(kept):
        kept, surplus = most_varied(overlap.rouge, list(overlap.by_group(kept).values()), keep)
        for match in surplus:
            dropped[match.prompt] = _Drop(match, "less_varied")
    elif keep and keep > len(kept):
        log.warning("Only %d prompts are left, fewer than --keep %d.", len(kept), keep)
    return kept, [dropped[prompt] for prompt in sorted(dropped)]


def _folder_name_matches(overlap: Overlap) -> list[Match]:
    """Return the kept prompts that would share a folder name with an earlier one.

    For example, ROUGE-L tells "A sun hat" from "A sunhat", but `run` could not tell their assets apart.
    """
    index_of = {id(overlap.entries[prompt]): prompt for prompt in overlap.kept}
    matches = []
    for entry, earlier in folder_clashes(overlap.entries[prompt] for prompt in overlap.kept):
        prompt = index_of[id(entry)]
        other = index_of[id(earlier)]
        rouge_l = overlap.rouge.between(np.array([prompt]), np.array([other])).item()
        matches.append(Match(prompt, other, rouge_l))
    return matches


def _about_with_step(suite: SuiteFile, step: Mapping[str, object]) -> dict[str, Any]:
    """Return the suite's `about` with a step added to its provenance. The step's empty values are left out."""
    earlier_steps = suite.about.get("provenance") or []
    if not isinstance(earlier_steps, list):
        earlier_steps = [earlier_steps]
    new_step = {key: value for key, value in step.items() if value}
    return suite.about | {"provenance": [*earlier_steps, new_step]}
