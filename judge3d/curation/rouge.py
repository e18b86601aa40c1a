"""ROUGE-L F1 between many prompts at once.

The F1 of two prompts is twice the length of their longest common subsequence (LCS) of words, over their total length.
"""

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
    """Split a prompt into the words that ROUGE-L compares.

    English is split as the rouge-score package splits it, which breaks a borrowed word such as "piñata" at its accent.
    Text in other scripts, or any text with `whole_words`, is split into whole words. In a script that has no spaces,
    each character is a word.
    """
    text = unicodedata.normalize("NFC", text)
    if not whole_words and not _BEYOND_LATIN_1.search(text):
        ascii_words = _ASCII_WORD.findall(text.lower())
        if ascii_words:
            return ascii_words
    return list(_ANY_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


class Rouge:
    """A set of prompts, prepared so that ROUGE-L between any of them is quick to compute.

    Each prompt becomes a string with one character for each word, because the compiled LCS is fastest on strings.
    `lengths` has the number of words in each prompt, and has shape (prompts,).
    """

    def __init__(self, texts: Sequence[str]) -> None:
        # In Czech or Turkish only some prompts have a letter beyond Latin-1, but all must be split in the same way.
        whole_words = any(_FURTHER_LATIN.search(unicodedata.normalize("NFC", text)) for text in texts)
        tokenised = [tokens(text, whole_words) for text in texts]
        vocabulary = Counter(word for words in tokenised for word in words)
        if len(vocabulary) > sys.maxunicode:
            raise RunError(f"these prompts have more than the limit of {sys.maxunicode:,} different words.")
        # The first 256 characters are looked up fastest, so they go to the commonest words.
        characters = {word: chr(rank) for rank, (word, _) in enumerate(vocabulary.most_common())}
        self._strings = np.array(["".join([characters[word] for word in words]) for words in tokenised], dtype=object)
        self.lengths = np.array([len(words) for words in tokenised])

    def between(self, rows: Indices, columns: Indices) -> Floats:
        """Return ROUGE-L F1 between the prompts at two arrays of indices, with shape (len(rows), len(columns))."""
        lcs_lengths = cdist(
            self._strings[rows].tolist(),
            self._strings[columns].tolist(),
            scorer=LCSseq.similarity,
            dtype=np.uint16,
            workers=-1 if len(rows) > 1 else 1,
        )
        # The operations are in rouge-score's order, so that a value at a threshold is rounded to the same side of it.
        precision = lcs_lengths / self.lengths[rows, None].clip(1)
        recall = lcs_lengths / self.lengths[columns].clip(1)
        return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-300))
