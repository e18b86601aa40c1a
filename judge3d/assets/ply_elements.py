"""The parser that turns the elements of a PLY file into arrays.

trimesh's parser is not used, because it fails on polygons of several sizes.
"""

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
_MIN_WORDS_AFTER_KEYWORD = {"format": 1, "element": 2, "property": 2}
_CUT_SHORT = "the file is cut short"

# A row has a field for each property, and a further field before each list that holds the list's length.
_FieldTypes = dict[str, np.dtype[Any]]


@dataclass
class Element:
    """One table of a PLY file, such as its vertices or its faces. Each dictionary is keyed by property name.

    Attributes:
        count: The number of rows.
        types: The declared type of each property's values.
        size_types: The declared type of the length of each list property.
        values: Each property's values as a flat array. For a list property, the rows' lists are joined end to end.
        sizes: The (count,) length of each row's list, for each list property.
    """

    count: int
    types: dict[str, np.dtype[Any]] = field(default_factory=dict)
    size_types: dict[str, np.dtype[Any]] = field(default_factory=dict)
    values: dict[str, NDArray[Any]] = field(default_factory=dict)
    sizes: dict[str, Indices] = field(default_factory=dict)

    def columns(self, *names: str) -> NDArray[Any] | None:
        """Return the named properties as a (count, len(names)) array, or None if any of them is missing."""
        if not all(name in self.values for name in names):
            return None
        return np.column_stack([self.values[name] for name in names])


def read_header(data: bytes) -> tuple[list[str], int]:
    """Return the lines of a PLY file's header, and the offset at which its body starts."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unscorable("the file is in UTF-16; save it as UTF-8")
    starts_as_ply = data[:64].lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(b"ply")
    if not starts_as_ply or b"end_header" not in data:
        raise InvalidAsset("the file has no complete PLY header")
    end = re.search(rb"[\r\n]end_header *\r?\n", data[: 2**20])
    if not end:
        raise Unscorable("the line that ends the file's header cannot be found; export a plain PLY")
    return data[: end.start()].decode("utf-8", "surrogateescape").splitlines(), end.end()


def read_elements(data: bytes) -> dict[str, Element]:
    """Return the elements of a PLY file, with their values, by their names in lower case."""
    lines, body_start = read_header(data)
    encoding, elements = _parse_header(lines)
    face_count = elements["face"].count if "face" in elements else 0
    check_face_count(face_count)
    if "vertex" in elements and (not face_count or elements["vertex"].count > MAX_VERTICES):
        check_point_count(elements["vertex"].count)

    if encoding == "ascii":
        # Text is converted to doubles, and then read as if it were binary.
        body = memoryview(np.fromstring(data[body_start:], sep=" ").tobytes())
    else:
        body = memoryview(data)[body_start:]
    for element in elements.values():
        byte_count = _read_values(element, body, _field_types(element, encoding))
        body = body[byte_count:]
    return elements


def _parse_header(lines: list[str]) -> tuple[str, dict[str, Element]]:
    """Return the encoding that the header declares, and its elements, which have no values yet."""
    encoding = ""
    elements: dict[str, Element] = {}
    element = None
    for line in lines:
        if not line.strip():
            continue
        keyword, *words = line.split()
        if len(words) < _MIN_WORDS_AFTER_KEYWORD.get(keyword, 0):
            raise _bad_line(line, "is incomplete")
        if keyword == "format":
            encoding = words[0]
        elif keyword == "element":
            if not words[1].removeprefix("+").isdecimal():
                raise _bad_line(line, "has no valid count")
            element = Element(int(words[1]))
            elements[words[0].lower()] = element
        elif keyword == "property":
            if element is None:
                raise _bad_line(line, "comes before any element")
            # The line is `property TYPE NAME` or `property list SIZE_TYPE TYPE NAME`.
            name = words[-1].lower()
            element.types[name] = _numpy_type(words[-2])
            if words[0] == "list":
                element.size_types[name] = _numpy_type(words[1])
    return encoding, elements


def _bad_line(line: str, fault: str) -> InvalidAsset:
    return InvalidAsset(f"the header's line {line[:60]!r} {fault}")


def _numpy_type(name: str) -> np.dtype[Any]:
    try:
        return np.dtype(_TYPES.get(name, name))
    except (TypeError, ValueError, SyntaxError) as error:
        raise Unscorable(f"the property type {name[:60]!r} is not supported; export a plain PLY") from error


def _size_field(name: str) -> str:
    """Return the name of the field that holds the length of the list property `name`."""
    return f"{name} size"


def _field_types(element: Element, encoding: str) -> _FieldTypes:
    """Return the type, with its byte order, in which the body holds each field of the element."""
    declared = element.types | {_size_field(name): dtype for name, dtype in element.size_types.items()}
    if encoding == "ascii":
        return dict.fromkeys(declared, np.dtype("<f8"))
    byte_order = ">" if encoding == "binary_big_endian" else "<"
    return {name: np.dtype(byte_order + dtype.str[1:]) for name, dtype in declared.items()}


def _read_values(element: Element, body: memoryview, field_types: _FieldTypes) -> int:
    """Fill the element's `values` and `sizes` from the start of `body`, and return the number of bytes read."""
    if not element.count:
        return 0
    fields: NDArray[Any] | dict[str, list[Any]]
    table = _read_uniform_rows(element, body, field_types)
    if table is not None:
        fields, byte_count = table, table.nbytes
    elif element.size_types:
        fields, byte_count = _read_row_by_row(element, body, field_types, element.count)
    else:
        raise InvalidAsset(_CUT_SHORT)

    element.sizes = {name: np.asarray(fields[_size_field(name)], np.int32) for name in element.size_types}
    for name, declared_type in element.types.items():
        values = np.ravel(fields[name])
        # Text may give a colour as 0.5 under the type uchar, or a position with more digits than a float holds.
        stays_float = values.dtype.kind == "f" and (declared_type.kind == "f" or (values != np.round(values)).any())
        element.values[name] = values if stays_float else values.astype(declared_type)
    return byte_count


