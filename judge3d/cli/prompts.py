from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table

app = typer.Typer(help="Generate, deduplicate and check prompt sets.")
_SHOWN = 200

File = Annotated[str, typer.Argument(help="A YAML, text, JSON or CSV suite, or a bundled one.")]
Threshold = Annotated[float, typer.Option(metavar="X", help="The ROUGE-L F1 from which prompts are duplicates.")]
Against = Annotated[
    list[str] | None, typer.Option(metavar="SUITE", help="Another suite, which no prompt may resemble. Repeatable.")
]
WithinGroups = Annotated[bool, typer.Option("--within-groups", help="Compare a prompt only with its own group.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the --out file, even if it is yours.")]


@app.command()
def dedup(
    context: typer.Context,
    file: File,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML, JSON, CSV, TSV or text. Default: <name>-dedup.yaml.")
    ] = None,
    threshold: Threshold = 0.7,
    against: Against = None,
    keep: Annotated[int | None, typer.Option(metavar="N", help="Keep the N most varied, evenly by group.")] = None,
    group: options.Group = None,
    within_groups: WithinGroups = False,
    overwrite: Overwrite = False,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Keep the first of any prompts that are nearly the same, and write them as a suite."""
    from judge3d.cli.progress import progress_shown
    from judge3d.curation.dedup import dedup_prompts

    with progress_shown() as progress:
        result = dedup_prompts(progress=progress, **options.arguments_from(context))
    show_result(result, json, _show_dedup)


@app.command()
def check(
    context: typer.Context,
    file: File,
    threshold: Threshold = 0.7,
    against: Against = None,
    group: options.Group = None,
    within_groups: WithinGroups = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    scorer: options.Scorer = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Find duplicates, names and over-long prompts, and describe the suite. Exits with 1 on errors."""
    from judge3d.cli.progress import progress_shown
    from judge3d.curation.check import check_prompts

    with progress_shown() as progress:
        result = check_prompts(progress=progress, **options.arguments_from(context))
    show_result(result, json, _show_check)
    return int(not result["ok"])


@app.command()
def generate(
    context: typer.Context,
    count: Annotated[int, typer.Option(metavar="N", help="How many prompts a group.")],
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="single, surr or multi. Repeatable. Default: all three.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: generated-<groups>.yaml.")] = None,
    describe: Annotated[str | None, typer.Option(metavar="TEXT", help="What a --group of your own shows.")] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="The most requests a group. Default: the count, and at least 10.")
    ] = None,
    threshold: Threshold = 0.7,
    against: Against = None,
    rubric: Annotated[str, typer.Option(metavar="NAME", help="A bundled id or a file.")] = "generate-prompts",
    seed: Annotated[int, typer.Option(metavar="N", help="Sets the order of the themes.")] = 0,
    overwrite: Overwrite = False,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="hf:ID, a folder or openai:MODEL. Default: SmolLM2 1.7B.")
    ] = None,
    base_url: options.BaseUrl = None,
    device: options.Device = None,
    gpu: options.Gpu = None,
    dtype: options.Dtype = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Have a language model write a suite. Exits with 1 if the budget runs out first."""
    from judge3d.cli.progress import progress_shown
    from judge3d.curation.generate import generate_prompts

    with progress_shown() as progress:
        result = generate_prompts(progress=progress, **options.arguments_from(context))
    show_result(result, json, _show_generated)
    return int(not result["complete"])


def _show_dedup(result: dict[str, Any]) -> None:
    dropped = result["dropped"]
    if dropped:
        rows = (
            [d["prompt"], d["similar_to"], f"{d['rouge_l']:.3f}", d["reason"].replace("_", " ")]
            for d in dropped[:_SHOWN]
        )
        show_table(["dropped", "similar to", "ROUGE-L", "why"], rows, numeric=["ROUGE-L"])
        say(f"and {len(dropped) - _SHOWN:,} more, which --json lists.\n" if len(dropped) > _SHOWN else "")
    _show_closest(result)
    say(
        f"Kept {len(result['kept']):,} and dropped {len(dropped):,}." + f" Wrote {result['out']}." * bool(result["out"])
    )


def _show_closest(result: dict[str, Any]) -> None:
    for pair in result["closest"]:
        say(f"Closest pair left in {pair['group']}, at {pair['rouge_l']:.3f}:")
        say(f"  {pair['prompt']}\n  {pair['similar_to']}")


def _show_check(result: dict[str, Any]) -> None:
    for key, style in (("errors", "red"), ("warnings", "yellow")):
        for item in result[key][:_SHOWN]:
            say(
                ": ".join(filter(None, (item["place"], item["level"], item["prompt"]))) + f"\n  {item['message']}",
                style,
            )
        if len(result[key]) > _SHOWN:
            say(f"and {len(result[key]) - _SHOWN:,} more {key}, which --json lists.", style)
    titles = ["prompts", "fewest words", "median", "most"]
    rows = ([g["group"], f"{g['prompts']:,}", *(f"{n:g}" for n in g["words"].values())] for g in result["groups"])
    show_table(["group", *titles], rows, numeric=titles)
    repeated = ", ".join(f"{item['word']} ({item['prompts']:,})" for item in result["repeated_words"])
    say(f"\nMost repeated words: {repeated or 'none'}")
    _show_closest(result)
    say(f"\nErrors: {len(result['errors']):,}. Warnings: {len(result['warnings']):,}.")


def _show_generated(result: dict[str, Any]) -> None:
    show_table(["group", "prompt"], ([item["group"], item["prompt"]] for item in result["prompts"]))
    reasons = Counter(item["reason"].replace("_", " ") for item in result["rejected"])
    rejected = ", ".join(f"{count} for {reason}" for reason, count in reasons.items()) or "none"
    say(f"\nRequests: {result['provenance']['requests']}. Rejected: {rejected}.")
    say(f"Wrote {result['out']}. Read it through: no filter can tell whether a prompt makes sense.")
