"""Who plays in a tournament, and what the judge is shown and asked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.judging.questions import Asking, Picture
from judge3d.judging.view_grids import Layout

_HALF_WIDTH = 512


def square_layout(views: int, passes: Sequence[str]) -> Layout:
    columns = math.isqrt(views)
    return Layout(views, columns, max(256, _HALF_WIDTH // columns), tuple(passes))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """One way to ask. `questions` gives a prompt's: one for all `criteria`, or one for each. `quota` caps its games."""

    layout: Layout
    criteria: Sequence[str]
    rubric: Asking
    questions: Callable[[str], list[str]]
    quota: float = math.inf


class Entry(Protocol):
    """One method's asset for one prompt."""

    def picture(self, layout: Layout) -> Picture: ...

    def draw(self, layout: Layout) -> tuple[Image, tuple[str, ...]]: ...


@dataclass(frozen=True)
class Field:
    """`entries` are by method and then by the prompt's number. None is an asset that its method failed to make."""

    name: str
    prompts: Sequence[str]
    entries: dict[str, dict[int, Sequence[Entry | None]]]
    criteria: Sequence[str]
    ensembles: Sequence[Ensemble]
    signature_fields: dict[str, str | Fingerprint]


@dataclass(frozen=True)
class Game:
    methods: tuple[str, str]
    entries: tuple[Entry | None, Entry | None]
    prompt: str
    ensemble: Ensemble

    @property
    def is_forfeit(self) -> bool:
        return None in self.entries
