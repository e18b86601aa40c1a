"""Asset files to shapes: read right, or refused with the cause."""

from judge3d.assets.asset import AssetFile
from judge3d.assets.formats import SUFFIXES, TIERS

__all__ = ["SUFFIXES", "TIERS", "AssetFile"]
