"""Noticing a sound file under another format's suffix, which its suffix's reader would call broken."""

import re
from pathlib import Path

from judge3d.core.errors import Unscorable

_OPENINGS = {
    ("GLB", ".glb", ".gltf"): rb"glTF[\x01\x02]\0\0\0",
    ("glTF", ".gltf", ".glb"): rb'(?s)\s*\{.*"(?:asset|accessors)"\s*:',
    ("PLY", ".ply"): rb"ply\s+(?:format|comment) ",
    ("FBX", ".fbx"): rb"Kaydara FBX Binary|; FBX \d",
    ("NumPy", ".npy", ".npz"): rb"\x93NUMPY",
    ("STL", ".stl"): rb"\s*solid[^\n]*\n\s*facet",
    ("OBJ", ".obj"): rb"(?:[ -~\t\r\x80-\xff]*\n)*?(?:v[ \t]+[-+.\d][^\n]*\n\s*){3}",
    ("zip", ".zip", ".npz", ".usdz"): rb"PK\x03\x04",
    ("gzip", ".gz"): rb"\x1f\x8b\x08",
    ("Draco", ".drc"): rb"DRACO",
    ("OFF", ".off"): rb"C?N?OFF\s+\d",
    ("USD", ".usd"): rb"PXR-USDC|#usda ",
    ("pickled", ".pkl"): rb"\x80[\x02\x03][\]}c(]|\x80[\x04\x05]\x95",
}
"""How files begin, by their format's name and the suffixes under which it is expected."""
_HEAD_BYTES = 4096


def refuse_other_format(path: Path, data: bytes, readable: tuple[str, ...]) -> None:
    """Raise Unscorable if the file plainly holds another format. `readable` are the suffixes that judge3d reads."""
    suffix, head = path.suffix.lower(), data[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    found = next((names for names, opening in _OPENINGS.items() if re.match(opening, head)), None)
    if _is_binary_stl(data):  # its first 80 bytes are free text, which may begin like anything
        found = ("STL", ".stl")
    if found is None or suffix in found:
        return
    name, usual_suffix, *_ = found
    remedy = f"rename it to {path.stem}{usual_suffix}" if usual_suffix in readable else "export it as GLB, OBJ or PLY"
    raise Unscorable(f"the file holds {name} data, though its name ends in {suffix}; {remedy}")


def _is_binary_stl(data: bytes) -> bool:
    return len(data) > 84 and len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
