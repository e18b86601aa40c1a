"""Measure whether reading and drawing keep a fast device busy.

Run from the repository root: python -m benchmarks.speed.overlap

The device is simulated. Its scorer only waits, in short steps between which it needs Python's global lock, as torch
does between its calls to a GPU.
"""

import tempfile
import time
from pathlib import Path

import judge3d
from benchmarks.shared_assets import real_assets

FRAMES_PER_SECOND = 50
STEPS = 200
ASSETS = 6
OPTIONS = {"metrics": "quality", "protocol": "t3bench", "fov": 60, "pictures": False}


class SimulatedScorer:
    """A scorer that takes as long as a fast device would. judge3d calls it from one thread at a time."""

    fingerprint = "simulated"
    scale = (1.0, 0.0)

    def __init__(self):
        self._frames = 0
        self._first_started = None
        self._last_ended = None

    def score(self, prompt, images):
        started = time.perf_counter()
        if self._first_started is None:
            self._first_started = started
        for step in range(1, STEPS + 1):
            step_ends = started + step / STEPS * len(images) / FRAMES_PER_SECOND
            time.sleep(max(0, step_ends - time.perf_counter()))
        self._last_ended = time.perf_counter()
        self._frames += len(images)
        return [0.0] * len(images)

    def frames_per_second(self):
        """Return the rate from the start of the first batch to the end of the last."""
        return self._frames / (self._last_ended - self._first_started)


def achieved_rate(workers):
    scorer = SimulatedScorer()
    meshes = real_assets()[:3]
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.txt")
        suite.write_text("".join(f"asset {number}\n" for number in range(ASSETS)))
        manifest = Path(folder, "manifest.csv")
        lines = [f"ours,asset {number},{meshes[number % len(meshes)].path}\n" for number in range(ASSETS)]
        manifest.write_text("method,prompt,path\n" + "".join(lines))
        judge3d.evaluate(suite, manifest, Path(folder, "out"), scorer=scorer, workers=workers, cache=folder, **OPTIONS)
    return scorer.frames_per_second()


def main() -> None:
    for workers in (1, 3):
        share = achieved_rate(workers) / FRAMES_PER_SECOND
        print(f"--workers {workers}: {share:.0%} of the device's {FRAMES_PER_SECOND} frames a second")


if __name__ == "__main__":
    main()
