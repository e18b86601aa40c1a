"""`judge3d rank`: ratings from a file of votes, which may be a model's or people's."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from judge3d import __version__
from judge3d.answers.cohorts import CohortEntry
from judge3d.answers.observations import method_key
from judge3d.answers.opening import PeopleOptions
from judge3d.answers.tables import parse_named_columns
from judge3d.core.arguments import Names, as_list
from judge3d.core.errors import RunError, choose
from judge3d.core.notices import warn_of
from judge3d.io.outputs import OutputFolder
from judge3d.report import Contents, report_files
from judge3d.report.dimensions import Dimensions
from judge3d.report.standings import Ratings, WinMatrix
from judge3d.tournament import files
from judge3d.tournament.elo import TIE_RULES, Rules, ratings_of, win_matrix
from judge3d.tournament.folder import criteria_in
from judge3d.tournament.vote_files import read_vote_file

log = logging.getLogger(__name__)


class RatingsSummary(TypedDict):
    """The part of ratings.json that `rank` and `compare` share.

    Attributes:
        format: The version of the file's layout.
        judge3d: The version of judge3d that fitted the ratings.
        model: How the ratings were fitted, which is "bradley-terry" or "online".
        ties: How a tie was counted, which is "half" or "both".
        prior: Whether the ratings were pulled slightly towards the mean.
        ratings: Each method's rating, as `ratings[criterion][method]`.
        wins: Each method's wins, ties and losses, as `wins[criterion][method][rival]`.
    """

    format: int
    judge3d: str
    model: str
    ties: str
    prior: bool
    ratings: Ratings
    wins: dict[str, WinMatrix]


class RankJson(RatingsSummary):
    """The contents of the ratings.json that `rank` writes.

    Attributes:
        simulated: Whether the votes are simulated. They are then all simulated.
        cohorts: Whose votes stand behind each criterion of `ratings`. It is empty for a comparisons.json.
        dimensions: The multi-dimensional model of each criterion, if one was asked for.
        notes: Warnings about the ratings.
    """

    simulated: bool
    cohorts: list[CohortEntry]
    dimensions: dict[str, Dimensions]
    notes: list[str]


class RankResult(RankJson):
    """What `rank` returns: the contents of ratings.json, and as `out` its folder, or None if nothing was written."""

    out: str | None


def rank(
    comparisons: str | Path,
    out: str | Path | None = None,
    *,
    anchor: str | None = None,
    ties: str | None = None,
    prior: bool = True,
    online: bool = False,
    frozen: str | Path | None = None,
    column: Names = None,
    sheet: str | None = None,
    keep_inattentive: bool = False,
    dimensions: int = 1,
    questions: str | Path | None = None,
    pool_cohorts: bool = False,
) -> RankResult:
    """Fit Bradley-Terry ratings on the Elo scale to pairwise votes, for each criterion.

    Args:
        comparisons: The votes. This is GPTEval3D's comparisons.json or a folder that holds one, the answers from
            `judge3d rate --mode pair`, or a table with the columns method_a, method_b and winner.
        out: A folder in which to write ratings.json, GPTEval3D's scores.json, a report and a LaTeX table. Without it,
            nothing is written.
        anchor: The method to put at 1000 Elo. Intervals are then relative to it. The default is `dreamfusion` if it
            is among the methods, and otherwise the mean rating is 1000.
        ties: "half" counts a tie as half a win for each side. "both" counts it as a whole win for each, as GPTEval3D
            does. The default is "both" for the comparisons.json of a tournament folder, and otherwise "half".
        prior: Whether to pull ratings slightly towards the mean, so that a method that never lost still gets a
            finite rating.
        online: Whether to use arena-style Elo instead, which starts at 1500, depends on the order of the votes and
            has no intervals.
        frozen: An earlier ratings.json, scores.json or config.json, or its folder. Its ratings stay as they are, and
            only new methods are fitted. It cannot be combined with `anchor` or `online`.
        column: One or more items of the form "ROLE=NAME", for a table whose columns have other names. The roles are
            method_a, method_b, winner, prompt, criterion, rater, cohort and count.
        sheet: The sheet to read, if the table is a workbook.
        keep_inattentive: Whether to keep the votes of raters who failed their attention checks.
        dimensions: With 2 to 4, each method also gets that many strengths and each rater that many weights. Held-out
            votes then show whether this beats one dimension.
        questions: A table that says which prompt and methods each question of a survey is about.
        pool_cohorts: Whether to take all cohorts together. By default each has its own ratings, under a criterion such
            as "overall (expert)".

    Returns:
        The contents of ratings.json, and the output folder or None under `out`. `ratings[criterion]` maps each
        method, best first, to its `elo`, the `low` and `high` ends of its 95% interval, its number of `votes`, and
        whether it is `frozen`. `wins[criterion][method][rival]` counts `wins`, `ties` and `losses`.
        `dimensions[criterion]` says whether the model `beats_one` dimension, and has its `strengths` and `weights`.
        `notes` lists warnings about the ratings.

    Raises:
        RunError: If a file cannot be read, the options conflict, or the votes cannot put all methods on one scale.

    Example:
        >>> result = judge3d.rank("votes.csv", anchor="baseline")
        >>> result["ratings"]["overall"]["baseline"]["elo"]
        1000.0
    """
    path = Path(comparisons).expanduser()
    if path.is_dir():
        path = path / "comparisons.json"
    in_tournament = path.name == "comparisons.json" and (path.parent / "config.json").is_file()
    stored = files.read_stored(Path(frozen).expanduser()) if frozen else None
    default_ties = "both" if in_tournament else "half"
    rules = parse_rules(ties or default_ties, prior, anchor, online, stored)

    options = PeopleOptions(
        columns=parse_named_columns(as_list(column)),
        sheet=sheet,
        keep_inattentive=keep_inattentive,
        questions=Path(questions).expanduser() if questions else None,
    )
    file = read_vote_file(path, options, pool_cohorts)
    configured = criteria_in(path.parent) if in_tournament else []
    votes = _name_criteria(file.votes, configured)
    # GPTEval3D's files know a criterion by its index in the config, even if the votes are on only some criteria.
    criteria = [*configured, *(criterion for criterion in votes if criterion not in configured)]
    votes = {criterion: cast for criterion, cast in votes.items() if cast}
    votes = _merge_spellings(votes, sorted(stored.methods) if stored else [])
    if not any(votes.values()):
        raise RunError(f"{path} holds no vote between two different methods.")

    ratings = _ratings_by_criterion(votes, criteria, rules, stored, file.cohorts)
    models = _models_by_criterion(votes, dimensions)
    notes = [*file.notes, *(stored.warnings(None) if stored else [])]
    notes += [_unfitted_message(criterion, model) for criterion, model in models.items() if model["reason"]]
    for criterion in votes:
        if criterion not in ratings:
            notes.append(f"No ratings for {criterion}: it has no vote between two different methods.")
    for note in notes:
        log.warning("%s", note)
    result: RankJson = {
        **ratings_summary(ratings, votes, rules),
        "simulated": file.simulated,
        "cohorts": file.cohorts,
        "dimensions": models,
        "notes": notes,
    }
    if out:
        _write_results(Path(out).expanduser(), path.name, result, criteria)
    return {**result, "out": str(out) if out else None}


def parse_rules(ties: str, prior: bool, anchor: str | None, online: bool, stored: files.StoredRatings | None) -> Rules:
    """Check the options that decide how votes become ratings, and return them as Rules."""
    if stored and (anchor or online):
        raise RunError(
            f"the ratings in {stored.source} are frozen and set the scale, so --anchor and --online do not apply. "
            "Leave those options out."
        )
    (tie_rule,) = choose("ties", [ties], list(TIE_RULES))
    return Rules(tie_rule, prior, anchor, online)


def ratings_summary(ratings: Ratings, votes: files.Votes, rules: Rules) -> RatingsSummary:
    """Return the part of ratings.json that `rank` and `compare` share: the ratings, their rules and the wins."""
    return {
        "format": files.FORMAT,
        "judge3d": __version__,
        "model": "online" if rules.online else "bradley-terry",
        "ties": "half" if rules.online else rules.ties,
        "prior": rules.prior and not rules.online,
        "ratings": dict(ratings),
        "wins": {criterion: win_matrix(criterion_votes) for criterion, criterion_votes in votes.items()},
    }


def _name_criteria(votes: files.Votes, criteria: Sequence[str]) -> files.Votes:
    """Replace each key that is an index into `criteria` with that criterion's name, and pool the votes of each name."""
    named: files.Votes = {}
    for key, criterion_votes in votes.items():
        is_index = key.isdecimal() and int(key) < len(criteria)
        name = criteria[int(key)] if is_index else key
        named.setdefault(name, []).extend(criterion_votes)
    return named


