"""Prompts that are in another file: on disk, or at a pinned address."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError
from judge3d.inputs.suites.lists import Entry, from_items, from_lines
from judge3d.io.cache import Cache, Key
from judge3d.io.documents.text import read_text
from judge3d.io.documents.trees import Node, json_tree

log = logging.getLogger(__name__)


def from_source(node: Node, group: str, suite: Path, cache: Cache) -> list[Entry]:
    fields = {key: value.text() for key, value in node.fields(("file", "url", "sha256", "first_id"), ("file",)).items()}
    suffix = Path(fields["file"]).suffix.lower()
    if suffix not in ("", ".txt", ".json"):
        raise node.error("`file` must be a .txt file, with a prompt a line, or a .json list.")
    if not fields.get("first_id", "0").isdecimal():
        raise node.error("`first_id` is a whole number, from which the prompts are numbered.")
    text, source = _fetch(fields, node, suite, cache)
    entries = from_items(json_tree(text, source), group) if suffix == ".json" else from_lines(text, source, group)
    if "first_id" not in fields:
        return entries
    return [replace(entry, id=entry.id or str(n)) for n, entry in enumerate(entries, int(fields["first_id"]))]


def _fetch(fields: dict[str, str], node: Node, suite: Path, cache: Cache) -> tuple[str, str]:
    """The text, and where it came from."""
    pinned = fields.get("sha256", "").lower()
    for path in (suite.parent / fields["file"], Path(fields["file"])):
        if path.is_file():
            text = read_text(path)
            if pinned and pinned not in (digest_bytes(text.encode()), digest_bytes(path.read_bytes())):
                log.warning(
                    "%s differs from the list that %s pins; scores may not compare with others'.", path, suite.name
                )
            return text, str(path)
    if "url" not in fields:
        raise node.error(f"there is no file {fields['file']}.")
    if not pinned:
        raise node.error("a `url` needs its `sha256`.")
    key = Key.of("downloads", 1, sha256=pinned)
    return cache.remember(key, lambda: _download(fields["url"], pinned, fields["file"])), fields["url"]


def _download(url: str, sha256: str, file: str) -> str:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return read_text(Path(pooch.retrieve(url, f"sha256:{sha256}", fname="prompts.txt", path=folder)))
        except OSError as error:
            cause = type(error).__name__
        except ValueError as error:
            cause = "its SHA-256 is not the pinned one" if "hash" in str(error) else "the address is not valid"
    raise RunError(f"cannot download {url} ({cause}). Fetch it elsewhere, and save it as {Path(file).absolute()}.")
