"""Distances between an asset's surface and its reference's."""

from collections.abc import Sequence

import numpy as np

from judge3d.cache import Cache, Key
from judge3d.core.columns import columns_of
from judge3d.core.contracts import Subject
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.geometry import UPRIGHT, Mesh, Splats
from judge3d.core.records import Outcome
from judge3d.metrics.measuring import Measuring
from judge3d.metrics.pairing import Pair, Pairing
from judge3d.shapes.distances import chamfer, distances
from judge3d.shapes.errors import error_ply
from judge3d.shapes.placing import Placement
from judge3d.shapes.sampling import cloud_of
from judge3d.shapes.transport import MOST_EXACT, emd

VERSION = 1


class Geometry(Measuring):
    name, title = "geometry", "Measuring distances"

    def __init__(
        self, pairing: Pairing, cache: Cache, *, thresholds: Sequence[float], emd_points: int, reading: Fingerprint
    ) -> None:
        super().__init__(cache)
        self._pairing, self._thresholds, self._emd_points = pairing, sorted(thresholds), emd_points
        self._exact = emd_points <= MOST_EXACT
        self._own = {
            "thresholds": ",".join(f"{threshold:g}" for threshold in self._thresholds),
            "emd": f"{'exact' if self._exact else 'sinkhorn'}/{emd_points}",
        }
        self._reading = reading
        self.columns = tuple(
            name + suffix
            for name in columns_of(self.name)
            for suffix in (self._own["thresholds"].split(",") if name.endswith("@") else [""])
        )

    @property
    def signature(self) -> str:
        given = {"read": self._reading, "sampling": self._pairing.fingerprint}
        return signature({self.name: VERSION, **given, **self._own, "references": self._pairing.references.label})

    def key(self, subject: Subject) -> Key:
        pair = self._pairing.identity(subject, bare=True)
        return Key.of("measures", VERSION, geometry=self._own, pair=pair, reader=self._reading["reader"])

    def measure(self, subject: Subject) -> Outcome:
        pair = self._pairing.load(subject, bare=True)
        unit = 1.0 if self._pairing.normalize == "none" else pair.clouds[1].diagonal
        ours, theirs = (Placement.scaling(unit).of_cloud(cloud) for cloud in pair.clouds)
        found = distances(ours, theirs, self._thresholds)
        scores = found.scores | {"emd": emd(ours.points, theirs.points, self._emd_points, exact=self._exact)}
        worst, to_file = self._thresholds[-1], np.array(UPRIGHT[pair.axes[1]], float)
        sides = zip(("accuracy", "completeness"), pair.clouds, (found.predicted, found.reference), strict=True)
        evidence = {
            "points": [len(ours.points), len(theirs.points)],
            "unit": unit,
            "floor": self._floor(pair, unit),
            "reference_up": None if pair.axes[0] == pair.axes[1] else pair.axes[1],
            "red_at": worst,
            "files": {
                side: self._cache.put_file(error_ply(cloud.points @ to_file, errors, worst), ".ply")
                for side, cloud, errors in sides
            },
        }
        splats = any(isinstance(shape, Splats) for shape in (pair.predicted, pair.reference))
        flags = (*pair.flags, *(["splat_centres"] if splats else []))
        return Outcome(None, "normal consistency needs two meshes", flags, evidence, scores)

    def _floor(self, pair: Pair, unit: float) -> float | None:
        """The chamfer_l1 of a perfect prediction: that of another sample of the reference."""
        if not isinstance(pair.reference, Mesh):
            return None
        again = cloud_of(pair.reference, self._pairing.points, self._pairing.seed + 1)
        return chamfer(again.points, pair.clouds[1].points) / unit
