import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import RED, WHITE, ball, draw, gltf_square, quadrants, textured_square, write
from PIL import Image

from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras
from judge3d.core.geometry import Camera
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.settings import FOVS
from judge3d.render.framing import framing_of
from judge3d.render.renderer import DirectRenderer


@pytest.mark.parametrize("backend", ["opengl", "embree"])
def test_frames_match_those_of_t3benchs_own_script(data, backend):
    references = sorted((data / "t3bench/frames").glob("*.png"))
    shots = []
    for path in references:
        view, focal = int(path.stem[:3]), int(path.stem[4:])
        shots.append(cameras(2, FOVS[focal])[view])
    frames, _ = draw(
        data / "t3bench/meshes/prolificdreamer/An_astronaut_riding_a_horse/mesh.obj", "t3bench", shots, backend
    )
    expected = np.array([Image.open(path).convert("RGB") for path in references], float)
    print(f"mean difference {np.abs(frames - expected).mean():.4f} of 255")
    assert len(frames) == 24
    assert np.abs(frames - expected).mean(axis=(1, 2, 3)).max() < (0.5 if backend == "opengl" else 1)


@pytest.mark.parametrize(("protocol", "seen"), [("t3bench", (0, 0, 0)), ("standard", RED)])
def test_only_t3bench_culls_back_faces(protocol, seen):
    (frame,), _ = draw(textured_square("a.obj", RED), protocol, [Camera((0, 2.2, 0), 60)])
    assert tuple(frame[256, 256]) == seen


def test_t3bench_draws_material_colours_white_and_says_so():
    path = gltf_square(material={"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}})
    assert quadrants(path, "t3bench")[0] == WHITE
    _, flags = draw(path, "t3bench")
    assert flags == ("colour_ignored",)
    red, green, blue = quadrants(path, "standard")[0]
    assert red > 200
    assert (green, blue) == (0, 0)


def test_an_asset_without_colour_is_flagged_and_shows_its_shape():
    (frame,), flags = draw(ball("a.stl", RED))
    assert flags == ("no_colour",)
    assert np.ptp(frame[180:330, 180:330, 0]) > 30


def test_standard_framing_ignores_position_scale_winding_and_uneven_subdivision():
    box = trimesh.creation.box((1, 2, 3))
    moved = box.subdivide([0, 1]).apply_scale(40).apply_translation((5, 6, 7))
    moved.invert()
    box_frames, _ = draw(write("a.stl", box.export(file_type="stl")))
    moved_frames, _ = draw(write("a.stl", moved.export(file_type="stl")))
    assert np.abs(np.array(box_frames, float) - np.array(moved_frames, float)).mean() < 0.05


def with_extra(extents, at):
    extra = trimesh.creation.box(extents).apply_translation(at)
    return write("a.stl", (trimesh.creation.icosphere(2) + extra).export(file_type="stl"))


@pytest.mark.parametrize(
    ("extents", "at", "size"),
    [
        ([0.05] * 3, (0, 0, 900), 1),
        ([0.05] * 3, (1.4, 0, 0), 1),
        ([0.3] * 3, (0, 9, 0), 1),
        ([0.3] * 3, (0, 1.5, 0), 1.59),
        ([0.01, 0.01, 3], (0, 0, 2.4), 1),
        ([0.2, 0.2, 7], (0, 0, 0), 3.5),
    ],
    ids=["far speck", "near speck", "far floater", "second object", "wire", "pole"],
)
def test_specks_do_not_set_the_frame_and_parts_do(extents, at, size):
    shape = AssetFile(with_extra(extents, at)).load()
    framing = framing_of(shape, PROTOCOLS["standard"])
    assert framing.size == pytest.approx(size, abs=0.01)
    extra_is_left_out = size == 1
    assert bool(framing.flags) == extra_is_left_out
    assert framing_of(shape, PROTOCOLS["t3bench"]).size > 1.3


def test_a_box_keeps_its_corners_in_the_widest_views():
    frames, _ = draw(write("a.stl", trimesh.creation.box().export(file_type="stl")), shots=cameras(0, 60))
    assert (np.array(frames)[:, [0, -1]] == 128).all()


def test_a_speck_in_view_is_still_drawn():
    (frame,), flags = draw(with_extra([0.1] * 3, (0, -1.5, 0.3)), shots=[Camera((0, -2.2, 0), 60)])
    (plain,), _ = draw(write("b.stl", trimesh.creation.icosphere(2).export(file_type="stl")))
    assert "speck_not_framed" in flags
    assert 1000 < (np.abs(frame - plain.astype(int)).max(axis=2) > 3).sum() < 12_000


@pytest.mark.parametrize("protocol", ["standard", "t3bench"])
@pytest.mark.parametrize("mode", ["OPAQUE", "MASK", "BLEND"])
def test_embree_draws_what_opengl_draws(protocol, mode):
    reference = {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [3, 2]}}}
    path = gltf_square(
        material={"alphaMode": mode, "pbrMetallicRoughness": {"baseColorTexture": reference}},
        texture=[(*RED, 255), (0, 255, 0, 60), (0, 0, 255, 200), (*WHITE, 0)],
        textures=[{"source": 0, "sampler": 0}],
        samplers=[{"wrapS": 33648, "wrapT": 33071}],
        nodes=[{"mesh": 0}, {"mesh": 0, "translation": [0.3, 0.2, -0.8]}],
        scenes=[{"nodes": [0, 1]}],
    )
    shots = [Camera((1, -1.8, 0.7), 60), Camera((0, 2.2, 0), 45)]
    for file in (path, ball("a.stl", RED)):
        embree_frames, _ = draw(file, protocol, shots, "embree")
        opengl_frames, _ = draw(file, protocol, shots, "opengl")
        assert np.abs(np.array(embree_frames, float) - np.array(opengl_frames, float)).mean() < 0.5


