"""Text files, however they were saved."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from judge3d.core.errors import RunError

MAX_BYTES = 32 * 2**20
# A free guess among all code pages misreads short files without a word.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise RunError(f"{path} is larger than the limit of {limit // 2**20} MiB for such a file.")
    return data


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text, with every line ending as a newline."""
    # The library's own choice takes UTF-8 with some rare Chinese for Windows-1252, so it is asked for every reading.
    readings = from_bytes(read_bytes(path, limit), cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    plausible = (text for text in readings if text.encoding != "cp1252" or text.chaos < 0.2)
    text = min(plausible, key=lambda text: _ENCODINGS.index(text.encoding), default=None)
    if text is None or "\0" in str(text):
        raise RunError(f"{path} is not text in a known encoding. Save it as UTF-8 text.")
    lines = re.sub(r"\r+\n|\r", "\n", str(text).lstrip("\ufeff"))
    # A list that was copied from a chat comes in a code fence.
    fenced = re.fullmatch(r"(\s*)```\w* *(\n.*\n)```\s*", lines, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else lines
