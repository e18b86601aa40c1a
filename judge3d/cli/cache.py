"""`judge3d cache`."""

from typing import Annotated, Any, TypedDict

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table
from judge3d.core.errors import RunError, choose, unknown
from judge3d.core.options import Group

_DAY_S = 86400


class _StageTotals(TypedDict):
    """The number and the total size of the cache's entries of one kind."""

    entries: int
    bytes: int


class _CacheResult(TypedDict):
    """What the command prints: the cache's folder, what is left in it, and the number of entries that were pruned."""

    path: str
    stages: dict[str, _StageTotals]
    removed: int


@options.takes_settings(Group.CACHE)
def cache(
    action: Annotated[str, typer.Argument(help="'info' counts the entries, and 'prune' deletes some.")] = "info",
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", min=0, help="Prune the entries that no run has used for this many days."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Prune entries of any age.")] = False,
    stage: Annotated[
        str | None, typer.Option(metavar="NAME", help="Prune only this kind of entry, such as captions.")
    ] = None,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> None:
    """Show what the cache holds, or prune it. Only files that judge3d wrote are deleted."""
    from judge3d.core.settings import Settings
    from judge3d.io.cache import Cache

    if action not in ("info", "prune"):
        raise RunError(unknown("action", action, ["info", "prune"]))
    store = Cache(Settings.parse(settings).cache)
    removed = []
    if action == "prune":
        if everything == (older_than is not None):
            raise RunError("say what to prune: either --older-than DAYS or --all.")
        if stage:
            (stage,) = choose("stage", [stage], [entry.stage for entry in store.entries()])
        removed = store.prune((older_than or 0) * _DAY_S, stage)
    elif everything or stage or older_than is not None:
        raise RunError("--older-than, --all and --stage go with `judge3d cache prune`.")
    stages: dict[str, _StageTotals] = {}
    for entry in store.entries():
        totals = stages.setdefault(entry.stage, {"entries": 0, "bytes": 0})
        totals["entries"] += 1
        totals["bytes"] += entry.size
    result: _CacheResult = {"path": str(store.root.absolute()), "stages": stages, "removed": len(removed)}
    show_result(result, json, _show)


def _show(result: _CacheResult) -> None:
    rows = ([stage, str(item["entries"]), f"{item['bytes'] / 1000:,.1f}"] for stage, item in result["stages"].items())
    show_table(["stage", "entries", "kB"], sorted(rows), numeric=["entries", "kB"])
    say(f"\nCache: {result['path']}" + (f"\nRemoved {result['removed']} entries." if result["removed"] else ""))
