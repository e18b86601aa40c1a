"""The command `judge3d prompts generate`, which has a language model write a suite.

The model is asked for candidate prompts, and those that pass the filters are kept, until there are enough.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from judge3d import __version__
from judge3d.core.arguments import Names, as_list
from judge3d.core.contracts import Judge, Progress, no_progress
from judge3d.core.errors import RunError, Unscorable, choose
from judge3d.core.notices import warn_of
from judge3d.core.records import OVERALL
from judge3d.core.settings import Settings
from judge3d.core.text import file_name, name_key, one_line, text_key
from judge3d.curation.names import proper_nouns
from judge3d.curation.rouge import Rouge, tokens
from judge3d.curation.selection import THRESHOLD, check_threshold, first_of_each
from judge3d.inputs.suites.lists import Entry
from judge3d.inputs.suites.reading import SuiteFile, read_suite
from judge3d.inputs.suites.writing import SuiteOutput
from judge3d.io.cache import Cache, Key
from judge3d.judging.proposing import PER_REQUEST, Level, ProposingRubric, load_proposing_rubric
from judge3d.judging.replies import parse_list
from judge3d.pipeline.toolkit import Toolkit

DEFAULT_WRITER = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""This is not the model that judges captions by default, because that one is too small to write prompts."""
_ALLOWED_WORD_COUNTS = range(3, 26)
log = logging.getLogger(__name__)


class Rejection(TypedDict):
    """A candidate prompt that was not kept, and the reason."""

    prompt: str
    reason: str


class GeneratedPrompt(TypedDict):
    """A prompt that was kept, and the group that it was written for."""

    prompt: str
    group: str


class _WriterProvenance(TypedDict, total=False):
    model: str | int
    dtype: str | int
    answered: list[str]


class _OptionalArguments(TypedDict, total=False):
    describe: str
    against: list[str]


class Provenance(_WriterProvenance, _OptionalArguments):
    """The record of how a suite was generated, which is also written in the suite.

    `model` and `dtype` come from the model's fingerprint, if it states them. `answered` lists the models that an
    endpoint named in its replies. `requests` counts the requests for all groups, and `budget` is the limit for each.
    `describe` and `against` are present only if those arguments were given.
    """

    step: str
    judge3d: str
    rubric: str
    threshold: float
    seed: int
    requests: int
    budget: int


class GenerateResult(TypedDict):
    """What `generate_prompts` returns. Its docstring describes each key."""

    prompts: list[GeneratedPrompt]
    complete: bool
    rejected: list[Rejection]
    failed_requests: int
    provenance: Provenance
    out: str


class _CachedReply(TypedDict):
    """The fields of a `Reply`, as the cache holds them."""

    text: str
    complete: bool
    model: str | None
    dropped: Sequence[str]
    probabilities: dict[str, float] | None


