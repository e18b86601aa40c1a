"""Measure how well appearance, match and overall agree with people, on 64 views of MATE-3D's meshes.

Run from the repository root: python -m benchmarks.accuracy.surround_people

Nothing may be fitted or chosen on these views. Each is scored as a single picture. The scores and the report of
`judge3d validate` are written to runs/surround-people/.
"""

import sys
from pathlib import Path

import pandas as pd

import judge3d
from benchmarks.shared_assets import require_data
from judge3d.cli import execute

VIEWS = require_data() / "human/mate3d/views.csv"
OUT = Path("runs/surround-people")
SCORES = ("overall", "appearance", "match")


def main() -> int:
    lines = []
    with judge3d.Evaluator(metrics=SCORES) as evaluator:
        for view in pd.read_csv(VIEWS).itertuples():
            scores = evaluator.score(VIEWS.parent / view.file, view.prompt)["scores"]
            lines.append({"method": view.model, "prompt": view.prompt, **{name: scores[name] for name in SCORES}})
    OUT.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(lines).to_csv(OUT / "scores.csv", index=False)
    return execute(["validate", str(OUT / "scores.csv"), "--human", str(VIEWS), "--out", str(OUT)])


if __name__ == "__main__":
    sys.exit(main())
