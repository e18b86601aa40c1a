"""Distances between an asset's surface and its reference's."""

from collections.abc import Sequence

from judge3d.cache import Cache, Key
from judge3d.core.columns import columns_of
from judge3d.core.contracts import Subject
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.geometry import Splats
from judge3d.core.records import Outcome
from judge3d.metrics.measuring import Measuring
from judge3d.metrics.pairing import Pairing
from judge3d.shapes.distances import distances
from judge3d.shapes.errors import error_ply
from judge3d.shapes.placing import Placement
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
        few = (cloud.thinned(self._emd_points, self._pairing.seed) for cloud in (ours, theirs))
        scores = found.scores | {"emd": emd(*few, exact=self._exact)}
        sides = zip(("accuracy", "completeness"), pair.clouds, (found.predicted, found.reference), strict=True)
        files = {
            side: self._cache.put_file(error_ply(cloud.points, errors, self._thresholds[-1]), ".ply")
            for side, cloud, errors in sides
        }
        splats = any(isinstance(shape, Splats) for shape in (pair.predicted, pair.reference))
        return Outcome(
            None,
            "normal consistency needs two meshes",
            (*pair.flags, *(["splat_centres"] if splats else [])),
            {
                "points": [len(ours.points), len(theirs.points)],
                "unit": unit,
                "red_at": self._thresholds[-1],
                "files": files,
            },
            scores,
        )
