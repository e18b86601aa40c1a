"""Reuse of a chat model's work on the start of its last question, such as a rubric's instructions or an image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_MIN_SHARED_TOKENS = 16
_TOLERANCE = 0.02


@dataclass(frozen=True)
class _LastQuestion:
    """The previous question's tokens and image, with the model's state (its key-value cache) after reading them."""

    tokens: Any
    image: object
    state: Any


class SharedPrefix:
    """A way to run a chat model that skips the tokens with which the previous question also started.

    Models keep their state in many ways, so the first reuse with an image, and the first without one, are checked
    against a full pass. `trusted` is None until then. If such a reuse gives other probabilities, or if any reuse fails,
    `trusted` becomes False and reuse ends.
    """

    def __init__(self) -> None:
        self._last: _LastQuestion | None = None
        self._checked_kinds: set[str] = set()
        self.trusted: bool | None = None

    def forget(self) -> None:
        """Drop the last question. Call this before any other use of the model, which may keep state of its own.

        Qwen's models, for one, remember how far the last image shifted the positions of the text after it.
        """
        self._last = None

    def probabilities(self, step: Callable[..., Any], inputs: Any, image: object, image_token: int | None) -> Any:
        """Return the probabilities of the next token, with shape (vocabulary,).

        `step` calls the model's `generate` for one token, and returns the logits and the state.
        """
        import torch

        # Reuse changes the stored state, so it must be forgotten now in case this question fails.
        last = self._last
        self._last = None
        kind = "text" if image is None else "image"
        output = None
        if last is not None and self.trusted is not False and last.image == image:
            output = self._reuse(step, inputs, last, image_token)
        if output is None:
            output = step(**inputs)
        elif kind not in self._checked_kinds:
            full_pass = step(**inputs)
            distance = torch.dist(first_token_probabilities(output), first_token_probabilities(full_pass), 1)
            self.trusted = bool(distance < _TOLERANCE)
            self._checked_kinds.add(kind)
            output = full_pass
        self._last = _LastQuestion(inputs["input_ids"][0], image, output.cache)
        return first_token_probabilities(output)

    def _reuse(self, step: Callable[..., Any], inputs: Any, last: _LastQuestion, image_token: int | None) -> Any:
        """Return the output of `step` from the last question's state, or None if that state cannot be used."""
        tokens = inputs["input_ids"][0]
        shared = _shared_length(last.tokens, tokens)
        # A resumed step is given no pixels, so the whole image must lie within the shared start.
        if shared < _MIN_SHARED_TOKENS or image_token in tokens[shared:].tolist():
            return None
        return self._resumed(step, inputs, last.state, shared - len(last.tokens))

    def _resumed(self, step: Callable[..., Any], inputs: Any, state: Any, surplus: int) -> Any:
        """Cut the last `-surplus` tokens from `state`, and run `step` from there. Return None if that fails."""
        try:
            state.crop(surplus)
            return step(**_of_each_token(inputs), cache=state)
        except Exception:  # Some states, such as recurrent or sliding ones, cannot be wound back.
            self.trusted = False
            return None


def _of_each_token(inputs: Any) -> dict[str, Any]:
    """Return the inputs that describe each token, such as its type and whether it may look at the image."""
    import torch

    of_text = {name: value for name, value in inputs.items() if "pixel" not in name and "image" not in name}
    tensors = {name: value for name, value in of_text.items() if isinstance(value, torch.Tensor)}
    return {name: value for name, value in tensors.items() if value.shape[:2] == inputs["input_ids"].shape}


def _shared_length(last_tokens: Any, tokens: Any) -> int:
    """Return how many leading tokens two questions share.

    The count stops short of either's last token, since there must be something to cut and something left to read.
    """
    length = min(len(last_tokens), len(tokens)) - 1
    is_equal = last_tokens[:length] == tokens[:length]
    equal_so_far = is_equal.cumprod(0)
    return int(equal_so_far.sum())


def first_token_probabilities(output: Any) -> Any:
    """Return the probabilities of the first token that `generate` made for one question, of shape (vocabulary,)."""
    return output.logits[0][0].float().softmax(dim=-1)
