"""What the report says and plots of scores against costs."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from judge3d.core.columns import Column, points_column
from judge3d.core.records import Prompt, Row, Sample, Status
from judge3d.core.signatures import Signature
from judge3d.report import Contents, report_files
from judge3d.report.leaderboard import leaderboard
from judge3d.report.trade_offs import trade_offs
from judge3d.results.records import MetricRecord, SampleRecord
from judge3d.results.summary import summarise

STEADY = np.linspace(0, 1, 12)
ERRATIC = np.array([30, -9, -8, -7, 6, -5, 4, 3, -2, 1, -1, 2])


def contents_of(**methods):
    """Each method has a score or a cost for 12 prompts, by the column's name."""
    names = sorted({name for values in methods.values() for name in values} - {"points"})
    costs = [Column(name, "lower", title=f"{name.replace('@', ' on ')} (u)", is_cost=True) for name in names]
    metrics = [
        MetricRecord("points", Signature.of({"points": 1}), (points_column("points"),)),
        MetricRecord("bill", Signature.of({"bill": 1}), tuple(costs)),
    ]
    records = []
    for method, values in methods.items():
        for index in range(12):
            sample = Sample(method, Prompt(f"prompt {index}"))
            rows = {name: Row(sample, name, None, Status.INAPPLICABLE, "unknown") for name in names}
            known = {name: float(column[index]) for name, column in values.items() if index < len(column)}
            rows |= {name: Row(sample, name, value, Status.OK) for name, value in known.items()}
            records.append(SampleRecord(sample, rows))
    return Contents("suite", summarise(records, metrics, "suite/12@0"), records)


def said(ours, theirs):
    (sentences,) = trade_offs(contents_of(ours={"points": 60 + STEADY, **ours}, theirs=theirs).summary)
    return sentences


def test_a_method_that_wins_each_test_is_ahead_on_every_axis():
    cheap, dear = {"seconds@a": 1 + STEADY}, {"points": 40 + STEADY, "seconds@a": 9 + STEADY}
    assert said(cheap, dear) == "ours is ahead of theirs on every axis: points and seconds on a."


def test_a_better_score_at_a_higher_cost_is_a_trade_off():
    assert said({"memory": 9 + STEADY}, {"points": 40 + STEADY, "memory": 1 + STEADY}) == (
        "Between ours and theirs there is a trade-off: ours is ahead on points, while theirs is ahead on memory."
    )


def test_a_better_mean_that_could_be_chance_decides_nothing():
    assert said({"memory": 20 + STEADY}, {"points": 40 + STEADY, "memory": 20 + STEADY + ERRATIC}) == (
        "ours is ahead of theirs on points. They cannot be told apart on memory."
    )
    assert said({"memory": 9 + STEADY}, {"points": 60 + STEADY - ERRATIC, "memory": 1 + STEADY}) == (
        "theirs is ahead of ours on memory. They cannot be told apart on points."
    )


@pytest.mark.parametrize(
    ("their_costs", "caveat"),
    [
        ({"seconds@b": 9 + STEADY}, "Their times are not from the same device, and are not compared."),
        ({"seconds": 9 + STEADY}, "Their times are not from the same device, and are not compared."),
        ({}, "They cannot be compared on seconds on a, which is not known for both."),
    ],
)
def test_an_axis_that_cannot_be_compared_is_named(their_costs, caveat):
    sentences = said({"seconds@a": 1 + STEADY}, {"points": 40 + STEADY, **their_costs})
    assert sentences == f"ours is ahead of theirs on points. {caveat}"


def test_times_for_different_prompts_are_not_blamed_on_the_device():
    summary = contents_of(**{name: {"points": STEADY, "seconds@a": 1 + STEADY} for name in "ab"}).summary
    (sentences,) = trade_offs(replace(summary, comparisons=[p for p in summary.comparisons if p["metric"] == "points"]))
    assert sentences.endswith("They cannot be compared on seconds on a, which is not known for both.")


def test_times_without_a_device_come_with_a_caveat():
    assert "No device is stated" in said({"seconds": 1 + STEADY}, {"points": 40 + STEADY, "seconds": 9 + STEADY})


def test_one_unknown_time_does_not_make_a_slower_method_the_best():
    slower = {name: {"points": 60 + STEADY, "seconds": time + STEADY} for name, time in (("slow", 9), ("slowest", 99))}
    contents = contents_of(fast={"points": 40 + STEADY, "seconds": (1 + STEADY)[:-1]}, **slower)
    cells = [line.cells[0] for line in leaderboard(contents.summary)[1].lines]
    assert [(cell.result["method"], cell.notes[1:]) for cell in cells if cell.is_best] == [("fast", ["unknown for 1"])]


def test_the_chart_puts_each_method_at_its_cost_and_score():
    contents = contents_of(
        **{"<fast>": {"points": [40] * 12, "seconds": [1] * 12}},
        middle={"points": [60] * 12, "seconds": [10] * 12},
        slow={"points": [80] * 12, "seconds": [100] * 12},
        untimed={"points": [50] * 12},
    )
    files = report_files(contents)
    svg = ElementTree.fromstring(files["paper/cost-seconds.svg"])
    places = {
        series[0].text: [float(number) for number in re.findall(r"[\d.]+", series[-1].get("transform"))]
        for series in svg.findall("{*}g[@class='series']")
    }
    assert list(places) == ["<fast>", "middle", "slow"]
    fast, middle, slow = map(np.array, places.values())
    assert middle == pytest.approx((fast + slow) / 2, abs=0.1) and fast[0] < slow[0] and fast[1] > slow[1]
    text = " ".join(" ".join(svg.itertext()).split())
    assert "log scale" in text and "no such figure for untimed" in text
    assert b"Between slow and middle there is a trade-off" in files["report.html"]
