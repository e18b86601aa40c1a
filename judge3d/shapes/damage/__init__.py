"""Damage that anyone would see on a turntable. A damaged copy is known to be worse, with no human label."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from judge3d.core.geometry import Mesh
from judge3d.shapes.damage import colour, form
from judge3d.shapes.damage.editing import ready_for_damage

__all__ = ["DAMAGE", "NEVER_FITTED", "STRENGTHS", "VERSION", "Damage", "ready_for_damage"]

VERSION = 1
"""Increase this whenever a kind of damage gives another copy for the same mesh, strength and seed."""
STRENGTHS = {"weak": 0.35, "medium": 0.65, "strong": 1.0}
NEVER_FITTED = ("twisting", "slicing", "stripes")
"""The built-in heads are fitted on no damage of these kinds, so that an audit can show how they do on new ones."""


@dataclass(frozen=True)
class Damage:
    """One kind of damage.

    Attributes:
        apply: Returns a damaged copy of what `ready_for_damage` returned, given a strength above 0 and up to 1. Where
            there is nothing to damage, as in blurring one plain colour, the copy looks the same. It may have no parts.
        changes_form: Whether it changes the surface itself, and not only its colours.
    """

    name: str
    description: str
    apply: Callable[[Mesh, float, Generator], Mesh]
    changes_form: bool = True


DAMAGE = {
    damage.name: damage
    for damage in (
        Damage("lumps", "The surface swells and sinks in broad lumps.", form.lumps),
        Damage("roughness", "The surface is crumpled on a fine scale.", form.roughness),
        Damage("flattening", "The asset is squashed along one axis.", form.flattening),
        Damage("holes", "Patches of the surface are gone.", form.holes),
        Damage("missing_back", "The back of the surface is gone.", form.missing_back),
        Damage("floaters", "Small lumps hang in the air around the asset.", form.floaters),
        Damage("second_face", "The upper part is there twice, facing both ways.", form.second_face),
        Damage("twisting", "The asset is wrung about its longest axis.", form.twisting),
        Damage("slicing", "The asset is cut into slices, which have slipped.", form.slicing),
        Damage("blank_back", "The back has lost its colours.", colour.blank_back, changes_form=False),
        Damage("blur", "The colours have run into each other.", colour.blur, changes_form=False),
        Damage("stripes", "Bands of wrong colour cross the surface.", colour.stripes, changes_form=False),
    )
}
