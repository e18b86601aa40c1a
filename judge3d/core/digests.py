"""Digests for cache keys, and signatures for people."""

import hashlib
import json
import re
from collections.abc import Mapping

Fingerprint = Mapping[str, str | int]
"""All that can change a part's output, known without loading its weights."""

SHORT = 12


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_json(value: object) -> str:
    return digest_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def signature(fields: Mapping[str, str | int | Fingerprint]) -> str:
    """One line that names all that shaped a score. Scores compare only where it is equal."""

    def spell(value: str | int | Fingerprint) -> str:
        if isinstance(value, Mapping):
            return ",".join(f"{key}={item}" for key, item in value.items())
        return str(value)

    return "|".join(f"{key}:{spell(value)}" for key, value in fields.items())


def read_signature(text: str) -> dict[str, str]:
    """Its fields, and the items of a fingerprint as `field.item`. Of two fields with one name, the first counts."""
    fields: dict[str, str] = {}
    for name, _, value in (field.partition(":") for field in text.split("|") if field):
        fields.setdefault(name, value)
        for key, item in re.findall(r"(?:^|,)(\w+)=([^,]*)", value):
            fields.setdefault(f"{name}.{key}", item)
    return fields
