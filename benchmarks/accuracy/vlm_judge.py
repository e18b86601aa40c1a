"""SmolVLM as a judge: real assets against damaged copies, and `vqa` for each asset's own prompt against another's.

Usage: vlm_judge.py [URL]. With the address of `transformers serve`, it plays through that, on `overall` alone.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
import yaml

import judge3d
from benchmarks.shared_assets import real_assets
from judge3d.core.bundled import bundled
from judge3d.core.settings import DEFAULT_VLM

OUT = Path("runs/vlm-judge")
NAMES = ("corgi.ply", "chair.ply", "fox.obj", "toy.glb", "shark.glb", "Fox.glb", "fuze.obj", "vehicle-motorcycle.glb")


def damaged(path, rng):
    """Crumpled, with a third of its faces gone."""
    scene = trimesh.load_scene(path)
    pieces = scene.dump()
    for piece in pieces:
        piece.vertices = piece.vertices + rng.normal(0, 0.025 * scene.scale, piece.vertices.shape)
        piece.update_faces(rng.random(len(piece.faces)) > 1 / 3)
    return trimesh.Scene(pieces) if path.suffix == ".glb" or pieces[0].visual.kind == "texture" else pieces[0]


def lay_out(assets):
    rng, lines = np.random.default_rng(0), ["method,prompt,path,up"]
    OUT.mkdir(parents=True, exist_ok=True)
    for number, asset in enumerate(assets):
        copy = damaged(asset.path, rng)
        copy.export(path := OUT / f"{number}.{'glb' if isinstance(copy, trimesh.Scene) else 'ply'}")
        lines += [f"intact,{number},{asset.path},{asset.up}", f"damaged,{number},{path.name},{asset.up}"]
    (OUT / "manifest.csv").write_text("\n".join(lines))
    (OUT / "suite.json").write_text(json.dumps([{"id": n, "prompt": asset.prompt} for n, asset in enumerate(assets)]))


def main() -> None:
    assets = [asset for asset in real_assets() if asset.path.name in NAMES]
    assets = [replace(asset, prompt="a low-poly fox") if asset.path.name == "Fox.glb" else asset for asset in assets]
    lay_out(assets)
    options = {}
    if len(sys.argv) > 1:
        rubric = yaml.safe_load(bundled("rubrics")["compare-sides.v1.yaml"].read_text())
        rubric["criteria"] = {"overall": rubric["criteria"]["overall"]}
        (OUT / "overall.yaml").write_text(yaml.safe_dump(rubric))
        served = {"judge": DEFAULT_VLM.replace("hf:", "openai:"), "base_url": sys.argv[1], "concurrency": 1}
        options = served | {"rubric": OUT / "overall.yaml"}
    result = judge3d.compare(OUT / "suite.json", OUT / "manifest.csv", OUT / "result", views=1, **options)
    for criterion, check in result["judge"].items():
        print(f"{criterion:28} intact: {result['wins'][criterion].get('intact')}  {check}")
    if options:
        return
    for asset, other in zip(assets, [*assets[3:], *assets[:3]], strict=True):
        own, rival = (
            judge3d.score(asset.path, a.prompt, metrics="vqa", up=asset.up)["scores"]["vqa"] for a in (asset, other)
        )
        print(f"vqa {asset.prompt[:30]:30} own {own:5.1f}   {other.prompt[:30]:30} {rival:5.1f}", flush=True)


if __name__ == "__main__":
    main()
