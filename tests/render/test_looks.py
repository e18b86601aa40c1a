"""The four looks: `lit` against Mitsuba, one backend against the other, and what each look shows and hides."""

import itertools
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import QUICK_RUN, RED, ball
from PIL import Image

from judge3d.core.cameras import world_to_camera
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Camera, Finish, Material, Mesh, Part, Points, Splats, TextureMap, Views
from judge3d.core.protocols import LOOKS, PROTOCOLS
from judge3d.render import studio
from judge3d.render.colouring import in_look
from judge3d.render.renderer import DirectRenderer
from judge3d.render.smoothing import with_smooth_normals
from judge3d.shapes.srgb import to_linear, to_srgb

# These two are far away, because a small asset is quick to draw.
FRONT = Camera((0, -18, 0), 35)
BEHIND = Camera((0, 18, 0), 35)
ASKEW = Camera((1.8, -2.7, 1.5), 35)
BACKGROUND = (128, 128, 128)
COPPER = (0.9, 0.6, 0.4, 1.0)
CHROME = Finish(metallic=1, roughness=0.05)
CORNER_UV = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], "f4")
QUICK_STANDARD = replace(PROTOCOLS["standard"], antialias_samples=0)
on_both_backends = pytest.mark.parametrize("backend", ["opengl", "embree"])


@pytest.fixture(scope="module")
def draw():
    """Returns one frame of a shape or a part. Renderers are kept, since shaders compile slowly."""
    renderers = {}

    def frame(shape, look, backend="opengl", camera=FRONT, protocol=QUICK_STANDARD):
        if (protocol, backend) not in renderers:
            renderers[protocol, backend] = DirectRenderer(protocol, backend)
        with renderers[protocol, backend].open(Mesh([shape]) if isinstance(shape, Part) else shape, look=look) as scene:
            return np.asarray(next(scene.draw([camera])), float)

    yield frame
    for renderer in renderers.values():
        renderer.release()


def image(*rows):
    """Return an RGBA image from rows of RGB or RGBA texels, each enlarged so that filtering leaves its middle pure."""
    return Image.fromarray(np.array(rows, "u1")).convert("RGBA").resize((64, 64), Image.Resampling.NEAREST)


def sphere(finish=Finish(), colour=COPPER, subdivisions=4):  # noqa: B008 - a Finish is frozen.
    mesh = trimesh.creation.icosphere(subdivisions)
    return Part(mesh.vertices, mesh.faces, Material(colour, finish=finish), normals=mesh.vertices)


def square(finish=Finish(), colour=COPPER, **fields):  # noqa: B008
    """Return a square that faces FRONT, from where u grows to the right and v grows upwards."""
    vertices = np.array([[-1, 0, -1], [1, 0, -1], [1, 0, 1], [-1, 0, 1]], float)
    part = Part(vertices, np.array([[0, 1, 2], [0, 2, 3]]), Material(colour, finish=finish), uv=CORNER_UV)
    return replace(part, **fields)


def left_and_right(frame):
    return frame[256, 240], frame[256, 272]


def middle(frame):
    return frame[232:280, 232:280]


def difference(first, second):
    """Return the mean difference, in levels of 255, over the pixels that show the asset in either frame."""
    shows_asset = (first != BACKGROUND).any(axis=2) | (second != BACKGROUND).any(axis=2)
    return np.abs(first - second)[shows_asset].mean()


REFERENCE_SIDE = 32
ROUGHNESSES = (0.1, 0.3, 0.5, 0.7, 1.0)
MEAN_BOUND = 4.5
WORST_BOUND = 8


@cache
def mitsuba_studio():
    """Return Mitsuba, and the studio as its environment map, turned so that the lights are fixed to ASKEW."""
    import mitsuba

    mitsuba.set_variant("scalar_rgb")
    polar = np.linspace(0, np.pi, 129)[:, None]
    azimuth = (np.arange(256) + 0.5) / 256 * 2 * np.pi
    components = np.sin(azimuth) * np.sin(polar), np.cos(polar), -np.cos(azimuth) * np.sin(polar)
    radiance = studio.radiance(np.stack(np.broadcast_arrays(*components), axis=2))
    to_world = np.eye(4)
    to_world[:3, :3] = world_to_camera(ASKEW)[:3, :3].T
    bitmap = mitsuba.Bitmap(np.repeat(radiance[..., None], 3, axis=2).astype("f4"))
    return mitsuba, {"type": "envmap", "bitmap": bitmap, "to_world": mitsuba.ScalarTransform4f(to_world.tolist())}


