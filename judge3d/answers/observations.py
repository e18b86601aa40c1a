"""Any layout of scores or ratings, long or wide, as one row a value."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pandas as pd

from judge3d.answers.tables import PEOPLE, RoleTable, each_distinct
from judge3d.core.errors import RunError, unknown
from judge3d.core.text import name_key, one_line, text_key, words
from judge3d.io.documents.numbers import Numbers, is_blank, is_number

KEYS = ("method", "prompt", "prompt_id", "id", "sample", "group")
TEXTS = (*KEYS, "digest", "picture", "rater", "criterion", "status", "signature")
_BOOKKEEPING = re.compile(
    r"(unnamed \d+|index|idx|no|nr|row|number|trial|order|format|version|year|age|session|batch|comments?|notes?)"
    r"|(.* )?(id|std|sd|stdev|sem|se|variance|ci|time|timestamp|date|seconds|ms|duration)"
    r"|(n|num|count)( of)?( raters| ratings| votes)?|raters|max assignments|.* approval rate"
)
_CAMEL = re.compile("(?<=[a-z])(?=[A-Z])")
_RATER = rf"(?:{'|'.join(PEOPLE)}|human|person)"
_BY_RATER = re.compile(rf"(?P<before>.*?) ?\b(?P<rater>(?:{_RATER}|[rjp]) ?\d+|{_RATER} [a-z])\b ?(?P<after>.*)")
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average", "avg", "median", "mos")
_WITHDRAWN = ("rejected", "returned", "timedout")


@dataclass(frozen=True)
class Observations:
    """`frame` has the columns `place`, `value` and all of `TEXTS`, which are empty where they do not apply.

    `left_out` lists the rows that gave no value, and `unused` the columns.
    """

    source: str
    frame: pd.DataFrame
    left_out: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)

    def has(self, column: str) -> bool:
        return bool((self.frame[column] != "").any())


def joined_up(sources: Sequence[Observations], frame: pd.DataFrame) -> Observations:
    return Observations(
        source=", ".join(source.source for source in sources),
        frame=frame.reset_index(drop=True),
        left_out=[row for source in sources for row in source.left_out],
        unused=[column for source in sources for column in source.unused],
    )


def completed(frame: pd.DataFrame) -> pd.DataFrame:
    """With every column, and one spelling for each criterion and rater."""
    frame = frame.assign(**{name: frame[name].fillna("") if name in frame else "" for name in TEXTS})
    frame = frame.reset_index(drop=True)
    for name in ("criterion", "rater"):
        frame[name] = frame[name].groupby(each_distinct(frame[name], name_key)).transform("first")
    return frame


def method_key(method: str) -> str:
    """Equal for Latent-NeRF and latent_nerf, but not for ours and ours++."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", name_key(method))


def keyed_rows(sheet: RoleTable) -> tuple[pd.DataFrame, list[str]]:
    """The role columns of the rows that name an asset, and a list of the others: totals, units and notes."""
    rows = pd.DataFrame({role: sheet.column(role) for role in sheet.roles}).assign(place=sheet.grid.places)
    naming = [role for role in ("prompt", "prompt_id", "id") if role in rows][:1]
    if not naming and "method" not in rows and not sheet.holds_votes:
        raise RunError(
            f"{sheet.grid.header_place}: found no column of prompts or ids among "
            f"{', '.join(map(repr, sheet.grid.header[:12]))}. Name it with --column prompt=NAME or --column id=NAME. "
            "If each asset has a column, as in a survey's export, transpose the table first."
        )
    needed = [role for role in ("method", "method_a", "method_b", *naming, "rater", "criterion") if role in rows]
    whole = (rows[needed] != "").all(axis=1)
    whole &= ~each_distinct(rows[[*naming, *needed, "winner"][0]], text_key).isin(_TOTALS)
    aside = pd.Series("", rows.index)
    for role, marks, reason in (("rater", _TOTALS, "it sums up raters"), ("status", _WITHDRAWN, "it was withdrawn")):
        if role in rows:
            aside = aside.mask(each_distinct(rows[role], text_key).isin(marks), reason)

    def lacking(index: int) -> str:
        return next(
            (f"it has no {role}" for role in needed if not rows.at[index, role]), aside[index] or "it is a total"
        )

    inner = whole.loc[whole.idxmax() : whole[::-1].idxmax()]
    if inner.mean() < 0.75:
        first = inner.idxmin()
        raise RunError(f"{rows.at[first, 'place']}: {lacking(first)}, like many rows. Fill that in on every row.")
    whole &= aside == ""
    return rows[whole], [f"{rows.at[index, 'place']}: {lacking(index)}" for index in rows.index[~whole]]


