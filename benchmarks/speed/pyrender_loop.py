"""Render as T3Bench does, with a new scene, a new context and a PNG file for each frame.

benchmarks.speed.quality_speed starts this script by its path, in pyrender's environment:

    python benchmarks/speed/pyrender_loop.py MESH FOLDER < cameras.json

Each camera is a field of view in degrees and a 4 x 4 pose. The script prints the seconds that loading and rendering
took, as a JSON list.
"""

import json
import os
import sys
import time

os.environ["PYOPENGL_PLATFORM"] = "osmesa"

import copy

import numpy as np
import pyrender
import trimesh
from PIL import Image


def load_scene(path):
    mesh = trimesh.load(path)
    mesh.vertices -= mesh.vertices.mean(axis=0)
    mesh.vertices /= np.abs(mesh.vertices).max()
    model = pyrender.Mesh.from_trimesh(mesh)
    model.primitives[0].material.baseColorFactor = [1.0, 1.0, 1.0, 1.0]
    scene = pyrender.Scene(bg_color=[0.0, 0.0, 0.0, 1.0])
    scene.add(model)
    return scene


def render(scene, fov, pose):
    scene = copy.deepcopy(scene)
    scene.add(pyrender.PerspectiveCamera(yfov=np.radians(fov), aspectRatio=1.0), pose=np.array(pose))
    renderer = pyrender.OffscreenRenderer(512, 512)
    colour, _ = renderer.render(scene, flags=pyrender.RenderFlags.FLAT)
    renderer.delete()
    return Image.fromarray(colour)


def main() -> None:
    mesh_path, folder = sys.argv[1:]
    cameras = json.load(sys.stdin)
    started = time.perf_counter()
    scene = load_scene(mesh_path)
    loaded = time.perf_counter()
    for number, (fov, pose) in enumerate(cameras):
        render(scene, fov, pose).save(f"{folder}/{number}.png")
    print(json.dumps([loaded - started, time.perf_counter() - loaded]))


if __name__ == "__main__":
    main()
