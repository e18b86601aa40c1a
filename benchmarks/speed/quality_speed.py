"""Time an asset's quality with full-size ImageReward, in T3Bench's way and in judge3d's, on three real meshes.

Run from the repository root: python -m benchmarks.speed.quality_speed PYRENDER_PYTHON [DTYPE...]

PYRENDER_PYTHON is the interpreter of an environment with pyrender, which `make bench` creates. pyrender needs OSMesa
(libosmesa6 on Debian).

T3Bench's way is timed on 10 frames of each mesh, and the exhaustive search on 42, and both are scaled to 810. The
adaptive search is timed whole. Random weights would end it early, so the network runs on every frame, but the search
is given SigLIP's scores for them. No time includes loading the model, which a run does only once.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from unittest.mock import DEFAULT, patch

import numpy as np
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

import judge3d
from benchmarks.shared_assets import real_assets
from benchmarks.speed.random_imagereward import save_checkpoint
from benchmarks.speed.timing import best_of
from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras, world_to_camera
from judge3d.core.settings import FOVS, Settings
from judge3d.models import imagereward
from judge3d.models.tuning import pack_linear_layers
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.opengl_meshes import MeshScene
from judge3d.stats import view_search

FRAMES = 810
T3BENCH_FRAMES = 10
STAGES = ("read", "render", "score", "other")
"""A cost is a Counter that holds the seconds spent in each of these stages, and the number of `frames`."""
BASELINE = ("T3Bench's way", "float32")
MATRIX_ROWS = (197, 788, 1576, 2364)
"""These are the numbers of tokens in batches of 1, 4, 8 and 12 frames."""
BLACK_FRAME = Image.new("RGB", (512, 512))


def matrix_rate(dtype):
    """Return the CPU's best rate for the network's largest matrix product, in operations per second.

    The product is tried both plainly and with packed weights.
    """
    rates = []
    for rows in MATRIX_ROWS:
        left = torch.randn(rows, 1024, dtype=getattr(torch, dtype))
        right = torch.randn(4096, 1024, dtype=getattr(torch, dtype))
        packed = torch.nn.Sequential(torch.nn.Linear(1024, 4096, bias=False))
        pack_linear_layers(packed, dtype)
        with torch.inference_mode():
            times = best_of(8, plain=partial(torch.matmul, left, right.T), packed=partial(packed, left))
        seconds = min(times.values())
        rates.append(2 * rows * 1024 * 4096 / seconds)
    return max(rates)


def plain_scorer(folder):
    """Return a function that scores one image with the network as transformers builds it, in float32.

    By default it pads the prompt to 35 tokens, as T3Bench's scorer does.
    """
    scorer = Toolkit(Settings(scorer=str(folder), dtype="float32", cache=folder.parent)).scorer
    with patch.multiple("judge3d.models.tuning", tune=DEFAULT, tune_text_encoder=DEFAULT):
        scorer.prepare()
    model = scorer._model
    device = scorer._hardware.device

    @torch.no_grad()
    def score(prompt, image, padding="max_length"):
        tokens = scorer._tokenizer(prompt, padding=padding, truncation=True, max_length=35, return_tensors="pt")
        tokens = tokens.to(device)
        pixels = torch.from_numpy(imagereward._pixels(image))[None].to(device)
        patches = model["vision"](pixels).last_hidden_state
        text = model["text"](tokens.input_ids, tokens.attention_mask, encoder_hidden_states=patches, is_decoder=False)
        features = text.last_hidden_state[:, 0]
        for layer in model["head"].values():
            features = layer(features)
        return features.item()

    return score


def operations_per_frame(plain_score, prompt):
    with FlopCounterMode(display=False) as counter:
        plain_score(prompt, BLACK_FRAME, padding=False)
    return counter.get_total_flops()


def loaded_scorer(folder, dtype):
    """Return judge3d's ImageReward scorer, after a first call that loads it and warms it up."""
    scorer = Toolkit(Settings(scorer=str(folder), dtype=dtype, cache=folder.parent)).scorer
    scorer.score("a first call sets things up", [BLACK_FRAME])
    return scorer


