"""How an asset is framed and drawn under each protocol."""

from dataclasses import dataclass
from typing import Literal

FRAME_SIZE = 512


@dataclass(frozen=True)
class RenderProtocol:
    """Raise `version` with any change to the frames: it is part of cache keys and signatures."""

    name: str
    version: int
    centre: Literal["vertices", "surface"]
    background: float
    both_sides: bool
    material_colours: bool
    mends_trimesh_colours: bool
    """Whether the sRGB vertex colours that trimesh writes into a GLB are drawn as sRGB, against the specification."""
    shade_plain_assets: bool
    antialias_samples: int
    checks_up: bool
    scorer: str
    """The default."""
    search: Literal["adaptive", "exhaustive"]
    """The default; it changes no frame."""
    missing: Literal["black-frame", "zero"]
    """The quality of an absent asset. A black frame can beat a poor asset, above all for a prompt about the night."""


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
        scorer="imagereward",
        search="exhaustive",
        missing="black-frame",
    ),
    "standard": RenderProtocol(
        name="standard",
        version=3,
        centre="surface",
        background=128 / 255,
        both_sides=True,
        material_colours=True,
        mends_trimesh_colours=True,
        shade_plain_assets=True,
        antialias_samples=4,
        checks_up=True,
        scorer="siglip",
        search="adaptive",
        missing="zero",
    ),
}
