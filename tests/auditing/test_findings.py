"""The counting, on scores that are given."""

from types import SimpleNamespace

import numpy as np
import pytest

from judge3d.auditing.changes import CHANGES, ORIGINAL, PREPARED
from judge3d.auditing.copies import Copy
from judge3d.auditing.findings import compare_column, share_interval
from judge3d.auditing.other_prompts import unrelated_prompt
from judge3d.core.columns import Column
from judge3d.core.records import Prompt, Row, Status
from judge3d.metrics.base import Needs
from judge3d.metrics.selection import built_in_class


def compared(assets, better="higher"):
    """Each asset has its original's score, its prepared copy's, and those of its weak and its strong holes."""
    versions = [(ORIGINAL, None), (PREPARED, None), (CHANGES["holes"], "weak"), (CHANGES["holes"], "strong")]
    copies, rows = [], []
    for number, scores in enumerate(assets):
        for (change, strength), score in zip(versions, scores, strict=True):
            copies.append(Copy(number, change, strength, None, None if change == ORIGINAL else "an asset"))
            rows.append(score if isinstance(score, Row) else Row(None, "x", score, Status.OK))
    return compare_column(Column("x", better), SimpleNamespace(name="x", needs=Needs()), "", copies, rows)


@pytest.mark.parametrize(("better", "sign"), [("higher", 1), ("lower", -1)])
def test_a_drop_counts_beyond_a_tenth_of_the_deviation_between_originals(better, sign):
    findings, scores = compared(sign * np.array([[40, 30, 29.1, 28.9], [50, 50, 51.1, 40], [60, 90, 89, 80]]), better)
    assert (findings["deviation"], findings["threshold"]) == (10, 1)
    verdicts = [score["verdict"] for index, score in enumerate(scores) if index % 4 > 1]
    assert verdicts == ["missed", "noticed", "rewarded", "noticed", "missed", "noticed"]
    assert [found["share"] for found in findings["strengths"].values()] == [0, 1]
    assert findings["damage"]["mean_drop"] == pytest.approx(21.9 / 6)
    assert findings["changes"]["holes"]["grows"]


def test_without_spread_any_drop_counts_but_not_rounding():
    findings, _ = compared([[50, 50, 50 - 1e-6, 49.99]])
    assert (findings["deviation"], findings["damage"]["beyond"], findings["damage"]["interval"]) == (None, 1, None)


def test_a_penalty_or_a_baseline_without_a_score_counts_neither_way():
    penalty, unscored = Row(None, "x", 0.0, Status.INVALID), Row(None, "x", None, Status.UNSCORED)
    findings, _ = compared([[50, 50, penalty, 50], [60, unscored, 0, 0]])
    assert [findings["damage"][key] for key in ("scored", "unscored", "beyond")] == [1, 3, 0]
    assert findings["changes"]["holes"]["grows"] is None


def test_growth_is_judged_on_assets_that_have_every_strength():
    unscored = Row(None, "x", None, Status.UNSCORED)
    findings, _ = compared([[50, 50, 40, 45], [90, 90, unscored, 0]])
    assert findings["changes"]["holes"]["grows"] is False


def test_the_interval_resamples_assets_and_not_copies():
    assets = np.repeat(np.arange(8), 40)
    low, high = share_interval(assets, assets < 4)
    assert low <= 0.25 and high >= 0.75
    assert share_interval(assets, assets >= 0) == pytest.approx([0.025 ** (1 / 8), 1])
    assert share_interval(assets, assets < 0) == pytest.approx([0, 1 - 0.025 ** (1 / 8)])


def test_metrics_declare_what_they_are_not_meant_to_notice():
    def hidden_from(name):
        return {change.name for change in CHANGES.values() if change.is_hidden_from(built_in_class(name))}

    assert hidden_from("shape") == hidden_from("health") == {"blank_back", "blur", "stripes", "another_prompt"}
    assert hidden_from("appearance") == {"another_prompt"}
    assert hidden_from("overall") == set()


@pytest.mark.parametrize(
    ("own", "related", "unrelated"),
    [
        ("A DSLR photo of a red fox", ["Two foxes", "a red car", "a photo"], "a DSLR photo of a teapot"),
        ("a wooden pony", ["ponies", "A chair of wood"], "a kettle"),
        ("一只红色的狐狸", ["雪中的狐狸"], "木头椅子"),
    ],
)
def test_another_prompt_is_really_different(own, related, unrelated):
    suite = [Prompt(text) for text in (own, *related)]
    assert unrelated_prompt(suite[0], suite, 0) is None
    assert unrelated_prompt(suite[0], [*suite, Prompt(unrelated)], 0).text == unrelated
