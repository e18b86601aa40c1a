"""`judge3d prompts check`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from judge3d.core.contracts import ImageScorer, Progress, no_progress
from judge3d.core.errors import ModelUnavailable, Unscorable
from judge3d.core.records import FLAGS
from judge3d.core.settings import Names, Settings, as_list
from judge3d.core.text import text_key, words
from judge3d.curation.names import proper_nouns
from judge3d.curation.overlap import Overlap
from judge3d.curation.selection import THRESHOLD
from judge3d.inputs.suites.lists import Entry
from judge3d.inputs.suites.reading import read_suite
from judge3d.inputs.suites.suite import folder_clashes
from judge3d.io.cache import Cache
from judge3d.pipeline.toolkit import Toolkit

_MAX_NAME_BYTES = 255 - len("@20240101-000000")  # threestudio adds the time to a prompt's folder
_GRAMMAR = frozenset(
    """a an the of on in with and or at by to from for is are it its s their her his that next
    beside over into inside under like""".split()  # noqa: SIM905
)
Finding = dict[str, str]


def check_prompts(
    file: str | Path,
    *,
    threshold: float = THRESHOLD,
    against: Names = None,
    group: Names = None,
    within_groups: bool = False,
    strict: bool = False,
    scorer: str | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Find a suite's faults, and describe it. It is `ok` without errors, and if `strict`, without warnings."""
    store = Cache(Settings.parse({"cache": cache}).cache)
    suite = read_suite(file, store, as_list(group))
    chosen = {"scorer": scorer or suite.settings.get("scorer"), "protocol": suite.settings.get("protocol")}
    toolkit = Toolkit(Settings.parse({"cache": cache, **chosen}))
    overlap = Overlap(suite, [read_suite(name, store) for name in as_list(against)], threshold, within_groups, progress)
    findings = [
        *_near_duplicates(overlap),
        *_folder_names(suite.entries),
        *_unread(suite.entries, toolkit.scorer, toolkit.scorer_name),
        *(
            _finding("warning", "proper_noun", entry, f"likely a name: {', '.join(names)}")
            for entry, names in zip(suite.entries, proper_nouns([e.text for e in suite.entries]), strict=True)
            if names
        ),
    ]
    errors, warnings = ([item for item in findings if item["level"] == level] for level in ("error", "warning"))
    lengths = {
        name: overlap.rouge.lengths[m].tolist() for name, m in overlap.by_group(range(len(suite.entries))).items()
    }
    uses = Counter(word for entry in suite.entries for word in dict.fromkeys(words(entry.text)) if word not in _GRAMMAR)
    return {
        "ok": not errors and not (strict and warnings),
        "prompts": len(suite.entries),
        "errors": errors,
        "warnings": warnings,
        "groups": [
            {"group": name, "prompts": len(own), "words": {"min": min(own), "median": median(own), "max": max(own)}}
            for name, own in lengths.items()
        ],
        "repeated_words": [{"word": word, "prompts": count} for word, count in uses.most_common(15) if count > 1],
        "closest": overlap.closest,
        "threshold": threshold,
        "scorer": toolkit.scorer_name,
    }


def _finding(level: str, kind: str, entry: Entry, message: str) -> Finding:
    return {"level": level, "kind": kind, "place": entry.place, "prompt": entry.text, "message": message}


def _near_duplicates(overlap: Overlap) -> Iterator[Finding]:
    for match in sorted(overlap.dropped, key=lambda match: match.prompt):
        other = overlap.entries[match.other]
        kind = "overlap" if overlap.is_from_another_suite(match) else "near_duplicate"
        message = f"ROUGE-L {match.value:.3f} with {other.text!r} ({other.place})"
        yield _finding("error", kind, overlap.entries[match.prompt], message)


def _folder_names(entries: Sequence[Entry]) -> Iterator[Finding]:
    """An error where `run` would refuse the suite; a warning where ids or groups can tell the assets apart."""
    fatal = {id(entry): earlier for entry, earlier in folder_clashes(entries)}
    first: dict[str, Entry] = {}
    for entry in entries:
        earlier = fatal.get(id(entry), first.setdefault(text_key(entry.text), entry))
        if earlier is not entry:
            message = f"it would share a folder name with {earlier.text!r} ({earlier.place})"
            yield _finding("error" if id(entry) in fatal else "warning", "folder_name", entry, message)
        if len(entry.text.encode()) > _MAX_NAME_BYTES and not entry.id:
            yield _finding("warning", "folder_name", entry, "it is too long for a folder name; give it an id")


def _unread(entries: Sequence[Entry], scorer: ImageScorer, name: str) -> Iterator[Finding]:
    """Needs only the scorer's tokenizer."""
    for entry in entries:
        try:
            for flag in scorer.prompt_flags(entry.text):
                yield _finding("warning", flag, entry, f"{FLAGS[flag]} ({name})")
        except Unscorable as error:
            yield _finding("warning", "prompt_unreadable", entry, str(error))
        except ModelUnavailable as error:
            yield _finding(
                "warning", "not_checked", Entry("", ""), f"prompts that are cut short were not sought: {error}"
            )
            return
