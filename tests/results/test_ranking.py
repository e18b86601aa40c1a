"""The order of the methods, their intervals, and what the tables say of both."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import QUICK_RUN, RED, ball, results, rows, saved, textured_square, write
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import judge3d
from judge3d.core.records import Prompt, Row, Sample, Status
from judge3d.core.signatures import Signature
from judge3d.metrics.selection import built_in_column
from judge3d.report.leaderboard import leaderboard
from judge3d.results.records import MetricRecord, SampleRecord
from judge3d.results.summary import summarise
from judge3d.stats.resampling import mean_interval

RUN = ("run", "--prompts", "p.txt", "--assets", "assets", "--out", "out", *QUICK_RUN, "--json")
GEOMETRY = ("--references", "truth", "--points", "500", "--emd-points", "32")
PENALTY = {"quality": 0.0, "chamfer_l1": None, "fscore@0.01": None, "components": None}
SCORES = st.lists(st.one_of(st.floats(-20, 100, width=16), st.just("missing")), min_size=4, max_size=4)
TABLES = st.fixed_dictionaries({"a": SCORES, "b": SCORES, "c": SCORES})


def summary_of(table, metric):
    """`table` has each method's scores or statuses, a prompt each. The first prompt is a group of its own."""

    def row(method, number, score):
        sample = Sample(method, Prompt(f"prompt {number}", "second" if number else "first"))
        if isinstance(score, str):
            return Row(sample, metric, None if score == "unscored" else PENALTY[metric], Status(score))
        return Row(sample, metric, score, Status.OK)

    listed = [row(method, number, score) for method, scores in table.items() for number, score in enumerate(scores)]
    records = [SampleRecord(scored.sample, {metric: scored}) for scored in listed]
    declared = MetricRecord(metric, Signature.of({metric: 1}), (built_in_column(metric),))
    return summarise(records, [declared], "suite")


def ranks(table, metric):
    return {(result["method"], result["group"]): result["rank"] for result in summary_of(table, metric).results}


@given(TABLES, st.sampled_from(list(PENALTY)), st.sets(st.integers(0, 3), min_size=1), st.none() | st.integers(0, 3))
def test_removing_assets_never_raises_a_methods_rank(table, metric, removed, lost):
    if lost is not None:
        table = table | {"c": [*table["c"][:lost], "unscored", *table["c"][lost + 1 :]]}
    fewer = table | {"a": ["missing" if number in removed else score for number, score in enumerate(table["a"])]}
    before, after = ranks(table, metric), ranks(fewer, metric)
    for group in ("first", "second", "all"):
        assert after["a", group] >= before["a", group]


@pytest.mark.parametrize(("metric", "awful"), [("quality", -15.0), ("chamfer_l1", 1e6), ("fscore@0.01", 0.0)])
@pytest.mark.parametrize("failure", ["missing", "invalid"])
def test_a_failure_is_worse_than_any_delivered_asset(metric, awful, failure):
    found = ranks({"a": [1.0, 1.0, failure], "b": [1.0, 1.0, awful]}, metric)
    assert (found["b", "all"], found["a", "all"]) == (1, 2)


@given(TABLES, st.sampled_from(list(PENALTY)))
def test_renaming_a_method_changes_no_figure(table, metric):
    longer = {method: scores * 4 for method, scores in table.items()}
    renamed = {"z" if method == "a" else method: scores for method, scores in reversed(longer.items())}
    before, after = (results(summary_of(one, metric).to_json(), metric) for one in (longer, renamed))
    for (method, group), result in before.items():
        assert after["z" if method == "a" else method, group] | {"method": method} == result


def test_renaming_a_folder_changes_no_score(cli, fakes):
    write("p.txt", "A red ball\n")
    ball("assets/base/A red ball.ply", (150, 90, 90)), ball("assets/ours/A red ball.ply", RED)
    before = [result["mean"] for result in cli(*RUN).json["results"] if result["method"] == "ours"]
    name = "ours"
    for renamed in ("base_all", "a_red_ball", "all", "0"):
        Path("assets", name).rename(Path("assets", name := renamed))
        assert [result["mean"] for result in cli(*RUN).json["results"] if result["method"] == name] == before


def test_a_method_that_could_not_be_scored_at_all_takes_no_prompts_from_the_others():
    found = ranks({"a": ["unscored"] * 3, "b": [1.0, 2.0, 3.0], "c": [2.0, 3.0, 4.0]}, "quality")
    assert [found[method, "all"] for method in "abc"] == [None, 2, 1]


@pytest.mark.parametrize("metric", ["quality", "fscore@0.01"])
def test_a_failure_counts_on_a_prompt_that_could_not_be_scored_for_another_method(metric):
    table = {"empty": [0.6, 0.6, "invalid"], "honest": [0.5, 0.5, 0.1], "lost": [0.4, 0.4, "unscored"]}
    found = ranks(table, metric)
    assert [found[method, "second"] for method in table] == [3, 1, 2]


def test_without_a_shared_prompt_nobody_is_best():
    summary = summary_of({"a": [1.0, 9.0, "unscored"], "b": [1.0, "unscored", 2.0]}, "quality")
    lines = [line for line in leaderboard(summary)[0].lines if line.group == "second"]
    assert [(line.cells[0].result["rank"], line.cells[0].is_best) for line in lines] == [(None, False)] * 2


