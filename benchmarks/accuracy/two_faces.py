"""Test whether SigLIP could flag a second face, on real creatures and on copies whose back mirrors their front.

Run from the repository root: python -m benchmarks.accuracy.two_faces [PICTURE]

Each of 12 views in a ring is scored for "the face" against "the back". A view's suspicion is the lesser of its lead
and the opposite view's lead. False alarms are counted on the creatures as they are, and on the other real assets.
If PICTURE is given, a contact sheet of the creatures and their copies is saved under that name.
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.shared_assets import real_assets
from judge3d.assets import AssetFile
from judge3d.core.cameras import turntable_cameras
from judge3d.core.geometry import Mesh, moved
from judge3d.core.settings import Settings
from judge3d.core.tiles import tiled
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.framing import framing_of

VIEWS = 12
FRONT_VIEWS = {2: 3, 3: 0, 4: 0, 5: 3, 9: 0, 10: 0, 11: 0, 13: 4, 15: 0, 16: 0}
"""The view that looks each creature in the face, by its index in `real_assets`. It is model-labelled from pictures."""
UNCLEAR_INDEX = 0
PANDA_INDEX = 1
"""The generator gave the panda several faces, so its suspicion is printed but not counted."""


def two_faced(shape, front_view):
    """Return the half of a centred shape that faces `front_view`, joined to its mirror image."""
    angle = np.pi * front_view / 6
    ahead = np.array([np.sin(angle), -np.cos(angle), 0])

    def with_mirror_image(points):
        return np.vstack([points, points - 2 * np.outer(points @ ahead, ahead)])

    def twice(values):
        return None if values is None else np.concatenate([values, values])

    if not isinstance(shape, Mesh):
        kept = shape.positions @ ahead > 0
        return replace(shape, positions=with_mirror_image(shape.positions[kept]), colours=twice(shape.colours[kept]))
    parts = []
    for part in shape.parts:
        depths = part.vertices @ ahead
        faces = part.faces[(depths > 0)[part.faces].any(axis=1)]
        if len(faces) == 0:
            continue
        # Vertices behind the mirror move onto it, so that the two halves meet.
        vertices = with_mirror_image(part.vertices - np.outer(np.minimum(depths, 0), ahead))
        faces = np.vstack([faces, faces[:, ::-1] + len(part.vertices)])
        parts.append(replace(part, vertices=vertices, faces=faces, colours=twice(part.colours), uv=twice(part.uv)))
    return replace(shape, parts=parts)


def shapes_by_kind(index, shape):
    """Return the shapes to test for one asset, under the names of the groups in which they count."""
    if index in FRONT_VIEWS:
        return {"creatures": shape, "two-faced": two_faced(shape, FRONT_VIEWS[index])}
    if index == PANDA_INDEX:
        return {"panda": shape}
    return {"things": shape}


def suspicion_of(scorer, prompt, ring):
    """Return the highest suspicion among a ring of views."""
    subject = prompt.lower()
    face_scores = scorer.score(f"the face of {subject}, seen from the front", ring)
    back_scores = scorer.score(f"the back of {subject}, seen from behind", ring)
    leads = np.subtract(face_scores, back_scores)
    return np.minimum(leads, np.roll(leads, VIEWS // 2)).max()


def print_summary(suspicions) -> None:
    faulty = np.array(suspicions["two-faced"])
    sound_groups = {kind: np.array(suspicions[kind]) for kind in ("creatures", "things")}
    for kind, sound in sound_groups.items():
        test = mannwhitneyu(faulty, sound, alternative="greater")
        print(f"against {len(sound)} {kind}: AUC {test.statistic / len(faulty) / len(sound):.2f}, p {test.pvalue:.3f}")
    for threshold in (0, 1, 2):
        alarms = [f"{(sound > threshold).sum()} of {len(sound)} {kind}" for kind, sound in sound_groups.items()]
        hits = (faulty > threshold).sum()
        print(f"above {threshold}: hits {hits} of {len(faulty)}; false alarms {', '.join(alarms)}")


def main() -> None:
    toolkit = Toolkit(Settings(scorer="siglip"))
    suspicions = defaultdict(list)
    pictures = []
    for index, asset in enumerate(real_assets()[:21]):
        if index == UNCLEAR_INDEX:
            continue
        original = AssetFile(asset.path, asset.up).load()
        centred = moved(original, centre=framing_of(original, toolkit.protocol).centre)
        for kind, shape in shapes_by_kind(index, centred).items():
            with toolkit.direct_renderer.open(shape) as scene:
                ring = list(scene.draw(turntable_cameras(scene.radius, VIEWS)))
            suspicion = suspicion_of(toolkit.scorer, asset.prompt, ring)
            suspicions[kind].append(suspicion)
            if index in FRONT_VIEWS:  # The contact sheet shows the front, one side and the back.
                pictures += [ring[(FRONT_VIEWS[index] + step) % VIEWS] for step in (0, 3, 6)]
            print(f"{asset.prompt[:30]:30} {kind:10} {suspicion:+.2f}", flush=True)
    print_summary(suspicions)
    if len(sys.argv) > 1:
        tiled(pictures, 12, 128).save(sys.argv[1])


if __name__ == "__main__":
    main()
