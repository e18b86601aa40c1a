"""The finish and normals of a trimesh object, where its export does not hold what its owner meant."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from judge3d.assets.asset import AssetFile
from judge3d.assets.finishes import COLOUR_INCOMPLETE, as_lost
from judge3d.assets.obj_materials import BLENDER_SYNONYMS, FINISH_MAP_KEYWORDS
from judge3d.core.errors import SampleError
from judge3d.core.geometry import Finish, Mesh, Part

_DROPPED = (
    "trimesh did not load the finish that the OBJ's material states, such as its normal map; pass the file's path"
)


def with_true_finish(mesh: Mesh, given: Any, geometries: Sequence[Any]) -> tuple[Mesh, list[str]]:
    """Return the mesh with its finish and normals mended, and what its digest must then cover besides its export.

    trimesh loads no part of an MTL material's finish but `Ns`. If the OBJ has one material, the rest is taken from the
    file. Otherwise the finish is lost.
    """
    parts = [_without_computed_normals(part) for part in mesh.parts]
    dropped = set().union(*map(_dropped_keywords, geometries))
    if not dropped:
        return replace(mesh, parts=parts), []
    source = given.source.file_path
    asset = AssetFile(Path(source)) if source else None
    finish = _only_finish(asset) if asset else None
    if asset and finish and (not finish.maps or all(part.uv is not None for part in parts)):
        parts = [replace(part, material=replace(part.material, finish=finish)) for part in parts]
        sources = [asset.contents_digest]
    else:
        parts = [
            replace(part, material=replace(part.material, finish=as_lost(part.material.finish, _DROPPED)))
            for part in parts
        ]
        sources = [_DROPPED]
    may_lack_glow = parts[0].material.finish.lost and dropped & {"ke", "map_ke"}
    return replace(mesh, parts=parts, flags=(*mesh.flags, COLOUR_INCOMPLETE) if may_lack_glow else mesh.flags), sources


def _dropped_keywords(geometry: Any) -> set[str]:
    """Return the keywords of the MTL statements that give a finish, and that trimesh kept only as text."""
    material = getattr(getattr(geometry, "visual", None), "material", None)
    dropped = set()
    for written, words in getattr(material, "kwargs", {}).items():
        keyword = BLENDER_SYNONYMS.get(written, written)
        is_zero = isinstance(words, list) and not "".join(map(str, words)).strip("0.")
        if keyword in (*FINISH_MAP_KEYWORDS, "pr") or (keyword in ("pm", "ke") and not is_zero):
            dropped.add(keyword)
    return dropped


def _only_finish(asset: AssetFile) -> Finish | None:
    """Return the finish of a file that has one material, and one set of texture coordinates for all its maps."""
    try:
        shape = asset.load()
    except SampleError:
        return None
    if not isinstance(shape, Mesh) or len(shape.parts) > 1 or shape.parts[0].more_uv:
        return None
    return shape.parts[0].material.finish


def _without_computed_normals(part: Part) -> Part:
    """Drop normals that trimesh computed. It exports them once a program has looked at them, which must not matter."""
    import trimesh

    if part.normals is None:
        return part
    computed = trimesh.Trimesh(part.vertices, part.faces, process=False).vertex_normals
    return replace(part, normals=None) if np.allclose(part.normals, computed, atol=1e-3) else part
