import textwrap
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table, show_usage, warnings_hidden


def run(
    context: typer.Context,
    prompts: Annotated[str, typer.Option(metavar="SUITE", help="A YAML, text, JSON or CSV file, or t3bench.yaml.")],
    assets: Annotated[Path, typer.Option(metavar="DIR", help="The methods' assets.")] = Path("outputs_mesh_t3"),
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: one in runs/.")] = None,
    method: options.Method = None,
    files: options.Files = None,
    group: options.Group = None,
    limit: options.Limit = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what matched and what is cached.")] = False,
    metrics: options.Metrics = None,
    protocol: options.Protocol = None,
    up: options.Up = None,
    grid_level: options.GridLevel = None,
    level: options.Level = None,
    fov: options.Fov = None,
    search: options.Search = None,
    caption_views: options.CaptionViews = None,
    pictures: options.Pictures = None,
    references: options.References = None,
    reference_up: options.ReferenceUp = None,
    normalize: options.Normalize = None,
    icp: options.Icp = None,
    distances_to: options.DistancesTo = None,
    points: options.Points = None,
    emd_points: options.EmdPoints = None,
    thresholds: options.Thresholds = None,
    seed: options.Seed = None,
    guidance: options.Guidance = None,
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
    workers: options.Workers = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Score every method in a folder on a suite of prompts."""
    from judge3d.api import runs as api
    from judge3d.cli.progress import progress_shown
    from judge3d.io.sharing import Launch

    given = {"method": method, "group": group, "limit": limit, **options.settings_from(context)}
    if Launch.current().rank > 0:  # the first process speaks for all, and an exit with 1 would have it killed
        if not dry_run:
            with warnings_hidden():
                api.assist(prompts, assets, **given)
        return 0
    with progress_shown() as progress:
        if dry_run:
            result = api.plan(prompts, assets, out, progress=progress, **given)
        else:
            result = api.evaluate(prompts, assets, out, progress=progress, **given)
    show_result(result, json, _show_plan if dry_run else show_summary)
    return int(bool(result.get("unscored")))


def show_summary(summary: dict[str, Any]) -> None:
    show_leaderboard(summary)
    show_usage("Sent", summary["usage"])
    say(f"\nResults are in {summary['out']}: open report.html, or read scores.csv.")


def show_leaderboard(summary: dict[str, Any]) -> None:
    from judge3d.report.leaderboard import cell, heading, leaderboard, legend
    from judge3d.report.tables import guidance_table

    def spelled(result: dict[str, Any]) -> str:
        mean, notes = cell(result)
        return "\n".join([f"{mean} {result['ties']}".strip(), *notes])

    main, *further = boards = leaderboard(summary)
    titles = list(map(heading, main.metrics))
    rows = (
        [line.group, line.method, *map(spelled, line.results.values()), line.counts.replace(", ", "\n")]
        for line in main.lines
    )
    show_table(["group", "method", *titles, "samples"], rows, numeric=titles)
    for board in further:  # over all groups; the report has each
        titles, lines = (
            list(map(heading, board.metrics)),
            [line for line in board.lines if line.group == main.lines[0].group],
        )
        say("")
        show_table(["method", *titles], ([line.method, *map(spelled, line.results.values())] for line in lines), titles)
    if summary.get("guidance"):
        table = guidance_table(summary["guidance"])
        say(f"\n{table.title}", "bold")
        show_table(table.columns, table.rows, table.numeric)
    say("\n".join(["", textwrap.fill(legend(boards), 79), *dict.fromkeys(summary["signatures"].values())]), "dim")


def _show_plan(plan: dict[str, Any]) -> None:
    matched = [sample for sample in plan["samples"] if sample["path"]]
    show_table(
        ["method", "prompt", "file", "cached"],
        (
            [
                s["method"],
                s["prompt"],
                s["path"],
                f"{s['status']}: {s['reason']}" if s["reason"] else ", ".join(s["cached"]) or "no",
            ]
            for s in matched
        ),
    )
    tallies: dict[tuple[str, str], Counter[str]] = {}
    for sample in plan["samples"]:
        tallies.setdefault((sample["method"], sample["group"]), Counter()).update([sample["status"], *sample["cached"]])
    counted = ["ok", "missing", "invalid", "unscored", *plan["metrics"]]
    titles = ["found", *counted[1:4], *(f"{metric} cached" for metric in plan["metrics"])]
    say("")
    rows = ([*key, *(str(tally[name]) for name in counted)] for key, tally in tallies.items())
    show_table(["method", "group", *titles], rows, numeric=titles)
    show_usage("\nThe judge would get about", plan["estimate"])
