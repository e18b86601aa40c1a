"""Laying out selected assets as links, each with the side files that it needs."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from judge3d.assets.kinds import stem_of
from judge3d.core.records import OVERALL, Sample

_MOST_NAME_BYTES = 200


def folder_name_for(text: str) -> str:
    """Return a name that is safe on any file system, and that a run still matches to the same prompt or method."""
    safe = re.sub(r"[^\w.,+()=' -]", "_", text).strip(". ")
    return safe.encode()[:_MOST_NAME_BYTES].decode(errors="ignore").rstrip(". ") or "_"


@dataclass
class Layout:
    """The `links` and `copies` of a selection. Each maps a path in the selection's folder to the original file."""

    links: dict[str, Path] = field(default_factory=dict)
    copies: dict[str, Path] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)

    def new_folder(self, wanted: PurePosixPath) -> PurePosixPath:
        """Return this folder, with a number after its name if that is taken in any letter case."""
        choices = (wanted if number == 1 else wanted.with_name(f"{wanted.name}_{number}") for number in count(1))
        folder = next(choice for choice in choices if str(choice).casefold() not in self._taken)
        self._taken.add(str(folder).casefold())
        return folder

    def add(self, path: Path, files: Sequence[Path], folder: PurePosixPath) -> PurePosixPath:
        """Place an asset and its side files in a folder, as they lay among each other. Return the asset's own path.

        An asset without side files needs no folder, and takes the folder's name.
        """
        main = Path(os.path.normpath(path.absolute()))
        files = list(dict.fromkeys([main, *files]))
        if main.is_dir() or files == [main]:
            alone = folder if main.is_dir() else folder.with_name(folder.name + main.name.removeprefix(stem_of(main)))
            self.links[str(alone)] = main.resolve()
            return alone
        base = Path(os.path.commonpath([file.parent for file in files]))
        for file in files:
            name = str(folder / file.relative_to(base).as_posix())
            # A run follows a side file's link only if it leads into the folder of the asset's own file.
            if file.resolve().is_relative_to(main.resolve().parent):
                self.links[name] = file.resolve()
            else:
                self.copies[name] = file
        return folder / main.relative_to(base).as_posix()


def folder_of(sample: Sample, method_folder: PurePosixPath, seed: int | None) -> PurePosixPath:
    """Return where a run looks for a sample. `seed` numbers it among the others that are kept for its prompt."""
    prompt = sample.prompt
    names = [] if prompt.group == OVERALL else [prompt.group]
    names += prompt.name.split("/") if prompt.kind == "none" else [prompt.id or prompt.text]
    if seed is not None:
        names.append(f"seed{seed}")
    return method_folder.joinpath(*map(folder_name_for, names))
