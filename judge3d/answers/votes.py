"""A table of votes between two methods."""

import pandas as pd

from judge3d.answers.observations import Observations, completed, keyed_rows, method_key, unused_columns
from judge3d.answers.tables import RoleTable, each_distinct
from judge3d.core.errors import RunError
from judge3d.core.text import text_key
from judge3d.io.documents.grids import check_size
from judge3d.io.documents.numbers import is_blank

_WORDS = {
    **dict.fromkeys(("a", "left", "first", "methoda", "modela", "m1", "leftisbetter"), 1.0),
    **dict.fromkeys(("b", "right", "second", "methodb", "modelb", "m2", "rightisbetter"), 0.0),
    **dict.fromkeys(("tie", "draw", "equal", "same", "both", "neither", "bothbad", "tiebothbad", "cannottell"), 0.5),
}
_SIGNED = {"-1": 1.0, "1": 0.0, "0": 0.5}  # GPTEval3D's
_NUMBERED = {"1": 1.0, "2": 0.0, "3": 0.5}


def read_votes(sheet: RoleTable) -> Observations:
    """Two rows a vote, one for each `side`, with the same `vote`. `value` is that side's share of the win."""
    rows, left_out = keyed_rows(sheet)
    if "winner" not in rows:
        outcomes = {"wins_a": rows["method_a"], "wins_b": rows["method_b"], "ties": "tie"}
        rows = pd.concat(rows.assign(winner=won, count=rows[role]) for role, won in outcomes.items() if role in rows)
        rows = rows.sort_index(kind="stable").reset_index(drop=True)
    if "method_a" not in rows or "method_b" not in rows:
        rows = rows.assign(method_a=rows["winner"], method_b=rows["loser"])
    named = (rows["winner"] == rows["method_a"]) | (rows["winner"] == rows["method_b"])  # one may be called "none"
    blank = each_distinct(rows["winner"], is_blank).astype(bool) & ~named
    left_out += [f"{place}: it has no winner" for place in rows["place"][blank]]
    rows = rows[~blank]
    if "rater" in rows and "count" not in rows and rows.columns.isin(["prompt", "prompt_id", "id"]).any():
        _refuse_repeats(rows)
    rows = rows.loc[rows.index.repeat(_counts(rows) if "count" in rows else 1)].reset_index(drop=True)
    rows["vote"] = rows["place"] + " " + rows.index.astype(str)
    share = _first_share(rows, sheet)
    if "criterion" not in rows:
        rows["criterion"] = "overall"
    sides = [
        rows.assign(
            side=side,
            value=share if side == "a" else 1 - share,
            **{role: rows[f"{role}_{side}"] for role in ("method", "sample", "digest") if f"{role}_{side}" in rows},
        )
        for side in "ab"
    ]
    return Observations(str(sheet.path), completed(pd.concat(sides)), left_out, unused_columns(sheet))


def _refuse_repeats(rows: pd.DataFrame) -> None:
    """A rater may see a pair from both sides, but the very same row twice is a paste."""
    for _, row in rows[rows.duplicated(list(rows.columns.drop(["place", "winner"])))].iterrows():
        raise RunError(f"{row['place']}: a duplicate vote by {row['rater']!r} on the same pair and sides. Remove one.")


def _counts(rows: pd.DataFrame) -> pd.Series:
    whole = rows["count"].str.fullmatch(r"[0-9]{1,7}(\.0+)?")
    for _, row in rows[~whole].iterrows():
        raise RunError(f"{row['place']}: {row['count']!r} is not a whole number of votes.")
    counts = rows["count"].astype(float).astype(int)
    check_size(counts.sum(), 1, rows["place"].iloc[-1])
    return counts


def _first_share(rows: pd.DataFrame, sheet: RoleTable) -> pd.Series:
    winner, first, second = (each_distinct(rows[role], method_key) for role in ("winner", "method_a", "method_b"))
    named = (first != second) & ((winner == first) | (winner == second))
    codes = winner[~named].str.replace("\u2212", "-").str.removesuffix(".0")
    used = set(codes)
    _refuse_names_that_are_codes(rows[named], winner[named], first[named], used)
    numbers = _SIGNED if _has_gpteval3d_columns(sheet) and "2" not in used else _NUMBERED
    if numbers is _NUMBERED and (unclear := _unclear_numbers(used)):
        raise RunError(
            f"{rows['place'][codes.isin(unclear).idxmax()]}: {' and '.join(unclear)} do not say which side won, since "
            "tools number the sides differently. Write the winner's name, or a, b or tie."
        )
    others = each_distinct(codes, lambda code: numbers.get(code, _WORDS.get(text_key(code)))).astype(float)
    if others.isna().any():
        row = rows.loc[others.isna().idxmax()]
        raise RunError(
            f"{row['place']}: the winner {row['winner']!r} is not one of {row['method_a']!r} and {row['method_b']!r}. "
            "Write its name, or a, b or tie."
        )
    return (winner == first).astype(float).where(named, others)


def _has_gpteval3d_columns(sheet: RoleTable) -> bool:
    titles = [text_key(sheet.grid.header[sheet.roles.get(role, 0)]) for role in ("method_a", "method_b", "winner")]
    return titles == ["m1", "m2", "result"]


def _unclear_numbers(codes: set[str]) -> list[str]:
    """Only 1 and 2, with 3 for a tie, have one usual meaning. With 0, the sides may be 0 and 1, or 1 and 2."""
    if "-1" in codes:
        return ["-1", "1"]
    if "0" in codes or ("1" in codes and "2" not in codes):
        return ["0", "1"]
    return []


def _refuse_names_that_are_codes(rows: pd.DataFrame, winner: pd.Series, first: pd.Series, codes: set[str]) -> None:
    """`b` may be the second side and not the method B, where other rows name a side or no row spells a name."""
    spelled_as_name = (rows["winner"] == rows["method_a"]) | (rows["winner"] == rows["method_b"])
    if not spelled_as_name.any():
        codes = codes | set(winner)
    if not any(code in _NUMBERED or _WORDS.get(text_key(code), 0.5) != 0.5 for code in codes):
        return
    as_side = each_distinct(winner, lambda name: _NUMBERED.get(name, _WORDS.get(text_key(name)))).astype(float)
    for _, row in rows[as_side.notna() & (as_side != (winner == first))].iterrows():
        raise RunError(
            f"{row['place']}: the winner {row['winner']!r} may be a side, or the method of that name. "
            "Write the winner's name in every row, exactly as the method is spelled."
        )
