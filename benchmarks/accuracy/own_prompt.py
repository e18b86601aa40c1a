"""Check whether each generated asset scores highest for its own prompt.

Run from the repository root: python -m benchmarks.accuracy.own_prompt

The score is SigLIP's quality on 42 views at 60 degrees. Each asset is drawn and encoded once, and is then scored
against every prompt.
"""

from benchmarks.shared_assets import real_assets
from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras, smooth, view_graph
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit

LEVEL = 1


def quality(scorer, prompt, frames):
    slope, offset = scorer.scale
    best_region = smooth(scorer.score(prompt, frames), view_graph(LEVEL)).max()
    return slope * best_region + offset


def main() -> None:
    assets = [asset for asset in real_assets() if "generated" in asset.path.parts or "t3bench" in asset.path.parts]
    toolkit = Toolkit(Settings(scorer="siglip"))
    prompts = {asset.prompt for asset in assets}
    for asset in assets:
        with toolkit.renderer.open(AssetFile(asset.path, asset.up).load()) as scene:
            frames = list(scene.draw(cameras(LEVEL, 60)))
        scores = {prompt: quality(toolkit.scorer, prompt, frames) for prompt in prompts}
        best_other = max(prompts - {asset.prompt}, key=scores.get)
        print(
            f"{asset.prompt:44} own {scores[asset.prompt]:5.1f}   best other {scores[best_other]:5.1f} ({best_other})",
            flush=True,
        )


if __name__ == "__main__":
    main()
