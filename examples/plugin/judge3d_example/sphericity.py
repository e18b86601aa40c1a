"""A metric that needs only an asset's shape."""

import math

from judge3d.plugins import Column, LoadedAsset, Needs, PerAssetMetric, Unscorable


class Sphericity(PerAssetMetric):
    """Measures how round a mesh is. A sphere gets 1, a cube 0.81, and a thin or crumpled shape nearly 0."""

    name = "sphericity"
    version = 1
    needs = Needs(colour=False, upright=False, prompt=False)
    columns = (Column("sphericity", better="higher", decimals=3, bounds=(0, 1)),)
    sentence = "Sphericity is the surface area of a sphere with the mesh's volume, divided by the mesh's own area."

    def measure(self, asset: LoadedAsset) -> float:
        mesh = asset.mesh()
        if not mesh.is_watertight:
            raise Unscorable("sphericity needs a closed mesh, and this one has holes")
        area_of_sphere = math.cbrt(36 * math.pi * mesh.volume**2)
        # Pieces that overlap count their shared volume twice, which can lift the ratio above 1.
        return min(1.0, area_of_sphere / float(mesh.area))
