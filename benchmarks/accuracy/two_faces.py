"""Could SigLIP flag a second face? Real creatures, against copies whose back half is a mirror of their front.

A ring of 12 views is scored for "the face" against "the back". A view's suspicion is the lesser of its own lead and
the opposite view's. False alarms are counted on the creatures as they are, and on the other real assets.
Pass a file name to see the copies.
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

# Model-labelled from pictures: the view of a 12-step turntable that looks each creature in the face.
FRONTS = {2: 3, 3: 0, 4: 0, 5: 3, 9: 0, 10: 0, 11: 0, 13: 4, 15: 0, 16: 0}
PANDA, UNCLEAR = 1, 0
"""The generator gave the panda several faces."""


def two_faced(shape, front):
    """With the origin at its middle, the half that faces `front`, and its mirror image."""
    angle = np.pi * front / 6
    ahead = np.array([np.sin(angle), -np.cos(angle), 0])

    def both(points):
        return np.vstack([points, points - 2 * np.outer(points @ ahead, ahead)])

    def twice(values):
        return None if values is None else np.concatenate([values, values])

    if not isinstance(shape, Mesh):
        kept = shape.positions @ ahead > 0
        return replace(shape, positions=both(shape.positions[kept]), colours=twice(shape.colours[kept]))
    parts = []
    for part in shape.parts:
        faces = part.faces[(part.vertices @ ahead > 0)[part.faces].any(axis=1)]
        flattened = part.vertices - np.outer(np.minimum(part.vertices @ ahead, 0), ahead)
        doubled = {"vertices": both(flattened), "faces": np.vstack([faces, faces[:, ::-1] + len(part.vertices)])}
        parts += [replace(part, **doubled, colours=twice(part.colours), uv=twice(part.uv))] if len(faces) else []
    return replace(shape, parts=parts)


def main():
    toolkit, found, pictures = Toolkit(Settings(scorer="siglip")), defaultdict(list), []
    for number, asset in enumerate(real_assets()[:21]):
        if number == UNCLEAR:
            continue
        shape = AssetFile(asset.path, asset.up).load()
        shape = moved(shape, centre=framing_of(shape, toolkit.protocol).centre)
        kinds = (
            {"creatures": shape, "two-faced": two_faced(shape, FRONTS[number])}
            if number in FRONTS
            else {"panda" if number == PANDA else "things": shape}
        )
        for kind, own in kinds.items():
            with toolkit.direct_renderer.open(own) as scene:
                ring = list(scene.draw(turntable_cameras(scene.radius, 12)))
            subject = asset.prompt.lower()
            texts = f"the face of {subject}, seen from the front", f"the back of {subject}, seen from behind"
            lead = np.subtract(*(toolkit.scorer.score(text, ring) for text in texts))
            found[kind].append(np.minimum(lead, np.roll(lead, 6)).max())
            pictures += [ring[(FRONTS[number] + step) % 12] for step in (0, 3, 6)] if number in FRONTS else []
            print(f"{asset.prompt[:30]:30} {kind:10} {found[kind][-1]:+.2f}", flush=True)
    del found["panda"]
    faulty = np.array(found.pop("two-faced"))
    for kind, sound in found.items():
        test = mannwhitneyu(faulty, sound, alternative="greater")
        print(f"against {len(sound)} {kind}: AUC {test.statistic / len(faulty) / len(sound):.2f}, p {test.pvalue:.3f}")
    for threshold in (0, 1, 2):
        alarms = ", ".join(
            f"{(np.array(sound) > threshold).sum()} of {len(sound)} {kind}" for kind, sound in found.items()
        )
        print(f"above {threshold}: hits {(faulty > threshold).sum()} of {len(faulty)}; false alarms {alarms}")
    if sys.argv[1:]:
        tiled(pictures, 12, 128).save(sys.argv[1])


if __name__ == "__main__":
    main()
