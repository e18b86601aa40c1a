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
    """Return the groups in which nothing that was delivered could be scored. A mean there is of penalties alone."""
    statuses = {(row.sample.prompt.group, row.status) for row in rows}
    return {group for group, status in statuses if status == Status.UNSCORED and (group, Status.OK) not in statuses}
