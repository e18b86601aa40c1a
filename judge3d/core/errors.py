"""The three kinds of failure: the run's, the generator's and the evaluator's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class RunError(Exception):
    """Bad input, settings or set-up. The run stops, and the message gives the remedy."""


class ModelUnavailable(RunError):
    """A model's files cannot be had."""


class SampleError(Exception):
    """Concerns one sample; the run goes on."""


class InvalidAsset(SampleError):
    """The generator's fault: an empty or corrupt file. It counts against the method."""


class Unscorable(SampleError):
    """The evaluator's fault. The sample gets this reason and no score."""


def nearest(word: str, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {choice.casefold(): choice for choice in valid}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def unknown(kind: str, word: str, valid: Iterable[str]) -> str:
    """A message for a mistyped name, with the nearest valid one."""
    choices = list(valid)
    match = nearest(word, choices)
    hint = f" Did you mean {match!r}?" if match else ""
    return f"unknown {kind} {word!r}.{hint} Choose from: {', '.join(choices)}."


def choose(kind: str, names: Sequence[str], valid: Sequence[str]) -> set[str]:
    """The valid names that the user asked for, in any letter case, or all of them."""
    known = list(dict.fromkeys(valid))
    chosen = set()
    for name in names:
        matches = [name] if name in known else [other for other in known if other.casefold() == name.casefold()]
        if not matches:
            raise RunError(f"--{kind}: {unknown(kind, name, known)}")
        chosen.update(matches)
    return chosen or set(known)


def brief(error: BaseException | str) -> str:
    """The first line of another library's error."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else "no message" if isinstance(error, str) else type(error).__name__


@dataclass(frozen=True)
class Failure:
    """Stands in place of a value that could not be computed for one sample, and says why."""

    reason: str
