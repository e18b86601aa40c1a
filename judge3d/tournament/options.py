"""What the user asks of `compare`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge3d.core.arguments import Names, as_list
from judge3d.core.errors import RunError


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `judge3d.compare`, which describes each of them."""

    prompts: str | Path | None
    assets: str | Path | None
    out: str | Path | None
    tournament: str | Path | None
    new: Names
    frozen: str | Path | None
    refit: bool
    budget: int
    rubric: str | Path | None
    views: int | None
    method: Names
    group: Names
    limit: int | None
    anchor: str | None
    ties: str | None
    prior: bool
    seed: int
    dry_run: bool
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.tournament:
            if self.prompts or self.assets or self.rubric or self.views or self.group or self.limit:
                raise RunError(
                    "a --tournament folder has its own prompts, views and questions; leave those options out."
                )
        elif not (self.prompts or self.assets) or self.new or (self.views or 4) not in (1, 4, 9):
            raise RunError(
                "give either --prompts SUITE with --assets DIR, where --views may be 1, 4 or 9; or --tournament DIR, "
                "to which --new may add methods."
            )

    @property
    def root(self) -> Path | None:
        """Return the GPTEval3D folder, if the tournament is one."""
        return Path(self.tournament).expanduser() if self.tournament else None

    @property
    def new_folders(self) -> list[Path]:
        return [Path(path).expanduser() for path in as_list(self.new)]
