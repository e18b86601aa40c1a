"""USDZ, through OpenUSD: meshes with UsdPreviewSurface materials or display colours."""

import io
import posixpath
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, linear_to_srgb, to_rgba, with_opacity
from judge3d.assets.extras import optional
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import MAX_BYTES, check_face_count
from judge3d.assets.polygons import triangulate
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Indices, Material, Mesh, Part, Wrap

_WRAPS: dict[str | None, Wrap] = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}


def read(files: AssetFiles) -> Mesh:
    usd, geom = optional("pxr.Usd", "usdz"), optional("pxr.UsdGeom", "usdz")
    package = _Package(files.main)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder).resolve() / "asset.usdz"
        path.write_bytes(files.main)
        stage = usd.Stage.Open(str(path))
        outside = (layer for layer in stage.GetUsedLayers() if not layer.anonymous)
        if stage.GetCompositionErrors() or any(not layer.realPath.startswith(str(path)) for layer in outside):
            raise Unscorable("the package refers to layers that it does not hold; flatten it")
        when = usd.TimeCode.EarliestTime()
        check_face_count(_expanded_size(stage.GetPseudoRoot(), when, {}))
        parts = []
        for prim in stage.Traverse(usd.TraverseInstanceProxies()):
            drawn = geom.Imageable(prim) if prim.IsA(geom.Boundable) else None
            if (
                not drawn
                or drawn.ComputeVisibility(when) == "invisible"
                or drawn.ComputePurpose() in ("guide", "proxy")
            ):
                continue
            if prim.IsA(geom.Mesh):
                parts += _Surface(prim, when, package).parts()
            elif prim.IsA(geom.Gprim) or prim.IsA(geom.PointInstancer):
                raise Unscorable(f"a USD {prim.GetTypeName()} is not read; convert it to a mesh")
        return Mesh(parts, declared_up=f"+{geom.GetStageUpAxis(stage).lower()}")


def _expanded_size(root: Any, when: Any, prototypes: dict[str, int]) -> int:
    """Count the polygons below a prim once its instances are expanded, visiting each prototype only once.

    Every prim counts as one too, since empty instances can multiply as well.
    """
    usd, geom = optional("pxr.Usd", "usdz"), optional("pxr.UsdGeom", "usdz")
    size = 0
    for prim in usd.PrimRange(root):
        size += 1 + (geom.Mesh(prim).GetFaceCount(when) if prim.IsA(geom.Mesh) else 0)
        if prim.IsInstance():
            name = str(prim.GetPrototype().GetPath())
            if name not in prototypes:
                prototypes[name] = _expanded_size(prim.GetPrototype(), when, prototypes)
            size += prototypes[name]
    return size


