"""Requests to an OpenAI-compatible endpoint: the API key, and which failures end a question or the whole run."""

import json
import os
import threading
from typing import Any
from urllib.parse import urlsplit

from judge3d import __version__
from judge3d.core.errors import RunError, Unscorable, nearest
from judge3d.core.meter import Meter
from judge3d.core.settings import Settings
from judge3d.core.text import one_line
from judge3d.models.parameters import next_to_drop, parameters
from judge3d.models.responses import Complaint, Completion, listed_models, read_response
from judge3d.models.retries import Pace, Retries, retry_after_seconds
from judge3d.models.transport import NoResponse, Response, Transport, checked_url

OPENAI_URL = "https://api.openai.com/v1"
MAX_FAILURES_IN_A_ROW = 8
MAX_ASKED_WAIT_S = 3600
_CHAT_PATH = "/chat/completions"
_MAX_QUOTED_CHARACTERS = 300
_OPENAI_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Forbidden(Unscorable):
    """A request got status 403, which may mean that the key lacks access, or that a filter blocked this question."""


class Endpoint:
    """A connection to one model at an OpenAI-compatible endpoint. Threads may share it.

    Every attempt counts against the meter's budget. `key_variable` is the environment variable that holds the key.
    """

    def __init__(self, model: str, settings: Settings, meter: Meter) -> None:
        self._model = model
        self._meter = meter
        self._timeout = settings.timeout
        self._retries = settings.retries
        self.url = checked_url(settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        address = urlsplit(self.url)
        self._is_openai = address.scheme == "https" and address.hostname == "api.openai.com"
        self.key_variable = "OPENAI_API_KEY" if self._is_openai else "JUDGE3D_API_KEY"
        self._key = os.environ.get(self.key_variable, "").strip()
        self._dropped: frozenset[str] = frozenset()
        self._accepted: set[str] = set()
        self._failures_in_a_row = 0
        self._pace = Pace(self.url)
        self._transport: Transport | None = None
        self._lock = threading.Lock()

    def check_key(self) -> None:
        """Raise RunError if the key cannot be sent, or if OpenAI's is not set. Other endpoints may need no key."""
        if self._is_openai and not self._key:
            raise RunError("OPENAI_API_KEY is not set. Set it, or leave out --judge to use the local judge.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise RunError(f"{self.key_variable} holds a line break or a character that is not ASCII. Copy it again.")

    def close(self) -> None:
        """Close the connection, if there is one. The next request opens a new one."""
        with self._lock:
            transport, self._transport = self._transport, None
        if transport is not None and transport.is_running:
            transport.close()

    def complete(self, content: object, *, weighing: bool) -> tuple[Completion, frozenset[str]]:
        """Send one user message. Return the completion, and the parameters that had to be dropped to get it.

        `weighing` says whether the tokens' probabilities are wanted. Raise Unscorable if only this question failed,
        and RunError if the whole run should stop.
        """
        retries = Retries(self._retries, self._pace)
        dropped = self._dropped
        while True:
            sent = parameters(weighing=weighing, dropped=dropped)
            try:
                response = self._post(content, sent)
            except NoResponse as error:
                cause = self.quoted(str(error))
                if retries.wait_after_failure(cause):
                    continue
                raise self._give_up(cause) from None
            outcome = read_response(response)
            if isinstance(outcome, Completion):
                self._note_success(sent, dropped)
                return outcome, dropped
            if parameter := next_to_drop(outcome, sent, self._accepted):
                dropped |= {parameter}
            else:
                self._wait_or_raise(outcome, response, retries)

    def redacted(self, text: str) -> str:
        """Return `text` with the API key hidden, and without the halves of characters that no file can hold."""
        text = text.encode("utf-8", "replace").decode()
        # Local servers take placeholder keys such as "a", which would match ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def quoted(self, text: str) -> str:
        """Return a server's words as a message may quote them: short, on one line, and without the API key."""
        return one_line(self.redacted(text))[:_MAX_QUOTED_CHARACTERS]

    def _post(self, content: object, sent: dict[str, Any]) -> Response:
        transport = self._connected()
        self._pace.wait()
        self._meter.request()
        body = {"model": self._model, "messages": [{"role": "user", "content": content}], **sent}
        return transport.send(self.url + _CHAT_PATH, json.dumps(body).encode())

    def _connected(self) -> Transport:
        with self._lock:
            if self._transport is None or not self._transport.is_running:
                self.check_key()
                self._transport = Transport(self._headers(), self._timeout)
            return self._transport

    def _headers(self) -> dict[str, str]:
        headers = {
            "Authorization": f"Bearer {self._key or 'none'}",
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"judge3d/{__version__}",
        }
        if self._is_openai:
            for header, variable in _OPENAI_ACCOUNT_HEADERS.items():
                if value := os.environ.get(variable, "").strip():
                    headers[header] = value
        return headers

    def _note_success(self, sent: dict[str, Any], dropped: frozenset[str]) -> None:
        """Only a success shows that a parameter was at fault, since an error may name one by quoting the prompt."""
        with self._lock:
            self._dropped |= dropped
            self._accepted.update(sent)
            self._failures_in_a_row = 0
            self._pace.successes += 1

    def _wait_or_raise(self, complaint: Complaint, response: Response, retries: Retries) -> None:
        """Wait until the request should be sent again, or raise if it should not."""
        cause = f"HTTP {complaint.status}: {self.quoted(complaint.text)}"
        self._raise_unless_temporary(complaint, response, cause)
        asked_s = retry_after_seconds(response.headers)
        if asked_s is not None:
            if asked_s > MAX_ASKED_WAIT_S:
                raise RunError(
                    f"{self.url} asks for a wait of {asked_s / 3600:.1f} hours ({cause}). "
                    "Finished work is cached: run the same command then."
                )
            self._pace.hold_all(asked_s, cause)
        wait = retries.wait_after_rate_limit if complaint.status == 429 else retries.wait_after_failure
        if not wait(cause, asked_s):
            raise self._give_up(cause)

    def _raise_unless_temporary(self, complaint: Complaint, response: Response, cause: str) -> None:
        status = complaint.status
        if 300 <= status < 400:
            address = response.headers.get("location", "no address").partition("?")[0]
            location = self.quoted(address.removesuffix(_CHAT_PATH))
            raise RunError(
                f"{self.url} redirects to {location}, where nothing was sent. "
                "If that is the endpoint you mean, give it as --base-url."
            )
        if status == 401:
            raise RunError(f"{self.url} refused the key ({cause}). Set {self.key_variable}.")
        if status == 402 or "insufficient_quota" in complaint.labels:
            raise RunError(f"the quota at {self.url} is used up ({cause}). Finished work is cached.")
        if status == 403:
            raise Forbidden(cause)
        if status == 404:
            raise RunError(f"{self.url} does not serve {self._model!r} ({cause}). {self._advice_on_model()}")
        if 400 <= status < 500 and status not in (408, 409, 429):
            # The error concerns this one question, which may be too long or may have met a content filter.
            raise Unscorable(cause)

    def _give_up(self, cause: str) -> Exception:
        """Count a question that has used up its retries, and return the error to raise."""
        with self._lock:
            self._failures_in_a_row += 1
            failures = self._failures_in_a_row
        if failures >= MAX_FAILURES_IN_A_ROW:
            return RunError(f"{self.url} failed {failures} times in a row ({cause}). Finished work is cached.")
        return Unscorable(cause)

    def _advice_on_model(self) -> str:
        """Return advice for a model that was not found, naming the nearest one that the endpoint lists."""
        try:
            listed = listed_models(self._connected().send(f"{self.url}/models"))
        except (NoResponse, Unscorable):
            listed = []
        if self._model in listed:
            return "It lists that model, so check that the model takes chat requests of this kind."
        if suggestion := nearest(self._model, listed):
            return f"Did you mean 'openai:{self.quoted(suggestion)}'?"
        return "Check --judge, and that --base-url ends in /v1."
