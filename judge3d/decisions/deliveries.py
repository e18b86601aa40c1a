"""Counting the assets that a method failed to deliver, and those that judge3d failed to score, in two runs."""

from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from judge3d.core.records import GENERATOR_FAILURES, Row, Status, sample_status
from judge3d.decisions.pairing import ByPrompt, Versions
from judge3d.decisions.records import Delivery, Fault, Tally
from judge3d.results.records import SampleRecord
from judge3d.stats.sign_flips import corrected_p_values


def delivery_of(versions: Versions, names: Collection[str], methods: int) -> Delivery:
    """Return the counts for one of so many `methods`. Only the columns and set metrics with these `names` count."""
    old, new = _deciding_rows(versions.old, names), _deciding_rows(versions.new, names)
    old_rows, new_rows = ([row for rows in by_prompt for row in rows] for by_prompt in (old, new))
    # Shares are compared, since the runs may have different numbers of seeds.
    more_failures = (_failure_share(new_rows) - _failure_share(old_rows)) * len(new_rows)
    if versions.paired:
        worse = [
            after for before, after in zip(old, new, strict=True) if _failure_share(after) > _failure_share(before)
        ]
    else:
        worse = new
    faults = [_fault("new", row) for rows in worse for row in rows if row.status in GENERATOR_FAILURES]
    for run, rows in (("new", new_rows), ("old", old_rows)):
        faults += [_fault(run, row) for row in rows if row.status == Status.UNSCORED]
    p_value = _p_value_of_failures(old, new) if versions.have_equal_seeds else None
    return {
        "method": versions.method,
        "old_method": versions.old_method,
        "old": _tally(old_rows),
        "new": _tally(new_rows),
        "more_failures": float(more_failures),
        "failures_p": None if p_value is None else min(p_value * methods, 1.0),
        "faults": faults,
    }


def _p_value_of_failures(old: Sequence[Sequence[Row]], new: Sequence[Sequence[Row]]) -> float | None:
    """Return the paired test's two-sided p-value, or None unless some prompts lost assets and others regained them.

    Only that shows a generator which fails at random. A prompt counts once, since its seeds may fail together.
    """
    changes = [_failure_share(after) - _failure_share(before) for before, after in zip(old, new, strict=True)]
    if not min(changes) < 0 < max(changes):
        return None
    return corrected_p_values(np.array(changes, float)[:, None])[0]


def _deciding_rows(samples: ByPrompt, names: Collection[str]) -> list[list[Row]]:
    return [[_deciding_row(record, names) for record in records] for records in samples.values()]


def _deciding_row(record: SampleRecord, names: Collection[str]) -> Row:
    """Return the row that gives a sample its one status."""
    rows = [row for row in record.rows_and_memberships if row.column in names or row.status in GENERATOR_FAILURES]
    status = sample_status(row.status for row in rows)
    return next((row for row in rows if row.status == status), Row(record.sample, "", None, status))


def _failure_share(rows: Sequence[Row]) -> Fraction:
    return Fraction(sum(row.status in GENERATOR_FAILURES for row in rows), len(rows))


def _tally(rows: Sequence[Row]) -> Tally:
    counts = Counter(row.status for row in rows)
    return {
        "samples": len(rows),
        "missing": counts[Status.MISSING],
        "invalid": counts[Status.INVALID],
        "unscored": counts[Status.UNSCORED],
    }


def _fault(run: str, row: Row) -> Fault:
    sample = row.sample
    return {
        "run": run,
        "prompt": sample.prompt.name,
        "sample": sample.name,
        "status": row.status.value,
        "reason": row.reason,
    }
