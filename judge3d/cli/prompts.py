"""`judge3d prompts`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table
from judge3d.core.options import Group

if TYPE_CHECKING:
    from judge3d.curation.check import CheckResult, Finding
    from judge3d.curation.dedup import DedupResult
    from judge3d.curation.generate import GenerateResult
    from judge3d.curation.overlap import ClosestPair

_SHOWN = 200
_WRITER_HELP = "The model that writes the prompts: hf:ID, a folder, a plug-in, or openai:MODEL. Default: SmolLM2 1.7B."

File = Annotated[str, typer.Argument(help="A YAML, text, JSON or CSV suite, or a bundled one.")]
Threshold = Annotated[
    float,
    typer.Option(metavar="X", help="Two prompts are duplicates if their word overlap (ROUGE-L F1) is at least this."),
]
Against = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SUITE", help="Another suite, whose prompts none may resemble. Repeat the option to give several."
    ),
]
WithinGroups = Annotated[
    bool, typer.Option("--within-groups", help="Compare each prompt only with those of its own group.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the --out file, even if judge3d did not write it.")
]


@options.takes_settings(Group.CACHE)
def dedup(
    context: typer.Context,
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The YAML, JSON, CSV, TSV or text file to write. Default: NAME-dedup.yaml."),
    ] = None,
    threshold: Threshold = 0.7,
    against: Against = None,
    keep: Annotated[
        int | None, typer.Option(metavar="N", help="Keep only the N most varied prompts, taken evenly from the groups.")
    ] = None,
    group: options.PromptGroup = None,
    within_groups: WithinGroups = False,
    overwrite: Overwrite = False,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> None:
    """Keep the first of any prompts that are nearly the same, and write them as a suite."""
    from judge3d.cli.progress import progress_shown
    from judge3d.curation.dedup import dedup_prompts

    with progress_shown() as progress:
        result = dedup_prompts(progress=progress, **options.arguments_of(context))
    show_result(result, json, _show_dedup)


@options.takes_settings(
    "scorer", Group.CACHE, help={"scorer": "The scorer whose limit on a prompt's length is checked."}
)
def check(
    context: typer.Context,
    file: File,
    threshold: Threshold = 0.7,
    against: Against = None,
    group: options.PromptGroup = None,
    within_groups: WithinGroups = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Find duplicates, names and over-long prompts, and describe the suite. Exits with 1 on errors."""
    from judge3d.cli.progress import progress_shown
    from judge3d.curation.check import check_prompts

    with progress_shown() as progress:
        result = check_prompts(progress=progress, **options.arguments_of(context))
    show_result(result, json, _show_check)
    return 0 if result["ok"] else 1


@options.takes_settings(Group.JUDGE, Group.DEVICE, Group.CACHE, help={"judge": _WRITER_HELP})
def generate(
    context: typer.Context,
    count: Annotated[int, typer.Option(metavar="N", help="How many prompts to write for each group.")],
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="The kind of prompt: single (one object), surr (an object in its surroundings) "
            "or multi (several objects). "
            "Repeat the option to give several. Default: all three.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file to write. Default: generated-GROUPS.yaml.")
    ] = None,
    describe: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What the prompts should show, if --group names a kind of your own."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most requests for each group. Default: --count, and at least 10."),
    ] = None,
    threshold: Threshold = 0.7,
    against: Against = None,
    rubric: Annotated[
        str, typer.Option(metavar="NAME", help="How the model is asked: a bundled rubric's id, or a file.")
    ] = "generate-prompts",
    seed: Annotated[int, typer.Option(metavar="N", help="The seed for the order of the themes.")] = 0,
    overwrite: Overwrite = False,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Have a language model write a suite. Exits with 1 if the budget runs out first."""
    from judge3d.cli.progress import progress_shown
    from judge3d.curation.generate import generate_prompts

    with progress_shown() as progress:
        result = generate_prompts(progress=progress, **options.arguments_of(context))
    show_result(result, json, _show_generated)
    return 0 if result["complete"] else 1


def _show_dedup(result: "DedupResult") -> None:
    dropped = result["dropped"]
    if dropped:
        rows = (
            [item["prompt"], item["similar_to"], f"{item['rouge_l']:.3f}", item["reason"].replace("_", " ")]
            for item in dropped[:_SHOWN]
        )
        show_table(["dropped", "similar to", "ROUGE-L", "why"], rows, numeric=["ROUGE-L"])
        say(f"and {len(dropped) - _SHOWN:,} more, which --json lists.\n" if len(dropped) > _SHOWN else "")
    _show_closest(result["closest"])
    written = f" Wrote {result['out']}." if result["out"] else ""
    say(f"Kept {len(result['kept']):,} and dropped {len(dropped):,}.{written}")


def _show_closest(pairs: list["ClosestPair"]) -> None:
    for pair in pairs:
        say(f"Closest pair left in {pair['group']}, at {pair['rouge_l']:.3f}:")
        say(f"  {pair['prompt']}\n  {pair['similar_to']}")


def _show_findings(findings: list["Finding"], noun: str, style: str) -> None:
    for finding in findings[:_SHOWN]:
        heading = ": ".join(filter(None, (finding["place"], finding["level"], finding["prompt"])))
        say(f"{heading}\n  {finding['message']}", style)
    if len(findings) > _SHOWN:
        say(f"and {len(findings) - _SHOWN:,} more {noun}, which --json lists.", style)


def _show_check(result: "CheckResult") -> None:
    _show_findings(result["errors"], "errors", "red")
    _show_findings(result["warnings"], "warnings", "yellow")
    titles = ["prompts", "fewest words", "median", "most"]
    rows = []
    for group in result["groups"]:
        words = group["words"]
        lengths = [f"{count:g}" for count in (words["min"], words["median"], words["max"])]
        rows.append([group["group"], f"{group['prompts']:,}", *lengths])
    show_table(["group", *titles], rows, numeric=titles)
    repeated = ", ".join(f"{item['word']} ({item['prompts']:,})" for item in result["repeated_words"])
    say(f"\nMost repeated words: {repeated or 'none'}")
    _show_closest(result["closest"])
    say(f"\nErrors: {len(result['errors']):,}. Warnings: {len(result['warnings']):,}.")


def _show_generated(result: "GenerateResult") -> None:
    show_table(["group", "prompt"], ([item["group"], item["prompt"]] for item in result["prompts"]))
    reasons = Counter(item["reason"].replace("_", " ") for item in result["rejected"])
    rejected = ", ".join(f"{count} for {reason}" for reason, count in reasons.items()) or "none"
    say(f"\nRequests: {result['provenance']['requests']}. Rejected: {rejected}.")
    say(f"Wrote {result['out']}. Read it through: no filter can tell whether a prompt makes sense.")
