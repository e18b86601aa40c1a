"""Measure how often the up-axis check finds the true up axis.

Run from the repository root: python -m benchmarks.accuracy.up_axis

Each real asset is scored with each of the six axes pointing up, so any axis can play the default. Methods are
simulated as sets of one, three or five of the assets.
"""

import itertools
import random
import sys
from typing import NamedTuple

from benchmarks.shared_assets import held_out_assets, real_assets
from judge3d.assets import AssetFile
from judge3d.core.contracts import no_progress
from judge3d.core.errors import Failure
from judge3d.core.geometry import UPRIGHT
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit
from judge3d.pipeline.up_axis import mean_points, verdict

MAX_METHODS = 2000


class AssetPoints(NamedTuple):
    """An asset's points for each axis, after the check's first look and after both, as if its file had +z up."""

    first_look: dict[str, float]
    both_looks: dict[str, float]


def scores_of_look(check, asset, look):
    # With +z as its up axis, an asset loads in its file's axes, as the check requires.
    (scores,) = check.look([AssetFile(asset.path, "+z")], look, no_progress)
    if isinstance(scores, Failure):
        sys.exit(f"{asset.path} could not be checked: {scores.reason}")
    return scores


def as_if_z_were_up(points, up):
    """Return an asset's points with the axes renamed, so that its true up axis is +z."""
    sideways = [axis for axis in UPRIGHT if axis[1] != up[1]]
    down = next(axis for axis in UPRIGHT if axis[1] == up[1] and axis != up)
    reordered = [points[axis] for axis in (up, down, *sideways)]
    return dict(zip(UPRIGHT, reordered, strict=True))


def chosen_axis(method, default):
    """Return the axis that the check chooses for a method, which is given as the AssetPoints of its assets."""
    first_verdict = verdict([asset.first_look for asset in method], default)
    if first_verdict["margin"] <= 0:
        return first_verdict["up"]
    return verdict([asset.both_looks for asset in method], default)["up"]


def check_assets(check, assets) -> list[AssetPoints]:
    """Return each asset's points, and print how far each axis leads its true up axis."""
    all_points = []
    for asset in assets:
        looks = [scores_of_look(check, asset, look) for look in range(2)]
        first_look = mean_points(looks[:1])
        both_looks = mean_points(looks)
        all_points.append(AssetPoints(as_if_z_were_up(first_look, asset.up), as_if_z_were_up(both_looks, asset.up)))
        leads = "  ".join(f"{axis} {points - both_looks[asset.up]:+5.1f}" for axis, points in both_looks.items())
        print(f"{asset.prompt[:28]:28} {asset.up}   {leads}", flush=True)
    return all_points


def print_rates(all_points, size) -> None:
    """Print what the check does to methods of `size` assets, when the default axis is right and when it is wrong."""
    methods = list(itertools.combinations(all_points, size))
    methods = random.Random(0).sample(methods, min(len(methods), MAX_METHODS))
    spoiled = sum(chosen_axis(method, "+z") != "+z" for method in methods) / len(methods)

    wrong_defaults = [axis for axis in UPRIGHT if axis != "+z"]
    choices = [(chosen_axis(method, default), default) for method in methods for default in wrong_defaults]
    mended = sum(up == "+z" for up, _ in choices) / len(choices)
    left = sum(up == default for up, default in choices) / len(choices)
    print(f"{size} assets: upright and turned over {spoiled:.1%}; wrong and mended {mended:.1%}, or left {left:.1%}")


def main() -> None:
    check = Toolkit(Settings()).upright_check()
    for title, assets in (("The assets on which it was tuned", real_assets()), ("Held out", held_out_assets())):
        print(title)
        all_points = check_assets(check, assets)
        for size in (1, 3, 5):
            print_rates(all_points, size)


if __name__ == "__main__":
    main()