def t3bench_cost(asset, pyrender_python, plain_score):
    """Return the cost of drawing with pyrender and scoring one file at a time, scaled to all frames."""
    all_cameras = [camera for fov in FOVS for camera in cameras(2, fov)]
    timed_cameras = all_cameras[:: FRAMES // T3BENCH_FRAMES]
    poses = json.dumps([(camera.fov, np.linalg.inv(world_to_camera(camera)).tolist()) for camera in timed_cameras])
    with tempfile.TemporaryDirectory() as folder:
        command = [pyrender_python, Path(__file__).with_name("pyrender_loop.py"), asset.path, folder]
        reading, rendering = json.loads(subprocess.check_output(command, input=poses, text=True))
        started = time.perf_counter()
        for path in Path(folder).iterdir():
            plain_score(asset.prompt, Image.open(path))
    scoring = time.perf_counter() - started
    scale = FRAMES / len(timed_cameras)
    return Counter(read=reading, render=scale * rendering, score=scale * scoring, frames=FRAMES)


def siglip_batches(asset):
    """Return the raw scores that a search with SigLIP meets, batch by batch, on ImageReward's scale."""
    result = judge3d.score(asset.path, asset.prompt, up="z", scorer="siglip", metrics="quality")
    # The search takes the fields of view in rising order, and the table has them in falling order.
    table = np.array(result["details"]["quality"]["frame_scores"], float)[:, ::-1].copy()
    batches = []

    def look_up(frames):
        batches.append(table.flat[frames])
        return batches[-1]

    slope, _ = Toolkit(Settings(scorer="siglip")).scorer.scale
    view_search.best_region(look_up, 2, sorted(FOVS), 1 / slope)
    imagereward_slope, _ = imagereward.ImageRewardScorer.scale
    return [(slope * batch / imagereward_slope).tolist() for batch in batches]


class TimedScorer:
    """A scorer that runs a loaded one, and adds its time and its frames to a cost.

    If `batches` is given, the network still runs, but each call returns the next of those batches of scores.
    """

    fingerprint = "timed"

    def __init__(self, scorer, cost, batches=None):
        self.scale = scorer.scale
        self._score = timed(scorer.score, cost, "score")
        self._cost = cost
        self._batches = None if batches is None else iter(batches)

    def score(self, prompt, images):
        self._cost["frames"] += len(images)
        scores = self._score(prompt, images)
        return scores if self._batches is None else next(self._batches)


def timed(function, cost, stage):
    """Return a function that calls `function`, and adds the seconds that it takes to one stage of a cost."""

    def call(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        cost[stage] += time.perf_counter() - started
        return result

    return call


def total_seconds(cost):
    return sum(cost[stage] for stage in STAGES)


def judge3d_cost(asset, scorer, batches=None, **options):
    """Return the cost of `judge3d.score` with an empty cache. `batches` is as in TimedScorer."""
    cost = Counter()
    options |= {"scorer": TimedScorer(scorer, cost, batches), "metrics": "quality", "up": "z", "workers": 1}
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.object(AssetFile, "load", timed(AssetFile.load, cost, "read")),
        patch.object(MeshScene, "draw", timed(MeshScene.draw, cost, "render")),
    ):
        started = time.perf_counter()
        result = judge3d.score(asset.path, asset.prompt, cache=cache, **options)
        cost["other"] = time.perf_counter() - started - total_seconds(cost)
    assert result["scores"]["quality"] is not None
    return cost


def exhaustive_cost(asset, scorer):
    """Return the cost of scoring 42 frames, with the parts that grow with the frames scaled to all of them."""
    cost = judge3d_cost(asset, scorer, protocol="t3bench", level=1, fov=45)
    scale = FRAMES / cost["frames"]
    for part in ("frames", "render", "score"):
        cost[part] *= scale
    return cost


def adaptive_cost(asset, scorer):
    return judge3d_cost(asset, scorer, siglip_batches(asset))


def print_table(costs, asset_count, operations, rates) -> None:
    """Print a row for each way and dtype. `operations` is for one frame, and `rates` holds each dtype's matrix rate."""
    rate_texts = [f"{dtype} {rate / 1e9:.0f} GFLOP/s" for dtype, rate in rates.items()]
    print(f"{operations / 1e9:.0f} GFLOP a frame; matrix products:", *rate_texts)
    titles = ("frames", *STAGES, "all", "speed", "of rate")
    print(f"{'seconds an asset':24}", *(f"{title:>8}" for title in titles))
    for (way, dtype), cost in costs.items():
        label = f"{way}, {dtype}"
        totals = [cost["frames"], *(cost[stage] for stage in STAGES), total_seconds(cost)]
        means = [f"{total / asset_count:8.1f}" for total in totals]
        speed_up = total_seconds(costs[BASELINE]) / total_seconds(cost)
        share_of_rate = operations * cost["frames"] / cost["score"] / rates.get(dtype, rates["float32"])
        print(f"{label:24}", *means, f"{speed_up:7.1f}x {share_of_rate:8.0%}")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    pyrender_python = sys.argv[1]
    assets = real_assets()[:3]
    if Toolkit(Settings()).hardware.device != "cpu":
        print("The last column compares with the CPU's matrix rate, so it means nothing on this device.")
    costs = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = save_checkpoint(Path(folder, "model"))
        plain_score = plain_scorer(checkpoint)
        operations = operations_per_frame(plain_score, assets[0].prompt)
        scorers = [loaded_scorer(checkpoint, dtype) for dtype in sys.argv[2:] or ["auto"]]
        float_dtypes = {"float32", *(scorer.fingerprint["dtype"] for scorer in scorers)} - {"int8"}
        rates = {dtype: matrix_rate(dtype) for dtype in float_dtypes}
        # The ways take turns, so that a busy machine slows all alike.
        for asset in assets:
            costs[BASELINE].update(t3bench_cost(asset, pyrender_python, plain_score))
            for scorer in scorers:
                dtype = scorer.fingerprint["dtype"]
                costs["exhaustive", dtype].update(exhaustive_cost(asset, scorer))
                costs["adaptive", dtype].update(adaptive_cost(asset, scorer))
            rates = {dtype: max(rate, matrix_rate(dtype)) for dtype, rate in rates.items()}
    print_table(costs, len(assets), operations, rates)


if __name__ == "__main__":
    main()
