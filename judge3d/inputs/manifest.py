"""manifest.csv: assets listed by hand."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from judge3d.core.errors import RunError
from judge3d.core.records import OVERALL, Sample
from judge3d.core.settings import parse_axis
from judge3d.core.text import name_key, one_line
from judge3d.inputs.matching import PromptIndex
from judge3d.io.documents.tables import Record, read_table

REFERENCE_NAMES = ("reference", "ref", "groundtruth", "gt")
_COLUMNS = {
    "method": ("method", "model"),
    "prompt": ("prompt",),
    "group": ("group", "category"),
    "path": ("path", "file"),
    "sample": ("sample", "seed"),
    "up": ("up", "upaxis"),
    "reference": REFERENCE_NAMES,
}


def read_manifest(path: Path, index: PromptIndex) -> tuple[list[Sample], list[str], set[str]]:
    """The samples, the rows that match no prompt, and all the paths that it names."""
    samples, unmatched, named = [], [], set[str]()
    places: dict[tuple[object, ...], str] = {}
    spellings: dict[str, str] = {}
    for record in read_table(path, _COLUMNS, ["method", "prompt", "path"]):
        cells = record.cells
        for column in ("method", "prompt"):
            if column not in cells:
                raise RunError(f"{record.place}: the {column} is empty.")
        asset, reference = (
            path.parent / Path(cells[name].replace("\\", "/")).expanduser() if name in cells else None
            for name in ("path", "reference")
        )
        named.update(os.path.realpath(own) for own in (asset, reference) if own)
        method = spellings.setdefault(name_key(one_line(cells["method"])), one_line(cells["method"]))
        prompts = index.match(one_line(cells["prompt"]))
        if "group" in cells:
            prompts = [prompt for prompt in prompts if name_key(prompt.group) in (OVERALL, name_key(cells["group"]))]
        if not prompts:
            unmatched.append(f"{record.place}: {one_line(cells['prompt'])}")
        for prompt in prompts:
            earlier = places.setdefault((method, prompt, cells.get("sample") or asset), record.place)
            if earlier != record.place:
                raise RunError(f"{record.place}: this sample repeats {earlier}.")
            samples.append(Sample(method, prompt, one_line(cells.get("sample", "")), asset, _up(record), reference))
    return _numbered(samples), unmatched, named


def _up(record: Record) -> str | None:
    try:
        return parse_axis(record.cells["up"]) if "up" in record.cells else None
    except ValueError as error:
        raise RunError(f"{record.place}: {error}") from error


def _numbered(samples: list[Sample]) -> list[Sample]:
    """Several unnamed samples of one prompt become #1, #2 and so on."""
    totals = Counter((sample.method, sample.prompt) for sample in samples)
    seen: Counter[object] = Counter()
    named = []
    for sample in samples:
        key = sample.method, sample.prompt
        seen[key] += 1
        named.append(sample if sample.name or totals[key] == 1 else replace(sample, name=f"#{seen[key]}"))
    return named