@cache
def mitsuba_sphere(metallic, roughness):
    """Return the linear RGBA frame of a copper-coloured sphere in Mitsuba's principled material, in direct light."""
    mitsuba, environment = mitsuba_studio()
    base = {"type": "rgb", "value": to_linear(np.array(COPPER[:3])).tolist()}
    film = {"width": REFERENCE_SIDE, "height": REFERENCE_SIDE, "pixel_format": "rgba", "rfilter": {"type": "box"}}
    scene = {
        "type": "scene",
        "integrator": {"type": "direct", "hide_emitters": True},
        "sensor": {
            "type": "perspective",
            "fov": ASKEW.fov,
            "to_world": mitsuba.ScalarTransform4f().look_at(list(ASKEW.position), [0, 0, 0], [0, 0, 1]),
            "film": {"type": "hdrfilm", **film},
            "sampler": {"type": "multijitter", "sample_count": 64},
        },
        "studio": environment,
        "sphere": {
            "type": "sphere",
            "bsdf": {"type": "principled", "base_color": base, "metallic": metallic, "roughness": roughness},
        },
    }
    return np.array(mitsuba.render(mitsuba.load_dict(scene)))


def error_against_mitsuba(frame, metallic, roughness):
    """Return the mean difference in sRGB levels of 255, over the reference's pixels that lie wholly on the sphere."""
    reference = mitsuba_sphere(metallic, roughness)
    block = len(frame) // REFERENCE_SIDE
    ours = to_linear(frame / 255).reshape(REFERENCE_SIDE, block, REFERENCE_SIDE, block, 3).mean(axis=(1, 3))
    on_sphere = reference[..., 3] > 0.999
    assert 0.5 < on_sphere.mean() < 0.7
    return 255 * np.abs(to_srgb(ours) - to_srgb(reference[..., :3]))[on_sphere].mean()


def test_lit_spheres_match_mitsubas(draw):
    errors = np.zeros((3, len(ROUGHNESSES)))
    for (row, metallic), (column, roughness) in itertools.product(enumerate((0, 0.5, 1)), enumerate(ROUGHNESSES)):
        frame = draw(sphere(Finish(metallic, roughness)), "lit", camera=ASKEW)
        errors[row, column] = error_against_mitsuba(frame, metallic, roughness)
    print(f"\nMean error of 255, for metallic 0, 0.5 and 1 (rows) and roughness {ROUGHNESSES}:\n{errors.round(1)}")
    print(f"mean {errors.mean():.1f}, worst {errors.max():.1f}")
    assert errors.mean() < MEAN_BOUND
    assert errors.max() < WORST_BOUND


@pytest.mark.parametrize(
    ("drawn", "meant"),
    [((1, 0.5**2), (1, 0.5)), ((1, 0.5**0.5), (1, 0.5)), ((0, 0.3), (1, 0.3)), ((1, 0.3), (0, 0.3))],
    ids=["roughness squared twice", "roughness not squared", "metal as paint", "paint as metal"],
)
def test_the_bound_against_mitsuba_tells_a_wrong_material(draw, drawn, meant):
    assert error_against_mitsuba(draw(sphere(Finish(*drawn)), "lit", camera=ASKEW), *meant) > WORST_BOUND


def sphere_with_every_map():
    def noise(seed, low=0, high=255):
        texels = np.random.default_rng(seed).uniform(low, high, (6, 6, 3)).astype("u1")
        return Image.fromarray(texels).resize((64, 64), Image.Resampling.BICUBIC).convert("RGBA")

    finish = Finish(
        metallic=0.9,
        roughness=0.9,
        metal_roughness_map=TextureMap(noise(1, low=60)),
        normal_map=TextureMap(noise(2, low=(60, 60, 220), high=(195, 195, 255)), ("mirror", "clamp")),
        normal_scale=0.7,
        occlusion_map=TextureMap(noise(3), uv_set=1),
        occlusion_strength=0.8,
        emission=(0.3, 0.1, 0.2),
        emission_map=TextureMap(noise(4), uv_set=1),
    )
    part = sphere(finish, subdivisions=2)
    x, y, z = part.vertices.T.astype("f4")
    return replace(
        part,
        material=replace(part.material, texture=noise(5, low=90)),
        colours=np.column_stack([0.8 + 0.2 * part.vertices, np.ones(len(x))]).astype("f4"),
        uv=np.column_stack([0.8 * x + 0.5 * y, 0.5 + 0.45 * z]),
        more_uv=(0.5 + 0.4 * np.column_stack([z, x]),),
    )


