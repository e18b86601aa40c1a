"""Requests to an OpenAI-compatible endpoint: the key, retries, and whose fault a failure is. Threads may share it."""

import os
import random
import threading
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from judge3d.core.errors import RunError, Unscorable, brief, nearest
from judge3d.core.meter import Meter
from judge3d.core.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"
MAX_FAILURES_IN_A_ROW = 8
_LONGEST_WAIT_S = 120


class Endpoint:
    """Retries are made here and not by the SDK, so that each one counts against a budget."""

    def __init__(self, model: str, settings: Settings, meter: Meter) -> None:
        self._model, self._meter, self._timeout, self._retries = model, meter, settings.timeout, settings.retries
        self.url = _checked_url(settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        address = urlsplit(self.url)
        self._is_openai = (address.scheme, address.hostname) == ("https", "api.openai.com")
        self._key_variable = "OPENAI_API_KEY" if self._is_openai else "JUDGE3D_API_KEY"
        self._key = os.environ.get(self._key_variable, "").strip()
        self.dropped: frozenset[str] = frozenset()
        self._failures = 0
        self._stopped = threading.Event()

    def check_key(self) -> None:
        if self._is_openai and not self._key:
            raise RunError("OPENAI_API_KEY is not set. Set it, or leave out --judge to use the local judge.")

    def close(self) -> None:
        if client := self.__dict__.pop("_client", None):
            client.close()

    def complete(self, content: object, parameters: dict[str, Any]) -> Any:
        """The response, with a first choice that has a message. Raises Unscorable, or RunError to stop the run."""
        import openai

        failed = 0
        while not self._stopped.is_set():
            sent = {name: value for name, value in parameters.items() if name.removeprefix("top_") not in self.dropped}
            client, wait = self._client, 0.5 * 2**failed * random.uniform(0.75, 1.25)
            self._meter.request()
            try:
                response = client.chat.completions.create(
                    model=self._model, messages=[{"role": "user", "content": content}], **sent
                )
                _ = response.choices[0].message.content
                self._failures = 0
                return response
            except openai.APIStatusError as error:
                if self._dropped_from(error, sent):
                    continue
                cause, wait = self._passing_cause(error), _asked_wait(error.response.headers) or wait
            except openai.APIError as error:
                cause = self.redacted(brief(error)).rstrip(".")
            except (AttributeError, TypeError, LookupError, ValueError):  # a 200 that holds HTML or an error
                cause = "the endpoint's response is not a chat completion"
            failed += 1
            if failed > self._retries:
                raise self._failure(cause)
            self._stopped.wait(min(wait, _LONGEST_WAIT_S))
        raise Unscorable("the run was stopped")

    def redacted(self, text: str) -> str:
        # Local servers take placeholder keys such as "a", which would match ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    @cached_property
    def _client(self) -> Any:
        import openai

        self.check_key()
        # The SDK would send the key, account ids and extra headers that are meant for OpenAI to any endpoint.
        extra = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        withheld = ["OpenAI-Organization", "OpenAI-Project", *extra]
        key = self._key or "none"
        headers: dict[str, Any] = {name: openai.omit for name in withheld if name and name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
        return openai.OpenAI(
            api_key=key,
            base_url=self.url,
            timeout=self._timeout,
            max_retries=0,
            default_headers=None if self._is_openai else headers,
        )

    def _dropped_from(self, error: Any, sent: dict[str, Any]) -> bool:
        """Reasoning models refuse some parameters. Not every server says which in `param`."""
        named = str(error.param or _message(error))
        refused = {name.removeprefix("top_") for name in sent if name in named and error.status_code in (400, 403, 422)}
        self.dropped |= refused
        return bool(refused)

    def _passing_cause(self, error: Any) -> str:
        """Raises unless the same request may succeed later."""
        status = error.status_code
        cause = f"HTTP {status}: {brief(self.redacted(_message(error)))}"
        if status in (401, 403):
            raise self._stop(f"{self.url} refused the key ({cause}). Set {self._key_variable}.")
        if status == 402 or error.code == "insufficient_quota":
            raise self._stop(f"the quota at {self.url} is spent ({cause}). Finished work is cached.")
        if status == 404:
            raise self._stop(f"{self.url} does not serve {self._model!r} ({cause}). {self._remedy()}")
        if status not in (408, 409, 429) and status < 500:  # about this one question, such as a filter or its length
            raise Unscorable(cause) from None
        return cause

    def _failure(self, cause: str) -> Exception:
        self._failures += 1
        if self._failures >= MAX_FAILURES_IN_A_ROW:
            return self._stop(f"{self.url} failed {self._failures} times in a row ({cause}). Finished work is cached.")
        return Unscorable(cause)

    def _stop(self, message: str) -> RunError:
        self._stopped.set()
        error = RunError(message)
        error.__suppress_context__ = True  # the SDK's error may quote the key, and --debug would print it
        return error

    def _remedy(self) -> str:
        import openai

        try:
            meant = nearest(self._model, [model.id for model in self._client.models.list()])
        except (openai.APIError, AttributeError, TypeError, ValueError):
            meant = None
        return f"Did you mean 'openai:{meant}'?" if meant else "Check --judge, and that --base-url ends in /v1."


def _asked_wait(headers: Any) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(TypeError, ValueError):
            return max(0.001, float(headers.get(name)) * unit)
    return None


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
