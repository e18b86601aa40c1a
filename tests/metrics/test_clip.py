"""The metric clip, which compares an asset's views with its prompt, with the other prompts and with each other."""

import pytest
from builders import results

from tests.metrics.eggs import RUN, statuses

pytestmark = pytest.mark.usefixtures("study")


def test_clip_score_and_r_precision_among_the_whole_suite(cli, fakes):
    summary = cli(*RUN, "--metrics", "clip").json
    assert results(summary, "r_precision")["near", "all"]["mean"] == 1
    assert results(summary, "r_precision")["far", "all"]["mean"] == pytest.approx(1 / 3)
    assert results(summary, "clip_score")["near", "all"]["mean"] == pytest.approx(99.7, abs=0.3)
    assert results(summary, "view_consistency")["far", "all"]["mean"] == pytest.approx(1, abs=1e-3)

    fakes.taken()
    limited = cli(*RUN, "--metrics", "clip,diversity", "--limit", "1").json
    assert limited["signatures"]["r_precision"] == summary["signatures"]["r_precision"]
    assert fakes.taken() == {}
    assert statuses("spread") == [("unscored", False)] * 2
