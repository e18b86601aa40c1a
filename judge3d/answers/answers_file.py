"""The answers file: JSON Lines, a line for each rater, trial and criterion. A later line corrects an earlier one."""

import json
import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from judge3d.answers.trial import Trial
from judge3d.core.errors import RunError
from judge3d.core.text import name_key
from judge3d.io.atomic import naming
from judge3d.io.documents.grids import Grid
from judge3d.io.documents.json_tables import grid_of
from judge3d.io.documents.text import read_text
from judge3d.io.documents.trees import parse_json

FORMAT = 1
MAX_FAILED_CHECKS = 1 / 3
_MAX_BYTES = 2**30
_START = '{"format": '
_TEXTS = ("trial", "mode", "rater", "criterion", "question")
_NOT_DATA = ("format", "trial", "mode", "question", "seconds", "time")
log = logging.getLogger(__name__)


def holds_answers(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return {"format", *_TEXTS} <= set(json.loads(file.readline(2**16)).keys())
    except (OSError, ValueError, AttributeError, RecursionError):
        return False


def read_answers(path: Path, keep_inattentive: bool) -> tuple[Grid, list[dict[str, Any]]]:
    """Each rater's last answers as a table, and how each rater did in the attention checks."""
    latest = {_slot(answer): (answer, place) for answer, place in _answers(path)}
    checks = {(rater, trial) for (rater, trial, _), (answer, _) in latest.items() if "passed" in answer}
    failed = {(rater, trial) for (rater, trial, _), (answer, _) in latest.items() if answer.get("passed") is False}
    taken, failures = (Counter(rater for rater, _ in trials) for trials in (checks, failed))
    left_out = {rater for rater in taken if failures[rater] > MAX_FAILED_CHECKS * taken[rater] and not keep_inattentive}
    rows = [
        ({key: str(value or "") for key, value in answer.items() if key not in _NOT_DATA}, place)
        for (rater, _, _), (answer, place) in latest.items()
        if "passed" not in answer and rater not in left_out
    ]
    if left_out and not rows:
        raise RunError(f"{path}: every rater failed the attention checks. --keep-inattentive uses their answers.")
    attention = [
        {"rater": rater, "checks": taken[rater], "failed": failures[rater], "left_out": rater in left_out}
        for rater in sorted(taken)
    ]
    return grid_of(rows, path), attention


class AnswerFile:
    def __init__(self, path: Path, mode: str, criteria: Mapping[str, str]) -> None:
        self.path, self.mode, self.criteria = path, mode, criteria
        self._writing = threading.Lock()
        self._answered: set[tuple[str, str, str]] = set()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Holds the file for this process, and takes up the answers that are in it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=0):
                self._take_up()
                yield
        except Timeout as error:
            raise RunError(f"another `judge3d rate` writes to {self.path}. Several people can use its page.") from error

    def has(self, rater: str, trial: Trial) -> bool:
        return all((name_key(rater), trial.id, criterion) in self._answered for criterion in self.criteria)

    def add(self, rater: str, trial: Trial, choices: Mapping[str, int], seconds: float) -> None:
        """Returns once the answers are on disk."""
        answers = [
            {"format": FORMAT, "trial": trial.id, "mode": self.mode, "rater": rater, "criterion": criterion}
            | _outcome(trial, choices[criterion])
            | {"question": question, "seconds": round(seconds, 1), "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
            for criterion, question in self.criteria.items()
        ]
        with self._writing:
            self._append("".join(json.dumps(answer) + "\n" for answer in answers).encode())
            self._answered.update(map(_slot, answers))

    def _append(self, lines: bytes) -> None:
        with naming(self.path), self.path.open("a+b") as file:
            # After a crash or a full disk, the last line may lack its end.
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
            file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
            file.flush()
            os.fsync(file.fileno())

    def _take_up(self) -> None:
        for answer, place in _answers(self.path) if self.path.exists() and self.path.stat().st_size else ():
            if answer["mode"] != self.mode:
                raise RunError(f"{self.path} holds answers of --mode {answer['mode']}. Name another file with --out.")
            if self.criteria.get(answer["criterion"], answer["question"]) != answer["question"]:
                raise RunError(f"{place}: {answer['criterion']!r} was another question then. Give it another name.")
            self._answered.add(_slot(answer))
        self.path.open("ab").close()


def _outcome(trial: Trial, choice: int) -> dict[str, Any]:
    if trial.expected:
        return {"passed": choice == trial.expected}
    first = trial.samples[0]
    fields: dict[str, Any] = {"prompt": first.prompt, "prompt_id": first.id, "group": first.group}
    for sample, side in zip(trial.samples, ("_a", "_b") if len(trial.samples) > 1 else ("",), strict=True):
        fields |= {f"method{side}": sample.method, f"sample{side}": sample.sample, f"digest{side}": sample.digest}
    if len(trial.samples) == 1:
        return fields | {"rating": choice}
    return fields | {"winner": [*(sample.method for sample in trial.samples), "tie"][choice - 1]}


def _slot(answer: Mapping[str, Any]) -> tuple[str, str, str]:
    return name_key(answer["rater"]), answer["trial"], answer["criterion"]


def _answers(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    for number, line in enumerate(read_text(path, _MAX_BYTES).split("\n"), 1):
        place = f"{path}, line {number}"
        if not line.strip():
            continue
        try:
            answer = parse_json(line, path, number)
        except RunError:
            # A line that a crash cut short was never confirmed to its rater, who is asked again.
            if line.startswith(_START[: len(line)]) and not line.rstrip().endswith("}"):
                log.warning("%s is cut short, and is not used.", place)
                continue
            answer = None
        if not isinstance(answer, dict) or not all(isinstance(answer.get(key), str) for key in _TEXTS):
            raise RunError(f"{place} is not an answer as `judge3d rate` writes it. The file is left alone.")
        if answer.get("format") != str(FORMAT):
            raise RunError(f"{place}: this judge3d reads answers of format {FORMAT} only. Upgrade it.")
        yield answer, place
