"""The posing of USD meshes that are bound to a skeleton."""

from typing import Any

import numpy as np

from judge3d.assets.extras import import_extra
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats


class Skins:
    """The skeletons of one stage, as they stand at one time."""

    def __init__(self, time: Any) -> None:
        self._skel = import_extra("pxr.UsdSkel", "usdz")
        self._time = time
        self._cache = self._skel.Cache()
        self._known_roots: set[str] = set()

    def posed(self, prim: Any, points: Floats) -> tuple[Floats, Floats] | None:
        """Return a mesh's (n, 3) points in world coordinates, or None if it has no skin.

        The (n, 3, 3) linear part of each point's transform comes with them.
        """
        root = self._skel.Root.Find(prim)
        skeleton = self._skel.BindingAPI(prim).GetInheritedSkeleton()
        if not root or not skeleton or not len(points):
            return None
        if str(root.GetPath()) not in self._known_roots:
            self._known_roots.add(str(root.GetPath()))
            self._cache.Populate(root, import_extra("pxr.Usd", "usdz").TraverseInstanceProxies())
        skin = self._cache.GetSkinningQuery(prim)
        if not skin or not skin.HasJointInfluences():
            return None
        joints = self._cache.GetSkelQuery(skeleton).ComputeSkinningTransforms(self._time)
        to_world = np.array(skeleton.ComputeLocalToWorldTransform(self._time))

        def in_world(positions: Floats) -> Floats:
            moved = import_extra("pxr.Vt", "usdz").Vec3fArray.FromNumpy(np.ascontiguousarray(positions, np.float32))
            if not joints or not skin.ComputeSkinnedPoints(joints, moved, self._time):
                raise Unscorable(
                    f"the skin of {prim.GetName()!r} cannot be applied; export the asset without a skeleton"
                )
            return np.asarray(np.array(moved, float) @ to_world[:3, :3] + to_world[3, :3])

        # A skin moves each point by an affine map, whose columns show in where it takes the three axes.
        origins = in_world(np.zeros_like(points))
        columns = [in_world(np.broadcast_to(axis, points.shape)) - origins for axis in np.eye(3)]
        return in_world(points), np.stack(columns, axis=-1)
