"""The sizes of a figure's columns. All lengths are in points."""

from dataclasses import dataclass

from judge3d.core.errors import RunError
from judge3d.core.protocols import FRAME_SIZE
from judge3d.figures.lengths import POINTS_PER_INCH, in_centimetres

PRINT_DPI = 300
_LARGEST_FRAME = FRAME_SIZE / PRINT_DPI * POINTS_PER_INCH
"""A frame is never printed larger than this, so that it never has under PRINT_DPI."""
_SMALLEST_FRAME = 20
_GAP_EMS = 0.9
_RANK_EMS = 1.0
_TEXT_SHARE = 0.14
_TEXT_EMS = (5.5, 11)


@dataclass(frozen=True)
class Layout:
    """The widths of the columns for a row's `rank`, for its `prompt` and for each `method`, and of one `frame`."""

    width: float
    font_size: float
    gap: float
    rank: float
    prompt: float
    method: float
    frame: float

    @property
    def dpi(self) -> float:
        """The resolution at which the assets are printed."""
        return FRAME_SIZE / self.frame * POINTS_PER_INCH


def lay_out(
    width: float, font_size: float, methods: int, frames: int, *, has_pictures: bool, has_ranks: bool
) -> Layout:
    """Share the width among methods that each have `frames` frames. Raise RunError if those would be too small."""
    gap = _GAP_EMS * font_size
    rank = _RANK_EMS * font_size if has_ranks else 0
    room = width - rank - gap * (methods + has_ranks)
    if has_pictures:
        prompt = min(room / (methods * frames + 1), _LARGEST_FRAME)
    else:
        narrowest, widest = (ems * font_size for ems in _TEXT_EMS)
        prompt = min(max(_TEXT_SHARE * width, narrowest), widest)
    method = (room - prompt) / methods
    if method / frames < _SMALLEST_FRAME:
        raise RunError(
            f"{methods * frames} views in a row do not fit in {in_centimetres(width):.1f} cm, since each needs "
            f"{in_centimetres(_SMALLEST_FRAME):.1f} cm. Raise --width, or give fewer methods, looks or azimuths."
        )
    return Layout(width, font_size, gap, rank, prompt, method, min(method / frames, _LARGEST_FRAME))
