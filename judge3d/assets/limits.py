"""The largest assets that are read. Past these, an asset is left unscored."""

from judge3d.core.errors import Unscorable

MAX_BYTES = 2 * 2**30
MAX_FACES = 20_000_000
MAX_TEXTURE_SIDE = 16384


def check_face_count(faces: int) -> None:
    if faces > MAX_FACES:
        raise Unscorable(f"the mesh has more than the limit of {MAX_FACES:,} faces")
