"""Putting a rubric's question to a judge, with the cache and bounded retries."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from PIL.Image import Image

from judge3d.core.contracts import BatchJudge, Judge, Reply
from judge3d.core.errors import Unscorable
from judge3d.core.text import one_line
from judge3d.io.cache import Cache, Key
from judge3d.judging import Choice, Scale, Text
from judge3d.judging.replies import parse_option

VERSION = 1
MIN_OPTION_PROBABILITY = 0.1
T = TypeVar("T")


class Asking(Protocol):
    """What a question needs of its rubric."""

    @property
    def id(self) -> str: ...

    @property
    def answer(self) -> Text | Scale | Choice: ...

    @property
    def reminder(self) -> str: ...


@dataclass(frozen=True)
class Picture:
    """What a question shows, known by `identity` and `size` without being drawn."""

    identity: object
    size: tuple[int, int]


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    evidence: dict[str, Any]


@dataclass(frozen=True)
class Question(Generic[T]):
    """The raw reply is cached and `read` derives the value, so a better parser costs no new request."""

    stage: str
    judge: Judge
    cache: Cache
    rubric: Asking
    text: str
    read: Callable[[dict[str, Any]], T | None]
    prompt: str = ""
    picture: Picture | None = None

    @cached_property
    def key(self) -> Key:
        answer = self.rubric.answer
        asked = sorted(answer.options) if isinstance(answer, Choice) else self.rubric.reminder
        shown = {"picture": self.picture.identity} if self.picture else {}
        return Key.of(self.stage, VERSION, judge=self.judge.fingerprint, question=self.text, asked=asked, **shown)

    def cached(self) -> Answer[T] | None:
        reply = self.cache.get(self.key)
        # An endpoint may have put another model behind the same name since.
        if reply is None or self.judge.answering not in (None, reply.get("model")):
            return None
        value = self.read(reply)
        return None if value is None else Answer(value, reply)

    def ask(self, image: Image | None = None, flags: Iterable[str] = (), first: Reply | None = None) -> Answer[T]:
        """`image` is the picture, drawn, and `flags` are what drawing it found. `first` is a reply from a batch."""
        if answer := self.cached():
            return answer
        assert (image is None) == (self.picture is None)
        flags = [*flags, *self.judge.prompt_flags(self.prompt)]
        # Decoding is deterministic, so each new attempt must differ from the last.
        reminder, options = self.rubric.reminder, self.rubric.answer
        attempts = (self.text, f"{self.text}\n\n{reminder}", f"{reminder}\n\n{self.text}\n\n{reminder}")
        for attempt, text in enumerate(attempts, 1):
            if first and attempt == 1:
                given = first
            elif isinstance(options, Choice):
                given = self.judge.weigh(text, sorted(options.options), image)
            else:
                given = self.judge.write(text, image)
            reply = {**asdict(given), "dropped": list(given.dropped), "attempt": attempt, "flags": flags}
            if given.complete and (value := self.read(reply)) is not None:
                self.cache.put(self.key, reply)
                return Answer(value, reply)
            if given.complete and given.probabilities is not None:
                raise Unscorable(f"the judge was unlikely to give any of the answers {', '.join(given.probabilities)}")
        fault = "was cut off" if not given.complete else "did not parse" if given.text.strip() else "was empty"
        raise Unscorable(
            f"the judge's reply to {self.rubric.id} {fault} in {len(attempts)} attempts; "
            f"the last was {one_line(given.text)[-200:]!r}"
        )

    def workload(self) -> Counter[str]:
        """Four characters a token, and for a picture 85 and 170 a tile of 512, as OpenAI counted for GPT-4o."""
        if self.cached():
            return Counter()
        tiles = math.prod(math.ceil(side / 512) for side in self.picture.size) if self.picture else 0
        written = 2 if isinstance(self.rubric.answer, Choice) else 300 if self.picture else 20
        return Counter(
            requests=1, input_tokens=len(self.text) // 4 + bool(tiles) * 85 + tiles * 170, output_tokens=written
        )


def ask_all(questions: Sequence[Question[T]], image: Image | None = None, flags: Sequence[str] = ()) -> list[Answer[T]]:
    """The answers to questions of one judge and rubric, in a batch where the judge takes one."""
    known = [question.cached() for question in questions]
    texts = [question.text for question, answer in zip(questions, known, strict=True) if not answer]
    replies = {}
    judge, choice = questions[0].judge, questions[0].rubric.answer
    if texts and isinstance(choice, Choice) and isinstance(judge, BatchJudge):
        replies = dict(zip(texts, judge.weigh_all(texts, sorted(choice.options), image), strict=True))
    return [
        answer or question.ask(image, flags, replies.get(question.text))
        for question, answer in zip(questions, known, strict=True)
    ]


def expected_value(choice: Choice, reply: dict[str, Any], echoed: str) -> float | None:
    """From the options' probabilities, or else from the one that was written."""
    chances = reply["probabilities"]
    if chances is None:
        written = parse_option(reply["text"], choice.options, echoed)
        return None if written is None else choice.options[written]
    total = sum(chances.values())
    if not total >= MIN_OPTION_PROBABILITY:  # also true of NaN
        return None
    return float(sum(choice.options[word] * chance for word, chance in chances.items()) / total)
