"""Putting a rubric's question to a judge, with the cache and a limited number of retries."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NotRequired, Protocol, TypedDict, TypeVar

from PIL.Image import Image

from judge3d.core.contracts import BatchJudge, Judge, Reply
from judge3d.core.errors import Unscorable
from judge3d.core.text import one_line
from judge3d.core.written_answers import written_answer
from judge3d.core.written_options import written_option
from judge3d.io.cache import Cache, Key
from judge3d.judging import Choice, Scale, Text
from judge3d.judging.answering import RemoteJudge
from judge3d.judging.replies import is_refusal, parse_option

VERSION = 1
MIN_OPTION_PROBABILITY = 0.1
# Workloads are estimated as OpenAI counted tokens for GPT-4o.
_CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_PICTURE = 85
_TOKENS_PER_TILE = 170
_TILE_PIXELS = 512
_MAX_LONG_SIDE = 2048
_MAX_SHORT_SIDE = 768
T = TypeVar("T")


class QuestionRubric(Protocol):
    """The part of a rubric that a question needs."""

    @property
    def id(self) -> str: ...

    @property
    def answer(self) -> Text | Scale | Choice: ...

    @property
    def reminder(self) -> str: ...


class StoredReply(TypedDict):
    """A judge's reply, as the cache and the results store it.

    `attempt` says which attempt got the reply, counting from 1. `flags` holds the flags that were raised while drawing
    the picture and reading the prompt. `weighed_at_option` says that the probabilities belong to the option in the
    text; without it, they belong to the answer's first word. The other fields are those of `Reply`.
    """

    text: str
    complete: bool
    model: str | None
    dropped: list[str]
    probabilities: dict[str, float] | None
    attempt: int
    flags: list[str]
    provider: NotRequired[str]
    weighed_at_option: NotRequired[bool]


@dataclass(frozen=True)
class Picture:
    """A description of the image that a question shows, so that the cache can be searched without drawing it.

    `identity` goes into the cache key. `size` is the width and the height, in pixels.
    """

    identity: object
    size: tuple[int, int]


@dataclass(frozen=True)
class Answer(Generic[T]):
    """The value that was read from a judge's reply, with that reply as evidence."""

    value: T
    evidence: StoredReply


@dataclass(frozen=True)
class Question(Generic[T]):
    """One question for a judge.

    The cache holds the raw reply, under `stage`, so a better parser costs no new request. `read` derives the value
    from a reply, or returns None if it cannot. `prompt` is the prompt that the question quotes, which the judge must
    be able to read.
    """

    stage: str
    judge: Judge
    cache: Cache
    rubric: QuestionRubric
    text: str
    read: Callable[[StoredReply], T | None]
    prompt: str = ""
    picture: Picture | None = None

    @cached_property
    def key(self) -> Key:
        """Return the key under which the cache holds the reply."""
        answer_type = self.rubric.answer
        asked = sorted(answer_type.options) if isinstance(answer_type, Choice) else self.rubric.reminder
        inputs: dict[str, object] = {"judge": self.judge.fingerprint, "question": self.text, "asked": asked}
        if self.picture:
            inputs["picture"] = self.picture.identity
        return Key.of(self.stage, VERSION, **inputs)

    def cached(self) -> Answer[T] | None:
        """Return the answer from the cache, or None if the cache has no usable reply."""
        reply: StoredReply | None = self.cache.get(self.key)
        if reply is None:
            return None
        value = self.read(reply)
        if value is None:
            return None
        # Since the reply was stored, the endpoint may have put another model behind the same name.
        if isinstance(self.judge, RemoteJudge) and not self.judge.accepts(reply["model"]):
            return None
        return Answer(value, reply)

    def ask(self, image: Image | None = None, flags: Iterable[str] = (), first: Reply | None = None) -> Answer[T]:
        """Return the cached answer, or else ask the judge up to three times. Raise Unscorable if no reply is usable.

        `image` is the drawn picture, and `flags` are the flags that drawing it raised. `first` is a reply that a batch
        has already fetched, which serves as the first attempt.
        """
        if answer := self.cached():
            return answer
        assert (image is None) == (self.picture is None)
        all_flags = [*flags, *self.judge.prompt_flags(self.prompt)]
        # Decoding is deterministic, so each attempt must be worded differently from the last.
        reminder = self.rubric.reminder
        wordings = (self.text, f"{self.text}\n\n{reminder}", f"{reminder}\n\n{self.text}\n\n{reminder}")
        for attempt, text in enumerate(wordings, 1):
            reply = first if attempt == 1 and first is not None else self._request(text, image)
            if not reply.complete:
                continue
            stored = _stored(reply, attempt, all_flags)
            value = self.read(stored)
            if value is not None:
                self.cache.put(self.key, stored)
                return Answer(value, stored)
            if reply.probabilities is not None and not _is_enough(reply.probabilities):
                options = ", ".join(reply.probabilities)
                raise Unscorable(f"the judge gave too little probability to the rubric's options ({options})")
        raise Unscorable(
            f"the judge's reply to {self.rubric.id} {_describe_failure(reply)} in {len(wordings)} attempts; "
            f"the last was {one_line(reply.text)[-200:]!r}"
        )

    def workload(self) -> Counter[str]:
        """Estimate the `requests`, `input_tokens` and `output_tokens` of asking. A cached answer costs nothing."""
        if self.cached():
            return Counter()
        input_tokens = len(self.text) // _CHARACTERS_PER_TOKEN
        if self.picture:
            size = self.picture.size
            scale = min(1, _MAX_LONG_SIDE / max(size), _MAX_SHORT_SIDE / min(size))
            tiles = math.prod(math.ceil(round(side * scale) / _TILE_PIXELS) for side in size)
            input_tokens += _TOKENS_PER_PICTURE + tiles * _TOKENS_PER_TILE
        if isinstance(self.rubric.answer, Choice):
            output_tokens = 2
        elif self.picture:
            output_tokens = 300
        else:
            output_tokens = 20
        return Counter(requests=1, input_tokens=input_tokens, output_tokens=output_tokens)

    def _request(self, text: str, image: Image | None) -> Reply:
        answer_type = self.rubric.answer
        if isinstance(answer_type, Choice):
            return self.judge.weigh(text, sorted(answer_type.options), image)
        return self.judge.write(text, image)


