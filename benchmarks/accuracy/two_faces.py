"""Test whether SigLIP could flag a second face, on the two-faced copies that `judge3d audit` makes of real creatures.

Run from the repository root: python -m benchmarks.accuracy.two_faces COLLECTED

COLLECTED is the folder that `training.collect` wrote. Two detectors say whether a view shows a face: one compares two
descriptions, and the other is fitted on views of artists' creatures. An asset's suspicion is the highest value that two
opposite views both reach. False alarms are counted on the creatures as they are, and on other real assets.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

import judge3d
from benchmarks.shared_assets import held_out_assets, real_assets
from judge3d.core.settings import Settings
from judge3d.core.tiles import cropped_to_subject
from judge3d.metrics.surround.heads import linear
from judge3d.pipeline.toolkit import Toolkit
from judge3d.plugins import Column, Needs, PerAssetMetric
from training.labels import read_collected
from training.regression import logistic
from training.sources import CREATURES

HELD_OUT_CREATURES = ("shark", "Fox", "cat_plastic", "rodin", "raccoon", "otter", "animal", "owl")
THINGS = ("CesiumMilkTruck", "food_burger", "school_bus", "windmill", "tree", "building", "fuze", "oak_1")
DETECTORS = ("described", "fitted")
_FRONT_VIEWS = (0, 7, 8, 11)
_BACK_VIEWS = (3, 4, 9, 10, 13, 14)
"""These are positions among the surround cameras. The artists' creatures all face the same way."""


def fitted_face_head(folder: Path):
    data = read_collected(folder)
    frames = data.frames[data.frames.is_artists & ~data.frames.is_damaged & (data.frames.look == "lit")]
    is_creature = frames.prompt.map(lambda prompt: bool(CREATURES.search(prompt)))
    shows_face = is_creature & frames.view.isin(_FRONT_VIEWS)
    is_clear = shows_face | ~is_creature | frames.view.isin(_BACK_VIEWS)
    weights = np.where(is_creature[is_clear], 1, 0.1)
    return logistic(data.frame_vectors[frames.index[is_clear]], shows_face[is_clear].to_numpy(float), weights, 0.01)


class Suspicion(PerAssetMetric):
    name = "suspicion"
    needs = Needs(views=True, prompt=False)
    columns = tuple(Column(detector, better="lower") for detector in DETECTORS)

    def __init__(self, folder: Path) -> None:
        self.model = Toolkit(Settings()).head_model
        face = self.model.embed_text("the face of a creature, seen from the front")
        back = self.model.embed_text("a creature seen from behind")
        self.heads = {"described": np.append(100 * (face - back), 0), "fitted": fitted_face_head(folder)}

    def measure(self, asset):
        vectors = self.model.embed_images([cropped_to_subject(view) for view in asset.views(8, look="lit")])
        leads = {name: linear(head, vectors) for name, head in self.heads.items()}
        return {name: np.minimum(lead, np.roll(lead, 4)).max() for name, lead in leads.items()}


def audited(stems, metric: Suspicion, change: str) -> list[dict]:
    assets = [asset for asset in (*real_assets(), *held_out_assets()) if asset.path.stem in stems]
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "manifest.csv").open("w", newline="") as file:
            lines = [("real", asset.path.absolute(), asset.up) for asset in assets]
            csv.writer(file).writerows([("method", "path", "up"), *lines])
        options = {"metrics": metric, "changes": change, "strengths": "medium"}
        return judge3d.audit(assets=folder, out=Path(folder, "out"), **options)["copies"]


def values_of(copies, change: str, detector: str):
    chosen = [copy for copy in copies if copy["change"] == change and not copy["left_out"]]
    return np.array([copy["scores"][detector]["score"] for copy in chosen])


def main() -> None:
    metric = Suspicion(Path(sys.argv[1]))
    creatures = audited(HELD_OUT_CREATURES, metric, "second_face")
    things = audited(THINGS, metric, "turned")
    for detector in DETECTORS:
        faulty = values_of(creatures, "second_face", detector)
        report = f"{detector}: above 0 in {(faulty > 0).sum()} of {len(faulty)} two-faced copies"
        for kind, copies in (("creatures", creatures), ("things", things)):
            sound = values_of(copies, "original", detector)
            area = mannwhitneyu(faulty, sound).statistic / len(faulty) / len(sound)
            report += f"; {(sound > 0).sum()} of {len(sound)} {kind}, AUC {area:.2f}"
        print(report)


if __name__ == "__main__":
    main()
