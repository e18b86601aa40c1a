"""Compare alignment from the default number of captions with alignment from all 12, on real assets.

Run from the repository root: python -m benchmarks.accuracy.caption_views

Each asset is graded against its own prompt, and against another asset's. A good score puts the first above the second.
The number of views was chosen on the first set of assets. Captioning takes about ten minutes, and is cached.
"""

from collections import defaultdict

import numpy as np
from scipy.stats import spearmanr

from benchmarks.shared_assets import held_out_assets, real_assets
from judge3d.assets import AssetFile
from judge3d.core.cameras import caption_cameras
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.settings import Settings
from judge3d.judging.captions import content_words
from judge3d.metrics.alignment import Alignment
from judge3d.metrics.context import Context
from judge3d.pipeline.toolkit import Toolkit

ALL_VIEWS = 12
OTHER_PROMPT_STEP = 7


def all_captions(toolkit, asset):
    """Return the caption of each of the 12 views, by its camera."""
    alignment = Alignment()
    alignment.set_up(Context(toolkit))
    file = AssetFile(asset.path, up=asset.up)
    entry = toolkit.cache.remember(alignment._key(file), lambda: alignment._caption(file))
    return dict(zip(caption_cameras(ALL_VIEWS), entry["captions"], strict=True))


def grades(toolkit, assets, views):
    """Return each asset's alignment with its own prompt, and with another asset's."""
    fuser, grader = toolkit.fuser(), toolkit.grader()
    own, other = [], []
    for index, asset in enumerate(assets):
        captions = all_captions(toolkit, asset)
        fused = fuser.question([captions[camera] for camera in caption_cameras(views)]).ask().value
        own.append(grader.grade(asset.prompt, fused).score)
        other.append(grader.grade(assets[(index + OTHER_PROMPT_STEP) % len(assets)].prompt, fused).score)
    return np.array(own), np.array(other)


def print_recall_by_height(toolkit, assets) -> None:
    """Print how often a caption has a word of the prompt, for each height of the cameras."""
    recalls = defaultdict(list)
    for asset in assets:
        for camera, caption in all_captions(toolkit, asset).items():
            recalls[round(camera.position[2], 2)].append(bool(content_words(caption) & content_words(asset.prompt)))
    for height in sorted(recalls):
        print(f"from a height of {height:+.2f}, {np.mean(recalls[height]):.0%} of captions have a word of the prompt")


def main() -> None:
    toolkit = Toolkit(Settings(caption_views=ALL_VIEWS))
    print_recall_by_height(toolkit, real_assets())
    for name, assets in (("chosen on", real_assets()), ("held out", held_out_assets())):
        by_views = {views: grades(toolkit, assets, views) for views in (ALL_VIEWS, PROTOCOLS["standard"].caption_views)}
        with_all, _ = by_views[ALL_VIEWS]
        for views, (own, other) in by_views.items():
            area = (own[:, None] > other).mean() + (own[:, None] == other).mean() / 2
            print(
                f"{name}, {len(assets)} assets, {views:2} views: own prompt {own.mean():.1f}, "
                f"another {other.mean():.1f}, area under the ROC curve {area:.2f}; against 12 views, Spearman "
                f"{spearmanr(own, with_all).statistic:.2f} and mean change {np.abs(own - with_all).mean():.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
