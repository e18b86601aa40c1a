"""The demo's assets and last lines. tests/e2e/test_real_models.py runs it with real models."""

import numpy as np
import pytest
from builders import rows

from judge3d.api.demo.findings import findings
from judge3d.api.demo.methods import METHODS
from judge3d.api.demo.objects import OBJECTS
from judge3d.stats.significance import compare_paired

NAMES = [method.__name__ for method in METHODS]


def summary_of(prompts=None, **means):
    """Return a summary with the run's own tests, of scores that scatter a little around each method's mean."""
    rng = np.random.default_rng(0)
    summary = {"results": [], "comparisons": []}
    for metric, by_method in means.items():
        noise = rng.normal(0, 1, (prompts or len(OBJECTS), len(NAMES)))
        scores = by_method + noise - noise.mean(axis=0)
        cell = {"metric": metric, "group": "all"}
        summary["results"] += [
            cell | {"method": name, "mean": mean} for name, mean in zip(NAMES, by_method, strict=True)
        ]
        summary["comparisons"] += [cell | pair for pair in compare_paired([scores], NAMES)]
    return summary


def test_the_prompts_are_enough_for_a_verdict_and_one_fewer_is_not():
    assert findings(summary_of(overall=(70, 50, 10))) == [
        "The overall score ranks careful (70.0), then painted (50.0), then sloppy (10.0). "
        "Over 7 prompts, each gap is unlikely to be chance."
    ]
    assert findings(summary_of(len(OBJECTS) - 1, overall=(70, 50, 10)))[0].endswith("cannot be told apart.")


def test_the_ranking_follows_the_results():
    (line,) = findings(summary_of(overall=(50, 50.1, 80)))
    assert "ranks sloppy (80.0), then painted (50.1), then careful (50.0)" in line
    assert line.endswith("7 prompts, careful and painted cannot be told apart.")


@pytest.mark.parametrize(
    ("means", "is_missed"),
    [
        ({"quality": (58, 58, 30), "shape": (80, 50, 10)}, True),
        ({"quality": (50, 70, 30), "shape": (80, 50, 10)}, True),
        ({"quality": (58, 58, 30), "alignment": (70, 50, 30), "shape": (80, 50, 10)}, False),
        ({"quality": (58, 58, 30), "shape": (50, 80, 10)}, False),
        ({"quality": (58, 58, 30)}, False),
        ({"shape": (80, 50, 10)}, False),
    ],
)
def test_t3bench_is_said_to_miss_the_dents_only_if_it_did_and_another_score_did_not(means, is_missed):
    text = "\n".join(findings(summary_of(**means)))
    assert ("T3Bench's scores miss" in text) == is_missed
    for metric, (careful, painted, _) in means.items():
        verdict = "shows" if careful > painted else "does not show"
        assert f"{metric} is {painted:.1f} against {careful:.1f}, which {verdict} that" in text


def test_every_asset_is_read_and_other_metrics_get_no_findings(cli, monkeypatch):
    monkeypatch.setattr("judge3d.pipeline.run.draw_pictures", lambda job, cases, progress: list(cases))
    result = cli("demo", "--metrics", "health")
    assert [row["status"] for row in rows("runs/demo") if row["metric"] == "watertight"] == ["ok"] * 21
    assert (result.status, "What to see" in result.out) == (0, False)
