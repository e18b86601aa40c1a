"""The parser for the geometry in an OBJ file.

For speed, it handles many lines at once with NumPy. To bound memory, it takes the file one piece at a time.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from judge3d.assets.limits import check_face_count
from judge3d.assets.obj_materials import decode_text
from judge3d.core.errors import InvalidAsset, SampleError, Unscorable
from judge3d.core.geometry import Floats, Indices

_PIECE_BYTES = 2**24
_NOT_A_NUMBER = re.compile(rb" (?![-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?\s)\S+")
_KEYWORDS = (b"v ", b"vt ", b"vn ", b"f ", b"usemtl")
# The kind of a line is the index of its keyword. The first three are in the order of a face corner's indices.
_VERTEX, _UV, _NORMAL, _FACE, _USEMTL, _OTHER = range(len(_KEYWORDS) + 1)


@dataclass
class Geometry:
    """The vertices and polygons of an OBJ file.

    Attributes:
        vertices: The (n, 3) positions.
        colours: The (n, 3) colours as stored, with NaN for a vertex that has none. It is None if no vertex has one.
        uv: The (t + 1, 2) texture coordinates. An extra last row of (0, 0) serves the index -1.
        normals: The (k + 1, 3) normals, with an extra last row of zeros. It is None if they are absent or unread.
        corners: The (c, 3) indices of each polygon corner's vertex, texture coordinate and normal. An absent one is -1.
        sizes: The (p,) number of corners of each polygon.
        materials: The (p,) index in `names` of each polygon's material.
        names: The materials' names. The first is empty, and is for the faces before any `usemtl` line.
    """

    vertices: Floats
    colours: Floats | None
    uv: Floats
    normals: Floats | None
    corners: Indices
    sizes: Indices
    materials: Indices
    names: list[str] = field(default_factory=list)

    def by_material(self, polygon_of_triangle: Indices) -> Iterator[tuple[str, Indices]]:
        """Yield each material's name, with the indices of the triangles that have that material."""
        material_of_triangle = self.materials[polygon_of_triangle]
        if not len(material_of_triangle):
            return
        order = np.argsort(material_of_triangle, kind="stable")
        group_starts = np.flatnonzero(np.diff(material_of_triangle[order])) + 1
        for rows in np.split(order, group_starts):
            yield self.names[material_of_triangle[rows[0]]], rows


