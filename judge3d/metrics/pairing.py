"""An asset beside its reference, as the metrics that compare the two see them."""

from dataclasses import dataclass

from judge3d.core.contracts import References, Subject
from judge3d.core.digests import Fingerprint
from judge3d.core.geometry import Shape, declared_up
from judge3d.shapes.placing import Placement, frame_mismatch, placement
from judge3d.shapes.sampling import Cloud, cloud_of


@dataclass(frozen=True)
class Pair:
    """`axes` are those of their files that were turned upward. `placement` then takes `predicted` to the reference's
    frame, where `clouds` are."""

    predicted: Shape
    reference: Shape
    axes: tuple[str, ...]
    placement: Placement
    clouds: tuple[Cloud, Cloud]
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Pairing:
    references: References
    normalize: str
    icp: bool
    points: int
    seed: int

    @property
    def fingerprint(self) -> Fingerprint:
        return {"normalize": self.normalize, "icp": int(self.icp), "points": self.points, "seed": self.seed}

    def identity(self, subject: Subject, *, bare: bool) -> list[object]:
        return [self.fingerprint, *(asset.digest for asset in self.references.pair(subject, bare=bare))]

    def load(self, subject: Subject, *, bare: bool) -> Pair:
        assets = self.references.pair(subject, bare=bare)
        predicted, reference = shapes = [asset.load() for asset in assets]
        axes = tuple(asset.axis or declared_up(shape) for asset, shape in zip(assets, shapes, strict=True))
        ours, theirs = (cloud_of(shape, self.points, self.seed) for shape in (predicted, reference))
        placed = placement(ours, theirs, separate=self.normalize == "separate", icp=self.icp)
        ours = placed.of_cloud(ours)
        mismatch = frame_mismatch(ours, theirs)
        return Pair(predicted, reference, axes, placed, (ours, theirs), (f"other_{mismatch}",) if mismatch else ())
