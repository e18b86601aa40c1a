from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table, show_usage
from judge3d.core.columns import column


def score(
    context: typer.Context,
    asset: Annotated[Path, typer.Argument(help="A mesh, point cloud, splat or grid file, or a folder of views.")],
    prompt: Annotated[str, typer.Argument(help="The text that it was generated from.")],
    metrics: options.Metrics = None,
    protocol: options.Protocol = None,
    up: options.Up = None,
    grid_level: options.GridLevel = None,
    level: options.Level = None,
    fov: options.Fov = None,
    search: options.Search = None,
    caption_views: options.CaptionViews = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The true shape.", rich_help_panel="References")
    ] = None,
    reference_up: options.ReferenceUp = None,
    normalize: options.Normalize = None,
    icp: options.Icp = None,
    distances_to: options.DistancesTo = None,
    points: options.Points = None,
    emd_points: options.EmdPoints = None,
    thresholds: options.Thresholds = None,
    seed: options.Seed = None,
    scorer: options.Scorer = None,
    embedder: options.Embedder = None,
    captioner: options.Captioner = None,
    judge: options.Judge = None,
    vlm: options.Vlm = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
    fuse_rubric: options.FuseRubric = None,
    grade_rubric: options.GradeRubric = None,
    criteria_rubric: options.CriteriaRubric = None,
    vqa_rubric: options.VqaRubric = None,
    renderer: options.Renderer = None,
    device: options.Device = None,
    gpu: options.Gpu = None,
    dtype: options.Dtype = None,
    batch_size: options.BatchSize = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Score one asset against one prompt."""
    from judge3d.api import runs as api
    from judge3d.cli.progress import progress_shown

    with progress_shown() as progress:
        result = api.score(asset, prompt, reference=reference, progress=progress, **options.settings_from(context))
    show_result(result, json, _show)
    return int(None in result["scores"].values())


def _show(result: dict[str, Any]) -> None:
    rows = (
        [
            metric,
            "unscored" if item["score"] is None else column(metric).spelled(item["score"]),
            item["reason"] or item.get("caption") or _doubts(item),
        ]
        for metric, item in result["details"].items()
    )
    show_table(["metric", "score", "note"], rows, numeric=["score"])
    say("\n".join(["", *dict.fromkeys(result["signatures"].values())]), "dim")
    show_usage("Sent", result["usage"])


def _doubts(item: dict[str, Any]) -> str:
    if (search := item.get("search")) and search["uncertainty"]:
        return f"give or take {search['uncertainty']:.1f}, from {search['frames']} frames"
    failed = [part["text"] for part in item.get("questions", ()) if part["probability"] < 0.5]
    reasons = [f"{name}: {text}" for name, text in item.get("reasons", {}).items()]
    return "\n".join([*(f"not seen: {text}" for text in failed), *reasons])
