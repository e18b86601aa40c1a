"""Saying what a run's figures are for: which prompts, how many samples of each, and whether those were selected."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from judge3d.core.records import GENERATOR_FAILURES, OVERALL, sample_status
from judge3d.core.text import in_words, words
from judge3d.metrics.wording import counted
from judge3d.results.records import SampleRecord
from judge3d.results.summary import Summary

_PLAIN_WORD = re.compile(
    r"(all|asset|data|dataset|eval|file|image|img|input|list|manifest|mesh|meshe|my|new|old|out|output|photo|picture"
    r"|prompt|result|run|selected|set|suite|test|text|val|[a-z])?s?\d*"
)
"""A suite is named after its file or folder, and a name made of these words tells a reader nothing."""


def scope(summary: Summary) -> str:
    """Return a phrase such as `300 prompts from the suite "t3bench", in 3 groups (single, surr and multi)`."""
    size = summary.suite.rpartition("/")[2].partition("@")[0]
    names = [f'"{name}"' for name in summary.suite_name.split("+") if _tells_something(name)]
    if not summary.has_prompts:
        methods = {entry["method"] for entry in summary.counts}
        phrase = counted(size, "asset") + _from(names, "data set")
        if len(methods) > 1:
            phrase += f" for each of {len(methods)} methods" if summary.paired else f" in {len(methods)} sets"
        return f"{phrase}, without prompts"
    phrase = counted(size, "prompt") + _from(names, "suite")
    groups = list(dict.fromkeys(entry["group"] for entry in summary.counts if entry["group"] != OVERALL))
    if len(groups) > 1:
        return f"{phrase}, in {len(groups)} groups ({in_words(groups)})"
    return f'{phrase}, in the group "{groups[0]}"' if groups else phrase


def _tells_something(name: str) -> bool:
    return not all(map(_PLAIN_WORD.fullmatch, words(name)))


def _from(names: Sequence[str], kind: str) -> str:
    if not names:
        return ""
    return f" from the {kind}{'s' if len(names) > 1 else ''} {in_words(names)}"


def kind_sentences(samples: Sequence[SampleRecord]) -> list[str]:
    """Return what the prompts are, unless they are plain descriptions."""
    prompts = {record.sample.prompt for record in samples}
    is_one = len(prompts) == 1
    sentences = []
    if any(prompt.picture for prompt in prompts):
        with_text = sum(bool(prompt.text) for prompt in prompts)
        if is_one:
            sentences.append(f"The prompt is a picture{' with a text' if with_text else ''}.")
        elif with_text:
            sentences.append(
                f"The prompts are pictures, {'each' if with_text == len(prompts) else 'some'} with a text."
            )
        else:
            sentences.append("The prompts are pictures.")
    if any(prompt.is_edit for prompt in prompts):
        sentences.append(f"{'The' if is_one else 'Each'} prompt asks for a change to a source asset.")
    return sentences


def sample_sentences(summary: Summary, samples: Sequence[SampleRecord]) -> list[str]:
    """Return how many seeds the methods have, and how many of their assets are missing or invalid."""
    seeds: dict[str, Counter[object]] = defaultdict(Counter)
    failures: Counter[str] = Counter()
    for record in samples:
        seeds[record.sample.method][record.sample.prompt] += 1
        status = sample_status(row.status for row in record.rows_and_memberships)
        failures[record.sample.method] += status in GENERATOR_FAILURES
    sentences = []
    counts = {method: _range(list(by_prompt.values())) for method, by_prompt in seeds.items()}
    if len(set(counts.values())) > 1:
        each = in_words(f"{count} for {method}" for method, count in counts.items())
        sentences.append(f"Scores are averaged over each {summary.unit}'s samples, of which there are {each}.")
    elif (count := next(iter(counts.values()), "1")) != "1":
        sentences.append(f"Each {summary.unit} has {count} samples, whose scores are averaged.")
    if failures.total():
        shares = [f"{count:,} of {seeds[method].total():,} for {method}" for method, count in failures.items() if count]
        sentences.append(f"Some assets are missing or invalid: {in_words(shares)}.")
    return sentences


def _range(counts: Sequence[int]) -> str:
    return str(counts[0]) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def selection_sentences(summary: Summary) -> list[str]:
    """Return which methods' assets were selected, and what that does to their figures."""
    if not summary.selections:
        return []
    by_rule = defaultdict(list)
    for method, rule in summary.selections.items():
        by_rule[rule].append(method)
    sentences = [
        f"The figures of {in_words(methods)} are for a selection: {rule}." for rule, methods in by_rule.items()
    ]
    sentences.append(
        "Choosing by a score inflates that score and those that go with it, so these figures overstate what one "
        "attempt gives."
    )
    if any(entry["missing"] for entry in summary.counts if entry["method"] in summary.selections):
        sentences.append(f"Any {summary.unit} for which nothing was selected counts as missing.")
    return sentences
