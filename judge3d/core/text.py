"""Rules for users' text: how names match, and how text stays text."""

import re
import unicodedata

from judge3d.core.digests import digest_json

_ACCENTS = re.compile("[\u0300-\u036f]")
_COLOUR_CODES = re.compile("\x1b\\[[0-9;]*[A-Za-z]")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\u200b]")


def one_line(text: str) -> str:
    """Without line breaks, runs of space, or characters that steer a terminal."""
    return " ".join(_CONTROLS.sub(" ", _COLOUR_CODES.sub("", text)).split())


def words(text: str) -> list[str]:
    """Case-folded words in any script, without accents or punctuation."""
    if text.isascii():  # the same, much sooner
        return re.findall("[a-z0-9]+", text.lower())
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    kept = (c if unicodedata.category(c).startswith(("L", "M", "N", "So")) else " " for c in plain)
    return "".join(kept).split()


def text_key(text: str) -> str:
    """Equal for a prompt and its slugs, which spell "child's" as childs, child-s or child_s."""
    return "".join(words(text))


def id_key(identifier: str) -> str:
    """Equal for 7, 007 and a spreadsheet's 7.0, but not for 1-1 and 11."""
    whole = re.sub(r"^(\d+)\.0+$", r"\1", identifier.strip())
    return " ".join(word.lstrip("0") or "0" for word in words(whole))


def name_key(name: str) -> str:
    """Equal for a typed group or method name in any letter case. Signs count: ours and ours++ differ."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def file_name(text: str) -> str:
    """`text` if it is safe as one path component, or else a safe name that is unique to it."""
    safe = re.sub(r"[^\w.+ -]", "_", text).strip(". ")[:50]
    return safe if safe == text and safe else f"{safe}-{digest_json(text)[:8]}"


def spreadsheet_cell(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-\d+(\.\d+)?([eE][-+]?\d+)?", text)
    return f"'{text}" if formula else text


def from_spreadsheet_cell(cell: str) -> str:
    """The text that `spreadsheet_cell` was given."""
    return re.sub(r"^'(?=[=+@-])", "", cell)
