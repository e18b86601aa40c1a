"""Finding the probabilities of a question's options among the tokens that an endpoint reports.

The tokens may include reasoning and markers that the reply's text lacks. The text is therefore matched to them from
the end, by its letters and digits alone, since servers spell spaces and broken characters in many ways.
"""

import math
import re
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from judge3d.core.written_answers import without_markers
from judge3d.core.written_options import WrittenOption

# These stand for a space or a line break, or for some of the bytes of a character.
_NOT_TEXT = re.compile(r"[\u0120\u010a\u2581]|(?:bytes:)?\\x[0-9a-f]{2}|<0x[0-9A-F]{2}>")
_MAX_TOTAL_PROBABILITY = 1.05
_MAX_UNCLEAR_PROBABILITY = 0.02


class _Candidate(BaseModel):
    token: str
    logprob: float | None = None


class _Token(_Candidate):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(BaseModel):
    content: list[_Token]


def option_probabilities(
    logprobs: object, reply: str, written: WrittenOption, options: Sequence[str]
) -> dict[str, float] | None:
    """Return the probability that each option had of standing in the reply where the `written` one stands.

    Return None if `logprobs`, as the endpoint sent them, are absent or malformed, or do not cover that word. Also
    return None if a likely option takes several tokens, since only the first token's probability is known.
    """
    try:
        tokens = _Logprobs.model_validate(logprobs).content
    except ValidationError:
        return None
    token = _token_at(tokens, reply, written.position, "".join(options))
    if token is None or not token.top_logprobs or _word(token) != written.option.lower():
        return None
    candidates = token.top_logprobs
    if all(candidate.token != token.token for candidate in candidates):
        candidates = [*candidates, token]
    if _probability_of_split_options(candidates, options) > _MAX_UNCLEAR_PROBABILITY:
        return None
    probabilities = {
        option: sum(_probability(candidate) for candidate in candidates if _word(candidate) == option.lower())
        for option in options
    }
    return probabilities if 0 < sum(probabilities.values()) <= _MAX_TOTAL_PROBABILITY else None


def _probability_of_split_options(candidates: Sequence[_Candidate], options: Sequence[str]) -> float:
    """Return the probability of the tokens that may only begin an option, as "Part" does "partly", and "1" "10"."""
    offered = {_word(candidate) for candidate in candidates}
    absent = [option for option in map(str.lower, options) if option not in offered]
    beginnings = {option[:length] for option in absent for length in range(1, len(option))}
    return sum(_probability(candidate) for candidate in candidates if _word(candidate) in beginnings)


def _token_at(tokens: Sequence[_Token], reply: str, position: int, option_letters: str) -> _Token | None:
    """Return the token that holds the letter at `position` in the reply, or None if the tokens do not spell it."""

    def letters(text: str) -> list[tuple[int, str]]:
        return [
            (index, character)
            for index, character in enumerate(without_markers(text))
            if character.isalnum() and (character.isascii() or character in option_letters)
        ]

    texts = [_NOT_TEXT.sub(" ", token.token) for token in tokens]
    token_of_character = [token for token, text in zip(tokens, texts, strict=True) for _ in text]
    spelled = letters("".join(texts))
    written = letters(reply)
    spelled_text = "".join(character for _, character in spelled)
    written_text = "".join(character for _, character in written)
    letters_before = sum(index < position for index, _ in written)
    answer = written_text[letters_before:]
    if answer and spelled_text.endswith(answer):
        return token_of_character[spelled[-len(answer)][0]]
    if written_text.startswith(spelled_text) and letters_before < len(spelled):  # Only the first tokens are reported.
        return token_of_character[spelled[letters_before][0]]
    return None


def _word(candidate: _Candidate) -> str:
    return re.sub(r"[\W_]", "", _NOT_TEXT.sub("", candidate.token)).lower()


def _probability(candidate: _Candidate) -> float:
    # JSON cannot hold minus infinity, so some servers send null.
    return 0.0 if candidate.logprob is None else math.exp(min(candidate.logprob, 1))
