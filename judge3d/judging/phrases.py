"""An English prompt's objects, attributes and relations, by rule, so that every judge gets the same questions."""

import re
from itertools import groupby

MAX_PARTS = 12
_DETERMINERS = frozenset("a an the its his her their some several two three four five six seven eight nine ten".split())  # noqa: SIM905
_COUNTS = _DETERMINERS - {"a", "an", "the", "its", "his", "her", "their", "some"}
_LINKS = frozenset(
    """about above across against along alongside amid amidst among around at atop before behind below beneath beside
    between by down from in inside into like near next off on onto out outside over past through to toward towards under
    underneath up upon with within without is are while that which as""".split()  # noqa: SIM905
)
_PLACES = re.compile(r"\b(?:on top|in front|(?:to|at|in) the (?:left|right|centre|center|middle|edge|side|top)) of\b")
_STYLE = re.compile(r"^an? (?:zoomed out )?(?:dslr |3d )?(?:photo|picture|image|model|render(?:ing)?) of ")


def parts_of(prompt: str) -> dict[str, str]:
    """Each part's text, with its kind. They help to see what failed, and take no part in the score."""
    text = _STYLE.sub("", prompt.lower())
    words = re.findall(r"[^\W_]+(?:['\u2019_-][^\W_]+)*|,", _PLACES.sub(lambda m: m[0].replace(" ", "_"), text))
    if not _DETERMINERS.union(_LINKS).intersection(words) and len(words) > 4:  # not English, it seems
        return {}
    runs = [(linking, [word for word, _ in run]) for linking, run in groupby(_marked(words), lambda pair: pair[1])]
    parts: dict[str, str] = {}
    subject = ""
    for place, (linking, run) in enumerate(runs):
        if linking:
            link = " ".join(word for word in run if word not in (",", "and", "is", "are", "while", "that", "which"))
            target = _thing(runs[place + 1][1])[0] if place + 1 < len(runs) else ""
            if link and subject:
                parts[f"{subject} {link.replace('_', ' ')} {target}".strip()] = "relation" if target else "attribute"
            continue
        thing, attributes = _thing(run)
        parts |= {thing: "object"} | dict.fromkeys(attributes, "attribute")
        # "with a hat" and "on a mat" go on about the same subject; "and a dog" starts another.
        subject = thing if not subject or runs[place - 1][1][-1] in ("and", ",") else subject
    parts.pop("", None)
    return dict(list(parts.items())[:MAX_PARTS])


def _marked(words: list[str]) -> list[tuple[str, bool]]:
    """Each word, and whether it links two noun phrases."""
    marked: list[tuple[str, bool]] = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        before, after_link = marked[-1] if marked else ("", True)
        opens = following in _DETERMINERS or following in _LINKS or "_" in following
        in_phrase = not after_link and before not in _DETERMINERS and before != "of"
        verb = re.search(r"(ing|ed)$|^(made|stuck|built|hung|set|sewn|cut)$", word) and len(word) > 2
        verb = (verb and in_phrase and opens and word not in ("ring", "bed")) or (verb and before in ("is", "are"))
        verb = (
            verb or (in_phrase and following in _DETERMINERS and word != "of") or (word == "made" and following == "of")
        )
        joins = word in ("and", ",") and (opens or following in ("", "and") or after_link)
        marked.append((word, bool(word in _LINKS or "_" in word or verb or joins or (word == "of" and after_link))))
    return marked


def _thing(phrase: list[str]) -> tuple[str, list[str]]:
    """A noun phrase without its modifiers, and with each in turn."""
    words = [word for word in phrase if word not in (",", "and")]
    determiner = words.pop(0) if words and words[0] in _DETERMINERS else ""
    head = words.index("of") - 1 if "of" in words[1:] else len(words) - 1
    noun = " ".join(words[head:])

    def named(text: str) -> str:
        singular = (
            determiner and determiner not in _COUNTS and not (determiner not in ("a", "an") and noun.endswith("s"))
        )
        return f"{'an' if text[:1] in 'aeiou' else 'a'} {text}" if singular and text else text

    modifiers = [*([determiner] if determiner in _COUNTS else []), *words[: max(head, 0)]]
    return named(noun), [named(f"{modifier} {noun}") for modifier in modifiers]
