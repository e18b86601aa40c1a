"""Does each asset score highest for its own prompt? SigLIP quality on 42 views at 60 degrees.

Each asset is drawn and encoded once, and scored against every prompt.
"""

from benchmarks.shared_assets import real_assets
from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras, smooth, view_graph
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit


def main() -> None:
    assets = [asset for asset in real_assets() if "generated" in asset.path.parts or "t3bench" in asset.path.parts]
    toolkit = Toolkit(Settings(scorer="siglip"))
    slope, offset = toolkit.scorer.scale
    prompts = {asset.prompt for asset in assets}
    for asset in assets:
        own = asset.prompt
        with toolkit.renderer.open(AssetFile(asset.path, asset.up).load()) as scene:
            frames = list(scene.draw(cameras(1, 60)))
        scores = {p: slope * smooth(toolkit.scorer.score(p, frames), view_graph(1)).max() + offset for p in prompts}
        rival = max(prompts - {own}, key=scores.get)
        print(f"{own:44} own {scores[own]:5.1f}   best other {scores[rival]:5.1f} ({rival})", flush=True)


if __name__ == "__main__":
    main()
