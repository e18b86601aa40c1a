"""The real assets that the benchmarks use. They are other people's files, and are read in place."""

import csv
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("JUDGE3D_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
# These axes are model-labelled from pictures. Other files go by the manifest, or else by their format.
_LABELLED_UP_AXES = {
    "an alligator.fbx": "+z",
    "food_burger.obj": "+y",
    "spider.obj": "+y",
    "catstatue_model.ply": "+y",
    "lamp.usdz": "-z",
}
_USED_FORMAT_SAMPLES = ("oak_1.glb", "catstatue_model.ply", "Spider_binary.stl", "lamp.usdz")
_HELD_OUT_PROMPTS = {"animal": "a cartoon red panda", "cat_plastic": "a black cat", "rodin": "a robot"}
_GENERATORS_WITH_Z_UP = ("hunyuan", "triposr", "shap-e")


@dataclass(frozen=True)
class RealAsset:
    """An asset's file, with a prompt that describes it and the axis that truly points up in it."""

    path: Path
    prompt: str
    up: str


def require_data() -> Path:
    """Return the folder of other people's data, or end the script if it is absent."""
    if not DATA.is_dir():
        sys.exit(f"Skipped: other people's data is not at {DATA}; set JUDGE3D_TEST_DATA.")
    return DATA


def real_assets() -> list[RealAsset]:
    """Return generated and hand-made assets that show an object, each once. Scripts rely on their order."""
    meshes = sorted(require_data().glob("t3bench/meshes/*/*/mesh.obj"))
    assets = [RealAsset(path, path.parent.name.replace("_", " "), "+z") for path in meshes]
    for row in csv.DictReader((DATA / "assets/manifest.csv").read_text("utf-8").splitlines()):
        path = DATA / "assets" / row["path"]
        if row["path"].startswith("formats") and path.name not in _USED_FORMAT_SAMPLES:
            continue
        if path.name == "object_0.obj":  # This is the same shape as object_0.ply.
            continue
        format_up = "+y" if path.suffix == ".glb" else "+z"
        up = _LABELLED_UP_AXES.get(path.name) or row["up_axis"].lower() or format_up
        assets.append(RealAsset(path, row["subject"], up))
    return assets


def held_out_assets() -> list[RealAsset]:
    """Return outputs of image-to-3D generators, on which nothing was tuned. Prompts and up axes are model-labelled."""
    assets = []
    for path in sorted([*require_data().glob("image_to_3d/**/*"), *DATA.glob("modern/*")]):
        if path.suffix in (".glb", ".obj"):
            up = "+z" if path.parent.name in _GENERATORS_WITH_Z_UP else "+y"
            assets.append(RealAsset(path, _held_out_prompt(path.stem), up))
    return assets


def agiqa_ratings() -> pd.DataFrame:
    """Return AGIQA-3K's ratings of generated pictures, with each picture's `path`."""
    folder = require_data() / "human/agiqa"
    ratings = pd.read_csv(folder / "ratings.csv")
    return ratings.assign(path=[folder / name for name in ratings.file])


def _held_out_prompt(stem: str) -> str:
    if stem in _HELD_OUT_PROMPTS:
        return _HELD_OUT_PROMPTS[stem]
    article = "an" if stem[0] in "aeiou" else "a"
    return f"{article} {stem.replace('_', ' ')}"
