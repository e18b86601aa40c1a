"""`judge3d compare`: a pairwise tournament, from assets or from a GPTEval3D folder."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from judge3d.core.contracts import Progress, no_progress
from judge3d.core.digests import digest_json, signature
from judge3d.core.errors import RunError
from judge3d.core.meter import Meter
from judge3d.core.notices import warn_of
from judge3d.core.records import FLAGS
from judge3d.core.settings import DEFAULT_ASSETS, Names, Settings, as_list
from judge3d.core.text import file_name
from judge3d.io.outputs import OutputFolder
from judge3d.judging.criteria import load_criteria_rubric
from judge3d.models import is_api
from judge3d.pipeline.toolkit import Toolkit
from judge3d.pipeline.writing import set_up
from judge3d.report import Contents, report_files
from judge3d.results.summary import with_answering_models
from judge3d.tournament import assets as from_assets
from judge3d.tournament import files, folder
from judge3d.tournament.diagnostics import diagnose
from judge3d.tournament.elo import Rules, Vote, ratings_of
from judge3d.tournament.field import Field
from judge3d.tournament.ranking import described, parse_rules
from judge3d.tournament.referee import Referee, Result
from judge3d.tournament.schedule import Schedule

VERSION = 1
BUDGET = 3000
MAX_METHODS = 100
_FILES = ("ratings.json", "comparisons.json", "scores.json", "games.jsonl")
log = logging.getLogger(__name__)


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
) -> dict[str, Any]:
    """Have a vision judge compare methods two at a time, and fit Elo ratings to its votes."""
    unplayed: list[str] = []
    if tournament:
        if prompts or assets or rubric or views or group or limit:
            raise RunError("a --tournament folder has its own prompts, views and questions; leave those options out.")
        root, toolkit = Path(tournament).expanduser(), Toolkit(Settings.parse(settings))
        field = folder.read_folder(root, [Path(path).expanduser() for path in as_list(new)], as_list(method))
        own = files.read_stored(root / "config.json") if folder.has_scores(root) and not refit else None
        frozen = frozen or (
            own.source if own and set() < field.entries.keys() - own.methods < field.entries.keys() else None
        )
    elif not prompts or new or (views or 4) not in (1, 4, 9):
        raise RunError("give --prompts SUITE with --assets DIR, and --views 1, 4 or 9; or --tournament DIR, and --new.")
    else:
        run = set_up(prompts, assets or DEFAULT_ASSETS, method, group, limit, settings)
        toolkit = run.toolkit
        default = "compare-reasoned" if is_api(toolkit.settings.seeing_judge) else "compare-sides"
        asking = load_criteria_rubric(str(rubric or default), "compare")
        evaluation = run.evaluation([], progress)
        toolkit.vlm.meter.budget = budget
        evaluation.orient(first=[toolkit.vlm], cached_only=dry_run)
        field = from_assets.field_of(run.suite, evaluation.cases, toolkit.sheets(), asking, views or 4)
        reasons = ((case.sample, from_assets.cannot_play(case)) for case in evaluation.cases)
        unplayed = [f"{sample.method} / {sample.prompt.text}: {reason}" for sample, reason in reasons if reason]

    stored = files.read_stored(Path(frozen).expanduser()) if frozen else None
    rules = parse_rules(ties or ("both" if tournament else "half"), prior, anchor, False, stored)
    schedule = _schedule(field, stored, rules, budget, is_api(toolkit.settings.seeing_judge), seed)
    referee = Referee(toolkit.vlm, toolkit.cache)
    planned = signature({"compare": VERSION, **field.signature_fields, "judge": toolkit.vlm.fingerprint})
    identity = digest_json([planned, field.prompts, sorted(field.entries), str(frozen)])
    output = OutputFolder(
        Path(out).expanduser() if out else Path("runs", f"compare-{file_name(field.name)}-{identity[:8]}"), "compare"
    )
    output.check(_FILES)
    if dry_run:
        plan = _planned(schedule, referee, field)
        if plan["estimate"]["requests"]:
            toolkit.vlm.check()
        return plan

    toolkit.vlm.meter.budget = budget
    try:
        results = _play(schedule, referee, progress)
    finally:
        toolkit.vlm.release()
        toolkit.renderer.release()
    signed = with_answering_models(planned, [{"replies": result.replies} for result in results])
    votes = _votes(results, field.criteria)
    summary = _summary(field, results, votes, rules, stored, signed)
    summary |= {"all_played": schedule.is_complete, "budget": budget, "usage": Meter.total([toolkit.vlm.meter])}
    summary["unscored"] = [*unplayed, *summary["unscored"]]
    texts = (
        json.dumps(summary, indent=2, allow_nan=False) + "\n",
        files.comparisons_json(votes),
        files.scores_json(summary["ratings"], field.criteria),
        "".join(json.dumps(_record(result)) + "\n" for result in results),
    )
    written = {name: text.encode() for name, text in zip(_FILES, texts, strict=True)}
    report = output.if_free(report_files(Contents(field.name, tournaments=[summary])))
    output.write({**written, **report}, last="ratings.json")
    warn_of("Unscored", summary["unscored"])
    flags = dict.fromkeys(flag for result in results for reply in result.replies for flag in reply["flags"])
    warn_of("Flags on some assets; games.jsonl says which", (f"{flag} ({FLAGS[flag]})" for flag in flags))
    for note in summary["notes"]:
        log.warning("%s", note)
    return summary | {"out": str(output.root)}


def _schedule(field: Field, stored: files.Stored | None, rules: Rules, budget: int, api: bool, seed: int) -> Schedule:
    """Whatever would keep the votes from giving ratings stops the tournament before it spends anything."""
    methods = sorted(field.entries)
    if not 2 <= len(methods) <= MAX_METHODS:
        raise RunError(f"a tournament takes from 2 to {MAX_METHODS} methods, and there are {len(methods)}.")
    tables = [stored.of(criterion, number) for number, criterion in enumerate(field.criteria)] if stored else []
    known = {
        method: fmean(own[method] for own in tables)
        for method in methods
        if tables and all(method in own for own in tables)
    }
    if stored and len(known) in (0, len(methods)):
        raise RunError(f"of {', '.join(methods)}, some must have a rating in {stored.source}, and some must be new.")
    meetings = [
        Vote(a, b, 0.5) for a in methods for b in methods if a < b and field.entries[a].keys() & field.entries[b].keys()
    ]
    ratings_of(meetings, rules, known, methods)
    schedule = Schedule(field, known, budget - api, seed)  # an endpoint's test request counts too
    if budget - api < schedule.cheapest_start:
        raise RunError(
            f"--budget must be at least {schedule.cheapest_start + api}, to link the methods in both orders."
        )
    return schedule


def _play(schedule: Schedule, referee: Referee, progress: Progress) -> list[Result]:
    results: list[Result] = []
    advance = progress("Playing games", schedule.most_games)
    while games := schedule.next_round():
        for result in referee.play(games):
            results.append(result)
            advance(not result.game.is_forfeit)
            if shares := [share for both in result.shares().values() for share in both]:
                schedule.record(result.game, shares)
    return results


def _planned(schedule: Schedule, referee: Referee, field: Field) -> dict[str, Any]:
    """Cached results steer the plan as they would the run. Past them, which games are played is a guess."""
    estimate: Counter[str] = Counter()
    games: Counter[str] = Counter()
    while upcoming := schedule.next_round():
        for game in upcoming:
            estimate += (work := referee.workload(game))
            games["to_ask" if work else "forfeit" if game.is_forfeit else "cached"] += 1
            shares = [[0.5]] if work else next(referee.play([game])).shares().values()
            schedule.record(game, [share for both in shares for share in both])
    counts = {kind: games[kind] for kind in ("to_ask", "cached", "forfeit")}
    return {
        "methods": sorted(field.entries),
        "games": counts,
        "all_played": schedule.is_complete,
        "estimate": Meter.spelled_out(estimate),
    }


def _votes(results: Sequence[Result], criteria: Sequence[str]) -> files.Votes:
    """As they were shown: the second of a game's two votes has the methods the other way round."""
    votes: files.Votes = {criterion: [] for criterion in criteria}
    for result in results:
        (first, second), prompt = result.game.methods, result.game.prompt
        for criterion, (one, other) in result.shares().items():
            votes[criterion] += [Vote(first, second, one, prompt), Vote(second, first, 1 - other, prompt)]
    return votes


