"""The small files beside assets that state their costs."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from judge3d.assets.kinds import stem_of
from judge3d.core.costs import Cost
from judge3d.core.errors import RunError
from judge3d.core.records import Sample
from judge3d.core.text import name_key, one_line, text_key
from judge3d.inputs.costs.fields import CostReader, meaning_of_title
from judge3d.inputs.matching import PromptIndex
from judge3d.io.documents.text import read_bytes
from judge3d.io.documents.trees import Node, read_json, read_yaml

MAX_BYTES = 2**16
_FOR_COSTS = re.compile(r"(?:(.+)[._ -])?costs?\.(?:json|ya?ml|txt)")
_GENERAL = re.compile(r"(.+?)(?:[._-]meta(?:data)?)?\.(?:json|ya?ml)")
"""Such a file may be about anything, so it is passed over in silence unless it has the title of a cost."""
_FOR_A_FOLDER = ("meta", "metadata", "info", "stats")
_NESTED = re.compile("costs?")
_KEY = re.compile(rb"""([A-Za-z][\w ()\[\]-]{0,40})["']? *:""")


def with_cost_files(samples: Sequence[Sample], root: Path) -> list[Sample]:
    """Return the samples with the costs that their files state. What a manifest stated comes first."""
    files = _CostFiles(samples, root)
    with_costs = [replace(sample, cost=cost) if (cost := files.cost_of(sample)) else sample for sample in samples]
    files.reader.warn()
    return with_costs


class _CostFiles:
    def __init__(self, samples: Sequence[Sample], root: Path) -> None:
        self.reader = CostReader()
        self._root = root
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._costs: dict[Path, Cost] = {}
        paths = {sample.path for sample in samples if sample.path}
        self._assets_within = Counter(folder for path in paths for folder in self._folders_around(path))

    def cost_of(self, sample: Sample) -> Cost | None:
        """Return a sample's whole cost, from the nearest files outward, or None if it has no such file."""
        if sample.path is None:
            return None
        costs = []
        if beside := self._files_in(sample.path.parent):
            names = dict.fromkeys(map(name_key, (sample.path.name, stem_of(sample.path))))
            costs += [self._read(file) for name in names for file in beside.get(name, [])]
        for folder in self._folders_around(sample.path):
            by_name = self._files_in(folder)
            if by_name and self._is_own(folder, sample):
                costs += [self._read(file) for name in ("", *_FOR_A_FOLDER) for file in by_name.get(name, [])]
            else:
                costs += map(self._device_in, by_name.get("", []))
        whole = sample.cost
        for cost in costs:
            whole = whole.filled_from(cost)
        return whole if costs else None

    def _folders_around(self, path: Path) -> Iterator[Path]:
        """Yield the asset itself if it is a folder of views, and then each folder up to the assets folder."""
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on an over-long name.
            yield path
        yield path.parent
        if path.is_relative_to(self._root) and ".." not in path.relative_to(self._root).parts:
            yield from (self._root / folder for folder in path.relative_to(self._root).parents[1:])

    def _is_own(self, folder: Path, sample: Sample) -> bool:
        """Return whether a folder is for this sample alone. A method's folder is not, even under --limit 1."""
        if self._assets_within[folder] > 1 or folder == self._root:
            return False
        index = PromptIndex([sample.prompt])
        return folder.parent != self._root or bool(index.by_any_text(folder.name) or index.by_id(folder.name))

    def _files_in(self, folder: Path) -> dict[str, list[Path]]:
        """Return a folder's candidates by the name of the asset that each is for, which is empty for `cost.json`."""
        if folder not in self._listings:
            try:
                names = sorted(path.name for path in folder.iterdir())
            except OSError:  # A manifest may name a folder that is not there.
                names = []
            listing = self._listings.setdefault(folder, {})
            for name in sorted(names, key=lambda name: not _FOR_COSTS.fullmatch(name_key(name))):
                if match := _FOR_COSTS.fullmatch(name_key(name)) or _GENERAL.fullmatch(name_key(name)):
                    listing.setdefault(name_key(match[1] or ""), []).append(folder / name)
        return self._listings[folder]

    def _device_in(self, file: Path) -> Cost:
        cost = self._read(file)
        if cost.is_stated:
            self.reader.faults.append(
                f"{file}: this folder holds several assets, so only its device is used. Its time and memory may be a "
                "total or a mean. Give those for each asset, in NAME.cost.json beside it or in a manifest."
            )
        return Cost(device=cost.device)

    def _read(self, file: Path) -> Cost:
        if file not in self._costs:
            self._costs[file] = self.reader.read_all({str(file): self._fields_in(file)})[str(file)]
        return self._costs[file]

    def _fields_in(self, file: Path) -> dict[str, str]:
        is_for_costs = bool(_FOR_COSTS.fullmatch(name_key(file.name)))
        try:
            if not file.is_file() or (not is_for_costs and not _has_a_cost_title(file)):
                return {}
            if file.stat().st_size > MAX_BYTES:
                raise RunError(f"{file} is larger than the limit of {MAX_BYTES // 2**10} KiB for a file of costs.")
            tree = read_json(file) if file.suffix.lower() == ".json" else read_yaml(file)
            nodes = _with_nested_costs(tree) if is_for_costs or isinstance(tree.value, dict) else {}
        except RunError as error:
            self.reader.faults.append(str(error))
            return {}
        fields = {}
        for key, node in nodes.items():
            if not meaning_of_title(key):
                if is_for_costs:
                    self.reader.faults.append(f"{file}: {one_line(key)!r} is no title of a time, memory or device.")
            elif isinstance(node.value, str):
                fields[key] = node.value
            elif node.value is not None:
                self.reader.faults.append(f'{node.place}: {key} must be one value, such as "12.5 s".')
        return fields


def _has_a_cost_title(file: Path) -> bool:
    if file.stat().st_size > MAX_BYTES:
        return False
    without_padding = read_bytes(file, MAX_BYTES).replace(b"\0", b"")  # This makes the titles in UTF-16 plain.
    return any(meaning_of_title(key.decode()) for key in _KEY.findall(without_padding))


def _with_nested_costs(tree: Node) -> dict[str, Node]:
    """Return the keys at the top of a file, and those under a key `cost`."""
    nodes: dict[str, Node] = {}
    for key, node in tree.fields().items():
        is_nested = _NESTED.fullmatch(text_key(key)) and isinstance(node.value, dict)
        nodes |= node.fields() if is_nested else {key: node}
    return nodes
