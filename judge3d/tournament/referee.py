"""Playing games: the judge sees each pair of assets side by side, in both orders."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from PIL import Image

from judge3d.core.contracts import Judge
from judge3d.core.errors import Failure, SampleError
from judge3d.io.cache import Cache
from judge3d.io.sharing import share_out
from judge3d.judging import Choice, Scale, input_band
from judge3d.judging.questions import Answer, Picture, Question, StoredReply, expected_value
from judge3d.judging.replies import parse_row
from judge3d.tournament.field import Game
from judge3d.tournament.games import GameRecord, game_record

_LEAN_OF_DIGIT = {1.0: 1.0, 2.0: 0.0, 3.0: 0.5}
"""The judge writes 1 if the left asset is better, 2 if the right one is, and 3 for a tie."""


@dataclass(frozen=True)
class Result:
    """The outcome of one game.

    A lean says how strongly the judge preferred the left side, from 0 to 1. `leans` has two for each criterion: one
    with the first method on the left, and one with the sides swapped.

    A game in which either order failed has a `failure` and no leans, because one order alone would carry the judge's
    position bias.
    """

    game: Game
    leans: dict[str, tuple[float, float]] = field(default_factory=dict)
    failure: Failure | None = None
    replies: Sequence[StoredReply] = ()

    def shares(self) -> dict[str, list[float]]:
        """Return two votes for each criterion, one from each order. A vote is the first method's share of the win."""
        if self.game.is_forfeit:
            share = 1.0 if self.game.entries[1] is None else 0.0
            return {criterion: [share, share] for criterion in self.game.ensemble.criteria}
        shares = {}
        for criterion, (lean, swapped_lean) in self.leans.items():
            if self.has_probabilities:
                # The difference between the orders cancels a bias for one side, which may outweigh everything else.
                share = _left_share(0.5 + lean - swapped_lean)
                shares[criterion] = [share, share]
            else:
                shares[criterion] = [_left_share(lean), 1 - _left_share(swapped_lean)]
        return shares

    def record(self) -> GameRecord:
        game = self.game
        status = "forfeit" if game.is_forfeit else "ok"
        record = game_record(game.methods, game.prompt, game.ensemble.layout.label, status, self.shares())
        record.update({"left": self.leans, "replies": self.replies})
        if self.failure:
            record.update({"status": "unscored", "reason": self.failure.reason})
        return record

    @property
    def has_probabilities(self) -> bool:
        """Return whether the judge gave probabilities for its options, and not only a written answer."""
        return any(reply["probabilities"] for reply in self.replies)


@dataclass(frozen=True)
class _Drawings:
    """The grids of views of a game's two assets, the flags that drawing them raised, and any input to show with them.

    All are empty if the game needs no new request.
    """

    images: list[Image.Image]
    flags: tuple[str, ...]
    input_picture: Image.Image | None

    def shown(self, *, swapped: bool) -> Image.Image | None:
        """Return what the judge sees in one order. Only the two grids change places."""
        if not self.images:
            return None
        pair = _side_by_side(*(self.images[::-1] if swapped else self.images))
        if self.input_picture is None:
            return pair
        return input_band.drawn_with_input(pair, self.input_picture, ["LEFT", "RIGHT"])


