"""How an asset is framed and drawn under each protocol."""

from dataclasses import dataclass
from typing import Literal, get_args

FRAME_SIZE = 512
BACKGROUNDS = {"black": 0.0, "grey": 128 / 255, "white": 1.0}

Look = Literal["unlit", "lit", "clay", "normal"]
"""An asset is drawn in its plain colours, with its materials under studio lights, as lit clay, or as a normal map."""
LOOKS: tuple[Look, ...] = get_args(Look)
LOOKS_VERSION = 1
"""Increase this with any change to the frames of the lit, clay or normal look, and fit the heads again.

It also covers how the heads' views are turned, placed and cropped.
"""


def look_fields(*looks: Look) -> dict[str, str]:
    """Return what drawing in these looks adds to a renderer's fingerprint. The protocol alone defines `unlit`."""
    if looks == ("unlit",):
        return {}
    return {"look": f"{'+'.join(looks)}/{LOOKS_VERSION}"}


@dataclass(frozen=True)
class RenderProtocol:
    """The rules by which assets are framed and drawn, with the scoring defaults that go with them."""

    name: str
    version: int
    """Increase this with any change to the frames, because it is part of cache keys and signatures."""
    centre: Literal["vertices", "surface"]
    """The frame is centred on the mean of the vertices, or on the centroid of the surface without its outliers."""
    background: float
    """This is the background's grey level, from 0 to 1."""
    both_sides: bool
    """If true, back faces are drawn. If false, they are culled."""
    material_colours: bool
    """If true, a material's colour factor and emission are used. If false, only textures and vertex colours show."""
    mends_trimesh_colours: bool
    """If true, the sRGB vertex colours that trimesh writes into a GLB are drawn as sRGB, though glTF says linear."""
    shade_plain_assets: bool
    """If true, an asset of one colour is lit so that its shape shows, and one without colour is drawn as clay."""
    antialias_samples: int
    """This is the number of samples in a pixel, or 0 for no antialiasing."""
    checks_up: bool
    """If true, a run checks which axis is up for assets whose up axis was not given."""
    metrics: tuple[str, ...]
    """These are the default metrics."""
    scorer: str
    """This is the default scorer."""
    search: Literal["adaptive", "exhaustive"]
    """This is the default search for the best view. It changes no frame."""
    caption_views: int
    """This is the default number of views that are captioned for alignment."""
    missing: Literal["black-frame", "zero"]
    """An absent asset gets the quality score of a black frame, or zero.

    A black frame can beat a poor asset, above all for a prompt about the night.
    """


PROTOCOLS = {
    "t3bench": RenderProtocol(
        name="t3bench",
        version=1,
        centre="vertices",
        background=0.0,
        both_sides=False,
        material_colours=False,
        mends_trimesh_colours=False,
        shade_plain_assets=False,
        antialias_samples=0,
        checks_up=False,
        metrics=("quality", "alignment"),
        scorer="imagereward",
        search="exhaustive",
        caption_views=12,
        missing="black-frame",
    ),
    "standard": RenderProtocol(
        name="standard",
        version=4,
        centre="surface",
        background=128 / 255,
        both_sides=True,
        material_colours=True,
        mends_trimesh_colours=True,
        shade_plain_assets=True,
        antialias_samples=4,
        checks_up=True,
        metrics=("overall", "shape", "appearance", "match", "quality", "alignment"),
        scorer="siglip",
        search="adaptive",
        caption_views=6,
        missing="zero",
    ),
}
