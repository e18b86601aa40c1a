"""The USDZ reader, which uses OpenUSD. It reads meshes with UsdPreviewSurface materials or display colours."""

import io
import posixpath
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, linear_to_srgb, to_rgba, with_opacity
from judge3d.assets.extras import import_extra
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import MAX_BYTES, check_face_count
from judge3d.assets.polygons import triangulate
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Indices, Material, Mesh, Part, Wrap

_WRAPS: dict[str | None, Wrap] = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}


def read(files: AssetFiles) -> Mesh:
    """Read the visible meshes of a USDZ package, as they are at its earliest time."""
    usd = import_extra("pxr.Usd", "usdz")
    geom = import_extra("pxr.UsdGeom", "usdz")
    package = _Package(files.main)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder).resolve() / "asset.usdz"
        path.write_bytes(files.main)
        stage = usd.Stage.Open(str(path))
        _check_self_contained(stage, path)
        time = usd.TimeCode.EarliestTime()
        check_face_count(_expanded_size(stage.GetPseudoRoot(), time, {}))
        parts = []
        for prim in stage.Traverse(usd.TraverseInstanceProxies()):
            if not _is_drawn(prim, time):
                continue
            if prim.IsA(geom.Mesh):
                parts += _MeshPrim(prim, time, package).parts(bare=files.bare)
            elif prim.IsA(geom.Gprim) or prim.IsA(geom.PointInstancer):
                raise Unscorable(f"a USD {prim.GetTypeName()} is not supported; convert it to a mesh")
        return Mesh(parts, declared_up=f"+{geom.GetStageUpAxis(stage).lower()}")


def _check_self_contained(stage: Any, package_path: Path) -> None:
    """Raise Unscorable if the stage needs a layer that is missing, or that is outside the package."""
    file_layers = [layer for layer in stage.GetUsedLayers() if not layer.anonymous]
    if stage.GetCompositionErrors() or any(not layer.realPath.startswith(str(package_path)) for layer in file_layers):
        raise Unscorable("the package refers to layers that it does not hold; flatten the stage and export it again")


def _is_drawn(prim: Any, time: Any) -> bool:
    """Return whether a prim has an extent, is visible, and is neither a guide nor a proxy."""
    geom = import_extra("pxr.UsdGeom", "usdz")
    if not prim.IsA(geom.Boundable):
        return False
    imageable = geom.Imageable(prim)
    if not imageable or imageable.ComputeVisibility(time) == "invisible":
        return False
    return imageable.ComputePurpose() not in ("guide", "proxy")


def _expanded_size(root: Any, time: Any, prototype_sizes: dict[str, int]) -> int:
    """Count the polygons below a prim once its instances are expanded, visiting each prototype only once.

    Every prim counts as one too, since empty instances can multiply as well.
    """
    usd = import_extra("pxr.Usd", "usdz")
    geom = import_extra("pxr.UsdGeom", "usdz")
    size = 0
    for prim in usd.PrimRange(root):
        size += 1
        if prim.IsA(geom.Mesh):
            size += geom.Mesh(prim).GetFaceCount(time)
        if prim.IsInstance():
            name = str(prim.GetPrototype().GetPath())
            if name not in prototype_sizes:
                prototype_sizes[name] = _expanded_size(prim.GetPrototype(), time, prototype_sizes)
            size += prototype_sizes[name]
    return size


