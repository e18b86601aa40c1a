"""Likely proper nouns in English prompts, by their capitals and by a list of famous ones."""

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
def _famous() -> frozenset[tuple[str, ...]]:
    lines = files("judge3d.curation").joinpath("names.txt").read_text("utf-8").splitlines()
    return frozenset(tuple(words(name)) for line in lines if not line.startswith("#") for name in line.split(","))


def proper_nouns(prompts: Sequence[str]) -> list[list[str]]:
    """For each prompt. Where most of them are in Title Case, capitals say nothing, and only the list is used."""
    inner = [_inner_words(prompt) for prompt in prompts]
    titled = sum(len(found) > 1 and all(word[0].isupper() for word in found) for found in inner)
    by_capitals = titled <= len(prompts) / 2 or len(prompts) < 3
    names = []
    for prompt, found in zip(prompts, inner, strict=True):
        # Not TV, DSLR or the T of T-shirt; but iPhone.
        capitalised = [word for word in found if by_capitals and not word.isupper() and word != word.lower()]
        known = set(words(" ".join(capitalised)))
        plain = words(prompt)
        runs = (tuple(plain[start : start + size]) for size in (3, 2, 1) for start in range(len(plain) - size + 1))
        listed = [" ".join(run) for run in runs if run in _famous() and not known.intersection(run)]
        names.append(list(dict.fromkeys(capitalised + listed)))
    return names


def _inner_words(prompt: str) -> list[str]:
    """Without quoted words, such as a sign's, or the first of a sentence."""
    sentences = re.split(r"[.!?:]\s", _QUOTED.sub("", prompt))
    return [word for sentence in sentences for word in _WORD.findall(sentence)[1:] if word.lower() not in _SMALL_WORDS]
