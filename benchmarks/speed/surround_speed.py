"""Time overall, with shape, appearance and match, beside quality with SigLIP. Both start from an empty cache.

Run from the repository root: python -m benchmarks.speed.surround_speed
"""

import tempfile
import time

import judge3d
from benchmarks.shared_assets import real_assets

NAMES = ("Fox.glb", "shark.glb", "fox.obj")
"""The first asset only loads the model, and is not timed."""


def seconds_for(metrics: str) -> list[float]:
    assets = {asset.path.name: asset for asset in real_assets()}
    seconds = []
    with tempfile.TemporaryDirectory() as cache, judge3d.Evaluator(metrics=metrics, cache=cache, up="format") as timed:
        for name in NAMES:
            start = time.perf_counter()
            timed.score(assets[name].path, assets[name].prompt)
            seconds.append(time.perf_counter() - start)
    return seconds[1:]


def main() -> None:
    for name, four, quality in zip(NAMES[1:], seconds_for("overall"), seconds_for("quality"), strict=True):
        print(f"{name}: all four {four:.1f} s, quality {quality:.1f} s, ratio {four / quality:.2f}")


if __name__ == "__main__":
    main()
