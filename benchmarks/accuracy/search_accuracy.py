"""The adaptive search against all 810 frames, with SigLIP, on 15 real assets. It was tuned on others.

The exhaustive scores take about an hour on two cores, and are cached.
"""

import numpy as np

import judge3d
from benchmarks.shared_assets import real_assets


def main():
    table = []
    for asset in real_assets()[4:19]:
        options = {"scorer": "siglip", "metrics": "quality", "up": asset.up, "dtype": "float32"}
        exact, found = (
            judge3d.score(asset.path, asset.prompt, search=search, **options)["details"]["quality"]
            for search in ("exhaustive", "adaptive")
        )
        drop = 3 * np.max(exact["frame_scores"]) + 60 - exact["score"]
        table.append(
            (
                exact["score"],
                found["score"] - exact["score"],
                *map(found["search"].get, ("uncertainty", "frames")),
                drop,
            )
        )
        print(
            f"{asset.prompt[:28]:28}",
            "{:5.1f}, error {:+.2f}, uncertainty {:.2f}, {:3} frames".format(*table[-1]),
            flush=True,
        )
    scores, errors, uncertainties, frames, drops = np.array(table).T
    deviation, sizes = scores.std(ddof=1), np.abs(errors)
    print(f"frames: mean {frames.mean():.0f}, from {frames.min():.0f} to {frames.max():.0f}")
    print(f"error in points: mean {sizes.mean():.2f}, worst {sizes.max():.2f}, bias {errors.mean():+.2f}")
    print(f"in deviations ({deviation:.1f}): mean {sizes.mean() / deviation:.3f}, worst {sizes.max() / deviation:.3f}")
    print(f"within twice the stated uncertainty: {(sizes <= 2 * uncertainties).sum()} of {len(errors)}")
    print(f"the best frame lies {drops.min():.1f} to {drops.max():.1f} points above the score")


if __name__ == "__main__":
    main()
