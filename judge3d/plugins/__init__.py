"""Everything that a metric or a model from outside judge3d needs to import. docs/extending.md shows how to use it.

These names, and those in `judge3d` itself, are the public interface. All other modules may change in any release.
"""

from judge3d.core.columns import Column
from judge3d.core.errors import RunError, Unscorable
from judge3d.core.geometry import Material, Mesh, Part, Points, Splats, Views
from judge3d.core.records import Outcome
from judge3d.metrics.base import Needs
from judge3d.metrics.loaded_asset import LoadedAsset
from judge3d.metrics.per_asset import PerAssetMetric
from judge3d.plugins.models import Captioner, Embedder, Judge, Scorer

__all__ = [
    "Captioner",
    "Column",
    "Embedder",
    "Judge",
    "LoadedAsset",
    "Material",
    "Mesh",
    "Needs",
    "Outcome",
    "Part",
    "PerAssetMetric",
    "Points",
    "RunError",
    "Scorer",
    "Splats",
    "Unscorable",
    "Views",
]
