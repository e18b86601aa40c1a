"""A suite as a run uses it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import RunError
from judge3d.core.records import OVERALL, Prompt
from judge3d.core.text import one_line, text_key
from judge3d.inputs.suites.lists import Entry
from judge3d.inputs.suites.reading import read_suite
from judge3d.io.cache import Cache


@dataclass(frozen=True)
class Suite:
    """A named set of prompts, with the settings that it asks a run to use."""

    name: str
    prompts: list[Prompt]
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Return the suite's name, size and digest. The digest ignores the prompts' order and the file's format."""
        digest = digest_json(sorted((prompt.group, prompt.name) for prompt in self.prompts))
        return f"{self.name}/{len(self.prompts)}@{digest[:SHORT]}"

    def limited(self, limit: int | None) -> "Suite":
        """Return a suite with the first `limit` prompts of each group, or with all prompts if `limit` is None."""
        if limit is not None and limit < 1:
            raise RunError("--limit must be at least 1.")
        seen: Counter[str] = Counter()
        kept = []
        for prompt in self.prompts:
            seen[prompt.group] += 1
            if limit is None or seen[prompt.group] <= limit:
                kept.append(prompt)
        return Suite(self.name, kept, self.settings)


def load_suite(name: str | Path, cache: Cache, groups: Sequence[str] = ()) -> Suite:
    """Read a suite for a run. Raise RunError if the assets of two prompts could not be told apart."""
    file = read_suite(name, cache, groups)
    clash = next(folder_clashes(file.entries), None)
    if clash:
        entry, earlier = clash
        raise RunError(f"{entry.place}: {entry.text!r} repeats {earlier.place}. Remove one, or give both an id.")
    prompts = [Prompt(entry.text, entry.group or OVERALL, str(entry.id) or None) for entry in file.entries]
    return Suite(one_line(file.about.get("name", file.path.stem)), prompts, file.settings)


def folder_clashes(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Yield `(entry, earlier)` for each entry whose assets could not be told from those of an earlier entry.

    Two entries in one group clash if their texts make the same folder name, unless both have an id.
    """
    first: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        earlier = first.setdefault((entry.group, text_key(entry.text)), entry)
        if earlier is not entry and not (entry.id and earlier.id):
            yield entry, earlier
