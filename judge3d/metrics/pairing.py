"""An asset beside its reference, as the metrics that compare the two see them."""

from dataclasses import dataclass

from judge3d.core.contracts import References, Subject
from judge3d.core.digests import Fingerprint
from judge3d.core.geometry import Shape, declared_up
from judge3d.shapes.placing import TO_UP_AXIS, Placement, better_in_other_axes, frame_mismatch, placement
from judge3d.shapes.sampling import Cloud, cloud_of


@dataclass(frozen=True)
class Pair:
    """`axes` are those of their files that were turned upward. `placement` then takes `predicted` to the reference's
    frame, where `clouds` are. `reference_up` is the up axis of the reference's file, where the two files differ in it.
    """

    predicted: Shape
    reference: Shape
    axes: tuple[str, ...]
    placement: Placement
    clouds: tuple[Cloud, Cloud]
    flags: tuple[str, ...]
    reference_up: str | None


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
        digests = [asset.digest for asset in self.references.pair(subject, bare=bare)]
        return [self.fingerprint, *digests, self.references.axes_may_differ(subject)]

    def load(self, subject: Subject, *, bare: bool) -> Pair:
        assets = self.references.pair(subject, bare=bare)
        predicted, reference = shapes = [asset.load() for asset in assets]
        axes = tuple(asset.axis or declared_up(shape) for asset, shape in zip(assets, shapes, strict=True))
        ours, theirs = (cloud_of(shape, self.points, self.seed) for shape in (predicted, reference))
        separate, flags = self.normalize == "separate", []
        placed = placement(ours, theirs, separate=separate, icp=self.icp)
        reference_up = None if axes[0] == axes[1] else axes[1]
        if not self.icp and self.references.axes_may_differ(subject):
            reference_up = better_in_other_axes(ours, theirs, separate=separate)
            if reference_up:
                placed = placement(ours, theirs, separate=separate, icp=False, turn=TO_UP_AXIS[reference_up])
                flags.append("axes_converted")
        ours = placed.of_cloud(ours)
        if mismatch := frame_mismatch(ours, theirs):
            flags.append(f"other_{mismatch}")
        return Pair(predicted, reference, axes, placed, (ours, theirs), tuple(flags), reference_up)
