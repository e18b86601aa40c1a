"""What the metrics that measure one asset, and cache the result, have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict

from judge3d.core.contracts import Progress, Subject, Tool
from judge3d.core.errors import SampleError
from judge3d.core.geometry import Shape
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out
from judge3d.metrics.base import BaseMetric


def shape_flags(*shapes: Shape) -> tuple[str, ...]:
    """Return the readers' flags that concern the shapes, and not their colours."""
    return tuple(flag for flag in ("nan_dropped", "loose_points_ignored") if any(flag in one.flags for one in shapes))


class Measuring(BaseMetric):
    """A missing or invalid asset gets no number: no distance or count would be the right penalty."""

    name: str
    title: str
    tools: Sequence[Tool] = ()

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    @abstractmethod
    def key(self, subject: Subject) -> Key:
        """Of a subject with an asset. Raises SampleError."""

    @abstractmethod
    def measure(self, subject: Subject) -> Outcome:
        """Raises SampleError."""

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return list(self.tools) if self.tools and self._claim(subject) else []

    def is_cached(self, subject: Subject) -> bool:
        return self._claim(subject) is None

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        claims = [self._claim(subject) for subject in subjects]
        advance = progress(self.title, sum(map(bool, claims)))
        return share_out(self._cache, self._outcome, subjects, claims, advance=advance)

    def _claim(self, subject: Subject) -> Key | None:
        try:
            return None if subject.asset is None or self._cached(key := self.key(subject)) else key
        except SampleError:
            return None

    def _cached(self, key: Key) -> Outcome | None:
        stored = self._cache.get(key)
        if stored is None or not all(map(self._cache.file, stored["evidence"].get("files", {}).values())):
            return None
        return Outcome(**stored | {"flags": tuple(stored["flags"])})

    def _outcome(self, subject: Subject) -> Outcome:
        if subject.asset is None:
            return Outcome(None)
        try:
            key = self.key(subject)
            if (outcome := self._cached(key)) is None:
                outcome = self.measure(subject)
                self._cache.put(key, asdict(outcome))
        except SampleError as error:
            return Outcome(None, str(error))
        return outcome
