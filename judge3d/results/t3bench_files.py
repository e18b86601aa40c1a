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
from judge3d.metrics.base import Metric
from judge3d.results.means import prompt_means

log = logging.getLogger(__name__)
_SEPARATOR = re.compile(r"(?<!\\):")


def file_names(sample: Sample, metric: Metric) -> list[str]:
    """Return the files into which a sample's result on a metric goes: the scores, and then any captions."""
    if metric.t3bench_format is None:
        return []
    name = file_name(f"{sample.method}_{sample.prompt.group}")
    names = [f"result/{metric.name}/{name}.txt"]
    if metric.t3bench_format.has_captions:
        names.append(f"outputs_caption/{name}.txt")
    return names


def t3bench_files(rows: Sequence[Row], metrics: Sequence[Metric]) -> dict[str, str]:
    """Return the text of each file by its name. A prompt that is unscored gets no line."""
    files = {}
    for metric in metrics:
        if metric.t3bench_format is None:
            continue
        rows_by_files = defaultdict(list)
        for row in rows:
            if row.column == metric.name:
                rows_by_files[tuple(file_names(row.sample, metric))].append(row)
        format_score = metric.t3bench_format.format_score
        for (scores_file, *caption_files), members in rows_by_files.items():
            means = prompt_means(members)
            files[scores_file] = "".join(f"{format_score(mean)}\t\t{prompt.text}\n" for prompt, mean in means.items())
            for name in caption_files:
                files[name] = "".join(_caption_line(row) for row in members if "caption" in row.evidence)
    return files


def _caption_line(row: Row) -> str:
    prompt = row.sample.prompt.text.replace(":", r"\:")
    return f"{prompt}:{row.evidence['caption']}\n"


def read_captions(path: Path) -> list[tuple[str, str]]:
    """Read `prompt:caption` lines. The first colon divides them, so a colon in the prompt is written `\\:`."""
    pairs: list[tuple[str, str]] = []
    for number, line in enumerate(map(one_line, read_text(path).split("\n")), 1):
        is_comment = line.startswith("# ") and ":" not in line
        is_header = not pairs and line.lower() == "prompt:caption"
        if not line or is_comment or is_header:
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