@pytest.mark.parametrize("backend", ["opengl", "embree"])
def test_a_frame_without_antialiasing_is_the_same_once_it_is_shrunk(backend):
    renderer = DirectRenderer(PROTOCOLS["standard"], backend)
    shape = AssetFile(gltf_square(texture=[(*RED, 255)] * 4)).load()
    frames = []
    for antialias in (True, False, True):
        with renderer.open(shape, antialias=antialias) as scene:
            frames += scene.draw([Camera((1, -1.8, 0.7), 60)])
    renderer.release()
    smooth, jagged, smooth_again = frames
    assert len(jagged.getcolors()) == 2 < len(smooth.getcolors())
    assert smooth_again == smooth
    shrunk = [np.array(frame.resize((224, 224)), float) for frame in (smooth, jagged)]
    assert np.abs(shrunk[0] - shrunk[1]).mean() < 0.5


@pytest.mark.skipif(sys.platform != "linux", reason="hides EGL")
def test_without_opengl_embree_steps_in_by_name_and_doctor_has_the_remedy():
    def run(*arguments):
        hidden = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nowhere.json"}
        return subprocess.run([sys.executable, "-m", "judge3d", *arguments], env=hidden, capture_output=True, text=True)

    render = ("render", ball("a.ply", RED), "--out", "frames", "--level", "0", "--fov", "60", "--json")
    assert json.loads(run(*render).stdout)["renderer"] == "embree/1"
    assert Image.open("frames/000_0.png").getpixel((256, 256))[1:] == (0, 0)
    assert run(*render, "--renderer", "opengl").returncode == 2
    assert "apt-get install libegl1" in run("doctor", "--metrics", "quality", "--scorer", "none").stdout


def test_render_command(cli):
    result = cli("render", ball("a.ply", RED), "--out", "frames", "--level", "0", "--fov", "60,45", "--json")
    assert (result.status, result.json["frames"]) == (0, 24)
    names = {path.name for path in Path("frames").glob("[!.]*")}
    assert names == {"sheet.jpg", *(f"{view:03d}_{focal}.png" for view in range(12) for focal in range(2))}
    red_in_wide_view = (np.asarray(Image.open("frames/003_0.png"))[..., 1] == 0).sum()
    red_in_close_view = (np.asarray(Image.open("frames/003_1.png"))[..., 1] == 0).sum()
    assert red_in_close_view > red_in_wide_view > 0


def test_render_leaves_the_users_files_alone(cli):
    write("frames/000_0.png", "mine")
    result = cli("render", ball("a.ply", RED), "--out", "frames", "--level", "0")
    assert (result.status, Path("frames/000_0.png").read_text()) == (2, "mine")


@pytest.mark.skipif(sys.platform != "linux", reason="the clash is between Linux's Mesa and Triton")
def test_triton_loads_before_mesa_which_would_crash_it():
    write("triton.py", "print('libEGL' in open('/proc/self/maps').read())")
    script = "from judge3d.render.opengl import OpenGL; from judge3d.core.protocols import PROTOCOLS as P; "
    script += "OpenGL(P['standard']).driver; import importlib, triton; importlib.reload(triton)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]
