"""Asset files to meshes: read right, or refused with the cause."""

from judge3d.assets.asset import SUFFIXES, SUFFIXES_NOT_READ, AssetFile

__all__ = ["SUFFIXES", "SUFFIXES_NOT_READ", "AssetFile"]
