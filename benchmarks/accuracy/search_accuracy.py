"""Compare the adaptive search with scoring all 810 frames, using SigLIP on 15 real assets on which it was not tuned.

Run from the repository root: python -m benchmarks.accuracy.search_accuracy

Each asset is also scored after a turn about its up axis. The turn changes nothing but which views the cameras get, so
it shows how repeatable the exhaustive score itself is. Scoring takes about half an hour on two cores, and is cached.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.shared_assets import real_assets
from judge3d.assets import AssetFile
from judge3d.assets.derived import DerivedAsset
from judge3d.auditing.harmless import turned
from judge3d.core.cameras import smooth, view_graph
from judge3d.core.digests import digest_json
from judge3d.core.settings import FOVS, Settings
from judge3d.metrics.frame_scores import FrameScores
from judge3d.pipeline.toolkit import Toolkit
from judge3d.stats import view_search

LEVEL = 2
HELD_OUT = range(4, 19)


class Comparison(NamedTuple):
    """The two searches on one pose of one asset. All values but `frames` are in points."""

    exact_score: float
    error: float
    uncertainty: float
    frames: int
    lead_of_best_frame: float


def two_poses(asset, seed):
    """Return the asset as it is, and turned by a random angle."""
    as_it_is = AssetFile(asset.path, up=asset.up)
    digest = digest_json(["turned", as_it_is.digest, seed])
    return as_it_is, DerivedAsset(lambda: turned(as_it_is.load(), np.random.default_rng(seed)), digest)


def all_points(toolkit, pose, prompt):
    """Return the points of every frame, with a row for each view and the fields of view in rising order."""
    frames = FrameScores(toolkit, pose, prompt)
    with frames.scoring(lambda count: None) as scores_of:
        scores_of(np.arange(frames.table.size))
    slope, offset = toolkit.scorer.scale
    return slope * frames.table[:, np.argsort(FOVS)] + offset


def compare_searches(table) -> Comparison:
    exact = smooth(table.max(axis=1), view_graph(LEVEL)).max()
    found = view_search.best_region(lambda frames: table.flat[frames], LEVEL, sorted(FOVS), point=1)
    uncertainty = view_search.ERROR_FACTOR * found.deviation
    return Comparison(exact, found.value - exact, uncertainty, len(found.frames), table.max() - exact)


def print_summary(comparisons) -> None:
    """Summarise an array of Comparisons with the shape (assets, poses, fields)."""
    scores, errors, uncertainties, frames, leads = np.moveaxis(comparisons, -1, 0)
    deviation = scores[:, 0].std(ddof=1)
    print(f"the deviation between assets is {deviation:.1f} points")
    moves = {
        "a turn": scores[:, 1] - scores[:, 0],
        "the search": errors,
        "the search, on the assets as they are,": errors[:, 0],
        "the search, on the turned assets,": errors[:, 1],
    }
    for name, changes in moves.items():
        sizes = np.abs(changes)
        print(
            f"{name} moves a score by {sizes.mean():.2f} points ({sizes.mean() / deviation:.3f} deviations) on "
            f"average, and by {sizes.max():.2f} ({sizes.max() / deviation:.3f}) at worst"
        )
    print(f"the search's bias is {errors.mean():+.2f} points")
    print(f"frames: mean {frames.mean():.0f}, from {frames.min():.0f} to {frames.max():.0f}")
    print(f"within twice the stated uncertainty: {(np.abs(errors) <= 2 * uncertainties).sum()} of {errors.size}")
    print(f"the best frame lies {leads.min():.1f} to {leads.max():.1f} points above the score")


def main() -> None:
    toolkit = Toolkit(Settings(scorer="siglip", level=LEVEL))
    assets = real_assets()
    comparisons = []
    for index in HELD_OUT:
        asset = assets[index]
        poses = [compare_searches(all_points(toolkit, pose, asset.prompt)) for pose in two_poses(asset, index)]
        comparisons.append(poses)
        results = [f"{pose.exact_score:5.1f}, error {pose.error:+.2f}, {pose.frames:3} frames" for pose in poses]
        print(f"{asset.prompt[:28]:28}", "; turned ".join(results), flush=True)
    print_summary(np.array(comparisons))


if __name__ == "__main__":
    main()
