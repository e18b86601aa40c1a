"""Who plays in a tournament, and what the judge is shown and asked."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from PIL.Image import Image

from judge3d.assets.images import PromptImage
from judge3d.core.digests import Fingerprint
from judge3d.core.records import Prompt
from judge3d.judging.questions import Picture, QuestionRubric
from judge3d.judging.view_grids import Layout

_GRID_WIDTH = 512
"""One asset's grid of views is this many pixels wide, unless that would make its tiles too small."""
_MIN_TILE_SIZE = 256
T = TypeVar("T")


def square_layout(views: int, passes: Sequence[str]) -> Layout:
    """Return a layout with a square grid of `views` views for each render pass, such as "lit" or "normal"."""
    columns = math.isqrt(views)
    tile_size = max(_MIN_TILE_SIZE, _GRID_WIDTH // columns)
    return Layout(views, columns, tile_size, tuple(passes))


def paired_off(first: Sequence[T | None], second: Sequence[T | None]) -> Iterator[tuple[T | None, T | None]]:
    """Yield the pairs in which two methods' samples for one prompt meet. None stands for an asset that is missing.

    The samples pair off in turn, and the method with fewer samples starts again from its first.
    """
    if first and second:
        for turn in range(max(len(first), len(second))):
            one, other = first[turn % len(first)], second[turn % len(second)]
            if one is not None or other is not None:
                yield one, other


@dataclass(frozen=True)
class Lineup:
    """Who plays on which prompts, and on which criteria.

    Attributes:
        entered: The prompts on which each method plays.
        criteria: All criteria, in the order in which GPTEval3D's files number them.
        judged: Those of the criteria on which games are decided.
    """

    name: str
    prompts: Sequence[Prompt]
    entered: Mapping[str, set[Prompt]]
    criteria: Sequence[str]
    judged: Sequence[str]

    @property
    def methods(self) -> list[str]:
        return sorted(self.entered)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """One way to show a pair of assets and to ask the judge about them. The term is GPTEval3D's.

    `questions` takes a prompt's text and returns either one question for all `criteria`, or one question for each.
    `quota` is the largest number of games that may be played in this way. `shows_input` says whether the judge sees the
    prompt's picture above the pair.
    """

    layout: Layout
    criteria: Sequence[str]
    rubric: QuestionRubric
    questions: Callable[[str], list[str]]
    quota: float = math.inf
    shows_input: bool = False


class Entry(Protocol):
    """One method's asset for one prompt."""

    def picture(self, layout: Layout) -> Picture:
        """Return the identity and size of the asset's grid of views, without drawing it."""
        ...

    def draw(self, layout: Layout) -> tuple[Image, tuple[str, ...]]:
        """Return the asset's grid of views, and the flags that were raised while it was drawn."""
        ...


@dataclass(frozen=True)
class Field:
    """The methods in a tournament, with their assets and the ways in which they are compared.

    `entries[method][prompt_index]` holds one entry for each of the method's samples. An entry is None if the method
    failed to make that asset. `signature_fields` are the settings that go into the tournament's signature.
    """

    name: str
    prompts: Sequence[Prompt]
    entries: dict[str, dict[int, Sequence[Entry | None]]]
    criteria: Sequence[str]
    ensembles: Sequence[Ensemble]
    signature_fields: dict[str, str | Fingerprint]

    @property
    def lineup(self) -> Lineup:
        entered = {method: {self.prompts[index] for index in indices} for method, indices in self.entries.items()}
        return Lineup(self.name, self.prompts, entered, self.criteria, self.criteria)


@dataclass(frozen=True)
class Game:
    """A comparison of two methods' assets for one prompt."""

    methods: tuple[str, str]
    entries: tuple[Entry | None, Entry | None]
    prompt: Prompt
    ensemble: Ensemble

    @property
    def shown_input(self) -> PromptImage | None:
        """Return the prompt's picture, if the judge is to see it."""
        return PromptImage(self.prompt.picture) if self.prompt.picture and self.ensemble.shows_input else None

    @property
    def is_forfeit(self) -> bool:
        """Return whether one method has no asset, and so loses without the judge being asked."""
        return None in self.entries
