"""Samples to cases: what is known of each asset before any metric sees it, and whose fault a failure is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from judge3d.assets import AssetFile
from judge3d.assets.asset import READER_VERSION
from judge3d.core.contracts import Progress, Subject
from judge3d.core.errors import InvalidAsset, SampleError
from judge3d.core.geometry import description
from judge3d.core.records import Sample, Status
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out


@dataclass(frozen=True)
class Case:
    """It has `facts` once its asset is known to parse. `given` is the sample before the scorer turned it."""

    sample: Sample
    asset: AssetFile | None
    status: Status = Status.OK
    reason: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    given: Sample | None = None
    contents: str | None = None

    @property
    def subject(self) -> Subject:
        return Subject(self.given or self.sample, self.asset)

    @property
    def digest(self) -> str | None:
        """What a run folder knows the asset by, however much of it was read."""
        if self.asset and self.asset.bare:
            return replace(self.asset, bare=False).digest
        return self.asset.digest if self.asset else None

    @property
    def up(self) -> str:
        assert self.asset
        return str(self.asset.axis or self.facts.get("declared_up", "+z"))

    def failed(self, error: SampleError) -> "Case":
        status = Status.INVALID if isinstance(error, InvalidAsset) else Status.UNSCORED
        return replace(self, asset=None, status=status, reason=str(error))

    def turned(self, up: str) -> "Case":
        assert self.asset
        changes: dict[str, Any] = {"sample": replace(self.sample, up=up), "asset": replace(self.asset, up=up)}
        return _digested(replace(self, given=self.given or self.sample, **changes))


def open_case(sample: Sample, **reading: Any) -> Case:
    """`reading` are the further arguments of `AssetFile`."""
    if sample.path is None or not os.path.lexists(sample.path):
        reason = f"there is no file {sample.path}" if sample.path else "no asset was found"
        return Case(sample, None, Status.MISSING, reason)
    case = _digested(Case(sample, AssetFile(sample.path, sample.up, **reading)))
    return replace(case, contents=case.asset.contents_digest) if case.asset else case


def _digested(case: Case) -> Case:
    try:
        _ = case.asset and case.asset.digest
    except SampleError as error:
        return case.failed(error)
    return case


def read_cases(cases: Sequence[Case], cache: Cache, progress: Progress, readers: int) -> list[Case]:
    """Parse each asset that is new, to learn of its faults before any work is spent on it."""
    keys = [Key.of("assets", READER_VERSION, asset=case.asset.digest) if case.asset else None for case in cases]
    claims = [key if key and not cache.has(key) else None for key in keys]

    def read(job: tuple[Case, Key | None]) -> Case:
        case, key = job
        if (asset := case.asset) is None or key is None:
            return case
        try:
            return replace(case, facts=cache.remember(key, lambda: description(asset.load())))
        except SampleError as error:
            return case.failed(error)

    advance = progress("Reading assets", sum(map(bool, claims)))
    return share_out(cache, read, list(zip(cases, keys, strict=True)), claims, lambda: readers, advance=advance)
