"""The trials of the rating page. Each line of an answers file refers to one of them."""

from dataclasses import dataclass

from judge3d.core.digests import digest_json
from judge3d.results.records import SampleRecord


@dataclass(frozen=True)
class Trial:
    """A trial is one screen of the rating page: one asset to rate, or two to choose between.

    Attributes:
        id: The name under which the answers file records the trial.
        samples: The assets on the screen, from left to right.
        expected: The choice that passes an attention check, counted from 1. It is None for an ordinary trial.
    """

    id: str
    samples: tuple[SampleRecord, ...]
    expected: int | None = None

    @property
    def token(self) -> str:
        """Return a hash of the trial as shown, so that an answer from a stale page cannot go to the wrong side."""
        methods = [record.sample.method for record in self.samples]
        return digest_json([self.id, self.expected, methods])[:24]
