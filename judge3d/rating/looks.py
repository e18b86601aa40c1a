"""The looks in which a study shows its assets. They start each trial's id, so that every answer records them."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from judge3d.core.errors import RunError
from judge3d.core.protocols import Look, look_fields
from judge3d.results.records import SampleRecord

Looks = tuple[Look, ...]
_LIT_AND_CLAY: Looks = ("lit", "clay")
_LIT: Looks = ("lit",)
_UNLIT: Looks = ("unlit",)
log = logging.getLogger(__name__)


def trial_prefix(looks: Looks) -> str:
    """Return the start of a trial's id, such as "lit+clay/1:". A trial that is shown unlit has none."""
    fields = look_fields(*looks)
    return f"{fields['look']}:" if fields else ""


def looks_of_study(answers: Path, samples: Sequence[SampleRecord]) -> Looks:
    """Return the looks in which to show every asset. A study that has answers goes on with the looks that it had."""
    prefixes = _prefixes_in(answers)
    if not prefixes:
        if any(record.facts.get("representation") == "views" for record in samples):
            log.warning("No asset is shown as clay, because pre-rendered views have none and would stand out.")
            return _LIT
        return _LIT_AND_CLAY
    for looks in (_LIT_AND_CLAY, _LIT, _UNLIT):
        if prefixes == {trial_prefix(looks)}:
            if looks != _LIT_AND_CLAY:
                log.warning(
                    "The answers in %s were given on %s turntables alone, so the study goes on with those. "
                    "Name another file with --out to start a new study.",
                    answers,
                    looks[0],
                )
            return looks
    raise RunError(
        f"{answers} holds answers that were given on other pictures than this version of judge3d draws, and one file "
        "cannot mix them. Name another file with --out."
    )


def _prefixes_in(answers: Path) -> set[str]:
    """Return the prefixes of the trials in an answers file, which `AnswerFile.opened` has checked."""
    prefixes = set()
    for line in answers.read_bytes().splitlines():
        try:
            prefix, colon, _ = json.loads(line)["trial"].rpartition(":")
        except ValueError:  # The line is blank, or a crash cut it short.
            continue
        prefixes.add(prefix + colon)
    return prefixes
