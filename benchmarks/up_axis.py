"""How often does SigLIP find the up axis? Each real asset is scored six ways up, so each can be the default."""

import itertools
import random

from shared_assets import real_assets

from judge3d.assets import AssetFile
from judge3d.core.contracts import Subject
from judge3d.core.geometry import UPRIGHT
from judge3d.core.settings import Settings
from judge3d.metrics.upright import verdict
from judge3d.toolkit import Toolkit


def relative(points, up):
    """The asset's points as if its file had +z up."""
    others = [axis for axis in UPRIGHT if axis[1] != up[1]]
    opposite = next(axis for axis in UPRIGHT if axis[1] == up[1] and axis != up)
    return dict(zip(UPRIGHT, (points[axis] for axis in (up, opposite, *others)), strict=True))


def chosen(assets, default):
    first, both = (verdict(own, default) for own in zip(*assets, strict=True))
    return (both if first["margin"] > 0 else first)["up"]


def main() -> None:
    check, seen = Toolkit(Settings(scorer="siglip")).upright_check(), []
    for asset in real_assets():
        looks = [check.look(Subject(asset.prompt, AssetFile(asset.path, "+z")), look) for look in range(2)]
        points = check.points(looks)
        seen.append([relative(own, asset.up) for own in (check.points(looks[:1]), points)])
        leads = "  ".join(f"{axis} {value - points[asset.up]:+5.1f}" for axis, value in points.items())
        print(f"{asset.prompt[:28]:28} {asset.up}   {leads}", flush=True)
    for size in (1, 3, 5):
        methods = list(itertools.combinations(seen, size))
        methods = random.Random(0).sample(methods, min(len(methods), 2000))
        spoiled = sum(chosen(own, "+z") != "+z" for own in methods) / len(methods)
        found = [(chosen(own, wrong), wrong) for own in methods for wrong in UPRIGHT if wrong != "+z"]
        mended, left = (sum(up == (to or wrong) for up, wrong in found) / len(found) for to in ("+z", None))
        print(
            f"{size} assets: upright and turned over {spoiled:.1%}; wrong and mended {mended:.1%}, or left {left:.1%}"
        )


if __name__ == "__main__":
    main()
