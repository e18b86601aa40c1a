"""Under `standard`, the frame follows the object, and not a spike, a ground or a far piece."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import BLUE, RED, WHITE, draw, saved

from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras
from judge3d.core.protocols import PROTOCOLS
from judge3d.render.framing import framing_of


def painted(mesh, colour):
    mesh.visual.vertex_colors = colour
    return mesh


def red_ball():
    return painted(trimesh.creation.icosphere(3), RED)


def framing(shape):
    return framing_of(AssetFile(Path(saved("a.ply", shape))).load(), PROTOCOLS["standard"])


def shares(shape, colour):
    """Return each level-0 view's share of pixels in this colour."""
    frames, _ = draw(saved("a.ply", shape), shots=cameras(0, 60))
    return (np.array(frames) == colour).all(axis=3).mean(axis=(1, 2))


@pytest.mark.parametrize("length", [3, 30, 1e4])
@pytest.mark.parametrize("spikes", [1, 3])
@pytest.mark.parametrize("welded", [True, False])
def test_stray_vertices_do_not_shrink_the_object(length, spikes, welded):
    spiked = red_ball()
    spiked.vertices[:spikes] *= length
    if not welded:
        spiked.unmerge_vertices()
    framed = framing(spiked)
    assert (framed.size, framed.flags) == (pytest.approx(1, abs=0.03), ("spike_not_framed",))


def ground(kind, side):
    if kind == "slab":
        return trimesh.creation.cylinder(side / 2, 0.1).apply_translation((1, 0, -1.05))
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * side / 2 - (0, 0, 1)
    plane = trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]])
    if kind == "rough":
        plane = plane.subdivide().subdivide().subdivide().subdivide()
        plane.vertices[:, 2] += np.random.default_rng(0).normal(0, 0.02, len(plane.vertices))
    return plane


@pytest.mark.parametrize("side", [8, 200])
@pytest.mark.parametrize("kind", ["plane", "slab", "rough"])
def test_a_ground_does_not_shrink_the_object(kind, side):
    framed = framing(red_ball() + ground(kind, side))
    assert (framed.size, framed.flags) == (pytest.approx(1, abs=0.1), ("ground_not_framed",))


def wall(side, axis):
    """Return a plane that stands on the far edge of a ground whose sides have this length."""
    plane = ground("plane", side).apply_translation((0, 0, 1))
    plane.vertices = np.roll(plane.vertices, axis + 1, axis=1)
    return plane.apply_translation(np.eye(3)[axis] * side / 2 + (0, 0, side / 2 - 1))


@pytest.mark.parametrize("side", [8, 200])
@pytest.mark.parametrize("axes", [[0], [1], [0, 1]])
def test_a_floor_with_walls_does_not_shrink_the_object(side, axes):
    scene = trimesh.util.concatenate(red_ball(), ground("plane", side))
    walls = [wall(side, axis) for axis in axes]
    framed = framing(trimesh.util.concatenate([scene, *walls]))
    assert (framed.size, framed.flags) == (pytest.approx(1, abs=0.1), ("ground_not_framed",))


@pytest.mark.parametrize(
    "shape",
    [
        trimesh.creation.box((8, 8, 8)),
        ground("plane", 8) + wall(8, 0).apply_translation((-6, 0, -4)),
        (ground("plane", 8) + wall(8, 0)).apply_translation((0, 0, 3)),
    ],
    ids=["crate", "crossed leaves", "roof"],
)
def test_flat_sides_that_are_no_backdrop_are_framed(shape):
    framed = framing(red_ball() + shape)
    assert "ground_not_framed" not in framed.flags
    assert framed.size > 3


def test_the_object_and_its_ground_both_show():
    scene = red_ball() + painted(ground("plane", 12), WHITE)
    assert shares(scene, RED).max() > 0.4
    assert shares(scene, WHITE).max() > 0.4


@pytest.mark.parametrize("position", [(3, 0, 0), (0, -4, 3), (1, 2, -5)])
def test_some_view_shows_a_small_second_object_beside_the_first(position):
    scene = red_ball() + painted(trimesh.creation.icosphere(2, 0.2).apply_translation(position), BLUE)
    main, second = shares(scene, RED), shares(scene, BLUE)
    assert second.max() > 0.002
    assert main[second.argmax()] > 0.01
    assert np.median(main) > 0.4


@pytest.mark.parametrize(
    "shape",
    [
        trimesh.creation.cone(0.3, 2, sections=64),
        trimesh.creation.cylinder(0.02, 2),
        trimesh.creation.box((2, 2, 0.02)),
        trimesh.creation.cylinder(1, 0.04) + trimesh.creation.cylinder(0.1, 0.5).apply_translation((0, 0, -0.27)),
        trimesh.creation.icosphere(3) + trimesh.creation.cylinder(0.15, 3).apply_translation((0, 0, -2)),
    ],
    ids=["cone", "rod", "board", "low table", "tree"],
)
def test_a_pointed_thin_or_flat_object_is_framed_whole(shape):
    framed = framing(shape)
    assert framed.flags == ()
    assert np.abs(shape.vertices - framed.centre).max() <= framed.size * 1.0001


def test_neighbours_that_strayed_together_do_not_shrink_the_object():
    spiked = red_ball()
    spiked.vertices[spiked.edges[0]] *= 8
    assert framing(spiked).size == pytest.approx(1, abs=0.03)


def test_an_object_sunk_into_its_ground_is_framed():
    assert framing(red_ball() + ground("plane", 20).apply_translation((0, 0, 0.7))).size == pytest.approx(1, abs=0.1)


def test_a_plate_under_a_cherry_is_seen_whole_too():
    scene = red_ball() + painted(trimesh.creation.cylinder(8, 0.4).apply_translation((0, 0, -1.2)), WHITE)
    frames = np.array(draw(saved("a.ply", scene), shots=cameras(0, 60))[0])
    top_and_bottom_clear = (frames[:, [0, -1]] == 128).all(axis=(1, 2, 3))
    sides_clear = (frames[:, :, [0, -1]] == 128).all(axis=(1, 2, 3))
    assert (top_and_bottom_clear & sides_clear).sum() == 6
    assert shares(scene, RED).max() > 0.4
    assert framing(scene).radius > 7
