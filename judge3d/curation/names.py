"""Finding likely proper nouns in English prompts, by their capitals and from a list of famous names."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import regex

from judge3d.core.text import words

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_QUOTED = re.compile(r'"[^"]*"|\u201c[^\u201d]*\u201d|(?<!\w)[\'\u2018].*?[\'\u2019](?!\w)')
_SMALL_WORDS = frozenset("a an the of on in with and or at by to from for s".split())  # noqa: SIM905


@cache
def _famous_names() -> frozenset[tuple[str, ...]]:
    """Return the bundled famous names, each as a tuple of lower-case words."""
    names: set[tuple[str, ...]] = set()
    for line in files("judge3d.curation").joinpath("names.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            names.update(tuple(words(name)) for name in line.split(","))
    return frozenset(names)


def proper_nouns(prompts: Sequence[str]) -> list[list[str]]:
    """Return the likely proper nouns in each prompt.

    If most of three or more prompts are in Title Case, capitals say nothing, so only the list of famous names is used.
    """
    inner_words_by_prompt = [_inner_words(prompt) for prompt in prompts]
    title_case_count = sum(1 for inner_words in inner_words_by_prompt if _is_title_case(inner_words))
    use_capitals = title_case_count <= len(prompts) / 2 or len(prompts) < 3
    names = []
    for prompt, inner_words in zip(prompts, inner_words_by_prompt, strict=True):
        capitalised = []
        if use_capitals:
            # Mixed case marks a name, as in iPhone. All capitals do not, as in TV, DSLR or the T of T-shirt.
            capitalised = [word for word in inner_words if not word.isupper() and word != word.lower()]
        famous = _famous_names_in(prompt, skip=set(words(" ".join(capitalised))))
        names.append(list(dict.fromkeys(capitalised + famous)))
    return names


def _is_title_case(inner_words: list[str]) -> bool:
    return len(inner_words) > 1 and all(word[0].isupper() for word in inner_words)


def _famous_names_in(prompt: str, skip: set[str]) -> list[str]:
    """Return the famous names in a prompt, longest first, except for those that have a word in `skip`."""
    prompt_words = words(prompt)
    names = []
    for size in (3, 2, 1):
        for start in range(len(prompt_words) - size + 1):
            phrase = tuple(prompt_words[start : start + size])
            if phrase in _famous_names() and skip.isdisjoint(phrase):
                names.append(" ".join(phrase))
    return names


def _inner_words(prompt: str) -> list[str]:
    """Return the words in which a capital may mark a name.

    That leaves out quoted words (such as those on a sign), the first word of each sentence, and small words like "of".
    """
    inner_words = []
    for sentence in re.split(r"[.!?:]\s", _QUOTED.sub("", prompt)):
        inner_words += [word for word in _WORD.findall(sentence)[1:] if word.lower() not in _SMALL_WORDS]
    return inner_words
