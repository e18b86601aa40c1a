"""The time for one real asset's alignment with the default models, against unbatched float32. Loading is left out.

Usage: alignment_speed.py [DTYPE...]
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


def timed(unbatched, **options):
    asset, loading = real_assets()[2], []
    prepare, weigh_all = LocalModel.prepare, LocalJudge.weigh_all

    def prepared(self):
        started = time.perf_counter()
        prepare(self)
        loading.append(time.perf_counter() - started)

    def one_by_one(self, questions, *others):
        return [weigh_all(self, [question], *others)[0] for question in questions]

    with tempfile.TemporaryDirectory() as cache, ExitStack() as patches:
        patches.enter_context(patch.object(LocalModel, "prepare", prepared))
        if unbatched:
            patches.enter_context(patch("judge3d.models.tuning.tune"))
            patches.enter_context(patch.object(LocalJudge, "weigh_all", one_by_one))
        started = time.perf_counter()
        found = judge3d.score(asset.path, asset.prompt, up=asset.up, metrics="alignment", cache=cache, **options)
        return time.perf_counter() - started - sum(loading), found["details"]["alignment"]


def main():
    baseline, plain = timed(True, dtype="float32", batch_size=1)
    print(f"unbatched float32 {baseline:5.1f} s, {plain['score']:.1f}", flush=True)
    for dtype in sys.argv[1:] or ["auto"]:
        seconds, found = timed(False, dtype=dtype)
        same = sum(ours == theirs for ours, theirs in zip(found["view_captions"], plain["view_captions"], strict=True))
        print(f"{dtype:17} {seconds:5.1f} s, {found['score']:.1f}, {baseline / seconds:.2f}x, {same} equal")


if __name__ == "__main__":
    main()
