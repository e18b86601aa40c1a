"""From the tests of single scores to findings. They are corrected as one family, so more bring no more false alarms."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from judge3d.core.columns import Column
from judge3d.decisions.evidence import Evidence
from judge3d.decisions.margins import Margin
from judge3d.decisions.records import Change, Finding
from judge3d.metrics.wording import counted
from judge3d.stats.resampling import MIN_PROMPTS
from judge3d.stats.sign_flips import corrected_p_values
from judge3d.stats.significance import ALPHA

_Key = tuple[str, Column]
"""A method and a column."""


def changes_of(found: Mapping[_Key, Evidence], margins: Mapping[str, Margin], unit: str) -> list[Change]:
    """Return the finding for each method and column."""
    corrected = _corrected(found)
    changes: list[Change] = []
    for (method, column), evidence in found.items():
        margin = margins[column.name].at(evidence.old or 0)
        difference = None if evidence.old is None or evidence.new is None else evidence.new - evidence.old
        p_corrected = corrected.get((method, column))
        finding = _finding(evidence, p_corrected, column.sign * (difference or 0), margin)
        reason = evidence.reason
        if finding == "not tested" and not reason:
            reason = f"it changed on fewer than {MIN_PROMPTS} {unit}s, which chance can always explain"
        changes.append(
            {
                "method": method,
                "metric": column.name,
                "higher_is_better": column.higher_is_better,
                "prompts": evidence.prompts,
                "old": evidence.old,
                "new": evidence.new,
                "difference": difference,
                "low": evidence.low,
                "high": evidence.high,
                "margin": margin,
                "test": evidence.test,
                "p": evidence.p,
                "p_corrected": p_corrected,
                "finding": finding,
                "reason": reason,
            }
        )
    return changes


def _corrected(found: Mapping[_Key, Evidence]) -> dict[_Key, float]:
    """Give each test an equal share of the risk of a false alarm, which the paired ones then use together."""
    family = {key: evidence for key, evidence in found.items() if evidence.takes_part}
    paired = {key: evidence.differences for key, evidence in family.items() if evidence.differences}
    corrected = {key: (evidence.p or 0.0) * len(family) for key, evidence in family.items()}
    if paired:
        prompts = sorted({prompt for differences in paired.values() for prompt in differences}, key=repr)
        table = np.array([[differences.get(prompt, 0.0) for differences in paired.values()] for prompt in prompts])
        for key, p_value in zip(paired, corrected_p_values(table), strict=True):
            corrected[key] = p_value * len(family) / len(paired)
    return {key: min(p_value, 1.0) for key, p_value in corrected.items()}


def _finding(evidence: Evidence, p_corrected: float | None, gain: float, margin: float) -> Finding:
    if evidence.is_unchanged:
        return "unchanged"
    if p_corrected is None:
        return "not tested"
    if p_corrected >= ALPHA or not evidence.agrees_with_means:
        return "no clear change"
    if abs(gain) <= margin:
        return "within margin"
    return "better" if gain > 0 else "worse"


def could_fail(found: Sequence[Evidence]) -> bool:
    """Return whether any of the tests has enough prompts to tell a loss from chance."""
    return any(evidence.smallest_p < ALPHA for evidence in found)


def notes_on_power(found: Sequence[Evidence], unit: str) -> list[str]:
    """Return a sentence if there are too few prompts to be sure of finding even a loss on every one of them."""
    testable = [evidence for evidence in found if evidence.test]
    if not testable:
        return ["No test holds for these scores, so only missing and invalid assets are guarded against."]
    most = counted(max(evidence.prompts for evidence in testable), unit)
    remedy = f"Use at least {math.floor(math.log2(2 * len(testable) / ALPHA)) + 1} {unit}s"
    if not could_fail(found):
        return [
            f"With {most}, no loss in a score could be told from chance, however large, so only missing and invalid "
            f"assets are guarded against. {remedy}."
        ]
    tests = sum(evidence.takes_part for evidence in found)
    if all(evidence.smallest_p * tests >= ALPHA for evidence in testable):
        return [
            f"With {most} and {tests} scores that changed, a loss in only one of them may go unseen, however large. "
            f"{remedy}, or compare fewer scores with --metrics."
        ]
    return []
