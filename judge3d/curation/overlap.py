"""Near-duplicates within a suite, and between it and others."""

from collections.abc import Sequence
from typing import Any

from judge3d.core.contracts import Progress
from judge3d.core.records import OVERALL
from judge3d.curation.rouge import Rouge
from judge3d.curation.selection import Match, check_threshold, first_of_each
from judge3d.inputs.suites.lists import Entry
from judge3d.inputs.suites.reading import SuiteFile


class Overlap:
    """`entries` are the suite's own and then the others'; `kept` and `dropped` give places in it."""

    def __init__(
        self, suite: SuiteFile, others: Sequence[SuiteFile], threshold: float, within_groups: bool, progress: Progress
    ) -> None:
        check_threshold(threshold)
        self.entries: list[Entry] = [entry for file in (suite, *others) for entry in file.entries]
        self.rouge = Rouge([entry.text for entry in self.entries])
        self._own = len(suite.entries)
        scopes = self.by_group(range(self._own)) if within_groups else {OVERALL: list(range(self._own))}
        advance = progress("Comparing prompts", self._own)
        self.kept: list[int] = []
        self.dropped: list[Match] = []
        self.closest: list[dict[str, Any]] = []
        for group, members in scopes.items():
            against = range(self._own, len(self.entries))
            kept, dropped, closest = first_of_each(self.rouge, members, against, threshold, advance)
            self.kept += kept
            self.dropped += dropped
            self.closest += [{"group": group, **self.described(closest)}] if closest else []
        self.kept.sort()

    def by_group(self, prompts: Sequence[int]) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for prompt in prompts:
            groups.setdefault(self.entries[prompt].group or OVERALL, []).append(prompt)
        return groups

    def is_from_another_suite(self, match: Match) -> bool:
        return match.other >= self._own

    def described(self, match: Match) -> dict[str, Any]:
        entry, other = self.entries[match.prompt], self.entries[match.other]
        return {
            "prompt": entry.text,
            "similar_to": other.text,
            "rouge_l": match.value,
            "place": entry.place,
            "similar_place": other.place,
        }
