"""`judge3d prompts dedup`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from judge3d.core.contracts import Progress, no_progress
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.settings import Names, Settings, as_list
from judge3d.curation.overlap import Overlap
from judge3d.curation.selection import THRESHOLD, Match, most_varied
from judge3d.inputs.suites.reading import read_suite
from judge3d.inputs.suites.suite import folder_clashes
from judge3d.inputs.suites.writing import SuiteOutput
from judge3d.io.cache import Cache

log = logging.getLogger(__name__)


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
) -> dict[str, Any]:
    """Keep the first of any prompts whose ROUGE-L reaches the threshold, and write the rest as a suite."""
    if keep is not None and keep < 1:
        raise RunError("--keep must be at least 1.")
    store = Cache(Settings.parse({"cache": cache}).cache)
    suite = read_suite(file, store, as_list(group))
    others = [read_suite(name, store) for name in as_list(against)]
    inputs = [source.path for source in (suite, *others)]
    output = SuiteOutput(Path(out or f"{suite.path.stem}-dedup.yaml"), inputs, overwrite)

    overlap = Overlap(suite, others, threshold, within_groups, progress)
    dropped = {m.prompt: (m, "overlap" if overlap.is_from_another_suite(m) else "duplicate") for m in overlap.dropped}
    dropped |= {match.prompt: (match, "folder_name") for match in _clashes(overlap)}
    kept = [prompt for prompt in overlap.kept if prompt not in dropped]
    if keep and keep < len(kept):
        kept, surplus = most_varied(overlap.rouge, list(overlap.by_group(kept).values()), keep)
        dropped |= {match.prompt: (match, "less_varied") for match in surplus}
    elif keep and keep > len(kept):
        log.warning("Only %d prompts are left, fewer than --keep %d.", len(kept), keep)

    entries = [suite.entries[prompt] for prompt in kept]
    step = {"step": "dedup", "from": suite.path.name, "threshold": threshold, "within_groups": within_groups}
    step |= {"against": [other.path.name for other in others], "keep": keep, "dropped": len(dropped)}
    if entries:
        warn_of("Groups with no prompt left", sorted({e.group for e in suite.entries} - {e.group for e in entries}))
        earlier = suite.about.get("provenance") or []
        steps = [*(earlier if isinstance(earlier, list) else [earlier]), {k: v for k, v in step.items() if v}]
        output.write(replace(suite, entries=entries, about=suite.about | {"provenance": steps}))
    else:
        log.warning("No prompt is left, so %s is not written.", output.path)
    return {
        "kept": [entry.text for entry in entries],
        "dropped": [overlap.described(match) | {"reason": reason} for _, (match, reason) in sorted(dropped.items())],
        "closest": [] if keep else overlap.closest,
        "threshold": threshold,
        "out": str(output.path) if entries else None,
    }


def _clashes(overlap: Overlap) -> list[Match]:
    """Such as "A sun hat" and "A sunhat": ROUGE-L tells them apart, but `run` could not tell their assets apart."""
    number = {id(overlap.entries[prompt]): prompt for prompt in overlap.kept}
    clashes = folder_clashes(overlap.entries[prompt] for prompt in overlap.kept)
    pairs = [(number[id(entry)], number[id(earlier)]) for entry, earlier in clashes]
    return [Match(a, b, overlap.rouge.between(np.array([a]), np.array([b])).item()) for a, b in pairs]
