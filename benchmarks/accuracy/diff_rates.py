"""Measure by simulation how often `diff`, with its defaults, fails on noise alone and on a real loss.

Run from the repository root: python -m benchmarks.accuracy.diff_rates [PAIRS [SEED [scores | failures]]]

Every score here is simulated. A prompt has its own difficulty, and each sample adds noise with a standard deviation of
10 points. A real loss lowers one score of one method by the same amount on every prompt.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from judge3d.core.columns import Column
from judge3d.core.records import Prompt, Row, Sample, Status
from judge3d.core.signatures import Signature
from judge3d.decisions.diffing import Guard, diff_runs
from judge3d.results.records import MetricRecord, SampleRecord
from judge3d.results.stored import StoredRun

NOISE = 10


@dataclass(frozen=True)
class Design:
    """One kind of pair of runs.

    Attributes:
        seeds: The number of samples for each prompt, in the old run and in the new.
        noise: "normal"; "skewed", with rare large losses; or "binary", in which a score is 0 or 1.
        shared: The correlation between the noise in any two of a sample's scores.
        loss: How many points the first score of the first method really loses.
        failing: The chance that a sample is missing, which is the same in both runs.
        more_failing: How much higher that chance really is in the new run.
    """

    prompts: int = 30
    scores: int = 1
    methods: int = 1
    seeds: tuple[int, int] = (1, 1)
    noise: str = "normal"
    shared: float = 0
    loss: float = 0
    failing: float = 0
    more_failing: float = 0
    allow_missing: int | None = None


def simulated_run(name: str, scores: np.ndarray) -> StoredRun:
    """Return a run with these scores, of shape (methods, prompts, seeds, columns). NaN stands for a missing asset."""
    columns = tuple(Column(f"score{number}", "higher", decimals=3) for number in range(scores.shape[-1]))
    records = []
    for method, prompt, seed in np.ndindex(scores.shape[:-1]):
        sample = Sample(f"method{method}", Prompt(f"prompt {prompt}"), f"seed{seed}")
        rows = {}
        for column, score in zip(columns, scores[method, prompt, seed].tolist(), strict=True):
            is_missing = np.isnan(score)
            status = Status.MISSING if is_missing else Status.OK
            rows[column.name] = Row(sample, column.name, None if is_missing else score, status)
        records.append(SampleRecord(sample, rows))
    metric = MetricRecord("simulated", Signature.of({"simulated": 1}), columns)
    return StoredRun(Path(name), "", "simulated", "standard", None, [metric], records, [], Path(), None, {}, [])


def simulated_scores(design: Design, difficulty: np.ndarray, seeds: int, rng: np.random.Generator) -> np.ndarray:
    shape = design.methods, design.prompts, seeds, design.scores
    noise = 1 - rng.exponential(size=shape) if design.noise == "skewed" else rng.normal(size=shape)
    noise = np.sqrt(1 - design.shared) * noise + np.sqrt(design.shared) * rng.normal(size=(*shape[:-1], 1))
    scores = difficulty + NOISE * noise
    if design.noise == "binary":
        scores = (scores > 50).astype(float)
    scores[rng.random(shape[:-1]) < design.failing] = np.nan
    return scores


def failure_rate(design: Design, pairs: int, seed: int) -> float:
    """Return the share of simulated pairs of runs that `diff` does not pass."""
    rng = np.random.default_rng(seed)
    failures = 0
    for _ in range(pairs):
        difficulty = rng.normal(50, 15, (design.methods, design.prompts, 1, design.scores))
        old, new = (simulated_scores(design, difficulty, seeds, rng) for seeds in design.seeds)
        new[0, ..., 0] -= design.loss
        if design.more_failing:
            new[rng.random(new.shape[:-1]) < design.more_failing / (1 - design.failing)] = np.nan
        result = diff_runs(
            simulated_run("old", old), simulated_run("new", new), Guard(allow_missing=design.allow_missing)
        )
        failures += result["verdict"] != "pass"
    return failures / pairs


NOISE_ALONE = (
    Design(),
    Design(scores=5),
    Design(scores=30),
    Design(scores=10, methods=4),
    Design(prompts=10, scores=5),
    Design(prompts=300, scores=5),
    Design(scores=5, noise="skewed"),
    Design(scores=5, noise="binary"),
    Design(prompts=100, noise="skewed", seeds=(1, 4)),
    Design(prompts=100, scores=10, noise="skewed", seeds=(1, 4)),
    Design(prompts=8, scores=20, shared=0.9),
)
RANDOM_FAILURES = (
    Design(prompts=100, failing=0.03),
    Design(prompts=100, failing=0.03, allow_missing=0),
    Design(prompts=100, failing=0.1),
    Design(prompts=300, failing=0.03),
    Design(prompts=30, failing=0.03),
)
REAL_LOSSES = tuple(
    replace(design, loss=loss)
    for design in (Design(), Design(scores=10), Design(prompts=100), Design(prompts=100, scores=10))
    for loss in (5, 10)
)
MORE_FAILURES = tuple(Design(prompts=100, failing=0.03, more_failing=more) for more in (0.07, 0.17))
PARTS = {
    "scores": {"Noise alone": NOISE_ALONE, "A real loss": REAL_LOSSES},
    "failures": {"Assets missing at random": RANDOM_FAILURES, "Really more missing": MORE_FAILURES},
}


def main(pairs: int = 1000, seed: int = 1, *parts: str) -> None:
    for title, designs in (section for part in parts or PARTS for section in PARTS[part].items()):
        print(f"{title}: the share of {pairs:,} pairs that fail")
        for number, design in enumerate(designs):
            print(f"  {failure_rate(design, pairs, 100 * seed + number):6.1%}  {design}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
