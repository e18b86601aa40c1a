"""The reader of glTF 2.0 and GLB files.

trimesh is not used, because it silently ignores texture transforms, samplers, second UV sets, normalised and sparse
accessors, instancing and required extensions.
"""

from judge3d.assets.gltf.document import side_files
from judge3d.assets.gltf.scene import read

__all__ = ["read", "side_files"]
