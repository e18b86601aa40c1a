"""Time all nearest-neighbour scores of two clouds against one plain SciPy Chamfer distance, and `judge3d geometry`.

Run from the repository root: python -m benchmarks.speed.distance_speed
"""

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

POINTS = 100_000
COMMAND_POINTS = 1_000_000


def torus_samples(count):
    """Return a noisy and an exact sample of a torus. Each is its points and their normals, both of shape (count, 3)."""
    torus = trimesh.creation.torus(0.3, 0.1)
    rng = np.random.default_rng(0)
    samples = []
    for seed, noise in enumerate((0.003, 0)):
        points, faces = trimesh.sample.sample_surface(torus, count, seed=seed)
        noisy_points = np.asarray(points) + rng.normal(0, noise, points.shape)
        samples.append((noisy_points, np.asarray(torus.face_normals[faces])))
    return samples


def scipy_chamfer(predicted, reference):
    return KDTree(reference).query(predicted)[0].mean() + KDTree(predicted).query(reference)[0].mean()


def time_scores() -> None:
    (predicted, predicted_normals), (reference, reference_normals) = torus_samples(POINTS)
    # Samples of meshes have normals. The bounds play no part in these scores, so any two points will do.
    predicted_with_normals = Cloud(predicted, predicted[:2], predicted_normals)
    reference_with_normals = Cloud(reference, reference[:2], reference_normals)
    times = best_of(
        7,
        scipy=lambda: scipy_chamfer(predicted, reference),
        clouds=lambda: distances(Cloud.of(predicted), Cloud.of(reference), THRESHOLDS),
        meshes=lambda: distances(predicted_with_normals, reference_with_normals, THRESHOLDS),
    )
    for name, seconds in times.items():
        print(f"{POINTS:,} points, {name:7}{seconds:6.3f} s {seconds / times['scipy']:5.2f}x")


def time_command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "predicted.ply"), Path(folder, "reference.ply")]
        for path, (points, _) in zip(paths, torus_samples(COMMAND_POINTS), strict=True):
            trimesh.PointCloud(points).export(path)
        seconds, megabytes = run_measured([sys.executable, "-m", "judge3d", "geometry", *paths, "--cache", folder])
    print(f"`judge3d geometry` on {COMMAND_POINTS:,} points each: {seconds:.1f} s, {megabytes:.0f} MB")


def main() -> None:
    time_scores()
    time_command()


if __name__ == "__main__":
    main()
