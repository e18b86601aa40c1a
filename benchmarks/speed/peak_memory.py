"""The peak memory of a run with the default models, ImageReward's weights being random, on one asset and on three.

Each asset gets one full batch of frames and all 12 captions: more frames take longer, but no more memory.
"""

import sys
import tempfile
from pathlib import Path

from random_imagereward import save_checkpoint

from benchmarks.shared_assets import real_assets
from benchmarks.speed.timing import run_measured


def main():
    with tempfile.TemporaryDirectory() as workplace:
        root = Path(workplace)
        scorer = save_checkpoint(root / "model")
        for count in (1, 3):
            assets = real_assets()[2 : 2 + count]
            (root / "suite.txt").write_text("\n".join(asset.prompt for asset in assets))
            lines = [f"ours,{asset.prompt},{asset.path},{asset.up}\n" for asset in assets]
            (root / "manifest.csv").write_text("method,prompt,path,up\n" + "".join(lines))
            inputs = ["--prompts", root / "suite.txt", "--assets", root / "manifest.csv", "--scorer", scorer]
            outputs = ["--out", root / f"out{count}", "--cache", root / f"cache{count}"]
            _, megabytes = run_measured(
                [sys.executable, "-m", "judge3d", "run", *inputs, *outputs, "--level=0", "--fov=60"]
            )
            print(f"peak memory with {count} assets: {megabytes / 1024:.1f} GB", flush=True)


if __name__ == "__main__":
    main()
