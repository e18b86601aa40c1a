from pathlib import Path
from typing import Annotated

import typer

from judge3d.cli import options
from judge3d.cli.run import show_summary
from judge3d.cli.terminal import note, show_result


def demo(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the assets and results go.")] = Path("runs/demo"),
    metrics: options.Metrics = None,
    protocol: options.Protocol = None,
    level: options.Level = None,
    scorer: options.Scorer = None,
    captioner: options.Captioner = None,
    judge: options.Judge = None,
    vlm: options.Vlm = None,
    base_url: options.BaseUrl = None,
    renderer: options.Renderer = None,
    device: options.Device = None,
    gpu: options.Gpu = None,
    dtype: options.Dtype = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Build example assets from a careful and a sloppy method, and score them with local models."""
    from judge3d.api.demo import run_demo
    from judge3d.cli.progress import progress_shown

    note("Scoring 3 prompts for 2 methods, on fewer frames than a real run. The models are a 3.7 GB download.")
    with progress_shown() as progress:
        summary = run_demo(out, progress, **options.settings_from(context))
    show_result(summary, json, show_summary)
    return int(bool(summary["unscored"]))
