"""GPTEval3D's comparisons.json and scores.json, and stored ratings."""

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
from judge3d.tournament.elo import Vote

FORMAT = 1
_SHARES = {"-1": 1.0, "0": 0.5, "1": 0.0}
Votes = dict[str, list[Vote]]
"""By criterion."""


def load_json(path: Path) -> Any:
    return parse_json(read_text(path, MAX_BYTES), path)


def holds_comparisons(tree: Any) -> bool:
    lists: list[Any] = list(tree.values()) if isinstance(tree, dict) else [None]
    return all(isinstance(own, list) for own in lists) and any(
        isinstance(v, dict) and "m1" in v for own in lists for v in own[:1]
    )


def read_comparisons(tree: Mapping[str, list[Any]], path: Path) -> Votes:
    votes: Votes = {}
    for key, entries in tree.items():
        for number, entry in enumerate(entries, 1):
            sound = isinstance(entry, dict) and all(isinstance(entry.get(name), str) for name in ("m1", "m2", "result"))
            if not sound or (share := _SHARES.get(entry["result"].removesuffix(".0"))) is None:
                raise RunError(f"{path}, {key!r}, item {number}: expected m1, m2, and a result of -1, 0 or 1.")
            vote = Vote(one_line(entry["m1"]), one_line(entry["m2"]), share, str(entry.get("prompt", "")))
            votes.setdefault(one_line(str(entry.get("criterion", key))), []).append(vote)
    return votes


def comparisons_json(votes: Votes) -> str:
    """Keyed by each criterion's number, as GPTEval3D reads it. It ignores the further keys."""
    tree = {
        number: [
            {
                "m1": v.first,
                "m2": v.second,
                "result": round(1 - 2 * v.share),
                "prompt": v.prompt,
                "criterion": criterion,
            }
            for v in own
        ]
        for number, (criterion, own) in enumerate(votes.items())
    }
    return json.dumps(tree, indent=1) + "\n"


def scores_json(ratings: Mapping[str, Mapping[str, Any]], criteria: Sequence[str]) -> str:
    tree = {}
    for number, criterion in enumerate(criteria):
        if ranking := [[method, rating["elo"]] for method, rating in ratings.get(criterion, {}).items()]:
            methods, scores = zip(*sorted(ranking), strict=True)
            tree[number] = {"scores": scores, "methods": methods, "ranking": ranking}
    return json.dumps(tree, indent=1) + "\n"


@dataclass(frozen=True)
class Stored:
    """Ratings by criterion, which is a name or a number. Only judge3d's own have a `signature`."""

    source: Path
    ratings: dict[str, dict[str, float]]
    signature: str | None = None

    @property
    def methods(self) -> set[str]:
        return {method for own in self.ratings.values() for method in own}

    def of(self, criterion: str, number: int) -> dict[str, float]:
        by_key = {text_key(key): own for key, own in self.ratings.items()}
        if text_key(criterion) in by_key:
            return by_key[text_key(criterion)]
        place = int(criterion) if criterion.isdecimal() else number
        if str(place) in by_key and all(map(str.isdecimal, by_key)):
            return by_key[str(place)]
        raise RunError(f"{self.source} has no ratings for {criterion!r}, only for: {', '.join(self.ratings)}.")

    def note(self, signature: str | None) -> list[str]:
        if signature and signature == self.signature:
            return []
        origin = (
            f"another judge or rubric ({self.signature})"
            if self.signature
            else "another judge, or one that it does not name"
        )
        return [f"The frozen ratings in {self.source} came from {origin}, so a place among them is only a guide."]


def read_stored(path: Path) -> Stored:
    """From our ratings.json, or GPTEval3D's scores.json or config.json, or a folder with one of them."""
    named = (path / name for name in ("ratings.json", "scores.json", "config.json"))
    path = next((file for file in named if file.is_file()), path)
    tree = load_json(path)
    try:
        if "ratings" in tree:
            if int(tree["format"]) != FORMAT:
                raise RunError(f"{path} has format {tree['format']}, and this judge3d reads {FORMAT}. Upgrade it.")
            tables = {key: {m: rating["elo"] for m, rating in own.items()} for key, own in tree["ratings"].items()}
        elif isinstance(tree.get("scores"), list):
            tables = {str(number): own for number, own in enumerate(tree["scores"])}
        else:
            tables = {key: dict(own.get("ranking", own)) for key, own in tree.items()}
        ratings = {key: {one_line(method): float(elo) for method, elo in own.items()} for key, own in tables.items()}
        if not any(ratings.values()) or not all(math.isfinite(elo) for own in ratings.values() for elo in own.values()):
            raise ValueError
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise RunError(
            f"{path} holds no ratings. Name a ratings.json, or GPTEval3D's scores.json or config.json."
        ) from error
    return Stored(path, ratings, tree.get("signature"))