def _stored(reply: Reply, attempt: int, flags: list[str]) -> StoredReply:
    stored = StoredReply(
        text=reply.text,
        complete=reply.complete,
        model=reply.model,
        dropped=list(reply.dropped),
        probabilities=None if reply.probabilities is None else dict(reply.probabilities),
        attempt=attempt,
        flags=flags,
    )
    if reply.provider:
        stored["provider"] = reply.provider
    if reply.text and reply.probabilities is not None:
        stored["weighed_at_option"] = True
    return stored


def _describe_failure(reply: Reply) -> str:
    if not reply.complete:
        return "was cut off"
    if not reply.text.strip():
        return "was empty"
    if written_answer(reply.text).is_empty:
        return "had no answer after its reasoning"
    if is_refusal(reply.text):
        return "was a refusal"
    return "did not parse as one clear answer"


def ask_all(questions: Sequence[Question[T]], image: Image | None = None, flags: Sequence[str] = ()) -> list[Answer[T]]:
    """Return the answers to questions that share a judge and a rubric, asking in one batch if the judge can."""
    cached_answers = [question.cached() for question in questions]
    unanswered = [question.text for question, answer in zip(questions, cached_answers, strict=True) if answer is None]
    judge = questions[0].judge
    answer_type = questions[0].rubric.answer
    batch_replies: dict[str, Reply] = {}
    if unanswered and isinstance(answer_type, Choice) and isinstance(judge, BatchJudge):
        replies = judge.weigh_all(unanswered, sorted(answer_type.options), image)
        batch_replies = dict(zip(unanswered, replies, strict=True))
    answers = []
    for question, answer in zip(questions, cached_answers, strict=True):
        if answer is None:
            answer = question.ask(image, flags, batch_replies.get(question.text))
        answers.append(answer)
    return answers


def expected_value(choice: Choice, reply: StoredReply, echoed: str) -> float | None:
    """Return the mean of the options' values, weighted by the judge's probabilities.

    If the reply has no probabilities, the result is the value of the option that the judge wrote. It is None if the
    judge wrote anything but one option, or gave all options together too little probability. `echoed` is as for
    `parse_option`.
    """
    probabilities = reply["probabilities"]
    if probabilities is None:
        written = parse_option(reply["text"], choice.options, echoed)
        return None if written is None else choice.options[written]
    if not _is_enough(probabilities):
        return None
    if reply["text"]:
        option = written_option(reply["text"], choice.options, echoed)
        # The first release weighed "Answer" in "Answer: no", and its replies may still be in the cache.
        if option is None or not (option.is_first_word or reply.get("weighed_at_option")):
            return None
    total = sum(probabilities.values())
    return float(sum(choice.options[option] * probability for option, probability in probabilities.items()) / total)


def _is_enough(probabilities: Mapping[str, float]) -> bool:
    """Return whether the options together are probable enough to stand for the judge's answer. NaN is not."""
    return sum(probabilities.values()) >= MIN_OPTION_PROBABILITY
