"""The real assets that the benchmarks use: other people's files, read in place."""

import csv
import os
import sys
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("JUDGE3D_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
# Model-labelled from pictures, where the manifest gives none. The others are upright as their format has them.
_UP = {
    "an alligator.fbx": "+z",
    "food_burger.obj": "+y",
    "spider.obj": "+y",
    "catstatue_model.ply": "+y",
    "lamp.usdz": "-z",
}
_OTHER_FORMATS = ("oak_1.glb", "catstatue_model.ply", "Spider_binary.stl", "lamp.usdz")


@dataclass(frozen=True)
class Real:
    path: Path
    prompt: str
    up: str


def require_data() -> Path:
    if not DATA.is_dir():
        sys.exit(f"Skipped: other people's data is not at {DATA}; set JUDGE3D_TEST_DATA.")
    return DATA


def real_assets() -> list[Real]:
    """Generators' and artists' assets that show an object, each once."""
    meshes = sorted(require_data().glob("t3bench/meshes/*/*/mesh.obj"))
    assets = [Real(path, path.parent.name.replace("_", " "), "+z") for path in meshes]
    for row in csv.DictReader((DATA / "assets/manifest.csv").read_text("utf-8").splitlines()):
        path = DATA / "assets" / row["path"]
        if (not row["path"].startswith("formats") or path.name in _OTHER_FORMATS) and path.name != "object_0.obj":
            up = _UP.get(path.name) or row["up_axis"].lower() or ("+y" if path.suffix == ".glb" else "+z")
            assets.append(Real(path, row["subject"], up))
    return assets


def held_out_assets() -> list[Real]:
    """Outputs of image-to-3D generators, on which nothing was tuned. Prompts and up axes are model-labelled."""
    prompts = {"animal": "a cartoon red panda", "cat_plastic": "a black cat", "rodin": "a robot", "otter": "an otter"}
    paths = sorted([*require_data().glob("image_to_3d/**/*"), *DATA.glob("modern/*")])
    return [
        Real(
            path,
            prompts.get(path.stem, f"{'an' if path.stem[0] in 'aeiou' else 'a'} {path.stem.replace('_', ' ')}"),
            "+z" if path.parent.name in ("hunyuan", "triposr", "shap-e") else "+y",
        )
        for path in paths
        if path.suffix in (".glb", ".obj")
    ]