@pytest.mark.parametrize("look", LOOKS)
def test_embree_draws_what_opengl_draws(draw, look):
    options = {"camera": Camera((4, -6, 3), 35), "protocol": PROTOCOLS["standard"]}
    opengl, embree = (draw(sphere_with_every_map(), look, backend, **options) for backend in ("opengl", "embree"))
    print(f"{look}: {difference(opengl, embree):.2f} of 255")
    assert middle(opengl).std(axis=(0, 1)).max() > 5
    assert difference(opengl, embree) < 1


def test_chrome_and_matte_differ_only_when_lit(draw):
    for colour in (COPPER, (1, 1, 1, 1)):
        assert difference(draw(sphere(CHROME, colour), "lit"), draw(sphere(colour=colour), "lit")) > 20
    for look in ("unlit", "clay", "normal"):
        assert np.array_equal(draw(sphere(CHROME), look), draw(sphere(), look)), look


@on_both_backends
def test_a_normal_map_tilts_the_surface_along_u_and_v(draw, backend):
    def centre(part, camera=FRONT):
        return draw(part, "lit", backend, camera)[256, 256]

    def tilted_by_normals(x, z):
        return square(normals=np.tile([x, -0.8, z], (4, 1)))

    def tilted_by_map(u, v, **fields):
        texel = np.round(127.5 * (np.array([u, v, 0.8]) + 1))
        return square(Finish(normal_map=TextureMap(image([texel]))), **fields)

    u, v = -0.36, 0.48
    expected = {(x, z): centre(tilted_by_normals(x, z)) for x in (u, -u) for z in (v, -v)}
    assert np.diff(sorted(colour[0] for colour in expected.values())).min() > 4
    assert expected[u, v][0] > expected[-u, -v][0]  # The key light is above and to the left.
    assert centre(tilted_by_map(u, v)) == pytest.approx(expected[u, v], abs=1.5)
    assert centre(tilted_by_map(u, v, uv=CORNER_UV * (-1, 1))) == pytest.approx(expected[-u, v], abs=1.5)
    assert centre(tilted_by_map(u, v, uv=CORNER_UV * (1, -1))) == pytest.approx(expected[u, -v], abs=1.5)
    assert centre(tilted_by_map(v, u, uv=CORNER_UV[:, ::-1])) == pytest.approx(expected[u, v], abs=1.5)
    # From behind, glTF reverses the whole normal, and the camera's right is reversed too.
    assert centre(tilted_by_map(u, v), BEHIND) == pytest.approx(expected[u, -v], abs=1.5)
    unscaled = replace(tilted_by_map(u, v).material.finish, normal_scale=0)
    assert centre(square(unscaled)) == pytest.approx(centre(square()), abs=1)


@on_both_backends
def test_emission_adds_linear_light_where_its_map_says(draw, backend):
    glow = Finish(emission=(0, 0, 0.5), emission_map=TextureMap(image([(0, 0, 0), (255, 255, 188)])))
    for look in ("lit", "unlit"):
        plain = replace(square(), material=Material(texture=image([(200, 100, 50)])))
        glowing = replace(plain, material=replace(plain.material, finish=glow))
        added = to_linear(draw(glowing, look, backend) / 255) - to_linear(draw(plain, look, backend) / 255)
        assert np.array(left_and_right(added)) == pytest.approx(np.array([(0, 0, 0), (0, 0, 0.25)]), abs=0.01)


