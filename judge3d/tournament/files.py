"""Reading and writing GPTEval3D's comparisons.json and scores.json, and reading stored ratings."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge3d.answers.tables import MAX_BYTES
from judge3d.core.errors import RunError
from judge3d.core.text import one_line, text_key
from judge3d.io.documents.text import read_text
from judge3d.io.documents.trees import parse_json
from judge3d.report.standings import Ratings
from judge3d.tournament.elo import Vote

FORMAT = 1
_SHARE_OF_RESULT = {"-1": 1.0, "0": 0.5, "1": 0.0}
"""GPTEval3D's `result` is -1 if `m1` won, 0 for a tie, and 1 if `m2` won."""
Votes = dict[str, list[Vote]]
"""The keys are criteria, and each value lists the votes on that criterion."""


def load_json(path: Path) -> Any:
    """Parse a JSON file. Its numbers stay as the text that was typed."""
    return parse_json(read_text(path, MAX_BYTES), path)


def holds_comparisons(tree: Any) -> bool:
    """Return whether parsed JSON has the layout of GPTEval3D's comparisons.json."""
    if not isinstance(tree, dict) or not all(isinstance(items, list) for items in tree.values()):
        return False
    first_items = [items[0] for items in tree.values() if items]
    return any(isinstance(item, dict) and "m1" in item for item in first_items)


def read_comparisons(tree: Mapping[str, list[Any]], path: Path) -> Votes:
    """Return the votes in a parsed comparisons.json. `path` is only for error messages.

    A criterion without votes keeps its place, since scores.json knows the later ones by their positions.
    """
    votes: Votes = {}
    for key, items in tree.items():
        if not items:
            votes[key] = []
        for number, item in enumerate(items, 1):
            vote = _parse_vote(item, f"{path}, {key!r}, item {number}")
            criterion = one_line(str(item.get("criterion", key)))
            votes.setdefault(criterion, []).append(vote)
    return votes


def _parse_vote(item: Any, location: str) -> Vote:
    share = None
    if isinstance(item, dict) and all(isinstance(item.get(key), str) for key in ("m1", "m2", "result")):
        share = _SHARE_OF_RESULT.get(item["result"].removesuffix(".0"))
    if share is None:
        raise RunError(f"{location}: expected two methods under `m1` and `m2`, and a `result` of -1, 0 or 1.")
    prompt, image_digest = str(item.get("prompt", "")), str(item.get("image_digest", ""))
    return Vote(one_line(item["m1"]), one_line(item["m2"]), share, prompt, image_digest)


def comparisons_json(votes: Votes) -> str:
    """Return the text of a comparisons.json, which GPTEval3D expects to be keyed by each criterion's index.

    GPTEval3D ignores the keys `prompt`, `image_digest` and `criterion`, which are added to each vote.
    """
    tree = {}
    for index, (criterion, criterion_votes) in enumerate(votes.items()):
        tree[index] = [
            {
                "m1": vote.first,
                "m2": vote.second,
                "result": round(1 - 2 * vote.share),
                "prompt": vote.prompt,
                **({"image_digest": vote.image_digest} if vote.image_digest else {}),
                "criterion": criterion,
            }
            for vote in criterion_votes
        ]
    return json.dumps(tree, indent=1) + "\n"


def scores_json(ratings: Ratings, criteria: Sequence[str]) -> str:
    """Return the text of GPTEval3D's scores.json. A criterion that has no ratings is left out."""
    tree = {}
    for position, criterion in enumerate(criteria):
        index = int(criterion) if criterion.isdecimal() else position
        elos = {method: rating["elo"] for method, rating in ratings.get(criterion, {}).items()}
        if elos:
            scores = dict(sorted(elos.items()))
            tree[index] = {"scores": scores, "methods": list(scores), "ranking": list(elos.items())}
    return json.dumps(tree, indent=1) + "\n"


@dataclass(frozen=True)
class StoredRatings:
    """The ratings from an earlier tournament.

    `ratings[criterion][method]` is an Elo rating, and a criterion is known either by its name or by its index.
    Only files that judge3d wrote have a `signature`.
    """

    source: Path
    ratings: dict[str, dict[str, float]]
    signature: str | None = None

    @property
    def methods(self) -> set[str]:
        """Return the methods that have a rating on any criterion."""
        return {method for elos in self.ratings.values() for method in elos}

    def for_criterion(self, criterion: str, number: int) -> dict[str, float]:
        """Return each method's rating on a criterion.

        If the file knows its criteria only by index, then `number` is the index to look up, unless `criterion` is
        itself an index.
        """
        by_key = {text_key(name): elos for name, elos in self.ratings.items()}
        if text_key(criterion) in by_key:
            return by_key[text_key(criterion)]
        index = int(criterion) if criterion.isdecimal() else number
        if str(index) in by_key and all(key.isdecimal() for key in by_key):
            return by_key[str(index)]
        raise RunError(f"{self.source} has no ratings for {criterion!r}, only for: {', '.join(self.ratings)}.")

    def warnings(self, signature: str | None) -> list[str]:
        """Return a list with one warning, or an empty list if these ratings were made under the same `signature`."""
        if signature and signature == self.signature:
            return []
        if self.signature:
            origin = f"another judge, rubric or kind of picture ({self.signature})"
        else:
            origin = "another judge, or from one that the file does not name"
        return [
            f"The frozen ratings in {self.source} came from {origin}, so a new method's place among them is only "
            "a guide."
        ]


def read_stored(path: Path) -> StoredRatings:
    """Read judge3d's ratings.json, or GPTEval3D's scores.json or config.json. `path` may be the file's folder."""
    path = _ratings_file(path)
    tree = load_json(path)
    try:
        ratings = _parse_ratings(tree, path)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise RunError(
            f"{path} holds no ratings. Name a ratings.json, or GPTEval3D's scores.json or config.json."
        ) from error
    return StoredRatings(path, ratings, tree.get("signature"))


def _ratings_file(path: Path) -> Path:
    """Return the file of ratings in the folder `path`, or else `path` itself."""
    for name in ("ratings.json", "scores.json", "config.json"):
        if (path / name).is_file():
            return path / name
    return path


def _parse_ratings(tree: Any, path: Path) -> dict[str, dict[str, float]]:
    """Return Elo ratings by criterion and method. JSON in any other layout raises one of Python's built-in errors."""
    tables = {}
    if "ratings" in tree:  # The file is judge3d's ratings.json.
        if int(tree["format"]) != FORMAT:
            raise RunError(
                f"{path} has format {tree['format']}, but this judge3d reads only format {FORMAT}. Upgrade judge3d."
            )
        for criterion, table in tree["ratings"].items():
            tables[criterion] = {method: rating["elo"] for method, rating in table.items()}
    elif isinstance(tree.get("scores"), list):  # The file is GPTEval3D's config.json.
        for index, table in enumerate(tree["scores"]):
            tables[str(index)] = table
    else:  # The file is GPTEval3D's scores.json, or it maps each criterion directly to methods and ratings.
        for criterion, table in tree.items():
            # The first release wrote `scores` as a list, but `ranking` has always been as GPTEval3D writes it.
            tables[criterion] = dict(table.get("ranking", table))

    ratings = {}
    for criterion, table in tables.items():
        ratings[criterion] = {one_line(method): float(elo) for method, elo in table.items()}
    all_elos = [elo for elos in ratings.values() for elo in elos.values()]
    if not all_elos or not all(math.isfinite(elo) for elo in all_elos):
        raise ValueError("there must be at least one rating, and every rating must be finite")
    return ratings
