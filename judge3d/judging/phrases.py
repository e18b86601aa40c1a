"""The objects, attributes and relations that an English prompt names.

They are found by fixed rules and not by a model, so that every judge gets the same questions.
"""

import re
from dataclasses import dataclass

MAX_PARTS = 12
_COUNTS = frozenset({"several", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"})
_DETERMINERS = _COUNTS | {"a", "an", "the", "its", "his", "her", "their", "some"}
_LINKS = frozenset(
    """about above across against along alongside amid amidst among around at atop before behind below beneath beside
    between by down from in inside into like near next off on onto out outside over past through to toward towards under
    underneath up upon with within without is are while that which as""".split()  # noqa: SIM905
)
_CONJUNCTIONS = ("and", ",")
_LEFT_OUT_OF_RELATIONS = (*_CONJUNCTIONS, "is", "are", "while", "that", "which")
_COMPOUND_PREPOSITION = re.compile(
    r"\b(?:on top|in front|(?:to|at|in) the (?:left|right|centre|center|middle|edge|side|top)) of\b"
)
_STYLE_PREFIX = re.compile(r"^an? (?:zoomed out )?(?:dslr |3d )?(?:photo|picture|image|model|render(?:ing)?) of ")
_WORD_OR_COMMA = re.compile(r"[^\W_]+(?:['\u2019_-][^\W_]+)*|,")
_PARTICIPLE = re.compile(r"(ing|ed)$|^(made|stuck|built|hung|set|sewn|cut)$")


@dataclass(frozen=True)
class _Phrase:
    """A run of words that is either a noun phrase, such as "a red cat", or a link, such as "sitting on"."""

    words: list[str]
    is_link: bool


def parts_of(prompt: str) -> dict[str, str]:
    """Map each part of a prompt to its kind, which is "object", "attribute" or "relation".

    For example, "a red cat on a mat" has the objects "a cat" and "a mat", the attribute "a red cat", and the relation
    "a cat on a mat". The parts help a user to see what failed, and do not affect the score.
    """
    words = _split_words(prompt)
    if not words:
        return {}
    has_english_words = any(word in _DETERMINERS or word in _LINKS for word in words)
    if len(words) > 4 and not has_english_words:
        return {}
    phrases = _split_phrases(words)
    parts: dict[str, str] = {}
    subject = ""
    for index, phrase in enumerate(phrases):
        if phrase.is_link:
            link = " ".join(word for word in phrase.words if word not in _LEFT_OUT_OF_RELATIONS).replace("_", " ")
            target = ""
            if index + 1 < len(phrases):
                target, _ = _object_and_attributes(phrases[index + 1].words)
            if link and subject:
                parts[f"{subject} {link} {target}".strip()] = "relation" if target else "attribute"
        else:
            object_name, attributes = _object_and_attributes(phrase.words)
            parts[object_name] = "object"
            for attribute in attributes:
                parts[attribute] = "attribute"
            # "With a hat" and "on a mat" go on about the same subject, but "and a dog" starts another.
            if not subject or phrases[index - 1].words[-1] in _CONJUNCTIONS:
                subject = object_name
    parts.pop("", None)
    return dict(list(parts.items())[:MAX_PARTS])


def _split_words(prompt: str) -> list[str]:
    """Return the prompt's words and commas. A preposition such as "on top of" becomes the one word "on_top_of"."""
    text = _STYLE_PREFIX.sub("", prompt.lower())
    text = _COMPOUND_PREPOSITION.sub(lambda match: match[0].replace(" ", "_"), text)
    return _WORD_OR_COMMA.findall(text)


def _split_phrases(words: list[str]) -> list[_Phrase]:
    """Group words into noun phrases and the links between them, which alternate."""
    phrases: list[_Phrase] = []
    previous = ""
    after_link = True
    for word, following in zip(words, [*words[1:], ""], strict=True):
        is_link = _is_link(word, previous, following, after_link)
        if phrases and phrases[-1].is_link == is_link:
            phrases[-1].words.append(word)
        else:
            phrases.append(_Phrase([word], is_link))
        previous = word
        after_link = is_link
    return phrases


def _is_link(word: str, previous: str, following: str, after_link: bool) -> bool:
    """Return whether `word` links two noun phrases. `after_link` says that no noun phrase is under way."""
    if word in _LINKS or "_" in word:
        return True
    if word == "of":
        return after_link
    if word in _CONJUNCTIONS and (after_link or _starts_phrase(following) or following in ("", "and")):
        return True
    return _is_verb(word, previous, following, after_link)


def _is_verb(word: str, previous: str, following: str, after_link: bool) -> bool:
    after_noun = not after_link and previous not in _DETERMINERS and previous != "of"
    if after_noun and following in _DETERMINERS:  # An example is "a cat wears a hat".
        return True
    if word == "made" and following == "of":
        return True
    if len(word) <= 2 or not _PARTICIPLE.search(word):
        return False
    if previous in ("is", "are"):
        return True
    return after_noun and _starts_phrase(following) and word not in ("ring", "bed")


def _starts_phrase(word: str) -> bool:
    return word in _DETERMINERS or word in _LINKS or "_" in word


def _object_and_attributes(phrase: list[str]) -> tuple[str, list[str]]:
    """Return a noun phrase without its modifiers, and then with each modifier in turn.

    For example, "a big red cat" gives "a cat", and the attributes "a big cat" and "a red cat".
    """
    words = [word for word in phrase if word not in _CONJUNCTIONS]
    determiner = ""
    if words and words[0] in _DETERMINERS:
        determiner = words.pop(0)
    # In "a tall glass of milk", the noun starts at the word before "of".
    noun_start = words.index("of") - 1 if "of" in words[1:] else len(words) - 1
    noun = " ".join(words[noun_start:])
    modifiers = words[: max(noun_start, 0)]
    if determiner in _COUNTS:
        modifiers.insert(0, determiner)
    attributes = [f"{modifier} {noun}" for modifier in modifiers]
    if not _is_singular(determiner, noun):
        return noun, attributes
    return _with_article(noun), [_with_article(attribute) for attribute in attributes]


def _is_singular(determiner: str, noun: str) -> bool:
    if determiner in ("a", "an"):
        return True
    if not determiner or determiner in _COUNTS:
        return False
    return not noun.endswith("s")


def _with_article(text: str) -> str:
    if not text:
        return text
    article = "an" if text[0] in "aeiou" else "a"
    return f"{article} {text}"
