"""Every setting of a run, with its default and its valid values."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from judge3d.core.columns import METRICS, column
from judge3d.core.errors import RunError, unknown

AXES = ("+x", "-x", "+y", "-y", "+z", "-z")
DEFAULT_JUDGE = "hf:google/flan-t5-base"
DEFAULT_VLM = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
DEFAULT_ASSETS = "outputs_mesh_t3"
BY_FORMAT = "format"
MAX_WORKERS = 64
THRESHOLDS = (0.01, 0.02, 0.05)
CONSENSUS_INPUTS = ("quality", "vqa", "alignment")
FOVS = (60.0, 45.0, 36.0, 30.0, 24.0)
Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


def as_list(names: Names) -> list[str]:
    """A repeatable option as Python callers give it: one value, several or none."""
    return [os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names or ())]


def _one_of(kind: str, *valid: str) -> AfterValidator:
    def check(word: str) -> str:
        if word.strip().lower() not in valid:
            raise ValueError(unknown(kind, word, valid))
        return word.strip().lower()

    return AfterValidator(check)


def parse_axis(word: str) -> str:
    axis = word.strip().lower()
    axis = axis if axis.startswith(("+", "-")) else f"+{axis}"
    if axis not in AXES:
        raise ValueError(unknown("axis", word, AXES))
    return axis


def _up_rules(value: Any) -> str | None:
    """`AXIS` for the run and `METHOD=AXIS` for a method, as one text with commas. `format` guesses nothing."""
    items = [f"{method}={axis}" for method, axis in value.items()] if isinstance(value, Mapping) else as_list(value)
    rules = {}
    for rule in (rule for item in items for rule in item.split(",")):
        method, _, axis = (part.strip() for part in rule.rpartition("="))
        rules[method] = BY_FORMAT if axis.lower() == BY_FORMAT else parse_axis(axis)
    return ",".join(f"{method}={axis}".removeprefix("=") for method, axis in sorted(rules.items())) or None


def split_list(names: Names) -> list[str]:
    """Like `as_list`, where a value may hold several with commas between them."""
    return [name.strip() for text in as_list(names) for name in text.split(",") if name.strip()]


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return split_list(value)
    return [value] if isinstance(value, int | float) else value


def _metric_of(word: Any) -> Any:
    """A score's name, such as chamfer_l1, stands for its metric."""
    known = column(word.strip().lower()).metric if isinstance(word, str) else None
    return known if known in METRICS else word


def _reference_axis(word: str) -> str:
    return BY_FORMAT if word.strip().lower() == BY_FORMAT else parse_axis(word)


_Name = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, Path) else value)]
_Listed = BeforeValidator(_split)
_Distinct = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
_Metric = Annotated[str, _one_of("metric", *METRICS), BeforeValidator(_metric_of)]
_Threshold = Annotated[float, Field(gt=0, allow_inf_nan=False), AfterValidator(lambda value: float(f"{value:g}"))]
_Fov = Annotated[float, Field(ge=1, le=170)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metrics: Annotated[tuple[_Metric, ...], Field(min_length=1), _Listed, _Distinct] = ("quality", "alignment")
    protocol: Annotated[str, _one_of("protocol", "standard", "t3bench")] = "standard"
    up: Annotated[str | None, BeforeValidator(_up_rules)] = None
    files: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    grid_level: float | None = Field(None, allow_inf_nan=False)
    renderer: Annotated[str, _one_of("renderer", "auto", "opengl", "embree")] = "auto"
    level: int = Field(2, ge=0, le=3)
    fov: Annotated[tuple[_Fov, ...], Field(min_length=1, max_length=10), _Listed, _Distinct] = FOVS
    search: Annotated[str, _one_of("search", "adaptive", "exhaustive")] | None = None
    caption_views: int = Field(12, ge=1, le=12)
    pictures: bool = True
    references: Path | None = None
    reference_up: Annotated[str, AfterValidator(_reference_axis)] | None = None
    normalize: Annotated[str, _one_of("normalisation", "reference", "separate", "none")] = "reference"
    icp: bool = False
    distances_to: Annotated[str, _one_of("target", "surface", "points")] = "surface"
    points: int = Field(8192, ge=16, le=10_000_000)
    emd_points: int = Field(2048, ge=16, le=10_000)
    thresholds: Annotated[tuple[_Threshold, ...], Field(min_length=1, max_length=10), _Listed, _Distinct] = THRESHOLDS
    seed: int = Field(0, ge=0)
    guidance: Path | None = None
    scorer: _Name | None = None
    embedder: _Name | None = None
    captioner: _Name = "hf:Salesforce/blip-image-captioning-large"
    judge: _Name = DEFAULT_JUDGE
    vlm: _Name | None = None
    base_url: str | None = None
    fuse_rubric: _Name | None = None
    grade_rubric: _Name | None = None
    criteria_rubric: _Name | None = None
    vqa_rubric: _Name | None = None
    concurrency: int = Field(4, ge=1, le=256)
    timeout: float = Field(120, gt=0, le=3600)
    retries: int = Field(4, ge=0, le=20)
    device: str = "auto"
    gpu: int | None = Field(None, ge=0)
    dtype: Annotated[str, _one_of("dtype", "auto", "float32", "bfloat16", "float16", "int8")] = "auto"
    batch_size: int = Field(12, ge=1, le=1024)
    workers: int | None = Field(None, ge=1, le=MAX_WORKERS)
    cache: Path = Field(default_factory=lambda: Path(os.environ.get("JUDGE3D_CACHE") or "cache"))

    @property
    def measured(self) -> list[str]:
        """The metrics, with `consensus` standing for its inputs. 2D images are set against quality."""
        stands_for = {"consensus": CONSENSUS_INPUTS, "guidance": ("quality", "guidance")}
        asked = [*self.metrics, *(["guidance"] if self.guidance else [])]
        return list(dict.fromkeys(name for own in asked for name in stands_for.get(own, [own])))

    @property
    def needs_vlm(self) -> bool:
        return bool({"criteria", "vqa"} & set(self.measured))

    @property
    def seeing_judge(self) -> str:
        """The judge that is shown pictures."""
        return self.vlm or (DEFAULT_VLM if self.judge == DEFAULT_JUDGE else self.judge)

    @property
    def up_rules(self) -> dict[str, str]:
        """By method, and under "" for the whole run."""
        return dict(rule.rpartition("=")[::2] for rule in self.up.split(",")) if self.up else {}

    @classmethod
    def parse(
        cls, values: Mapping[str, Any], place: Callable[[str], str] = lambda key: "--" + key.replace("_", "-")
    ) -> Self:
        """None means "not given". `place` says where a key was written, for the error message."""
        given = {key: value for key, value in values.items() if value not in (None, ())}
        for key in values.keys() - cls.model_fields.keys():
            raise RunError(unknown("setting", key, cls.model_fields))
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            raise RunError(f"{place(str(first['loc'][0]))}: {first['msg'].removeprefix('Value error, ')}") from error
