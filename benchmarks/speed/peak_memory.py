"""Measure the peak memory of a run on one asset and on three, with ImageReward and the default captioner and judge.

Run from the repository root: python -m benchmarks.speed.peak_memory

ImageReward's weights are random. Each asset gets one full batch of frames and all 12 captions. More frames would take
longer, but need no more memory.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.shared_assets import real_assets
from benchmarks.speed.random_imagereward import save_checkpoint
from benchmarks.speed.timing import run_measured

ASSET_COUNTS = (1, 3)


def peak_megabytes(count, scorer, folder):
    assets = real_assets()[2 : 2 + count]
    (folder / "suite.txt").write_text("\n".join(asset.prompt for asset in assets))
    lines = [f"ours,{asset.prompt},{asset.path},{asset.up}\n" for asset in assets]
    (folder / "manifest.csv").write_text("method,prompt,path,up\n" + "".join(lines))
    inputs = ["--prompts", folder / "suite.txt", "--assets", folder / "manifest.csv", "--scorer", scorer]
    outputs = ["--out", folder / f"out{count}", "--cache", folder / f"cache{count}"]
    return run_measured([sys.executable, "-m", "judge3d", "run", *inputs, *outputs, "--level=0", "--fov=60"]).megabytes


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scorer = save_checkpoint(Path(folder, "model"))
        for count in ASSET_COUNTS:
            gigabytes = peak_megabytes(count, scorer, Path(folder)) / 1024
            print(f"peak memory with {count} assets: {gigabytes:.1f} GB", flush=True)


if __name__ == "__main__":
    main()