def generate_prompts(
    group: Names,
    count: int,
    out: str | Path | None = None,
    *,
    describe: str | None = None,
    budget: int | None = None,
    threshold: float = THRESHOLD,
    against: Names = None,
    rubric: str | Path = "generate-prompts",
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> GenerateResult:
    """Have a language model write a suite with `count` prompts in each group.

    Replies are cached, so the same call with a larger `budget` or `count` goes on from where the last one stopped.

    Args:
        group: One or more of the rubric's groups, which are "single", "surr" and "multi" in the bundled rubric. None
            means all of them. With `describe`, this is the name of one new group.
        count: The number of prompts to write for each group.
        out: The YAML or JSON file to write. The default is `generated-<groups>.yaml` in the working folder.
        describe: What the prompts of a new group show, such as "one piece of furniture".
        budget: The greatest number of requests for each group. The default is `count`, but at least 10.
        threshold: The ROUGE-L F1 at or above which a candidate is rejected as a near-duplicate.
        against: One or more other suites, whose prompts no new prompt may resemble.
        rubric: The rubric from which the requests are made, as a bundled id or a file.
        seed: The seed for the order of the rubric's themes.
        overwrite: Whether `out` may replace an input, or a file that judge3d did not write.
        progress: A function that takes a task's title and size, and returns a function that advances the task.
        **settings: Settings for the model, such as `judge`, `base_url`, `device`, `dtype` and `cache`. `judge` names
            the model, and its default here is SmolLM2 1.7B Instruct.

    Returns:
        A dict with these keys:

        - `prompts`: each kept `prompt`, with its `group`.
        - `complete`: whether every group has `count` prompts. If not, the shorter suite is still written.
        - `rejected`: each rejected `prompt`, with a `reason`, which is "length", "form", "proper_noun", "level" or
          "duplicate".
        - `failed_requests`: the number of requests that gave no list of prompts.
        - `provenance`: the record of how the suite was made, which is also written in it.
        - `out`: the path of the suite.

    Raises:
        RunError: If an argument is not valid, `out` may not be written, or the model cannot be used or writes no usable
            prompt.

    Example:
        >>> result = judge3d.generate_prompts("chairs", 10, "chairs.yaml", describe="one chair")
        >>> for item in result["prompts"]:
        ...     print(item["prompt"])
    """
    check_threshold(threshold)
    budget = max(10, count) if budget is None else budget
    if count < 1 or budget < 1:
        raise RunError("--count and --budget must be at least 1.")
    proposing_rubric = load_proposing_rubric(str(rubric))
    levels = _levels(proposing_rubric, as_list(group), describe)
    toolkit = Toolkit(Settings.parse(settings | {"judge": settings.get("judge") or DEFAULT_WRITER}))
    others = [read_suite(name, toolkit.cache) for name in as_list(against)]
    default_out = f"generated-{file_name('-'.join(levels))}.yaml"
    output = SuiteOutput(Path(out or default_out), [other.path for other in others], overwrite)
    if output.path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise RunError("--out: a generated suite records how it was made, so it must be a .yaml or .json file.")

    writer = _Writer(toolkit.judge, toolkit.cache)
    texts_to_avoid = [entry.text for other in others for entry in other.entries]
    for level in (*proposing_rubric.groups.values(), *levels.values()):
        texts_to_avoid += level.examples
    candidate_filter = _CandidateFilter(proposing_rubric, texts_to_avoid, threshold)
    entries: list[Entry] = []
    total_requests = 0
    try:
        for name, level in levels.items():
            advance = progress(f"Writing {name} prompts", count)
            questions = islice(proposing_rubric.questions(level, f"{seed}/{name}"), budget)
            written = _write_group(writer, candidate_filter, level, questions, count, advance)
            entries += [Entry(place="", text=text, group=name) for text in written.prompts]
            total_requests += written.requests
            if len(written.prompts) < count:
                _warn_of_short_group(name, written, count, budget)
    finally:
        toolkit.judge.release()
    warn_of("Requests that failed; a rerun repeats only these", writer.failures)
    if not entries:
        raise RunError("the model wrote no usable prompt. Choose a larger chat model with --judge, or raise --budget.")

    optional_arguments: _OptionalArguments = {}
    if describe:
        optional_arguments["describe"] = describe
    if others:
        optional_arguments["against"] = [other.path.name for other in others]
    step: Provenance = {
        "step": "generate",
        "judge3d": __version__,
        **writer.provenance(),
        "rubric": proposing_rubric.label,
        "threshold": threshold,
        "seed": seed,
        "requests": total_requests,
        "budget": budget,
        **optional_arguments,
    }
    about = {"description": "Model-written prompts.", "provenance": [step]}
    output.write(SuiteFile(output.path, entries, about, settings={}))
    return {
        "prompts": [{"prompt": entry.text, "group": entry.group} for entry in entries],
        "complete": len(entries) == count * len(levels),
        "rejected": candidate_filter.rejected,
        "failed_requests": len(writer.failures),
        "provenance": step,
        "out": str(output.path),
    }


def _levels(rubric: ProposingRubric, groups: Sequence[str], describe: str | None) -> dict[str, Level]:
    """Return the kind of prompt for each group to write: groups of the rubric, or the one that `describe` defines."""
    if describe is None:
        try:
            wanted = choose("group", groups, list(rubric.groups))
        except RunError as error:
            raise RunError(f"{error} For a group of your own, add --describe.") from None
        return {name: level for name, level in rubric.groups.items() if name in wanted}
    if len(groups) != 1 or not text_key(describe) or not text_key(groups[0]) or name_key(groups[0]) == OVERALL:
        raise RunError(
            f"--describe needs exactly one --group, with a name other than {OVERALL!r}, and must say what its prompts "
            "show. For example: --group furniture --describe 'one piece of furniture'."
        )
    return {one_line(groups[0]): Level(describe, [])}


class _Writer:
    """The language model that writes candidate prompts. It is prepared only when a reply is not in the cache."""

    def __init__(self, judge: Judge, cache: Cache) -> None:
        self._judge = judge
        self._cache = cache
        self._prepared = False
        self._answering_models: set[str] = set()
        self.failures: list[str] = []

    def ask(self, question: str) -> list[str]:
        """Return the candidates in the model's reply. If the request fails, add it to `failures` and return none."""
        key = Key.of("proposals", 1, judge=self._judge.fingerprint, question=question)
        try:
            reply = self._cache.remember(key, lambda: self._request(question))
        except Unscorable as error:
            self.failures.append(str(error))
            return []
        if reply["model"] is not None:
            self._answering_models.add(reply["model"])
        return parse_list(reply["text"], reply["complete"])

    def provenance(self) -> _WriterProvenance:
        """Return what a suite records about the model that wrote it."""
        # The endpoint is left out, because a suite may be published, and a lab's address should not be.
        record: _WriterProvenance = {}
        for key, value in self._judge.fingerprint.items():
            if key == "model":
                record["model"] = value
            elif key == "dtype":
                record["dtype"] = value
        if self._answering_models:
            record["answered"] = sorted(self._answering_models)
        return record

    def _request(self, question: str) -> _CachedReply:
        """Return the model's reply in the form that is cached. Raise Unscorable if it holds no list."""
        if not self._prepared:
            self._cache.check_writable()
            self._judge.prepare()
            self._prepared = True
        reply = self._judge.write(question)
        if not parse_list(reply.text, reply.complete):
            raise Unscorable(f"the reply holds no list: {one_line(reply.text)[:100]!r}")
        return {
            "text": reply.text,
            "complete": reply.complete,
            "model": reply.model,
            "dropped": reply.dropped,
            "probabilities": reply.probabilities,
        }


class _CandidateFilter:
    """A filter that remembers the prompts kept so far in all groups, and records why it rejects other candidates."""

    def __init__(self, rubric: ProposingRubric, texts_to_avoid: list[str], threshold: float) -> None:
        self._form = rubric.form
        self._threshold = threshold
        self._known_texts = texts_to_avoid
        self._folder_names = set(map(text_key, texts_to_avoid))
        self.rejected: list[Rejection] = []

    def take(self, candidates: list[str], level: Level, limit: int) -> list[str]:
        """Return at most `limit` candidates that pass every check, and remember them as kept."""
        valid: list[str] = []
        for text, names in zip(candidates, proper_nouns(candidates), strict=True):
            if len(tokens(text)) not in _ALLOWED_WORD_COUNTS:
                self._reject(text, "length")
            elif self._form and not self._form.search(text):
                self._reject(text, "form")
            elif names:
                self._reject(text, "proper_noun")
            elif not level.admits(text):
                self._reject(text, "level")
            elif text_key(text) in self._folder_names or text_key(text) in map(text_key, valid):
                self._reject(text, "duplicate")
            else:
                valid.append(text[0].upper() + text[1:])
        texts = self._known_texts + valid
        known_indices = range(len(self._known_texts))
        new_indices = range(len(self._known_texts), len(texts))
        kept, dropped, _ = first_of_each(Rouge(texts), new_indices, known_indices, self._threshold)
        for match in dropped:
            self._reject(texts[match.prompt], "duplicate")
        taken = [texts[index] for index in kept[:limit]]
        self._known_texts += taken
        self._folder_names.update(map(text_key, taken))
        return taken

    def _reject(self, text: str, reason: str) -> None:
        self.rejected.append({"prompt": text, "reason": reason})


@dataclass(frozen=True)
class _WrittenGroup:
    """The prompts that were kept for one group, and the number of requests that it took."""

    prompts: list[str]
    requests: int


def _write_group(
    writer: _Writer,
    candidate_filter: _CandidateFilter,
    level: Level,
    questions: Iterable[str],
    count: int,
    advance: Callable[[int], None],
) -> _WrittenGroup:
    """Ask the questions in turn, until `count` prompts are kept or the questions run out."""
    # Each request has one theme. A small suite takes fewer prompts from each, so that no theme dominates it.
    limit_per_request = min(PER_REQUEST, max(2, count // 5))
    prompts: list[str] = []
    requests = 0
    for question in questions:
        requests += 1
        taken = candidate_filter.take(writer.ask(question), level, min(limit_per_request, count - len(prompts)))
        prompts += taken
        advance(len(taken))
        if len(prompts) == count:
            break
    return _WrittenGroup(prompts, requests)


def _warn_of_short_group(name: str, written: _WrittenGroup, count: int, budget: int) -> None:
    remedy = "Raise --budget to go on" if written.requests == budget else "The rubric has no more themes"
    log.warning(
        "%s has %d of %d prompts after %d requests. %s.", name, len(written.prompts), count, written.requests, remedy
    )
