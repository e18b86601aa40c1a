"""Times `judge3d run` on 300 and 3,000 fully cached assets, `report` on 1,800, opening that report, and `--help`.

The cache is filled with one real mesh's pictures and with made-up scores and replies of the real size, since real
ones would take days. The timed commands are unchanged, and run in processes of their own.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
from playwright.sync_api import sync_playwright

import judge3d
from benchmarks.shared_assets import real_assets
from benchmarks.speed.timing import run_measured
from judge3d.assets import AssetFile
from judge3d.assets.stamps import SETTLED_AFTER_S
from judge3d.core.contracts import Reply
from judge3d.core.geometry import Points
from judge3d.inputs.suites import load_suite
from judge3d.io.cache import Cache
from judge3d.pipeline.pictures import Inspector, _extremes

SUITE = "judge3d-300.yaml"
RUN = ["run", "--prompts", SUITE, "--assets", "assets", "--scorer", "siglip", "--up", "z"]
rng = np.random.default_rng(0)


def fill(methods):
    for method in range(methods):
        Path(f"assets/m{method}").mkdir(parents=True)
        for prompt in load_suite(SUITE, Cache(Path("cache"))).prompts:
            Path(f"assets/m{method}/{prompt.text}.ply").write_bytes(b"ply\nend_header\n" + rng.bytes(1000))
    time.sleep(SETTLED_AFTER_S)
    shape, draw, real = AssetFile(real_assets()[2].path).load(), Inspector._drawn, {}

    def pictures(self, sitting):
        if not real:
            with patch("judge3d.assets.AssetFile.load", return_value=shape):
                real.update(draw(self, sitting))
        data = {name: self._cache.file(real["pictures"][name]).read_bytes() for name in ("thumbnail", "sheet")}
        own = {name: self._cache.put_file(jpeg + rng.bytes(8), ".jpg") for name, jpeg in data.items()}
        extremes = [{"view": view, "fov": camera.fov} for view, camera in _extremes(sitting)]
        return real | {"pictures": real["pictures"] | own | {"extremes": extremes}}

    def search(*unused):
        value = rng.normal()
        scores = {
            "scores": rng.normal(value, 1, 80).round(6).tolist(),
            "smoothed": rng.normal(value, 1, 162).round(6).tolist(),
        }
        return {"frames": rng.permutation(810)[:80].tolist(), **scores, "value": value, "deviation": 0.08, "flags": []}

    def caption():
        return f"a close up of toy number {rng.integers(10**9)} with a red hat on a table"

    def see(self, asset):
        return self._cache.remember(self._key(asset), lambda: {"captions": [caption() for _ in range(12)], "flags": []})

    def weigh(self, questions, *unused):
        return [Reply("", probabilities={"no": 1 - yes, "yes": yes}) for yes in rng.random(len(questions)).tolist()]

    made_up = {
        "assets.AssetFile.load": lambda self: Points(np.zeros((4, 3))),
        "models.local.LocalModel.prepare": lambda self: None,
        "models.local_judge.LocalJudge.prompt_flags": lambda *unused: (),
        "models.local_judge.LocalJudge.write": lambda *unused: Reply(caption()),
        "models.local_judge.LocalJudge.weigh_all": weigh,
        "metrics.quality.Quality._search": search,
        "metrics.alignment.Alignment._see": see,
        "metrics.inspection.Inspector._drawn": pictures,
    }
    with ExitStack() as patches:
        for name, stand_in in made_up.items():
            patches.enter_context(patch(f"judge3d.{name}", stand_in))
        summary = judge3d.evaluate(SUITE, "assets", "filled", scorer="siglip", up="z")
    assert all(result["counts"]["ok"] == result["prompts"] for result in summary["results"])


def timed(title, *arguments):
    seconds, megabytes = run_measured([sys.executable, "-m", "judge3d", *arguments])
    print(f"{title:44}{seconds:6.2f} s {megabytes:6.0f} MB", flush=True)


def time_the_page(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        started = time.perf_counter()
        page.goto(path.absolute().as_uri())
        page.select_option("[name=sort]", "gap")
        page.locator(".card").first.click()
        page.locator("dialog .turntable").wait_for()
        seconds = time.perf_counter() - started
    print(f"open it ({path.stat().st_size / 1e6:.1f} MB), sort, and show an asset{seconds:7.2f} s")


def main():
    os.environ.pop("JUDGE3D_CACHE", None)
    subprocess.run([sys.executable, "-m", "judge3d", "--help"], capture_output=True, check=True)
    timed("--help", "--help")
    fill(10)
    for methods in (1, 6, 10):
        chosen = [f"--method=m{method}" for method in range(methods)]
        for folder in ("a new folder", "the same folder"):
            timed(f"{300 * methods:,} cached assets, into {folder}", *RUN, *chosen, "--out", f"out{methods}")
    timed("report of 6 methods and 300 prompts", "report", "out6", "--out", "report")
    time_the_page(Path("report/report.html"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workplace, chdir(workplace):
        main()
