"""One screen of the rating page, to which a line of an answers file refers."""

from dataclasses import dataclass

from judge3d.core.digests import digest_json
from judge3d.results.stored import StoredSample


@dataclass(frozen=True)
class Trial:
    """One screen. `samples` go from left to right. An attention check has the `expected` answer."""

    id: str
    samples: tuple[StoredSample, ...]
    expected: int | None = None

    @property
    def token(self) -> str:
        """Names the trial as it is shown, so that an answer from a stale page cannot go to the wrong side."""
        return digest_json([self.id, self.expected, [sample.method for sample in self.samples]])[:24]
