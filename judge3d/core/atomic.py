"""Writes that a crash cannot leave half done."""

import uuid
from pathlib import Path

TEMPORARY_PATTERN = ".judge3d-" + "[0-9a-f]" * 32 + ".tmp"


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".judge3d-{uuid.uuid4().hex}.tmp")
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