def _summary(
    field: Field, results: Sequence[Result], votes: files.Votes, rules: Rules, stored: files.Stored | None, signed: str
) -> dict[str, Any]:
    ratings, unrated = {}, {}
    for number, (criterion, own) in enumerate(votes.items()):
        try:
            ratings[criterion] = ratings_of(
                own, rules, stored.of(criterion, number) if stored else {}, list(field.entries)
            )
        except RunError as error:
            unrated[criterion] = str(error)
    checks = {criterion: diagnose(results, criterion) for criterion in field.criteria}
    notes = [
        *(stored.note(signed) if stored else []),
        *(f"No ratings for {name}: {why}" for name, why in unrated.items()),
    ]
    if guessed := [name for name, check in checks.items() if check["games"] and not check["beats_chance"]]:
        where = "any criterion" if len(guessed) == len(checks) else ", ".join(guessed)
        notes.append(
            f"The judge does no better than chance on {where}: in these games, its answers in the two orders agree "
            "no more often than guesses could. Do not rely on those ratings."
        )
    return described(ratings, votes, rules) | {
        "signature": signed,
        "games": sum(bool(result.leans) for result in results),
        "forfeits": sum(result.game.is_forfeit for result in results),
        "judge": checks,
        "unrated": unrated,
        "unscored": [f"{' against '.join(r.game.methods)} / {r.game.prompt}: {r.reason}" for r in results if r.reason],
        "notes": notes,
    }


def _record(result: Result) -> dict[str, Any]:
    game = result.game
    return {
        "format": files.FORMAT,
        "methods": game.methods,
        "prompt": game.prompt,
        "views": game.ensemble.layout.label,
        "status": "unscored" if result.reason else "forfeit" if game.is_forfeit else "ok",
        "reason": result.reason,
        "left": result.leans,
        "shares": result.shares(),
        "replies": result.replies,
    }
