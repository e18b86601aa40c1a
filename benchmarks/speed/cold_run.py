"""Time a whole run of quality and alignment with SigLIP on four real assets, with an empty cache, against a release.

Run from the repository root: python -m benchmarks.speed.cold_run [COMMIT] [ROUNDS]

COMMIT is the version to compare with, by default the first release. Both versions use this environment's packages, and
take turns. The times include starting Python, loading the models, the up-axis check and the report. Downloads are left
out, so run `judge3d doctor` first.
"""

import csv
import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.shared_assets import real_assets
from benchmarks.speed.timing import run_measured

FIRST_RELEASE = "111ee9a"
RUN = ["-m", "judge3d", "run", "--metrics", "quality,alignment", "--scorer", "siglip"]


def write_inputs(folder: Path) -> list:
    """Write a suite and a manifest for three threestudio meshes and a GLB, and return the options that name them."""
    assets = real_assets()[:4]
    (folder / "prompts.txt").write_text("\n".join(dict.fromkeys(asset.prompt for asset in assets)))
    with (folder / "assets.csv").open("w", newline="") as manifest:
        rows = [("ours", asset.prompt, asset.path.resolve()) for asset in assets]
        csv.writer(manifest).writerows([("method", "prompt", "path"), *rows])
    return ["--prompts", folder / "prompts.txt", "--assets", folder / "assets.csv"]


def checked_out(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "archive", "--output", folder / "source.tar", commit], check=True)
    with tarfile.open(folder / "source.tar") as archive:
        archive.extractall(folder / "source", filter="data")
    return folder / "source"


def time_run(source: Path, inputs: list) -> tuple[float, str]:
    """Return the seconds of one run with the judge3d in this folder, and a line about its memory and its means."""
    with tempfile.TemporaryDirectory() as folder, chdir(source):
        cost = run_measured([sys.executable, *RUN, *inputs, "--cache", f"{folder}/cache", "--out", f"{folder}/out"])
        results = json.loads(Path(folder, "out/summary.json").read_text())["results"]
    means = ", ".join(f"{result['metric']} {result['mean']:.1f}" for result in results)
    return cost.seconds, f"{cost.megabytes:.0f} MB; {means}"


def main(commit: str = FIRST_RELEASE, rounds: str = "2") -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_inputs(Path(folder))
        sources = {commit: checked_out(commit, Path(folder)), "now": Path.cwd()}
        times = {name: [] for name in sources}
        for _ in range(int(rounds)):
            for name, source in sources.items():
                seconds, details = time_run(source, inputs)
                times[name].append(seconds)
                print(f"{name:10}{seconds:6.1f} s, {details}", flush=True)
    print(f"{min(times[commit]) / min(times['now']):.2f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
