"""Standing a figure's assets upright, if their run had no need to check which way is up."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from judge3d.assets import AssetFile
from judge3d.core.contracts import Progress
from judge3d.core.errors import ModelUnavailable, SampleError
from judge3d.core.notices import warn_of
from judge3d.core.records import Orientation, Prompt
from judge3d.core.settings import Settings
from judge3d.figures.cells import Cell
from judge3d.pipeline.orienting import describe_orientation
from judge3d.pipeline.toolkit import Toolkit
from judge3d.pipeline.up_axis import ASSETS
from judge3d.results.records import SampleRecord
from judge3d.results.stored import StoredRun

_Batch = tuple[str, str]
"""A method and a default up axis. One decision holds for all the assets that share both."""


def check_up_axes(run: StoredRun, cells: Iterable[Cell], progress: Progress) -> dict[_Batch, str]:
    """Return the axis that the run's own check would have found, for each batch of these cells that is in doubt."""
    readings = [up for metric in run.metrics if (up := metric.signature.part("render").get("up"))]
    if run.orientations or any(reading.startswith("checked") for reading in readings):
        return {}
    batches = list(dict.fromkeys(batch for cell in cells if (batch := _batch_of(cell.shown.record, cell.asset))))
    if readings:  # Views were scored with the assets as they lie, so the figure shows them that way.
        _warn_of_unchecked(batches, "The run scored the assets as they lie")
    if readings or not batches:
        return {}
    toolkit = Toolkit(Settings(workers=1))
    orientations = {}
    try:
        check = toolkit.upright_check()
        for batch in batches:
            method, default = batch
            examples = _examples(run, batch)
            if not check.is_cached(examples, default):
                toolkit.preflight([toolkit.renderer, toolkit.up_model])
            if verdict := check.decide(examples, default, progress):
                orientations[batch] = Orientation(method=method, **verdict)
    except ModelUnavailable as error:
        unchecked = [batch for batch in batches if batch not in orientations]
        _warn_of_unchecked(unchecked, f"The up axis could not be checked ({error})")
    finally:
        toolkit.release_all()
    warn_of("Up axis, as the check found it (--up sets it)", map(describe_orientation, orientations.values()), shown=50)
    return {batch: found["up"] for batch, found in orientations.items() if found["up"] != found["default"]}


def stood_upright(cell: Cell, axes: Mapping[_Batch, str]) -> Cell:
    batch = _batch_of(cell.shown.record, cell.asset)
    if cell.asset is None or batch is None or batch not in axes:
        return cell
    return replace(cell, asset=cell.asset.with_up(axes[batch]))


def _batch_of(record: SampleRecord, asset: AssetFile | None) -> _Batch | None:
    """Return the batch of an asset whose axis nobody gave, and whose file fixes none or only declares a guess."""
    if asset is None or asset.axis or asset.pre_rendered or record.sample.checked_up:
        return None
    return record.sample.method, str(record.facts.get("declared_up", "+z"))


def _examples(run: StoredRun, batch: _Batch) -> list[AssetFile]:
    """Return a batch's first assets in their files' own axes, so that the decision is the same for any rows."""
    by_prompt: dict[Prompt, AssetFile] = {}
    for record in run.samples:
        if len(by_prompt) < ASSETS and record.sample.method == batch[0] and record.sample.prompt not in by_prompt:
            with suppress(SampleError):
                asset = run.asset(record)
                if _batch_of(record, asset) == batch:
                    by_prompt[record.sample.prompt] = asset.with_up("+z") if "declared_up" in record.facts else asset
    return list(by_prompt.values())


def _warn_of_unchecked(batches: Iterable[_Batch], cause: str) -> None:
    title = f"{cause}. If these methods' assets lie on their side, give --up METHOD=AXIS"
    warn_of(title, dict.fromkeys(method for method, _ in batches))
