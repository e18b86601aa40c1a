"""`judge3d prompts generate`: ask a model for candidates, and keep those that pass, until there are enough."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from judge3d import __version__
from judge3d.core.contracts import Judge, Progress, no_progress
from judge3d.core.errors import RunError, Unscorable, choose
from judge3d.core.notices import warn_of
from judge3d.core.records import OVERALL
from judge3d.core.settings import Names, Settings, as_list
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
"""The default judge of captions is too small to write prompts."""
_WORDS = range(3, 26)
log = logging.getLogger(__name__)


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
) -> dict[str, Any]:
    """Write a suite of `count` prompts a group. It is not `complete` if `budget` requests a group were too few."""
    check_threshold(threshold)
    budget = max(10, count) if budget is None else budget
    if count < 1 or budget < 1:
        raise RunError("--count and --budget must be at least 1.")
    asking = load_proposing_rubric(str(rubric))
    levels = _levels(asking, as_list(group), describe)
    toolkit = Toolkit(Settings.parse(settings | {"judge": settings.get("judge") or DEFAULT_WRITER}))
    others = [read_suite(name, toolkit.cache) for name in as_list(against)]
    default = f"generated-{file_name('-'.join(levels))}.yaml"
    output = SuiteOutput(Path(out or default), [other.path for other in others], overwrite)
    if output.path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise RunError("--out: a generated suite records how it was made, so it must be a .yaml or .json file.")

    writer = _Writer(toolkit.judge, toolkit.cache)
    examples = [example for level in (*asking.groups.values(), *levels.values()) for example in level.examples]
    sieve = _Sieve(asking, [entry.text for other in others for entry in other.entries] + examples, threshold)
    entries: list[Entry] = []
    requests: Counter[str] = Counter()
    share = min(PER_REQUEST, max(2, count // 5))  # of one theme, so that a small suite is not all sheds
    try:
        for name, level in levels.items():
            advance, kept = progress(f"Writing {name} prompts", count), list[str]()
            for question in islice(asking.questions(level, f"{seed}/{name}"), budget):
                requests[name] += 1
                fresh = sieve.take(writer.ask(question), level, min(share, count - len(kept)))
                kept += fresh
                advance(len(fresh))
                if len(kept) == count:
                    break
            entries += [Entry("", text, name) for text in kept]
            if len(kept) < count:
                remedy = "Raise --budget to go on" if requests[name] == budget else "The rubric has no more themes"
                log.warning(
                    "%s has %d of %d prompts after %d requests. %s.", name, len(kept), count, requests[name], remedy
                )
    finally:
        toolkit.judge.release()
    warn_of("Requests that failed; a rerun repeats only these", writer.failures)
    if not entries:
        raise RunError("the model wrote no usable prompt. Choose a larger chat model with --judge, or raise --budget.")

    step = {"step": "generate", "judge3d": __version__, **writer.described(), "rubric": asking.label}
    step |= {"threshold": threshold, "seed": seed, "requests": requests.total(), "budget": budget}
    step |= {key: value for key, value in (("describe", describe), ("against", [o.path.name for o in others])) if value}
    about = {"description": "Model-written prompts.", "provenance": [step]}
    output.write(SuiteFile(output.path, entries, about, {}))
    return {
        "prompts": [{"prompt": entry.text, "group": entry.group} for entry in entries],
        "complete": len(entries) == count * len(levels),
        "rejected": sieve.rejected,
        "failed_requests": len(writer.failures),
        "provenance": step,
        "out": str(output.path),
    }


def _levels(rubric: ProposingRubric, groups: Sequence[str], describe: str | None) -> dict[str, Level]:
    if describe is None:
        try:
            wanted = choose("group", groups, list(rubric.groups))
        except RunError as error:
            raise RunError(f"{error} For a group of your own, add --describe.") from None
        return {name: level for name, level in rubric.groups.items() if name in wanted}
    if len(groups) != 1 or not text_key(describe) or not text_key(groups[0]) or name_key(groups[0]) == OVERALL:
        raise RunError("--describe says what the prompts of one --group show, such as 'one piece of furniture'.")
    return {one_line(groups[0]): Level(describe, [])}


class _Writer:
    """The model, behind the cache."""

    def __init__(self, judge: Judge, cache: Cache) -> None:
        self._judge, self._cache = judge, cache
        self._prepared = False
        self._answered: set[str] = set()
        self.failures: list[str] = []

    def ask(self, question: str) -> list[str]:
        def write() -> dict[str, Any]:
            if not self._prepared:
                self._cache.check_writable()
                self._judge.prepare()
                self._prepared = True
            reply = self._judge.write(question)
            if not parse_list(reply.text, reply.complete):
                raise Unscorable(f"the reply holds no list: {one_line(reply.text)[:100]!r}")
            return asdict(reply)

        try:
            reply = self._cache.remember(
                Key.of("proposals", 1, judge=self._judge.fingerprint, question=question), write
            )
        except Unscorable as error:
            self.failures.append(str(error))
            return []
        self._answered |= {reply["model"]} - {None}
        return parse_list(reply["text"], reply["complete"])

    def described(self) -> dict[str, object]:
        # Without the endpoint: a suite gets published, and a lab's address should not be.
        known = {key: value for key, value in self._judge.fingerprint.items() if key in ("model", "dtype")}
        return {**known, **({"answered": sorted(self._answered)} if self._answered else {})}


class _Sieve:
    """Holds all that is kept so far, in any group, and says why each other candidate was not."""

    def __init__(self, rubric: ProposingRubric, against: list[str], threshold: float) -> None:
        self._form, self._threshold = rubric.form, threshold
        self._known = against
        self._folder_names = set(map(text_key, against))
        self.rejected: list[dict[str, str]] = []

    def take(self, candidates: list[str], level: Level, most: int) -> list[str]:
        sound: list[str] = []
        for text, names in zip(candidates, proper_nouns(candidates), strict=True):
            faults = {
                "length": len(tokens(text)) not in _WORDS,
                "form": self._form and not self._form.search(text),
                "proper_noun": names,
                "level": not level.admits(text),
                "duplicate": text_key(text) in self._folder_names or text_key(text) in map(text_key, sound),
            }
            if reason := next((reason for reason, found in faults.items() if found), None):
                self.rejected.append({"prompt": text, "reason": reason})
            else:
                sound.append(text[0].upper() + text[1:])
        texts, known = self._known + sound, len(self._known)
        kept, dropped, _ = first_of_each(Rouge(texts), range(known, len(texts)), range(known), self._threshold)
        self.rejected += [{"prompt": texts[match.prompt], "reason": "duplicate"} for match in dropped]
        taken = [texts[number] for number in kept[:most]]
        self._known += taken
        self._folder_names.update(map(text_key, taken))
        return taken
