"""Playing a game: the judge sees the pair in both orders."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from PIL import Image

from judge3d.core.contracts import Judge
from judge3d.core.errors import SampleError
from judge3d.io.cache import Cache
from judge3d.io.parallel import in_order
from judge3d.judging import Choice, Scale
from judge3d.judging.questions import Picture, Question, StoredReply, expected_value
from judge3d.judging.replies import parse_row
from judge3d.tournament.field import Game

_LEFT_SHARE = {1.0: 1.0, 2.0: 0.0, 3.0: 0.5}
_Halves = tuple[list[Image.Image], tuple[str, ...]]


@dataclass(frozen=True)
class Result:
    """`leans` has, for each criterion, how far the judge went for the left side in each order, from 0 to 1.

    A game in which either order failed has a `reason` and no leans: one order alone would carry the judge's bias.
    """

    game: Game
    leans: dict[str, tuple[float, float]] = field(default_factory=dict)
    reason: str = ""
    replies: Sequence[StoredReply] = ()

    def shares(self) -> dict[str, list[float]]:
        """The first method's share of the win, as a vote from each order."""
        if self.game.is_forfeit:
            return {name: [float(self.game.entries[1] is None)] * 2 for name in self.game.ensemble.criteria}
        if self.has_probabilities:
            # The difference between the orders cancels a liking for one side, which may be stronger than any other.
            return {name: [_side(0.5 + one - other)] * 2 for name, (one, other) in self.leans.items()}
        return {name: [_side(one), 1 - _side(other)] for name, (one, other) in self.leans.items()}

    @property
    def has_probabilities(self) -> bool:
        return any(reply["probabilities"] for reply in self.replies)


def _side(lean: float) -> float:
    return 0.5 if abs(lean - 0.5) < 1e-9 else float(lean > 0.5)


class Referee:
    def __init__(self, judge: Judge, cache: Cache) -> None:
        self._judge, self._cache = judge, cache
        self._draw: Callable[..., tuple[Image.Image, tuple[str, ...]]] = lru_cache(64)(
            lambda entry, layout: entry.draw(layout)
        )

    def workload(self, game: Game) -> Counter[str]:
        return sum((question.workload() for order in self._questions(game) for question in order), Counter())

    def play(self, games: Sequence[Game]) -> Iterator[Result]:
        if any(map(self.workload, games)):
            self._cache.check_writable()
            self._judge.prepare()
        return in_order(self._judged, ((game, self._halves(game)) for game in games), self._judge.concurrency)

    def _questions(self, game: Game) -> list[list[Question[list[float]]]]:
        ensemble, answer = game.ensemble, game.ensemble.rubric.answer
        pictures = [entry.picture(ensemble.layout) for entry in game.entries if entry]

        def read(reply: StoredReply) -> list[float] | None:
            if isinstance(answer, Choice):
                return None if (lean := expected_value(answer, reply, game.prompt)) is None else [lean]
            assert isinstance(answer, Scale)
            row = parse_row(reply["text"], len(ensemble.criteria), answer, game.prompt)
            return row and [_LEFT_SHARE[digit] for digit in row]

        width, height = ensemble.layout.size
        both = (Picture([own.identity for own in order], (2 * width, height)) for order in (pictures, pictures[::-1]))
        return [
            [
                Question("games", self._judge, self._cache, ensemble.rubric, text, read, game.prompt, picture)
                for text in ensemble.questions(game.prompt)
            ]
            for picture in (() if game.is_forfeit else both)
        ]

    def _halves(self, game: Game) -> _Halves | str:
        try:
            drawn = [self._draw(entry, game.ensemble.layout) for entry in game.entries] if self.workload(game) else []
        except SampleError as error:
            return str(error)
        return [image for image, _ in drawn], tuple(dict.fromkeys(flag for _, flags in drawn for flag in flags))

    def _judged(self, job: tuple[Game, _Halves | str]) -> Result:
        game, halves = job
        if isinstance(halves, str):
            return Result(game, reason=halves)
        (images, flags), orders, reason = halves, [], ""
        for questions, step in zip(self._questions(game), (1, -1), strict=False):
            shown = _side_by_side(*images[::step]) if images else None
            try:  # the other order is still asked, so that a rerun needs only this one
                orders.append([question.ask(shown, flags) for question in questions])
            except SampleError as error:
                reason = str(error)
        if reason or not orders:
            return Result(game, reason=reason)
        one, other = ([lean for answer in order for lean in answer.value] for order in orders)
        leans = dict(zip(game.ensemble.criteria, zip(one, other, strict=True), strict=True))
        return Result(game, leans, replies=[answer.evidence for order in orders for answer in order])


def _side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    both = Image.new("RGB", (2 * left.width, left.height))
    both.paste(left)
    both.paste(right, (left.width, 0))
    both.paste("black", (left.width - 2, 0, left.width + 2, left.height))
    return both