class Referee:
    """The runner of a tournament's games. It draws the assets, and asks the judge what the cache cannot answer."""

    def __init__(self, judge: Judge, cache: Cache) -> None:
        self._judge = judge
        self._cache = cache

    def workload(self, game: Game) -> Counter[str]:
        """Return the requests and tokens that a game still needs. The counter is empty for a cached game or forfeit."""
        total: Counter[str] = Counter()
        for questions in self._questions_by_order(game):
            for question in questions:
                total += question.workload()
        return total

    def play(self, games: Sequence[Game], advance: Callable[[int], None] = lambda games: None) -> list[Result]:
        """Return the results of the games, in order. `advance` is told of each game that is not a forfeit.

        Assets are drawn in this thread, and judged in several. A game that another process has claimed is left to it.
        """
        if any(self.workload(game) for game in games):
            self._cache.check_writable()
            self._judge.prepare()
        claims = [self._questions_by_order(game)[0][0].key if self.workload(game) else None for game in games]
        advance(sum(claim is None and not game.is_forfeit for game, claim in zip(games, claims, strict=True)))
        return share_out(
            self._cache,
            self._judge_game,
            games,
            claims,
            lambda: self._judge.concurrency,
            first=lambda game: (game, self._draw_game(game)),
            advance=advance,
        )

    def _questions_by_order(self, game: Game) -> list[list[Question[list[float]]]]:
        """Return the questions with the first method on the left, and then those with the sides swapped."""
        ensemble = game.ensemble
        identities = [entry.picture(ensemble.layout).identity for entry in game.entries if entry]
        if game.is_forfeit:
            return []
        read = partial(_read_leans, game)
        width, height = ensemble.layout.size
        questions_by_order = []
        for left_to_right in (identities, identities[::-1]):
            picture = Picture(left_to_right, (2 * width, height))
            if game.shown_input:
                picture = input_band.described_with_input(picture, game.shown_input)
            questions = [
                Question("games", self._judge, self._cache, ensemble.rubric, text, read, game.prompt.text, picture)
                for text in ensemble.questions(game.prompt.text)
            ]
            questions_by_order.append(questions)
        return questions_by_order

    def _draw_game(self, game: Game) -> _Drawings | Failure:
        """Draw a game's two assets, unless the game needs no new request."""
        images = []
        flags: list[str] = []
        input_picture = None
        try:
            if self.workload(game):
                for entry in filter(None, game.entries):
                    image, entry_flags = entry.draw(game.ensemble.layout)
                    images.append(image)
                    flags.extend(entry_flags)
                input_picture = game.shown_input.load() if game.shown_input else None
        except SampleError as error:
            return Failure(str(error))
        return _Drawings(images, tuple(dict.fromkeys(flags)), input_picture)

    def _judge_game(self, job: tuple[Game, _Drawings | Failure]) -> Result:
        game, drawings = job
        if isinstance(drawings, Failure):
            return Result(game, failure=drawings)
        questions_by_order = self._questions_by_order(game)
        if game.is_forfeit:
            return Result(game)

        answers_by_order = []
        failure = None
        for questions, swapped in zip(questions_by_order, (False, True), strict=True):
            shown = drawings.shown(swapped=swapped)
            try:
                answers_by_order.append([question.ask(shown, drawings.flags) for question in questions])
            except SampleError as error:
                # The other order is still asked, so that a rerun needs to ask only this one.
                failure = Failure(str(error))
        if failure:
            return Result(game, failure=failure)

        answers, swapped_answers = answers_by_order
        lean_pairs = zip(_leans_in(answers), _leans_in(swapped_answers), strict=True)
        leans = dict(zip(game.ensemble.criteria, lean_pairs, strict=True))
        return Result(game, leans, replies=[answer.evidence for answer in answers + swapped_answers])


def _read_leans(game: Game, reply: StoredReply) -> list[float] | None:
    """Return a lean for each criterion that a reply answers, or None if the reply cannot be read."""
    answer_format = game.ensemble.rubric.answer
    if isinstance(answer_format, Choice):
        lean = expected_value(answer_format, reply, game.prompt.text)
        return None if lean is None else [lean]
    assert isinstance(answer_format, Scale)
    digits = parse_row(reply["text"], len(game.ensemble.criteria), answer_format, game.prompt.text)
    if digits is None:
        return None
    return [_LEAN_OF_DIGIT[digit] for digit in digits]


def _leans_in(answers: Sequence[Answer[list[float]]]) -> list[float]:
    """Return one order's lean for each criterion, whether there was one question for all or one for each."""
    return [lean for answer in answers for lean in answer.value]


def _left_share(lean: float) -> float:
    """Round a lean to the left side's share of the win, which is 1, 0, or 0.5 for a tie."""
    if abs(lean - 0.5) < 1e-9:
        return 0.5
    return 1.0 if lean > 0.5 else 0.0


def _side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    """Join two images of the same size, with a black line between them."""
    joined = Image.new("RGB", (2 * left.width, left.height))
    joined.paste(left)
    joined.paste(right, (left.width, 0))
    joined.paste("black", (left.width - 2, 0, left.width + 2, left.height))
    return joined
