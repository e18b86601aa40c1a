"""The time for an asset's quality with full-size ImageReward: T3Bench's way against judge3d's, on three real meshes.

Usage: quality_speed.py PYRENDER_PYTHON [DTYPE...]. pyrender needs OSMesa (libosmesa6 on Debian).

T3Bench's way is timed on 10 frames of each mesh, and the exhaustive search on 42, and both are scaled to 810. The
adaptive search is timed whole. Random weights would end it early, so the network runs on every frame, but the search
is given SigLIP's scores for them. Loading the model, which a run does once, is left out of all.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from random_imagereward import save_checkpoint
from torch.utils.flop_counter import FlopCounterMode

import judge3d
from benchmarks.shared_assets import real_assets
from benchmarks.speed.timing import best_of
from judge3d.assets import AssetFile
from judge3d.core.cameras import cameras, world_to_camera
from judge3d.core.settings import FOVS, Settings
from judge3d.models import imagereward
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.opengl import _Scene
from judge3d.stats import view_search as search

FRAMES = 810
STAGES = ("read", "render", "score", "other")


def matrix_rate(dtype):
    """The best of several shapes of the network's own largest product, in operations a second."""
    rates = []
    for rows in (197, 788, 1576, 2364):
        left, right = torch.randn(rows, 1024, dtype=dtype), torch.randn(4096, 1024, dtype=dtype)
        seconds = best_of(8, product=lambda left=left, right=right: left @ right.T)["product"]
        rates.append(2 * rows * 1024 * 4096 / seconds)
    return max(rates)


def plain_scorer(folder):
    """The network as transformers builds it, in float32, on one file at a time, with the prompt padded to 35."""
    scorer = Toolkit(Settings(scorer=str(folder), dtype="float32", cache=folder.parent)).scorer
    with patch("judge3d.models.tuning.tune"):
        scorer.prepare()
    model, device = scorer._model, scorer._hardware.device

    @torch.no_grad()
    def score(prompt, image, padding="max_length"):
        tokens = scorer._tokenizer(prompt, padding=padding, truncation=True, max_length=35, return_tensors="pt").to(
            device
        )
        patches = model["vision"](torch.from_numpy(imagereward._pixels(image))[None].to(device)).last_hidden_state
        reward = model["text"](tokens.input_ids, tokens.attention_mask, encoder_hidden_states=patches, is_decoder=False)
        reward = reward.last_hidden_state[:, 0]
        for layer in model["head"].values():
            reward = layer(reward)
        return reward.item()

    return score


