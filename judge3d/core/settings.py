"""Every setting of a run, declared once: its default, its valid values, and its option on the command line."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from judge3d.core.arguments import as_list, parse_up_rules
from judge3d.core.errors import RunError, unknown
from judge3d.core.model_choices import ModelChoice
from judge3d.core.options import Group, Option
from judge3d.core.protocols import BACKGROUNDS, LOOKS, Look
from judge3d.core.setting_types import (
    AxisOrFormat,
    Elevations,
    Fovs,
    Looks,
    Metrics,
    Model,
    NameOrPath,
    OptionalModel,
    Thresholds,
    UpRules,
    one_of,
)

DEFAULT_JUDGE = "hf:google/flan-t5-base"
DEFAULT_VLM = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
MAX_WORKERS = 64
THRESHOLDS = (0.01, 0.02, 0.05)
FOVS = (60.0, 45.0, 36.0, 30.0, 24.0)
ORBIT_VIEWS = 12
ORBIT_ELEVATIONS = (20.0,)
ORBIT_FOV = 40.0
_RUBRIC_FORMS = "Give the id of a bundled rubric, or a file."


def _flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


class Settings(BaseModel):
    """The settings of a run. Each is also an option of the commands that take its group, and a keyword in Python."""

    # The validators are built at first use, so that `--help` does not wait for them.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    metrics: Annotated[
        Metrics | None,
        Option(
            Group.SCORES,
            "LIST",
            "The metrics to compute, with commas between them. They are listed below. Default: overall, shape, "
            "appearance, match, quality and alignment; under the t3bench protocol only the last two; and without "
            "prompts, shape and appearance. Pictures as prompts get the first four, and assets with a source get "
            "edit, shape and appearance.",
        ),
    ] = None
    search: Annotated[
        Annotated[str, one_of("search", "adaptive", "exhaustive")] | None,
        Option(
            Group.SCORES,
            "NAME",
            "How quality finds the best views: adaptive scores about one frame in 15, and exhaustive scores "
            "them all. Default: adaptive, or exhaustive under the t3bench protocol and for a plug-in scorer "
            "with no scale.",
        ),
    ] = None
    caption_views: Annotated[
        int | None,
        Field(ge=1, le=12),
        Option(
            Group.SCORES,
            "N",
            "How many of the 12 views are captioned for alignment. Default: 6, or 12 under the t3bench protocol.",
        ),
    ] = None

    surround_views: Annotated[
        int,
        Field(ge=4, le=16),
        Option(Group.SCORES, "N", "How many of the 16 views are drawn for shape, appearance and match."),
    ] = 16

    files: Annotated[
        tuple[str, ...],
        BeforeValidator(as_list),
        Option(
            Group.SUITE,
            "PATTERN",
            "Use only the files that match, such as 'mesh.obj' or 'ours/*/seed*.glb'. A method with no matching file "
            "keeps all of its files.",
            repeatable=True,
        ),
    ] = ()
    references: Annotated[
        Path | None, Option(Group.SUITE, "DIR", "A folder of true shapes, each named after its prompt.")
    ] = None
    sources: Annotated[
        Path | None,
        Option(
            Group.SUITE, "DIR", "A folder of the assets that were edited or completed, each named after its prompt."
        ),
    ] = None
    guidance: Annotated[
        Path | None,
        Option(Group.SUITE, "DIR", "A folder of 2D images of the prompts, whose scores are correlated with quality."),
    ] = None
    real_pictures: Annotated[
        Path | None,
        Option(Group.SUITE, "DIR", "A folder of real pictures to compare each method's renders with, as a set."),
    ] = None
    set_look: Annotated[
        Looks | None,
        Option(
            Group.SUITE,
            "LIST",
            "How assets are drawn for the metric distances: lit or unlit, normal and clay, with commas between "
            "them. Default: --look if you give it, or else lit.",
        ),
    ] = None
    set_views: Annotated[
        int,
        Field(ge=1, le=120),
        Option(Group.SUITE, "N", "How many views of each asset are drawn for the metric distances."),
    ] = 8
    set_pitch: Annotated[
        float,
        Field(ge=-80, le=80),
        Option(Group.SUITE, "DEGREES", "How far above eye level the cameras for distances are."),
    ] = 18.0
    set_fov: Annotated[
        float, Field(ge=10, le=120), Option(Group.SUITE, "DEGREES", "The field of view of the cameras for distances.")
    ] = 35.0
    pictures: Annotated[
        bool, Option(Group.SUITE, "", "Draw each asset for the report, and flag blank views and floating pieces.")
    ] = True
    export: Annotated[
        Path | None,
        Option(
            Group.SUITE,
            "DIR",
            "Write each asset to this folder as MJCF and URDF, with its hulls and inertia. This adds the metric "
            "physics.",
        ),
    ] = None
    workers: Annotated[
        int | None,
        Field(ge=1, le=MAX_WORKERS),
        Option(
            Group.SUITE, "N", "How many assets are read, drawn or simulated at once. Default: 1, or up to 8 with a GPU."
        ),
    ] = None

    up: Annotated[
        UpRules,
        Option(
            Group.READING,
            "AXIS",
            "The axis that points up in the files, such as y or -z. Write METHOD=AXIS for one method. By default the "
            "file's format decides, and where it does not, SigLIP checks which way the asset looks upright.",
            repeatable=True,
        ),
    ] = None
    source_up: Annotated[
        AxisOrFormat | None,
        Option(
            Group.READING,
            "AXIS",
            "The axis that points up in the sources of edits, or 'format' to go by their file format. By default it "
            "is found as for the assets.",
        ),
    ] = None
    grid_level: Annotated[
        float | None,
        Field(allow_inf_nan=False),
        Option(Group.READING, "X", "The value at which the surface of a density or distance grid lies."),
    ] = None

    protocol: Annotated[
        str,
        one_of("protocol", "standard", "t3bench"),
        Option(Group.DRAWING, "NAME", "The rules for drawing: standard, or t3bench to draw exactly as T3Bench does."),
    ] = "standard"
    renderer: Annotated[
        str,
        one_of("renderer", "auto", "opengl", "embree"),
        Option(Group.DRAWING, "NAME", "What draws the frames: opengl, embree, or auto to prefer OpenGL."),
    ] = "auto"
    up_model: Annotated[
        Model,
        Option(
            Group.DRAWING,
            "MODEL",
            "The CLIP-like model that checks the up axis. The check's accuracy is known only for SigLIP.",
        ),
    ] = "siglip"

    look: Annotated[
        Look,
        one_of("look", *LOOKS),
        Option(
            Group.CAMERAS,
            "NAME",
            "How frames are drawn for render, quality, alignment, clip, diversity, images and lpips: unlit, lit "
            "(materials under studio lights), clay (no colours) or normal (a normal map).",
        ),
    ] = "unlit"
    level: Annotated[
        int,
        Field(ge=0, le=3),
        Option(Group.CAMERAS, "N", "How dense the sphere of views is: 0, 1, 2 and 3 give 12, 42, 162 and 642 views."),
    ] = 2
    fov: Annotated[Fovs, Option(Group.CAMERAS, "LIST", "The fields of view at each viewpoint, in degrees.")] = FOVS

    preset: Annotated[
        NameOrPath | None,
        Option(
            Group.PAIRING,
            "NAME",
            "Take the metrics and the settings below from a paper's protocol: instantmesh, sam3d or sf3d, or a preset "
            "file. Any other option overrides the preset, and the signature then says so.",
        ),
    ] = None
    reference_up: Annotated[
        AxisOrFormat | None,
        Option(
            Group.PAIRING,
            "AXIS",
            "The axis that points up in the references, or 'format' to go by their file format. By default the "
            "files' coordinates are compared, and turned between Y-up and Z-up only if two formats plainly differ.",
        ),
    ] = None
    normalize: Annotated[
        str,
        one_of("normalisation", "reference", "separate", "cube", "sphere", "none"),
        Option(
            Group.PAIRING,
            "NAME",
            "How the two shapes are scaled: 'reference' divides both by the diagonal of the reference's box, "
            "'separate' centres and scales each by its own box, 'cube' fits each into [-1, 1]^3, 'sphere' fits each "
            "into the unit sphere, and 'none' keeps the files' units.",
        ),
    ] = "reference"
    icp: Annotated[
        bool,
        Option(Group.PAIRING, "", "Turn and shift each asset onto its reference. --normalize separate scales it too."),
    ] = False
    icp_from: Annotated[
        str,
        one_of("start", "any", "given"),
        Option(Group.PAIRING, "NAME", "Whether --icp searches from 'any' rotation, or only refines the 'given' one."),
    ] = "any"
    distances_to: Annotated[
        str,
        one_of("target", "surface", "points"),
        Option(Group.PAIRING, "NAME", "Measure to the other mesh's 'surface', or to 'points' sampled from it."),
    ] = "surface"
    points: Annotated[
        int, Field(ge=16, le=10_000_000), Option(Group.PAIRING, "N", "How many points are sampled from each mesh.")
    ] = 8192
    emd_points: Annotated[
        int,
        Field(ge=16, le=10_000),
        Option(Group.PAIRING, "N", "How many points the earth mover's distance uses. It is exact up to 4096."),
    ] = 2048
    thresholds: Annotated[
        Thresholds, Option(Group.PAIRING, "LIST", "The distances within which a point counts towards the F-score.")
    ] = THRESHOLDS
    chamfer: Annotated[
        str,
        one_of("Chamfer distance", "mean", "sum"),
        Option(
            Group.PAIRING,
            "NAME",
            "Which Chamfer distance ranks the methods: the 'mean' of its two directions, or their 'sum', which adds "
            "the column chamfer_sum.",
        ),
    ] = "mean"
    voxels: Annotated[
        int | None,
        Field(ge=2, le=1024),
        Option(Group.PAIRING, "N", "Add voxel_iou, the IoU of the sampled points' voxels in a grid of N by N by N."),
    ] = None
    seed: Annotated[int, Field(ge=0), Option(Group.PAIRING, "N", "The seed for sampling points, grasps and trips.")] = 0

    orbit_views: Annotated[
        int | None,
        Field(ge=1, le=360),
        Option(
            Group.PAIRED_RENDERS,
            "N",
            "Compare this many views at even steps round the reference. Default: 12 views from all directions, or an "
            f"orbit of {ORBIT_VIEWS} if another option describes one.",
        ),
    ] = None
    orbit_elevations: Annotated[
        Elevations | None,
        Option(
            Group.PAIRED_RENDERS,
            "LIST",
            f"The elevations that the orbit's views take in turn, in degrees. Default: {ORBIT_ELEVATIONS[0]:g}.",
        ),
    ] = None
    orbit_fov: Annotated[
        float | None,
        Field(ge=1, le=120),
        Option(Group.PAIRED_RENDERS, "DEGREES", f"The field of view of the orbit's cameras. Default: {ORBIT_FOV:g}."),
    ] = None
    background: Annotated[
        Annotated[str, one_of("background", *BACKGROUNDS)] | None,
        Option(
            Group.PAIRED_RENDERS,
            "NAME",
            "What is behind the two shapes: black, grey or white. Default: the protocol's.",
        ),
    ] = None
    lpips_network: Annotated[
        str,
        one_of("network", "alex", "vgg"),
        Option(Group.PAIRED_RENDERS, "NAME", "The network whose features LPIPS compares: alex or vgg."),
    ] = "alex"

    size: Annotated[
        float | None,
        Field(gt=0, allow_inf_nan=False),
        Option(
            Group.PHYSICS,
            "METRES",
            "The longest side of each asset whose prompt or manifest row has no `size`. Default: 0.06 for physics, "
            "which the gripper can hold, and 10 for navigation.",
        ),
    ] = None
    density: Annotated[
        float, Field(ge=1, le=25_000), Option(Group.PHYSICS, "KG/M3", "The density of the assets, once they are solid.")
    ] = 500.0
    friction: Annotated[
        float, Field(ge=0.01, le=2), Option(Group.PHYSICS, "X", "The friction against the table and the fingers.")
    ] = 0.5
    agent_radius: Annotated[
        float, Field(ge=0.01, le=10), Option(Group.PHYSICS, "METRES", "The radius of the agent that navigates a scene.")
    ] = 0.2
    agent_height: Annotated[
        float, Field(ge=0.01, le=50), Option(Group.PHYSICS, "METRES", "The headroom that the agent needs.")
    ] = 1.5
    agent_step: Annotated[
        float, Field(ge=0, le=10), Option(Group.PHYSICS, "METRES", "The highest step that the agent can take.")
    ] = 0.2

    scorer: Annotated[
        OptionalModel,
        Option(
            Group.MODELS,
            "MODEL",
            "The model that scores frames for quality: siglip, imagereward, hf:ID, a folder or a plug-in. Default: "
            "siglip, or imagereward under the t3bench protocol.",
        ),
    ] = None
    embedder: Annotated[
        OptionalModel,
        Option(
            Group.MODELS,
            "MODEL",
            "The model for clip, diversity and edit. Default: the scorer if it is CLIP-like, or else siglip.",
        ),
    ] = None
    head_model: Annotated[
        Model,
        Option(
            Group.MODELS,
            "MODEL",
            "A folder with a copy of SigLIP base, for shape, appearance and match. Any other model is refused.",
        ),
    ] = "siglip"
    picture_model: Annotated[
        OptionalModel,
        Option(
            Group.MODELS,
            "MODEL",
            "The model that compares views with pictures: dinov2, siglip, hf:ID, a folder or a plug-in. Default: "
            "--embedder if you give it, or else dinov2.",
        ),
    ] = None
    captioner: Annotated[
        Model,
        Option(
            Group.MODELS, "MODEL", "The model that captions views: BLIP or BLIP-2 as hf:ID or a folder, or a plug-in."
        ),
    ] = "hf:Salesforce/blip-image-captioning-large"
    vlm: Annotated[
        OptionalModel,
        Option(
            Group.MODELS,
            "MODEL",
            "The judge that looks at pictures for criteria and vqa. Default: --judge if you give it, or else SmolVLM.",
        ),
    ] = None
    batch_size: Annotated[
        int, Field(ge=1, le=1024), Option(Group.MODELS, "N", "How many frames a model is given at once.")
    ] = 12

    judge: Annotated[
        Model,
        Option(
            Group.JUDGE,
            "MODEL",
            "The language model that fuses and grades captions: hf:ID, a folder, a plug-in, or openai:MODEL.",
        ),
    ] = DEFAULT_JUDGE
    base_url: Annotated[
        str | None,
        Option(Group.JUDGE, "URL", "An OpenAI-compatible endpoint. Its key is read from JUDGE3D_API_KEY."),
    ] = None
    concurrency: Annotated[
        int, Field(ge=1, le=256), Option(Group.JUDGE, "N", "How many requests go to an endpoint at once.")
    ] = 4
    timeout: Annotated[
        float,
        Field(gt=0, le=3600),
        Option(Group.JUDGE, "SECONDS", "How long a request may take, with the whole of its reply."),
    ] = 120
    retries: Annotated[
        int, Field(ge=0, le=20), Option(Group.JUDGE, "N", "How many more times a failed request is tried.")
    ] = 4

    fuse_rubric: Annotated[
        NameOrPath | None,
        Option(Group.RUBRICS, "RUBRIC", f"How the views' captions are fused into one. {_RUBRIC_FORMS}"),
    ] = None
    grade_rubric: Annotated[
        NameOrPath | None,
        Option(Group.RUBRICS, "RUBRIC", f"How a caption is graded against its prompt. {_RUBRIC_FORMS}"),
    ] = None
    criteria_rubric: Annotated[
        NameOrPath | None, Option(Group.RUBRICS, "RUBRIC", f"What the criteria metric asks. {_RUBRIC_FORMS}")
    ] = None
    vqa_rubric: Annotated[
        NameOrPath | None, Option(Group.RUBRICS, "RUBRIC", f"What the vqa metric asks. {_RUBRIC_FORMS}")
    ] = None

    device: Annotated[
        str, Option(Group.DEVICE, "NAME", "Where models run: cpu, cuda, cuda:N, mps, or auto for the fastest present.")
    ] = "auto"
    gpu: Annotated[int | None, Field(ge=0), Option(Group.DEVICE, "N", "This is short for --device cuda:N.")] = None
    dtype: Annotated[
        str,
        one_of("dtype", "auto", "float32", "bfloat16", "float16", "int8"),
        Option(Group.DEVICE, "NAME", "The models' precision: float32, bfloat16, float16, int8, or auto by the device."),
    ] = "auto"

    cache: Annotated[
        Path,
        Option(Group.CACHE, "DIR", "The folder in which results are cached. Default: JUDGE3D_CACHE, or else ./cache."),
    ] = Field(default_factory=lambda: Path(os.environ.get("JUDGE3D_CACHE") or "cache"))

    @property
    def vision_judge(self) -> ModelChoice:
        """The judge that is shown pictures."""
        if self.vlm is not None:
            return self.vlm
        return DEFAULT_VLM if self.judge == DEFAULT_JUDGE else self.judge

    @property
    def looks_of_sets(self) -> tuple[Look, ...]:
        """How assets are drawn for distances. Photographs are lit, so that is the default unless --look was given."""
        return self.set_look or (self.look if "look" in self.model_fields_set else "lit",)

    @property
    def up_rules(self) -> dict[str, str]:
        """The up axis that the user gave for each method, and under ALL_METHODS for the whole run."""
        return parse_up_rules(self.up)

    @classmethod
    def parse(cls, values: Mapping[str, Any], place: Callable[[str], str] = _flag_of) -> Self:
        """Return checked settings, or raise RunError for the first value that is wrong.

        Args:
            values: The settings by name. A value of None counts as not given.
            place: Says where a setting was written, for the error message.
        """
        mistyped = [name for name in values if name not in cls.model_fields]
        if mistyped:
            raise RunError(unknown("setting", mistyped[0], cls.model_fields))
        try:
            return cls(**given_only(values))
        except ValidationError as error:
            first = error.errors()[0]
            raise RunError(f"{place(str(first['loc'][0]))}: {first['msg'].removeprefix('Value error, ')}") from error


def given_only(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values without those that stand for "not given": None, and a repeatable option's empty tuple."""
    return {name: value for name, value in values.items() if value is not None and not _is_empty_tuple(value)}


def _is_empty_tuple(value: object) -> bool:
    return isinstance(value, tuple) and not value
