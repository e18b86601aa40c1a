"""An asset that a Python caller holds in memory: a trimesh mesh, point cloud or scene, or a list of PIL images.

It is exported to a temporary file and read back. That way it gets the same checks, limits and colours as a file does.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from PIL.Image import Image

from judge3d.assets.asset import AssetFile
from judge3d.assets.colours import linear_to_srgb
from judge3d.assets.memory_finishes import with_true_finish
from judge3d.core.digests import digest_json
from judge3d.core.errors import InvalidAsset, RunError, Unscorable, brief
from judge3d.core.geometry import Material, Mesh, Shape, Views, declared_up, moved
from judge3d.shapes.trimesh_colours import with_trimesh_colours_mended

_TRIMESH_GREY = (100, 100, 100)


@dataclass(frozen=True)
class AssetInMemory:
    """An object in memory, with the same interface as an AssetFile.

    Attributes:
        shape: The shape in the caller's own coordinates.
        contents_digest: A digest of the exported bytes.
        up: The axis that points up in those coordinates, if the user or the up-axis check gave one.
        bare: Whether its materials are left out.
    """

    shape: Shape
    contents_digest: str
    up: str | None = None
    bare: bool = False
    format_up = None
    """No file format says which way is up."""

    @classmethod
    def of(cls, given: Any, up: str | None, *, bare: bool) -> Self:
        """Return the asset for a caller's object. Raise SampleError if it holds nothing that can be scored."""
        with TemporaryDirectory(prefix="judge3d-") as folder:
            file = AssetFile(_exported(given, Path(folder)), up="+z")
            shape = file.load()
            contents_digest = file.contents_digest
        if not isinstance(shape, Views):
            shape = with_trimesh_colours_mended(shape)  # under any protocol, since the caller chose no GLB file
        if isinstance(shape, Mesh):
            is_from_gltf = any(map(_was_loaded_from_gltf, _geometries(given)))
            shape = replace(shape, declared_up="+y" if is_from_gltf else None)
            if not bare:
                shape, colour_space = _with_true_colours(shape, given, is_from_gltf)
                shape, finish_source = with_true_finish(shape, given, _geometries(given))
                contents_digest = digest_json([contents_digest, colour_space, *finish_source])
        return cls(shape, contents_digest, up, bare)

    @property
    def digest(self) -> str:
        return digest_json(["in memory", self.contents_digest, self.axis or declared_up(self.shape), self.bare])

    @property
    def recorded_digest(self) -> str:
        return self.digest

    @property
    def pre_rendered(self) -> bool:
        return isinstance(self.shape, Views)

    @property
    def axis(self) -> str | None:
        return self.up or ("+z" if self.pre_rendered else None)

    def with_up(self, axis: str | None) -> Self:
        return self if axis == self.up else replace(self, up=axis)

    def without_materials(self) -> Self:
        return replace(self, bare=True)

    def load(self) -> Shape:
        shape = deepcopy(self.shape)  # a metric that changes the arrays must not change them for the next
        if self.bare and isinstance(shape, Mesh):
            shape = replace(
                shape, parts=[replace(part, material=Material(), normals=None, more_uv=()) for part in shape.parts]
            )
        up = self.axis or declared_up(shape)
        return shape if up == "+z" else moved(shape, up=up)


def require_asset_object(given: object, role: str) -> None:
    """Raise RunError unless an object is of a kind that can be an asset. `role` is "asset" or "reference"."""
    import trimesh

    if isinstance(given, trimesh.Trimesh | trimesh.PointCloud | trimesh.Scene):
        if any(map(_was_loaded_from_splats, _geometries(given))):
            raise RunError(f"trimesh kept only the centres of the {role}'s Gaussian splats. Pass the file's path.")
        return
    images = [given] if isinstance(given, Image) else given
    if not isinstance(images, list | tuple) or not images or not all(isinstance(image, Image) for image in images):
        raise RunError(
            f"the {role} must be a path, a trimesh mesh, point cloud or scene, or a list of PIL images, and it is "
            f"{given!r:.80}."
        )
    if any(image.mode in ("F", "I") for image in images):
        raise RunError(f"the {role} has a 32-bit image, whose range of values is not known. Convert it to RGB.")


