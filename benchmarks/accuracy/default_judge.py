"""Measure how often `compare` picks the better asset when no judge is named.

Run from the repository root: python -m benchmarks.accuracy.default_judge TASK

damage   plays 12 real meshes against copies with `audit`'s damage, and against a mesh of something else.
smolvlm  decides the same games against damaged copies by SmolVLM's `criteria`, for which it sees each asset alone.
people   plays MATE-3D's 64 views as a GPTEval3D folder, and compares the winners with the raters' mean scores.

The heads were fitted on none of these assets. Everything is written to runs/default-judge/.
"""

import csv
import json
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import judge3d
from benchmarks.shared_assets import held_out_assets, real_assets, require_data
from judge3d.assets import AssetFile
from judge3d.auditing.gltf_writer import write_gltf
from judge3d.metrics.surround import heads
from judge3d.shapes.damage import DAMAGE, NEVER_FITTED, STRENGTHS, ready_for_damage
from judge3d.shapes.damage.editing import warped
from judge3d.shapes.trimesh_colours import with_trimesh_colours_mended

OUT = Path("runs/default-judge")
OTHER_MESHES = ("shark.glb", "Fox.glb", "CesiumMilkTruck.glb", "cat_plastic.glb")
SF3D_MESHES = 8
COPIES = ("damaged_0", "damaged_1")
RATING_OF_CRITERION = {
    "text-asset alignment": "Alignment",
    "3D plausibility": "Geometry",
    "texture details": "Texture",
    "overall": "Overall",
}


def chosen_assets():
    generated = [asset for asset in held_out_assets() if "sf3d" in asset.path.parts][:SF3D_MESHES]
    others = {asset.path.name: asset for asset in (*real_assets(), *held_out_assets())}
    assets = [*generated, *(others[name] for name in OTHER_MESHES)]
    fitted = json.loads(heads.PATH.with_suffix(".json").read_text())["assets"]
    assert not {asset.path.name for asset in assets} & set(fitted)
    return assets


def damage_of(number, copy):
    """Each kind is done to two meshes, and each mesh gets two kinds."""
    kinds = list(DAMAGE.values())
    return kinds[(number + 5 * COPIES.index(copy)) % len(kinds)]


def write_inputs():
    """Write each mesh as `audit` prepares it, its damaged copies, and a manifest. Return the suite and the manifest."""
    OUT.mkdir(parents=True, exist_ok=True)
    assets = chosen_assets()
    lines = [("method", "prompt", "path", "up")]
    for number, asset in enumerate(assets):
        if not (OUT / f"{number}_intact.glb").exists():
            mesh = with_trimesh_colours_mended(AssetFile(asset.path, asset.up).load())
            mesh = warped(ready_for_damage(mesh), lambda positions: positions)
            for copy in COPIES:
                damaged = damage_of(number, copy).apply(mesh, STRENGTHS["medium"], np.random.default_rng(number))
                write_gltf(damaged, OUT / f"{number}_{copy}.glb")
            write_gltf(mesh, OUT / f"{number}_intact.glb")
        lines += [(method, number, f"{number}_{method}.glb", "+z") for method in ("intact", *COPIES)]
        lines.append(("another", number, f"{(number + 5) % len(assets)}_intact.glb", "+z"))
    with (OUT / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(lines)
    suite = [{"id": number, "prompt": asset.prompt} for number, asset in enumerate(assets)]
    (OUT / "suite.json").write_text(json.dumps(suite))
    return OUT / "suite.json", OUT / "manifest.csv"


def games_of(result):
    return [json.loads(line) for line in Path(result["out"], "games.jsonl").read_text().splitlines()]


def show(title, shares):
    """Print how the better asset fared. The interval is for the share of games that it won outright."""
    counts = Counter(shares)
    low, high = binomtest(counts[1], len(shares)).proportion_ci()
    print(f"{title:56} won {counts[1]}, tied {counts[0.5]}, lost {counts[0]}; [{low:.0%}, {high:.0%}]")


def against_damage():
    result = judge3d.compare(*write_inputs(), OUT / "damage")
    number_of = {asset.prompt: number for number, asset in enumerate(chosen_assets())}
    shares = defaultdict(list)
    for game in games_of(result):
        rival, second = game["methods"]
        if second != "intact":
            continue
        groups = ["another thing"]
        if rival in COPIES:
            damage = damage_of(number_of[game["prompt"]], rival)
            groups = ["all damage", "damaged form" if damage.changes_form else "damaged colours"]
            groups += ["kinds never fitted on"] if damage.name in NEVER_FITTED else []
            if game["shares"]["overall"] != [0]:
                print(f"Missed: {damage.name} on {game['prompt']}, {game['scores']['overall']}")
        for criterion, (share,) in game["shares"].items():
            for group in groups:
                shares[f"{criterion}, against {group}"].append(1 - share)
    for title in sorted(shares):
        show(title, shares[title])


def smolvlm_alone():
    methods = ["intact", *COPIES]
    summary = judge3d.evaluate(*write_inputs(), OUT / "smolvlm", method=methods, metrics="criteria", pictures=False)
    scores = pd.read_csv(Path(summary["out"], "scores.csv"))
    for column, rows in scores.groupby("metric"):
        table = rows.pivot(index="prompt", columns="method", values="score")
        gaps = np.concatenate([table["intact"] - table[copy] for copy in COPIES])
        show(f"{column}, against all damage", (np.sign(gaps) + 1) / 2)


def against_people():
    folder = require_data() / "human/mate3d"
    views = pd.read_csv(folder / "views.csv")
    prompts = list(dict.fromkeys(views.prompt))
    root = OUT / "mate3d"
    for view in views.itertuples():
        seed = root / "methods" / view.model / str(prompts.index(view.prompt)) / "0"
        seed.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / view.file, seed / "rgb_0.png")
    (root / "prompts.json").write_text(json.dumps(prompts))
    (root / "config.json").write_text(json.dumps({"criteria": list(RATING_OF_CRITERION)}))
    games = games_of(judge3d.compare(tournament=root, out=OUT / "people"))

    ratings = views.set_index(["model", "prompt"])
    for criterion, rating in RATING_OF_CRITERION.items():
        by_prompt = defaultdict(list)
        for game in games:
            first, second = (ratings.loc[(method, game["prompt"]), rating] for method in game["methods"])
            (share,) = game["shares"][criterion]
            if first != second:
                by_prompt[game["prompt"]].append(share if first > second else 1 - share)
        # Games on one prompt share their assets, so the interval resamples prompts.
        means = np.array([np.mean(shares) for shares in by_prompt.values()])
        resampled = np.random.default_rng(0).choice(means, (10_000, len(means))).mean(axis=1)
        low, high = np.quantile(resampled, [0.025, 0.975])
        count = sum(map(len, by_prompt.values()))
        print(f"{criterion:22} agrees with {rating:10} in {means.mean():.0%} [{low:.0%}, {high:.0%}] of {count} games")


if __name__ == "__main__":
    {"damage": against_damage, "smolvlm": smolvlm_alone, "people": against_people}[sys.argv[1]]()
