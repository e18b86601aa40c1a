"""The reasons for which `diff` fails or stays undecided, as sentences."""

from collections.abc import Mapping, Sequence

from judge3d.core.columns import Column
from judge3d.decisions.records import Change, Delivery
from judge3d.metrics.wording import counted
from judge3d.stats.significance import ALPHA


def regressions(
    changes: Sequence[Change],
    deliveries: Sequence[Delivery],
    allow_missing: int | None,
    columns: Mapping[str, Column],
    unit: str,
) -> list[str]:
    """Return a sentence for each score that is really worse, and for each method that really fails more often."""
    losses = [_loss(change, columns[change["metric"]], unit) for change in changes if change["finding"] == "worse"]
    return losses + [_more_failures(delivery) for delivery in deliveries if _fails_more(delivery, allow_missing)]


def _fails_more(delivery: Delivery, allow_missing: int | None) -> bool:
    """The tests of scores and of failures are two-sided, and only a loss fails, so each takes half of the 5% risk."""
    if allow_missing is not None:
        return delivery["more_failures"] > allow_missing
    p_value = delivery["failures_p"]
    return delivery["more_failures"] > 0 and (p_value is None or p_value < ALPHA)


def notes_on_failures(deliveries: Sequence[Delivery], allow_missing: int | None) -> list[str]:
    """Return a sentence for each method whose further failures were put down to chance."""
    if allow_missing is not None:
        return []
    return [
        f"{_more_failures(delivery)} They come and go on different prompts, and chance can explain the rise. To fail "
        "on any rise, give --allow-missing 0."
        for delivery in deliveries
        if delivery["more_failures"] > 0 and not _fails_more(delivery, None)
    ]


def blind_spots(
    changes: Sequence[Change], deliveries: Sequence[Delivery], allow_unscored: int, named_scores: Sequence[str]
) -> list[str]:
    """Return a sentence for each place in which a loss could hide, because nothing was scored or compared there."""
    sentences = []
    for delivery in deliveries:
        method = delivery["method"]
        for run, tally in (("old", delivery["old"]), ("new", delivery["new"])):
            if tally["unscored"] > allow_unscored:
                sentences.append(
                    f"judge3d could not score {counted(tally['unscored'], 'asset')} of {method} in the {run} run, so a "
                    "loss there would go unseen. Mend that and run again, or give --allow-unscored."
                )
        of_method = [change for change in changes if change["method"] == method]
        if not any(change["prompts"] for change in of_method):
            sentences.append(f"Nothing of {method} could be compared: {of_method[0]['reason']}.")
            continue
        # A score that the user asked for by name must not drop out unnoticed.
        sentences += [
            f"{change['metric']} of {method} could not be compared: {change['reason']}."
            for change in of_method
            if not change["prompts"] and change["metric"].casefold() in map(str.casefold, named_scores)
        ]
    return sentences


def _loss(change: Change, column: Column, unit: str) -> str:
    old, new = (column.format(mean or 0) for mean in (change["old"], change["new"]))
    over = counted(change["prompts"], unit)
    return f"{change['method']} got worse on {column.title}, from {old} to {new} over {over}."


def _more_failures(delivery: Delivery) -> str:
    old, new = (
        f"{tally['missing'] + tally['invalid']:,} of {tally['samples']:,}"
        for tally in (delivery["old"], delivery["new"])
    )
    return f"{delivery['method']} has more missing or invalid assets: {new}, against {old} before."
