"""`judge3d diff`, on runs of a metric that reads its scores from the assets' sizes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import saved, write
from measured import PROMPTS, Size, run_of
from scipy import stats

import judge3d
from benchmarks.accuracy.diff_rates import Design, failure_rate, simulated_run
from judge3d.core.columns import Column
from judge3d.core.signatures import Signature
from judge3d.decisions.diffing import Guard, diff_runs
from judge3d.metrics.sets import Figure, MeasuredSet, SetMeasurements, SetSize
from judge3d.results.records import MetricRecord
from judge3d.results.sets import SetRecord
from judge3d.stats.jackknife import Estimate
from judge3d.stats.sign_flips import corrected_p_values

pytestmark = pytest.mark.usefixtures("shared_cache")
GOOD = [50, 52, 54, 56, 58, 60, 62, 64]
WORSE = [49, 50, 51, 52, 53, 54, 55, 30]


def findings(result):
    return {(change["method"], change["metric"]): change["finding"] for change in result["changes"]}


def simulated(old, new, **guard):
    """Return the diff of one method's scores, given as arrays of shape (prompts, columns)."""
    runs = (simulated_run(name, np.array(one, float)[None, :, None]) for name, one in (("old", old), ("new", new)))
    return diff_runs(*runs, Guard(**guard))


def test_a_loss_on_every_prompt_fails_and_the_largest_is_listed_first(cli):
    run_of("old", ours=GOOD), run_of("new", ours=WORSE)
    shown = cli("diff", "old", "new")
    assert shown.status == 1
    assert "ours got worse on the height, from 57.0 to 49.2 over 8 prompts." in shown.out
    assert PROMPTS[7] in shown.out.partition("Largest losses")[2].splitlines()[2]
    result = cli("diff", "old", "new", "--json").json
    assert result == judge3d.diff("old", "new")
    assert findings(result) == {("ours", "height"): "worse", ("ours", "width"): "unchanged"}
    assert result["changes"][0]["p_corrected"] == pytest.approx(2 / 2**8)
    assert [loss["loss"] for loss in result["losses"]] == [34, 7, 6, 5, 4, 3, 2, 1]
    assert Path(result["losses"][0]["path"]).is_file()

    assert cli("diff", "old", "old").status == 0
    assert findings(judge3d.diff("new", "old"))["ours", "height"] == "better"
    assert cli("diff", "old", "new", "--metrics", "width").status == 0
    assert cli("diff", "old", "new", "--metrics", "SIZE").status == 1
    assert "Did you mean 'height'?" in cli("diff", "old", "new", "--metrics", "heigth").err


def test_a_rise_is_the_loss_where_lower_is_better():
    run_of("old", ours=GOOD), run_of("new", ours=GOOD, width=3)
    assert findings(judge3d.diff("old", "new"))["ours", "width"] == "worse"
    assert judge3d.diff("new", "old")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("margin", "verdict"),
    [
        ("height=8", "pass"),
        ("height=7,5", "regression"),
        ("height=7,8,width=0", "pass"),
        ("14%", "pass"),
        ("13 %", "regression"),
        (["50%", "height=1"], "regression"),
        ({"height": 8}, "pass"),
        (0, "regression"),
    ],
)
def test_a_mean_loss_of_7_75_within_the_margin_passes(margin, verdict):
    run_of("old", ours=GOOD), run_of("new", ours=WORSE)
    assert judge3d.diff("old", "new", margin=margin)["verdict"] == verdict


def test_one_margin_is_never_taken_for_two_units(cli):
    run_of("old", ours=GOOD), run_of("new", ours=WORSE)
    assert "which have different units" in cli("diff", "old", "new", "--margin", "8").err
    assert cli("diff", "old", "new", "--margin", "8", "--metrics", "height").status == 0
    for typed in ("-1", "nan", "much"):
        assert "--margin takes a loss of 0 or more" in cli("diff", "old", "new", f"--margin={typed}").err


def test_a_shift_in_the_last_digits_is_no_regression():
    old = np.arange(20.0)[:, None]
    assert findings(simulated(old, old - 1e-5)) == {("method0", "score0"): "within margin"}
    assert simulated(old, old - 1e-5, margin=0)["verdict"] == "regression"


def test_one_very_large_loss_does_not_hide_the_others():
    old = np.zeros((20, 1))
    result = simulated(old, old - np.r_[np.arange(1, 20), 1e5][:, None])
    assert result["changes"][0]["high"] > 0
    assert result["verdict"] == "regression"


def test_many_scores_that_fall_together_fail_on_a_small_suite():
    old = np.random.default_rng(0).random((7, 20))
    assert simulated(old, old / 2)["verdict"] == "regression"


@pytest.mark.parametrize("failure", [None, "invalid"])
def test_one_more_missing_or_invalid_asset_is_a_regression(cli, failure):
    run_of("old", ours=GOOD), run_of("new", ours=[*GOOD[:7], failure])
    shown = cli("diff", "old", "new", "--metrics", "width")
    assert shown.status == 1
    assert "ours has more missing or invalid assets: 1 of 8, against 0 of 8 before." in shown.out
    assert PROMPTS[7] in shown.out
    assert cli("diff", "old", "new", "--allow-missing", "1").status == 0
    assert cli("diff", "new", "old").status == 0


