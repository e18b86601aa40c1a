"""Measure the time and peak memory to read and draw large meshes, and the memory over a long series of assets.

Run from the repository root, on Linux: python -m benchmarks.speed.asset_scale

Each measurement runs in a new process, for which the script starts itself with the assets' paths as arguments. Memory
is the sum over that process and its reader process, and is sampled 50 times a second.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras
from judge3d.core.protocols import PROTOCOLS
from judge3d.render.renderer import DirectRenderer

FACES = (100_000, 1_000_000, 10_000_000)
SERIES = 200
VIEWS = 3
PAGES_PER_MEGABYTE = 256


def torus(faces):
    """Return a torus with vertex colours and about this many faces."""
    side = round((faces / 2) ** 0.5)
    row, column = np.divmod(np.arange(side**2), side)
    u = row * 2 * np.pi / side
    v = column * 2 * np.pi / side
    vertices = np.column_stack([(2 + np.cos(v)) * np.cos(u), (2 + np.cos(v)) * np.sin(u), np.sin(v)])

    def corner(row_step, column_step):
        return (row + row_step) % side * side + (column + column_step) % side

    first_halves = np.column_stack([corner(0, 0), corner(1, 0), corner(1, 1)])
    second_halves = np.column_stack([corner(0, 0), corner(1, 1), corner(0, 1)])
    triangles = np.concatenate([first_halves, second_halves])
    return trimesh.Trimesh(vertices, triangles, vertex_colors=((vertices + 3) * 42).astype("u1"), process=False)


def save(mesh, path) -> None:
    if path.suffix != ".obj":
        mesh.export(path)
        return
    with path.open("w") as file:
        np.savetxt(file, np.hstack([mesh.vertices, mesh.visual.vertex_colors[:, :3] / 255]), "v" + " %.6f" * 6)
        np.savetxt(file, mesh.faces + 1, "f %d %d %d")


def save_textured_series(folder):
    """Write many small meshes, each with a different large texture, and return their paths."""
    mesh = torus(20_000)
    paths = [Path(folder, f"{number}.glb") for number in range(SERIES)]
    for number, path in enumerate(paths):
        texture = Image.new("RGB", (2048, 2048), (number, 90, 40))
        mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2], image=texture)
        mesh.export(path)
    return paths


def resident_megabytes(pid):
    """Return the resident memory of a process and its children, or 0 if it has ended."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    return pages / PAGES_PER_MEGABYTE + sum(map(resident_megabytes, children))


def read_and_draw(paths) -> None:
    """Read and draw each asset. Print the times for a single asset, or the memory in the course of a series."""
    renderer = DirectRenderer(PROTOCOLS["standard"])
    for number, path in enumerate(paths, 1):
        started = time.perf_counter()
        shape = AssetFile(Path(path)).load()
        read = time.perf_counter()
        with renderer.open(shape) as scene:
            del shape
            ready = time.perf_counter()
            for _ in scene.draw(cameras(0, 60)[:VIEWS]):
                pass
        if len(paths) == 1:
            per_view = (time.perf_counter() - ready) / VIEWS
            print(
                f"read {read - started:5.1f} s, frame and upload {ready - read:4.1f} s, {per_view:.2f} s a view", end=""
            )
        elif number % 50 == 0 or number == 10:
            print(f"  after {number}: {resident_megabytes(os.getpid()):.0f} MB", end="")


def measure_in_new_process(title, paths) -> None:
    print(f"{title:28}", end="", flush=True)
    process = subprocess.Popen([sys.executable, "-m", "benchmarks.speed.asset_scale", *paths])
    peak = 0
    while process.poll() is None:
        peak = max(peak, resident_megabytes(process.pid))
        time.sleep(0.02)
    print(f"; peak {peak:,.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for faces in FACES:
            for suffix in (".glb", ".ply", ".obj"):
                path = Path(folder, f"torus{suffix}")
                save(torus(faces), path)
                measure_in_new_process(f"{faces:,} faces, {suffix}", [path])
        measure_in_new_process(f"{SERIES} textured assets", save_textured_series(folder))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        read_and_draw(sys.argv[1:])
    else:
        main()