def t3bench_way(asset, python, score):
    shots = [camera for fov in FOVS for camera in cameras(2, fov)][:: FRAMES // 10]
    poses = json.dumps([(camera.fov, np.linalg.inv(world_to_camera(camera)).tolist()) for camera in shots])
    with tempfile.TemporaryDirectory() as frames:
        loop = [python, Path(__file__).with_name("pyrender_loop.py"), asset.path, frames]
        read, render = json.loads(subprocess.check_output(loop, input=poses, text=True))
        started = time.perf_counter()
        for path in Path(frames).iterdir():
            score(asset.prompt, Image.open(path))
    scale = FRAMES / len(shots)
    return Counter(read=read, render=scale * render, score=scale * (time.perf_counter() - started), frames=FRAMES)


def siglip_batches(asset):
    """The scores that a real search meets, batch by batch, on ImageReward's scale."""
    found = judge3d.score(asset.path, asset.prompt, up="z", scorer="siglip", metrics="quality", dtype="float32")
    table, batches = np.array(found["details"]["quality"]["frame_scores"], float)[:, ::-1].copy(), []
    slope = Toolkit(Settings(scorer="siglip")).scorer.scale[0]
    search.best_region(lambda frames: batches.append(table.flat[frames]) or batches[-1], 2, sorted(FOVS), 1 / slope)
    return [(slope * batch / imagereward.ImageRewardScorer.scale[0]).tolist() for batch in batches]


def our_way(asset, scorer, adaptive):
    spent, answers = Counter(), iter(siglip_batches(asset)) if adaptive else None

    def clocked(stage, work):
        def timed(*arguments):
            started = time.perf_counter()
            result = work(*arguments)
            spent[stage] += time.perf_counter() - started
            return result

        return timed

    def score(prompt, images, network=scorer.score):
        spent["frames"] += len(images)
        scores = network(prompt, images)
        return next(answers) if adaptive else scores

    options = {} if adaptive else {"protocol": "t3bench", "level": 1, "fov": 45}
    with tempfile.TemporaryDirectory() as cache, ExitStack() as patches:
        patches.enter_context(patch("judge3d.pipeline.toolkit.make_scorer", return_value=scorer))
        patches.enter_context(patch.multiple(scorer, score=clocked("score", score), release=lambda: None))
        patches.enter_context(patch.object(AssetFile, "load", clocked("read", AssetFile.load)))
        patches.enter_context(patch.object(_Scene, "draw", clocked("render", _Scene.draw)))
        started = time.perf_counter()
        found = judge3d.score(asset.path, asset.prompt, up="z", metrics="quality", cache=cache, workers=1, **options)
        spent["other"] = time.perf_counter() - started - sum(spent[stage] for stage in STAGES)
    assert found["scores"]["quality"] is not None
    scale = 1 if adaptive else FRAMES / spent["frames"]
    return Counter({stage: value * (1 if stage in ("read", "other") else scale) for stage, value in spent.items()})


def main():
    assets, totals = real_assets()[:3], {}
    if Toolkit(Settings()).hardware.device != "cpu":
        print("The share of the matrix rate is of the CPU's, and means nothing on this device.")
    with tempfile.TemporaryDirectory() as workplace:
        folder = save_checkpoint(Path(workplace, "model"))
        plain, counter = plain_scorer(folder), FlopCounterMode(display=False)
        with counter:
            plain(assets[0].prompt, Image.new("RGB", (512, 512)), padding=False)
        scorers = [
            Toolkit(Settings(scorer=str(folder), dtype=own, cache=workplace)).scorer for own in sys.argv[2:] or ["auto"]
        ]
        for scorer in scorers:
            scorer.score("a first call sets things up", [Image.new("RGB", (512, 512))])
        dtypes = {"float32", *(scorer.fingerprint["dtype"] for scorer in scorers)} - {"int8"}
        rates = {dtype: matrix_rate(getattr(torch, dtype)) for dtype in dtypes}
        for asset in assets:  # the rivals take turns, so that a slow spell of the machine hits all alike
            totals.setdefault(("T3Bench's way", "float32"), Counter()).update(t3bench_way(asset, sys.argv[1], plain))
            for scorer in scorers:
                for name in ("exhaustive", "adaptive"):
                    spent = our_way(asset, scorer, name == "adaptive")
                    totals.setdefault((name, scorer.fingerprint["dtype"]), Counter()).update(spent)
            rates = {dtype: max(rate, matrix_rate(getattr(torch, dtype))) for dtype, rate in rates.items()}
    work, baseline = counter.get_total_flops(), sum(next(iter(totals.values()))[stage] for stage in STAGES)
    print(
        f"{work / 1e9:.0f} GFLOP a frame; matrix products:", *(f"{d} {r / 1e9:.0f} GFLOP/s" for d, r in rates.items())
    )
    print(f"{'seconds an asset':24}", *(f"{title:>8}" for title in ("frames", *STAGES, "all", "speed", "of rate")))
    for (name, dtype), spent in totals.items():
        seconds = sum(spent[stage] for stage in STAGES)
        figures = [*(spent[stage] for stage in ("frames", *STAGES)), seconds]
        share = work * spent["frames"] / spent["score"] / rates.get(dtype, rates["float32"])
        print(
            f"{f'{name}, {dtype}':24}",
            *(f"{f / len(assets):8.1f}" for f in figures),
            f"{baseline / seconds:7.1f}x {share:8.0%}",
        )


if __name__ == "__main__":
    main()
