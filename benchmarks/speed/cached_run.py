"""Time `judge3d run` on 300 to 3,000 fully cached assets, `report` on 1,800, opening that report, and `--help`.

Run from the repository root: python -m benchmarks.speed.cached_run

The cache is filled with one real mesh's pictures, and with made-up scores and replies of the real size, since real
ones would take days. The timed commands are unchanged, and each runs in a new process.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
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
from judge3d.metrics.alignment import Alignment
from judge3d.metrics.quality import Quality
from judge3d.models.local import LocalModel
from judge3d.models.local_judge import LocalJudge
from judge3d.pipeline.pictures import PictureMaker

SUITE = "judge3d-300.yaml"
METRICS = "quality,alignment"
RUN = ["run", "--prompts", SUITE, "--assets", "assets", "--metrics", METRICS, "--scorer", "siglip", "--up", "z"]
METHOD_COUNTS = (1, 6, 10)
REPORTED_METHODS = 6
rng = np.random.default_rng(0)


def write_assets(methods) -> None:
    """Write a small file of random bytes for each method and prompt. No reader ever parses one."""
    prompts = load_suite(SUITE, Cache(Path("cache"))).prompts
    for method in range(methods):
        Path(f"assets/m{method}").mkdir(parents=True)
        for prompt in prompts:
            Path(f"assets/m{method}/{prompt.text}.ply").write_bytes(b"ply\nend_header\n" + rng.bytes(1000))
    time.sleep(SETTLED_AFTER_S)  # The cache does not remember the digest of a file that has only just changed.


def made_up_search(*unused):
    value = rng.normal()
    return {
        "scores": rng.normal(value, 1, 80).round(6).tolist(),
        "smoothed": rng.normal(value, 1, 162).round(6).tolist(),
        "frames": rng.permutation(810)[:80].tolist(),
        "value": value,
        "deviation": 0.08,
        "flags": [],
    }


def made_up_caption():
    return f"a close up of toy number {rng.integers(10**9)} with a red hat on a table"


def made_up_view_captions(*unused):
    return {"captions": [made_up_caption() for _ in range(12)], "flags": []}


def made_up_probabilities(judge, questions, *unused):
    return [Reply("", probabilities={"no": 1 - yes, "yes": yes}) for yes in rng.random(len(questions)).tolist()]


def picture_copier(shape):
    """Return a stand-in for `PictureMaker._draw` that draws `shape` once, and gives each asset a copy."""
    real_draw = PictureMaker._draw
    original = None

    def draw(maker, request):
        nonlocal original
        if original is None:
            with patch.object(AssetFile, "load", return_value=shape):
                original = real_draw(maker, request)
        pictures = dict(original["pictures"])
        for name in ("thumbnail", "sheet"):
            jpeg = maker._cache.file(pictures[name]).read_bytes()
            # The cache names a file after its contents, so a few random bytes make each copy a separate file.
            pictures[name] = maker._cache.put_file(jpeg + rng.bytes(8), ".jpg")
        pictures["extremes"] = [{"view": view, "fov": camera.fov} for view, camera in request.views]
        return {"flags": original["flags"], "pictures": pictures}

    return draw


def fill_cache() -> None:
    """Score all the assets with made-up results.

    The built-in models are patched, and not replaced by objects, so that the entries get the keys that the timed
    commands look up.
    """
    real_shape = AssetFile(real_assets()[2].path).load()
    with (
        patch.object(AssetFile, "load", lambda asset: Points(np.zeros((4, 3)))),
        patch.object(LocalModel, "prepare", lambda model: None),
        patch.object(LocalJudge, "prompt_flags", lambda *unused: ()),
        patch.object(LocalJudge, "write", lambda *unused: Reply(made_up_caption())),
        patch.object(LocalJudge, "weigh_all", made_up_probabilities),
        patch.object(Quality, "_search", made_up_search),
        patch.object(Alignment, "_caption", made_up_view_captions),
        patch.object(PictureMaker, "_draw", picture_copier(real_shape)),
    ):
        summary = judge3d.evaluate(SUITE, "assets", "filled", metrics=METRICS, scorer="siglip", up="z")
    assert all(result["counts"]["ok"] == result["prompts"] for result in summary["results"])


def time_command(title, arguments) -> None:
    seconds, megabytes = run_measured([sys.executable, "-m", "judge3d", *arguments])
    print(f"{title:44}{seconds:6.2f} s {megabytes:6.0f} MB", flush=True)


def time_page(path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        started = time.perf_counter()
        page.goto(path.absolute().as_uri())
        page.select_option("[name=sort]", "gap")
        page.locator(".card").first.click()
        page.locator("dialog .turntable").wait_for()
        seconds = time.perf_counter() - started
    print(f"open it ({path.stat().st_size / 1e6:.1f} MB), sort, and show an asset{seconds:7.2f} s")


def main() -> None:
    os.environ.pop("JUDGE3D_CACHE", None)
    # A first call is not timed, because it may have to compile the modules.
    subprocess.run([sys.executable, "-m", "judge3d", "--help"], capture_output=True, check=True)
    time_command("--help", ["--help"])

    write_assets(max(METHOD_COUNTS))
    fill_cache()
    for methods in METHOD_COUNTS:
        method_options = [f"--method=m{method}" for method in range(methods)]
        arguments = [*RUN, *method_options, "--out", f"out{methods}"]
        for folder in ("a new folder", "the same folder"):
            time_command(f"{300 * methods:,} cached assets, into {folder}", arguments)

    report = ["report", f"out{REPORTED_METHODS}", "--out", "report"]
    time_command(f"report of {REPORTED_METHODS} methods and 300 prompts", report)
    time_page(Path("report/report.html"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as working_folder, chdir(working_folder):
        main()
