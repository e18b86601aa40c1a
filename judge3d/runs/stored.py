"""Reading a run folder back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from judge3d.assets import AssetFile
from judge3d.core.errors import RunError, Unscorable
from judge3d.core.records import Status
from judge3d.runs.folder import FORMAT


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
    place = root / "summary.json"
    if not place.is_file():
        raise RunError(f"{root} is not a run folder: it has no summary.json. `judge3d run --out DIR` makes one.")
    try:
        data = place.read_bytes()
        if (written := _Format.model_validate_json(data).format) != FORMAT:
            raise RunError(f"{root} has format {written}, and this judge3d reads format {FORMAT}. Upgrade it.")
        summary = _Summary.model_validate_json(data)
        place = root / "samples.jsonl"
        with place.open("rb") as lines:
            samples = [StoredSample.model_validate_json(line) for line in lines if line.strip()]
    except ValidationError as error:
        raise RunError(f"{place} is damaged ({error.errors()[0]['msg']}). Run again: scores are cached.") from error
    protocol, level = summary.settings["protocol"], summary.settings.get("grid_level")
    return StoredRun(root, protocol, level, summary.signatures, samples, summary.assets, moved_to)
