"""Time and peak memory to read and draw large meshes, and memory over a long series of assets.

Memory is the sum over the process and its reader, sampled 50 times a second. Linux only.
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


def torus(faces):
    side = round((faces / 2) ** 0.5)
    row, column = np.divmod(np.arange(side**2), side)
    u, v = row * 2 * np.pi / side, column * 2 * np.pi / side
    vertices = np.column_stack([(2 + np.cos(v)) * np.cos(u), (2 + np.cos(v)) * np.sin(u), np.sin(v)])
    a, b, c, d = ((row + i) % side * side + (column + j) % side for i, j in ((0, 0), (1, 0), (1, 1), (0, 1)))
    triangles = np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    return trimesh.Trimesh(vertices, triangles, vertex_colors=((vertices + 3) * 42).astype("u1"), process=False)


def save(mesh, path):
    if path.suffix != ".obj":
        mesh.export(path)
        return
    with path.open("w") as file:
        np.savetxt(file, np.hstack([mesh.vertices, mesh.visual.vertex_colors[:, :3] / 255]), "v" + " %.6f" * 6)
        np.savetxt(file, mesh.faces + 1, "f %d %d %d")


def megabytes(process):
    """Resident memory, with that of its children."""
    try:
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return int(Path(f"/proc/{process}/statm").read_text().split()[1]) / 256 + sum(map(megabytes, children))
    except OSError:
        return 0


def draw(paths):
    studio = DirectRenderer(PROTOCOLS["standard"])
    for number, path in enumerate(paths, 1):
        start = time.perf_counter()
        shape = AssetFile(Path(path)).load()
        read = time.perf_counter()
        with studio.open(shape) as scene:
            del shape
            ready = time.perf_counter()
            for _ in scene.draw(cameras(0, 60)[:3]):
                pass
        if len(paths) == 1:
            frame = (time.perf_counter() - ready) / 3
            print(f"read {read - start:5.1f} s, frame and upload {ready - read:4.1f} s, {frame:.2f} s a view", end="")
        elif number % 50 == 0 or number == 10:
            print(f"  after {number}: {megabytes(os.getpid()):.0f} MB", end="")


def measured(title, paths):
    print(f"{title:28}", end="", flush=True)
    process, peak = subprocess.Popen([sys.executable, __file__, *paths]), 0
    while process.poll() is None:
        peak = max(peak, megabytes(process.pid))
        time.sleep(0.02)
    print(f"; peak {peak:,.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for faces in FACES:
            for suffix in (".glb", ".ply", ".obj"):
                save(torus(faces), path := Path(folder, f"torus{suffix}"))
                measured(f"{faces:,} faces, {suffix}", [path])
        mesh, paths = torus(20_000), [Path(folder, f"{number}.glb") for number in range(SERIES)]
        for number, path in enumerate(paths):
            texture = Image.new("RGB", (2048, 2048), (number, 90, 40))
            mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2], image=texture)
            mesh.export(path)
        measured(f"{SERIES} textured assets", paths)


if __name__ == "__main__":
    draw(sys.argv[1:]) if len(sys.argv) > 1 else main()
