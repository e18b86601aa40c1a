"""What an asset took to generate, as its user states it, and what it takes to store."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from judge3d.core.columns import NOT_NEGATIVE, Column
from judge3d.core.contracts import Progress, Subject
from judge3d.core.costs import Cost
from judge3d.core.errors import Failure
from judge3d.core.geometry import Mesh
from judge3d.core.notices import warn_of
from judge3d.core.records import Evidence, Outcome, Sample
from judge3d.core.signatures import Signature
from judge3d.core.text import in_words
from judge3d.io.cache import Key
from judge3d.io.passes import Pass
from judge3d.metrics.base import Metric, Needs, as_outcome
from judge3d.metrics.context import Context

UNKNOWN = "this cost is not known"
_MOST_DEVICES = 20


def _column(name: str, title: str, decimals: int | None = None) -> Column:
    return Column(name, "lower", title=title, decimals=decimals, bounds=NOT_NEGATIVE, is_cost=True)


_TIME = _column("seconds", "generation time (s)")
_MEMORY = _column("memory_gb", "peak memory (GB)")
_FACES = _column("faces", "number of faces", decimals=0)
_FILE_SIZE = _column("file_mb", "file size (MB)")


def is_time(column: Column) -> bool:
    return column.is_cost and column.name.partition("@")[0] == _TIME.name


def is_time_without_device(column: Column) -> bool:
    return column.is_cost and column.name == _TIME.name


def in_reading_order(columns: Iterable[Column]) -> list[Column]:
    """Return the columns with any scores first, as they were, and then the times, the memory and the sizes."""
    places = {_MEMORY.name: 2, _FACES.name: 3, _FILE_SIZE.name: 4}
    return sorted(columns, key=lambda column: places.get(column.name, 1) if column.is_cost else 0)


def _time_column(cost: Cost) -> Column:
    """Each device has a column of its own, so no rank, test or joined report can compare times from two of them."""
    if not cost.device_key:
        return _TIME
    return replace(_TIME, name=f"{_TIME.name}@{cost.device_key}", title=f"generation time on {cost.device} (s)")


@runtime_checkable
class _OnDisk(Protocol):
    @property
    def contents_digest(self) -> str: ...

    def files(self) -> list[Path]: ...


class Costs(Metric):
    """Reports the stated time and memory, and counts each asset's faces and bytes. An unknown cost has no value."""

    name = "cost"
    version = 1
    needs = Needs(colour=False, upright=False, prompt=False)
    columns: Sequence[Column] = (_FACES, _FILE_SIZE, _MEMORY, _TIME)
    section = "Costs"
    sentence = "Faces are counted as triangles, and a file's size includes its materials and textures."

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        devices = {cost.device_key for cost in _timed(sample.cost for sample in context.samples)}
        self._keeps_times = len(devices) <= _MOST_DEVICES
        if not self._keeps_times:
            cause = (
                f"They name {len(devices):,} devices, and the limit is {_MOST_DEVICES}. A device is a model, such as "
                "A100, and not one machine. If that column or key means something else, rename it."
            )
            warn_of("The generation times are left out", [cause])
        costs = [self._cost_of(sample) for sample in context.samples]
        times = {column.name: column for column in map(_time_column, _timed(reversed(costs)))}
        if len(times) > 1:
            by_key = {cost.device_key: cost.device for cost in _timed(reversed(costs))}
            names = sorted(device or "no stated device" for device in by_key.values())
            warn_of("Times from different devices are in separate columns, and are not compared", names)
        memory = [_MEMORY] if any(cost.memory_gb is not None for cost in costs) else []
        # The first column holds the evidence, so it must be one that every run has, or joined runs would lose it.
        self.columns = [_FACES, _FILE_SIZE, *memory, *(times[name] for name in sorted(times))]

    def _cost_of(self, sample: Sample) -> Cost:
        return sample.cost if self._keeps_times else Cost(memory_gb=sample.cost.memory_gb)

    @property
    def signature(self) -> Signature:
        return Signature.of({self.name: self.version, "read": {"reader": self.context.tools.reader}})

    def is_cached(self, subject: Subject) -> bool:
        return subject.asset is None or self.context.tools.cache.has(self._key(subject))

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        sizes = Pass("Counting faces and bytes", self.context.tools.cache, progress).cached(
            [subject for subject in subjects if subject.asset],
            key=self._key,
            compute=lambda subject: asdict(Outcome(parts=_sizes_of(subject))),
            read=lambda _, entry: entry["parts"],
        )
        remaining = iter(sizes)
        return [self._outcome(subject.sample, next(remaining)) if subject.asset else Outcome() for subject in subjects]

    def _key(self, subject: Subject) -> Key:
        assert subject.asset
        files = subject.asset.contents_digest if isinstance(subject.asset, _OnDisk) else None
        return Key.of(
            "measures", self.version, cost=subject.asset.digest, files=files, reader=self.context.tools.reader
        )

    def _outcome(self, sample: Sample, sizes: dict[str, float] | Failure) -> Outcome:
        if isinstance(sizes, Failure):
            return as_outcome(sizes)
        cost = self._cost_of(sample)
        stated = {_time_column(cost).name: cost.seconds, _MEMORY.name: cost.memory_gb}
        parts = {name: value for name, value in stated.items() if value is not None} | sizes
        is_whole = all(column.name in parts for column in self.columns)
        evidence = {"stated": asdict(cost)}
        return Outcome(reason="" if is_whole else UNKNOWN, evidence=evidence, parts=parts, applies=is_whole)

    @classmethod
    def column_named(cls, name: str) -> Column | None:
        base, _, device = name.partition("@")
        return _time_column(Cost(device=device)) if base == _TIME.name else super().column_named(name)

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        costs = [Cost(**entry["stated"]) for entry in evidence if "stated" in entry]
        devices = {cost.device_key: cost.device for cost in _timed(reversed(costs))}
        sentences = []
        if named := sorted(device for key, device in devices.items() if key):
            sentences.append(f"{'Some g' if '' in devices else 'G'}eneration times were measured on {in_words(named)}.")
        if len(devices) > 1:
            sentences.append("Times from different devices were not compared.")
        return " ".join([*sentences, cls.sentence])


def _timed(costs: Iterable[Cost]) -> list[Cost]:
    return [cost for cost in costs if cost.seconds is not None]


def _sizes_of(subject: Subject) -> dict[str, float]:
    assert subject.asset
    sizes: dict[str, float] = {}
    if subject.has_surface:
        shape = subject.asset.without_materials().load()
        if isinstance(shape, Mesh) and shape.grid_level is None:  # A grid's faces are made by judge3d.
            sizes[_FACES.name] = sum(len(part.faces) for part in shape.parts)
    if isinstance(subject.asset, _OnDisk) and not subject.asset.pre_rendered:
        sizes[_FILE_SIZE.name] = sum(file.stat().st_size for file in subject.asset.files()) / 1e6
    return sizes
