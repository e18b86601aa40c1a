"""The records that flow through a run: prompts, samples, outcomes and rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from judge3d.core.costs import Cost

OVERALL = "all"
"""The group of a suite that names none, and the mean over the groups of a suite that has several."""
T3BENCH_GROUPS = ("single", "surr", "multi")

Evidence = dict[str, Any]
"""What a metric keeps beside a score to explain it, such as the captions. Each metric chooses its keys."""


class Status(StrEnum):
    """Says whether a score was computed and, if it was not, whose fault that is."""

    OK = "ok"
    MISSING = "missing"
    INVALID = "invalid"
    UNSCORED = "unscored"
    INAPPLICABLE = "inapplicable"
    """The score is not meant for this kind of asset, which is nobody's fault."""


GENERATOR_FAILURES = (Status.MISSING, Status.INVALID)
"""The statuses that count against a method."""
SAMPLE_STATUSES = (Status.OK, Status.MISSING, Status.INVALID, Status.UNSCORED)
"""The statuses that a whole sample can have."""


def sample_status(statuses: Iterable[str]) -> Status:
    """Return a sample's one status from those of its scores. It is `ok` only if all that apply are."""
    present = set(statuses)
    for status in (Status.MISSING, Status.INVALID, Status.UNSCORED):
        if status in present:
            return status
    return Status.OK


@dataclass(frozen=True)
class PromptPicture:
    """A picture from which an asset was generated. It is known by its contents, wherever its file is.

    Attributes:
        in_memory: The PIL image that a Python caller passed in place of a path.
    """

    digest: str
    path: Path | None = field(default=None, compare=False, repr=False)
    in_memory: object = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class StatedSize:
    """The `size` of a suite's prompt or a manifest's row. It stays text, since only physics needs it to be metres."""

    text: str
    place: str


@dataclass(frozen=True)
class Prompt:
    """What an asset was generated from: a text, a picture or both.

    In a run without prompts it has neither, and `id` is the asset's name. `is_edit` says that it asks for a change to
    a source asset.
    """

    text: str
    group: str = OVERALL
    id: str | None = None
    picture: PromptPicture | None = None
    is_edit: bool = False
    size: StatedSize | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """What tables and messages call it. This is never given to a metric."""
        if self.picture:  # Many pictures may go with one text, such as "a chair".
            return self.id or self.text
        if self.is_edit and self.id and self.text:  # Many sources may go with one instruction.
            return f"{self.id}: {self.text}"
        return self.text or self.id or ""

    @property
    def kind(self) -> "PromptKind":
        if self.picture:
            return "pictures"
        return "text" if self.text else "none"

    @property
    def identity(self) -> tuple[str, ...]:
        """What stands for it in the digest of a suite."""
        if self.picture:
            return self.group, self.name, self.text, self.picture.digest
        return self.group, self.name


PromptKind = Literal["text", "pictures", "none"]
"""All the prompts of a run are of one kind. Pictures may come with text."""


def unit_of(has_prompts: bool) -> str:
    """Return the word for what a run's means are taken over."""
    return "prompt" if has_prompts else "asset"


@dataclass(frozen=True)
class Source:
    """The asset that a sample edits, restyles or completes: a file, or an object that a Python caller passed."""

    path: Path | None
    in_memory: object = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Sample:
    """One method's attempt at one prompt.

    Attributes:
        name: Tells the sample from the method's others for the same prompt, such as "seed0".
        path: The asset's file or folder. It is None if the method made none, or if the asset is `in_memory`.
        up: The axis that points up in the file, if the user or the up-axis check gave one.
        reference: The file of the true shape, if a manifest names one.
        in_memory: A mesh, a scene or a list of images that a Python caller passed in place of a path.
        source: The asset from which this one was made, if any.
        checked_up: The up axis that the check found in an earlier run, which is then not checked again.
        selection: How the sample was chosen from among others, such as "the best of 4 samples for each prompt".
        cost: What the asset took to generate, as far as the user states it.
    """

    method: str
    prompt: Prompt
    name: str = ""
    path: Path | None = None
    up: str | None = None
    reference: Path | None = None
    in_memory: object = field(default=None, compare=False, repr=False)
    source: Source | None = None
    size: StatedSize | None = field(default=None, compare=False, repr=False)
    checked_up: str | None = None
    selection: str = ""
    cost: Cost = field(default=Cost(), compare=False, repr=False)

    @property
    def label(self) -> str:
        return " / ".join(filter(None, (self.method, self.prompt.name, self.name))) or "the asset"


@dataclass(frozen=True)
class Outcome:
    """What a metric found for one sample.

    Attributes:
        score: The value of the column that has the metric's own name, if there is such a column.
        reason: Why a column has no value. Only a missing or invalid asset may lack a value without a reason.
        flags: Short names for whatever puts the values in doubt.
        evidence: Whatever explains the values. It is written to samples.jsonl, so it must be valid JSON.
        parts: The values of the metric's other columns, by name.
        applies: False if the metric is not meant for this kind of asset, as `reason` then says. That is no failure.
    """

    score: float | None = None
    reason: str = ""
    flags: tuple[str, ...] = ()
    evidence: Evidence = field(default_factory=dict)
    parts: dict[str, float] = field(default_factory=dict)
    applies: bool = True


@dataclass(frozen=True)
class Row:
    """One sample's result in one column, which is a line of scores.csv."""

    sample: Sample
    column: str
    score: float | None
    status: Status
    reason: str = ""
    flags: tuple[str, ...] = ()
    evidence: Evidence = field(default_factory=dict)


