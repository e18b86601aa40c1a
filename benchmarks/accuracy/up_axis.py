"""How often does the check find the up axis? Each real asset is scored six ways up, so each can be the default."""

import itertools
import random

from benchmarks.shared_assets import held_out_assets, real_assets
from judge3d.assets import AssetFile
from judge3d.core.geometry import UPRIGHT
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit
from judge3d.pipeline.up_axis import mean_points, verdict


def relative(points, up):
    """The asset's points as if its file had +z up."""
    others = [axis for axis in UPRIGHT if axis[1] != up[1]]
    opposite = next(axis for axis in UPRIGHT if axis[1] == up[1] and axis != up)
    return dict(zip(UPRIGHT, (points[axis] for axis in (up, opposite, *others)), strict=True))


def chosen(assets, default):
    first, both = (verdict(points, default) for points in zip(*assets, strict=True))
    return (both if first["margin"] > 0 else first)["up"]


def report(check, assets) -> None:
    seen = []
    for asset in assets:
        looks = [check.look(AssetFile(asset.path, "+z"), look) for look in range(2)]
        points = mean_points(looks)
        seen.append([relative(mean_points(looks[:count]), asset.up) for count in (1, 2)])
        leads = "  ".join(f"{axis} {value - points[asset.up]:+5.1f}" for axis, value in points.items())
        print(f"{asset.prompt[:28]:28} {asset.up}   {leads}", flush=True)
    for size in (1, 3, 5):
        methods = list(itertools.combinations(seen, size))
        methods = random.Random(0).sample(methods, min(len(methods), 2000))
        spoiled = sum(chosen(method, "+z") != "+z" for method in methods) / len(methods)
        found = [(chosen(method, wrong), wrong) for method in methods for wrong in UPRIGHT if wrong != "+z"]
        mended = sum(up == "+z" for up, _ in found) / len(found)
        left = sum(up == wrong for up, wrong in found) / len(found)
        print(
            f"{size} assets: upright and turned over {spoiled:.1%}; wrong and mended {mended:.1%}, or left {left:.1%}"
        )


def main() -> None:
    check = Toolkit(Settings()).upright_check()
    for title, assets in (("The assets on which it was tuned", real_assets()), ("Held out", held_out_assets())):
        print(title)
        report(check, assets)


if __name__ == "__main__":
    main()