class _Package:
    def __init__(self, data: bytes) -> None:
        if not zipfile.is_zipfile(io.BytesIO(data)):
            raise InvalidAsset("the file is corrupt or cut short")
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in self._archive.infolist()) > MAX_BYTES:
            raise Unscorable(f"the package unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
        self._decoded = cache(lambda name: decode_texture(self._archive.read(name), name))

    def image(self, reference: Any) -> Image:
        """Only ever from inside the package."""
        name = reference.resolvedPath.partition("[")[2].removesuffix("]") if reference else ""
        if (name := posixpath.normpath(name)) not in self._archive.namelist():
            raise Unscorable(f"the texture {reference and reference.path!r} is not in the package; export it again")
        return self._decoded(name)


class _Surface:
    """One mesh prim."""

    def __init__(self, prim: Any, when: Any, package: _Package) -> None:
        self._geom, self._shade = optional("pxr.UsdGeom", "usdz"), optional("pxr.UsdShade", "usdz")
        self._prim, self._when, self._package = prim, when, package
        mesh = self._geom.Mesh(prim)
        self._sizes: Indices = np.array(mesh.GetFaceVertexCountsAttr().Get(when) or [], int)
        self._corners: Indices = np.array(mesh.GetFaceVertexIndicesAttr().Get(when) or [], int)
        matrix = np.array(mesh.ComputeLocalToWorldTransform(when))
        self._points = (
            np.array(mesh.GetPointsAttr().Get(when) or [], float).reshape(-1, 3) @ matrix[:3, :3] + matrix[3, :3]
        )
        self._mirrored = (np.linalg.det(matrix) < 0) != (mesh.GetOrientationAttr().Get() == "leftHanded")

    def parts(self) -> list[Part]:
        triangles, polygon = triangulate(self._points, self._corners, self._sizes)
        triangles = triangles[:, ::-1] if self._mirrored else triangles
        owners = [
            self._prim,
            *(s.GetPrim() for s in self._shade.MaterialBindingAPI(self._prim).GetMaterialBindSubsets()),
        ]
        owner = np.zeros(len(self._sizes), int)
        for number, subset in enumerate(owners[1:], 1):
            owner[np.array(self._geom.Subset(subset).GetIndicesAttr().Get(self._when) or [], int)] = number
        parts = []
        for number in np.unique(owner[polygon]):
            material, colours, uv = self._appearance(owners[number])
            used, faces = np.unique(triangles[owner[polygon] == number], return_inverse=True)
            picked = (None if values is None else values[used] for values in (colours, uv))
            parts.append(Part(self._points[self._corners[used]], faces.reshape(-1, 3), material, *picked))
        return parts

    def _by_corner(self, primvar: Any) -> Floats | None:
        if not primvar or not primvar.HasAuthoredValue():
            return None
        values = np.array(primvar.ComputeFlattened(self._when), float)
        rows = {
            "constant": np.zeros_like(self._corners),
            "uniform": np.repeat(np.arange(len(self._sizes)), self._sizes),
            "faceVarying": np.arange(len(self._corners)),
        }.get(primvar.GetInterpolation(), self._corners)
        return np.asarray(np.atleast_2d(values)[rows])

    def _vertex_colours(self, name: str) -> Floats | None:
        values = self._by_corner(self._geom.PrimvarsAPI(self._prim).FindPrimvarWithInheritance(name))
        return None if values is None else linear_to_srgb(to_rgba(values[:, :3]))

    def _input(self, shader: Any, name: str) -> tuple[Any, Any, str]:
        """An input's value; or else the shader that feeds it, and the name of that one's output."""
        found = shader.GetInput(name).GetValueProducingAttributes() if shader.GetInput(name) else []
        if found and found[0].GetName().startswith("outputs:"):
            return None, self._shade.Shader(found[0].GetPrim()), found[0].GetBaseName()
        return found[0].Get(self._when) if found else None, None, ""

    def _appearance(self, owner: Any) -> tuple[Material, Floats | None, Floats | None]:
        bound = self._shade.MaterialBindingAPI(owner).ComputeBoundMaterial()[0]
        if not bound:
            return Material(), self._vertex_colours("displayColor"), None
        surface = bound.ComputeSurfaceSource()[0]
        if not surface or surface.GetShaderId() != "UsdPreviewSurface":
            raise Unscorable(f"the material {bound.GetPath().name!r} has no UsdPreviewSurface; export it with one")
        colour, source, _ = self._input(surface, "diffuseColor")
        if colour is not None and not any(colour):  # baked, unlit colour is stored as emission
            glow = self._input(surface, "emissiveColor")
            colour, source, _ = glow if glow[0] is not None or glow[1] else (colour, source, "")
        opacity, cut_out, channel = self._input(surface, "opacity")
        cutoff = self._input(surface, "opacityThreshold")[0] or 0
        texture, colours, uv, wrap = None, None, None, ["repeat", "repeat"]
        if source and source.GetShaderId().startswith("UsdPrimvarReader"):
            colours = self._vertex_colours(str(self._input(source, "varname")[0]))
        elif source:
            texture, uv, colour = self._texture(source), self._uv(source), self._input(source, "scale")[0]
            wrap = [self._input(source, side)[0] for side in ("wrapS", "wrapT")]
        if cut_out:
            texture = with_opacity(texture, self._texture(cut_out), channel.upper()[0])
            uv = self._uv(cut_out) if uv is None else uv
        red, green, blue, _ = linear_to_srgb(to_rgba([(1, 1, 1) if colour is None else tuple(colour)[:3]]))[0].tolist()
        alpha = 1.0 if opacity is None else opacity
        material = Material(
            colour=(red, green, blue, alpha),
            texture=texture,
            wrap=(_WRAPS.get(wrap[0], "repeat"), _WRAPS.get(wrap[1], "repeat")),
            alpha="mask" if cutoff else "blend" if cut_out or alpha < 1 else "opaque",
            alpha_cutoff=cutoff,
        )
        return material, colours, uv

    def _texture(self, shader: Any) -> Image:
        if shader.GetShaderId() != "UsdUVTexture":
            raise Unscorable(f"the shader {shader.GetShaderId()} is not read; bake it to a texture")
        return self._package.image(self._input(shader, "file")[0])

    def _uv(self, shader: Any, name: str = "st") -> Floats | None:
        source = self._input(shader, name)[1]
        if source and source.GetShaderId() == "UsdTransform2d" and (uv := self._uv(source, "in")) is not None:
            angle, scale, shift = (self._input(source, name)[0] for name in ("rotation", "scale", "translation"))
            cos, sin = np.cos(np.radians(angle or 0)), np.sin(np.radians(angle or 0))
            return np.asarray((uv * tuple(scale or (1, 1))) @ [[cos, sin], [-sin, cos]] + tuple(shift or (0, 0)))
        primvars = self._geom.PrimvarsAPI(self._prim)
        named = primvars.FindPrimvarWithInheritance(str((source and self._input(source, "varname")[0]) or "st"))
        # Converters name a set that the mesh does not have. Where it has just one, viewers use that.
        sets = [
            item
            for item in primvars.GetPrimvarsWithAuthoredValues()
            if str(item.GetTypeName()).endswith(("2f[]", "2[]"))
        ]
        return self._by_corner(named if named and named.HasAuthoredValue() else sets[0] if len(sets) == 1 else None)
