"""Drawing the frames of one asset for fitting: intact, damaged, and in ways that should make no difference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageChops

from judge3d.core.cameras import surround_cameras
from judge3d.core.geometry import Finish, Mesh
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.tiles import cropped_to_subject
from judge3d.render.renderer import DirectRenderer
from judge3d.shapes.conversions import as_points, as_splats
from judge3d.shapes.damage import DAMAGE, NEVER_FITTED, ready_for_damage
from judge3d.shapes.heading import squared_up
from training.more_damage import MORE_DAMAGE, through_a_grid
from training.sources import Draw, stable_number

_FITTED = [damage for damage in (DAMAGE | MORE_DAMAGE).values() if damage.name not in NEVER_FITTED]
_HARD_TO_SEE = ("flattening", "missing_back", "second_face", "blank_back", "blur", "lumps")
"""These are drawn twice as often as the others."""
SUBTLE = ("flattening", "missing_back", "second_face", "mirrored_half", "blank_back", "blur", "coarse_texture")
_STYLES = ("unlit", "on white", "on black", "points", "splats", "glossy", "own normals")
_MIN_CHANGE = 0.04
_SAMPLES = 80_000


@dataclass(frozen=True)
class Example:
    """One frame. `change` is the share of the subject's pixels that differ from the intact asset's."""

    frame: Image.Image
    look: str
    view: int
    damage: str = ""
    strength: float = 0.0
    change: float = 0.0
    style: str = ""


class Examples:
    """Draws the examples of one asset after another."""

    def __init__(self) -> None:
        # The search for outliers would take half of the time, and the frames are cropped to their subject anyway.
        protocol = replace(PROTOCOLS["standard"], centre="vertices")
        self._renderers = {
            "": DirectRenderer(protocol),
            "on white": DirectRenderer(replace(protocol, background=1.0)),
            "on black": DirectRenderer(replace(protocol, background=0.0)),
        }

    def of(self, mesh: Mesh, draw: Draw) -> Iterator[Example]:
        """Yield frames from one camera as clay, and from another in colour. Damage that does not show is left out."""
        random = self._random = np.random.default_rng([stable_number(draw.name), draw.repeat])
        self._intact = squared_up(mesh) if draw.intact_only else ready_for_damage(mesh)
        if draw.through_grid:
            self._intact = ready_for_damage(through_a_grid(self._intact, 128, 0.9, random))
        self._views = {look: int(random.integers(16)) for look in ("clay", "lit")}
        references = {look: self._draw(self._intact, look) for look in self._views}
        for look, frame in references.items():
            yield Example(cropped_to_subject(frame), look, self._views[look])
        if draw.intact_only:
            return
        for style in random.choice(_STYLES, 0 if draw.subtle else 2, replace=False):
            yield Example(cropped_to_subject(self._styled(self._intact, style)), "lit", self._views["lit"], style=style)

        for changes_form, count in ((True, 3 if draw.subtle else 5), (False, 3)):
            kinds = [damage for damage in _FITTED if damage.changes_form == changes_form]
            if draw.subtle:
                kinds = [damage for damage in kinds if damage.name in SUBTLE]
            odds = np.array([2 if damage.name in _HARD_TO_SEE else 1 for damage in kinds])
            for position, index in enumerate(random.choice(len(kinds), count, replace=False, p=odds / odds.sum())):
                strength = random.uniform(0.25, 1)
                copy = kinds[index].apply(self._intact, strength, random)
                looks = ["lit"] if position < 3 else []
                if changes_form:
                    looks.append("clay")
                for look in looks if copy.parts else []:
                    frame = self._draw(copy, look)
                    change = _changed_share(frame, references[look])
                    if change < _MIN_CHANGE:
                        continue
                    style = random.choice(_STYLES[:5]) if look == "lit" and random.random() < 0.2 else ""
                    if style:
                        frame = self._styled(copy, style)
                    view = self._views[look]
                    yield Example(cropped_to_subject(frame), look, view, kinds[index].name, strength, change, style)

    def _styled(self, mesh: Mesh, style: str) -> Image.Image:
        if style == "points":
            return self._draw(as_points(mesh, _SAMPLES, self._random), "lit")
        if style == "splats":
            return self._draw(as_splats(mesh, _SAMPLES, self._random), "lit")
        if style == "glossy":
            finish = Finish(metallic=self._random.choice([0, 0, 1]), roughness=self._random.uniform(0.2, 0.6))
            parts = [replace(part, material=replace(part.material, finish=finish)) for part in mesh.parts]
            return self._draw(replace(mesh, parts=parts), "lit")
        if style == "own normals":
            return self._draw(replace(mesh, parts=[replace(part, normals=None) for part in mesh.parts]), "lit")
        if style == "unlit":
            return self._draw(mesh, "unlit")
        return self._draw(mesh, self._random.choice(["lit", "unlit"]), background=style)

    def _draw(self, shape, look: str, background: str = "") -> Image.Image:
        view = self._views["clay" if look == "clay" else "lit"]
        with self._renderers[background].open(shape, look=look, framed_like=self._intact) as scene:
            return next(scene.draw([surround_cameras(1.05 * scene.radius)[view]]))


def _changed_share(frame: Image.Image, reference: Image.Image) -> float:
    def area_unlike(other: Image.Image, level: int) -> int:
        return int((np.asarray(ImageChops.difference(reference, other)).max(axis=2) > level).sum())

    return area_unlike(frame, 14) / max(1, area_unlike(Image.new("RGB", frame.size, (128, 128, 128)), 2))
