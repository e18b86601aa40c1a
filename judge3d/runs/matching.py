"""Which prompt a file or folder name stands for."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from judge3d.core.records import Prompt
from judge3d.core.text import id_key, text_key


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

    def by_text(self, name: str) -> list[Prompt]:
        return self._by_text.get(text_key(name)) or self._by_text.get(text_key(_without_time(name)), [])

    def by_id(self, name: str) -> list[Prompt]:
        return self._by_id.get(id_key(name)) or self._by_id.get(id_key(_without_time(name)), [])

    def match(self, name: str) -> list[Prompt]:
        return self.by_text(name) or self.by_id(name)


def _without_time(name: str) -> str:
    """threestudio names a trial `<prompt>@<time>`."""
    stem, at, time = name.rpartition("@")
    return stem if at and time[:1].isdigit() else name
