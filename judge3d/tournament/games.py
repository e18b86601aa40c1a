"""The record of a game, which is a line of games.jsonl, and the votes that follow from such records."""

from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

from judge3d.core.records import Prompt
from judge3d.judging.questions import StoredReply
from judge3d.tournament import files
from judge3d.tournament.elo import Vote


class GameRecord(TypedDict):
    """One game between two methods.

    Attributes:
        status: "ok", "forfeit", or "unscored" for the `reason` given.
        shares: The first method's share of the win in each vote on a criterion. A vision judge gives one vote in each
            order, and scores give a single vote.
        left: How strongly a vision judge preferred the left side in each order, from 0 to 1.
        scores: The two assets' points on each criterion, where scores decided the game.
    """

    format: int
    methods: tuple[str, str]
    prompt: str
    image_digest: NotRequired[str]
    views: str
    status: str
    reason: str
    left: dict[str, tuple[float, float]]
    shares: dict[str, list[float]]
    replies: Sequence[StoredReply]
    scores: NotRequired[dict[str, tuple[float, float]]]
    flags: NotRequired[list[str]]


def game_record(
    methods: tuple[str, str], prompt: Prompt, views: str, status: str, shares: dict[str, list[float]]
) -> GameRecord:
    """Return a record with the parts that every game has."""
    record: GameRecord = {
        "format": files.FORMAT,
        "methods": methods,
        "prompt": prompt.name,
        "views": views,
        "status": status,
        "reason": "",
        "left": {},
        "shares": shares,
        "replies": [],
    }
    if prompt.picture:
        record["image_digest"] = prompt.picture.digest
    return record


def votes_in(games: Iterable[GameRecord], criteria: Sequence[str]) -> files.Votes:
    """Return the votes as the judge saw them, so the second vote of a game has the methods the other way round."""
    votes: files.Votes = {criterion: [] for criterion in criteria}
    for game in games:
        first, second = game["methods"]
        prompt, image_digest = game["prompt"], game.get("image_digest", "")
        for criterion, (share, *swapped_shares) in game["shares"].items():
            votes[criterion].append(Vote(first, second, share, prompt, image_digest))
            votes[criterion] += [Vote(second, first, 1 - swapped, prompt, image_digest) for swapped in swapped_shares]
    return votes


def flags_in(game: GameRecord) -> list[str]:
    return [*game.get("flags", []), *(flag for reply in game["replies"] for flag in reply["flags"])]
