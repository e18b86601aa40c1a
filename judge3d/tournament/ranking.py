"""`judge3d rank`: ratings from a file of votes, a model's or people's."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judge3d import __version__
from judge3d.answers.answers_file import holds_answers, read_answers
from judge3d.answers.observations import method_key
from judge3d.answers.tables import parse_named_columns, read_role_table, table_of
from judge3d.answers.votes import read_votes
from judge3d.core.errors import RunError, choose
from judge3d.core.notices import warn_of
from judge3d.core.settings import Names, as_list
from judge3d.core.text import id_key, text_key
from judge3d.io.outputs import OutputFolder
from judge3d.report import Contents, report_files
from judge3d.tournament import files
from judge3d.tournament.elo import TIE_RULES, Rules, Vote, ratings_of, win_matrix
from judge3d.tournament.folder import criteria_in

log = logging.getLogger(__name__)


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
) -> dict[str, Any]:
    """Fit Bradley-Terry ratings on the Elo scale. With `out`, write ratings.json and GPTEval3D's scores.json there."""
    path = Path(comparisons).expanduser()
    path = path / "comparisons.json" if path.is_dir() else path
    in_tournament = path.name == "comparisons.json" and (path.parent / "config.json").is_file()
    stored = files.read_stored(Path(frozen).expanduser()) if frozen else None
    rules = parse_rules(ties or ("both" if in_tournament else "half"), prior, anchor, online, stored)
    votes = _read(path, as_list(column), sheet, keep_inattentive)
    if in_tournament:
        names = dict(enumerate(criteria_in(path.parent)))
        votes = {names.get(int(key), key) if key.isdecimal() else key: own for key, own in votes.items()}
    votes = _one_spelling(votes, sorted(stored.methods) if stored else [])
    if not any(votes.values()):
        raise RunError(f"{path} holds no vote between two methods.")
    ratings = {}
    for number, (criterion, own) in enumerate(votes.items()):
        try:
            ratings[criterion] = ratings_of(own, rules, stored.of(criterion, number) if stored else {})
        except RunError as error:
            raise RunError(f"{criterion}: {error}" if len(votes) > 1 else str(error)) from None
    result = described(ratings, votes, rules) | {"notes": stored.note(None) if stored else []}
    for note in result["notes"]:
        log.warning("%s", note)
    if out:
        texts = {
            "ratings.json": json.dumps(result, indent=2) + "\n",
            "scores.json": files.scores_json(ratings, list(votes)),
        }
        written = {name: text.encode() for name, text in texts.items()}
        report = report_files(Contents(path.name, tournaments=[result]))
        output = OutputFolder(Path(out).expanduser(), "rank")
        output.write({**written, **output.if_free(report)}, last="ratings.json")
    return result | {"out": str(out) if out else None}


def parse_rules(ties: str, prior: bool, anchor: str | None, online: bool, stored: files.Stored | None) -> Rules:
    if stored and (anchor or online):
        raise RunError(
            f"the ratings in {stored.source} are frozen and set the scale, so --anchor and --online do not apply."
        )
    return Rules(min(choose("ties", [ties], list(TIE_RULES))), prior, anchor, online)


def described(ratings: Mapping[str, Any], votes: files.Votes, rules: Rules) -> dict[str, Any]:
    return {
        "format": files.FORMAT,
        "judge3d": __version__,
        "model": "online" if rules.online else "bradley-terry",
        "ties": "half" if rules.online else rules.ties,
        "prior": rules.prior and not rules.online,
        "ratings": dict(ratings),
        "wins": {criterion: win_matrix(own) for criterion, own in votes.items()},
    }


def _read(path: Path, columns: Sequence[str], sheet: str | None, keep_inattentive: bool) -> files.Votes:
    if path.suffix.lower() == ".json" and not holds_answers(path):
        try:
            tree = files.load_json(path)
        except RunError:  # it may be JSON Lines; if not, the table's reader says what is wrong
            tree = None
        if files.holds_comparisons(tree):
            return files.read_comparisons(tree, path)
    if holds_answers(path):
        grid, attention = read_answers(path, keep_inattentive)
        warn_of("Left out for failing attention checks", (rater["rater"] for rater in attention if rater["left_out"]))
        table = table_of(path, grid, people=True)
    else:
        table = read_role_table(path, parse_named_columns(columns), people=True, sheet=sheet)
    if not table.holds_votes:
        raise RunError(
            f"{path} holds no votes. It needs the columns method_a, method_b and winner, or --column ROLE=NAME."
        )
    found = read_votes(table)
    warn_of("Rows that are not used", found.left_out)
    warn_of("Columns that are not used", found.unused)
    votes: files.Votes = {}
    first, second = (found.frame[found.frame["side"] == side] for side in "ab")
    for own, rival in zip(first.itertuples(), second["method"], strict=True):
        prompt = text_key(own.prompt) or id_key(own.prompt_id)
        votes.setdefault(own.criterion, []).append(Vote(own.method, rival, own.value, prompt))
    return votes


def _one_spelling(votes: files.Votes, known: Sequence[str]) -> files.Votes:
    """A method's name in any letter case is one method, and a vote between it and itself says nothing."""
    names = dict.fromkeys(
        [*known, *(name for own in votes.values() for vote in own for name in (vote.first, vote.second))]
    )
    first: dict[str, str] = {}
    spelled = {name: first.setdefault(method_key(name), name) for name in names}
    warn_of("Taken for one method", (f"{name} and {own}" for name, own in spelled.items() if name != own))
    return {
        criterion: [
            Vote(spelled[v.first], spelled[v.second], v.share, v.prompt)
            for v in own
            if spelled[v.first] != spelled[v.second]
        ]
        for criterion, own in votes.items()
    }
