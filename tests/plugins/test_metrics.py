"""Metrics that users bring as objects."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import RED, ball, results, rows, saved, textured_square, write

import judge3d
from judge3d.plugins import Column, Needs, Outcome, PerAssetMetric

SHAPE_ALONE = {"colour": False, "upright": False, "prompt": False}
measured = []


class Area(PerAssetMetric):
    name = "area"
    version = 1
    needs = Needs(**SHAPE_ALONE)
    columns = (Column("area", better="lower", title="the surface area"),)
    sentence = "Area is the sum of the faces' areas."

    def measure(self, asset):
        measured.append(asset)
        return asset.mesh().area


def variant(measure=Area.measure, **declarations):
    """Return an Area with another `measure`, or other declarations."""
    return type("Variant", (Area,), {"measure": measure, **declarations})()


@pytest.fixture(autouse=True)
def boxes(workplace):
    measured.clear()
    write("suite.txt", "A box\nA crate\nA chest\n")
    for size, prompt in enumerate(("A box", "A crate", "A chest"), 1):
        for folder, scale in {"assets/small": 1, "assets/large": 2, "truth": 1}.items():
            saved(f"{folder}/{prompt}.ply", trimesh.creation.box([size * scale] * 3))


def run(*metrics, **options):
    return judge3d.evaluate("suite.txt", "assets", "out", metrics=list(metrics), pictures=False, **options)


def test_a_metric_of_shape_needs_no_up_axis_and_is_ranked_in_its_own_direction(fakes):
    summary = run(Area, **fakes.in_every_role)
    by_method = results(summary, "area")
    assert (by_method["small", "all"]["mean"], by_method["small", "all"]["rank"]) == (pytest.approx(28), 1)
    assert (summary["orientations"], fakes.calls) == ([], {})
    assert summary["signatures"] == {"area": "area:1|read:reader=4,up=format|code:class=Area"}
    assert summary["settings"]["metrics"] == ["area"]


@pytest.mark.parametrize("others", [[], ["quality"]])
def test_a_metric_of_shape_survives_a_lost_texture_whatever_runs_beside_it(fakes, others):
    Path("assets/small/A box.ply").unlink()
    textured_square("assets/small/A box.obj", RED, reference="lost.png")
    run(Area(), "health", *others, method="small", limit=1, level=0, fov=60, **fakes.in_every_role)
    by_column = {row["metric"]: row for row in rows("out")}
    assert (by_column["area"]["status"], float(by_column["area"]["score"])) == ("ok", 4)
    assert (by_column["components"]["status"], by_column["components"]["flags"]) == ("ok", "")
    for name in others:
        assert (by_column[name]["status"], by_column[name]["score"]) == ("unscored", "")
        assert "lost.png" in by_column[name]["reason"]


def test_a_metric_that_needs_references_gets_them_and_is_refused_without():
    ratio = variant(
        lambda _, asset: asset.mesh().area / asset.reference_mesh().area, needs=Needs(**SHAPE_ALONE, references=True)
    )
    means = {method: result["mean"] for (method, _), result in results(run(ratio, references="truth"), "area").items()}
    assert means == pytest.approx({"large": 4, "small": 1})
    rescaled = run(ratio, references="truth", normalize="separate")
    assert results(rescaled, "area")["large", "all"]["mean"] == pytest.approx(1)
    with pytest.raises(judge3d.RunError, match="the metric area needs references"):
        run(ratio)


def test_a_metric_may_look_at_views_and_read_the_prompt():
    def measure(_, asset):
        return np.asarray(asset.views(2)[0])[256, 256, 0] + len(asset.prompt)

    looking = variant(measure, needs=Needs(views=True))
    path = ball("a.ply", RED)
    scored = [judge3d.score(path, prompt, metrics=looking, up="z") for prompt in ("A", "A ball")]
    assert scored[1]["scores"]["area"] - scored[0]["scores"]["area"] == 5
    assert "render:protocol=standard/4" in scored[0]["signatures"]["area"]


def with_attribute(metric, **attributes):
    vars(metric).update(attributes)
    return metric


class Twice(Area):
    factor = 2

    def measure(self, asset):
        return self.factor * super().measure(asset)


class Thrice(Twice):
    factor = 3


class Scaled(Area):
    def __init__(self, factor, fingerprint=None):
        self.factor = factor
        self.fingerprint = fingerprint

    def measure(self, asset):
        return self.factor * super().measure(asset)


@pytest.mark.parametrize(
    ("metrics", "values", "times"),
    [
        ([Area(), Area()], [6, 6], 1),
        ([Area(), variant(version=2)], [6, 6], 2),
        ([variant(version=PerAssetMetric.version)] * 2, [6, 6], 2),
        ([Scaled(1), Scaled(2)], [6, 12], 2),
        ([Scaled(1, "1"), Scaled(2, "2"), Scaled(1, "1")], [6, 12, 6], 2),
        ([variant(version=None, fingerprint="same")] * 2, [6, 6], 2),
        ([Twice(), Thrice(), with_attribute(Twice(), factor=4)], [12, 18, 24], 3),
    ],
    ids=["same", "new version", "no version", "unstated options", "stated options", "fingerprint alone", "attributes"],
)
def test_a_result_is_cached_only_under_all_that_could_change_it(metrics, values, times):
    scored = [judge3d.score("truth/A box.ply", metrics=metric) for metric in metrics]
    assert [result["scores"]["area"] for result in scored] == pytest.approx(values)
    assert len(measured) == times


def test_a_report_and_a_validation_need_no_code_of_the_metric(cli):
    run(Area())
    Path("out/paper/methods.txt").unlink()
    assert "area \u2193" in cli("report", "out").out
    assert Area.sentence in Path("out/paper/methods.txt").read_text()
    assert "small leads large on the surface area" in Path("out/report.html").read_text()
    ratings = [f"{row['method']},{row['prompt']},{300 - float(row['score'])}\n" for row in rows("out")]
    write("people.csv", "method,prompt,overall\n" + "".join(ratings))
    for scores in ("out", "out/scores.csv"):
        validation = judge3d.validate(scores, "people.csv", scale="0-300")
        assert (validation["lower_is_better"], validation["correlations"][0]["spearman"]) == (
            ["area"],
            pytest.approx(1),
        )


def test_several_columns_flags_and_evidence_reach_the_result():
    outcome = Outcome(parts={"wide": np.float32(2)}, flags=("open_mesh",), evidence={"sides": (1, 2)})
    columns = [Column("wide", "higher"), Column("tall", "higher")]
    details = judge3d.score("truth/A box.ply", metrics=variant(lambda *_: outcome, columns=columns))["details"]
    assert details["wide"] == {"score": 2, "status": "ok", "reason": "", "flags": ["open_mesh"], "sides": [1, 2]}
    assert (details["tall"]["score"], details["tall"]["status"]) == (None, "unscored")


def test_nan_and_an_asset_that_is_no_mesh_are_unscored_and_not_blamed_on_the_method():
    saved("assets/small/A box.ply", np.random.default_rng(0).normal(size=(50, 3)))
    assert run(Area(), limit=1)["unscored"] == 1
    assert "area needs a mesh, and the asset is made of points" in [row["reason"] for row in rows("out")]
    assert run(variant(lambda *_: np.nan, version=2), limit=1)["unscored"] == 2


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (variant(lambda *_: 1 / 0), r"large / A box, the metric area failed \(ZeroDivisionError"),
        (variant(lambda _, asset: len(asset.prompt)), r"must declare Needs\(prompt=True\)"),
        (variant(lambda _, asset: asset.views()), r"must declare Needs\(views=True\)"),
        (variant(lambda _, asset: asset.reference), r"must declare Needs\(references=True\)"),
        (variant(lambda *_: {"aera": 1}), "'aera', which is not among its `columns`"),
        (variant(lambda *_: None), "must return a number"),
        (variant(lambda *_: Outcome(1.0, evidence={"status": "ok"})), "'status' in its evidence"),
        (
            variant(lambda *_: Outcome(1.0, evidence={"sides": np.ones(3)})),
            "writing the evidence of the metric area as JSON failed",
        ),
        (variant(columns=[Column("area", "lower", bounds=(0, 1))]), "outside its `bounds`"),
        (variant(columns=["area"]), "needs `columns`"),
        (variant(columns=[Column("../area", "lower")]), "has a column named '../area'"),
        (variant(columns=[Column("components", "lower")]), "declared by the metric health, and again by area"),
        (variant(columns=[Column("area", "higher", penalises_failures=True)]), "only if `bounds` start at 0"),
        (variant(needs=Needs(models=("scorer",))), "may declare only"),
        (variant(fingerprint=property(lambda _: {}["step"])), "reading the fingerprint of the metric area failed"),
        (variant(name="quality"), "judge3d's own metric 'quality'"),
        (lambda asset: 1.0, "must be a subclass of judge3d.plugins.PerAssetMetric"),
    ],
)
def test_a_mistake_in_a_metric_stops_the_run_by_name(metric, message):
    with pytest.raises(judge3d.RunError, match=message):
        run("health", metric, limit=1)
    assert not Path("out/scores.csv").exists()


def test_nan_in_one_column_leaves_the_others():
    columns = [Column("wide", "higher"), Column("tall", "higher")]
    metric = variant(lambda *_: {"wide": 2, "tall": np.nan}, columns=columns)
    assert judge3d.score("truth/A box.ply", metrics=metric)["scores"] == {"wide": 2, "tall": None}


def test_a_metric_that_changes_a_mesh_in_memory_does_not_change_it_for_the_next():
    def shrink(_, asset):
        asset.shape.parts[0].vertices[:] *= 0.5
        return 1

    meddler = variant(shrink, name="meddler", columns=[Column("meddled", "higher")])
    assert judge3d.score(trimesh.creation.box(), metrics=[meddler, Area()])["scores"]["area"] == pytest.approx(6)


def test_the_up_axis_is_checked_in_colour_even_for_a_metric_of_shape(fakes):
    centres = []
    embed = fakes.embed_images
    fakes.embed_images = lambda images: centres.append(images[0].getpixel((256, 256))) or embed(images)
    judge3d.score(ball("a.ply", RED), metrics=variant(needs=Needs(colour=False, prompt=False)), up_model=fakes)
    assert centres[0][0] > 2 * centres[0][1]


def test_a_metric_that_needs_no_up_axis_is_not_turned_for_another(fakes):
    fakes.embed_text = lambda text: [1, 0] if "front" in text else [0, 1]
    fakes.embed_images = lambda images: [[np.asarray(image)[150, 256, 0], 99] for image in images]
    slab = trimesh.creation.box([3, 4, 2]).subdivide()
    slab.visual.vertex_colors = np.where(slab.vertices[:, 1:2] > 0, RED, (0, 0, 255))
    height = variant(lambda _, asset: asset.mesh().extents[2])
    result = judge3d.score(slab, "A slab", metrics=["quality", height], level=0, fov=60, **fakes.in_every_role)
    assert (result["orientation"]["up"], result["scores"]["area"]) == ("+y", 2)


def test_a_metric_gets_a_chart_beside_one_of_judge3ds_own():
    run("health", Area())
    assert Path("out/paper/area.svg").is_file()


def test_runs_that_disagree_on_a_direction_are_not_joined():
    for method, better in {"small": "lower", "large": "higher"}.items():
        metric = variant(columns=[Column("area", better)])
        judge3d.evaluate("suite.txt", "assets", method, method=method, metrics=metric, pictures=False)
    with pytest.raises(judge3d.RunError, match="disagree on whether higher is better in area"):
        judge3d.make_report(["small", "large"])


def test_a_column_must_say_which_way_is_better():
    with pytest.raises(ValueError, match="better='higher' or better='lower'"):
        Column("area", better="smaller")
