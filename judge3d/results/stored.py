"""Reading a run folder back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from judge3d.assets import AssetFile
from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.notices import warn_of
from judge3d.core.records import Status
from judge3d.results.folder import FORMAT


class StoredResult(BaseModel):
    """The metric's evidence is in `model_extra`."""

    model_config = ConfigDict(extra="allow")

    score: float | None
    status: Status


class StoredSample(BaseModel):
    method: str
    group: str
    prompt: str
    id: str | None
    sample: str
    path: Path | None
    up: str | None
    digest: str | None
    metrics: dict[str, StoredResult]

    @property
    def label(self) -> str:
        return " / ".join(filter(None, (self.method, self.prompt, self.sample)))


class _Format(BaseModel):
    format: int


class _Summary(BaseModel):
    settings: dict[str, Any]
    signatures: dict[str, str]
    assets: Path | None = None


@dataclass(frozen=True)
class StoredRun:
    """`assets` is where the assets were when they were scored, and `moved_to` where they are now, if elsewhere."""

    root: Path
    protocol: str
    grid_level: float | None
    signatures: dict[str, str]
    samples: list[StoredSample]
    assets: Path | None
    moved_to: Path | None

    def asset(self, sample: StoredSample) -> AssetFile:
        """The very asset that was scored. Raises SampleError if it is gone or has changed."""
        if sample.path is None or sample.digest is None:
            raise Unscorable("the run could not read this asset")
        path = sample.path
        if self.moved_to and self.assets and path.is_relative_to(self.assets):
            path = self.moved_to / path.relative_to(self.assets)
        if not path.exists():
            raise Unscorable(f"there is no file {path}; if the assets have moved, name their folder with --assets")
        asset = AssetFile(path, sample.up, self.moved_to or self.assets, self.grid_level)
        if asset.digest != sample.digest:
            raise Unscorable(f"{path} has changed since it was scored; run again")
        return asset


def read_run(root: Path, moved_to: Path | None = None) -> StoredRun:
    summary, samples = _checked(root, *_written(root))
    protocol, level = summary.settings["protocol"], summary.settings.get("grid_level")
    return StoredRun(root, protocol, level, summary.signatures, samples, summary.assets, moved_to)


def read_records(root: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The summary and the samples, as they were written."""
    summary, records = _written(root)
    _checked(root, summary, records)
    return summary, records


def _checked(root: Path, summary: object, records: list[dict[str, Any]]) -> tuple[_Summary, list[StoredSample]]:
    with _undamaged(root / "summary.json"):
        about = _Summary.model_validate(summary)
    with _undamaged(root / "samples.jsonl"):
        return about, list(map(StoredSample.model_validate, records))


def _written(root: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    if (root / ".judge3d-report.json").is_file() and not (root / "summary.json").is_file():
        raise RunError(f"{root} holds only a report. Name the runs that it was made from.")
    if (root / ".judge3d-run.json").is_file() and not (root / "summary.json").is_file():
        raise RunError(f"{root} is not whole: its run was stopped while it wrote there. Run again: scores are cached.")
    if not (root / "summary.json").is_file():
        raise RunError(f"{root} is not a run folder: it has no summary.json. `judge3d run --out DIR` makes one.")
    summary = read_json(root / "summary.json")
    with _undamaged(root / "samples.jsonl"), (root / "samples.jsonl").open("rb") as lines:
        return summary, [json.loads(line) for line in lines if line.strip()]


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else brief(error)
        raise RunError(f"{path} is damaged ({cause}). Run again: scores are cached.") from error


def read_json(path: Path) -> dict[str, Any]:
    """A run's summary.json, a tournament's ratings.json, or a validation.json."""
    with _undamaged(path):
        tree: dict[str, Any] = json.loads(path.read_bytes())
        if (written := _Format.model_validate(tree).format) != FORMAT:
            raise RunError(f"{path} has format {written}, and this judge3d reads format {FORMAT}. Upgrade it.")
    return tree


def scores_digest(root: Path) -> str | None:
    return digest_bytes((root / "scores.csv").read_bytes()) if (root / "scores.csv").is_file() else None


def validations_in(root: Path, digest: str | None) -> list[dict[str, Any]]:
    """Those of a run folder that measured the scores with this digest: a later run there may have changed them."""
    found = []
    for path in sorted(root.glob("validation-*/validation.json")):
        try:
            result = read_json(path)
        except RunError as error:
            warn_of("Not in the report", [str(error)])
            continue
        if digest and digest in result.get("scores_digests", ()):
            found.append(result)
    return found
