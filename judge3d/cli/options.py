"""Options that several commands share. None means "not given", so that the suite or the default decides."""

from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.core.columns import METRICS


def _option(panel: str, metavar: str, text: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Json = Annotated[bool, typer.Option("--json", help="Write one JSON object to standard output.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]

Method = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this method. Repeatable.")]
Files = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help="Score only the files that match, such as 'mesh.obj' or 'ours/*/seed*.glb'. A method with no such file "
        "is left as it is. Repeatable.",
    ),
]
Group = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this group. Repeatable.")]
Limit = Annotated[int | None, typer.Option(metavar="N", help="Only the first N prompts of each group.")]
MovedAssets = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's assets folder, if it has moved.")]

Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
KeepInattentive = Annotated[bool, typer.Option("--keep-inattentive", help="Keep raters who failed attention checks.")]

Anchor = Annotated[str | None, _option("Elo", "METHOD", "The method at 1000. Default: dreamfusion, or else the mean.")]
Ties = Annotated[str | None, _option("Elo", "RULE", "half, or both: GPTEval3D's, the default in its tournaments.")]
Prior = Annotated[bool, typer.Option(help="Keep an unbeaten method finite.", rich_help_panel="Elo")]
Frozen = Annotated[Path | None, _option("Elo", "FILE", "Stored ratings, among which new methods are placed.")]

Metrics = Annotated[str | None, _option("Views", "LIST", f"Of {', '.join(METRICS)}. Default: quality,alignment.")]
Protocol = Annotated[str | None, _option("Views", "NAME", "standard (the default) or t3bench.")]
Up = Annotated[
    list[str] | None,
    _option(
        "Views",
        "AXIS",
        "The up axis, such as y or -z; or METHOD=AXIS. Repeatable. Default: the file's own, or else SigLIP checks.",
    ),
]
GridLevel = Annotated[float | None, _option("Views", "X", "The value at which a density or distance grid is meshed.")]
Level = Annotated[int | None, _option("Views", "N", "Icosphere level: 0 has 12 views, and 2 (the default) has 162.")]
Fov = Annotated[str | None, _option("Views", "LIST", "Fields of view in degrees. Default: 60,45,36,30,24.")]
Search = Annotated[str | None, _option("Views", "NAME", "adaptive, or exhaustive, which is the default under t3bench.")]
CaptionViews = Annotated[int | None, _option("Views", "N", "How many of the 12 views are captioned. Default: 12.")]
Pictures = Annotated[
    bool | None,
    typer.Option(
        "--pictures/--no-pictures",
        help="Draw and inspect each asset for the report.",
        rich_help_panel="Views",
        show_default=False,
    ),
]

References = Annotated[Path | None, _option("References", "DIR", "The true shapes, named as assets are.")]
ReferenceUp = Annotated[
    str | None, _option("References", "AXIS", "Their up axis, or format. Default: the files' coordinates are compared.")
]
Normalize = Annotated[
    str | None, _option("References", "NAME", "reference: by its box's diagonal (the default); separate; or none.")
]
DistancesTo = Annotated[
    str | None,
    _option(
        "References",
        "surface|points",
        "Measure to the other mesh's surface (the default), or to points sampled from it.",
    ),
]
Icp = Annotated[
    bool | None,
    typer.Option(
        "--icp",
        help="Turn and shift each asset onto its reference. With --normalize separate, scale it too.",
        rich_help_panel="References",
    ),
]
Points = Annotated[int | None, _option("References", "N", "Points sampled from a mesh. Default: 8192.")]
EmdPoints = Annotated[int | None, _option("References", "N", "For EMD, which is exact up to 4096. Default: 2048.")]
Thresholds = Annotated[str | None, _option("References", "LIST", "For the F-score. Default: 0.01,0.02,0.05.")]
Seed = Annotated[int | None, _option("References", "N", "For the sampling. Default: 0.")]
Guidance = Annotated[Path | None, _option("References", "DIR", "2D images of the prompts, to set against 3D quality.")]

Embedder = Annotated[
    str | None, _option("Models", "MODEL", "For clip and diversity. Default: --scorer if it is CLIP-like, or siglip.")
]
Scorer = Annotated[
    str | None,
    _option(
        "Models", "MODEL", "siglip, imagereward, hf:ID or a folder. Default: siglip, or imagereward under t3bench."
    ),
]
Captioner = Annotated[
    str | None, _option("Models", "MODEL", "BLIP or BLIP-2, as hf:ID or a folder. Default: BLIP large.")
]
Judge = Annotated[str | None, _option("Models", "MODEL", "hf:ID, a folder or openai:MODEL. Default: Flan-T5 base.")]
BaseUrl = Annotated[str | None, _option("Models", "URL", "An OpenAI-compatible endpoint. Its key: JUDGE3D_API_KEY.")]
Vlm = Annotated[str | None, _option("Models", "MODEL", "The judge of pictures. Default: --judge if given, or SmolVLM.")]
Concurrency = Annotated[int | None, _option("Models", "N", "Requests to an endpoint at once. Default: 4.")]
Timeout = Annotated[float | None, _option("Models", "SECONDS", "For each request to an endpoint. Default: 120.")]
Retries = Annotated[int | None, _option("Models", "N", "Further tries of a failed request. Default: 4.")]
CriteriaRubric = Annotated[str | None, _option("Models", "RUBRIC", "For `criteria`: a bundled id or a file.")]
VqaRubric = Annotated[str | None, _option("Models", "RUBRIC", "For `vqa`: a bundled id or a file.")]
FuseRubric = Annotated[str | None, _option("Models", "RUBRIC", "How captions are fused: a bundled id or a file.")]
GradeRubric = Annotated[str | None, _option("Models", "RUBRIC", "How a caption is graded: a bundled id or a file.")]

Device = Annotated[str | None, _option("Machine", "NAME", "cpu, cuda, cuda:N or mps. Default: the best present.")]
Renderer = Annotated[str | None, _option("Machine", "NAME", "opengl, or embree, which is the default without it.")]
Gpu = Annotated[int | None, _option("Machine", "N", "The same as --device cuda:N.")]
Dtype = Annotated[str | None, _option("Machine", "NAME", "float32, bfloat16, float16 or int8. Default: by the device.")]
BatchSize = Annotated[int | None, _option("Machine", "N", "Frames that a model takes at once. Default: 12.")]
Workers = Annotated[int | None, _option("Machine", "N", "Assets drawn at once. Default: 1, or up to 8 beside a GPU.")]
Cache = Annotated[Path | None, _option("Machine", "DIR", "The cache folder. Default: JUDGE3D_CACHE, or cache.")]


def settings_from(context: typer.Context) -> dict[str, Any]:
    """The command's options that are settings."""
    from judge3d.core.settings import Settings

    return {name: value for name, value in context.params.items() if name in Settings.model_fields}


def arguments_from(context: typer.Context) -> dict[str, Any]:
    """All the command's arguments, but those that say how to print."""
    return {name: value for name, value in context.params.items() if name not in ("json", "debug")}
