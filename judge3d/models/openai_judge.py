"""A judge behind OpenAI's API, or any endpoint that speaks it."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from judge3d.core.contracts import Reply
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable, brief, nearest

OPENAI_URL = "https://api.openai.com/v1"
TIMEOUT_S = 120
RETRIES = 4
MAX_FAILURES_IN_A_ROW = 5
_ENDINGS = (None, "", "stop", "stop_sequence", "end_turn", "eos", "eos_token")


class OpenAIJudge:
    """No length cap is sent: reasoning counts against one, and a small cap yields an empty reply."""

    def __init__(self, model: str, base_url: str | None) -> None:
        if not model.strip():
            raise RunError("--judge openai:MODEL needs the model's name.")
        self._model = model.strip()
        self._url = _checked_url(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        address = urlsplit(self._url)
        self._is_openai = (address.scheme, address.hostname) == ("https", "api.openai.com")
        self._key_variable = "OPENAI_API_KEY" if self._is_openai else "JUDGE3D_API_KEY"
        self._key = os.environ.get(self._key_variable, "").strip()
        self._parameters: dict[str, Any] = {"temperature": 0}
        self._dropped: tuple[str, ...] = ()
        self._failures = 0
        self.answering: str | None = None

    @property
    def fingerprint(self) -> Fingerprint:
        return {"model": f"openai:{self._model}", "endpoint": self._url, "adapter": "chat/1"}

    def prepare(self) -> None:
        try:
            self.write("Reply with the word OK.")
        except Unscorable as error:
            raise RunError(f"{self._url} failed a test request: {error}. Check --base-url and --judge.") from error

    def release(self) -> None:
        if client := self.__dict__.pop("_client", None):
            client.close()

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        return ()

    def weigh(self, question: str, options: Sequence[str]) -> dict[str, float]:
        raise RunError("a rubric of type `choice` reads probabilities, which needs a local judge.")

    def write(self, question: str) -> Reply:
        response = self._request(question)
        try:
            choice = response.choices[0]
            refusal, text, ending = choice.message.refusal, choice.message.content or "", choice.finish_reason
        except (AttributeError, TypeError, LookupError) as error:  # a 200 that holds HTML or an error
            raise self._failure("the endpoint's response is not a chat completion") from error
        self._failures = 0
        if refusal or ending == "content_filter":
            raise Unscorable(f"the judge refused: {self._redacted(str(refusal or 'content filter'))[:200]}")
        if not isinstance(text, str):
            raise Unscorable("the judge's reply is not text")
        model = str(response.model) if response.model else None
        self.answering = self.answering or model
        if model and model != self.answering:
            raise RunError(f"{self._url} switched from {self.answering} to {model}. Run again to use one throughout.")
        return Reply(self._redacted(text), ending in _ENDINGS, model, self._dropped)

    @cached_property
    def _client(self) -> Any:
        import openai

        if self._is_openai and not self._key:
            raise RunError("OPENAI_API_KEY is not set. Set it, or leave out --judge to use the local judge.")
        # The SDK would send the key, account ids and extra headers that are meant for OpenAI to any endpoint.
        extra = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        withheld = ["OpenAI-Organization", "OpenAI-Project", *extra]
        key = self._key or "none"
        headers: dict[str, Any] = {name: openai.omit for name in withheld if name and name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
        return openai.OpenAI(
            api_key=key,
            base_url=self._url,
            timeout=TIMEOUT_S,
            max_retries=RETRIES,
            default_headers=None if self._is_openai else headers,
        )

    def _request(self, question: str) -> Any:
        import openai

        try:
            messages = [{"role": "user", "content": question}]
            return self._client.chat.completions.create(model=self._model, messages=messages, **self._parameters)
        except openai.APIStatusError as error:
            cause = f"HTTP {error.status_code}: {brief(self._redacted(_message(error)))}"
            if error.status_code == 400 and error.param in self._parameters:  # reasoning models fix their own
                del self._parameters[error.param]
                self._dropped += (error.param,)
                return self._request(question)
            if error.status_code in (401, 403):
                raise RunError(f"{self._url} refused the key ({cause}). Set {self._key_variable}.") from None
            if error.status_code == 402 or error.code == "insufficient_quota":
                raise RunError(f"the quota at {self._url} is spent ({cause}). Finished work is cached.") from None
            if error.status_code == 404:
                raise RunError(f"{self._url} does not serve {self._model!r} ({cause}). {self._remedy()}") from None
            # A 400 is about this one question, such as a filter or its length.
            raise Unscorable(cause) if error.status_code == 400 else self._failure(cause) from None
        except (openai.APIError, ValueError) as error:
            raise self._failure(self._redacted(brief(error)).rstrip(".")) from None

    def _failure(self, cause: str) -> Exception:
        self._failures += 1
        if self._failures >= MAX_FAILURES_IN_A_ROW:
            return RunError(f"{self._url} failed {self._failures} times in a row ({cause}). Finished work is cached.")
        return Unscorable(cause)

    def _remedy(self) -> str:
        import openai

        try:
            meant = nearest(self._model, [model.id for model in self._client.with_options(max_retries=0).models.list()])
        except (openai.APIError, AttributeError, TypeError, ValueError):
            meant = None
        return f"Did you mean 'openai:{meant}'?" if meant else "Check --judge, and that --base-url ends in /v1."

    def _redacted(self, text: str) -> str:
        # Local servers take placeholder keys such as "a", which would match ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _message(error: Any) -> str:
    return str(error.body.get("message") or error.body) if isinstance(error.body, dict) else str(error.message)


def _checked_url(url: str) -> str:
    try:
        address = urlsplit(url.strip())
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise RunError("--base-url must look like http://localhost:8000/v1.")
    if "@" in address.netloc or address.query:
        raise RunError("--base-url is recorded in results, so it takes no password or query. Set JUDGE3D_API_KEY.")
    return address.geturl().rstrip("/")