class UpVerdict(TypedDict):
    """What the up-axis check decided for a few assets. `margin` is the lead of `best_other` over `default`."""

    up: str
    default: str
    best_other: str
    margin: float
    needed: float
    most_agree: bool
    assets: int
    points: dict[str, float]
    by_pictures: NotRequired[bool]


class Orientation(UpVerdict):
    """What the up-axis check decided for one method."""

    method: str


class Pictures(TypedDict):
    """An asset's pictures for the report.

    Attributes:
        thumbnail, sheet: The names of two files. The sheet is a grid with `columns` tiles in a row.
        tiles: Which tiles show what, such as "turntable" or "clay_turntable". A tile may be listed more than once.
        extremes: The view and the field of view of the best and the worst frame in the search for quality.
        look: How the thumbnail and the turntable are drawn: "lit", "unlit" or "pre-rendered". If absent, "unlit".
        note: Why they are not lit, if that needs saying.
        scored_views: For each metric, its worst and its best view. Their tiles are listed as "<metric>_views".
    """

    thumbnail: str
    sheet: str
    columns: int
    tiles: dict[str, list[int]]
    extremes: list[dict[str, float]]
    look: NotRequired[str]
    note: NotRequired[str]
    scored_views: NotRequired[dict[str, list[int]]]


FLAGS = {
    "prompt_cut": "the scorer reads only the start of this prompt",
    "prompt_partly_unreadable": "the model's vocabulary lacks some characters of this prompt",
    "busy_background": "the picture's background is not plain, so its subject was guessed; a transparent one is surer",
    "no_colour": "the asset has no texture or colour",
    "colour_ignored": "the t3bench protocol draws material colours as white; --protocol standard keeps them",
    "colour_from_other_map": "a material with no colour map is drawn with its emission or ambient map",
    "trimesh_colours": "the t3bench protocol draws trimesh's GLB colours too pale; --protocol standard does not",
    "texture_guessed": "the OBJ names no material, so the texture file beside it is used",
    "colours_assumed": "vertex colours from an unknown glTF file were taken for sRGB; pass the file's path",
    "colour_incomplete": "an emission or specular map could not be read, so the colour is drawn without it",
    "loose_points_ignored": "the file holds points or lines beside its faces, and they are not drawn",
    "speck_not_framed": "a piece far from the rest was left out of the framing, so few views show it, or none",
    "spike_not_framed": "a spike or another long, thin part was left out of the framing",
    "ground_not_framed": "a wide ground or backdrop was left out of the framing",
    "nan_dropped": "a few points, faces or cells were NaN or infinite, and were left out",
    "pre_rendered": "these are the method's own pictures, so the score does not quite compare with a mesh's",
    "colour_panel": "the video has several panels side by side, and only the one in colour was scored",
    "background_kept": "the background is neither plain nor transparent, so a distance partly measures it",
    "up_unchecked": "the up axis could not be checked; --up sets it",
    "weak_judge": "the judge cannot tell the rubric's right example captions from its wrong ones",
    "weak_picture_judge": "this judge cannot tell an asset's own picture from another; name a stronger --vlm",
    "below_zero": "the scorer's scale gives less than 0 points, which ranks no higher than a missing asset",
    "lucky_view": "one view scores far above the best region, so the asset may look right from one side only",
    "nothing_visible": "every view is empty, so the score is 0",
    "blank_view": "from some side, nothing can be seen",
    "clipped_view": "part of the asset, if only a floater, is cut off even in the widest view",
    "floaters": "small pieces hang in the air, apart from the rest",
    "other_size": "the asset and its reference differ much in size; --normalize separate scales each on its own",
    "other_place": "the asset lies far from its reference; --normalize separate centres each on its own",
    "other_turn": "the asset fits its reference far better when turned; give --reference-up, or --icp",
    "axes_converted": "the asset's format has Y up and its reference's Z, or the reverse, so it was turned to match",
    "open_volume": "holes leave much of the asset's or the reference's volume to a guess at their lids",
    "no_volume": "the asset is a sheet that encloses nothing, so its volume IoU is 0",
    "source_unchanged": "the asset shows no change from its source",
    "source_not_found": "less than half of the source's surface is in the asset, however the two are aligned",
    "much_repaired": "over a quarter of the surface had to be closed, thickened or left out to make a solid",
    "several_pieces": "the asset is in pieces that do not touch, and they were simulated as if they were joined",
    "loose_hulls": "the collision hulls fit the asset loosely, so some grasps that would fit it were not tried",
    "few_grasps": "fewer than 10 grasps fit the asset, so the share that hold is rough",
    "no_floor": "the scene has no two free places that are far apart; if it should, check --size and --up",
    "scene_turned": "by its proportions the scene lay on its side, and it was stood up; --up sets the axis",
    "splat_centres": "distances are to the splats' centres, which only roughly follow a surface",
}
DESCRIPTIVE_FLAGS = frozenset(
    (
        "lucky_view",
        "blank_view",
        "clipped_view",
        "floaters",
        "axes_converted",
        "no_volume",
        "source_unchanged",
        "source_not_found",
    )
)
"""These describe an asset that was scored as it is. Every other flag puts a number in doubt."""


def meaning_of(flag: str) -> str:
    """Return what a flag means, in words that can follow its name."""
    return FLAGS.get(flag, "a plug-in set this flag")
