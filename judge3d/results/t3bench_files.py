"""T3Bench's own result and caption files, written and read."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from judge3d.core.errors import RunError
from judge3d.core.records import Row, Sample
from judge3d.core.text import file_name, one_line
from judge3d.io.documents.text import read_text
from judge3d.judging.replies import unquoted
from judge3d.results.summary import AVERAGED, prompt_means

log = logging.getLogger(__name__)
_SEPARATOR = re.compile(r"(?<!\\):")


def file_names(sample: Sample, metric: str) -> list[str]:
    """The files that a sample's row on this metric goes into."""
    if metric not in AVERAGED:
        return []
    name = file_name(f"{sample.method}_{sample.prompt.group}")
    return [f"result/{metric}/{name}.txt", *([f"outputs_caption/{name}.txt"] if metric == "alignment" else [])]


def t3bench_files(rows: Sequence[Row]) -> dict[str, str]:
    """Unscored prompts get no line."""
    by_file = defaultdict(list)
    for row in (row for row in rows if row.metric in AVERAGED):
        by_file[row.metric, *file_names(row.sample, row.metric)].append(row)
    files = {}
    for (metric, results, *captions), members in by_file.items():
        spell = (lambda score: f"{round(1 + score / 25, 2):g}") if metric == "alignment" else "{:.1f}".format
        files[results] = "".join(
            f"{spell(score)}\t\t{prompt.text}\n" for prompt, score in prompt_means(members).items()
        )
        for name in captions:
            files[name] = "".join(_caption_line(row) for row in members if "caption" in row.evidence)
    return files


def _caption_line(row: Row) -> str:
    prompt = row.sample.prompt.text.replace(":", r"\:")
    return f"{prompt}:{row.evidence['caption']}\n"


def read_captions(path: Path) -> list[tuple[str, str]]:
    """`prompt:caption` lines. The first colon divides them; one in the prompt is written `\\:`."""
    pairs: list[tuple[str, str]] = []
    for number, line in enumerate(map(one_line, read_text(path).split("\n")), 1):
        if not line or (line.startswith("# ") and ":" not in line) or (not pairs and line.lower() == "prompt:caption"):
            continue
        prompt, caption = [*_SEPARATOR.split(line, maxsplit=1), ""][:2]
        if not prompt.strip() or not unquoted(caption):
            raise RunError(f"{path}, line {number}: expected `prompt:caption`, and found {line[:80]!r}.")
        if ":" in caption:
            log.warning("%s, line %d: divided at the first colon. Write one in a prompt as \\:", path, number)
        pairs.append((prompt.replace(r"\:", ":").strip(), unquoted(caption)))
    if not pairs:
        raise RunError(f"{path} holds no `prompt:caption` lines.")
    return pairs
