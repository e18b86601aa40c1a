"""Damage, squaring up, and meshes as points and splats."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from judge3d.core.geometry import Material, Mesh, Part, Points, merged, moved
from judge3d.shapes.conversions import as_points, as_splats
from judge3d.shapes.damage import DAMAGE, NEVER_FITTED, editing, ready_for_damage
from judge3d.shapes.damage.editing import face_centres_and_areas, subdivided, vertices_and_colours
from judge3d.shapes.heading import squared_up, turn_about_up
from judge3d.shapes.health import Welded

EVERY_KIND = pytest.mark.parametrize("name", DAMAGE)


@pytest.fixture(autouse=True)
def coarse_faces(monkeypatch):
    monkeypatch.setattr(editing, "_FINEST_EDGE", 0.15)


def wedge():
    """A closed, lopsided mesh in a red and a blue part, which meet at a seam."""
    box = trimesh.creation.box((2, 1, 1.4))
    vertices = box.vertices + (box.vertices[:, 2:] > 0) * (0.3, 0.1, 0)
    colours = [(1.0, 0.0, 0.0, 1.0), (0.0, 0.0, 1.0, 1.0)]
    halves = np.array_split(np.array(box.faces), 2)
    return Mesh([Part(vertices, faces, Material(colour)) for faces, colour in zip(halves, colours, strict=True)])


def square(material=None):
    corners = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    return Mesh([Part(corners, np.array([[0, 1, 2], [0, 2, 3]]), material or Material(), uv=corners[:, :2])])


@cache
def ready_wedge():
    return ready_for_damage(wedge())


def damaged(name, strength=1.0, seed=0, mesh=None):
    return DAMAGE[name].apply(mesh or ready_wedge(), strength, np.random.default_rng(seed))


def contents(mesh):
    return np.column_stack(vertices_and_colours(mesh)).tobytes() + merged(mesh).faces.tobytes()


def area(mesh):
    return face_centres_and_areas(mesh)[1].sum()


@EVERY_KIND
def test_damage_is_seeded_and_leaves_its_input_alone(name):
    before = deepcopy(ready_wedge())
    copy = contents(damaged(name))
    assert contents(ready_wedge()) == contents(before) != copy
    assert contents(damaged(name)) == copy != contents(damaged(name, 0.35))


@pytest.mark.parametrize("name", ["lumps", "roughness", "flattening", "twisting", "blank_back", "blur", "stripes"])
def test_damage_that_removes_nothing_opens_no_crack(name):
    health = Welded(damaged(name)).scores()
    assert health["watertight"] and health["components"] == 1


@EVERY_KIND
def test_damage_says_truly_whether_it_changes_the_form(name):
    def faces(mesh):
        return sorted(face_centres_and_areas(mesh)[0].tolist())

    assert (faces(damaged(name)) != faces(ready_wedge())) == DAMAGE[name].changes_form


@EVERY_KIND
def test_a_flat_mesh_in_tiny_units_can_be_damaged(name):
    flat = ready_for_damage(moved(square(), size=1e9, up="+y"))
    assert all(np.isfinite(part.vertices).all() for part in damaged(name, mesh=flat).parts)


@pytest.mark.parametrize(("name", "share_left"), [("holes", 0.6), ("missing_back", 0.45)])
def test_the_stated_share_of_the_surface_goes(name, share_left):
    assert area(damaged(name)) / area(ready_wedge()) == pytest.approx(share_left, abs=0.02)


def test_blur_leaves_a_mesh_without_colour_as_it_is():
    assert all(part.colours is None for part in damaged("blur", mesh=ready_for_damage(square())).parts)


def test_the_kinds_that_are_never_fitted_exist():
    assert set(NEVER_FITTED) < set(DAMAGE)


def test_preparing_gives_the_same_surface_in_any_units_and_place():
    elsewhere = ready_for_damage(moved(wedge(), centre=np.array([5.0, -3, 9]), size=1e-6))
    assert area(elsewhere) == pytest.approx(area(ready_wedge()))
    assert elsewhere.parts[0].vertices[:8] == pytest.approx(ready_wedge().parts[0].vertices[:8])


def test_subdividing_keeps_the_surface_and_its_texture():
    (part,) = subdivided(square(), 0.2).parts
    assert part.areas().sum() == pytest.approx(1) and part.uv == pytest.approx(part.vertices[:, :2])
    assert np.linalg.norm(np.diff(part.vertices[part.faces], axis=1), axis=2).max() <= 0.2


@settings(max_examples=20)
@given(angle=st.floats(0, 2 * np.pi), longest_edge=st.floats(0.5, 3), as_cloud=st.booleans())
def test_squaring_up_does_not_depend_on_the_heading_or_the_triangles(angle, longest_edge, as_cloud):
    def corners(shape):
        squared = squared_up(shape)
        return (squared.positions if as_cloud else squared.parts[0].vertices)[:8]

    shape = Points(wedge().parts[0].vertices) if as_cloud else wedge()
    other = moved(shape if as_cloud else subdivided(shape, longest_edge), up=turn_about_up(angle))
    quarter_turns = [corners(shape) @ turn_about_up(turns * np.pi / 2) for turns in range(4)]
    assert min(np.abs(corners(other) - turned).max() for turned in quarter_turns) < 1e-6


@pytest.mark.parametrize("extents", [(1, 1, 1), (3, 1, 2)])
def test_squaring_up_lays_a_box_along_the_axes(extents):
    box = trimesh.creation.box(extents)
    squared = squared_up(moved(Mesh([Part(box.vertices, box.faces)]), up=turn_about_up(0.5)))
    assert sorted(np.ptp(squared.parts[0].vertices, axis=0)) == pytest.approx(sorted(extents))


@pytest.mark.parametrize("convert", [as_points, as_splats])
def test_samples_cover_what_shows_of_the_surface_in_its_colours(convert):
    texels = np.array([[(255, 0, 0, 255), (0, 0, 0, 0)], [(0, 0, 255, 255), (0, 0, 0, 0)]], np.uint8)
    mesh = square(Material(texture=Image.fromarray(texels), alpha="mask"))
    samples = convert(mesh, 4000, np.random.default_rng(0))
    x, y, z = samples.positions.T
    assert len(x) == pytest.approx(2000, rel=0.06) and x.max() <= 0.5 and not z.any()
    assert (samples.colours == np.where(y[:, None] > 0.5, (1, 0, 0, 1), (0, 0, 1, 1))).all()
    assert (convert(mesh, 4000, np.random.default_rng(0)).positions == samples.positions).all()


def test_splats_lie_flat_in_the_surface():
    axes = as_splats(square(), 400, np.random.default_rng(0)).axes
    assert np.linalg.norm(axes, axis=1) == pytest.approx(np.tile([0.04, 0.04, 0.004], (len(axes), 1)))
    assert not axes[:, 2, :2].any()


def test_a_mesh_without_colour_gives_points_without_colour():
    assert as_points(square(), 10, np.random.default_rng(0)).colours is None
    grey = Mesh([replace(square().parts[0], material=Material((0.5, 0.5, 0.5, 1.0)))])
    assert (as_points(grey, 10, np.random.default_rng(0)).colours[:, :3] == 0.5).all()
