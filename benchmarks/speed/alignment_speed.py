"""Time one real asset's alignment with the default models, against plain float32 models without batching.

Run from the repository root: python -m benchmarks.speed.alignment_speed [DTYPE...]

The time to load the models is left out.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from unittest.mock import patch

import judge3d
from benchmarks.shared_assets import real_assets
from judge3d.models.local import LocalModel
from judge3d.models.local_judge import LocalJudge


def time_alignment(*, plain, **options):
    """Return the seconds that alignment takes, and its details.

    With `plain`, the captioner keeps transformers' layers, and the judge is given one question at a time.
    """
    asset = real_assets()[2]
    loading_times = []
    real_prepare = LocalModel.prepare
    real_weigh_all = LocalJudge.weigh_all

    def timed_prepare(model):
        started = time.perf_counter()
        real_prepare(model)
        loading_times.append(time.perf_counter() - started)

    def weigh_one_by_one(judge, questions, *others):
        return [real_weigh_all(judge, [question], *others)[0] for question in questions]

    with tempfile.TemporaryDirectory() as cache, ExitStack() as patches:
        patches.enter_context(patch.object(LocalModel, "prepare", timed_prepare))
        if plain:
            patches.enter_context(patch("judge3d.models.tuning._replace_layers"))
            patches.enter_context(patch.object(LocalJudge, "weigh_all", weigh_one_by_one))
        started = time.perf_counter()
        result = judge3d.score(asset.path, asset.prompt, up=asset.up, metrics="alignment", cache=cache, **options)
        seconds = time.perf_counter() - started - sum(loading_times)
    return seconds, result["details"]["alignment"]


def main() -> None:
    baseline_seconds, baseline = time_alignment(plain=True, dtype="float32", batch_size=1)
    print(f"unbatched float32 {baseline_seconds:5.1f} s, {baseline['score']:.1f}", flush=True)
    for dtype in sys.argv[1:] or ["auto"]:
        seconds, alignment = time_alignment(plain=False, dtype=dtype)
        caption_pairs = zip(alignment["view_captions"], baseline["view_captions"], strict=True)
        equal = sum(caption == baseline_caption for caption, baseline_caption in caption_pairs)
        speed_up = baseline_seconds / seconds
        print(f"{dtype:17} {seconds:5.1f} s, {alignment['score']:.1f}, {speed_up:.2f}x, {equal} equal")


if __name__ == "__main__":
    main()
