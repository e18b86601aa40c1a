"""Compare SigLIP's quality of the real assets under both protocols, and of equivalent files under `standard`.

Run from the repository root: python -m benchmarks.accuracy.protocol_gap

Scores are computed from 42 views at 60 degrees, with each asset's true up axis, so that only the drawing differs.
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

QUALITY_OPTIONS = {"scorer": "siglip", "metrics": "quality", "level": 1, "fov": 60}


def quality(asset, protocol="standard"):
    result = judge3d.score(asset.path, asset.prompt, up=asset.up, protocol=protocol, **QUALITY_OPTIONS)
    return result["scores"]["quality"]


def in_other_formats(assets_by_name, folder):
    """Return a title, an asset and the path of the same object in another format, for each such pair."""
    burger = assets_by_name["food_burger.obj"]
    man = assets_by_name["object_0.ply"]
    # The FBX file needs the texture that lies beside the OBJ file.
    shutil.copyfile(DATA / "assets/formats/kaykit/food_burger.fbx", folder / "burger.fbx")
    shutil.copyfile(burger.path.with_name("restaurantbits_texture.png"), folder / "restaurantbits_texture.png")
    draco_truck = next(DATA.glob("assets/formats/khronos/*Draco/*.gltf"))
    return [
        ("milk truck, Draco", assets_by_name["CesiumMilkTruck.glb"], draco_truck),
        ("man, OBJ", man, man.path.with_suffix(".obj")),
        ("bottle, PLY", assets_by_name["fuze.obj"], DATA / "assets/formats/trimesh/fuze.ply"),
        ("burger, FBX", burger, folder / "burger.fbx"),
    ]


def with_upper_half_subdivided(mesh):
    # The colours are treated as three more coordinates, so that a new vertex gets the mean colour of its edge.
    table = np.hstack([mesh.vertices, mesh.visual.vertex_colors[:, :3]])
    table, faces = trimesh.remesh.subdivide(table, mesh.faces, np.flatnonzero(mesh.triangles_center[:, 2] > 0))
    return trimesh.Trimesh(table[:, :3], faces, vertex_colors=table[:, 3:].round().astype("u1"))


def changed_copies(corgi, folder):
    """Write copies of the corgi that should look the same. Return a title, the corgi and the path for each."""
    mesh = trimesh.load_mesh(corgi.path, process=False)
    copies = {
        "scaled": mesh.copy().apply_scale(1000),
        "moved": mesh.copy().apply_translation((40, -7, 3)),
        "unevenly subdivided": with_upper_half_subdivided(mesh),
        "reversed": trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1], vertex_colors=mesh.visual.vertex_colors),
    }
    pairs = []
    for name, copy in copies.items():
        path = folder / f"{name}.ply"
        copy.export(path)
        pairs.append((f"corgi, {name}", corgi, path))
    return pairs


def compare_protocols(assets) -> None:
    scores = []
    for asset in assets:
        t3bench = quality(asset, "t3bench")
        standard = quality(asset, "standard")
        scores.append([t3bench, standard])
        print(f"{asset.prompt[:28]:28} {asset.path.name[:22]:22} {t3bench:5.1f} {standard:5.1f}", flush=True)
    gaps = np.diff(scores).ravel()
    print(
        f"standard - t3bench over {len(gaps)} assets: mean {gaps.mean():+.1f}, median {np.median(gaps):+.1f}, "
        f"from {gaps.min():+.1f} to {gaps.max():+.1f}; Spearman {spearmanr(scores).statistic:.2f}"
    )


def compare_equivalent_files(assets) -> None:
    assets_by_name = {asset.path.name: asset for asset in assets}
    with tempfile.TemporaryDirectory() as folder:
        pairs = in_other_formats(assets_by_name, Path(folder))
        pairs += changed_copies(assets_by_name["corgi.ply"], Path(folder))
        for title, asset, other_path in pairs:
            print(f"{title:28} {quality(replace(asset, path=other_path)) - quality(asset):+.2f}", flush=True)


def main() -> None:
    assets = real_assets()
    compare_protocols(assets)
    compare_equivalent_files(assets)


if __name__ == "__main__":
    main()
