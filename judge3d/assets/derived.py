"""An asset that judge3d makes from another one, such as a damaged copy."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

from judge3d.core.digests import digest_json
from judge3d.core.geometry import Material, Mesh, Shape


@dataclass(frozen=True)
class DerivedAsset:
    """An upright shape that is made only when it is needed, with the same interface as an AssetFile.

    Attributes:
        make: Returns the shape with +Z up, or raises Unscorable.
        contents_digest: A digest of everything that decides what `make` returns.
        bare: Whether its materials are left out.
        same_form: Another asset that differs only in its colours. Without materials, that one stands for both.
        up: This has no effect, since the shape is upright already.
    """

    make: Callable[[], Shape]
    contents_digest: str
    bare: bool = False
    same_form: "DerivedAsset | None" = None
    up: str | None = "+z"
    axis = "+z"
    format_up = None
    pre_rendered = False

    @property
    def digest(self) -> str:
        return digest_json(["derived", self.contents_digest, self.bare])

    @property
    def recorded_digest(self) -> str:
        return self.digest

    def with_up(self, axis: str | None) -> Self:
        """It has no file whose axes it could go back to."""
        return self

    def without_materials(self) -> "DerivedAsset":
        return replace(self.same_form or self, bare=True)

    def load(self) -> Shape:
        shape = deepcopy(self.make())  # a metric that changes the arrays must not change them for the next
        if self.bare and isinstance(shape, Mesh):
            return replace(shape, parts=[replace(part, material=Material()) for part in shape.parts])
        return shape