def _read_uniform_rows(element: Element, body: memoryview, field_types: _FieldTypes) -> NDArray[Any] | None:
    """Return the element as one structured array, which is the fast and usual case.

    Return None if the lists in some row differ in length from those in the first, or if `body` is too short.
    """
    first_row, _ = _read_row_by_row(element, body, field_types, 1)
    layout: list[Any] = []
    for name in element.types:
        if name in element.size_types:
            layout.append((_size_field(name), field_types[_size_field(name)]))
        layout.append((name, field_types[name], (len(first_row[name]),)))
    row_type = np.dtype(layout)
    byte_count = row_type.itemsize * element.count
    if byte_count > len(body):
        return None
    table = np.frombuffer(body[:byte_count], row_type)
    is_uniform = all((table[_size_field(name)] == len(first_row[name])).all() for name in element.size_types)
    return table if is_uniform else None


def _read_row_by_row(
    element: Element, body: memoryview, field_types: _FieldTypes, row_count: int
) -> tuple[dict[str, list[Any]], int]:
    """Return the values of each field in the first `row_count` rows, and the number of bytes that those rows take."""
    fields: dict[str, list[Any]] = {name: [] for name in field_types}
    size_fields = {name: _size_field(name) for name in element.size_types}
    struct_formats = {}
    for name, dtype in field_types.items():
        byte_order = ">" if dtype.byteorder == ">" else "<"
        struct_formats[name] = f"{byte_order}%d{dtype.char}"
    offset = 0

    def read_field(name: str, count: int) -> None:
        nonlocal offset
        fields[name] += struct.unpack_from(struct_formats[name] % count, body, offset)
        offset += count * field_types[name].itemsize

    try:
        for _ in range(row_count):
            for name in element.types:
                if name in size_fields:
                    read_field(size_fields[name], 1)
                    read_field(name, int(fields[size_fields[name]][-1]))
                else:
                    read_field(name, 1)
    except struct.error as error:
        raise InvalidAsset(_CUT_SHORT) from error
    return fields, offset