def parse(data: bytes, *, with_normals: bool = True) -> Geometry:
    """Parse the contents of an OBJ file."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unscorable("the file is in UTF-16; save it as UTF-8")
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.replace(b"\\\n", b" ")  # A backslash continues a line.
    check_face_count(data.count(b"\nf "))
    parser = _Parser(with_normals)
    for piece in _pieces(data):
        parser.add(piece)

    vertex_rows = np.concatenate(parser.vertex_rows)
    corners = np.concatenate(parser.corners)
    uv_count = int(parser.totals[_UV])
    if not len(vertex_rows):
        raise InvalidAsset("the file holds no geometry")
    if not len(corners) and re.search(rb"(?m)^(l|curv|surf) ", data):
        raise Unscorable("the file holds lines or curves and no faces; export a mesh")
    _check_not_cut_short(data, has_faces=len(corners) > 0, has_uv=uv_count > 0)
    if not uv_count:
        corners[:, 1] = -1
    elif len(corners) and (corners[:, 1].min() < -1 or corners[:, 1].max() >= uv_count):
        raise InvalidAsset("a face names a texture coordinate that does not exist")

    # Only a vertex with six numbers has a colour.
    lacks_colour = np.isnan(vertex_rows[:, 5])
    colours = None if lacks_colour.all() else np.where(lacks_colour[:, None], np.nan, vertex_rows[:, 3:])
    return Geometry(
        vertices=vertex_rows[:, :3].copy(),
        colours=colours,
        uv=np.concatenate([*parser.uv, np.zeros((1, 2))]),
        normals=np.concatenate([*parser.normals, np.zeros((1, 3), np.float32)]) if parser.normals else None,
        corners=corners,
        sizes=np.concatenate(parser.sizes),
        materials=np.concatenate(parser.materials),
        names=list(parser.material_indices),
    )


class _Parser:
    """The state of a parse. Each of its lists gains one array for each piece of the file."""

    def __init__(self, with_normals: bool) -> None:
        self._with_normals = with_normals
        self.vertex_rows: list[Floats] = []
        self.uv: list[Floats] = []
        self.normals: list[Floats] = []
        self.corners: list[Indices] = []
        self.sizes: list[Indices] = []
        self.materials: list[Indices] = []
        self.material_indices = {"": 0}
        self.totals = np.zeros(3, np.int64)  # These count the vertices, texture coordinates and normals so far.
        self._current_material = 0

    def add(self, piece: bytes) -> None:
        """Parse the next piece of the file."""
        kinds, text_by_kind = _group_lines(piece)
        self.vertex_rows.append(_number_rows(text_by_kind[_VERTEX], width=6, min_width=3))
        self.uv.append(np.nan_to_num(_number_rows(text_by_kind[_UV], width=2, min_width=1)))
        if self._with_normals and text_by_kind[_NORMAL]:
            self.normals.append(_normal_rows(text_by_kind[_NORMAL]))
        self._add_faces(kinds, text_by_kind[_FACE])
        self._add_materials(kinds, text_by_kind[_USEMTL])
        self.totals += np.bincount(kinds, minlength=3)[:3]

    def _add_faces(self, kinds: Indices, face_text: bytes) -> None:
        written, sizes = _parse_faces(face_text)
        # A positive index counts from 1. A negative one counts back from the line of its face.
        totals_at_face = self.totals + np.cumsum(kinds[:, None] == (_VERTEX, _UV, _NORMAL), axis=0)[kinds == _FACE]
        corners = np.where(written < 0, np.repeat(totals_at_face, sizes, axis=0) + written, written - 1)
        # Clipping keeps an index that is out of range from wrapping round to a valid 32-bit one.
        self.corners.append(corners.clip(-2, 2**31 - 1).astype(np.int32))
        self.sizes.append(sizes)

    def _add_materials(self, kinds: Indices, usemtl_text: bytes) -> None:
        # A face has the material of the last `usemtl` line before it, which may be in an earlier piece.
        in_order_of_use = [self._current_material]
        for line in usemtl_text.split(b"\n")[:-1]:
            name = " ".join(decode_text(line).split())
            in_order_of_use.append(self.material_indices.setdefault(name, len(self.material_indices)))
        changes_before_face = np.cumsum(kinds == _USEMTL)[kinds == _FACE]
        self.materials.append(np.array(in_order_of_use, np.int32)[changes_before_face])
        self._current_material = in_order_of_use[-1]


def _check_not_cut_short(data: bytes, has_faces: bool, has_uv: bool) -> None:
    """Raise InvalidAsset if the file is plainly truncated, and Unscorable if it may be.

    OBJ declares no sizes, and its vertices come first. A mesh that was cut among them would pass for a point cloud.
    """
    unfinished_line = data[data.rfind(b"\n") + 1 :].split()
    if unfinished_line and unfinished_line[0] == b"f" and len(unfinished_line) < 4:
        raise InvalidAsset("the file is cut short")
    if has_faces:
        return
    names_mtl_file = b"mtllib" in data
    if has_uv or (unfinished_line and names_mtl_file):
        raise InvalidAsset("the file is cut short")
    if unfinished_line or names_mtl_file:
        raise Unscorable("the file has no faces, and may be cut short; if it is a point cloud, save it as PLY")


def _pieces(data: bytes) -> Iterator[bytes]:
    """Yield the file in pieces of whole lines, without tabs, indentation, or comments after vertices and faces.

    Other lines keep their comments, because a material's name may hold a #.
    """
    start = 0
    while start < len(data):
        newline = data.find(b"\n", start + _PIECE_BYTES)
        end = len(data) if newline == -1 else newline + 1
        piece = (b"\n" + data[start:end] + b"\n").replace(b"\t", b" ")
        # The substitutions are slow, so each runs only if a quick search shows that it is needed.
        if b"\n " in piece:
            piece = re.sub(rb"\n +", b"\n", piece)
        if re.search(rb"[^\n]#", piece):
            piece = re.sub(rb"(\n[vf][^\n#]*+)#[^\n]*", rb"\1", piece)
        yield piece
        start = end


def _group_lines(piece: bytes) -> tuple[Indices, list[bytes]]:
    """Return the (lines,) kind of each line, and for each keyword the text of its lines with the keyword blanked."""
    # The padding lets a keyword be compared with a last line that is shorter than it.
    text = np.frombuffer(piece + bytes(8), np.uint8).copy()
    ends = np.flatnonzero(text == ord("\n")) + 1
    starts = np.append(0, ends[:-1])
    kinds = np.full(len(starts), _OTHER, np.int8)
    for kind, keyword in enumerate(_KEYWORDS):
        matches = np.logical_and.reduce([text[starts + offset] == letter for offset, letter in enumerate(keyword)])
        kinds[matches] = kind
        text[starts[matches, None] + np.arange(len(keyword))] = ord(" ")
    kind_of_byte = np.repeat(kinds, ends - starts)
    return kinds, [text[: len(piece)][kind_of_byte == kind].tobytes() for kind in range(len(_KEYWORDS))]


def _find_words(lines: bytes) -> tuple[Indices, Indices]:
    """Return the (words,) offset at which each word starts, and the (lines,) number of words on each line."""
    text = np.frombuffer(lines, np.uint8)
    word_starts = np.flatnonzero((text[1:] > ord(" ")) & (text[:-1] <= ord(" "))) + 1
    line_ends = np.flatnonzero(text == ord("\n"))
    return word_starts, np.diff(np.searchsorted(word_starts, line_ends), prepend=0)


def _parse_numbers(text: bytes, count: int, dtype: type) -> np.ndarray:
    """Return the `count` numbers in `text`. Raise if some of its words are not numbers."""
    if not count:
        return np.zeros(0, dtype)
    with suppress(ValueError):
        numbers: np.ndarray = np.fromstring(text, dtype, sep=" ")
        if len(numbers) == count:
            return numbers
    if b"," in text:
        raise Unscorable("the file's numbers have commas; export the asset with decimal points")
    raise InvalidAsset("a vertex or face holds something that is not a number")


def _padded_rows(numbers: np.ndarray, lengths: Indices, width: int, padding: float) -> np.ndarray:
    """Split `numbers` into rows of the given `lengths`, and cut or pad each row to make a (rows, width) array."""
    row_starts = np.cumsum(lengths) - lengths
    indices = row_starts[:, None] + np.arange(width)
    is_present = np.arange(width) < lengths[:, None]
    # The index -1 selects the padding.
    return np.asarray(np.append(numbers, padding)[np.where(is_present, indices, -1)])


def _number_rows(lines: bytes, width: int, min_width: int) -> Floats:
    """Return the first `width` numbers of each line as a (lines, width) array, with NaN for those that a line lacks."""
    word_starts, words_per_line = _find_words(lines)
    if (words_per_line < min_width).any():
        raise InvalidAsset("the file is cut short, or a vertex lacks a coordinate")
    numbers = _parse_numbers(lines, len(word_starts), float)
    return _padded_rows(numbers, words_per_line, width, padding=np.nan)


def _normal_rows(lines: bytes) -> Floats:
    """Return the (lines, 3) normals. Exporters spell a NaN in many ways, so any word that is not a number is NaN."""
    try:
        rows = _number_rows(lines, width=3, min_width=0)
    except SampleError:
        rows = _number_rows(_NOT_A_NUMBER.sub(b" nan", lines), width=3, min_width=0)
    return rows.astype(np.float32)


def _parse_faces(lines: bytes) -> tuple[Indices, Indices]:
    """Return the (corners, 3) indices as written, with 0 where one is absent, and each face's number of corners."""
    lines = lines.replace(b"//", b"/0/").replace(b"/ ", b" ").replace(b"/\n", b"\n")
    corner_starts, sizes = _find_words(lines)
    slashes = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("/"))
    indices_per_corner = 1 + np.diff(np.searchsorted(slashes, corner_starts), append=len(slashes))
    numbers = _parse_numbers(lines.replace(b"/", b" "), indices_per_corner.sum(), np.int64)
    return _padded_rows(numbers, indices_per_corner, width=3, padding=0), sizes
