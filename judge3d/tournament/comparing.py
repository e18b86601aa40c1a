"""Ranking methods by games between two at a time, which is what `judge3d compare` does."""

from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, overload

from judge3d.core.arguments import DEFAULT_ASSETS, Names
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.errors import RunError
from judge3d.core.settings import DEFAULT_JUDGE, Settings
from judge3d.pipeline.job import find_inputs
from judge3d.pipeline.toolkit import Toolkit
from judge3d.tournament.by_judge import JudgedTournament
from judge3d.tournament.by_scores import ScoredTournament
from judge3d.tournament.options import Options
from judge3d.tournament.playing import TournamentPlan
from judge3d.tournament.writing import CompareResult

BUDGET = 3000


@overload
def compare(
    prompts: str | Path | None = ...,
    assets: str | Path | None = ...,
    out: str | Path | None = ...,
    *,
    tournament: str | Path | None = ...,
    new: Names = ...,
    frozen: str | Path | None = ...,
    refit: bool = ...,
    budget: int = ...,
    rubric: str | Path | None = ...,
    views: int | None = ...,
    method: Names = ...,
    group: Names = ...,
    limit: int | None = ...,
    anchor: str | None = ...,
    ties: str | None = ...,
    prior: bool = ...,
    seed: int = ...,
    dry_run: Literal[False] = ...,
    progress: Progress = ...,
    **settings: Any,
) -> CompareResult: ...


@overload
def compare(
    prompts: str | Path | None = ...,
    assets: str | Path | None = ...,
    out: str | Path | None = ...,
    *,
    dry_run: Literal[True],
    **options: Any,
) -> TournamentPlan: ...


@overload
def compare(
    prompts: str | Path | None = ...,
    assets: str | Path | None = ...,
    out: str | Path | None = ...,
    *,
    dry_run: bool,
    **options: Any,
) -> CompareResult | TournamentPlan: ...


def compare(
    prompts: str | Path | None = None,
    assets: str | Path | None = None,
    out: str | Path | None = None,
    *,
    tournament: str | Path | None = None,
    new: Names = None,
    frozen: str | Path | None = None,
    refit: bool = False,
    budget: int = BUDGET,
    rubric: str | Path | None = None,
    views: int | None = None,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    anchor: str | None = None,
    ties: str | None = None,
    prior: bool = True,
    seed: int = 0,
    dry_run: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> CompareResult | TournamentPlan:
    """Compare methods two at a time, and fit Elo ratings to the votes.

    A vision model that is named as `judge` sees each pair of assets side by side. Without one, each asset is scored
    alone, and its `match`, `shape`, `appearance` and `overall` decide four of the six criteria.

    Args:
        prompts, assets, method, group, limit: The suite and the methods, as for `judge3d.evaluate`. Where the prompts
            are pictures, a vision judge sees each above the two assets.
        out: The folder for the results. The default is a new folder in runs/.
        tournament: A GPTEval3D tournament folder, in place of `prompts` and `assets`.
        new: The folders of further methods to add to `tournament`.
        frozen: Earlier ratings, which are kept as they are while new methods are placed among them.
        refit: Whether to ignore the ratings in the config of `tournament`, and rate every method afresh.
        budget: The most requests that a vision judge is sent, including retries.
        rubric: What a vision judge is asked about `assets`, as a bundled rubric's id or a file.
        views: How many views of each of the `assets` a vision judge sees: 1, 4 or 9. The default is 4.
        anchor, ties, prior: How ratings are fitted, as for `judge3d.rank`.
        seed: The seed for the order of the prompts and the first pairs.
        dry_run: Whether to count the requests and send none.
        progress: Is called with each task's title and size, and returns a function that is told of each step.
        **settings: Any other option of `judge3d compare --help`, such as `judge="openai:MODEL"`.

    Returns:
        The contents of ratings.json, with the `ratings` by criterion and method, and the folder's path as `out`. A dry
        run returns the `methods`, counts of the `games`, and an `estimate` of the requests and tokens.

    Raises:
        RunError: The input or a setting is wrong, the judge cannot be reached, or the budget cannot link all methods.

    Example:
        >>> ratings = judge3d.compare("prompts.txt", "assets")["ratings"]
        >>> elo = {method: rating["elo"] for method, rating in ratings["overall"].items()}
    """
    options = Options(
        prompts=prompts,
        assets=assets,
        out=out,
        tournament=tournament,
        new=new,
        frozen=frozen,
        refit=refit,
        budget=budget,
        rubric=rubric,
        views=views,
        method=method,
        group=group,
        limit=limit,
        anchor=anchor,
        ties=ties,
        prior=prior,
        seed=seed,
        dry_run=dry_run,
        settings=settings,
    )
    prepared = _tournament(options, progress)
    return prepared.plan() if dry_run else prepared.hold()


def assist(**arguments: Any) -> None:
    """Do a share of the work of another process's `compare`, which finds it in the cache and writes the results.

    `arguments` are those of `compare`, apart from `progress`. None may be left to its default, unless it is a setting.
    """
    named = {field.name: arguments.pop(field.name) for field in fields(Options) if field.name != "settings"}
    _tournament(Options(**named, settings=arguments), no_progress).assist()


def _tournament(options: Options, progress: Progress) -> JudgedTournament | ScoredTournament:
    if options.tournament:
        inputs = None
        toolkit = Toolkit(Settings.parse(options.settings))
    else:
        assets = options.assets or DEFAULT_ASSETS
        inputs = find_inputs(options.prompts, assets, options.method, options.group, options.limit, options.settings)
        toolkit = inputs.toolkit
        if toolkit.prompts == "none":
            raise RunError("a tournament needs prompts. Give --prompts, or a manifest with a column `image`.")
    settings = toolkit.settings
    names_judge = settings.vlm is not None or settings.judge != DEFAULT_JUDGE
    # A rubric and an endpoint are of use only to a vision judge.
    if names_judge or options.rubric or settings.base_url:
        return JudgedTournament(options, toolkit, inputs, progress)
    return ScoredTournament(options, toolkit, inputs, progress)