def read_values(
    sheet: RoleTable, *, people: bool, wanted: Sequence[str], raters: Sequence[str] = (), methods: Collection[str] = ()
) -> Observations:
    """A column of numbers may stand for a criterion, for one of `methods`, or among people for a rater."""
    rows, left_out = keyed_rows(sheet)
    cells, header = sheet.cells.loc[rows.index], list(map(one_line, sheet.grid.header))
    for name in raters:
        if name_key(name) not in map(name_key, header):
            raise RunError(f"--raters: {sheet.path}: {unknown('column', name, header)}")
    asked = set(map(name_key, (*wanted, *raters)))
    free = [column for column in cells if column not in sheet.roles.values() or column == sheet.roles.get("value")]
    used = [c for c in free if name_key(header[c]) in asked or _holds_values(header[c], cells[c])]
    if "criterion" in sheet.roles and "value" in sheet.roles:
        used = [sheet.roles["value"]]
    if not used:
        raise RunError(
            f"{sheet.path} has no column of numbers under a one-row header: {', '.join(map(repr, header[:12]))}. "
            "A column of yes and no is read if --ratings or --metrics names it."
        )

    meanings = _meanings([header[column] for column in used], sheet, people, raters, methods)
    # Beside quality_r1 and quality_r2, a column `quality` is their mean.
    by_rater = {name_key(meaning["criterion"]) for meaning in meanings if "rater" in meaning}
    offered = [
        (c, m) for c, m in zip(used, meanings, strict=True) if "rater" in m or name_key(m["criterion"]) not in by_rater
    ]
    used = [column for column, _ in offered]
    # With none wanted, all are read, so that a mistyped name gets a suggestion.
    chosen = [(column, meaning) for column, meaning in offered if _is_wanted(meaning, wanted, sheet)] or offered
    numbers = Numbers(pd.unique(cells[used].to_numpy().ravel()), sheet.grid.decimal_commas)
    pieces = []
    for column, meaning in chosen:
        values = _parsed(cells[column], numbers, header[column], rows["place"])
        piece = rows[values.notna()].assign(value=values.dropna())
        if "criterion" in rows:
            extra = meaning["criterion"] if len({other["criterion"] for other in meanings}) > 1 else ""
            meaning = meaning | {"criterion": piece["criterion"] + (extra and f" {extra}")}
        pieces.append(piece.assign(**meaning))
    frame = pd.concat(pieces)
    if frame.empty:
        raise RunError(f"{sheet.path} holds no values: its cells are empty.")
    left_out += [f"{place}: it has no value" for place in rows["place"].drop(frame.index.unique())]
    return Observations(str(sheet.path), completed(frame), left_out, unused_columns(sheet, used))


def unused_columns(sheet: RoleTable, used: Collection[int] = ()) -> list[str]:
    idle = (column for column in sheet.cells if column not in {*used, *sheet.roles.values()})
    return [one_line(sheet.grid.header[c]) or f"column {c + 1}" for c in idle if sheet.cells[c].any()]


def _holds_values(title: str, cells: pd.Series) -> bool:
    """Mostly numbers, so that one slip is reported and does not hide its column."""
    cells = cells[cells != ""]
    cells = cells[:: 1 + len(cells) // 2000]
    counts = cells.value_counts()
    numeric, blank = (sum(count for cell, count in counts.items() if test(cell)) for test in (is_number, is_blank))
    bookkeeping = not text_key(title) or _BOOKKEEPING.fullmatch(" ".join(words(_CAMEL.sub(" ", title))))
    return bool(numeric) and 2 * numeric >= len(cells) - blank and not bookkeeping


def _meanings(
    titles: list[str], sheet: RoleTable, people: bool, raters: Sequence[str], methods: Collection[str]
) -> list[dict[str, str]]:
    """What each column's title says of its values."""
    plain = "rating" if people else "score"
    if raters:
        named = set(map(name_key, raters))
        return [{"criterion": plain, "rater": t} if name_key(t) in named else {"criterion": t} for t in titles]
    if "method" not in sheet.roles and set(map(method_key, titles)) & set(map(method_key, methods)):
        return [{"criterion": plain, "method": title} for title in titles]
    by_rater = [_BY_RATER.fullmatch(" ".join(words(title))) for title in titles]
    if not people or "rater" in sheet.roles or not any(by_rater):
        return [{"criterion": title} for title in titles]
    return [
        {"criterion": f"{match['before']} {match['after']}".strip() or plain, "rater": match["rater"]}
        if match
        else {"criterion": title}
        for title, match in zip(titles, by_rater, strict=True)
    ]


def _is_wanted(meaning: dict[str, str], wanted: Sequence[str], sheet: RoleTable) -> bool:
    """A column that was not asked for is not read, so a slip in it stops nothing."""
    return not wanted or "criterion" in sheet.roles or name_key(meaning["criterion"]) in map(name_key, wanted)


def _parsed(cells: pd.Series, numbers: Numbers, title: str, places: pd.Series) -> pd.Series:
    def read(cell: str) -> float:
        try:
            return numbers.read(cell)
        except ValueError as error:
            raise RunError(f"{places[cells == cell].iloc[0]}: {cell[:40]!r} under {title!r} {error}.") from None

    return each_distinct(cells, read).astype(float)
