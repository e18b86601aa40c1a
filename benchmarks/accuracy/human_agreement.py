"""Measure how well each local scorer and judge agrees with people, on 64 views of MATE-3D's meshes.

Run from the repository root: python -m benchmarks.accuracy.human_agreement

There is one view of each mesh, so nothing is smoothed or fused: a scorer rates the view, and a judge grades its
caption. The scores and the report of `judge3d validate` are written to runs/human-agreement/.
"""

import csv
import sys
from pathlib import Path

from PIL import Image

from benchmarks.shared_assets import require_data
from judge3d.cli import execute
from judge3d.core.digests import digest_bytes
from judge3d.core.errors import ModelUnavailable
from judge3d.core.settings import Settings
from judge3d.io.cache import Key
from judge3d.judging.questions import Picture
from judge3d.metrics.consensus import consensus_of
from judge3d.metrics.context import Context
from judge3d.metrics.vqa import Vqa
from judge3d.pipeline.toolkit import Toolkit

VIEWS = require_data() / "human/mate3d/views.csv"
OUT = Path("runs/human-agreement")
SCORERS = ("imagereward", "siglip")
JUDGES = (
    "google/flan-t5-small",
    "google/flan-t5-base",
    "google/flan-t5-large",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
)


def image_of(view):
    return Image.open(VIEWS.parent / view["file"]).convert("RGB")


def raw_scores(scorer_name, views):
    scorer = Toolkit(Settings(scorer=scorer_name)).scorer
    return [scorer.score(view["prompt"], [image_of(view)])[0] for view in views]


def vqa_scores(views):
    """Return each view's points for the question that the metric vqa asks about the whole prompt."""
    vqa = Vqa()
    vqa.set_up(Context(Toolkit(Settings(metrics="vqa"))))
    scores = []
    for view in views:
        image = image_of(view)
        picture = Picture(digest_bytes(image.tobytes()), image.size)
        about_whole_prompt = vqa.questions(view["prompt"], picture)[0]
        scores.append(100 * about_whole_prompt.ask(image).value)
    return scores


def captions_of(views):
    """Return the default captioner's caption of each view, trimmed as it would be for fusing."""
    toolkit = Toolkit(Settings())
    rubric = toolkit.fuser().rubric

    def caption(image):
        key = Key.of("captions", 1, image=digest_bytes(image.tobytes()), captioner=toolkit.captioner.fingerprint)
        return toolkit.cache.remember(key, lambda: toolkit.captioner.caption([image])[0])

    return [rubric.trimmed(caption(image_of(view))) for view in views]


def grades(judge_name, views, captions):
    grader = Toolkit(Settings(judge=f"hf:{judge_name}")).grader()
    return [grader.grade(view["prompt"], caption).score for view, caption in zip(views, captions, strict=True)]


def consensus_scores(columns):
    """Return each view's consensus of the three default models."""
    slope, offset = Toolkit(Settings(scorer="siglip")).scorer.scale
    opinions = zip(columns["siglip"], columns["vqa"], columns["flan-t5-base"], strict=True)
    return [consensus_of([slope * raw + offset, vqa, grade]) for raw, vqa, grade in opinions]


def main() -> None:
    views = list(csv.DictReader(VIEWS.read_text().splitlines()))
    columns = {"method": [view["model"] for view in views], "prompt": [view["prompt"] for view in views]}
    captions = captions_of(views)
    for name in (*SCORERS, *JUDGES):
        try:
            if name in SCORERS:
                columns[name] = raw_scores(name, views)
            else:
                columns[name.rpartition("/")[2]] = grades(name, views, captions)
        except ModelUnavailable as error:
            print(f"Not run: {error}")
    columns["vqa"] = vqa_scores(views)
    columns["consensus"] = consensus_scores(columns)

    OUT.mkdir(parents=True, exist_ok=True)
    with (OUT / "scores.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
    sys.exit(execute(["validate", str(OUT / "scores.csv"), "--human", str(VIEWS), "--out", str(OUT)]))


if __name__ == "__main__":
    main()
