"""Time `judge3d validate` on 100,000 simulated rows of ratings in several layouts, against the same on 10,000.

Run from the repository root: python -m benchmarks.speed.validate_speed
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Study(NamedTuple):
    """The layout of a simulated study. With one rater, every row is a separate asset, which is the most work."""

    file: str
    methods: int
    raters: int


STUDIES = [
    Study("raters.csv", methods=8, raters=5),
    Study("raters.xlsx", methods=8, raters=5),
    Study("raters.jsonl", methods=8, raters=5),
    Study("means.csv", methods=8, raters=1),
    Study("many.csv", methods=50, raters=1),
]
METRICS = ["m1", "m2", "m3"]
CRITERIA = ["alignment", "geometry", "texture", "overall"]
GROUPS = 3
SMALL_ROWS = 10_000
LARGE_ROWS = 100_000


def write_study(folder, study, rows) -> None:
    """Write scores.csv and the study's file of ratings. Both are noisy views of each asset's true quality."""
    rng = np.random.default_rng(0)
    asset_count = rows // study.raters
    prompts, methods = np.divmod(np.arange(asset_count), study.methods)
    assets = pd.DataFrame(
        {
            "method": [f"method {method}" for method in methods],
            "prompt": [f"A simulated prompt of the usual length, number {prompt}" for prompt in prompts],
            "group": [f"group {prompt % GROUPS}" for prompt in prompts],
        }
    )
    true_quality = rng.normal(size=asset_count)
    scores = {metric: true_quality + rng.normal(size=asset_count) for metric in METRICS}
    assets.assign(**scores).to_csv(folder / "scores.csv", index=False)

    ratings = pd.concat(assets.assign(rater=f"rater {rater}") for rater in range(study.raters))
    for criterion in CRITERIA:
        opinions = 3 + np.tile(true_quality, study.raters) + rng.normal(size=rows)
        ratings[criterion] = opinions.round().clip(1, 5) if study.raters > 1 else opinions
    path = folder / study.file
    if path.suffix == ".jsonl":
        ratings.to_json(path, orient="records", lines=True)
    elif path.suffix == ".xlsx":
        ratings.to_excel(path, index=False)
    else:
        ratings.to_csv(path, index=False)


def seconds_to_validate(study, rows):
    with tempfile.TemporaryDirectory() as folder:
        write_study(Path(folder), study, rows)
        command = [sys.executable, "-m", "judge3d", "validate", "scores.csv", "--human", study.file]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def main() -> None:
    print(f"{len(METRICS)} metrics, {len(CRITERIA)} criteria, {GROUPS} groups")
    for study in STUDIES:
        small = seconds_to_validate(study, SMALL_ROWS)
        large = seconds_to_validate(study, LARGE_ROWS)
        print(
            f"{study.file:13} {study.methods:2} methods, {study.raters} raters: {large:5.1f} s, "
            f"{large / small:.1f} times as long as {SMALL_ROWS:,} rows"
        )


if __name__ == "__main__":
    main()
