"""The up axis, with a stand-in model to which red on top looks upright."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import BLUE, RED, rows, write

from judge3d.core.geometry import UPRIGHT
from judge3d.pipeline.up_axis import verdict

FEW_FRAMES = ("--level", "0", "--fov", "60", "--caption-views", "1", "--json")
RUN = ("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", "--no-pictures", *FEW_FRAMES)


def buoy(path, up):
    mesh = trimesh.creation.icosphere(1)
    mesh.visual.vertex_colors = np.where(mesh.vertices[:, 2:] > 0.1, RED, BLUE)
    mesh.vertices = mesh.vertices @ np.array(UPRIGHT[up])
    return write(path, mesh.export(file_type=Path(path).suffix[1:]))


@pytest.fixture(autouse=True)
def study(workplace, fakes):
    fakes.take_red_for_up()
    write("suite.txt", "A buoy\nA float\n")
    for prompt in ("A buoy", "A float"):
        buoy(f"assets/lying/{prompt}.ply", "+y")
        buoy(f"assets/standing/{prompt}.obj", "+z")


def axes():
    return [json.loads(line)["up"] for line in Path("out/samples.jsonl").read_text().splitlines()]


def test_a_method_on_its_side_is_turned_once_and_recorded(cli, fakes):
    result = cli(*RUN)
    assert [(found["method"], found["up"]) for found in result.json["orientations"]] == [
        ("lying", "+y"),
        ("standing", "+z"),
    ]
    assert "lying: turned, with +y up" in result.err
    assert sorted(map(str, axes())) == ["+y", "+y", "None", "None"]
    scores = [float(row["score"]) for row in rows("out") if row["metric"] == "quality"]
    assert scores == pytest.approx([scores[0]] * 4, abs=0.01)
    fakes.taken()
    assert (cli(*RUN).json, fakes.calls) == (result.json, {})
    assert all(sample["cached"] for sample in cli(*RUN, "--dry-run").json["samples"])


def test_the_prompts_take_no_part(cli, fakes):
    first = cli(*RUN).json["orientations"]
    write("assets/manifest.csv", "method,prompt,path\nlying,A cow,lying/A buoy.ply\nlying,A car,lying/A float.ply\n")
    fakes.taken()
    other = cli(*RUN, "--prompts", write("other.txt", "A cow\nA car\n"), "--assets", "assets/manifest.csv").json
    assert (other["orientations"], fakes.calls["embeddings"]) == (first[:1], 0)


def test_a_rod_is_left_as_it_lies(cli):
    rod = trimesh.load(buoy("a.ply", "+y")).apply_scale((0.1, 1, 0.1))
    path = write("a.ply", rod.export(file_type="ply"))
    assert cli("score", path, "A pen", *FEW_FRAMES).json["orientation"]["up"] == "+z"


def test_a_glb_is_checked_only_if_trimesh_wrote_it(cli):
    lying = buoy("lying.glb", "+z")
    sure = write("sure.glb", lying.read_bytes().replace(b"trimesh", b"blender"))
    found = [cli("score", path, "A buoy", *FEW_FRAMES).json["orientation"] for path in (lying, sure)]
    assert (found[0]["default"], found[0]["up"], found[1]) == ("+y", "+z", None)


def test_what_the_user_says_is_not_checked(cli):
    write("assets/manifest.csv", "method,prompt,path,up\nlying,A float,lying/A float.ply,-x\n")
    assert [found["method"] for found in cli(*RUN, "--up", "LYING=y").json["orientations"]] == ["standing"]
    assert axes() == ["+y", "-x", None, None]
    assert (cli(*RUN, "--up", "-z", "--up", "lying=format").json["orientations"], axes()) == (
        [],
        [None, "-x", "-z", "-z"],
    )
    assert "Did you mean 'lying'" in cli(*RUN, "--up", "lyng=y").err


def test_t3bench_guesses_nothing(cli):
    assert (cli(*RUN, "--protocol", "t3bench").json["orientations"], axes()) == ([], [None] * 4)


def test_one_file_is_checked_too(cli):
    assert cli("score", "assets/lying/A buoy.ply", "A buoy", *FEW_FRAMES).json["orientation"]["up"] == "+y"
    render = ("render", "assets/lying/A buoy.ply", "--out", "frames", "--level", "0", "--fov", "60", "--json")
    assert [cli(*render, *more).json["orientation"] is None for more in ([], ["--prompt", "A buoy"])] == [True, False]


def test_alignment_alone_goes_on_without_siglip_and_says_so(cli):
    write("no_weights/config.json", "{}")
    result = cli(*RUN, "--metrics", "alignment", "--up-model", "no_weights")
    assert (result.status, result.json["flags"]) == (0, {"up_unchecked": 4})


@pytest.mark.parametrize(("leads", "up"), [([4.9], "+z"), ([5], "+y"), ([3, 3, 3], "+y"), ([20, -1, -1], "+z")])
def test_only_a_clear_and_shared_lead_turns_a_method(leads, up):
    assert verdict([dict.fromkeys(UPRIGHT, 50) | {"+y": 50 + lead} for lead in leads], "+z")["up"] == up
