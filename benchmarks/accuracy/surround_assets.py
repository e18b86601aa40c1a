"""Measure shape, appearance, match and overall on real assets.

Run from the repository root: python -m benchmarks.accuracy.surround_assets TASK LIBRARIES

LIBRARIES is the folder of Sweet Home 3D's furniture libraries, as in training/README.md. The TASK is one of these:

audit   runs `judge3d audit` on 9 assets that were not fitted on, into runs/surround-audit/.
order   scores all the real assets, prints the scores of the artists' models that were not fitted on, and saves the
        assets sorted by each score as pictures in runs/surround-order/.
"""

import csv
import sys
from pathlib import Path

import pandas as pd
from PIL import ImageDraw

import judge3d
from benchmarks.shared_assets import DATA, RealAsset, held_out_assets, real_assets
from judge3d.assets import AssetFile
from judge3d.cli import execute
from judge3d.core.cameras import surround_cameras
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.tiles import cropped_to_subject, tiled
from judge3d.render.renderer import DirectRenderer
from training.sources import artists_assets

SCORES = ("overall", "shape", "appearance", "match")
AUDITED = (
    "shark.glb",
    "cat_plastic.glb",
    "raccoon.glb",
    "school_bus.glb",
    "rodin.glb",
    "Fox.glb",
    "CesiumMilkTruck.glb",
    "boyStanding.obj",
    "bicycle/bicycle.obj",
)
MORE_ARTISTS = (
    "cupcake",
    "cactus",
    "cartoon_biplane",
    "ballonFoot",
    "ruler",
    "bonsai-tree",
    "pianoAQueue",
    "sofa2",
    "forkLift",
)


def all_assets(libraries: Path) -> list[RealAsset]:
    furniture = artists_assets(libraries, held_out=True).values()
    chosen = [asset for asset in furniture if asset.path.stem in MORE_ARTISTS or is_audited(asset)]
    return [*chosen, *real_assets(), *held_out_assets()]


def is_audited(asset: RealAsset) -> bool:
    return any(map(asset.path.match, AUDITED))


def audit(libraries: Path, *options: str) -> int:
    out = Path("runs/surround-audit")
    inputs = out.with_name("surround-audit-inputs")
    inputs.mkdir(parents=True, exist_ok=True)
    assets = list(filter(is_audited, all_assets(libraries)))
    (inputs / "prompts.txt").write_text("\n".join(asset.prompt for asset in assets))
    with (inputs / "manifest.csv").open("w", newline="") as file:
        lines = [("held out", asset.prompt, asset.path.absolute(), asset.up) for asset in assets]
        csv.writer(file).writerows([("method", "prompt", "path", "up"), *lines])
    arguments = ["--prompts", inputs / "prompts.txt", "--assets", inputs, "--out", out, "--strengths", "medium"]
    return execute(["audit", *map(str, arguments), "--changes", "damage,harmless,representation", *options])


def order(libraries: Path) -> int:
    out = Path("runs/surround-order")
    out.mkdir(parents=True, exist_ok=True)
    assets = all_assets(libraries)
    scores = []
    for up in sorted({asset.up for asset in assets}):
        with judge3d.Evaluator(metrics=SCORES, up=up) as evaluator:
            for asset in (asset for asset in assets if asset.up == up):
                scores.append({"asset": asset, **evaluator.score(asset.path, asset.prompt)["scores"]})
    table = pd.DataFrame(scores)
    table["name"] = [f"{asset.path.parent.name}/{asset.path.name}" for asset in table.asset]
    table.drop(columns="asset").to_csv(out / "scores.csv", index=False)
    by_artists = [DATA not in asset.path.parents or "reference" in asset.path.parts for asset in table.asset]
    artists = table[by_artists].set_index("name")[list(SCORES)]
    print(artists.round(0), artists.quantile([0.25, 0.5, 0.75]).round(0), sep="\n")

    renderer = DirectRenderer(PROTOCOLS["standard"])
    pictures = {}
    for name in SCORES:
        look = "clay" if name == "shape" else "lit"
        tiles = []
        for row in table.dropna(subset=name).sort_values(name, ascending=False).itertuples():
            if (row.asset, look) not in pictures:
                shape = AssetFile(row.asset.path, row.asset.up).load()
                with renderer.open(shape, look=look) as scene:
                    frame = next(scene.draw(surround_cameras(scene.radius)[1:]))
                pictures[row.asset, look] = cropped_to_subject(frame).resize((192, 192))
            tiles.append(pictures[row.asset, look].copy())
            ImageDraw.Draw(tiles[-1]).text(
                (3, 2), f"{getattr(row, name):.0f} {row.asset.prompt}", "yellow", font_size=16
            )
        tiled(tiles, 10, 192).save(out / f"{name}.png")
    return 0


if __name__ == "__main__":
    sys.exit({"audit": audit, "order": order}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:]))
