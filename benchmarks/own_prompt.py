"""Does each asset score highest for its own prompt? SigLIP quality on 42 views at 60 degrees.

Usage: own_prompt.py [DATA]. Each asset is drawn and encoded once, and scored against every prompt.
"""

import sys
from pathlib import Path

from judge3d.assets import AssetFile
from judge3d.core.settings import Settings
from judge3d.toolkit import Toolkit
from judge3d.views import cameras, smooth, view_graph

DATA = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2] / "shared/data"
ASSETS = [
    ("t3bench/meshes/prolificdreamer/An_astronaut_riding_a_horse/mesh.obj", "An astronaut riding a horse", None),
    ("t3bench/meshes/fantasia3d/An_astronaut_riding_a_horse/mesh.obj", "An astronaut riding a horse", None),
    ("t3bench/meshes/prolificdreamer/A_Panda/mesh.obj", "A Panda", None),
    ("assets/generated/dreamgaussian-page/toy.glb", "a knitted teddy bear in a dress and scarf", None),
    ("assets/generated/point-e/corgi.ply", "a corgi", None),
    ("assets/generated/shap-e-foreverlennek/a_katana.obj", "A katana", None),
    ("assets/generated/shap-e-connorbrug/object_0.ply", "a man", None),
    ("assets/generated/threefiner/chair.ply", "a swivel chair", None),
    ("assets/generated/instantmesh-hassanodeh/fox.obj", "a fox", "-z"),
    ("assets/generated/trellis-alexhe/sample.glb", "a bicycle", None),
    ("assets/generated/trellis-devsci/shark.glb", "a shark", None),
]


def main() -> None:
    if not DATA.is_dir():
        sys.exit(f"Skipped: the assets are not at {DATA}.")
    toolkit = Toolkit(Settings(scorer="siglip"))
    slope, offset = toolkit.scorer.scale
    prompts = {prompt for _, prompt, _ in ASSETS}
    for path, own, up in ASSETS:
        with toolkit.renderer.open(AssetFile(DATA / path, up).load()) as scene:
            frames = list(scene.draw(cameras(1, 60)))
        scores = {p: slope * smooth(toolkit.scorer.score(p, frames), view_graph(1)).max() + offset for p in prompts}
        rival = max(prompts - {own}, key=scores.get)
        print(f"{own:44} own {scores[own]:5.1f}   best other {scores[rival]:5.1f} ({rival})", flush=True)


if __name__ == "__main__":
    main()
