"""Distances between an asset's surface and its reference's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judge3d.core.columns import column, columns_of
from judge3d.core.contracts import Subject
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.geometry import UPRIGHT, Mesh, Splats
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache, Key
from judge3d.metrics.pairing import Pair, Pairing
from judge3d.metrics.per_asset import Measuring, shape_flags
from judge3d.shapes.distances import Distances, distances
from judge3d.shapes.errors import error_ply
from judge3d.shapes.placing import Placement
from judge3d.shapes.sampling import Cloud, cloud_of
from judge3d.shapes.transport import MOST_EXACT, emd

VERSION = 2
_OF_THE_SAMPLES = ("dcd", "density_gap", "emd")


class Geometry(Measuring):
    name, title = "geometry", "Measuring distances"

    def __init__(
        self,
        pairing: Pairing,
        cache: Cache,
        *,
        distances_to: str,
        thresholds: Sequence[float],
        emd_points: int,
        reading: Fingerprint,
    ) -> None:
        super().__init__(cache)
        self._pairing, self._thresholds, self._emd_points = pairing, sorted(thresholds), emd_points
        self._exact = emd_points <= MOST_EXACT
        self._to_surfaces = distances_to == "surface"
        self._own = {
            "to": distances_to,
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
        found = self._distances(pair.clouds, unit)
        worst, to_file = self._thresholds[-1], np.array(UPRIGHT[pair.axes[1]], float)
        sides = zip(("accuracy", "completeness"), pair.clouds, (found.predicted, found.reference), strict=True)
        evidence = {
            "points": [len(cloud.points) for cloud in pair.clouds],
            "unit": unit,
            "floors": self._floors(pair, unit),
            "reference_up": pair.reference_up,
            "red_at": worst,
            "files": {
                side: self._cache.put_file(error_ply(cloud.points @ to_file, errors, worst), ".ply")
                for side, cloud, errors in sides
            },
        }
        splats = any(isinstance(shape, Splats) for shape in (pair.predicted, pair.reference))
        flags = (*pair.flags, *shape_flags(pair.predicted, pair.reference), *(["splat_centres"] if splats else []))
        return Outcome(None, "normal consistency needs two meshes", flags, evidence, found.scores)

    def _distances(self, clouds: Sequence[Cloud], unit: float) -> Distances:
        measured = (cloud if self._to_surfaces else replace(cloud, surface=None) for cloud in clouds)
        ours, theirs = map(Placement.scaling(unit).of_cloud, measured)
        found = distances(ours, theirs, self._thresholds)
        moving = emd(ours.points, theirs.points, self._emd_points, exact=self._exact)
        return replace(found, scores=found.scores | {"emd": moving})

    def _floors(self, pair: Pair, unit: float) -> dict[str, float]:
        """Return the scores that a perfect prediction would get from sampling alone, where that is not perfect.

        They compare two samples of whichever shape is a mesh, each with the size and kind of one side.
        """
        are_meshes = [isinstance(shape, Mesh) for shape in (pair.predicted, pair.reference)]
        if not any(are_meshes):
            return {}
        mesh = pair.reference if are_meshes[1] else pair.placement.of_shape(pair.predicted)
        seeds = self._pairing.seed + 1, self._pairing.seed + 2
        samples = [cloud_of(mesh, len(cloud.points), seed) for cloud, seed in zip(pair.clouds, seeds, strict=True)]
        as_points = [Cloud(sample.points, sample.bounds) for sample in samples]
        if self._to_surfaces and all(are_meshes):  # distances to a surface have no floor, so they are not measured
            scores = self._distances(as_points, unit).scores
            return {"chamfer_l1": 0.0} | {name: scores[name] for name in _OF_THE_SAMPLES}
        sides = [samples[side] if is_mesh else as_points[side] for side, is_mesh in enumerate(are_meshes)]
        scores = self._distances(sides, unit).scores
        return {name: score for name, score in scores.items() if score != (1 if column(name).higher_is_better else 0)}
