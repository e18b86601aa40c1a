"""Turning the games of a tournament into its ratings and its files."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired

from judge3d.core.errors import RunError
from judge3d.core.meter import Meter
from judge3d.core.notices import warn_of
from judge3d.core.records import meaning_of
from judge3d.core.signatures import Signature
from judge3d.io.outputs import OutputFolder
from judge3d.report import Contents, report_files
from judge3d.tournament import files
from judge3d.tournament.diagnostics import JudgeCheck
from judge3d.tournament.elo import ratings_of
from judge3d.tournament.games import GameRecord, flags_in, votes_in
from judge3d.tournament.preparing import Terms
from judge3d.tournament.ranking import RatingsSummary, ratings_summary

log = logging.getLogger(__name__)


class TournamentJson(RatingsSummary):
    """The contents of the ratings.json that `compare` writes: the ratings, and what to know before trusting them.

    Attributes:
        signature: The text that identifies how the games were judged. `signature_fields` holds its parts.
        games: The number of games that the judge decided.
        forfeits: The number of games that were won by forfeit.
        judge: The checks on a vision judge's answers, for each criterion.
        decided_by: The score that decided each criterion. It is empty if a vision judge did.
        judged_by: Sentences for a paper on how scores decided the games. It is absent if a vision judge did.
        not_judged: The criteria that no score can decide.
        unrated: The reason for each other criterion that has no ratings.
        unscored: A message for each asset or game that could not be judged.
        notes: Warnings about the ratings.
        all_played: False if the `budget` of requests ended the tournament.
        usage: The `requests`, `input_tokens` and `output_tokens` that this process spent.
    """

    signature: str
    signature_fields: list[list[str | dict[str, str]]]
    games: int
    forfeits: int
    judge: dict[str, JudgeCheck]
    decided_by: dict[str, str]
    judged_by: NotRequired[str]
    not_judged: list[str]
    unrated: dict[str, str]
    unscored: list[str]
    notes: list[str]
    all_played: bool
    budget: int
    usage: dict[str, int]


class CompareResult(TournamentJson):
    """What `compare` returns unless it is a dry run: the contents of ratings.json, and its folder as `out`."""

    out: str


@dataclass(frozen=True, kw_only=True)
class Played:
    """A tournament whose games are over. `unplayed` has a line for each asset that could not play.

    The other fields are as in `TournamentJson`.
    """

    games: Sequence[GameRecord]
    signature: Signature
    unplayed: Sequence[str]
    notes: Sequence[str]
    budget: int
    all_played: bool = True
    checks: Mapping[str, JudgeCheck] = field(default_factory=dict)
    decided_by: Mapping[str, str] = field(default_factory=dict)
    judged_by: str = ""
    meters: Sequence[Meter] = ()


def write_tournament(output: OutputFolder, terms: Terms, played: Played) -> CompareResult:
    """Write the ratings, the votes in GPTEval3D's form, every game with its replies, and the report."""
    criteria = terms.lineup.criteria
    votes = votes_in(played.games, criteria)
    summary = _summary(terms, played, votes)
    texts = {
        "ratings.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
        "comparisons.json": files.comparisons_json(votes),
        "scores.json": files.scores_json(summary["ratings"], criteria),
        "games.jsonl": "".join(json.dumps(game) + "\n" for game in played.games),
    }
    report = output.if_free(report_files(Contents(terms.lineup.name, tournaments=[summary])))
    output.write({**{name: text.encode() for name, text in texts.items()}, **report}, last="ratings.json")

    warn_of("Unscored", summary["unscored"])
    flags = [f"{flag} ({meaning_of(flag)})" for game in played.games for flag in flags_in(game)]
    warn_of("Flags on some assets; games.jsonl says which", flags)
    for note in summary["notes"]:
        log.warning("%s", note)
    return {**summary, "out": str(output.root)}


def _summary(terms: Terms, played: Played, votes: files.Votes) -> TournamentJson:
    lineup, stored, signature = terms.lineup, terms.stored, played.signature
    ratings = {}
    unrated = {}
    for criterion in lineup.judged:
        try:
            frozen = stored.for_criterion(criterion, lineup.criteria.index(criterion)) if stored else {}
            ratings[criterion] = ratings_of(votes[criterion], terms.rules, frozen, lineup.methods)
        except RunError as error:
            unrated[criterion] = str(error)
    # A judge that states no fingerprint may be another one under the same signature.
    notes = stored.warnings(str(signature) if signature.is_complete else None) if stored else []
    notes += [f"No ratings for {criterion}: {reason}" for criterion, reason in unrated.items()]
    failed_games = [
        f"{' against '.join(game['methods'])} / {game['prompt']}: {game['reason']}"
        for game in played.games
        if game["status"] == "unscored"
    ]
    summary: TournamentJson = {
        **ratings_summary(ratings, {criterion: votes[criterion] for criterion in lineup.judged}, terms.rules),
        "signature": str(signature),
        "signature_fields": signature.to_json(),
        "games": sum(game["status"] == "ok" for game in played.games),
        "forfeits": sum(game["status"] == "forfeit" for game in played.games),
        "judge": dict(played.checks),
        "decided_by": dict(played.decided_by),
        "judged_by": played.judged_by,
        "not_judged": [criterion for criterion in lineup.criteria if criterion not in lineup.judged],
        "unrated": unrated,
        "unscored": [*played.unplayed, *failed_games],
        "notes": [*notes, *played.notes],
        "all_played": played.all_played,
        "budget": played.budget,
        "usage": Meter.total(played.meters),
    }
    if not played.judged_by:
        del summary["judged_by"]
    return summary
