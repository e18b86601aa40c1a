"""Settling how a tournament is rated and where it is written, before anything is spent on its games."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from judge3d.core.digests import digest_json
from judge3d.core.errors import RunError
from judge3d.core.signatures import Signature
from judge3d.core.text import file_name
from judge3d.io.outputs import OutputFolder
from judge3d.tournament import files, folder
from judge3d.tournament.elo import Rules, Vote, ratings_of
from judge3d.tournament.field import Lineup
from judge3d.tournament.options import Options
from judge3d.tournament.ranking import parse_rules

MAX_METHODS = 100
FILES = ("ratings.json", "comparisons.json", "scores.json", "games.jsonl")


@dataclass(frozen=True)
class Terms:
    """How the votes of a tournament become its ratings.

    Attributes:
        stored: Earlier ratings that stay as they are, if there are any.
        frozen: The mean of those ratings over the criteria, for each method of the lineup that has them all.
    """

    lineup: Lineup
    rules: Rules
    stored: files.StoredRatings | None
    frozen: Mapping[str, float]


def terms_of(options: Options, lineup: Lineup) -> Terms:
    """Return a tournament's terms. Raise RunError if its votes could not give ratings."""
    stored = _stored_ratings(options, lineup)
    ties = options.ties or ("both" if options.tournament else "half")
    rules = parse_rules(ties, options.prior, options.anchor, False, stored)
    methods = lineup.methods
    if not 2 <= len(methods) <= MAX_METHODS:
        raise RunError(f"a tournament takes from 2 to {MAX_METHODS} methods, and there are {len(methods)}.")
    frozen = _mean_ratings(lineup, stored) if stored else {}
    if stored and len(frozen) in (0, len(methods)):
        raise RunError(f"of {', '.join(methods)}, some must have a rating in {stored.source}, and some must be new.")
    # Fitting a tie between every two methods that share a prompt shows whether they can all be linked.
    possible_meetings = [
        Vote(first, second, 0.5)
        for first, second in combinations(methods, 2)
        if not lineup.entered[first].isdisjoint(lineup.entered[second])
    ]
    ratings_of(possible_meetings, rules, frozen, methods)
    return Terms(lineup, rules, stored, frozen)


def reserve_output(options: Options, terms: Terms, signature: Signature) -> OutputFolder:
    """Return the folder for the results. Raise RunError if a file of the user's is in the way."""
    root = Path(options.out).expanduser() if options.out else _default_folder(options, terms, signature)
    output = OutputFolder(root, "compare")
    output.check(FILES)
    return output


def _stored_ratings(options: Options, lineup: Lineup) -> files.StoredRatings | None:
    """Return the ratings that the user named, or else those of a folder's config if it rates only some methods."""
    if options.frozen:
        return files.read_stored(Path(options.frozen).expanduser())
    if options.root is None or options.refit or not folder.has_scores(options.root):
        return None
    stored = files.read_stored(options.root / "config.json")
    unrated = [method for method in lineup.methods if method not in stored.methods]
    return stored if 0 < len(unrated) < len(lineup.methods) else None


def _mean_ratings(lineup: Lineup, stored: files.StoredRatings) -> dict[str, float]:
    tables = [stored.for_criterion(criterion, lineup.criteria.index(criterion)) for criterion in lineup.judged]
    rated = [method for method in lineup.methods if all(method in table for table in tables)]
    return {method: fmean(table[method] for table in tables) for method in rated}


def _default_folder(options: Options, terms: Terms, signature: Signature) -> Path:
    lineup = terms.lineup
    prompts: Sequence[object] = [prompt.identity if prompt.picture else prompt.text for prompt in lineup.prompts]
    frozen = options.frozen or (terms.stored.source if terms.stored else None)
    identity = [signature.as_identity(), prompts, lineup.methods, str(frozen)]
    return Path("runs", f"compare-{file_name(lineup.name)}-{digest_json(identity)[:8]}")
