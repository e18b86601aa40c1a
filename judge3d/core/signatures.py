"""Signatures, which name everything that shaped a score. Two scores compare only if their signatures are equal."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from judge3d.core.digests import Fingerprint, lacks_fingerprint

Field = tuple[str, str | dict[str, str]]
"""A name with its value, which is either text or the fingerprint of a part such as the scorer."""


@dataclass(frozen=True)
class Signature:
    """A list of named fields, of which the first holds the metric's name and version.

    It becomes text only when it is shown or written: `health:1|read:reader=3,up=format`. A signature that joins those
    of several metrics repeats some names, and looking one up then gives the first.
    """

    fields: tuple[Field, ...]

    @classmethod
    def of(cls, fields: Mapping[str, str | int | Fingerprint]) -> Self:
        return cls(tuple((name, _as_text(value)) for name, value in fields.items()))

    @property
    def metric(self) -> str:
        return self.fields[0][0]

    @property
    def version(self) -> str:
        return self[self.metric]

    @property
    def is_complete(self) -> bool:
        """Whether every part stated a fingerprint. If not, an equal signature may stand for another model."""
        return not any(lacks_fingerprint(value) for _, value in self.fields)

    def as_identity(self) -> str:
        """Return text from which to name a folder of results. An incomplete signature gives new text each time."""
        return str(self) if self.is_complete else uuid.uuid4().hex

    def __contains__(self, name: str) -> bool:
        return any(known == name for known, _ in self.fields)

    def __getitem__(self, name: str) -> str:
        """Return the value of a plain field, such as `views`."""
        for known, value in self.fields:
            if known == name and isinstance(value, str):
                return value
        raise KeyError(name)

    def part(self, name: str) -> dict[str, str]:
        """Return the fingerprint in a field such as `scorer`. It is empty if there is no such field."""
        for known, value in self.fields:
            if known == name and isinstance(value, dict):
                return value
        return {}

    def __add__(self, other: "Signature") -> "Signature":
        return Signature(self.fields + other.fields)

    def without_fields_of(self, other: "Signature") -> "Signature":
        """Return the fields in which this signature differs from another."""
        return Signature(tuple(field for field in self.fields if field not in other.fields))

    def __str__(self) -> str:
        shown = []
        for name, value in self.fields:
            text = value if isinstance(value, str) else ",".join(f"{key}={item}" for key, item in value.items())
            shown.append(f"{name}:{text}")
        return "|".join(shown)

    def to_json(self) -> list[list[str | dict[str, str]]]:
        return [list(field) for field in self.fields]

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        return cls(tuple((name, value) for name, value in fields))


def _as_text(value: str | int | Fingerprint) -> str | dict[str, str]:
    if isinstance(value, Mapping):
        return {key: str(item) for key, item in value.items()}
    return str(value)
