"""Finding the word that names a prompt's main object, by the word lists of a rubric."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from judge3d.core.text import words

_PUNCTUATION = re.compile(r"[,;:.!?()]")
_COMMA = ","


@dataclass(frozen=True)
class MainObject:
    """The rules by which the last word of a prompt's first noun phrase is found.

    A word in `ends_at` ends the phrase. A word that matches `may_end_at` may end it or belong to it, and so may
    punctuation: compare "a dog wearing glasses" with "a wicker rocking chair". A word in `never` names no object.
    The answer about the main object makes up `weight` of the grade.
    """

    weight: float
    ends_at: frozenset[str]
    may_end_at: re.Pattern[str]
    never: frozenset[str]

    def candidates(self, prompt: str, graded_words: Collection[str]) -> list[str]:
        """Return those of `graded_words` that may name the main object, or all of them if the rules find none."""
        found: list[str] = []
        last_noun = ""
        previous = ""
        for word in _words_and_commas(prompt):
            # After "of", the phrase goes on: the main object of "a statue of a lion" may be either noun.
            if word in self.ends_at and previous != "of" and (found or last_noun):
                break
            if word == _COMMA or self.may_end_at.fullmatch(word):
                if last_noun:
                    found.append(last_noun)
                last_noun = ""
            elif word in graded_words and word not in self.never:
                last_noun = word
            previous = word
        if last_noun:
            found.append(last_noun)
        return found or list(graded_words)


def _words_and_commas(prompt: str) -> list[str]:
    return [word for clause in _PUNCTUATION.split(prompt) for word in (*words(clause), _COMMA)]
