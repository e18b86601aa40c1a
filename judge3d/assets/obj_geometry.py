"""The numbers in an OBJ file, parsed as arrays and a piece at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from judge3d.assets.limits import check_face_count
from judge3d.assets.obj_materials import text_of
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Indices

_PIECE = 2**24
_KEYWORDS = (b"v ", b"vt ", b"vn ", b"f ", b"usemtl")


@dataclass
class Geometry:
    """`corners` has each polygon corner's vertex, texture coordinate and normal; -1 is none, and in `uv` is (0, 0)."""

    vertices: Floats
    colours: Floats | None
    uv: Floats
    corners: Indices
    sizes: Indices
    materials: Indices
    names: list[str] = field(default_factory=list)

    def by_material(self, polygon: Indices) -> Iterator[tuple[str, Indices]]:
        """Each material's name, and the places in `polygon` that have it."""
        material = self.materials[polygon]
        order = np.argsort(material, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(material[order])) + 1) if len(order) else ():
            yield self.names[material[rows[0]]], rows


def parse(data: bytes) -> Geometry:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unscorable("the file is in UTF-16; save it as UTF-8")
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\\\n", b" ")
    check_face_count(data.count(b"\nf "))
    names, current = {"": 0}, 0
    seen = np.zeros(3, np.int64)  # vertices, texture coordinates and normals
    vertices, uv, corners, sizes, materials = [], [], [], [], []
    for piece in _pieces(data):
        kinds, bodies = _sorted_lines(piece)
        vertices.append(_rows(bodies[0], 6, least=3))
        uv.append(np.nan_to_num(_rows(bodies[1], 2, least=1)))
        own, counts = _faces(bodies[3])
        # A negative index counts back from the face's own line.
        before = seen + np.cumsum(kinds[:, None] == np.arange(3), axis=0)[kinds == 3]
        corners.append(np.where(own < 0, np.repeat(before, counts, axis=0) + own, own - 1).clip(-2, 2**31 - 1))
        corners[-1] = corners[-1].astype(np.int32)
        sizes.append(counts)
        seen += np.bincount(kinds, minlength=3)[:3]
        chosen = [names.setdefault(" ".join(text_of(line).split()), len(names)) for line in bodies[4].split(b"\n")[:-1]]
        materials.append(np.array([current, *chosen], np.int32)[np.cumsum(kinds == 4)[kinds == 3]])
        current = chosen[-1] if chosen else current
    table, joined = np.concatenate(vertices), np.concatenate(corners)
    if not len(table):
        raise InvalidAsset("the file holds no geometry")
    if not len(joined) and re.search(rb"(?m)^(l|curv|surf) ", data):
        raise Unscorable("the file holds lines or curves and no faces; export a mesh")
    # OBJ declares no sizes, and its vertices come first: cut there, a mesh would pass for a point cloud.
    last = data[data.rfind(b"\n") + 1 :].split()
    signs = 0 if len(joined) else bool(last) + (b"mtllib" in data) + 2 * bool(seen[1])
    if signs > 1 or (last[:1] == [b"f"] and len(last) < 4):
        raise InvalidAsset("the file is cut short")
    if signs:
        raise Unscorable("the file has no faces, and may be cut short; if it is a point cloud, save it as PLY")
    if not seen[1]:
        joined[:, 1] = -1
    if len(joined) and (joined[:, 1].min() < -1 or joined[:, 1].max() >= max(seen[1], 1)):
        raise InvalidAsset("a face names a texture coordinate that does not exist")
    colours = None if np.isnan(table[:, 5]).all() else np.where(np.isnan(table[:, 5:]), np.nan, table[:, 3:])
    coordinates = np.concatenate([*uv, np.zeros((1, 2))])
    return Geometry(
        table[:, :3].copy(), colours, coordinates, joined, np.concatenate(sizes), np.concatenate(materials), list(names)
    )


def _pieces(data: bytes) -> Iterator[bytes]:
    """Whole lines, without comments or indentation. A material's name may hold a #."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _PIECE) + 1 or len(data)
        piece = (b"\n" + data[start:end] + b"\n").replace(b"\t", b" ")
        piece = re.sub(rb"\n +", b"\n", piece) if b"\n " in piece else piece
        yield re.sub(rb"(\n[vf][^\n#]*+)#[^\n]*", rb"\1", piece) if re.search(rb"[^\n]#", piece) else piece
        start = end


def _sorted_lines(piece: bytes) -> tuple[Indices, list[bytes]]:
    """Each line's place among the keywords, and for each keyword its lines without it."""
    text = np.frombuffer(piece + bytes(8), np.uint8).copy()
    ends = np.flatnonzero(text == ord("\n")) + 1
    starts = np.append(0, ends[:-1])
    kinds = np.full(len(starts), len(_KEYWORDS), np.int8)
    for kind, keyword in enumerate(_KEYWORDS):
        match = np.logical_and.reduce([text[starts + place] == letter for place, letter in enumerate(keyword)])
        kinds[match] = kind
        text[starts[match, None] + np.arange(len(keyword))] = ord(" ")
    of_byte = np.repeat(kinds, ends - starts)
    return kinds, [text[: len(piece)][of_byte == kind].tobytes() for kind in range(len(_KEYWORDS))]


def _words(body: bytes) -> tuple[Indices, Indices]:
    """Where each word starts, and how many each line has."""
    text = np.frombuffer(body, np.uint8)
    starts = np.flatnonzero((text[1:] > 32) & (text[:-1] <= 32)) + 1
    return starts, np.diff(np.searchsorted(starts, np.flatnonzero(text == ord("\n"))), prepend=0)


def _numbers(body: bytes, count: int, kind: type) -> np.ndarray:
    with suppress(ValueError):
        numbers: np.ndarray = np.fromstring(body, kind, sep=" ") if count else np.zeros(0, kind)
        if len(numbers) == count:
            return numbers
    if b"," in body:
        raise Unscorable("its numbers have commas; export the asset with decimal points")
    raise InvalidAsset("a vertex or face holds something that is not a number")


def _rows(body: bytes, width: int, least: int) -> Floats:
    """Each line's first `width` numbers, with NaN for those that it lacks."""
    starts, counts = _words(body)
    if (counts < least).any():
        raise InvalidAsset("the file is cut short, or a vertex lacks a coordinate")
    numbers = np.append(_numbers(body, len(starts), float), np.nan)
    places = (np.cumsum(counts) - counts)[:, None] + np.arange(width)
    return np.asarray(numbers[np.where(np.arange(width) < counts[:, None], places, -1)])


def _faces(body: bytes) -> tuple[Indices, Indices]:
    """Each corner's three indices as written, 0 where absent, and each face's number of corners."""
    body = body.replace(b"//", b"/0/").replace(b"/ ", b" ").replace(b"/\n", b"\n")
    starts, counts = _words(body)
    slashes = np.flatnonzero(np.frombuffer(body, np.uint8) == ord("/"))
    fields = 1 + np.diff(np.searchsorted(slashes, starts), append=len(slashes))
    numbers = np.append(_numbers(body.replace(b"/", b" "), fields.sum(), np.int64), 0)
    places = (np.cumsum(fields) - fields)[:, None] + np.arange(3)
    return numbers[np.where(np.arange(3) < fields[:, None], places, -1)], counts
