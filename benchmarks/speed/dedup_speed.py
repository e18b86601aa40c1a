"""Time `judge3d prompts dedup` on 20,000 prompts, against the plain loop over rouge-score in the same run.

The prompts are the bundled suite's, with words swapped at random. The loop is timed on 40,000 of the pairs.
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

COUNT, SAMPLE = 20_000, 40_000


def main() -> None:
    rng, folder = random.Random(0), Path(tempfile.mkdtemp())
    seeds = [prompt.text.split() for prompt in load_suite("judge3d-300", Cache(folder)).prompts]
    words = [word for seed in seeds for word in seed]
    texts = [" ".join(rng.choice(words) if rng.random() < 0.7 else w for w in rng.choice(seeds)) for _ in range(COUNT)]
    (folder / "prompts.txt").write_text("\n".join(texts))

    start = time.perf_counter()
    command = [sys.executable, "-m", "judge3d", "prompts", "dedup", "prompts.txt", "--json"]
    result = json.loads(subprocess.check_output(command, cwd=folder))
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024

    # The loop compares each prompt with those kept before it.
    dropped = {int(item["place"].rpartition(" ")[2]) for item in result["dropped"]}
    pairs = sum(COUNT - line for line in range(1, COUNT + 1) if line not in dropped)
    scorer, sample = RougeScorer(["rougeL"]), [rng.sample(texts, 2) for _ in range(SAMPLE)]
    start = time.perf_counter()
    for first, second in sample:
        scorer.score(first, second)
    loop = (time.perf_counter() - start) / SAMPLE

    print(f"kept {len(result['kept']):,} of {COUNT:,}: {pairs:,} pairs in {seconds:.1f} s and {megabytes:.0f} MB")
    print(f"a pair: {seconds / pairs * 1e6:.3f} us, against {loop * 1e6:.1f} us: {loop * pairs / seconds:.0f} times")


if __name__ == "__main__":
    main()