def _geometries(given: Any) -> list[Any]:
    return list(given.geometry.values()) if hasattr(given, "geometry") else [given]


def _was_loaded_from_splats(geometry: Any) -> bool:
    properties = geometry.metadata.get("_ply_raw", {}).get("vertex", {}).get("properties", ())
    return "scale_0" in properties and "rot_0" in properties


def _exported(given: Any, folder: Path) -> Path:
    """Write the object into the folder, and return the path to read it from."""
    if isinstance(given, Image | list | tuple):
        views = folder / "views"
        views.mkdir()
        for index, image in enumerate([given] if isinstance(given, Image) else given):
            _as_png_can_hold(image).save(views / f"{index}.png", compress_level=1)
        return views
    if given.is_empty or (hasattr(given, "vertices") and not len(given.vertices)):
        raise InvalidAsset("it has no vertices")
    # PLY keeps vertex colours exactly as they are, but holds neither textures nor a scene's graph.
    is_plain = hasattr(given, "visual") and given.visual.kind != "texture"
    path = folder / ("asset.ply" if is_plain else "asset.glb")
    try:
        given.export(path)
    except Exception as error:  # trimesh raises whatever NumPy or Pillow make of odd arrays
        raise Unscorable(f"trimesh cannot export it ({type(error).__name__}: {brief(error)})") from error
    return path


def _as_png_can_hold(image: Image) -> Image:
    return image if image.mode in ("RGB", "RGBA", "L", "LA", "P", "I;16") else image.convert("RGBA")


def _with_true_colours(mesh: Mesh, given: Any, is_from_gltf: bool) -> tuple[Mesh, str]:
    """Return the mesh with the colours that its file meant, and the colour space that its vertex colours were in.

    trimesh drops a texture that it cannot find, and does not say whether a glTF file's vertex colours are linear. If
    either is in doubt, judge3d's own reader looks at the file. Raise Unscorable for a texture that may be lost.
    """
    # A glTF file's untextured parts often have texture coordinates too, and its textures are seldom apart.
    is_intact_gltf = is_from_gltf and any(part.material.texture for part in mesh.parts)
    may_lack_texture = not is_intact_gltf and any(map(_has_uv_without_texture, _geometries(given)))
    may_be_linear = is_from_gltf and any(part.colours is not None for part in mesh.parts)
    if not may_lack_texture and not may_be_linear:
        return mesh, "srgb"
    source = given.source.file_path
    if source is None or not Path(source).is_file():
        if may_lack_texture:
            raise Unscorable(
                "the mesh has texture coordinates and no texture, so trimesh may have lost the texture; pass the "
                "file's path, or if it has one plain colour, set mesh.visual = mesh.visual.to_color()"
            )
        return replace(mesh, flags=(*mesh.flags, "colours_assumed")), "unknown"
    from_file = AssetFile(Path(source)).load()  # which raises Unscorable for a lost texture
    if not may_be_linear or "trimesh_colours" in from_file.flags:
        return mesh, "srgb"
    parts = [
        part if part.colours is None else replace(part, colours=linear_to_srgb(part.colours)) for part in mesh.parts
    ]
    return replace(mesh, parts=parts), "linear"


def _has_uv_without_texture(mesh: Any) -> bool:
    """Return whether a mesh may have lost its texture. trimesh then loads it with none, or with 2 by 2 grey pixels."""
    visual = getattr(mesh, "visual", None)
    if getattr(visual, "uv", None) is None:
        return False
    material = getattr(visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    return image is None or (image.size == (2, 2) and image.convert("RGB").getcolors() == [(4, _TRIMESH_GREY)])


def _was_loaded_from_gltf(mesh: Any) -> bool:
    """Return whether trimesh read a mesh from a glTF file, whose coordinates have +Y up."""
    return "from_gltf_primitive" in mesh.metadata
