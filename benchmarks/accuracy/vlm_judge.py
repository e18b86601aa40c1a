"""Test SmolVLM as a judge: on real assets against damaged copies, and with `vqa` on right against wrong prompts.

Run from the repository root: python -m benchmarks.accuracy.vlm_judge [URL]

URL is the address of `transformers serve`. If it is given, the comparisons go through that server, only the criterion
`overall` is judged, and `vqa` is left out.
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


def chosen_assets():
    assets = [asset for asset in real_assets() if asset.path.name in NAMES]
    # There are two foxes, and each needs a different prompt.
    return [replace(asset, prompt="a low-poly fox") if asset.path.name == "Fox.glb" else asset for asset in assets]


def damaged(path, rng):
    """Return a crumpled copy of an asset, with a third of its faces gone."""
    scene = trimesh.load_scene(path)
    pieces = scene.dump()
    for piece in pieces:
        piece.vertices = piece.vertices + rng.normal(0, 0.025 * scene.scale, piece.vertices.shape)
        piece.update_faces(rng.random(len(piece.faces)) > 1 / 3)
    if path.suffix == ".glb" or pieces[0].visual.kind == "texture":
        return trimesh.Scene(pieces)
    return pieces[0]


def write_inputs(assets) -> None:
    """Write the damaged copies, a suite, and a manifest with the two methods `intact` and `damaged`."""
    rng = np.random.default_rng(0)
    lines = ["method,prompt,path,up"]
    OUT.mkdir(parents=True, exist_ok=True)
    for number, asset in enumerate(assets):
        copy = damaged(asset.path, rng)
        name = f"{number}.glb" if isinstance(copy, trimesh.Scene) else f"{number}.ply"
        copy.export(OUT / name)
        lines += [f"intact,{number},{asset.path},{asset.up}", f"damaged,{number},{name},{asset.up}"]
    (OUT / "manifest.csv").write_text("\n".join(lines))
    suite = [{"id": number, "prompt": asset.prompt} for number, asset in enumerate(assets)]
    (OUT / "suite.json").write_text(json.dumps(suite))


def options_for_server(url):
    """Write a rubric that has only the criterion `overall`, and return the options that use it through a server."""
    rubric = yaml.safe_load(bundled("rubrics")["compare-sides.v1.yaml"].read_text())
    rubric["criteria"] = {"overall": rubric["criteria"]["overall"]}
    (OUT / "overall.yaml").write_text(yaml.safe_dump(rubric))
    judge = DEFAULT_VLM.replace("hf:", "openai:")
    return {"judge": judge, "base_url": url, "concurrency": 1, "rubric": OUT / "overall.yaml"}


def compare_with_damaged(**options) -> None:
    result = judge3d.compare(OUT / "suite.json", OUT / "manifest.csv", OUT / "result", views=1, **options)
    for criterion, diagnostics in result["judge"].items():
        print(f"{criterion:28} intact: {result['wins'][criterion].get('intact')}  {diagnostics}")


def vqa_score(asset, prompt):
    return judge3d.score(asset.path, prompt, metrics="vqa", up=asset.up)["scores"]["vqa"]


def compare_prompts(assets) -> None:
    for asset, other in zip(assets, [*assets[3:], *assets[:3]], strict=True):
        right = vqa_score(asset, asset.prompt)
        wrong = vqa_score(asset, other.prompt)
        print(f"vqa {asset.prompt[:30]:30} own {right:5.1f}   {other.prompt[:30]:30} {wrong:5.1f}", flush=True)


def main() -> None:
    assets = chosen_assets()
    write_inputs(assets)
    if len(sys.argv) > 1:
        compare_with_damaged(**options_for_server(sys.argv[1]))
    else:
        compare_with_damaged(judge=DEFAULT_VLM)
        compare_prompts(assets)


if __name__ == "__main__":
    main()