@on_both_backends
def test_occlusion_dims_reflected_light_at_its_own_coordinates(draw, backend):
    shadow = TextureMap(image([(0, 255, 255), (255, 0, 0)]))
    plain = to_linear(draw(square(), "lit", backend) / 255)

    def light_left(finish):
        frame = draw(square(finish, more_uv=(1 - CORNER_UV,)), "lit", backend)
        return [share.mean() for share in left_and_right(to_linear(frame / 255) / plain)]

    assert light_left(Finish(occlusion_map=shadow, occlusion_strength=0.75)) == pytest.approx([0.25, 1], abs=0.02)
    assert light_left(Finish(occlusion_map=replace(shadow, uv_set=1))) == pytest.approx([1, 0], abs=0.02)


@on_both_backends
def test_a_metal_roughness_map_has_roughness_in_green_and_metal_in_blue(draw, backend):
    mapped = Finish(0.5, 0.5, TextureMap(image([(0, 255, 0), (0, 102, 255)])))
    left, right = left_and_right(draw(square(mapped), "lit", backend))
    assert left == pytest.approx(left_and_right(draw(square(Finish(0, 0.5)), "lit", backend))[0], abs=1)
    assert right == pytest.approx(left_and_right(draw(square(Finish(0.5, 0.2)), "lit", backend))[1], abs=1)


@on_both_backends
def test_an_unlit_finish_keeps_its_colour_under_the_lights(draw, backend):
    frame = draw(sphere(replace(CHROME, unlit=True), (0.8, 0.4, 0.2, 1)), "lit", backend)
    assert np.abs(middle(frame) - (204, 102, 51)).max() <= 1


def test_smooth_normals_keep_a_cubes_creases():
    box = trimesh.creation.box()
    cube = with_smooth_normals(Part(box.vertices, box.faces))
    assert cube.normals[cube.faces] == pytest.approx(np.repeat(box.face_normals[:, None], 3, axis=1), abs=1e-6)
    assert np.array_equal(cube.vertices[cube.faces], box.triangles)


def test_a_sphere_whose_faces_share_no_vertices_is_lit_smoothly(draw):
    whole = sphere(Finish(roughness=0.4), subdivisions=2)
    corners = whole.vertices[whole.faces].reshape(-1, 3)
    split = Part(corners, np.arange(len(corners)).reshape(-1, 3), whole.material)
    facets = replace(split, normals=np.repeat(trimesh.Trimesh(corners, split.faces).face_normals, 3, axis=0))
    assert difference(draw(split, "lit"), draw(whole, "lit")) < 0.5
    assert difference(draw(facets, "lit"), draw(whole, "lit")) > 2  # A file's own normals are kept.


@on_both_backends
def test_clay_shows_the_faces_alone(draw, backend):
    decorated = sphere_with_every_map()
    bare = draw(Part(decorated.vertices, decorated.faces), "clay", backend)
    assert np.array_equal(draw(decorated, "clay", backend), bare)
    glass = replace(decorated, material=Material((0, 0, 1, 0.3), alpha="blend", finish=Finish(unlit=True)))
    assert np.array_equal(draw(glass, "clay", backend), bare)


@on_both_backends
@pytest.mark.parametrize(
    ("alpha", "left_alpha", "is_cut"),
    [("mask", 100, True), ("blend", 0, True), ("blend", 100, False), ("opaque", 0, False)],
)
def test_clay_keeps_what_a_texture_cuts_out(draw, backend, alpha, left_alpha, is_cut):
    leaf = Material(texture=image([(255, 0, 0, left_alpha), (0, 255, 0, 255)]), alpha=alpha)
    left, right = left_and_right(draw(square(material=leaf), "clay", backend))
    solid_left, solid_right = left_and_right(draw(square(), "clay", backend))
    assert left == pytest.approx(BACKGROUND if is_cut else solid_left, abs=1)
    assert right == pytest.approx(solid_right, abs=1)


def test_parts_that_share_a_texture_share_it_as_clay():
    leaf, other = (Material(texture=image([(0, 255, 0, alpha)]), alpha="mask") for alpha in (200, 100))
    tree = Mesh([square(material=material) for material in (leaf, other, leaf)])
    first, second, third = (part.material.texture for part in in_look(tree, QUICK_STANDARD, "clay")[0].parts)
    assert first is third
    assert (first.getpixel((0, 0))[3], second.getpixel((0, 0))[3]) == (200, 100)


