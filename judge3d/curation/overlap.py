"""Near-duplicates within a suite, and between it and others."""

from collections.abc import Sequence
from typing import TypedDict

from judge3d.core.contracts import Progress
from judge3d.core.records import OVERALL
from judge3d.curation.rouge import Rouge
from judge3d.curation.selection import Match, check_threshold, first_of_each
from judge3d.inputs.suites.lists import Entry
from judge3d.inputs.suites.reading import SuiteFile


class SimilarPair(TypedDict):
    """Two similar prompts as a result shows them, with their ROUGE-L and their places in the suite files."""

    prompt: str
    similar_to: str
    rouge_l: float
    place: str
    similar_place: str


class ClosestPair(SimilarPair):
    """The most similar pair of prompts that is left in a group."""

    group: str


class Overlap:
    """The result of comparing a suite's prompts with each other, and with those of other suites.

    Attributes:
        entries: The suite's entries, followed by those of the other suites. A prompt is known by its index here.
        kept: The suite's prompts that are not near-duplicates, in ascending order.
        dropped: Each of the suite's other prompts, with the prompt that it resembles most.
        closest: The closest pair that is left in each group, or in the whole suite unless `within_groups`.
    """

    def __init__(
        self, suite: SuiteFile, others: Sequence[SuiteFile], threshold: float, within_groups: bool, progress: Progress
    ) -> None:
        check_threshold(threshold)
        self.entries: list[Entry] = [entry for file in (suite, *others) for entry in file.entries]
        self.rouge = Rouge([entry.text for entry in self.entries])
        self._suite_size = len(suite.entries)
        in_suite = range(self._suite_size)
        in_others = range(self._suite_size, len(self.entries))
        groups = self.by_group(in_suite) if within_groups else {OVERALL: list(in_suite)}
        advance = progress("Comparing prompts", self._suite_size)
        self.kept: list[int] = []
        self.dropped: list[Match] = []
        self.closest: list[ClosestPair] = []
        for group, members in groups.items():
            kept, dropped, closest = first_of_each(self.rouge, members, in_others, threshold, advance)
            self.kept += kept
            self.dropped += dropped
            if closest:
                self.closest.append({"group": group, **self.describe(closest)})
        self.kept.sort()

    def by_group(self, prompts: Sequence[int]) -> dict[str, list[int]]:
        """Return these prompts by the name of their group."""
        groups: dict[str, list[int]] = {}
        for prompt in prompts:
            groups.setdefault(self.entries[prompt].group or OVERALL, []).append(prompt)
        return groups

    def is_from_another_suite(self, match: Match) -> bool:
        """Return whether the prompt that was matched is in one of the other suites."""
        return match.other >= self._suite_size

    def describe(self, match: Match) -> SimilarPair:
        """Return a match with the prompts' texts and places in place of their indices."""
        entry = self.entries[match.prompt]
        other = self.entries[match.other]
        return {
            "prompt": entry.text,
            "similar_to": other.text,
            "rouge_l": match.value,
            "place": entry.place,
            "similar_place": other.place,
        }
