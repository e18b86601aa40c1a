"""Whether reading and drawing keep a fast device busy. This is a simulation: the scorer only waits, in short steps
between which it needs Python's lock, as torch does between its calls to a GPU."""

import tempfile
import threading
import time
from pathlib import Path
from unittest.mock import patch

import judge3d
from benchmarks.shared_assets import real_assets

FRAMES_A_SECOND = 50
STEPS = 200


class Device:
    scale = (1.0, 0.0)

    def __init__(self):
        self.fingerprint, self.spells, self._turn = {"model": "none"}, [], threading.Lock()

    def prompt_flags(self, *unused):
        return ()

    prepare = set_aside = release = prompt_flags

    def score(self, prompt, images):
        with self._turn:
            started = time.perf_counter()
            for step in range(1, STEPS + 1):
                time.sleep(max(0, started + step / STEPS * len(images) / FRAMES_A_SECOND - time.perf_counter()))
            self.spells.append((started, time.perf_counter(), len(images)))
        return [0.0] * len(images)


def main():
    for workers in (1, 3):
        device = Device()
        with (
            tempfile.TemporaryDirectory() as folder,
            patch("judge3d.pipeline.toolkit.make_scorer", return_value=device),
        ):
            suite, manifest = Path(folder, "suite.txt"), Path(folder, "manifest.csv")
            suite.write_text("".join(f"asset {number}\n" for number in range(6)))
            lines = [f"ours,asset {number},{real_assets()[number % 3].path}\n" for number in range(6)]
            manifest.write_text("method,prompt,path\n" + "".join(lines))
            options = {"metrics": "quality", "protocol": "t3bench", "fov": 60, "pictures": False, "cache": folder}
            judge3d.evaluate(suite, manifest, Path(folder, "out"), workers=workers, **options)
        rate = sum(frames for *_, frames in device.spells) / (device.spells[-1][1] - device.spells[0][0])
        print(f"--workers {workers}: {rate / FRAMES_A_SECOND:.0%} of the device's {FRAMES_A_SECOND} frames a second")


if __name__ == "__main__":
    main()
