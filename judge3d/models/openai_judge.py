"""A judge behind OpenAI's API, or any endpoint that speaks it."""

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

_ENDINGS = (None, "", "stop", "stop_sequence", "end_turn", "eos", "eos_token")


class OpenAIJudge:
    """No length cap is sent: reasoning counts against one, and a small cap yields an empty reply."""

    def __init__(self, model: str, settings: Settings, sees: bool) -> None:
        if not model.strip():
            raise RunError("--judge openai:MODEL needs the model's name.")
        self._model, self._sees, self._proven = model.strip(), sees, False
        self.meter, self.concurrency = Meter(), settings.concurrency
        self._endpoint = Endpoint(self._model, settings, self.meter)
        self.answering: str | None = None

    @property
    def fingerprint(self) -> Fingerprint:
        return {"model": f"openai:{self._model}", "endpoint": self._endpoint.url, "adapter": "chat/1"}

    def check(self) -> None:
        self._endpoint.check_key()

    def prepare(self) -> None:
        if self._proven:
            return
        try:
            if self._sees:
                self.weigh("Reply with the word OK.", ["OK"], Image.new("RGB", (64, 64), "grey"))
            else:
                self.write("Reply with the word OK.")
        except Unscorable as error:
            needs = " It must take pictures." * self._sees
            raise RunError(
                f"{self._endpoint.url} failed a test request: {error}. Check --base-url and --judge.{needs}"
            ) from None
        self._proven = True

    def set_aside(self) -> None:
        self.release()

    def release(self) -> None:
        self._endpoint.close()

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        return ()

    def write(self, question: str, image: Image.Image | None = None) -> Reply:
        return self._ask(question, image, ())

    def weigh(self, question: str, options: Sequence[str], image: Image.Image | None = None) -> Reply:
        return self._ask(question, image, options)

    def _ask(self, question: str, image: Image.Image | None, options: Sequence[str]) -> Reply:
        content = [_picture(image), {"type": "text", "text": question}] if image else question
        parameters = {"temperature": 0} | ({"logprobs": True, "top_logprobs": 20} if options else {})
        response = self._endpoint.complete(content, parameters)
        used = getattr(response, "usage", None)
        self.meter.tokens(*(getattr(used, name, None) or 0 for name in ("prompt_tokens", "completion_tokens")))
        choice = response.choices[0]
        refusal, text, ending = choice.message.refusal, choice.message.content or "", choice.finish_reason
        if refusal or ending == "content_filter":
            raise Unscorable(f"the judge refused: {self._endpoint.redacted(str(refusal or 'content filter'))[:200]}")
        if not isinstance(text, str):
            raise Unscorable("the judge's reply is not text")
        model = self._endpoint.redacted(str(response.model)) if response.model else None
        self.answering = self.answering or model
        if model and model != self.answering:
            raise RunError(
                f"{self._endpoint.url} switched from {self.answering} to {model}. Run again to use one throughout."
            )
        tokens = getattr(choice.logprobs, "content", None) if options else None
        # Some servers ignore the request for probabilities without a word.
        dropped = self._endpoint.dropped & parameters.keys() | ({"logprobs"} if options and not tokens else set())
        chances = _probabilities(tokens, options) if tokens else None
        return Reply(self._endpoint.redacted(text), ending in _ENDINGS, model, tuple(sorted(dropped)), chances)


def _picture(image: Image.Image) -> dict[str, Any]:
    png = encoded(image, "PNG", compress_level=3)
    address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return {"type": "image_url", "image_url": {"url": address}}


def _probabilities(tokens: Sequence[Any], options: Sequence[str]) -> dict[str, float]:
    """At the reply's first word, which may follow a reasoning block or some Markdown."""
    start = max((place + 1 for place, item in enumerate(tokens) if "</think>" in item.token), default=0)
    first = next((item for item in tokens[start:] if any(map(str.isalnum, item.token))), None)
    rivals = (first.top_logprobs or [first]) if first else []
    return {
        option: sum(math.exp(rival.logprob) for rival in rivals if rival.token.strip().lower() == option.lower())
        for option in options
    }
