"""From the rows of one method and one column to a score for each prompt."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from judge3d.core.records import Prompt, Row, Status


def prompt_means(rows: Iterable[Row]) -> dict[Prompt, float]:
    """Return each prompt's mean over its samples, so that a prompt weighs the same however many samples it has.

    Unscored rows take no part, and nor do the groups that `unscored_groups` returns.
    """
    rows = list(rows)
    left_out = unscored_groups(rows)
    scores = defaultdict(list)
    for row in rows:
        if row.score is not None and row.sample.prompt.group not in left_out:
            scores[row.sample.prompt].append(row.score)
    return {prompt: fmean(values) for prompt, values in scores.items()}


def unscored_groups(rows: Sequence[Row]) -> set[str]:
    """Return the groups in which nothing that was delivered has a score. A mean there is of penalties alone."""
    without_score = {row.sample.prompt.group for row in rows if row.status in (Status.UNSCORED, Status.INAPPLICABLE)}
    return without_score - {row.sample.prompt.group for row in rows if row.status == Status.OK}


def is_inapplicable(rows: Iterable[Row]) -> bool:
    """Return whether a column has no measured value in these rows, and is not meant for some of their assets."""
    statuses = {row.status for row in rows}
    return Status.INAPPLICABLE in statuses and Status.OK not in statuses
