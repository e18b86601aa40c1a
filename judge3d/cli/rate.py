"""`judge3d rate`."""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import note, say, show_result


def rate(
    run: Annotated[Path, typer.Argument(help="The run folder whose assets are rated.")],
    mode: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="With 'scale', people rate each asset from 1 to 5. With 'pair', they choose between two assets.",
        ),
    ] = "scale",
    criteria: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="What people rate: any of alignment, quality, geometry, texture and overall, or your own as "
            "NAME=QUESTION. Repeat the option to give several. Default: alignment,quality, or quality for a "
            "run without prompts.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where the answers go. Default: ratings.jsonl or votes.jsonl in the run folder."
        ),
    ] = None,
    method: options.Method = None,
    group: options.PromptGroup = None,
    limit: options.Limit = None,
    check_every: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Add an attention check to every N trials.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed for the order and the sides that each rater gets.")
    ] = 0,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port on 127.0.0.1, or 0 for any free port.")
    ] = 8737,
    assets: options.MovedAssets = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Serve a page on which people rate a run's assets, blind to the methods."""
    from judge3d.cli.progress import progress_shown
    from judge3d.rating.server import chosen_samples, rating_server
    from judge3d.results.stored import read_run

    stored = read_run(run, assets)
    samples = chosen_samples(stored, method or (), group or (), limit)
    study: dict[str, Any] = {"mode": mode, "criteria": criteria or (), "seed": seed, "check_every": check_every}
    with ExitStack() as serving:
        with progress_shown() as progress:
            server = serving.enter_context(rating_server(stored, samples, out, port=port, progress=progress, **study))
        show_result({"url": server.url, "answers": str(server.answers), "trials": server.trials}, json, _show)
        sys.stdout.flush()
        server.serve()
    note(f"\nStopped. Next: {shlex.join(['judge3d', 'validate', str(run), '--human', str(server.answers)])}")


def _show(study: dict[str, Any]) -> None:
    say(f"Open {study['url']} to rate. Trials for each rater: {study['trials']:,}.")
    say(f"Answers go to {study['answers']}. Stop with Ctrl-C; run the same command to continue.")
