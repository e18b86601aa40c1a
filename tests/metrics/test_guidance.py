"""The metric guidance, which scores 2D images of the prompts so that they can be correlated with quality."""

from pathlib import Path

import pytest
from builders import ball, png, rows, write

from tests.metrics.eggs import RUN

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--metrics", "guidance"), "--guidance"), (("--guidance", "truth"), "found no image")],
)
def test_guidance_without_images_stops_the_run(cli, options, message):
    result = cli(*RUN, *options)
    assert result.status == 2
    assert message in result.err


def test_2d_scores_are_correlated_with_each_methods_quality_by_group(cli):
    lines = [f"{group},A red ball {number}\n" for number, group in enumerate("aaabbb")]
    write("suite.csv", "group,prompt\n" + "".join(lines))
    for number in range(6):
        ball(f"assets/follows/A red ball {number}.ply", (100 + 30 * number, 0, 0))
        ball(f"assets/opposes/A red ball {number}.ply", (250 - 30 * number, 0, 0))
        # An image is either named after its prompt, or lies in a folder that is.
        ending = "_0.png" if number % 2 == 0 else "/7.PNG"
        write(f"flat/a_red_ball_{number}{ending}", png((100 + 30 * number, 0, 0)))
    Path("assets/opposes/A red ball 0.ply").unlink()
    summary = cli(*RUN, "--prompts", "suite.csv", "--metrics", "quality", "--guidance", "flat").json
    correlations = {(row["method"], row["group"]): (row["n"], row["spearman"]) for row in summary["guidance"]}
    assert correlations == {
        ("follows", "a"): (3, pytest.approx(1)),
        ("follows", "b"): (3, pytest.approx(1)),
        ("follows", "all"): (6, pytest.approx(1)),
        ("opposes", "a"): (2, None),
        ("opposes", "b"): (3, pytest.approx(-1)),
        ("opposes", "all"): (5, pytest.approx(-1)),
    }
    assert float(rows("out")[1]["score"]) == pytest.approx(100 * (100 - 100 / 3) / 255 + 10)
