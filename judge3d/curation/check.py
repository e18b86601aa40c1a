"""The command `judge3d prompts check`, which finds the faults of a suite and describes it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import TypedDict

from judge3d.core.arguments import Names, as_list
from judge3d.core.contracts import ImageScorer, Progress, no_progress
from judge3d.core.errors import ModelUnavailable, Unscorable
from judge3d.core.records import FLAGS
from judge3d.core.settings import Settings
from judge3d.core.text import text_key, words
from judge3d.curation.names import proper_nouns
from judge3d.curation.overlap import ClosestPair, Overlap
from judge3d.curation.selection import THRESHOLD
from judge3d.inputs.suites.lists import Entry
from judge3d.inputs.suites.reading import read_suite
from judge3d.inputs.suites.suite import folder_clashes
from judge3d.io.cache import Cache
from judge3d.pipeline.toolkit import Toolkit

_MAX_NAME_BYTES = 255 - len("@20240101-000000")  # threestudio adds the time to a prompt's folder name.
_STOP_WORDS = frozenset(
    """a an the of on in with and or at by to from for is are it its s their her his that next
    beside over into inside under like""".split()  # noqa: SIM905
)


class Finding(TypedDict):
    """One fault of a suite. `level` is "error" or "warning", and `place` is the prompt's file and line."""

    level: str
    kind: str
    place: str
    prompt: str
    message: str


class WordCounts(TypedDict):
    """The least, median and greatest number of words in a group's prompts."""

    min: int
    median: float
    max: int


class GroupSummary(TypedDict):
    """The size of a group, and the lengths of its prompts."""

    group: str
    prompts: int
    words: WordCounts


class RepeatedWord(TypedDict):
    """A word, and the number of prompts that use it."""

    word: str
    prompts: int


class CheckResult(TypedDict):
    """What `check_prompts` returns. Its docstring describes each key."""

    ok: bool
    prompts: int
    errors: list[Finding]
    warnings: list[Finding]
    groups: list[GroupSummary]
    repeated_words: list[RepeatedWord]
    closest: list[ClosestPair]
    threshold: float
    scorer: str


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
) -> CheckResult:
    """Find a suite's faults, and describe its groups and its wording.

    Near-duplicates are errors, and so are prompts whose assets could not be told apart. Likely proper nouns are
    warnings, and so are prompts that are too long for the scorer or for a folder name.

    Args:
        file: A suite file, or the name of a bundled suite.
        threshold: The ROUGE-L F1 at or above which two prompts are near-duplicates.
        against: One or more other suites, whose prompts no prompt may resemble.
        group: One or more groups to check. The default is all of them.
        within_groups: Whether to compare a prompt only with the others in its group, and not with the whole suite.
        strict: Whether warnings make `ok` False too.
        scorer: The scorer that must be able to read the prompts. Only its tokenizer is loaded. The default is the
            scorer that a run of this suite would use.
        cache: The cache folder, which holds downloaded prompt lists.
        progress: A function that takes a task's title and size, and returns a function that advances the task.

    Returns:
        A dict with these keys:

        - `ok`: whether there are no errors and, if `strict`, no warnings.
        - `prompts`: the number of prompts.
        - `errors` and `warnings`: the findings, each with its `level`, `kind`, `place`, `prompt` and `message`.
        - `groups`: for each `group`, its number of `prompts`, and their least, median and greatest number of `words`.
        - `repeated_words`: up to 15 of the commonest words, each with the number of `prompts` that use it.
        - `closest`: the most similar pair below the threshold, for each group if `within_groups`.
        - `threshold` and `scorer`: the values that were used.

    Raises:
        RunError: If a suite cannot be read, or an argument is not valid.

    Example:
        >>> result = judge3d.check_prompts("mine.yaml", against="t3bench")
        >>> for finding in result["errors"]:
        ...     print(finding["place"], finding["message"])
    """
    store = Cache(Settings.parse({"cache": cache}).cache)
    suite = read_suite(file, store, as_list(group))
    chosen = {"scorer": scorer or suite.settings.get("scorer"), "protocol": suite.settings.get("protocol")}
    toolkit = Toolkit(Settings.parse({"cache": cache, **chosen}))
    others = [read_suite(name, store) for name in as_list(against)]
    overlap = Overlap(suite, others, threshold, within_groups, progress)
    findings = [
        *_near_duplicate_findings(overlap),
        *_folder_name_findings(suite.entries),
        *_tokenizer_findings(suite.entries, toolkit.scorer, toolkit.scorer_name),
        *_proper_noun_findings(suite.entries),
    ]
    errors = [finding for finding in findings if finding["level"] == "error"]
    warnings = [finding for finding in findings if finding["level"] == "warning"]
    return {
        "ok": not errors and not (strict and warnings),
        "prompts": len(suite.entries),
        "errors": errors,
        "warnings": warnings,
        "groups": _group_summaries(overlap, len(suite.entries)),
        "repeated_words": _repeated_words(suite.entries),
        "closest": overlap.closest,
        "threshold": threshold,
        "scorer": toolkit.scorer_name,
    }


