"""Mesh health, which needs no reference and no model."""

from judge3d.core.columns import FRACTION, NOT_NEGATIVE, Column
from judge3d.core.contracts import Subject
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Mesh
from judge3d.io.cache import Key
from judge3d.metrics.base import Needs
from judge3d.metrics.loaded_asset import LoadedAsset
from judge3d.metrics.per_asset import Measurement, PerAssetMetric
from judge3d.shapes.health import Welded


def _count(name: str, title: str) -> Column:
    return Column(name, "lower", title=title, decimals=1, counts=True, bounds=NOT_NEGATIVE)


class Health(PerAssetMetric):
    """Counts the defects of a mesh's topology."""

    name = "health"
    version = 1
    needs = Needs(colour=False, upright=False, prompt=False)
    columns = (
        Column("watertight", "higher", title="watertightness", decimals=2, headline=True, counts=True, bounds=FRACTION),
        _count("boundary_edges", "boundary edges"),
        _count("nonmanifold_edges", "non-manifold edges"),
        _count("miswound_edges", "edges between faces of opposite winding"),
        _count("degenerate_faces", "degenerate faces"),
        _count("components", "connected components"),
        Column("floater_share", "lower", title="share of the area in floaters", decimals=4, bounds=FRACTION),
    )
    sentence = "Mesh health was measured after merging coincident vertices."
    section = "Mesh health"
    progress_title = "Checking meshes"

    def key(self, subject: Subject) -> Key:
        assert subject.asset
        return Key.of("measures", self.version, health=subject.asset.digest, reader=self.context.tools.reader)

    def measure(self, asset: LoadedAsset) -> Measurement:
        if not isinstance(asset.shape, Mesh):
            raise Unscorable(f"mesh health does not apply to {type(asset.shape).__name__.lower()}")
        return Welded(asset.shape).scores()
