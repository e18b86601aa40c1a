"""What each rater is shown, in which order and on which side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from judge3d.answers.trial import Trial
from judge3d.core.digests import digest_json
from judge3d.rating.questions import OPTIONS
from judge3d.results.stored import StoredSample


class Schedule:
    """Orders and sides come from hashes, so they survive a restart, and a change in which assets are rated."""

    def __init__(self, samples: Sequence[StoredSample], mode: str, seed: int, check_every: int | None) -> None:
        shown = _pairs(samples) if mode == "pair" else ((sample,) for sample in samples)
        self.trials = [Trial(_identity(members), members) for members in shown]
        self._seed, self._check_every, self._options = seed, check_every, len(OPTIONS[mode])

    def for_rater(self, rater: str) -> list[Trial]:
        def draw(*purpose: object) -> int:
            return int(digest_json([self._seed, rater, *purpose]), 16)

        trials = [
            replace(trial, samples=trial.samples[::-1]) if draw("side", trial.id) % 2 else trial
            for trial in sorted(self.trials, key=lambda trial: draw("order", trial.id))
        ]
        if not self._check_every:
            return trials
        checked = []
        for start in range(0, len(trials), self._check_every):
            block = trials[start : start + self._check_every]
            check = Trial(f"check-{start}", block[0].samples, draw("answer", start) % self._options + 1)
            block.insert(draw("place", start) % len(block) + 1, check)
            checked += block
        return checked


def _identity(samples: Sequence[StoredSample]) -> str:
    return digest_json([[s.method, s.group, s.prompt, s.id, s.sample, s.digest] for s in samples])[:24]


def _pairs(samples: Sequence[StoredSample]) -> Iterator[tuple[StoredSample, ...]]:
    """Every two methods on each prompt. Their samples pair off in turn, and not each with each."""
    by_prompt: dict[object, dict[str, list[StoredSample]]] = defaultdict(lambda: defaultdict(list))
    for sample in sorted(samples, key=lambda sample: sample.method):
        by_prompt[sample.group, sample.prompt, sample.id][sample.method].append(sample)
    for methods in by_prompt.values():
        for first, second in combinations(methods.values(), 2):
            for turn in range(max(len(first), len(second))):
                yield first[turn % len(first)], second[turn % len(second)]
