"""A harmless copy must be the same thing, or a metric would be blamed for a loss of judge3d's."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from builders import ball
from PIL import Image

import judge3d
from judge3d.auditing import copies, harmless
from judge3d.auditing.other_formats import other_suffix, through_file
from judge3d.core.geometry import Finish, Material, Mesh, Part, TextureMap
from judge3d.shapes.health import Welded

BALL = trimesh.creation.icosphere(1)
RANDOM = np.random.default_rng(0)
IMAGE = Image.fromarray(RANDOM.integers(0, 256, (8, 8, 4), dtype=np.uint8))
OPAQUE_IMAGE = IMAGE.convert("RGB").convert("RGBA")
UV = RANDOM.random((len(BALL.vertices), 2))
COLOURS = np.column_stack([RANDOM.random((len(BALL.vertices), 3)), np.ones(len(BALL.vertices))])
PLAIN = Part(np.array(BALL.vertices), np.array(BALL.faces))
MAP = TextureMap(IMAGE, ("mirror", "clamp"), uv_set=1)
RICH_FINISH = Finish(0.3, 0.6, MAP, MAP, 0.5, MAP, 0.7, (2.0, 1.0, 0.0), MAP)
RICH = Material((0.2, 0.4, 0.6, 0.8), IMAGE, ("clamp", "repeat"), True, "mask", 0.3, RICH_FINISH)


@pytest.mark.parametrize("seed", range(4))
def test_remeshing_keeps_the_surface_closed_across_seams_and_no_triangle(seed):
    part = replace(PLAIN, uv=PLAIN.vertices[:, :2])
    mesh = Mesh([replace(part, faces=part.faces[:30]), replace(part, faces=part.faces[30:])])
    remeshed = harmless.remeshed(mesh, np.random.default_rng(seed))
    assert Welded(remeshed).scores() == Welded(mesh).scores()
    assert sum(new.areas().sum() for new in remeshed.parts) == pytest.approx(BALL.area)
    for new in remeshed.parts:
        assert (new.faces.max(axis=1) >= len(part.vertices)).all()
        assert new.uv == pytest.approx(new.vertices[:, :2])


@pytest.mark.parametrize("seed", range(4))
def test_turning_and_scaling_do_what_they_say(seed):
    triangle = Mesh([Part(np.eye(3), np.array([[0, 1, 2]]))])
    x_axis, _, z_axis = harmless.turned(triangle, np.random.default_rng(seed)).parts[0].vertices
    assert z_axis == pytest.approx([0, 0, 1]) and 10 <= np.degrees(np.arctan2(x_axis[1], x_axis[0])) % 45 <= 35
    scaled = harmless.scaled(triangle, np.random.default_rng(seed)).parts[0].vertices
    factor = np.ptp(scaled[:, 0])
    assert 1 <= abs(np.log10(factor)) <= 2 and np.abs(scaled / factor - np.eye(3)).min() >= 1


def assert_same(found, expected):
    """Compare materials field by field, with a tolerance for numbers."""
    if isinstance(expected, Material | Finish | TextureMap):
        for name, value in vars(expected).items():
            if name != "uv_set":
                assert_same(getattr(found, name), value)
    elif isinstance(expected, Image.Image):
        assert found.tobytes() == expected.tobytes()
    else:
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("part", "suffix", "other"),
    [
        (replace(PLAIN, vertices=PLAIN.vertices + 1e6, colours=COLOURS), ".ply", ".glb"),
        (replace(PLAIN, colours=COLOURS, normals=PLAIN.vertices), ".glb", ".obj"),
        (replace(PLAIN, material=Material((0.1, 0.2, 0.3, 1.0), finish=Finish(1.0, 0.25))), ".glb", ".obj"),
        (replace(PLAIN, material=Material(texture=OPAQUE_IMAGE), uv=UV), ".gltf", ".obj"),
        (Part(PLAIN.vertices, PLAIN.faces, RICH, COLOURS, UV, PLAIN.vertices, (UV[::-1],)), ".glb", ".gltf"),
    ],
)
def test_another_format_keeps_everything(part, suffix, other):
    assert other_suffix(Mesh([part]), suffix) == other
    for read in through_file(Mesh([part, part]), other).parts:
        assert_same(read.material, part.material)
        for name in ("vertices", "colours", "uv", "normals"):
            if getattr(part, name) is not None:
                assert getattr(read, name)[read.faces] == pytest.approx(getattr(part, name)[part.faces], abs=1e-5)
        for texture_map in read.material.finish.maps.values():
            assert read.uv_of(texture_map) == pytest.approx(UV[::-1], abs=1e-5)


def test_a_format_that_loses_colour_is_not_held_against_a_metric(monkeypatch):
    def darker(mesh, suffix):
        return Mesh([replace(part, colours=part.colours * (0.93, 0.93, 0.93, 1)) for part in mesh.parts])

    monkeypatch.setattr(copies, "through_file", darker)
    result = judge3d.audit(meshes=ball("ball.ply", (200, 0, 0)), metrics="health", changes="another_format")
    assert result["copies"][1]["left_out"] == "the other format did not keep the asset's look"
    assert result["columns"]["watertight"]["harmless"]["scored"] == 0
