"""How well does each local scorer and judge agree with people, on 64 views of MATE-3D's meshes?

Writes runs/human-agreement/, with the scores and `judge3d validate`'s report.
There is one view of each mesh, so nothing is smoothed or fused: a scorer rates it, and a judge grades its caption.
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


def picture(view):
    return Image.open(VIEWS.parent / view["file"]).convert("RGB")


def scored(name, views):
    scorer = Toolkit(Settings(scorer=name)).scorer
    return [scorer.score(view["prompt"], [picture(view)])[0] for view in views]


def asked(views):
    """`vqa`'s question on the whole prompt, of the one view."""
    toolkit = Toolkit(Settings(metrics="vqa"))
    (vqa,) = toolkit.metrics()
    images = list(map(picture, views))
    shown = [Picture(digest_bytes(image.tobytes()), image.size) for image in images]
    return [100 * vqa.questions(v["prompt"], p)[0].ask(i).value for v, p, i in zip(views, shown, images, strict=True)]


def captioned(views):
    toolkit = Toolkit(Settings())

    def caption(image):
        key = Key.of("captions", 1, image=digest_bytes(image.tobytes()), captioner=toolkit.captioner.fingerprint)
        return toolkit.cache.remember(key, lambda: toolkit.captioner.caption([image])[0])

    return [toolkit.fuser().rubric.trimmed(caption(picture(view))) for view in views]


def graded(name, views, captions):
    grader = Toolkit(Settings(judge=f"hf:{name}")).grader()
    return [grader.grade(view["prompt"], caption).score for view, caption in zip(views, captions, strict=True)]


def main() -> None:
    views = list(csv.DictReader(VIEWS.read_text().splitlines()))
    columns = {"method": [view["model"] for view in views], "prompt": [view["prompt"] for view in views]}
    captions = captioned(views)
    for name in (*SCORERS, *JUDGES):
        try:
            columns[name.rpartition("/")[2]] = scored(name, views) if name in SCORERS else graded(name, views, captions)
        except ModelUnavailable as error:
            print(f"Not run: {error}")
    columns["vqa"], (slope, offset) = asked(views), Toolkit(Settings(scorer="siglip")).scorer.scale
    parts = zip(columns["siglip"], columns["vqa"], columns["flan-t5-base"], strict=True)
    columns["consensus"] = [consensus_of([slope * raw + offset, *others]) for raw, *others in parts]
    OUT.mkdir(parents=True, exist_ok=True)
    with (OUT / "scores.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    sys.exit(execute(["validate", str(OUT / "scores.csv"), "--human", str(VIEWS), "--out", str(OUT)]))


if __name__ == "__main__":
    main()