def _merge_spellings(votes: files.Votes, frozen_methods: Sequence[str]) -> files.Votes:
    """Treat names such as Latent-NeRF and latent_nerf as one method, and drop votes between a method and itself.

    A method keeps its spelling in `frozen_methods`, or else the first that it has in the votes.
    """
    names = list(frozen_methods)
    for criterion_votes in votes.values():
        for vote in criterion_votes:
            names += [vote.first, vote.second]

    first_spellings: dict[str, str] = {}
    canonical = {}
    for name in dict.fromkeys(names):
        canonical[name] = first_spellings.setdefault(method_key(name), name)
    warn_of(
        "These names are treated as the same method",
        (f"{name} and {spelling}" for name, spelling in canonical.items() if name != spelling),
    )

    merged: files.Votes = {}
    for criterion, criterion_votes in votes.items():
        merged[criterion] = []
        for vote in criterion_votes:
            first, second = canonical[vote.first], canonical[vote.second]
            if first != second:
                merged[criterion].append(replace(vote, first=first, second=second))
    return merged


def _ratings_by_criterion(
    votes: files.Votes,
    criteria: Sequence[str],
    rules: Rules,
    stored: files.StoredRatings | None,
    cohorts: Sequence[CohortEntry],
) -> Ratings:
    """Fit each criterion's ratings. If there are several criteria, an error names the one that failed.

    A criterion that has neither votes nor frozen ratings is left out.
    """
    ratings = {}
    for criterion, criterion_votes in votes.items():
        try:
            frozen = _frozen_ratings(stored, criterion, criteria, cohorts) if stored else {}
            if criterion_votes or frozen:
                ratings[criterion] = ratings_of(criterion_votes, rules, frozen)
        except RunError as error:
            message = f"{criterion}: {error}" if len(votes) > 1 else str(error)
            raise RunError(message) from None
    return ratings


