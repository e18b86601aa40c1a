"""Reuse of what a chat model worked out for the start of its last question: a rubric's instructions, or a picture."""

from collections.abc import Callable
from typing import Any

_SHORTEST = 16
_TOLERANCE = 0.02


class SharedPrefix:
    """Models keep their state in many ways, so the first reuse is checked against a whole pass. One that differs, or
    fails, ends the reuse."""

    def __init__(self) -> None:
        self._last: tuple[Any, object, Any] | None = None
        self.trusted: bool | None = None

    def chances(self, step: Callable[..., Any], inputs: Any, picture: object, picture_token: int | None) -> Any:
        """The next token's probabilities. `step` is `generate` for one token, with its logits and its state."""
        import torch

        tokens, last, self._last = inputs["input_ids"][0], self._last, None
        output = None
        if last and self.trusted is not False and last[1] == picture:
            shared = _shared(last[0], tokens)
            if shared >= _SHORTEST and picture_token not in tokens[shared:].tolist():
                output = self._resumed(step, inputs, last[2], shared - len(last[0]))
        if output is None or self.trusted is None:
            resumed, output = output, step(**inputs)
            if resumed is not None:
                self.trusted = bool(torch.dist(_softmax(resumed), _softmax(output), 1) < _TOLERANCE)
        self._last = tokens, picture, output.cache
        return _softmax(output)

    def _resumed(self, step: Callable[..., Any], inputs: Any, state: Any, surplus: int) -> Any:
        try:
            state.crop(surplus)
            return step(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], cache=state)
        except Exception:  # such as a recurrent or sliding state, which cannot be wound back
            self.trusted = False
            return None


def _shared(last: Any, tokens: Any) -> int:
    """Short of either's end: there must be something to cut, and something left to read."""
    length = min(len(last), len(tokens)) - 1
    return int((last[:length] == tokens[:length]).cumprod(0).sum())


def _softmax(output: Any) -> Any:
    return output.logits[0][0].float().softmax(dim=-1)