@pytest.mark.parametrize(
    ("old_gaps", "new_gaps", "p_value", "verdict"),
    [
        ([0], [0, 1], None, "regression"),
        ([0], [1, 2], 1, "pass"),
        ([0], range(1, 8), 2 * 9 / 2**8, "pass"),
        ([0], range(1, 9), 2 * 10 / 2**9, "regression"),
        (range(1, 9), [0], 2 * 10 / 2**9, "pass"),
    ],
)
def test_failures_that_come_and_go_are_tested_and_others_are_counted(old_gaps, new_gaps, p_value, verdict):
    old, new = np.ones((2, 30, 1))
    old[list(old_gaps)] = new[list(new_gaps)] = np.nan
    result = simulated(old, new)
    assert (result["methods"][0]["failures_p"], result["verdict"]) == (p_value, verdict)
    has_more = len(new_gaps) > len(old_gaps)
    assert any("chance can explain the rise" in note for note in result["notes"]) == (has_more and verdict == "pass")
    assert simulated(old, new, allow_missing=0)["verdict"] == ("regression" if has_more else "pass")


def test_failures_are_compared_as_shares_when_the_seeds_differ():
    run_of("old", ours=[*GOOD[:7], None]), run_of("new", ours=[*([score, score] for score in GOOD[:7]), None])
    result = judge3d.diff("new", "old")
    assert result["methods"][0]["more_failures"] == pytest.approx(1 - 8 / 15)
    result = judge3d.diff("old", "new")
    assert result["verdict"] == "pass"
    assert "more seeds in one run" in result["notes"][0]


def test_an_asset_that_judge3d_cannot_score_leaves_the_guard_undecided(cli):
    run_of("old", ours=GOOD), run_of("new", ours=[*GOOD[:7], "unscored"])
    for pair in (("old", "new"), ("new", "old")):
        shown = cli("diff", *pair, "--json")
        assert (shown.status, shown.json["verdict"]) == (2, "undecided")
        assert shown.json["methods"][0]["more_failures"] == 0
        assert shown.json["changes"][0]["prompts"] == 7
    assert "was not found" in cli("diff", "old", "new").out
    assert cli("diff", "old", "new", "--allow-unscored", "1").status == 0
    run_of("worse", ours=[*WORSE[:7], "unscored"])
    assert cli("diff", "old", "worse").status == 1
    run_of("lost", ours=["unscored"] * 8)
    assert "Nothing of ours could be compared" in cli("diff", "old", "lost", "--allow-unscored", "8").out


def test_a_cost_is_guarded_only_if_it_is_named():
    for out, seconds in (("old", 10), ("new", 20)):
        for prompt in PROMPTS:
            write(f"assets-{out}/ours/{prompt}/seed0.json", f'{{"seconds": {seconds}, "device": "A100"}}')
        run_of(out, ours=GOOD)
    assert judge3d.diff("old", "new")["verdict"] == "pass"
    assert findings(judge3d.diff("old", "new", metrics="cost", margin="10%"))["ours", "seconds@a100"] == "worse"


def test_a_named_metric_that_lost_a_column_leaves_the_guard_undecided():
    for out, device in (("old", "A100"), ("new", "H100")):
        write(f"assets-{out}/ours/{PROMPTS[0]}/seed0.json", f'{{"seconds": 5, "device": "{device}"}}')
        run_of(out, ours=GOOD)
    result = judge3d.diff("old", "new", metrics="cost")
    assert result["verdict"] == "undecided"
    assert result["reasons"][0].startswith("Only old has seconds@a100")
    assert judge3d.diff("old", "new", metrics="faces")["verdict"] == "pass"


def test_unlike_signatures_are_an_error():
    class Newer(Size):
        version = 2

    run_of("old", ours=GOOD), run_of("new", ours=GOOD, metric=Newer())
    with pytest.raises(judge3d.RunError, match=r"measured in another way in old \(size:1.* in new \(size:2"):
        judge3d.diff("old", "new")


def test_a_renamed_method_is_paired_and_a_vanished_one_never_passes(cli):
    run_of("old", base=GOOD, **{"step=1": GOOD}), run_of("new", base=GOOD, **{"step=2": WORSE})
    result = judge3d.diff("old", "new")
    assert findings(result)["step=2", "height"] == "worse"
    assert result["notes"] == ["step=2 is taken for the new version of step=1."]
    assert judge3d.diff("old", "new", method="base")["verdict"] == "pass"
    assert cli("diff", "new", "new", "--pair", "base=step=2").status == 1
    assert "unknown method 'step=3'" in cli("diff", "new", "new", "--pair", "base=step=3").err

    run_of("alone", base=GOOD)
    shown = cli("diff", "old", "alone")
    assert shown.status == 2
    assert "only one of these runs has step=1" in shown.err
    assert judge3d.diff("alone", "old")["notes"] == ["Not compared: step=1, which only old has."]


