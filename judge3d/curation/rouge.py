"""ROUGE-L F1 between many prompts: twice their longest common subsequence of words, over their total length."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from judge3d.core.errors import RunError
from judge3d.core.geometry import Floats, Indices

_ASCII_WORD = re.compile("[a-z0-9]+")
_BEYOND_LATIN_1 = regex.compile(r"(?![\x00-\xff\u0152\u0153])\p{L}")
_FURTHER_LATIN = regex.compile(r"(?![\x00-\xff\u0152\u0153])\p{Latin}")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_ANY_WORD = regex.compile(rf"[{_UNSPACED}\p{{So}}]\p{{M}}*|(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])+")


def tokens(text: str, whole_words: bool = False) -> list[str]:
    """As rouge-score splits English, even at the accent of a borrowed word; in other scripts, whole words.

    In a script without spaces, each character is a word.
    """
    text = unicodedata.normalize("NFC", text)
    english = [] if whole_words or _BEYOND_LATIN_1.search(text) else _ASCII_WORD.findall(text.lower())
    return english or list(_ANY_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


class Rouge:
    """Each prompt becomes a string with one character a word, which is what a compiled LCS is quick on."""

    def __init__(self, texts: Sequence[str]) -> None:
        # In Czech or Turkish only some prompts have such a letter, and all must be split alike.
        whole_words = any(_FURTHER_LATIN.search(unicodedata.normalize("NFC", text)) for text in texts)
        split = [tokens(text, whole_words) for text in texts]
        vocabulary = Counter(word for words in split for word in words)
        if len(vocabulary) > sys.maxunicode:
            raise RunError(f"these prompts have more than the limit of {sys.maxunicode:,} different words.")
        # The first 256 characters are looked up fastest, so they go to the commonest words.
        letters = {word: chr(rank) for rank, (word, _) in enumerate(vocabulary.most_common())}
        self._strings = np.array(["".join(map(letters.__getitem__, words)) for words in split], dtype=object)
        self.lengths = np.array(list(map(len, split)))

    def between(self, rows: Indices, columns: Indices) -> Floats:
        """(rows, columns). In rouge-score's order of operations, so that a value at a threshold falls on its side."""
        strings = self._strings[rows].tolist(), self._strings[columns].tolist()
        common = cdist(*strings, scorer=LCSseq.similarity, dtype=np.uint16, workers=-1 if len(rows) > 1 else 1)
        precision, recall = common / self.lengths[rows, None].clip(1), common / self.lengths[columns].clip(1)
        return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-300))
