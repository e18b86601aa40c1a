"""The elements of a PLY file, as arrays. trimesh's parser fails on polygons of several sizes."""

import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.limits import MAX_VERTICES, check_face_count, check_point_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Indices

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_CUT = "the file is cut short"


@dataclass
class Element:
    """A list property's `values` are all its rows' in a row, and its `sizes` say how many each row has."""

    count: int
    types: dict[str, np.dtype[Any]] = field(default_factory=dict)
    size_types: dict[str, np.dtype[Any]] = field(default_factory=dict)
    values: dict[str, NDArray[Any]] = field(default_factory=dict)
    sizes: dict[str, Indices] = field(default_factory=dict)

    def columns(self, *names: str) -> NDArray[Any] | None:
        return np.column_stack([self.values[name] for name in names]) if self.values.keys() >= set(names) else None


def header_lines(data: bytes) -> tuple[list[str], int]:
    """The header, and where the body starts."""
    end = re.search(rb"[\r\n]end_header *\r?\n", data[: 2**20])
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unscorable("the file is in UTF-16; save it as UTF-8")
    if not data[:64].lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(b"ply") or b"end_header" not in data:
        raise InvalidAsset("the file has no whole PLY header")
    if not end:
        raise Unscorable("the file's header is not read; export a plain PLY")
    return data[: end.start()].decode("utf-8", "surrogateescape").splitlines(), end.end()


def read_elements(data: bytes) -> dict[str, Element]:
    lines, offset = header_lines(data)
    elements: dict[str, Element] = {}
    encoding = ""
    for keyword, *words in filter(None, map(str.split, lines)):
        if keyword == "format":
            encoding = words[0]
        elif keyword == "element":
            element = elements[words[0].lower()] = Element(int(words[1]))
        elif keyword == "property":
            element.types[words[-1].lower()] = _type(words[-2])
            if words[0] == "list":
                element.size_types[words[-1].lower()] = _type(words[1])
    faces = elements["face"].count if "face" in elements else 0
    check_face_count(faces)
    if "vertex" in elements and (not faces or elements["vertex"].count > MAX_VERTICES):
        check_point_count(elements["vertex"].count)

    # Text is read as if it were binary, with every number a double.
    in_text = encoding == "ascii"
    body = memoryview(np.fromstring(data[offset:], sep=" ").tobytes()) if in_text else memoryview(data)[offset:]
    for element in elements.values():
        kinds = {**element.types, **{f"{name} size": kind for name, kind in element.size_types.items()}}
        order = ">" if encoding == "binary_big_endian" else "<"
        stored = {name: np.dtype("<f8" if in_text else order + kind.str[1:]) for name, kind in kinds.items()}
        body = body[_fill(element, body, stored) :]
    return elements


def _type(name: str) -> np.dtype[Any]:
    return np.dtype(_TYPES.get(name, name))


def _fill(element: Element, body: memoryview, stored: dict[str, np.dtype[Any]]) -> int:
    """Returns how many bytes the element takes."""
    if not element.count:
        return 0
    # As a rule every row is like the first, and the whole element is one array.
    first, _ = _row_by_row(element, body, stored, 1)
    layout: list[Any] = []
    for name in element.types:
        layout += [(f"{name} size", stored[f"{name} size"])] if name in element.size_types else []
        layout.append((name, stored[name], (len(first[name]),)))
    length = np.dtype(layout).itemsize * element.count
    table = np.frombuffer(body[:length], np.dtype(layout)) if length <= len(body) else None
    if table is not None and all((table[f"{name} size"] == len(first[name])).all() for name in element.size_types):
        found: Any = table
    elif element.size_types:
        found, length = _row_by_row(element, body, stored, element.count)
    else:
        raise InvalidAsset(_CUT)
    element.sizes = {name: np.asarray(found[f"{name} size"], np.int32) for name in element.size_types}
    for name, kind in element.types.items():
        values = np.ravel(found[name])
        # Text may give a colour as 0.5 under the type uchar, and a position more digits than a float has.
        keep = values.dtype.kind == "f" and (kind.kind == "f" or (values != np.round(values)).any())
        element.values[name] = values if keep else values.astype(kind)
    return length


def _row_by_row(
    element: Element, body: memoryview, stored: dict[str, np.dtype[Any]], rows: int
) -> tuple[dict[str, list[Any]], int]:
    found: dict[str, list[Any]] = {name: [] for name in stored}
    codes = {name: (">" if kind.byteorder == ">" else "<") + "%d" + kind.char for name, kind in stored.items()}
    offset = 0

    def take(name: str, count: int) -> None:
        nonlocal offset
        found[name] += struct.unpack_from(codes[name] % count, body, offset)
        offset += count * stored[name].itemsize

    try:
        for _ in range(rows):
            for name in element.types:
                if name in element.size_types:
                    take(f"{name} size", 1)
                take(name, int(found[f"{name} size"][-1]) if name in element.size_types else 1)
    except struct.error as error:
        raise InvalidAsset(_CUT) from error
    return found, offset
