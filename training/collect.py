"""Draw and embed everything that the heads are fitted on.

Run from the repository root: python -m training.collect LIBRARIES OUT [--draws N]

It can be stopped and started again. Each set of examples is one file in OUT, beside a picture of its frames.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.shared_assets import agiqa_ratings
from judge3d.assets import AssetFile
from judge3d.core.errors import SampleError
from judge3d.core.settings import Settings
from judge3d.core.tiles import tiled
from judge3d.metrics.surround.heads import PROBE_TEXT, probe_picture
from judge3d.metrics.surround.views import as_scored
from judge3d.pipeline.toolkit import Toolkit
from training.details import save_details
from training.examples import Examples
from training.opposites import OF_APPEARANCE, OF_SHAPE
from training.plain_balls import plain_ball_draws
from training.sources import Draw, draws


def save_examples(draw: Draw, examples: Examples, model, path: Path) -> None:
    mesh = AssetFile(draw.asset.path, draw.asset.up).load()
    drawn = list(examples.of(mesh, draw))
    frames = [example.frame for example in drawn]
    fields = ("look", "view", "damage", "strength", "change", "style")
    np.savez(
        path,
        vectors=model.embed_images(frames),
        asset=draw.name,
        prompt=draw.asset.prompt,
        through_grid=draw.through_grid,
        **{field: [getattr(example, field) for example in drawn] for field in fields},
    )
    tiled(frames, len(frames), 224).save(path.with_suffix(".jpg"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="The folder of Sweet Home 3D's unpacked furniture libraries.")
    parser.add_argument("out", type=Path, help="The folder for the vectors.")
    parser.add_argument("--draws", type=int, help="Stop after this many sets of examples.")
    arguments = parser.parse_args()
    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    chosen = draws(arguments.libraries)[: arguments.draws]
    with_balls = [*chosen, *plain_ball_draws(out)]
    ratings = agiqa_ratings()

    exact_model = Toolkit(Settings(dtype="float32")).head_model
    texts = {PROBE_TEXT, *ratings.prompt, *(draw.asset.prompt for draw in with_balls)}
    texts = sorted(texts.union(*OF_SHAPE, *OF_APPEARANCE))
    np.savez(out / "texts.npz", texts=texts, vectors=[exact_model.embed_text(text) for text in texts])
    np.save(out / "probe.npy", exact_model.embed_images([probe_picture()])[0])

    # In int8 the vectors have a cosine of about 0.999 with the exact ones, and take a fifth less time.
    model = Toolkit(Settings(dtype="int8")).head_model
    if not (out / "agiqa.npy").exists():
        np.save(out / "agiqa.npy", [model.embed_images([as_scored(Image.open(path))])[0] for path in ratings.path])
    examples = Examples()
    for position, draw in enumerate(with_balls, 1):
        if (out / draw.file_name).exists():
            continue
        print(f"{position} of {len(with_balls)}: {draw.name}", flush=True)
        try:
            save_examples(draw, examples, model, out / draw.file_name)
        except SampleError as error:
            print(f"Left out: {error}")
    save_details(chosen, out, model, exact_model)


if __name__ == "__main__":
    main()
