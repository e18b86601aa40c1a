"""The links to assets' pages. A link says which asset it means, so it still does after a rerun or a join."""

from collections import Counter
from collections.abc import Sequence

from judge3d.core.digests import digest_json
from judge3d.core.records import Sample
from judge3d.core.text import words

_READABLE_LENGTH = 40
_DIGEST_LENGTH = 10


def asset_links(samples: Sequence[Sample]) -> list[str]:
    """Return each sample's link, such as "ours/a-red-fox/seed0-1a2b3c4d5e".

    The words are for people, and the digest tells apart names that differ only in case, symbols or their ends. A
    prompt's group and id count only where two prompts are otherwise the same, so regrouping a suite breaks no link.
    """
    identities = [_identity(sample) for sample in samples]
    counts = Counter(identities)
    links = []
    for sample, identity in zip(samples, identities, strict=True):
        tie_breakers = [sample.prompt.group, sample.prompt.id] if counts[identity] > 1 else []
        digest = digest_json([*identity, *tie_breakers])[:_DIGEST_LENGTH]
        parts = [_readable(name) for name in (sample.method, sample.prompt.name, sample.name)]
        links.append(f"{'/'.join(filter(None, parts))}-{digest}".lstrip("-"))
    return links


def _identity(sample: Sample) -> tuple[str, ...]:
    prompt = sample.prompt
    return sample.method, prompt.name, prompt.text, prompt.picture.digest if prompt.picture else "", sample.name


def _readable(name: str) -> str:
    """Return the start of a name, in characters that no mail or chat program changes in a link."""
    return "-".join(word for word in words(name) if word.isascii())[:_READABLE_LENGTH].rstrip("-")
