"""Matching scores with people's answers, asset by asset."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from judge3d.answers.observations import KEYS, Observations, method_key
from judge3d.answers.tables import each_distinct
from judge3d.core.errors import RunError
from judge3d.core.records import OVERALL, Status
from judge3d.core.text import id_key, name_key, text_key

MAX_METHODS = 100
MAX_CRITERIA = 50
MAX_ASSETS_A_PROMPT = 1000
_SOUND = ("", Status.OK, "success", "succeeded", "scored", "done", "complete", "completed", "valid")
_NAMING = ("prompt", "prompt_id", "id")
_NORMAL: dict[str, Callable[[str], str]] = {
    "method": method_key,
    "prompt": text_key,
    "prompt_id": id_key,
    "id": lambda text: id_key(text) + "".join(re.findall(r"^-|\+", text)),
    "sample": lambda text: id_key(re.sub(r"\.[a-z]{3,4}$", "", text, flags=re.IGNORECASE)),
    "group": name_key,
}


@dataclass(frozen=True)
class Joined:
    """Assets that have both a score and an answer, numbered from 0.

    `items` has each one's `KEYS` as written, and `cluster`, which is equal for the assets of one prompt.
    `scores` and `answers` are the observations of those assets, each with its `item`.
    """

    items: pd.DataFrame
    scores: pd.DataFrame
    answers: pd.DataFrame
    matching: dict[str, Any]


def join(scores: Observations | None, people: Observations, by_id: bool) -> Joined:
    """Without `scores`, every asset that people answered for is kept."""
    sources = [people, scores] if scores else [people]
    rows = pd.concat([source.frame.assign(people=source is people) for source in sources], ignore_index=True)
    normal = pd.DataFrame({role: each_distinct(rows[role], _NORMAL[role]) for role in KEYS})
    keys = _keys(scores, people, normal.assign(criterion=rows["criterion"])[~rows["people"]], by_id)
    # In sorted order, so that the order of the rows changes nothing. With no scores to say which version of an
    # asset is meant, each is one of its own.
    rows["item"] = normal.assign(digest="" if scores else rows["digest"]).groupby([*keys, "digest"]).ngroup()
    answers, scored = rows[rows["people"]], rows[~rows["people"]]
    reasons = _reasons_unmatched(answers, scored, normal, keys) if scores else pd.Series("", answers.index)
    if "vote" in answers:
        failed = reasons.groupby(answers["vote"]).transform("max") != ""
    else:
        failed = reasons != ""
        _refuse_repeats(answers[~failed], ["item", "criterion", "rater"], keys, people=True)
    if failed.all():
        raise RunError(_nothing_matches(people, scores, keys, reasons))
    unmatched = answers.assign(reason=reasons)[reasons != ""].drop_duplicates(["place", "item"])
    answers = answers[~failed]
    rated = scored["item"].isin(answers["item"])
    unrated = scored[~rated & _usable(scored)].drop_duplicates("item")
    scored = scored[rated & _usable(scored)]
    _refuse_repeats(scored, ["item", "criterion"], keys, people=False)
    for role in sorted({"method", "sample", "group", *(() if by_id else ["prompt"])} - set(keys)):
        _refuse_blends(answers, normal[role], role)

    numbers = pd.Series(range(answers["item"].nunique()), sorted(answers["item"].unique()))
    answers, scored = (part.assign(item=part["item"].map(numbers)) for part in (answers, scored))
    items = _items(answers, scored, keys)
    _check_limits(items, answers, scored)
    matching = {
        "keys": keys,
        "rows": people.frame["place"].nunique() + len(people.left_out),
        "matched": answers["place"].nunique(),
        "assets": len(items),
        "prompts": items["cluster"].nunique(),
        "unmatched": [*people.left_out, *(unmatched["place"] + ": " + _labels(unmatched) + unmatched["reason"])],
        "unrated": list(_labels(unrated)),
        "unused_columns": list(dict.fromkeys(column for source in sources for column in source.unused)),
        "unused_score_rows": scores.left_out if scores else [],
    }
    return Joined(items, scored, answers, matching)


def _keys(scores: Observations | None, people: Observations, of_scores: pd.DataFrame, by_id: bool) -> list[str]:
    shared = [role for role in KEYS if people.has(role) and (scores is None or scores.has(role))]
    if by_id and "id" in shared:
        return [role for role in ("method", "id", "sample") if role in shared]
    keys = [role for role in shared if role in ("method", "sample")] + [r for r in shared if r in _NAMING][:1]
    if scores is None:  # beside a method and a prompt, `id` may only number the rows
        return keys + [role for role in shared if role not in keys and (role != "id" or "method" not in keys)]
    if not set(keys) & set(_NAMING) and (not keys or any(side.has(r) for side in (scores, people) for r in _NAMING)):
        of_people, of_metrics = (", ".join(filter(side.has, KEYS)) for side in (people, scores))
        raise RunError(
            f"{people.source} names assets by {of_people}, and {scores.source} by {of_metrics}. Both need a prompt "
            "or an id. If a column has another name, give it as in --column prompt=NAME."
        )
    for role in shared:  # only where it tells assets apart, since two files may spell a group differently
        if role not in keys and of_scores.groupby([*keys, "criterion"])[role].nunique().max() > 1:
            keys.append(role)
    return keys


def _usable(scored: pd.DataFrame) -> pd.Series:
    """The score of a missing or invalid asset is a penalty, and says nothing of the metric."""
    return scored["value"].notna() & each_distinct(scored["status"], name_key).isin(_SOUND)


def _reasons_unmatched(answers: pd.DataFrame, scored: pd.DataFrame, normal: pd.DataFrame, keys: list[str]) -> pd.Series:
    """For each answer, why it has no score, or else nothing."""
    named = normal.loc[scored.index, [key for key in keys if key in _NAMING][:1]].ne("").all(axis=1)
    usable = scored[_usable(scored) & named]
    status = answers["item"].map(scored[named].groupby("item")["status"].first())
    reasons = (" is " + status.astype(object) + " in the scores").fillna(" has no score")
    reasons = reasons.mask(answers["item"].isin(usable["item"]), "")
    digests = usable[usable["digest"] != ""].groupby("item")["digest"]
    for digest in (digests.first(), digests.last()):
        now = answers["item"].map(digest)
        changed = now.notna() & (answers["digest"] != "") & (answers["digest"] != now)
        reasons = reasons.mask(changed, " was another asset when it was rated")
    return reasons


def _labels(rows: pd.DataFrame) -> pd.Series:
    names = rows["prompt"].where(rows["prompt"] != "", rows["id"].where(rows["id"] != "", rows["prompt_id"]))
    parts = zip(rows["method"], names, rows["sample"], strict=True)
    return pd.Series([" / ".join(filter(None, part)) for part in parts], rows.index, dtype=object)


def _nothing_matches(people: Observations, scores: Observations | None, keys: list[str], reasons: pd.Series) -> str:
    assert scores
    rated, scored = (_labels(side.frame[:1]).iloc[0] for side in (people, scores))
    return (
        f"no row of {people.source} matches {scores.source} by {' and '.join(keys)}. "
        f"{rated!r}{reasons.iloc[0] or ' has no scored rival'}; the scores begin with {scored!r}. "
        "Spell them alike, or name other columns as in --column id=NAME."
    )


def _refuse_repeats(rows: pd.DataFrame, by: list[str], keys: list[str], *, people: bool) -> None:
    repeats = rows[rows.duplicated(by)]
    if repeats.empty:
        return
    second = repeats.iloc[0]
    first = rows[(rows[by] == second[by]).all(axis=1)].iloc[0]
    differing = [
        role for role in KEYS if role not in keys and _NORMAL[role](first[role]) != _NORMAL[role](second[role])
    ]
    remedy = "Remove one."
    if differing:
        remedy = (
            f"They differ in {differing[0]}, so both files need that column; --column {differing[0]}=NAME names it."
        )
    elif people and not second["rater"]:
        remedy = "If they are two people's, add a rater column, or name it with --column rater=NAME."
    raise RunError(
        f"{second['place']}: a duplicate {second['criterion']!r} value for {_labels(repeats[:1]).iloc[0]!r}, "
        f"which repeats {first['place']}. {remedy}"
    )


def _refuse_blends(answers: pd.DataFrame, normal: pd.Series, role: str) -> None:
    """Answers about different assets must not be averaged because the scores do not tell those apart."""
    values = normal.loc[answers.index]
    mixed = answers[values != values.groupby(answers["item"]).transform("first")]
    if not mixed.empty:
        raise RunError(
            f"{mixed['place'].iloc[0]}: this row differs from an earlier one only in its {role}, and the scores have "
            f"no such column. Add one, or name it with --column {role}=NAME."
        )


def _items(answers: pd.DataFrame, scored: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    def written(rows: pd.DataFrame) -> pd.DataFrame:
        firsts = rows.drop_duplicates("item").set_index("item")[list(KEYS)].astype(object)
        return firsts.mask(firsts == "").assign(group=lambda items: items["group"].mask(items["group"] == OVERALL))

    of_people, of_scores = written(answers), written(scored)
    items = of_scores.combine_first(of_people).sort_index()
    items["group"] = of_people["group"].combine_first(of_scores["group"])
    items = items.fillna("")
    for role in ("method", "group"):
        items[role] = items[role].groupby(each_distinct(items[role], _NORMAL[role])).transform("first")
    naming = next(
        (role for role in (*(k for k in keys if "prompt" in k), *_NAMING) if (items[role] != "").all()), "method"
    )
    return items.assign(cluster=pd.factorize(each_distinct(items[naming], _NORMAL[naming]), sort=True)[0])


def _check_limits(items: pd.DataFrame, answers: pd.DataFrame, scored: pd.DataFrame) -> None:
    for what, count, limit in (
        ("methods", items["method"].nunique(), MAX_METHODS),
        ("metrics; choose with --metrics", scored["criterion"].nunique(), MAX_CRITERIA),
        ("rated criteria; choose with --ratings", answers["criterion"].nunique(), MAX_CRITERIA),
        ("assets for one prompt", items["cluster"].value_counts().max(), MAX_ASSETS_A_PROMPT),
    ):
        if count > limit:
            raise RunError(f"the limit is {limit:,}, and these files have {count:,} {what}.")
