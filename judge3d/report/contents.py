"""What a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Contents:
    """All are as their files have them. `attachments` says where each can be had, if anywhere; a page that stands
    alone has its pictures `embedded` as data addresses."""

    title: str
    summary: dict[str, Any] = field(default_factory=dict)
    samples: Sequence[dict[str, Any]] = ()
    attachments: Mapping[str, Path | None] = field(default_factory=dict)
    tournaments: Sequence[dict[str, Any]] = ()
    validations: Sequence[dict[str, Any]] = ()
    embedded: Mapping[str, str] | None = None
