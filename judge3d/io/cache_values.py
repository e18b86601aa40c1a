"""What the value of a cache entry looks like at each stage, so that a damaged one is a miss and not a crash."""

from functools import cache
from typing import Any, NotRequired

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from judge3d.core.physics import Body, Trials


class _Flagged(TypedDict):
    flags: list[str]


class _Scores(_Flagged):
    scores: list[float | None]


class Search(_Flagged):
    """An adaptive search. `value` is its estimate of the best region's raw score."""

    frames: list[int]
    scores: list[float]
    smoothed: list[float]
    value: float
    deviation: float


class Captions(_Flagged):
    """A caption for each view of an asset."""

    captions: list[str]


class Likeness(_Flagged):
    """The search for the view of an asset that is most like a picture. The two files show the view and the picture."""

    cosine: float
    mean_cosine: float
    colour_gap: float | None
    by_up: dict[str, float]
    side: list[float] | None
    view_file: str
    cutout_file: str


class EmbeddedCutout(TypedDict):
    """What may be the subject of a picture: its vector at each turn, its colours, and a file that shows it."""

    vectors: list[list[float]]
    isolated: bool
    palette: list[float] | None
    file: str


class _Reply(TypedDict):
    text: str
    complete: bool
    model: str | None
    dropped: list[str]
    probabilities: dict[str, float] | None


class _Answer(_Reply, _Flagged):
    attempt: int
    provider: NotRequired[str]


class _Measures(_Flagged):
    score: float | None
    reason: str
    evidence: dict[str, Any]
    parts: dict[str, float]


class _Vectors(_Flagged):
    rows: int
    float32: str


class _Unreadable(TypedDict):
    unreadable: str


class _PictureFiles(TypedDict):
    thumbnail: str
    sheet: str


class _Pictures(_Flagged):
    pictures: _PictureFiles


class _Stamps(TypedDict):
    stamps: dict[str, list[int] | None]
    contents: list[str | None]


class _Facts(TypedDict):
    representation: str


class _Commit(TypedDict):
    commit: str
    model_type: str


class _Estimate(TypedDict):
    value: float
    shifts: dict[str, list[float]]
    objects: int


class _Figure(TypedDict):
    estimate: _Estimate | None
    reason: str
    over_all_pairs: float | None


_VALUES: dict[str, Any] = {
    "scores": _Scores,
    "searches": Search,
    "uprights": dict[str, list[float]],
    "captions": Captions,
    **dict.fromkeys(("fusions", "grades", "looks", "games"), _Answer),
    "proposals": _Reply,
    "measures": _Measures,
    "embeddings": _Vectors | _Unreadable,
    "likenesses": Likeness,
    "cutouts": list[EmbeddedCutout],
    "distances": list[_Figure],
    "pictures": _Pictures,
    "bodies": Body,
    "trials": Trials,
    "films": dict[str, str],
    "stamps": _Stamps,
    "assets": _Facts,
    "models": _Commit,
    **dict.fromkeys(("files", "downloads", "hardware", "inputs"), str),
}


@cache
def _adapter(stage: str) -> TypeAdapter[Any]:
    return TypeAdapter(_VALUES.get(stage, Any))


def is_sound(stage: str, value: object) -> bool:
    """Return whether a value has the type that entries of its stage must have."""
    try:
        _adapter(stage).validate_python(value, strict=True)
    except ValidationError:
        return False
    return True
