"""A judge behind OpenAI's API, or behind any endpoint that is compatible with it."""

import base64
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from PIL import Image

from judge3d.core.contracts import Reply
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable
from judge3d.core.meter import Meter
from judge3d.core.settings import Settings
from judge3d.core.tiles import encoded
from judge3d.core.written_options import written_option
from judge3d.models.endpoint import Endpoint, Forbidden
from judge3d.models.logprobs import option_probabilities
from judge3d.models.parameters import NO_LOGPROBS, as_recorded

log = logging.getLogger(__name__)

UNNAMED = "unnamed"
"""This stands for the model of an endpoint that does not name it."""
MAX_REPLY_CHARACTERS = 200_000
ATTEMPTS_TO_REACH_A_MODEL = 12
"""If two models take turns at random, one question in 4,096 misses the wanted one this often."""
_TEST_QUESTION = "Reply with the word OK."


class OpenAIJudge:
    """A judge that asks a model at an OpenAI-compatible endpoint.

    Several models may answer under one name, in turn or one after another, and only one of them counts. `answering` is
    that model. The first cached reply that a run uses suggests it, and the test request settles it.

    If `sees` is set, the test request includes an image. Requests do not limit the length of a reply: reasoning counts
    against a limit, and a low one gives an empty reply.
    """

    def __init__(self, model: str, settings: Settings, sees: bool) -> None:
        if not model.strip():
            raise RunError("--judge openai:MODEL needs the model's name.")
        self._model = model.strip()
        self._needs_vision = sees
        self._passed_preflight = False
        self._has_shown_turns = False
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
        model = self._model_in_service()
        if self.answering not in (None, model):
            log.warning(
                "%s now answers as %s, so the questions that %s answered are asked again.",
                *(self._endpoint.url, model, self.answering),
            )
        if model == UNNAMED:
            log.warning(
                "%s does not say which model answers, so a change of model would go unnoticed. "
                "If you change it, give the judge another name.",
                self._endpoint.url,
            )
        self.answering = model
        self._passed_preflight = True

    def accepts(self, model: str | None) -> bool:
        """Return whether a reply from this model counts. The first model that is offered does."""
        if self.answering is None:
            self.answering = model or UNNAMED
        return self.answering == (model or UNNAMED)

    def set_aside(self) -> None:
        self.release()

    def release(self) -> None:
        self._endpoint.close()

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Return no flags, since the vocabulary of a remote model is not known."""
        return ()

    def write(self, question: str, image: Image.Image | None = None) -> Reply:
        """Return the model's written reply."""
        return self.weigh(question, (), image)

    def weigh(self, question: str, options: Sequence[str], image: Image.Image | None = None) -> Reply:
        """Return the model's written reply, with each option's probability if the endpoint gives probabilities."""
        content = _content(question, image)
        for _ in range(ATTEMPTS_TO_REACH_A_MODEL):
            try:
                reply = self._request(content, options)
            except Forbidden as error:
                with suppress(Unscorable):
                    self._send_test()  # This stops the run if the key is at fault, and not the question.
                raise Unscorable(f"the endpoint blocked this question ({error})") from None
            if self.accepts(reply.model):
                return reply
            self._show_turns(reply.model)
        earlier, self.answering = self.answering, self._model_in_service()
        if self.answering != earlier:
            raise RunError(
                f"{self._endpoint.url} switched from {earlier} to {self.answering} during the run. "
                "Run again, so that one model gives all the answers."
            )
        raise Unscorable(f"the endpoint kept giving this question to {reply.model}, and not to {self.answering}")

    def _show_turns(self, other_model: str | None) -> None:
        if not self._has_shown_turns:
            self._has_shown_turns = True
            log.warning(
                "%s answers as both %s and %s. Only the first counts, so the other's questions are sent again.",
                *(self._endpoint.url, self.answering, other_model),
            )

    def _model_in_service(self) -> str | None:
        """Return the model that answers the test request. Where models take turns, the one that counts is preferred."""
        attempts = ATTEMPTS_TO_REACH_A_MODEL
        if self.meter.budget is not None:  # Most of a small budget must be left for the questions.
            attempts = min(attempts, 1 + self.meter.budget // 10)
        for _ in range(attempts):
            model = self._send_test().model
            if self.answering in (None, model):
                break
        return model

    def _send_test(self) -> Reply:
        """Return the reply to a question that no filter objects to. Raise RunError if there is none."""
        image = Image.new("RGB", (64, 64), "grey") if self._needs_vision else None
        try:
            return self._request(_content(_TEST_QUESTION, image), ["OK"] if image else ())
        except Forbidden as error:
            raise RunError(
                f"{self._endpoint.url} denied access ({error}). "
                f"Check that the key in {self._endpoint.key_variable} may use {self._model!r}."
            ) from None
        except Unscorable as error:
            if self._passed_preflight:
                raise
            advice = f"Check --base-url, the model's name and {self._endpoint.key_variable}."
            if image:
                advice += " The model must take pictures."
            raise RunError(f"{self._endpoint.url} failed a test request ({error}). {advice}") from None

    def _request(self, content: object, options: Sequence[str]) -> Reply:
        completion, dropped = self._endpoint.complete(content, weighing=bool(options))
        self.meter.tokens(completion.token_count("prompt_tokens"), completion.token_count("completion_tokens"))
        if completion.refusal:
            raise Unscorable(f"the judge refused: {self._endpoint.quoted(completion.refusal)}")
        if len(completion.text) > MAX_REPLY_CHARACTERS:
            raise Unscorable(f"the judge's reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
        text = self._endpoint.redacted(completion.text)
        probabilities = None
        if written := written_option(text, options):
            probabilities = option_probabilities(completion.choices[0].logprobs, text, written, options)
        if probabilities is None:  # Some servers silently ignore the request for probabilities.
            dropped |= {NO_LOGPROBS}
        return Reply(
            text,
            complete=completion.is_complete,
            model=self._endpoint.quoted(str(completion.model or "")) or UNNAMED,
            dropped=as_recorded(dropped, weighing=bool(options)),
            probabilities=probabilities,
            provider=self._endpoint.quoted(completion.provider) if isinstance(completion.provider, str) else None,
        )


def _content(question: str, image: Image.Image | None) -> str | list[dict[str, Any]]:
    """Return the content of a chat message."""
    if image is None:
        return question
    png = encoded(image, "PNG", compress_level=3)
    address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return [{"type": "image_url", "image_url": {"url": address}}, {"type": "text", "text": question}]
