"""The hidden file by which a method's folder of links says that it is a selection, wherever that folder is moved."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError, field_validator

from judge3d.core.arguments import parse_axis
from judge3d.core.errors import RunError
from judge3d.core.records import Sample
from judge3d.core.text import one_line
from judge3d.inputs.discovery import Found

MARK = ".selected-by-judge3d.json"
FORMAT = 1


class Mark(BaseModel):
    """The `rule` by which a folder's assets were chosen, and their up axes by their paths within the folder."""

    format: int = FORMAT
    rule: str
    up: Mapping[str, str]
    checked_up: Mapping[str, str]

    @field_validator("up", "checked_up")
    @classmethod
    def _are_axes(cls, axes: Mapping[str, str]) -> Mapping[str, str]:
        return {path: parse_axis(axis) for path, axis in axes.items()}


def with_marks(found: Found) -> Found:
    """Give each sample that lies in a marked folder its rule and its up axis, unless a manifest gave them."""

    @cache
    def marked_folder(folder: Path) -> tuple[Path, Mark] | None:
        if (folder / MARK).is_file():
            return folder, _read(folder / MARK)
        return None if folder == folder.parent else marked_folder(folder.parent)

    samples = []
    for sample in found.samples:
        marked = marked_folder(sample.path.absolute().parent) if sample.path else None
        samples.append(_marked(sample, *marked) if marked else sample)
    # A selection keeps more seeds of one prompt than of another on purpose, so the others are not missing.
    kept = {(sample.method, sample.prompt) for sample in samples if sample.selection and sample.path}
    return replace(found, samples=[one for one in samples if one.path or (one.method, one.prompt) not in kept])


def _marked(sample: Sample, folder: Path, mark: Mark) -> Sample:
    assert sample.path
    name = sample.path.absolute().relative_to(folder).as_posix()
    return replace(
        sample,
        up=sample.up or mark.up.get(name),
        checked_up=sample.checked_up or mark.checked_up.get(name),
        selection=sample.selection or one_line(mark.rule),
    )


def _read(path: Path) -> Mark:
    try:
        mark = Mark.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise RunError(f"{path} is damaged ({error.errors()[0]['msg']}). Run `judge3d select` again.") from error
    if mark.format > FORMAT:
        raise RunError(f"{path} has format {mark.format}, and this judge3d reads up to format {FORMAT}. Upgrade it.")
    return mark
