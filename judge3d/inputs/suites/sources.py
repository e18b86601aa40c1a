"""Reading prompts that a suite keeps in another file, on disk or at a URL with a pinned SHA-256."""

import logging
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError
from judge3d.inputs.suites.lists import Entry, from_items, from_lines
from judge3d.io.cache import Cache, Key
from judge3d.io.documents.text import read_text
from judge3d.io.documents.trees import Node, json_tree

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Source:
    """The keys with which a suite names a file of prompts."""

    file: str
    url: str | None = None
    sha256: str = ""
    first_id: str | None = None


def from_source(node: Node, group: str, suite: Path, cache: Cache) -> list[Entry]:
    """Return the entries of the file that `node` names, which is downloaded if it is not on disk.

    `suite` is the path of the suite file that holds the node.
    """
    fields = node.fields(allowed=("file", "url", "sha256", "first_id"), required=("file",))
    source = _Source(**{key: value.text() for key, value in fields.items()})
    suffix = Path(source.file).suffix.lower()
    if suffix not in ("", ".txt", ".json"):
        raise node.error("`file` must be a .txt file, with one prompt on each line, or a .json list.")
    if source.first_id is not None and not source.first_id.isdecimal():
        raise node.error("`first_id` must be a whole number, from which the prompts are numbered.")
    text, origin = _fetch(source, node, suite, cache)
    entries = from_items(json_tree(text, origin), group) if suffix == ".json" else from_lines(text, origin, group)
    if source.first_id is None:
        return entries
    return [replace(entry, id=entry.id or str(number)) for number, entry in enumerate(entries, int(source.first_id))]


def _fetch(source: _Source, node: Node, suite: Path, cache: Cache) -> tuple[str, str]:
    """Return the file's text, and the path or URL that it came from."""
    pinned_digest = source.sha256.lower()
    for path in (suite.parent / source.file, Path(source.file)):
        if not path.is_file():
            continue
        text = read_text(path)
        if pinned_digest and pinned_digest not in (digest_bytes(text.encode()), digest_bytes(path.read_bytes())):
            log.warning(
                "%s differs from the list that %s pins by its SHA-256, so your scores may not be comparable with "
                "other people's.",
                path,
                suite.name,
            )
        return text, str(path)
    url = source.url
    if url is None:
        raise node.error(f"there is no file {source.file}.")
    if not pinned_digest:
        raise node.error("a `url` needs its `sha256`, so that the download can be checked.")
    key = Key.of("downloads", 1, sha256=pinned_digest)
    return cache.remember(key, lambda: _download(url, pinned_digest, source.file)), url


def _download(url: str, sha256: str, file: str) -> str:
    """Return the text at `url`. If that fails, raise a RunError that asks the user to save the text as `file`."""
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
