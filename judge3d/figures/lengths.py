"""Lengths in the units that papers use."""

import re

from judge3d.core.errors import RunError

POINTS_PER_INCH = 72
_UNITS_PER_INCH = {"in": 1, "inch": 1, "inches": 1, "cm": 2.54, "mm": 25.4, "bp": 72, "pt": 72.27, "pc": 72.27 / 12}
"""As in TeX, `pt` is a little shorter than a PDF's point, which is `bp`."""
_LENGTH = re.compile(r"(\d+[.,]?\d*|[.,]\d+) *([a-z]+)\.?")
_NARROWEST, _WIDEST = 1, 24


def width_in_points(width: str) -> float:
    """Return a width such as "8.3cm" in a PDF's points. Raise RunError if it has no unit, or is no figure's width."""
    match = _LENGTH.fullmatch(str(width).strip().lower())
    if not match or match[2] not in _UNITS_PER_INCH:
        raise RunError(
            f"--width: {width!r} is not a length. Write it as 17cm, 85mm, 6.875in or 397pt. In LaTeX, "
            r"\the\linewidth prints the width of a line."
        )
    inches = float(match[1].replace(",", ".")) / _UNITS_PER_INCH[match[2]]
    if not _NARROWEST <= inches <= _WIDEST:
        raise RunError(f"--width: {width} is outside the limits of {_NARROWEST} and {_WIDEST} inches.")
    return inches * POINTS_PER_INCH


def in_centimetres(points: float) -> float:
    return points / POINTS_PER_INCH * _UNITS_PER_INCH["cm"]
