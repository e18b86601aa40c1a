"""Requests to an OpenAI-compatible endpoint: the API key, retries, and which failures stop a run."""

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
_MAX_WAIT_SECONDS = 120


class Endpoint:
    """A connection to one model at an OpenAI-compatible endpoint. Threads may share it.

    This class retries requests itself, and does not leave that to the SDK, so that each retry counts against the
    budget. `dropped` holds the parameters that the endpoint has refused, which are no longer sent.
    """

    def __init__(self, model: str, settings: Settings, meter: Meter) -> None:
        self._model = model
        self._meter = meter
        self._timeout = settings.timeout
        self._retries = settings.retries
        self.url = _checked_url(settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        address = urlsplit(self.url)
        self._is_openai = address.scheme == "https" and address.hostname == "api.openai.com"
        self._key_variable = "OPENAI_API_KEY" if self._is_openai else "JUDGE3D_API_KEY"
        self._key = os.environ.get(self._key_variable, "").strip()
        self.dropped: frozenset[str] = frozenset()
        self._failures_in_a_row = 0
        self._stopped = threading.Event()

    def check_key(self) -> None:
        """Raise RunError if the endpoint is OpenAI's and no key is set. Other endpoints may need no key."""
        if self._is_openai and not self._key:
            raise RunError("OPENAI_API_KEY is not set. Set it, or leave out --judge to use the local judge.")

    def close(self) -> None:
        """Close the connection, if there is one. The next request opens a new one."""
        client = self.__dict__.pop("_client", None)
        if client is not None:
            client.close()

    def complete(self, content: object, parameters: dict[str, Any]) -> Any:
        """Send one user message, and return a chat completion whose first choice has a message.

        Raise Unscorable if only this question failed, and RunError if the whole run should stop.
        """
        import openai

        failed_attempts = 0
        while not self._stopped.is_set():
            sent = {name: value for name, value in parameters.items() if _base_parameter(name) not in self.dropped}
            client = self._client
            wait_seconds = 0.5 * 2**failed_attempts * random.uniform(0.75, 1.25)
            self._meter.request()
            try:
                response = client.chat.completions.create(
                    model=self._model, messages=[{"role": "user", "content": content}], **sent
                )
                _ = response.choices[0].message.content  # This raises unless the response is a chat completion.
                self._failures_in_a_row = 0
                return response
            except openai.APIStatusError as error:
                if refused := _refused_parameters(error, sent):
                    self.dropped |= refused
                    continue
                cause = f"HTTP {error.status_code}: {brief(self.redacted(_message(error)))}"
                self._raise_unless_temporary(error, cause)
                wait_seconds = _retry_after_seconds(error.response.headers) or wait_seconds
            except openai.APIError as error:
                cause = self.redacted(brief(error)).rstrip(".")
            except (AttributeError, TypeError, LookupError, ValueError):
                # A response with status 200 may still hold HTML or an error.
                cause = "the endpoint's response is not a chat completion"
            failed_attempts += 1
            if failed_attempts > self._retries:
                raise self._give_up(cause)
            self._stopped.wait(min(wait_seconds, _MAX_WAIT_SECONDS))
        raise Unscorable("the run was stopped")

    def redacted(self, text: str) -> str:
        """Return `text` with the API key hidden."""
        # Local servers take placeholder keys such as "a", which would match ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    @cached_property
    def _client(self) -> Any:
        import openai

        self.check_key()
        key = self._key or "none"
        return openai.OpenAI(
            api_key=key,
            base_url=self.url,
            timeout=self._timeout,
            max_retries=0,
            default_headers=None if self._is_openai else _headers_for_other_hosts(key),
        )

    def _raise_unless_temporary(self, error: Any, cause: str) -> None:
        """Raise for an HTTP error, unless the same request may succeed later."""
        status = error.status_code
        if status in (401, 403):
            raise self._stop(f"{self.url} refused the key ({cause}). Set {self._key_variable}.")
        if status == 402 or error.code == "insufficient_quota":
            raise self._stop(f"the quota at {self.url} is used up ({cause}). Finished work is cached.")
        if status == 404:
            raise self._stop(f"{self.url} does not serve {self._model!r} ({cause}). {self._advice_on_model()}")
        if status not in (408, 409, 429) and status < 500:
            # The error concerns this one question, which may be too long or may have met a content filter.
            raise Unscorable(cause) from None

    def _give_up(self, cause: str) -> Exception:
        """Count a question that has used up its retries, and return the error to raise."""
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            return self._stop(
                f"{self.url} failed {self._failures_in_a_row} times in a row ({cause}). Finished work is cached."
            )
        return Unscorable(cause)

    def _stop(self, message: str) -> RunError:
        """Stop every thread's requests, and return the error to raise."""
        self._stopped.set()
        error = RunError(message)
        error.__suppress_context__ = True  # The SDK's error may quote the key, and --debug would print it.
        return error

    def _advice_on_model(self) -> str:
        """Return advice for a model that was not found, naming the nearest one that the endpoint lists."""
        import openai

        try:
            suggestion = nearest(self._model, [model.id for model in self._client.models.list()])
        except (openai.APIError, AttributeError, TypeError, ValueError):
            suggestion = None
        if suggestion:
            return f"Did you mean 'openai:{suggestion}'?"
        return "Check --judge, and that --base-url ends in /v1."


def _headers_for_other_hosts(key: str) -> dict[str, Any]:
    """Return headers that keep the SDK from sending another host what is meant for OpenAI.

    By default, the SDK sends OpenAI's key, the account ids and any custom headers to every endpoint.
    """
    import openai

    headers: dict[str, Any] = {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
        name = line.partition(":")[0].strip()
        if name and name.lower() != "authorization":
            headers[name] = openai.omit
    headers["Authorization"] = f"Bearer {key}"
    return headers


def _base_parameter(name: str) -> str:
    """Return "logprobs" for "top_logprobs", so that the two are dropped together."""
    return name.removeprefix("top_")


def _refused_parameters(error: Any, sent: dict[str, Any]) -> set[str]:
    """Return the parameters that an HTTP error complains of. Reasoning models refuse some, such as `temperature`."""
    if error.status_code not in (400, 403, 422):
        return set()
    complaint = str(error.param or _message(error))  # Not every server names the parameter in `param`.
    return {_base_parameter(name) for name in sent if name in complaint}


def _retry_after_seconds(headers: Any) -> float | None:
    """Return how long the server asks its client to wait, or None if it does not say."""
    for name, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(TypeError, ValueError):
            return max(0.001, float(headers.get(name)) * seconds_per_unit)
    return None


def _message(error: Any) -> str:
    if isinstance(error.body, dict):
        return str(error.body.get("message") or error.body)
    return str(error.message)


def _checked_url(url: str) -> str:
    """Return the URL without a final slash. Raise RunError if it is malformed, or could hold a secret."""
    try:
        address = urlsplit(url.strip())
        valid = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise RunError("--base-url must look like http://localhost:8000/v1.")
    if "@" in address.netloc or address.query:
        raise RunError(
            "--base-url is recorded in the results, so it must not contain a password or query. "
            "Put the key in JUDGE3D_API_KEY instead."
        )
    return address.geturl().rstrip("/")
