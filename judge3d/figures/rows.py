"""Choosing a figure's prompts, and saying in a sentence how they were chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from statistics import fmean

from judge3d.core.digests import digest_json
from judge3d.core.errors import RunError, nearest, unknown
from judge3d.core.records import Prompt, unit_of
from judge3d.core.text import in_words
from judge3d.figures.samples import RANKS, Scores, Shown, places
from judge3d.inputs.matching import PromptIndex
from judge3d.metrics.wording import counted

RANDOM = "random"
MOST_ROWS = 40
_RANDOM_ROWS = 5


@dataclass(frozen=True)
class Rows:
    """The prompts from top to bottom, each with its rank or "", and the caption's sentence about them."""

    ranks: dict[Prompt, str]
    sentence: str


def by_name(prompts: Sequence[Prompt], names: Sequence[str]) -> Rows:
    """Return the prompts that have these texts or ids, in the order of the names."""
    index = PromptIndex(prompts)
    chosen = []
    for name in names:
        matches = [prompt for prompt in prompts if prompt.name == name] or index.match(name)
        if not matches:
            similar = nearest(name, [prompt.name for prompt in prompts]) or prompts[0].name
            raise RunError(f"--prompt: the run has no {_unit(prompts)} {name!r}. It has, for example, {similar!r}.")
        if len(matches) > 1:
            raise RunError(f"--prompt: {len(matches)} prompts are called {name!r}. Give the id, or choose a --group.")
        chosen += matches
    ranks = dict.fromkeys(chosen, "")
    _check_count(len(ranks))
    if len(ranks) == len(prompts):
        return Rows(ranks, _all_shown(prompts))
    verb = "was" if len(ranks) == 1 else "were"
    return Rows(ranks, f"The {_some(len(ranks), prompts)} {verb} chosen by hand from {len(prompts):,}.")


def at_random(prompts: Sequence[Prompt], count: int | None, seed: int) -> Rows:
    """Return prompts that depend on the seed alone, and not on any score or on which assets exist."""
    count = min(_RANDOM_ROWS if count is None else count, len(prompts))
    _check_count(count)
    if count == len(prompts):
        return Rows(dict.fromkeys(prompts, ""), _all_shown(prompts))
    # A digest gives the same draw in every version of Python and NumPy, which their generators do not promise.
    drawn = set(sorted(prompts, key=lambda prompt: digest_json([seed, prompt.identity]))[:count])
    verb = "was" if count == 1 else "were"
    sentence = f"The {_some(count, prompts)} {verb} drawn at random from {len(prompts):,} (seed {seed})."
    return Rows({prompt: "" for prompt in prompts if prompt in drawn}, sentence)


def by_rank(
    shown: Mapping[Prompt, Mapping[str, Shown]],
    ranks: Sequence[str],
    count: int | None,
    scores: Scores,
    methods: Mapping[str, str],
) -> Rows:
    """Return `count` prompts for each of the `ranks`, by the mean score of the samples that some methods show.

    `methods` has the label of each of those.
    """
    for rank in ranks:
        if rank not in RANKS:
            raise RunError(f"--pick: {unknown('rank', rank, RANKS)} The other choice, {RANDOM}, stands alone.")
    ranks = list(dict.fromkeys(ranks))
    count = 1 if count is None else count
    _check_count(count * len(ranks))
    merits = {prompt: _merit([cells[method] for method in methods], scores) for prompt, cells in shown.items()}
    ranked = sorted((prompt for prompt in merits if merits[prompt]), key=lambda prompt: merits[prompt], reverse=True)
    unit = _unit(list(shown))
    chosen = {}
    if count <= len(ranked):
        chosen = {ranked[place]: rank for rank in ranks for place in places(rank, len(ranked), count)}
    if len(chosen) < count * len(ranks):
        raise RunError(
            f"--pick: the run has {counted(len(ranked), unit)} with a score in {scores.column.name}, which is too few "
            f"for {count} each of the {in_words(ranks)}. Ask for fewer."
        )
    which = in_words([f"the {rank}" if count == 1 else f"the {count} {rank}" for rank in ranks])
    whose = f"of {in_words(methods.values())}" if len(methods) == 1 else "averaged over the methods shown"
    scope = counted(len(ranked), unit)
    if len(ranked) < len(shown):
        scope = f"the {len(ranked):,} of {counted(len(shown), unit)} that could be scored"
    opening = "The row is" if len(chosen) == 1 else "The rows are"
    return Rows(chosen, f"{opening} {which} of {scope}, by {score_phrase(scores)} {whose}.")


def score_phrase(scores: Scores) -> str:
    title = scores.column.title.removeprefix("the ")
    return f"the {title}" if " " in title else f"the {title} score"


def _merit(cells: Sequence[Shown], scores: Scores) -> tuple[float, ...]:
    """Return what orders the prompts, or nothing if a score is lacking. As in the leaderboard, failures come first."""
    merits = [scores.merit(cell.record.sample) for cell in cells]
    if None in merits:
        return ()
    delivered = [merit for merit in merits if merit is not None and isfinite(merit)]
    return len(delivered), fmean(delivered or [0])


def _check_count(count: int) -> None:
    if not 1 <= count <= MOST_ROWS:
        raise RunError(f"a figure has from 1 to {MOST_ROWS} rows, and this one would have {count}. Change --rows.")


def _unit(prompts: Sequence[Prompt]) -> str:
    return "picture" if prompts[0].picture else unit_of(prompts[0].kind != "none")


def _some(count: int, prompts: Sequence[Prompt]) -> str:
    return _unit(prompts) if count == 1 else counted(count, _unit(prompts))


def _all_shown(prompts: Sequence[Prompt]) -> str:
    if len(prompts) == 1:
        return f"The only {_unit(prompts)} is shown."
    return f"{'Both' if len(prompts) == 2 else f'All {len(prompts)}'} {_unit(prompts)}s are shown."
