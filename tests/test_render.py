from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import RED, WHITE, ball, draw, gltf_square, quadrants, textured_square, write
from PIL import Image

from judge3d.core.geometry import Camera
from judge3d.core.settings import FOVS
from judge3d.views import cameras


def test_frames_match_those_of_t3benchs_own_script(data):
    references = sorted((data / "t3bench/frames").glob("*.png"))
    shots = [cameras(2, FOVS[int(path.stem[4:])])[int(path.stem[:3])] for path in references]
    frames, _ = draw(data / "t3bench/meshes/prolificdreamer/An_astronaut_riding_a_horse/mesh.obj", "t3bench", shots)
    expected = np.array([Image.open(path).convert("RGB") for path in references], float)
    print(f"mean difference {np.abs(frames - expected).mean():.4f} of 255")
    assert len(frames) == 24
    assert np.abs(frames - expected).mean(axis=(1, 2, 3)).max() < 0.5


@pytest.mark.parametrize(("protocol", "seen"), [("t3bench", (0, 0, 0)), ("standard", RED)])
def test_only_t3bench_culls_back_faces(protocol, seen):
    (frame,), _ = draw(textured_square("a.obj", RED), protocol, [Camera((0, 2.2, 0), 60)])
    assert tuple(frame[256, 256]) == seen


def test_t3bench_draws_material_colours_white_and_says_so():
    path = gltf_square(material={"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}})
    assert (quadrants(path, "t3bench")[0], draw(path, "t3bench")[1]) == (WHITE, ("colour_ignored",))
    red, green, blue = quadrants(path, "standard")[0]
    assert (red > 200, green, blue) == (True, 0, 0)


def test_an_asset_without_colour_is_flagged_and_shows_its_shape():
    (frame,), flags = draw(ball("a.stl", RED))
    assert flags == ("no_colour",)
    assert np.ptp(frame[180:330, 180:330, 0]) > 30


def test_standard_framing_ignores_position_scale_and_uneven_subdivision():
    box = trimesh.creation.box((1, 2, 3))
    moved = box.subdivide([0, 1]).apply_scale(40).apply_translation((5, 6, 7))
    first, second = (np.array(draw(write("a.stl", mesh.export(file_type="stl")))[0], float) for mesh in (box, moved))
    assert np.abs(first - second).mean() < 0.05


def test_render_command(cli):
    result = cli("render", ball("a.ply", RED), "--out", "frames", "--level", "0", "--fov", "60,45", "--json")
    assert (result.status, result.json["frames"]) == (0, 24)
    names = {path.name for path in Path("frames").glob("[!.]*")}
    assert names == {"sheet.jpg", *(f"{view:03d}_{focal}.png" for view in range(12) for focal in range(2))}
    wide, close = ((np.asarray(Image.open(f"frames/003_{focal}.png"))[..., 1] == 0).sum() for focal in range(2))
    assert close > wide > 0


def test_render_leaves_the_users_files_alone(cli):
    write("frames/000_0.png", "mine")
    result = cli("render", ball("a.ply", RED), "--out", "frames", "--level", "0")
    assert (result.status, Path("frames/000_0.png").read_text()) == (2, "mine")
