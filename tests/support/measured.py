"""Runs whose scores a test chooses: each asset is a box, and the metric measures its height and its width."""

from pathlib import Path

import trimesh
from builders import RED, saved, textured_square, write

import judge3d
from judge3d.core.columns import points_column
from judge3d.plugins import Column, Needs, PerAssetMetric

PROMPTS = [f"A {thing}" for thing in ("cat", "dog", "fox", "hen", "owl", "pig", "ram", "yak")]


class Size(PerAssetMetric):
    name = "size"
    version = 1
    columns = (points_column("height", "the height"), Column("width", "lower"))
    needs = Needs(prompt=False, upright=False)

    def measure(self, asset):
        width, _, height = asset.mesh().extents.tolist()
        return {"height": height, "width": width}


def run_of(out, *, width=1, metric=None, has_prompts=True, **methods):
    """Score each method's heights, of which a prompt has one or a list. None, "invalid" or "unscored" is a failure."""
    for method, heights in methods.items():
        for prompt, seeds in zip(PROMPTS, heights, strict=False):
            folder = Path(f"assets-{out}", method, prompt)
            for number, height in enumerate(seeds if isinstance(seeds, list) else [seeds]):
                if height == "invalid":
                    write(folder / f"seed{number}.ply", "")
                elif height == "unscored":
                    textured_square(folder / f"seed{number}" / "mesh.obj", RED, reference="lost.png")
                elif height is not None:
                    saved(folder / f"seed{number}.ply", trimesh.creation.box((width, 1, height)))
    prompts = write("prompts.txt", "\n".join(PROMPTS[: max(map(len, methods.values()))])) if has_prompts else None
    return judge3d.evaluate(prompts, f"assets-{out}", out, metrics=[metric or Size()], pictures=False)
