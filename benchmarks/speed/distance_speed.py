"""All nearest-neighbour scores of two clouds against one plain SciPy Chamfer, and the command on a million points."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from benchmarks.speed.timing import best_of, run_measured
from judge3d.core.settings import THRESHOLDS
from judge3d.shapes.distances import distances
from judge3d.shapes.sampling import Cloud


def clouds(count):
    """Two samples of a torus, one of them noisy, with their normals."""
    torus, rng = trimesh.creation.torus(0.3, 0.1), np.random.default_rng(0)
    for seed, noise in enumerate((0.003, 0)):
        points, faces = trimesh.sample.sample_surface(torus, count, seed=seed)
        yield np.asarray(points) + rng.normal(0, noise, points.shape), np.asarray(torus.face_normals[faces])


def main():
    (ours, our_normals), (theirs, their_normals) = clouds(100_000)
    sampled = Cloud(ours, ours[:2], our_normals), Cloud(theirs, theirs[:2], their_normals)
    times = best_of(
        7,
        scipy=lambda: KDTree(theirs).query(ours)[0].mean() + KDTree(ours).query(theirs)[0].mean(),
        clouds=lambda: distances(Cloud.of(ours), Cloud.of(theirs), THRESHOLDS),
        meshes=lambda: distances(*sampled, THRESHOLDS),
    )
    for name, seconds in times.items():
        print(f"100,000 points, {name:7}{seconds:6.3f} s {seconds / times['scipy']:5.2f}x")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("ours.ply", "theirs.ply")]
        for path, (points, _) in zip(paths, clouds(1_000_000), strict=True):
            trimesh.PointCloud(points).export(path)
        seconds, megabytes = run_measured([sys.executable, "-m", "judge3d", "geometry", *paths, "--cache", folder])
    print(f"`judge3d geometry` on 1,000,000 points each: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
