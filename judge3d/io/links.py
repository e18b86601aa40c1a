"""Symbolic links in an output folder, of which judge3d replaces only those that it made itself."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from judge3d.core.errors import RunError
from judge3d.io.atomic import write_atomically

FORMAT = 1


class _Ledger(BaseModel):
    format: int
    links: list[tuple[str, Path]]


class LinkFolder:
    """A folder of links. A hidden ledger holds each link's target, and one that now leads elsewhere is the user's."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._ledger = root / ".judge3d-links.json"

    def made(self) -> dict[str, Path]:
        """Return the name and the target of each link that is still as judge3d made it."""
        if not self._ledger.is_file():
            return {}
        try:
            listed = _Ledger.model_validate(json.loads(self._ledger.read_bytes())).links
        except (ValidationError, ValueError) as error:
            raise RunError(
                f"{self._ledger} is damaged, so judge3d cannot tell which links it made. Name another --out folder."
            ) from error
        inside = [
            (name, target) for name, target in listed if not Path(name).is_absolute() and ".." not in Path(name).parts
        ]
        return {name: target for name, target in inside if self._leads_to(name, target)}

    def remove(self) -> None:
        """Remove the links that judge3d made, and the folders that this leaves empty."""
        for name in self.made():
            (self.root / name).unlink()
            remove_empty_parents(self.root, name)
        self._ledger.unlink(missing_ok=True)

    def write(self, links: Mapping[str, Path]) -> None:
        """Make these links, from their names to their absolute targets, after `remove` has cleared the earlier ones."""
        if not links:
            return
        listed = [(name, str(target)) for name, target in links.items()]
        write_atomically(self._ledger, json.dumps({"format": FORMAT, "links": listed}).encode())
        for name, target in links.items():
            link = self.root / name
            try:
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target, target_is_directory=target.is_dir())
            except OSError as error:
                raise RunError(
                    f"cannot make the link {link}: {error.strerror}. Name an --out folder that can hold symbolic "
                    "links; on Windows, they need Developer Mode."
                ) from error

    def _leads_to(self, name: str, target: Path) -> bool:
        return os.path.islink(self.root / name) and (self.root / name).readlink() == target  # noqa: PTH114


def remove_empty_parents(root: Path, name: str) -> None:
    """Remove the folders between `root` and a removed file, as far as they are empty."""
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()
