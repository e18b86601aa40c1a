"""Telling why a model could not be loaded or run, from the errors of torch, transformers and the Hub's library.

Those libraries wrap one another's errors, and have no class for most causes. So their messages are searched.
"""

import re
from collections.abc import Iterator

from judge3d.core.errors import brief

_OUT_OF_MEMORY = re.compile(
    "MemoryError|out of memory|can't allocate memory|cannot allocate memory|bad_alloc|_ALLOC_FAILED"
    "|not enough memory|paging file is too small"  # These two are Windows's.
    "|offload_folder|offload the whole model",  # accelerate has found no room on any device.
    re.IGNORECASE,
)
_MISSING_PACKAGE = re.compile(
    r"No module named '([\w-]+)|requires the ([\w-]+) library|Missing optional dependencies: ([\w-]+)"
    r"|pip install (?:-U |--upgrade )?['\"]?(?!transformers|git\+)(\w[\w-]*)"
)
_REMEDY_BY_WORDING = {
    "no space left|not enough space on the disk|disk quota exceeded": (
        "the disk is full. Free some space, or set HF_HOME to a folder on another disk."
    ),
    "trust_remote_code": (
        "it needs code from its own repository, which judge3d never runs. Choose a version that was converted for "
        "transformers, whose name often ends in -hf."
    ),
    "does not recognize this architecture": (
        "the installed transformers does not know its architecture. Try `pip install --upgrade transformers`."
    ),
    "Unrecognized configuration class": "it is the wrong kind of model for this role. Choose another.",
    "GatedRepoError": (
        "its owners restrict access to it. Accept their terms on the Hugging Face Hub, and run `hf auth login`."
    ),
    "SafetensorError|UnpicklingError|PytorchStreamReader|JSONDecodeError": (
        "one of its files is damaged or incomplete. Download it again, and use Git LFS if you clone it."
    ),
}
_HUB_FAULT = re.compile(r"^(huggingface_hub|httpx|httpcore)|^builtins\.(Connection|Timeout)", re.MULTILINE)


def is_out_of_memory(error: BaseException) -> bool:
    return bool(_OUT_OF_MEMORY.search(_full_text(error)))


def known_cause(error: BaseException) -> str | None:
    """Return why a model's files could not be used, followed by the remedy, or None if the cause is not a known one."""
    text = _full_text(error)
    for wording, remedy in _REMEDY_BY_WORDING.items():
        if re.search(wording, text, re.IGNORECASE):
            return remedy
    if missing := _MISSING_PACKAGE.search(text):
        package = next(name for name in missing.groups() if name).lower()
        return f"it needs the package {package}, which is missing or too old. Install it beside judge3d."
    for cause in _chain(error):
        if isinstance(cause, PermissionError) and cause.filename:
            return f"{brief(cause)}. Change that file's permissions, or set HF_HOME to a folder of your own."
    return None


def comes_from_hub(error: BaseException) -> bool:
    """Return whether the Hugging Face Hub refused a request or could not be reached."""
    return bool(_HUB_FAULT.search(_full_text(error)))


def _full_text(error: BaseException) -> str:
    """Return the class and the message of an error and of each error behind it. Each starts a new line."""
    return "\n".join(f"{type(cause).__module__}.{type(cause).__name__}: {cause}" for cause in _chain(error))


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen = set()
    cause: BaseException | None = error
    while cause is not None and id(cause) not in seen:
        seen.add(id(cause))
        yield cause
        cause = cause.__cause__ or cause.__context__
