"""SigLIP quality of the real assets under both protocols, and of twins and changed copies under `standard`.

Scores are from 42 views at 60 degrees, with each asset's true up axis, so that only the drawing differs.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from scipy.stats import spearmanr

import judge3d
from benchmarks.shared_assets import DATA, real_assets


def quality(asset, protocol="standard"):
    options = {"scorer": "siglip", "metrics": "quality", "level": 1, "fov": 60, "protocol": protocol}
    return judge3d.score(asset.path, asset.prompt, up=asset.up, **options)["scores"]["quality"]


def twins(assets, folder):
    named = {asset.path.name: asset for asset in assets}
    shutil.copyfile(DATA / "assets/formats/kaykit/food_burger.fbx", folder / "burger.fbx")
    shutil.copyfile(
        named["food_burger.obj"].path.with_name("restaurantbits_texture.png"), folder / "restaurantbits_texture.png"
    )
    yield "milk truck, Draco", named["CesiumMilkTruck.glb"], next(DATA.glob("assets/formats/khronos/*Draco/*.gltf"))
    yield "man, OBJ", named["object_0.ply"], named["object_0.ply"].path.with_suffix(".obj")
    yield "bottle, PLY", named["fuze.obj"], DATA / "assets/formats/trimesh/fuze.ply"
    yield "burger, FBX", named["food_burger.obj"], folder / "burger.fbx"

    corgi = trimesh.load_mesh(named["corgi.ply"].path, process=False)
    # Colours ride along as three more coordinates, so that new vertices get the mean of their edge's.
    table = np.hstack([corgi.vertices, corgi.visual.vertex_colors[:, :3]])
    table, faces = trimesh.remesh.subdivide(table, corgi.faces, np.flatnonzero(corgi.triangles_center[:, 2] > 0))
    copies = {
        "scaled": corgi.copy().apply_scale(1000),
        "moved": corgi.copy().apply_translation((40, -7, 3)),
        "unevenly subdivided": trimesh.Trimesh(table[:, :3], faces, vertex_colors=table[:, 3:].round().astype("u1")),
        "reversed": trimesh.Trimesh(corgi.vertices, corgi.faces[:, ::-1], vertex_colors=corgi.visual.vertex_colors),
    }
    for name, copy in copies.items():
        copy.export(folder / f"{name}.ply")
        yield f"corgi, {name}", named["corgi.ply"], folder / f"{name}.ply"


def main() -> None:
    assets = real_assets()
    scores = []
    for asset in assets:
        scores.append([quality(asset, protocol) for protocol in ("t3bench", "standard")])
        print(f"{asset.prompt[:28]:28} {asset.path.name[:22]:22} {scores[-1][0]:5.1f} {scores[-1][1]:5.1f}", flush=True)
    gaps = np.diff(scores).ravel()
    print(
        f"standard - t3bench over {len(gaps)} assets: mean {gaps.mean():+.1f}, median {np.median(gaps):+.1f}, ", end=""
    )
    print(f"from {gaps.min():+.1f} to {gaps.max():+.1f}; Spearman {spearmanr(scores).statistic:.2f}")
    with tempfile.TemporaryDirectory() as folder:
        for title, asset, twin in twins(assets, Path(folder)):
            print(f"{title:28} {quality(replace(asset, path=twin)) - quality(asset):+.2f}", flush=True)


if __name__ == "__main__":
    main()
