"""Putting a rubric's question to a judge, with the cache and bounded retries."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

from judge3d.cache import Cache, Key
from judge3d.core.contracts import Judge
from judge3d.core.errors import Unscorable
from judge3d.core.text import one_line
from judge3d.rubrics import Choice, Rubric

VERSION = 1
MIN_OPTION_PROBABILITY = 0.1
T = TypeVar("T")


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
    rubric: Rubric
    text: str
    read: Callable[[dict[str, Any]], T | None]
    prompt: str = ""

    @property
    def key(self) -> Key:
        answer = self.rubric.answer
        asked = sorted(answer.options) if isinstance(answer, Choice) else self.rubric.reminder
        return Key.of(self.stage, VERSION, judge=self.judge.fingerprint, question=self.text, asked=asked)

    def cached(self) -> Answer[T] | None:
        reply = self.cache.get(self.key)
        # An endpoint may have put another model behind the same name since.
        if reply is None or self.judge.answering not in (None, reply.get("model")):
            return None
        value = self.read(reply)
        return None if value is None else Answer(value, reply)

    def ask(self) -> Answer[T]:
        if answer := self.cached():
            return answer
        flags = list(self.judge.prompt_flags(self.prompt))
        options = self.rubric.answer
        answer = self._weigh(options) if isinstance(options, Choice) else self._write()
        answer.evidence["flags"] = flags
        self.cache.put(self.key, answer.evidence)
        return answer

    def _weigh(self, choice: Choice) -> Answer[T]:
        reply = {"probabilities": self.judge.weigh(self.text, sorted(choice.options))}
        value = self.read(reply)
        if value is None:
            raise Unscorable(f"the judge was unlikely to give any of the answers {', '.join(choice.options)}")
        return Answer(value, reply)

    def _write(self) -> Answer[T]:
        # Decoding is deterministic, so each new attempt must differ from the last.
        reminder = self.rubric.reminder
        attempts = (self.text, f"{self.text}\n\n{reminder}", f"{reminder}\n\n{self.text}\n\n{reminder}")
        for attempt, text in enumerate(attempts, 1):
            written = self.judge.write(text)
            reply = {**asdict(written), "dropped": list(written.dropped), "attempt": attempt}
            if written.complete and (value := self.read(reply)) is not None:
                return Answer(value, reply)
        fault = "did not parse" if written.complete else "was cut off"
        raise Unscorable(
            f"the judge's reply to {self.rubric.id} {fault} in {len(attempts)} attempts; "
            f"the last was {one_line(written.text)[:200]!r}"
        )


def expected_value(choice: Choice, probabilities: dict[str, float]) -> float | None:
    total = sum(probabilities.values())
    if not total >= MIN_OPTION_PROBABILITY:  # also true of NaN
        return None
    return sum(choice.options[word] * probability for word, probability in probabilities.items()) / total
