"""Digests, by which cache keys and signatures know their inputs."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from numbers import Real

from judge3d.core.errors import RunError

Fingerprint = Mapping[str, str | int]
"""Everything that can change the output of a model or a renderer. It is known without loading any weights."""

NO_FINGERPRINT: Fingerprint = {"fingerprint": "none", "cache": "never"}
"""What a cache key and a signature hold for a user's model or metric that states no fingerprint."""

SHORT = 12
"""How many characters of a digest a signature shows."""


def lacks_fingerprint(value: object) -> bool:
    """Return whether a value in a cache key or a signature stands for something that states no fingerprint."""
    return isinstance(value, Mapping) and value.get("cache") == NO_FINGERPRINT["cache"]


def stated_fingerprint(stated: object, owner: str) -> Fingerprint:
    """Return the `fingerprint` of a user's model or metric, which is text or a mapping, as one field of text."""
    items = stated if isinstance(stated, Mapping) else {"": stated}
    if not all(isinstance(value, str | Real) for value in items.values()):
        raise RunError(f"the fingerprint of {owner} must be text, a number, or a dictionary of texts and numbers.")
    text = ";".join(f"{key}={value}".removeprefix("=") for key, value in sorted(items.items()))
    return {"fingerprint": " ".join(text.split())}


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_json(value: object) -> str:
    return digest_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def counted_digest(items: Sequence[object]) -> str:
    """Return how a signature names a set, such as `300@4f2a9c01b7de`: its size, and a digest of its members."""
    return f"{len(items)}@{digest_json(items)[:SHORT]}"
