"""2D images of a suite's prompts: finding them, and how their scores go with each method's 3D quality."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from judge3d.assets.images import PictureFile
from judge3d.assets.views import SUFFIXES
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.records import OVERALL, Prompt, Row, Status
from judge3d.core.text import name_key
from judge3d.inputs.matching import PromptIndex
from judge3d.results.summary import prompt_means


def find_images(folder: Path, prompts: Sequence[Prompt]) -> dict[Prompt, list[PictureFile]]:
    """`<prompt>.png`, `<prompt>_2.png` or `<prompt>/<any>.png`, by text or id, perhaps within a group's folder."""
    if not folder.is_dir():
        raise RunError(f"there is no folder of 2D images {folder}.")
    index, images, unmatched = PromptIndex(prompts), defaultdict(list), []
    groups = {name_key(prompt.group) for prompt in prompts}
    for path in sorted({path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth)}):
        parts = path.relative_to(folder).with_suffix("").parts
        if path.suffix.lower() not in SUFFIXES or not path.is_file() or any(p.startswith((".", "__")) for p in parts):
            continue
        # A number within a folder is a seed, unless that folder is a group's.
        group, *names = parts if len(parts) > 1 and name_key(parts[0]) in groups else ("", *parts)
        names += [re.sub(r"[_-]\d+$", "", names[-1])]
        tried = [*map(index.by_text, names), *map(index.by_id, names if len(names) == 2 else names[:1])]
        matched = [p for p in next(filter(None, tried), []) if not group or name_key(p.group) == name_key(group)]
        for prompt in matched:
            images[prompt].append(PictureFile(path))
        unmatched += [] if matched else [str(path.relative_to(folder))]
    if not images:
        raise RunError(f"found no image in {folder} for any prompt. Name each one like {prompts[0].text + '.png'!r}.")
    warn_of("2D images that match no prompt", unmatched)
    return dict(images)


def guidance_correlations(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """By method and group, over the prompts that have both scores. A missing asset's penalty is not its quality."""
    from judge3d.stats.correlation import COEFFICIENTS, MAX_EXACT_ITEMS, MIN_ITEMS, can_correlate, mean_correlation
    from judge3d.stats.resampling import MIN_PROMPTS, Resampler, interval

    flat = {row.sample.prompt: row.score for row in rows if row.metric == "guidance" and row.score is not None}
    groups = list(dict.fromkeys(row.sample.prompt.group for row in rows))
    entries = []
    for method in dict.fromkeys(row.sample.method for row in rows):
        solid = prompt_means(r for r in rows if (r.sample.method, r.metric, r.status) == (method, "quality", Status.OK))
        for group in [*groups, *([OVERALL] if len(groups) > 1 else [])]:
            both = sorted((flat[p], solid[p]) for p in solid if p in flat and group in (p.group, OVERALL))
            x, y = np.array(both).reshape(-1, 2).T
            entry = {"method": method, "group": group, "n": len(x), **dict.fromkeys((*COEFFICIENTS, "low", "high"))}
            if not can_correlate(x, y):
                entries.append(
                    entry | {"reason": f"it takes {MIN_ITEMS} prompts with both scores, and scores that vary"}
                )
                continue
            every = np.arange(len(x))
            draws, _ = mean_correlation(x, y, every, [every], Resampler(len(x)), exact=len(x) <= MAX_EXACT_ITEMS)
            bounds = interval(draws[0], len(x)) if len(x) >= MIN_PROMPTS else None
            entry |= dict(zip(COEFFICIENTS, draws[:, 0].tolist(), strict=True))
            entries.append(entry | dict(zip(("low", "high"), bounds or (None, None), strict=True)) | {"reason": ""})
    return entries
