"""Check that a GPU gives the CPU's scores, and measure how fast it draws and scores.

Run from the repository root: make gpu-check
Options go in OPTIONS, as in: make gpu-check OPTIONS="--device cuda:1 --scorer imagereward"

It needs no data but the models, since it scores the demo's assets. The exit status is 0 if the scores agree, 1 if they
do not, and 2 if there is no GPU or a model cannot run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import judge3d
from judge3d.api.demo.methods import METHODS
from judge3d.api.demo.objects import OBJECTS
from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras
from judge3d.core.errors import RunError
from judge3d.core.settings import Settings
from judge3d.io.parallel import in_order
from judge3d.pipeline.toolkit import Toolkit

TOLERANCES = {"quality": 1.0, "shape": 3.0, "appearance": 3.0, "match": 3.0, "overall": 3.0, "alignment": 3.0}
"""The most, in points, by which any asset's score may differ."""
SECONDS = 3.0
_QUICK = ("--up=z", "--level=0", "--fov=60", "--caption-views=2", "--surround-views=4", "--no-pictures")


def write_assets(folder, prompt_count):
    """Write the first of the demo's prompts, with each method's asset for them, and return the assets' paths."""
    prompts = list(OBJECTS)[:prompt_count]
    (folder / "prompts.txt").write_text("\n".join(prompts))
    paths = []
    for method in METHODS:
        (folder / "assets" / method.__name__).mkdir(parents=True)
        for prompt in prompts:
            paths.append(folder / "assets" / method.__name__ / f"{prompt}.ply")
            method(OBJECTS[prompt]()).export(paths[-1])
    return paths


def scores_of(folder, name, settings, variables):
    """Return every sample of a run, with its scores and captions.

    Each run has its own process and cache, so that it shares neither a drawing device nor a result with the other.
    """
    inputs = {"prompts": folder / "prompts.txt", "assets": folder / "assets"}
    outputs = {"out": folder / name, "cache": folder / f"cache-{name}"}
    options = [f"--{option}={value}" for option, value in (inputs | outputs | settings).items()]
    command = [sys.executable, "-m", "judge3d", "run", *options, *_QUICK]
    status = subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL).returncode
    if status not in (0, 1):  # 1 means that an asset was unscored, which the comparison shows.
        raise RunError(f"the {name} run failed, as shown above.")
    return [json.loads(line) for line in (folder / name / "samples.jsonl").read_text().splitlines()]


def compare(reference, checked):
    """Print how far each score is from the reference's, and return whether all are within their tolerances.

    A last bit can change a word of a caption, and with it the grade. So alignment is compared only where the captions
    are the same, and that must be so for at least half of the assets.
    """
    gaps = defaultdict(list)
    for ours, theirs in zip(reference, checked, strict=True):
        for metric, expected in ours["metrics"].items():
            found = theirs["metrics"][metric]
            if expected["status"] != "ok" or found["status"] != "ok":
                gaps[metric].append(float("inf"))
            elif expected.get("caption") == found.get("caption"):
                gaps[metric].append(abs(expected["score"] - found["score"]))
    print(f"{'score':<12}{'assets':>8}{'largest gap':>14}{'tolerance':>12}")
    verdicts = []
    for metric in reference[0]["metrics"]:
        largest = max(gaps[metric], default=float("inf"))
        verdicts.append(largest <= TOLERANCES[metric] and 2 * len(gaps[metric]) >= len(reference))
        counts = f"{len(gaps[metric])} of {len(reference)}"
        print(
            f"{metric:<12}{counts:>8}{largest:>14.2f}{TOLERANCES[metric]:>12.2f}  {'ok' if verdicts[-1] else 'FAILED'}"
        )
    return all(verdicts)


def frames_per_second(work):
    """Return the rate of a function that returns how many frames it handled. Its first call only warms it up."""
    work()
    frames, started = 0, time.perf_counter()
    while not frames or time.perf_counter() - started < SECONDS:
        frames += work()
    return frames / (time.perf_counter() - started)


def show_speeds(toolkit, path):
    shape = AssetFile(path).load()
    renderer, shots = toolkit.renderer, cameras(1, 60.0)

    def draw(look):
        with renderer.open(shape, look=look) as scene:
            return list(scene.draw(shots))

    def draw_in_every_worker(look):
        return sum(map(len, in_order(draw, [look] * renderer.concurrency, renderer.concurrency)))

    print(f"{toolkit.direct_renderer.driver} draws, with --workers {renderer.concurrency}.")
    if renderer.device.is_cpu:
        print("That is the CPU. `judge3d doctor` says how to draw on an NVIDIA GPU.")
    for look in ("unlit", "lit"):
        print(f"Drawing {look}: {frames_per_second(lambda look=look: draw_in_every_worker(look)):.1f} frames a second")

    frames, size = draw("unlit"), toolkit.settings.batch_size
    batch = [frames[index % len(frames)] for index in range(size)]

    def score():
        batch.append(batch.pop(0).rotate(1))  # A scorer would not encode the same batch twice.
        return len(toolkit.scorer.score("A snowman", batch))

    rate = frames_per_second(score)
    print(f"Scoring with {toolkit.scorer_name}, in batches of {size}: {rate:.1f} frames a second, resizing included")
    renderer.release()
    toolkit.scorer.release()


def check(folder, settings, prompt_count):
    """Print the speeds and the gaps, and return whether the scores agree."""
    toolkit = Toolkit(Settings.parse({**settings, "cache": folder / "cache"}))
    hardware = toolkit.hardware
    print(f"judge3d {judge3d.__version__} on {hardware.device}, with scorers in {hardware.scorer_dtype}.")
    paths = write_assets(folder, prompt_count)
    show_speeds(toolkit, paths[0])
    print(f"Scoring {len(paths)} assets there, and again wholly on the CPU in float32.", flush=True)
    checked = scores_of(folder, "checked", settings, {})
    on_cpu = settings | {"device": "cpu", "dtype": "float32"}
    return compare(scores_of(folder, "reference", on_cpu, {"LIBGL_ALWAYS_SOFTWARE": "1"}), checked)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda", help="The device to check. Default: cuda.")
    parser.add_argument("--dtype", default="auto", help="The precision to check. Default: that of a run.")
    parser.add_argument("--scorer", default="siglip", help="The scorer for quality. Default: siglip.")
    parser.add_argument("--metrics", nargs="+", choices=TOLERANCES, default=list(TOLERANCES), help="Default: all.")
    counts = range(1, len(OBJECTS) + 1)
    parser.add_argument("--prompts", type=int, choices=counts, default=3, help="How many to score. Default: 3.")
    settings = vars(parser.parse_args(arguments))
    prompt_count = settings.pop("prompts")
    settings["metrics"] = ",".join(settings["metrics"])

    import torch

    if settings["device"].startswith("cuda") and not torch.cuda.is_available():
        cause = "finds no GPU; see whether nvidia-smi does" if torch.version.cuda else "was built without CUDA"
        print(f"FAILED: there is no GPU to check, because torch {torch.__version__} {cause}.", file=sys.stderr)
        return 2
    try:
        with tempfile.TemporaryDirectory() as folder:
            agrees = check(Path(folder), settings, prompt_count)
    except RunError as error:
        print(f"FAILED: {error}", file=sys.stderr)
        return 2
    print("The scores agree with the CPU's." if agrees else "FAILED: the scores differ. Try --dtype float32.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