def _finding(level: str, kind: str, entry: Entry, message: str) -> Finding:
    return {"level": level, "kind": kind, "place": entry.place, "prompt": entry.text, "message": message}


def _near_duplicate_findings(overlap: Overlap) -> Iterator[Finding]:
    for match in sorted(overlap.dropped, key=lambda match: match.prompt):
        other = overlap.entries[match.other]
        kind = "overlap" if overlap.is_from_another_suite(match) else "near_duplicate"
        message = f"ROUGE-L {match.value:.3f} with {other.text!r} ({other.place})"
        yield _finding("error", kind, overlap.entries[match.prompt], message)


def _folder_name_findings(entries: Sequence[Entry]) -> Iterator[Finding]:
    """Yield a finding for each prompt whose folder name would be too long, or the same as an earlier prompt's.

    A shared name is an error if `run` would refuse the suite, and a warning if ids or groups tell the assets apart.
    """
    refused_clashes = {id(entry): earlier for entry, earlier in folder_clashes(entries)}
    first_by_name: dict[str, Entry] = {}
    for entry in entries:
        earlier = first_by_name.setdefault(text_key(entry.text), entry)
        level = "warning"
        if id(entry) in refused_clashes:
            earlier = refused_clashes[id(entry)]
            level = "error"
        if earlier is not entry:
            message = f"it would share a folder name with {earlier.text!r} ({earlier.place})"
            yield _finding(level, "folder_name", entry, message)
        if len(entry.text.encode()) > _MAX_NAME_BYTES and not entry.id:
            yield _finding("warning", "folder_name", entry, "it is too long for a folder name; give it an id")


def _tokenizer_findings(entries: Sequence[Entry], scorer: ImageScorer, scorer_name: str) -> Iterator[Finding]:
    """Yield a warning for each prompt that the scorer cuts short or cannot read. This needs only its tokenizer."""
    for entry in entries:
        try:
            for flag in scorer.prompt_flags(entry.text):
                yield _finding("warning", flag, entry, f"{FLAGS[flag]} ({scorer_name})")
        except Unscorable as error:
            yield _finding("warning", "prompt_unreadable", entry, str(error))
        except ModelUnavailable as error:
            message = f"could not check whether the scorer cuts any prompt short: {error}"
            yield _finding("warning", "not_checked", Entry(place="", text=""), message)
            return


def _proper_noun_findings(entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry, names in zip(entries, proper_nouns([entry.text for entry in entries]), strict=True):
        if names:
            yield _finding("warning", "proper_noun", entry, f"likely a name: {', '.join(names)}")


def _group_summaries(overlap: Overlap, suite_size: int) -> list[GroupSummary]:
    summaries: list[GroupSummary] = []
    for group, members in overlap.by_group(range(suite_size)).items():
        lengths = overlap.rouge.lengths[members].tolist()
        word_counts: WordCounts = {"min": min(lengths), "median": median(lengths), "max": max(lengths)}
        summaries.append({"group": group, "prompts": len(lengths), "words": word_counts})
    return summaries


def _repeated_words(entries: Sequence[Entry]) -> list[RepeatedWord]:
    """Return the words that the most prompts use, leaving out stop words and words that only one prompt uses."""
    prompt_counts: Counter[str] = Counter()
    for entry in entries:
        distinct_words = dict.fromkeys(words(entry.text))  # Unlike a set, this keeps the order that breaks ties.
        prompt_counts.update(word for word in distinct_words if word not in _STOP_WORDS)
    return [{"word": word, "prompts": count} for word, count in prompt_counts.most_common(15) if count > 1]
