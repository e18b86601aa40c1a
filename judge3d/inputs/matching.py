"""Which prompt a file or folder name stands for."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from judge3d.core.records import Prompt
from judge3d.core.text import id_key, text_key, words

_SEED = r"(?:(?:seed|sample|run|trial)[ _-]*)?\d+"
SEED_NAME = re.compile(_SEED, re.IGNORECASE)
_LEADING = re.compile(rf"{_SEED}[ ._-]+", re.IGNORECASE)
COLOUR_WORD = re.compile(r"(?<![a-z])(?:textured?|colou?r(?:ed)?)", re.IGNORECASE)
_TRAILING = re.compile(rf"[ ._-]+(?:{_SEED}|textured|colou?red)$", re.IGNORECASE)
_SHORTEST_CUT_BYTES, _FILE_SYSTEM_BYTES = 48, 135
"""Scripts cut names at 50 characters or more, and file systems at 143 bytes or more."""


class PromptIndex:
    """Names match whole, ignoring case, punctuation and underscores. One text may be in several groups."""

    def __init__(self, prompts: Sequence[Prompt]) -> None:
        self._by_id = {id_key(prompt.id): [prompt] for prompt in prompts if prompt.id}
        self._by_text: dict[str, list[Prompt]] = defaultdict(list)
        keys = [(prompt.group, text_key(prompt.text)) for prompt in prompts]
        repeats = Counter(keys)
        for prompt, key in zip(prompts, keys, strict=True):
            if repeats[key] == 1:  # twins in one group are told apart by id alone
                self._by_text[key[1]].append(prompt)
        self._sorted_keys = sorted({key for _, key in keys})
        self.ids = len(self._by_id)

    def by_text(self, name: str) -> list[Prompt]:
        return self._by_text.get(text_key(name)) or self._by_text.get(text_key(_without_time(name)), [])

    def by_id(self, name: str) -> list[Prompt]:
        return self._by_id.get(id_key(name)) or self._by_id.get(id_key(_without_time(name)), [])

    def by_loose_text(self, name: str) -> list[Prompt]:
        """Match a name like `001_A_cat`, `A_cat_seed0` or `A_cat_textured`, or one cut short, if one prompt fits."""
        cores = [core for core, _ in _without_numbering(_without_time(name))]
        whole = {text_key(core) for core in cores} & self._by_text.keys()
        long_enough = [core for core in cores if len(core.encode(errors="replace")) >= _SHORTEST_CUT_BYTES]
        fitting = whole or {key for core in long_enough for key in self._starting_with(text_key(core))}
        return self._by_text.get(fitting.pop(), []) if len(fitting) == 1 else []

    def by_any_text(self, name: str) -> list[Prompt]:
        return self.by_text(name) or self.by_loose_text(name)

    def _starting_with(self, start: str) -> list[str]:
        """Return two such keys at most, which is enough to show that the start is ambiguous."""
        first = bisect_left(self._sorted_keys, start)
        return [key for key in self._sorted_keys[first : first + 2] if key.startswith(start)]

    def match(self, name: str) -> list[Prompt]:
        return self.by_text(name) or self.by_id(name)


def numbering_of(name: str, prompt: Prompt) -> str:
    """Return what a loosely matching name has besides the prompt, such as `seed0`."""
    return _reading(name, prompt)[1]


def may_be_another_prompt(name: str, prompt: Prompt) -> bool:
    """Whether a loosely matching name reads as a prompt of its own: `2_cats`, `Apollo_11`, or whole words cut off."""
    core, numbering = _reading(name, prompt)
    if re.fullmatch(r"[\W_]*(?:[2-9]|[1-9]\d+)[\W_]*", numbering):
        return True
    at_a_word = text_key(core) in accumulate(words(prompt.text)[:-1])
    return at_a_word and len(name.encode(errors="replace")) < _FILE_SYSTEM_BYTES


def _reading(name: str, prompt: Prompt) -> tuple[str, str]:
    readings = _without_numbering(_without_time(name))
    return next((one for one in readings if text_key(prompt.text).startswith(text_key(one[0]))), (name, ""))


def _without_numbering(name: str) -> list[tuple[str, str]]:
    """Return each way to read a name as a prompt and its numbering, the longest prompt first."""
    leading, trailing = _LEADING.match(name), _TRAILING.search(name)
    starts = [0, *([leading.end()] if leading else [])]
    ends = [len(name), *([trailing.start()] if trailing else [])]
    return [(name[start:end], (name[:start] + name[end:]).lower()) for start in starts for end in ends if start < end]


def _without_time(name: str) -> str:
    """threestudio names a trial `<prompt>@<time>`."""
    stem, at, time = name.rpartition("@")
    return stem if at and time[:1].isdigit() else name
