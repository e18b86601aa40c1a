"""Reading an endpoint's response, which holds a chat completion or an error, in any of the forms that servers use."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from judge3d.core.text import one_line
from judge3d.models.transport import Response

# Servers give these finish reasons for a reply that was not cut off.
_NORMAL_FINISH_REASONS = ("", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete")
_EXPLAINING_FIELDS = ("error", "errors", "message", "msg", "detail", "details", "metadata", "raw", "reasons", "loc")
"""An error's other fields may quote the question, so they are not read."""
_MAX_DEPTH = 12
_MAX_CHARACTERS_READ = 20_000


class _Chunk(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: Any = None


class Completion(BaseModel):
    """The parts of a chat completion that judge3d uses. Only the first choice counts."""

    choices: list[_Choice] = Field(min_length=1)
    model: Any = None
    provider: Any = None
    usage: Any = None

    @property
    def text(self) -> str:
        """The reply, without any chunks of reasoning."""
        message = self.choices[0].message
        content = message.content if message else None
        if isinstance(content, list):
            return "".join(chunk.text or "" for chunk in content if chunk.type in ("text", "output_text"))
        return content or ""

    @property
    def refusal(self) -> str | None:
        """Why the model or a filter refused to answer, if one did."""
        message = self.choices[0].message
        if message and message.refusal:
            return message.refusal
        return self._finish_reason if re.search("filter|refus|safety", self._finish_reason) else None

    @property
    def is_complete(self) -> bool:
        return self._finish_reason in _NORMAL_FINISH_REASONS

    @property
    def _finish_reason(self) -> str:
        return (self.choices[0].finish_reason or "").lower()

    def token_count(self, name: str) -> int:
        """Return a count from `usage`, such as `prompt_tokens`, or 0 if the server gives none."""
        count = self.usage.get(name) if isinstance(self.usage, dict) else None
        return count if isinstance(count, int) and count > 0 else 0


@dataclass(frozen=True)
class Complaint:
    """An error that an endpoint reported.

    Attributes:
        status: The HTTP status. If that is 200, it is the status that the body gives in its place, if any.
        text: Everything that the error says, on one line. It may quote the API key.
        labels: The values of its fields `code`, `type` and `param`.
    """

    status: int
    text: str
    labels: tuple[str, ...] = ()

    def names(self, parameter: str) -> bool:
        """Return whether the error mentions a parameter, in any letter case and with any separators."""
        said = " ".join((self.text, *self.labels))
        return parameter in re.sub(r"[ _-]", "", said.lower())


def read_response(response: Response) -> Completion | Complaint:
    """Return the completion in a response, or else what went wrong."""
    text = response.body.decode("utf-8-sig", "replace")
    body = _as_json(text)
    if response.status >= 300:
        return _complaint(response.status, body) if body is not None else Complaint(response.status, _page_text(text))
    if error := _error_within(body):
        return _complaint(response.status, error)
    try:
        completion = Completion.model_validate(body)
        if completion.choices[0].message or completion.refusal:
            return completion
    except ValidationError:
        pass
    said = _page_text(text) if body is None else _complaint(response.status, body).text
    return Complaint(response.status, f"the response is not a chat completion: {said}")


def listed_models(response: Response) -> list[str]:
    """Return the names in a server's list of its models, or none if the response is no such list."""
    try:
        return [str(model["id"]) for model in _as_json(response.body.decode("utf-8", "replace"))["data"]]
    except (TypeError, LookupError):
        return []


def _as_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _error_within(body: Any) -> Any:
    """Return the error in a response that claims success. A router sends one if its provider fails midway."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    if error := body.get("error") or choice.get("error"):
        return error
    return "the model failed while it was answering" if choice.get("finish_reason") == "error" else None


def _complaint(status: int, error: Any) -> Complaint:
    texts, labels = [], []
    for field, value in _fields(error, "error", _MAX_DEPTH):
        if field in _EXPLAINING_FIELDS:
            texts.append(value[:_MAX_CHARACTERS_READ])
        else:
            labels.append(value)
    if status < 300:
        status = next((int(label) for label in labels if re.fullmatch(r"[45]\d\d", label)), status)
    text = one_line(": ".join(dict.fromkeys(texts or labels))[:_MAX_CHARACTERS_READ])
    return Complaint(status, text or "no message", tuple(labels))


def _fields(value: Any, field: str, depth: int) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each field that explains or labels an error, also within JSON in a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = _as_json(value) or value
    if depth == 0 or value is None:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            if name in (*_EXPLAINING_FIELDS, "code", "type", "param"):
                yield from _fields(item, name, depth - 1)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, field, depth - 1)
    else:
        yield field, str(value)


def _page_text(page: str) -> str:
    """Return the title of an HTML page, or the start of any other text."""
    start = page[:_MAX_CHARACTERS_READ]
    title = re.search(r"<title>([^<]+)", start, re.IGNORECASE)
    return one_line(title[1] if title else start) or "no message"