def test_changed_suites_are_compared_on_the_prompts_that_they_share():
    run_of("old", ours=GOOD), run_of("new", ours=WORSE)
    write("grouped.csv", "prompt,group\n" + "".join(f"{text},easy\n" for text in [*PROMPTS[1:], "A new thing"]))
    judge3d.evaluate("grouped.csv", "assets-new", "regrouped", metrics=[Size()], pictures=False)
    result = judge3d.diff("old", "regrouped", group="easy")
    assert (result["verdict"], result["changes"][0]["prompts"]) == ("regression", 7)
    assert result["methods"][0]["more_failures"] == 0
    assert result["notes"] == [
        f"Not compared: 1 prompt that only old has, such as {PROMPTS[0]!r}.",
        "Not compared: 1 prompt that only regrouped has, such as 'A new thing'.",
    ]


def test_too_few_prompts_for_any_test_are_pointed_out(cli):
    run_of("old", ours=GOOD[:5]), run_of("new", ours=[1] * 5)
    shown = cli("diff", "old", "new")
    assert shown.status == 0
    assert "With 5 prompts, no loss in a score could be told from chance" in shown.out
    assert shown.out.endswith("The scores could not be tested.\n")
    assert not judge3d.diff("old", "new")["enough_prompts"]
    noise = np.random.default_rng(0).random((2, 7, 20))
    assert "a loss in only one of them may go unseen" in simulated(*noise)["notes"][0]


def test_without_prompts_a_name_that_is_gone_is_missing_and_other_names_are_another_data_set():
    run_of("old", ours=GOOD, has_prompts=False), run_of("new", ours=GOOD[:7], has_prompts=False)
    assert judge3d.diff("old", "new")["reasons"] == [
        "ours has more missing or invalid assets: 1 of 8, against 0 of 8 before."
    ]
    for number in range(8):
        saved(f"others/ours/other{number}.ply", trimesh.creation.box((1, 1, 2 + number)))
    judge3d.evaluate(None, "others", "other", metrics=[Size()], pictures=False)
    result = judge3d.diff("old", "other")
    assert (result["verdict"], result["changes"][0]["test"]) == ("regression", "mann-whitney")


def test_a_distance_between_sets_is_tested_by_its_jackknife():
    columns = (Column("kernel", "lower", of_set=True), Column("frechet", "lower", of_set=True, biased_by_size=True))
    metric = MetricRecord("distances", Signature.of({"distances": 1}), columns)
    rng = np.random.default_rng(0)

    def run(name, distance):
        figure = Figure(Estimate(distance, {"pool": rng.normal(0, 0.001, 20).tolist()}, 20))
        measured = MeasuredSet(SetSize(20, 20, 160), {"kernel": figure, "frechet": figure})
        record = SetRecord(metric, SetMeasurements("references", measured.size, methods={"method0": measured}))
        return replace(simulated_run(name, np.ones((1, 20, 1, 1))), sets=[record])

    result = diff_runs(run("old", 0.1), run("new", 0.2), Guard(["distances"]))
    assert findings(result) == {("method0", "kernel"): "worse", ("method0", "frechet"): "not tested"}
    assert diff_runs(run("old", 0.1), run("new", 0.101), Guard())["verdict"] == "pass"


def test_run_folders_of_the_first_release_are_compared(cli):
    for name in ("old", "new"):
        shutil.copytree(Path(__file__).parents[1] / "e2e" / "first_release" / "run", name)
    assert cli("diff", "old", "new", "--metrics", "quality,health").status == 0
    result = judge3d.diff("old", "new", pair={"ours": "baseline"}, metrics="quality,chamfer_l1")
    assert result["verdict"] == "regression"
    assert {change["metric"]: change["higher_is_better"] for change in result["changes"]} == {
        "quality": True,
        "chamfer_l1": False,
    }


@pytest.mark.parametrize("prompts", [9, 40])
def test_the_correction_of_one_test_or_of_its_copies_is_that_test(prompts):
    differences = np.random.default_rng(1).normal(0.3, size=(prompts, 1))
    expected = stats.wilcoxon(differences[:, 0]).pvalue
    assert corrected_p_values(np.tile(differences, 3)) == pytest.approx(
        [expected] * 3, abs=1e-9 if prompts == 9 else 0.01
    )


@pytest.mark.parametrize(
    ("design", "pairs"),
    [
        (Design(prompts=20), 200),
        (Design(prompts=40, failing=0.2), 80),
        (Design(prompts=12, scores=6, methods=3), 80),
        (Design(prompts=60, scores=3, noise="skewed", seeds=(1, 4)), 80),
    ],
)
def test_noise_alone_fails_at_most_one_pair_in_twenty(design, pairs):
    assert failure_rate(design, pairs, seed=0) <= 0.05


def test_a_real_loss_in_one_score_of_many_is_found():
    assert failure_rate(Design(scores=6, loss=15), pairs=20, seed=0) >= 0.9
