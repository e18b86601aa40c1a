"""Reading text files. No encoding is guessed, because a wrong guess garbles prompts silently."""

import re
from pathlib import Path

import webencodings

from judge3d.core.errors import RunError

MAX_BYTES = 32 * 2**20
_LINE_ENDING = re.compile(r"\r*\n|\r")


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's contents. Raise RunError if it cannot be read, or has more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise RunError(f"{path} is larger than the limit of {limit // 2**20} MiB for such a file.")
    return data


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Return a file's text, with every line ending as a newline.

    Raise RunError unless the file is UTF-8, or UTF-16 with a byte-order mark.
    """
    try:
        text, _ = webencodings.decode(read_bytes(path, limit), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error.object[: error.start].decode(error.encoding)) from error
    if "\0" in text:
        raise _not_utf8(path, text.partition("\0")[0])
    text = _LINE_ENDING.sub("\n", text.lstrip("\ufeff"))
    # A list that was copied from a chat comes in a code fence.
    fenced = re.fullmatch(r"(\s*)```\w* *(\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else text


def _not_utf8(path: Path, readable_start: str) -> RunError:
    line = len(_LINE_ENDING.findall(readable_start)) + 1
    return RunError(f'{path}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel, as "CSV UTF-8").')
