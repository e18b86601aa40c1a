"""Readers that are installed on request."""

from importlib import import_module
from typing import Any

from judge3d.core.errors import Unscorable


def optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise Unscorable(f'this needs the {extra} extra; in the clone, run `pip install ".[{extra}]"`') from error
