"""What a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from judge3d.results.records import SampleRecord
from judge3d.results.summary import Summary


@dataclass(frozen=True)
class Contents:
    """The results that one report shows.

    Attributes:
        summary: The figures of the run. It is None in a report of tournaments or validations alone.
        attachments: Where each picture and point cloud is, by its name, or None for one that is gone.
        tournaments: The contents of each ratings.json.
        validations: The contents of each validation.json.
        embedded: Each picture as a data address, if the report is to be a single file.
        joined: For each of several runs in order, by its label: the name that each of its methods has in the report.
    """

    title: str
    summary: Summary | None = None
    samples: Sequence[SampleRecord] = ()
    attachments: Mapping[str, Path | None] = field(default_factory=dict)
    tournaments: Sequence[Mapping[str, Any]] = ()
    validations: Sequence[Mapping[str, Any]] = ()
    embedded: Mapping[str, str] | None = None
    joined: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
