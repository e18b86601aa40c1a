"""Compare the adaptive search with scoring all 810 frames, using SigLIP on 15 real assets on which it was not tuned.

Run from the repository root: python -m benchmarks.accuracy.search_accuracy

The exhaustive scores take about an hour on two cores, and are cached.
"""

from typing import NamedTuple

import numpy as np

import judge3d
from benchmarks.shared_assets import real_assets

QUALITY_OPTIONS = {"scorer": "siglip", "metrics": "quality", "dtype": "float32"}
# These turn SigLIP's raw scores into points.
SLOPE = 3
OFFSET = 60


class Comparison(NamedTuple):
    """The two searches on one asset. All values but `frames` are in points."""

    exact_score: float
    error: float
    uncertainty: float
    frames: int
    lead_of_best_frame: float


def quality_details(asset, search):
    return judge3d.score(asset.path, asset.prompt, up=asset.up, search=search, **QUALITY_OPTIONS)["details"]["quality"]


def compare_searches(asset) -> Comparison:
    exact = quality_details(asset, "exhaustive")
    adaptive = quality_details(asset, "adaptive")
    return Comparison(
        exact_score=exact["score"],
        error=adaptive["score"] - exact["score"],
        uncertainty=adaptive["search"]["uncertainty"],
        frames=adaptive["search"]["frames"],
        lead_of_best_frame=SLOPE * np.max(exact["frame_scores"]) + OFFSET - exact["score"],
    )


def print_summary(comparisons) -> None:
    scores, errors, uncertainties, frames, leads = np.array(comparisons).T
    deviation = scores.std(ddof=1)
    sizes = np.abs(errors)
    print(f"frames: mean {frames.mean():.0f}, from {frames.min():.0f} to {frames.max():.0f}")
    print(f"error in points: mean {sizes.mean():.2f}, worst {sizes.max():.2f}, bias {errors.mean():+.2f}")
    print(f"in deviations ({deviation:.1f}): mean {sizes.mean() / deviation:.3f}, worst {sizes.max() / deviation:.3f}")
    print(f"within twice the stated uncertainty: {(sizes <= 2 * uncertainties).sum()} of {len(errors)}")
    print(f"the best frame lies {leads.min():.1f} to {leads.max():.1f} points above the score")


def main() -> None:
    comparisons = []
    for asset in real_assets()[4:19]:
        comparison = compare_searches(asset)
        comparisons.append(comparison)
        print(
            f"{asset.prompt[:28]:28} {comparison.exact_score:5.1f}, error {comparison.error:+.2f}, "
            f"uncertainty {comparison.uncertainty:.2f}, {comparison.frames:3} frames",
            flush=True,
        )
    print_summary(comparisons)


if __name__ == "__main__":
    main()
