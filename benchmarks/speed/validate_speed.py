"""Time `judge3d validate` on 100,000 simulated rating rows of several shapes, against the same at 10,000."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

METRICS, CRITERIA = ["m1", "m2", "m3"], ["alignment", "geometry", "texture", "overall"]
# File, methods, raters. Without raters every row is an asset of its own, which is the most work.
SHAPES = [("raters.csv", 8, 5), ("raters.xlsx", 8, 5), ("raters.jsonl", 8, 5), ("means.csv", 8, 1), ("many.csv", 50, 1)]


def write_study(folder, name, rows, methods, raters):
    rng = np.random.default_rng(0)
    index = np.arange(rows // raters)
    assets = pd.DataFrame({"method": index % methods, "prompt": index // methods, "group": index // methods % 3})
    assets = assets.astype(str).radd(["method ", "A simulated prompt of the usual length, number ", "group "])
    truth = rng.normal(size=len(index))
    assets.assign(**{m: truth + rng.normal(size=len(index)) for m in METRICS}).to_csv(folder / "s.csv", index=False)
    people = pd.concat(assets.assign(rater=f"rater {rater}") for rater in range(raters))
    for criterion in CRITERIA:
        opinion = 3 + np.tile(truth, raters) + rng.normal(size=rows)
        people[criterion] = opinion.round().clip(1, 5) if raters > 1 else opinion
    if name.endswith(".jsonl"):
        people.to_json(folder / name, orient="records", lines=True)
    else:
        (people.to_excel if name.endswith(".xlsx") else people.to_csv)(folder / name, index=False)


def seconds(name, rows, methods, raters):
    with tempfile.TemporaryDirectory() as folder:
        write_study(Path(folder), name, rows, methods, raters)
        start = time.perf_counter()
        command = [sys.executable, "-m", "judge3d", "validate", "s.csv", "--human", name]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def main() -> None:
    print(f"{len(METRICS)} metrics, {len(CRITERIA)} criteria, 3 groups")
    for name, methods, raters in SHAPES:
        small, large = (seconds(name, rows, methods, raters) for rows in (10_000, 100_000))
        print(f"{name:13} {methods:2} methods, {raters} raters: {large:5.1f} s, {large / small:.1f} times 10,000 rows'")


if __name__ == "__main__":
    main()