@pytest.mark.parametrize(("alpha", "opacity"), [("blend", 0), ("mask", 0.4)])
def test_clay_leaves_out_an_invisible_hull(draw, alpha, opacity):
    ball = sphere(subdivisions=1)
    box = trimesh.creation.box((2.2, 2.2, 2.2))
    hull = Part(box.vertices, box.faces, Material((1, 1, 1, opacity), alpha=alpha))
    lit, clay = ((draw(Mesh([ball, hull]), look) != BACKGROUND).any(axis=2) for look in ("lit", "clay"))
    assert clay.sum() == pytest.approx(lit.sum(), rel=0.01)


@on_both_backends
def test_t3benchs_frames_ignore_the_finish(draw, backend):
    finished = sphere_with_every_map()
    plain = replace(finished, material=replace(finished.material, finish=Finish()), normals=None, more_uv=())
    frames = [draw(part, "unlit", backend, protocol=PROTOCOLS["t3bench"]) for part in (finished, plain)]
    assert middle(frames[0]).min() > 0
    assert np.array_equal(*frames)


def test_what_a_look_cannot_show_is_refused(draw):
    lost = square(Finish(lost="the normal map is missing"))
    with pytest.raises(Unscorable, match="the normal map is missing"):
        draw(lost, "lit")
    for look in ("unlit", "clay", "normal"):
        assert np.array_equal(draw(lost, look), draw(square(), look))
    views = Views([image([RED])])
    assert tuple(draw(views, "lit")[256, 256]) == tuple(draw(views, "unlit")[256, 256]) == RED
    for look in ("clay", "normal"):
        with pytest.raises(Unscorable, match="pre-rendered"):
            draw(views, look)


@on_both_backends
def test_points_look_like_the_matte_surface_that_they_lie_on(draw, backend):
    surface = sphere()
    points = Points(surface.vertices, np.tile(COPPER, (len(surface.vertices), 1)))
    for look in LOOKS:
        assert difference(middle(draw(points, look, backend)), middle(draw(surface, look))) < 5, look


def test_splats_keep_their_own_light_and_have_the_shape_of_their_surface(draw):
    surface = sphere()
    outward = surface.vertices
    sideways = trimesh.unitize(np.cross(outward, (0.3, 0.5, 0.8)))
    axes = np.stack([0.04 * sideways, 0.001 * outward, 0.04 * np.cross(outward, sideways)], axis=2)
    splats = Splats(outward, axes, np.tile(COPPER, (len(outward), 1)))
    assert np.array_equal(draw(splats, "lit"), draw(splats, "unlit"))
    assert draw(splats, "lit")[256, 256] == pytest.approx(255 * np.array(COPPER[:3]), abs=2)
    for look in ("clay", "normal"):
        assert difference(middle(draw(splats, look)), middle(draw(surface, look))) < 5, look


def test_render_saves_frames_in_the_look(cli, fakes):
    def centre(look):
        options = ("--out", look, "--look", look, "--level", "0", "--fov", "60", "--json")
        assert cli("render", ball("a.ply", RED), *options).json["look"] == look
        return Image.open(Path(look, "000_0.png")).getpixel((256, 256))

    red, green, blue = centre("clay")
    assert red > green > blue > 100
    assert "Did you mean 'clay'" in cli("render", "a.ply", "--out", "out", "--look", "claay").err


def test_a_look_has_its_own_signature_and_its_own_cached_scores(cli, fakes):
    def score(look):
        options = ("--metrics", "quality,alignment", *QUICK_RUN[:-1], "--look", look, "--json")
        result = cli("score", ball("a.ply", RED), "A red ball", *options).json
        return result["scores"]["quality"], result["signatures"], fakes.taken()

    unlit, unlit_signatures, unlit_work = score("unlit")
    clay, clay_signatures, clay_work = score("clay")
    assert clay < unlit - 5
    assert [("look=" in text) for text in unlit_signatures.values()] == [False] * len(unlit_signatures)
    assert all("look=clay/" in clay_signatures[metric] for metric in ("quality", "alignment"))
    assert (clay_work["frames"], clay_work["captions"]) == (unlit_work["frames"], unlit_work["captions"]) == (12, 2)
    assert score("clay") == (clay, clay_signatures, {})