class _Package:
    """The zip archive of a USDZ file, from which its textures are read."""

    def __init__(self, data: bytes) -> None:
        if not zipfile.is_zipfile(io.BytesIO(data)):
            raise InvalidAsset("the file is corrupt or cut short")
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in self._archive.infolist()) > MAX_BYTES:
            raise Unscorable(f"the package unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
        self._images: dict[str, Image] = {}

    def image(self, reference: Any) -> Image:
        """Return the image that a USD asset path refers to. It is never read from outside the package."""
        # A path inside the package resolves to the form `asset.usdz[maps/skin.png]`.
        member = reference.resolvedPath.partition("[")[2].removesuffix("]") if reference else ""
        member = posixpath.normpath(member)
        if member not in self._archive.namelist():
            written_path = reference.path if reference else reference
            raise Unscorable(f"the texture {written_path!r} is not in the package; export the asset with its textures")
        if member not in self._images:
            self._images[member] = decode_texture(self._archive.read(member), member)
        return self._images[member]


@dataclass(frozen=True)
class _ShaderInput:
    """What feeds one input of a shader: a constant `value`, or the named `output` of the shader `source`.

    If the input is not set, both `value` and `source` are None.
    """

    value: Any = None
    source: Any = None
    output: str = ""


class _MeshPrim:
    """One USD mesh, which can be converted to parts in world coordinates."""

    def __init__(self, prim: Any, time: Any, package: _Package) -> None:
        self._geom = import_extra("pxr.UsdGeom", "usdz")
        self._shade = import_extra("pxr.UsdShade", "usdz")
        self._prim = prim
        self._time = time
        self._package = package
        mesh = self._geom.Mesh(prim)
        self._sizes: Indices = np.array(mesh.GetFaceVertexCountsAttr().Get(time) or [], int)
        self._corners: Indices = np.array(mesh.GetFaceVertexIndicesAttr().Get(time) or [], int)
        to_world = np.array(mesh.ComputeLocalToWorldTransform(time))
        local_points = np.array(mesh.GetPointsAttr().Get(time) or [], float).reshape(-1, 3)
        self._points = local_points @ to_world[:3, :3] + to_world[3, :3]
        is_mirrored = np.linalg.det(to_world) < 0
        is_left_handed = mesh.GetOrientationAttr().Get() == "leftHanded"
        self._winding_is_reversed = is_mirrored != is_left_handed

    def parts(self, *, bare: bool) -> list[Part]:
        """Return one part for each subset of faces that binds a material, and one for the remaining faces.

        If `bare` is true, the materials are not read, so a fault in one cannot keep the shape from being measured.
        """
        triangles, polygon_of_triangle = triangulate(self._points, self._corners, self._sizes)
        if self._winding_is_reversed:
            triangles = triangles[:, ::-1]
        # A polygon takes its material from its owner, which is the subset that holds it or else the mesh itself.
        subsets = [subset.GetPrim() for subset in self._shade.MaterialBindingAPI(self._prim).GetMaterialBindSubsets()]
        owners = [self._prim, *subsets]
        owner_of_polygon = np.zeros(len(self._sizes), int)
        for index, subset in enumerate(subsets, start=1):
            polygons = np.array(self._geom.Subset(subset).GetIndicesAttr().Get(self._time) or [], int)
            owner_of_polygon[polygons] = index
        owner_of_triangle = owner_of_polygon[polygon_of_triangle]

        parts = []
        for index in np.unique(owner_of_triangle):
            material, colours, uv = (Material(), None, None) if bare else self._appearance(owners[index])
            used, faces = np.unique(triangles[owner_of_triangle == index], return_inverse=True)
            part_colours = None if colours is None else colours[used]
            part_uv = None if uv is None else uv[used]
            parts.append(Part(self._points[self._corners[used]], faces.reshape(-1, 3), material, part_colours, part_uv))
        return parts

    def _corner_values(self, primvar: Any) -> Floats | None:
        """Return a primvar's value at each polygon corner, as (corners, width), or None if it has no value."""
        if not primvar or not primvar.HasAuthoredValue():
            return None
        values = np.array(primvar.ComputeFlattened(self._time), float)
        interpolation = primvar.GetInterpolation()
        if interpolation == "constant":
            rows = np.zeros_like(self._corners)
        elif interpolation == "uniform":
            rows = np.repeat(np.arange(len(self._sizes)), self._sizes)
        elif interpolation == "faceVarying":
            rows = np.arange(len(self._corners))
        else:
            rows = self._corners
        return np.asarray(np.atleast_2d(values)[rows])

    def _vertex_colours(self, name: str) -> Floats | None:
        """Return the primvar `name` as (corners, 4) sRGB colours, or None if the mesh lacks it."""
        values = self._corner_values(self._geom.PrimvarsAPI(self._prim).FindPrimvarWithInheritance(name))
        return None if values is None else linear_to_srgb(to_rgba(values[:, :3]))

    def _input(self, shader: Any, name: str) -> _ShaderInput:
        """Follow the connections of a shader's input, and return what feeds it."""
        shader_input = shader.GetInput(name)
        attributes = shader_input.GetValueProducingAttributes() if shader_input else []
        if not attributes:
            return _ShaderInput()
        attribute = attributes[0]
        if attribute.GetName().startswith("outputs:"):
            return _ShaderInput(source=self._shade.Shader(attribute.GetPrim()), output=attribute.GetBaseName())
        return _ShaderInput(value=attribute.Get(self._time))

    def _colour_input(self, surface: Any) -> _ShaderInput:
        """Return the diffuse input, or the emissive one over a black base, which is how baked colour is stored."""
        diffuse = self._input(surface, "diffuseColor")
        if diffuse.value is not None and not any(diffuse.value):
            emissive = self._input(surface, "emissiveColor")
            if emissive.value is not None or emissive.source:
                return emissive
        return diffuse

    def _appearance(self, owner: Any) -> tuple[Material, Floats | None, Floats | None]:
        """Return the material bound to `owner`, with the (corners, 4) colours and (corners, 2) UVs that it uses."""
        bound = self._shade.MaterialBindingAPI(owner).ComputeBoundMaterial()[0]
        if not bound:
            return Material(), self._vertex_colours("displayColor"), None
        surface = bound.ComputeSurfaceSource()[0]
        if not surface or surface.GetShaderId() != "UsdPreviewSurface":
            raise Unscorable(f"the material {bound.GetPath().name!r} has no UsdPreviewSurface; export it with one")

        colour_input = self._colour_input(surface)
        colour_shader = colour_input.source
        factor = colour_input.value
        texture = None
        colours = None
        uv = None
        wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
        if colour_shader and colour_shader.GetShaderId().startswith("UsdPrimvarReader"):
            colours = self._vertex_colours(str(self._input(colour_shader, "varname").value))
        elif colour_shader:
            texture = self._texture(colour_shader)
            uv = self._uv(colour_shader)
            factor = self._input(colour_shader, "scale").value
            wrap = (self._wrap(colour_shader, "wrapS"), self._wrap(colour_shader, "wrapT"))

        opacity = self._input(surface, "opacity")
        if opacity.source:
            texture = with_opacity(texture, self._texture(opacity.source), channel=opacity.output.upper()[0])
            if uv is None:
                uv = self._uv(opacity.source)
        alpha = 1.0 if opacity.value is None else opacity.value
        cutoff = self._input(surface, "opacityThreshold").value or 0
        alpha_mode: Literal["opaque", "mask", "blend"]
        if cutoff:
            alpha_mode = "mask"
        elif opacity.source or alpha < 1:
            alpha_mode = "blend"
        else:
            alpha_mode = "opaque"

        linear_rgb = (1, 1, 1) if factor is None else tuple(factor)[:3]
        red, green, blue, _ = linear_to_srgb(to_rgba([linear_rgb]))[0].tolist()
        material = Material((red, green, blue, alpha), texture, wrap, alpha=alpha_mode, alpha_cutoff=cutoff)
        return material, colours, uv

    def _wrap(self, shader: Any, input_name: str) -> Wrap:
        return _WRAPS.get(self._input(shader, input_name).value, "repeat")

    def _texture(self, shader: Any) -> Image:
        if shader.GetShaderId() != "UsdUVTexture":
            raise Unscorable(f"the shader {shader.GetShaderId()} is not supported; bake it to a texture")
        return self._package.image(self._input(shader, "file").value)

    def _uv(self, shader: Any, input_name: str = "st") -> Floats | None:
        """Return the (corners, 2) texture coordinates that feed a shader's input, or None if the mesh has none."""
        source = self._input(shader, input_name).source
        if source and source.GetShaderId() == "UsdTransform2d":
            uv = self._uv(source, "in")
            if uv is not None:
                return self._transformed_uv(uv, source)
        primvar_name = self._input(source, "varname").value if source else None
        return self._corner_values(self._uv_primvar(str(primvar_name or "st")))

    def _transformed_uv(self, uv: Floats, transform: Any) -> Floats:
        """Apply the scale, the rotation and then the translation of a UsdTransform2d shader."""
        angle = np.radians(self._input(transform, "rotation").value or 0)
        scale = tuple(self._input(transform, "scale").value or (1, 1))
        translation = tuple(self._input(transform, "translation").value or (0, 0))
        cos, sin = np.cos(angle), np.sin(angle)
        return np.asarray((uv * scale) @ [[cos, sin], [-sin, cos]] + translation)

    def _uv_primvar(self, name: str) -> Any:
        """Return the primvar that holds the UV set `name`, or None if there is none to use."""
        primvars = self._geom.PrimvarsAPI(self._prim)
        named = primvars.FindPrimvarWithInheritance(name)
        if named and named.HasAuthoredValue():
            return named
        # Converters may name a UV set that the mesh does not have. Where it has just one, viewers use that.
        uv_sets = [
            primvar
            for primvar in primvars.GetPrimvarsWithAuthoredValues()
            if str(primvar.GetTypeName()).endswith(("2f[]", "2[]"))
        ]
        return uv_sets[0] if len(uv_sets) == 1 else None
