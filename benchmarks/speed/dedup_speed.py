"""Time `judge3d prompts dedup` on 20,000 prompts, against a plain loop over the rouge-score package.

Run from the repository root: python -m benchmarks.speed.dedup_speed

The prompts are those of the bundled suite, with words swapped at random. The loop is timed on 40,000 of the pairs.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rouge_score.rouge_scorer import RougeScorer

from judge3d.inputs.suites import load_suite
from judge3d.io.cache import Cache

PROMPTS = 20_000
TIMED_PAIRS = 40_000
SWAPPED_SHARE = 0.7


def random_prompts(rng, cache):
    originals = [prompt.text.split() for prompt in load_suite("judge3d-300", cache).prompts]
    vocabulary = [word for original in originals for word in original]
    prompts = []
    for _ in range(PROMPTS):
        original = rng.choice(originals)
        words = [rng.choice(vocabulary) if rng.random() < SWAPPED_SHARE else word for word in original]
        prompts.append(" ".join(words))
    return prompts


def pairs_compared(result):
    """Return how many pairs the plain loop would compare. It compares each prompt with those kept before it."""
    dropped_lines = {int(item["place"].rpartition(" ")[2]) for item in result["dropped"]}
    return sum(PROMPTS - line for line in range(1, PROMPTS + 1) if line not in dropped_lines)


def loop_seconds_per_pair(prompts, rng):
    scorer = RougeScorer(["rougeL"])
    pairs = [rng.sample(prompts, 2) for _ in range(TIMED_PAIRS)]
    started = time.perf_counter()
    for first, second in pairs:
        scorer.score(first, second)
    return (time.perf_counter() - started) / TIMED_PAIRS


def main() -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        prompts = random_prompts(rng, Cache(Path(folder)))
        Path(folder, "prompts.txt").write_text("\n".join(prompts))
        command = [sys.executable, "-m", "judge3d", "prompts", "dedup", "prompts.txt", "--json"]
        started = time.perf_counter()
        result = json.loads(subprocess.check_output(command, cwd=folder))
        seconds = time.perf_counter() - started
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024

    pairs = pairs_compared(result)
    per_pair = seconds / pairs
    loop_per_pair = loop_seconds_per_pair(prompts, rng)
    print(f"kept {len(result['kept']):,} of {PROMPTS:,}: {pairs:,} pairs in {seconds:.1f} s and {megabytes:.0f} MB")
    print(
        f"a pair: {per_pair * 1e6:.3f} us, against {loop_per_pair * 1e6:.1f} us: {loop_per_pair / per_pair:.0f} times"
    )


if __name__ == "__main__":
    main()
