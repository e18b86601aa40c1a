"""Runs in pyrender's environment: renders as T3Bench does, with a new scene and context and a PNG for each frame.

Usage: pyrender_loop.py MESH FOLDER < poses.json. Prints the seconds taken to load, and to render.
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

shots = json.load(sys.stdin)
started = time.perf_counter()
mesh = trimesh.load(sys.argv[1])
mesh.vertices -= mesh.vertices.mean(axis=0)
mesh.vertices /= np.abs(mesh.vertices).max()
model = pyrender.Mesh.from_trimesh(mesh)
model.primitives[0].material.baseColorFactor = [1.0, 1.0, 1.0, 1.0]
stage = pyrender.Scene(bg_color=[0.0, 0.0, 0.0, 1.0])
stage.add(model)
loaded = time.perf_counter()
for number, (fov, pose) in enumerate(shots):
    scene = copy.deepcopy(stage)
    scene.add(pyrender.PerspectiveCamera(yfov=np.radians(fov), aspectRatio=1.0), pose=np.array(pose))
    renderer = pyrender.OffscreenRenderer(512, 512)
    colour, _ = renderer.render(scene, flags=pyrender.RenderFlags.FLAT)
    renderer.delete()
    Image.fromarray(colour).save(f"{sys.argv[2]}/{number}.png")
print(json.dumps([loaded - started, time.perf_counter() - loaded]))
