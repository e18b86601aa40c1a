"""Joining people's own tables with a run whose prompts are pictures. Every rating here is made up."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import saved, write
from picture_prompts import COLOURS, colour_shown, photo, two_pictures_with_one_text

import judge3d
from judge3d.core.errors import RunError
from judge3d.validation import pictures

# The first two names are alike as texts, and the last two pictures have the same text.
NAMES = ("1-11", "11-1", "chair")
TEXTS = ("A lamp", "chair", "chair")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Return a run in which the assets have one, two and three components."""
    root = tmp_path_factory.mktemp("pictures")
    for index, (name, colour) in enumerate(zip(NAMES, COLOURS.values(), strict=True)):
        photo(root / f"{name}.png", colour)
        boxes = [trimesh.creation.box().apply_translation(2 * place * np.eye(3)[0]) for place in range(index + 1)]
        saved(root / f"assets/ours/{name}.ply", trimesh.util.concatenate(boxes))
    lines = [f"{text},{name}.png\n" for text, name in zip(TEXTS, NAMES, strict=True)]
    suite = write(root / "suite.csv", "prompt,image\n" + "".join(lines))
    judge3d.evaluate(suite, root / "assets", root / "run", metrics="health", pictures=False, cache=root / "cache")
    return root / "run"


def validate(run, columns, ratings=(3, 2, 1)):
    rows = zip(3 * ["ours"], *columns.values(), map(str, ratings), strict=True)
    write("ratings.csv", "\n".join(map(",".join, [("method", *columns, "quality"), *rows])))
    return judge3d.validate(run, "ratings.csv", "out", metrics="components")


@pytest.mark.parametrize(
    "columns",
    [
        {"prompt": NAMES},
        {"id": NAMES},
        {"object": NAMES},
        {"prompt": [f"{name}.png" for name in NAMES]},
        {"image": [f"inputs\\{name}.PNG" for name in NAMES]},
        {"prompt": TEXTS, "id": NAMES},
        {"text": TEXTS, "image": [f"{name}.png" for name in NAMES]},
    ],
)
def test_a_table_may_name_a_picture_in_any_way(run, columns, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PICTURES", 0)
    result = validate(run, columns)
    assert (result["matching"]["assets"], result["matching"]["prompts"]) == (3, 3)
    assert result["correlations"][0]["spearman"] == pytest.approx(1)


def test_a_text_that_several_pictures_have_is_refused():
    two_pictures_with_one_text()
    judge3d.evaluate("suite.csv", "assets", "run", metrics="health", pictures=False)
    write("ratings.csv", "method,prompt,quality\nrival,A ball,1\n")
    with pytest.raises(RunError, match="line 2: 'A ball' could mean 2 of the input pictures"):
        judge3d.validate("run", "ratings.csv")


def test_the_page_shows_the_input_of_each_disagreement(run, new_page):
    validate(run, {"prompt": NAMES}, ratings=(1, 2, 3))
    page = new_page(Path("out/validation.html").resolve().as_uri())
    for name, colour in (("1-11", "red"), ("chair", "blue")):
        assert colour_shown(page.locator("figure", has_text=name).locator(".input svg")) == colour


def test_a_lost_input_is_warned_of_and_its_asset_is_still_shown(run, caplog):
    copy = shutil.copytree(run, "copy", ignore=shutil.ignore_patterns("attachments"))
    validate(copy, {"prompt": NAMES}, ratings=(1, 2, 3))
    assert "the copy of chair is no longer in copy/attachments" in caplog.text
    page = Path("out/validation.html").read_text()
    assert "No input picture" in page
    assert '<image id="picture-' in page