def _frozen_ratings(
    stored: files.StoredRatings, label: str, criteria: Sequence[str], cohorts: Sequence[CohortEntry]
) -> dict[str, float]:
    """Return the stored ratings under a label such as "overall (expert)", or else those of its plain criterion."""
    if label in stored.ratings:
        return stored.ratings[label]
    plain_names = {entry["rating"]: entry["criterion"] for entry in cohorts}
    plain_criteria = list(dict.fromkeys(plain_names.get(criterion, criterion) for criterion in criteria))
    plain = plain_names.get(label, label)
    return stored.for_criterion(plain, plain_criteria.index(plain))


def _models_by_criterion(votes: files.Votes, dimensions: int) -> dict[str, Dimensions]:
    """Fit each criterion with several dimensions, if that was asked for. Raise RunError if none can be fitted."""
    if dimensions == 1:
        return {}
    from judge3d.tournament.dimensions import fit_dimensions  # It loads parts of SciPy that are slow to import.

    models = {criterion: fit_dimensions(cast, dimensions) for criterion, cast in votes.items() if cast}
    if all(model["reason"] for model in models.values()):
        raise RunError(_unfitted_message(*next(iter(models.items()))))
    return models


def _unfitted_message(criterion: str, model: Dimensions) -> str:
    return f"--dimensions cannot be fitted to {criterion}: {model['reason']}."


def _write_results(folder: Path, title: str, result: RankJson, criteria: Sequence[str]) -> None:
    """Write ratings.json and scores.json, and also the report unless it would replace files of other origin."""
    contents = {"ratings.json": (json.dumps(result, indent=2) + "\n").encode()}
    # scores.json knows a criterion only by its number, so it could not say whose votes those were.
    if all(entry["rating"] == entry["criterion"] for entry in result["cohorts"]):
        contents["scores.json"] = files.scores_json(result["ratings"], criteria).encode()
    output = OutputFolder(folder, "rank")
    report = output.if_free(report_files(Contents(title, tournaments=[result])))
    output.write({**contents, **report}, last="ratings.json")
    if not report:
        log.warning(
            "The report and the LaTeX table are not written, because %s holds one of their files that was edited or is "
            "not from `judge3d rank`. Move that file, or name another folder with --out.",
            folder,
        )