def test_a_lost_texture_wins_nothing_and_the_tables_say_so(cli, fakes):
    write("p.txt", "A red ball\nA green ball\n")
    ball("assets/honest/A red ball.ply", RED), ball("assets/honest/A green ball.ply", RED)
    ball("assets/lost/A red ball.ply", (230, 30, 30))
    textured_square("assets/lost/A green ball/model.obj", RED).with_suffix(".mtl").unlink()
    found = results(cli(*RUN, "--metrics", "quality").json, "quality")
    honest, lost = found["honest", "all"], found["lost", "all"]
    assert (honest["mean"] < lost["mean"], honest["rank"], lost["rank"], honest["ranked_on"]) == (True, 1, 2, 1)
    first_line = Path("out/paper/leaderboard.md").read_text().splitlines()[2]
    assert first_line.startswith("| all | honest | **") and f"ranked as {honest['ranked_mean']:.1f} on 1" in first_line
    assert "ranked on the same prompts" in Path("out/paper/leaderboard.tex").read_text()
    assert "<b>honest leads lost" in Path("out/report.html").read_text()


def test_flags_reach_scores_csv_and_the_papers_tables(cli):
    write("p.txt", "A ball\n")
    saved("truth/A ball.ply", trimesh.creation.icosphere(1))
    saved("assets/huge/A ball.ply", trimesh.creation.icosphere(1, 100))
    cli(*RUN, *GEOMETRY, "--metrics", "geometry")
    assert {row["flags"] for row in rows("out")} == {"other_size"}
    for name in ("leaderboard.md", "leaderboard.tex"):
        table = Path("out/paper", name).read_text()
        assert "1 flagged" in table and "other size (the asset and its reference differ much in size)." in table
    assert next(csv.DictReader(Path("out/paper/leaderboard.csv").read_text().splitlines()))["flags"] == "other_size=1"


def test_every_table_counts_a_sample_the_same(cli, new_page):
    write("p.txt", "A ball\nA cloud\n")
    for folder in ("truth", "assets/m"):
        ball(f"{folder}/A ball.ply", RED), saved(f"{folder}/A cloud.ply", np.array(trimesh.creation.box().vertices))
    cli(*RUN, *GEOMETRY, "--metrics", "geometry,health")
    page = new_page(Path("out/report.html").absolute().as_uri())
    assert set(page.locator("td.counts").all_text_contents()) == {"1 ok, 1 unscored"}
    assert page.locator("[name=status] option").all_text_contents() == ["any", "ok (1)", "unscored (1)"]


def test_a_distance_has_the_same_sign_in_a_runs_folder_and_in_its_table(cli):
    write("p.txt", "".join(f"Egg {name}\n" for name in "abcd"))
    for stretch, name in enumerate("abcd", 1):
        saved(f"truth/Egg {name}.ply", trimesh.creation.icosphere(1))
        saved(f"assets/m/Egg {name}.ply", trimesh.creation.icosphere(1).apply_scale((1, 1, stretch)))
    cli(*RUN, *GEOMETRY, "--metrics", "geometry")
    write("people.csv", "method,prompt,rating\n" + "".join(f"m,Egg {name},{5 - n}\n" for n, name in enumerate("abcd")))
    for scores in ("out", "out/scores.csv"):
        found = judge3d.validate(scores, "people.csv", metrics="chamfer_l1")
        assert found["correlations"][0]["spearman"] == pytest.approx(1)


def test_a_report_ranks_a_stored_run_that_has_no_ranks(cli):
    write("p.txt", "A ball\nAn egg\n")
    for place in ("truth/A ball", "truth/An egg", "assets/fewer/A ball"):
        saved(f"{place}.ply", trimesh.creation.icosphere(1))
    for prompt in ("A ball", "An egg"):
        saved(f"assets/honest/{prompt}.ply", trimesh.creation.icosphere(1, 1.1))
    summary = cli(*RUN, *GEOMETRY, "--metrics", "geometry").json
    del summary["counts"]
    newer = ("rank", "ranked_mean", "ranked_on", "flags", "flagged", "floor")
    summary["results"] = [{key: one[key] for key in one if key not in newer} for one in summary["results"]]
    write("out/summary.json", json.dumps(summary))
    assert results(cli("report", "out", "--json").json, "chamfer_l1")["honest", "all"]["rank"] == 1


@pytest.mark.parametrize("sizes", [(6,), (10,), (4, 4, 4), (30,)])
@pytest.mark.parametrize(("draw", "least"), [(stats.norm(1), 0.93), (stats.expon(), 0.91)], ids=["normal", "skewed"])
def test_an_interval_covers_about_95_percent(sizes, draw, least):
    rng = np.random.default_rng(0)
    intervals = (mean_interval([draw.rvs(size, random_state=rng) for size in sizes]) for _ in range(2000))
    assert least <= Counter(low <= 1 <= high for low, high in intervals)[True] / 2000 <= 0.98


def test_an_interval_agrees_with_scipy_on_many_prompts():
    rng = np.random.default_rng(1)
    groups = [rng.normal(50, 20, 100), rng.normal(20, 5, 30)]
    expected = stats.bootstrap(groups, lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2, method="percentile", rng=2)
    assert mean_interval(groups) == pytest.approx(tuple(expected.confidence_interval), abs=0.25)


def test_an_interval_ignores_the_order_and_is_absent_where_it_would_mislead():
    assert mean_interval([[1, 5, 9, 2, 7, 3]]) == mean_interval([[9, 3, 2, 7, 1, 5]]) is not None
    for groups in ([[1, 5, 9, 2, 7]], [[1, 2], list(range(20))], [[4.2] * 20], [[0, 1, 1, 1, 1, 1]]):
        assert mean_interval(groups) is None
