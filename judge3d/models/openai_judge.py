"""A judge behind OpenAI's API, or behind any endpoint that is compatible with it."""

import base64
import math
from collections.abc import Sequence
from typing import Any

from PIL import Image

from judge3d.core.contracts import Reply
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable
from judge3d.core.meter import Meter
from judge3d.core.settings import Settings
from judge3d.core.tiles import encoded
from judge3d.models.endpoint import Endpoint

# Servers give these finish reasons for a reply that was not cut off.
_NORMAL_FINISH_REASONS = (None, "", "stop", "stop_sequence", "end_turn", "eos", "eos_token")
_TEST_QUESTION = "Reply with the word OK."


class OpenAIJudge:
    """A judge that asks a model at an OpenAI-compatible endpoint.

    If `sees` is set, the test request includes an image. `answering` is the model that the endpoint says has answered.
    Requests do not limit the length of a reply: reasoning counts against a limit, and a low one gives an empty reply.
    """

    def __init__(self, model: str, settings: Settings, sees: bool) -> None:
        if not model.strip():
            raise RunError("--judge openai:MODEL needs the model's name.")
        self._model = model.strip()
        self._needs_vision = sees
        self._passed_preflight = False
        self.meter = Meter()
        self.concurrency = settings.concurrency
        self._endpoint = Endpoint(self._model, settings, self.meter)
        self.answering: str | None = None

    @property
    def fingerprint(self) -> Fingerprint:
        return {"model": f"openai:{self._model}", "endpoint": self._endpoint.url, "adapter": "chat/1"}

    def check(self) -> None:
        """Raise RunError if a key is needed and none is set. This sends no request."""
        self._endpoint.check_key()

    def prepare(self) -> None:
        """Send a test request, unless one has already succeeded. Raise RunError if it fails."""
        if self._passed_preflight:
            return
        try:
            if self._needs_vision:
                self.weigh(_TEST_QUESTION, ["OK"], Image.new("RGB", (64, 64), "grey"))
            else:
                self.write(_TEST_QUESTION)
        except Unscorable as error:
            message = f"{self._endpoint.url} failed a test request: {error}. Check --base-url and --judge."
            if self._needs_vision:
                message += " The model must take pictures."
            raise RunError(message) from None
        self._passed_preflight = True

    def set_aside(self) -> None:
        self.release()

    def release(self) -> None:
        self._endpoint.close()

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Return no flags, since the vocabulary of a remote model is not known."""
        return ()

    def write(self, question: str, image: Image.Image | None = None) -> Reply:
        """Return the model's written reply."""
        return self._ask(question, image, options=())

    def weigh(self, question: str, options: Sequence[str], image: Image.Image | None = None) -> Reply:
        """Return the model's written reply, with each option's probability if the endpoint gives probabilities."""
        return self._ask(question, image, options)

    def _ask(self, question: str, image: Image.Image | None, options: Sequence[str]) -> Reply:
        content = [_image_content(image), {"type": "text", "text": question}] if image else question
        parameters: dict[str, Any] = {"temperature": 0}
        if options:
            parameters |= {"logprobs": True, "top_logprobs": 20}
        response = self._endpoint.complete(content, parameters)
        self._count_tokens(response)
        choice = response.choices[0]
        text = self._text_of(choice)
        model = self._answering_model(response)

        dropped = {name for name in parameters if name in self._endpoint.dropped}
        probabilities = None
        if options:
            tokens = getattr(choice.logprobs, "content", None)
            if tokens:
                probabilities = _option_probabilities(tokens, options)
            else:  # Some servers silently ignore the request for probabilities.
                dropped.add("logprobs")
        return Reply(
            text,
            complete=choice.finish_reason in _NORMAL_FINISH_REASONS,
            model=model,
            dropped=tuple(sorted(dropped)),
            probabilities=probabilities,
        )

    def _count_tokens(self, response: Any) -> None:
        usage = getattr(response, "usage", None)
        input_tokens = getattr(usage, "prompt_tokens", None) or 0
        output_tokens = getattr(usage, "completion_tokens", None) or 0
        self.meter.tokens(input_tokens, output_tokens)

    def _text_of(self, choice: Any) -> str:
        """Return a reply's text, with the API key hidden. Raise Unscorable for a refusal, or if it is not text."""
        refusal = choice.message.refusal
        if refusal or choice.finish_reason == "content_filter":
            reason = self._endpoint.redacted(str(refusal or "content filter"))
            raise Unscorable(f"the judge refused: {reason[:200]}")
        text = choice.message.content or ""
        if not isinstance(text, str):
            raise Unscorable("the judge's reply is not text")
        return self._endpoint.redacted(text)

    def _answering_model(self, response: Any) -> str | None:
        """Return the model that the response names, if any. Raise RunError if another model answered earlier."""
        if not response.model:
            return None
        model = self._endpoint.redacted(str(response.model))
        if not self.answering:
            self.answering = model
        if model != self.answering:
            raise RunError(
                f"{self._endpoint.url} switched from {self.answering} to {model} during the run. "
                "Run again, so that one model gives all the answers."
            )
        return model


def _image_content(image: Image.Image) -> dict[str, Any]:
    """Return the part of a chat message that carries an image."""
    png = encoded(image, "PNG", compress_level=3)
    address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return {"type": "image_url", "image_url": {"url": address}}


def _option_probabilities(tokens: Sequence[Any], options: Sequence[str]) -> dict[str, float]:
    """Return the probability that each option had of being the reply's first word."""
    candidates = _candidates_for_first_word(tokens)
    probabilities = {}
    for option in options:
        matching = [candidate for candidate in candidates if candidate.token.strip().lower() == option.lower()]
        probabilities[option] = sum(math.exp(candidate.logprob) for candidate in matching)
    return probabilities


def _candidates_for_first_word(tokens: Sequence[Any]) -> Sequence[Any]:
    """Return the most probable tokens at the reply's first word, which may follow a reasoning block or Markdown."""
    answer_start = 0
    for index, item in enumerate(tokens):
        if "</think>" in item.token:
            answer_start = index + 1
    for item in tokens[answer_start:]:
        if any(character.isalnum() for character in item.token):
            return item.top_logprobs or [item]
    return []
