"""The largest assets that are read. Past these, an asset is left unscored."""

from judge3d.core.errors import Unscorable

MAX_BYTES = 2 * 2**30
MAX_FACES = 20_000_000
MAX_VERTICES = 3 * MAX_FACES
MAX_POINTS = 10_000_000
MAX_GRID_CELLS = 512**3
MAX_TEXTURE_SIDE = 16384


def check_face_count(faces: int) -> None:
    if faces > MAX_FACES:
        raise Unscorable(f"the mesh has more than the limit of {MAX_FACES:,} faces")


def check_point_count(points: int) -> None:
    if points > MAX_POINTS:
        raise Unscorable(f"the asset has more than the limit of {MAX_POINTS:,} points or splats")


def check_vertex_count(vertices: int) -> None:
    if vertices > MAX_VERTICES:
        raise Unscorable(f"the mesh has more than the limit of {MAX_VERTICES:,} vertices")
