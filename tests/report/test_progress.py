"""Scores over checkpoints, in a report of several runs."""

from pathlib import Path

import pytest
import trimesh
from builders import saved, write

from judge3d import evaluate, make_report

pytestmark = pytest.mark.usefixtures("shared_cache")


def run(name, **pieces_by_method):
    """Each method's first mesh has the given number of pieces, and each further mesh has one more."""
    write("prompts.txt", "".join(f"Stack {letter}\n" for letter in "abcdef"))
    for method, pieces in pieces_by_method.items():
        for index, letter in enumerate("abcdef"):
            boxes = [trimesh.creation.box().apply_translation((0, 0, 2 * z)) for z in range(pieces + index)]
            saved(f"assets-{name}/{method}/Stack {letter}.ply", trimesh.util.concatenate(boxes))
    evaluate("prompts.txt", f"assets-{name}", name, metrics="health", pictures=False)
    return name


def test_each_score_is_drawn_over_the_runs_in_the_order_given(new_page):
    runs = [run("early", ours=5, baseline=2), run("middle", ours=3, baseline=2), run("late", ours=1)]
    page = new_page(Path(make_report(runs, "all")["report"]).absolute().as_uri())
    page.get_by_text("More scores over checkpoints").click()
    chart = page.locator("#checkpoints svg", has_text="connected components")
    boxes = [point.bounding_box() for point in chart.locator(".point").all()]
    (x0, y0), (x1, y1), (x2, y2) = ((box["x"], box["y"] + box["height"] / 2) for box in boxes)
    assert x0 < x1 < x2 and y0 < y1 < y2 and y1 == pytest.approx((y0 + y2) / 2, abs=0.5)
    level = chart.locator(".series [stroke-dasharray]").bounding_box()
    assert level["y"] + level["height"] / 2 == pytest.approx((y1 + y2) / 2, abs=0.5)
    assert chart.locator(".interval").count() == 3
    assert [text for text in chart.locator("text").all_text_contents() if text in runs] == runs
    assert Path("all/paper/checkpoints-components.svg").is_file() and not page.errors


def test_only_versions_of_one_method_are_joined_by_a_line():
    make_report([run("a", step100=3), run("b", step200=1)], "steps")
    assert Path("steps/paper/checkpoints-components.svg").read_text().count('class="point"') == 2
    make_report(["a", run("c", other=1)], "rivals")
    assert not list(Path("rivals/paper").glob("checkpoints-*"))
