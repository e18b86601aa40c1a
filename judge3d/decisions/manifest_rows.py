"""A selection as a manifest, whose rows keep all that the scored run knew of each sample."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from judge3d.assets.formats import format_of
from judge3d.core.records import OVERALL, Prompt, Sample
from judge3d.core.text import spreadsheet_cell, text_key
from judge3d.results.records import SampleRecord
from judge3d.results.stored import StoredRun

_ALWAYS = ("method", "path")


def up_axes_of(record: SampleRecord, path: Path, run: StoredRun) -> tuple[str | None, str | None]:
    """Return the up axis that the user gave for the sample at `path`, and the one that the check found.

    At most one is set. They differ in that only a given axis turns an asset against its reference.
    """
    sample = record.sample
    if record.representation is None:
        return sample.up, None
    default = format_of(path).up or record.facts.get("declared_up", "+z")
    found = [one["up"] for one in run.orientations if (one["method"], one["default"]) == (sample.method, default)]
    checked = sample.checked_up or next(iter(found), None)
    if checked and sample.up in (None, checked):
        return None, checked
    return sample.up, None


def manifest_text(samples: Sequence[Sample]) -> str:
    """Return a manifest of these samples. Columns that would be empty throughout are left out."""
    texts = Counter((prompt.group, text_key(prompt.text)) for prompt in {sample.prompt for sample in samples})
    rows = []
    for sample in samples:
        prompt = sample.prompt
        rows.append(
            {
                "method": sample.method,
                "group": "" if prompt.group == OVERALL else prompt.group,
                **_prompt_cells(prompt, shares_its_text=texts[prompt.group, text_key(prompt.text)] > 1),
                "sample": sample.name,
                "path": sample.path.as_posix() if sample.path else "",
                "up": sample.up or "",
                "checked_up": sample.checked_up or "",
                "reference": sample.reference.as_posix() if sample.reference else "",
                "source": sample.source.path.as_posix() if sample.source and sample.source.path else "",
                "size": sample.size.text if sample.size else "",
                "seconds": _number_cell(sample.cost.seconds),
                "memory_gb": _number_cell(sample.cost.memory_gb),
                "device": sample.cost.device,
                "selection_rule": sample.selection,
            }
        )
    columns = [name for name in rows[0] if name in _ALWAYS or any(row[name] for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([spreadsheet_cell(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _number_cell(number: float | None) -> str:
    return "" if number is None else f"{number:.6f}"


def _prompt_cells(prompt: Prompt, *, shares_its_text: bool) -> dict[str, str]:
    if prompt.kind == "text" and not prompt.is_edit:  # A manifest of plain texts has one column for a text or an id.
        return {"id": "", "prompt": (prompt.id if shares_its_text else "") or prompt.text, "image": ""}
    picture = prompt.picture.path if prompt.picture else None
    return {"id": prompt.id or "", "prompt": prompt.text, "image": picture.as_posix() if picture else ""}
