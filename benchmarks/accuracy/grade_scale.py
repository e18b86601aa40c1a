"""Check that the alignment grade can be read: 80 or more if a caption covers its prompt, under 30 for another thing.

Run from the repository root: python -m benchmarks.accuracy.grade_scale [--sets held_out] [--judge hf:ID] [--misses]

The examples in grade_examples/ are model-written. The rubric was chosen on `anchors`, and on the 45 model-labelled
grades of T3Bench's captions (`reference`). `held_out` was written beforehand, and serves only to measure.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import binomtest, spearmanr

from benchmarks.shared_assets import DATA
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit
from judge3d.results.t3bench_files import read_captions

EXAMPLES = Path(__file__).with_name("grade_examples")
METHODS = ("dreamfusion", "magic3d", "prolificdreamer")
# The kinds are in the order of the files' columns. The prompt itself is the caption that is word for word.
BAND_OF_KIND = {
    "word for word": "80 or more",
    "with extra details": "80 or more",
    "in other words": "80 or more",
    "a detail missing": "30 to 80",
    "a detail wrong": "30 to 80",
    "another thing": "under 30",
    "another thing that shares details": "under 30",
}


@dataclass(frozen=True)
class Example:
    prompt: str
    caption: str
    kind: str


def read_examples(name, most_prompts):
    lines = [line for line in (EXAMPLES / f"{name}.txt").read_text().splitlines() if not line.startswith("#")]
    examples = []
    for line in lines[:most_prompts]:
        prompt, *captions = (cell.strip() for cell in line.split("|"))
        for kind, caption in zip(BAND_OF_KIND, [prompt.lower(), *captions], strict=True):
            if caption != "-":
                examples.append(Example(prompt, caption, kind))
    return examples


def band_of(score):
    if score >= 80:
        return "80 or more"
    return "30 to 80" if score >= 30 else "under 30"


def score_of(grader, prompt, caption):
    outcome = grader.grade(prompt, caption)
    if outcome.score is None:
        raise SystemExit(f"{prompt}: {caption}: {outcome.reason}")
    return outcome.score


def print_bands(grader, examples, show_misses):
    scores = {example: score_of(grader, example.prompt, example.caption) for example in examples}
    for kind, band in BAND_OF_KIND.items():
        of_kind = [score for example, score in scores.items() if example.kind == kind]
        if of_kind:
            hits = sum(band_of(score) == band for score in of_kind)
            lowest, middle, highest = np.percentile(of_kind, [0, 50, 100])
            print(
                f"  {kind:34} {band:10} {hits:3} of {len(of_kind)}, median {middle:.0f} ({lowest:.0f} to {highest:.0f})"
            )
    misses = {example: score for example, score in scores.items() if band_of(score) != BAND_OF_KIND[example.kind]}
    hits = len(scores) - len(misses)
    low, high = binomtest(hits, len(scores)).proportion_ci(method="wilson")
    print(f"  in their band: {hits} of {len(scores)}, {hits / len(scores):.0%} [{low:.0%}, {high:.0%}]", flush=True)
    if show_misses:
        for example, score in misses.items():
            print(f"    {score:3.0f}  {example.kind}: {example.prompt} / {example.caption}")


def print_agreement(grader):
    pairs = [pair for method in METHODS for pair in read_captions(DATA / f"t3bench/captions/{method}.txt")]
    lines = [line for method in METHODS for line in (DATA / f"t3bench/grades/{method}.txt").read_text().splitlines()]
    scores = [score_of(grader, prompt, caption) for prompt, caption in pairs]
    agreement = spearmanr(scores, [int(line[0]) for line in lines]).statistic
    print(f"  Spearman {agreement:.3f} with {len(scores)} model-labelled grades", flush=True)


def main() -> None:
    sets = ["anchors", "held_out", "reference"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--rubrics", nargs="+", default=["grade-yes-no.v1", "grade-yes-no.v2"])
    parser.add_argument("--judge", default=Settings().judge)
    parser.add_argument("--prompts", type=int, help="Use only this many prompts of each set of examples.")
    parser.add_argument("--misses", action="store_true", help="List the captions that fall outside their band.")
    arguments = parser.parse_args()
    for rubric in arguments.rubrics:
        grader = Toolkit(Settings(judge=arguments.judge, grade_rubric=rubric)).grader()
        for name in arguments.sets:
            print(f"{rubric} on {name}")
            if name == "reference":
                print_agreement(grader)
            else:
                print_bands(grader, read_examples(name, arguments.prompts), arguments.misses)


if __name__ == "__main__":
    main()
