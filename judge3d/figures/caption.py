"""A figure's caption, which says what is shown and how it was chosen."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from judge3d.core.protocols import Look
from judge3d.core.records import Prompt, Status
from judge3d.core.text import in_words
from judge3d.figures.cells import NOT_DRAWN, Cell
from judge3d.figures.rows import score_phrase
from judge3d.figures.samples import FIRST, RANKS, Scores
from judge3d.report.latex import in_latex

_LOOKS = {"lit": "lit", "unlit": "in its plain colours", "clay": "as clay", "normal": "as a normal map"}
_GAPS = {
    Status.MISSING: '"Missing" means that the method delivered no asset.',
    Status.INVALID: '"Invalid" means that the method delivered an empty or corrupt file.',
    NOT_DRAWN: '"Not drawn" means that we could not read the file, which is not a failure of the method.',
}
_WIDEST_COLUMN = 4.2 * 72
"""A wider figure spans both columns of a paper that has two."""


def groups_sentence(prompts: Iterable[Prompt]) -> str:
    groups = list(dict.fromkeys(prompt.group for prompt in prompts))
    return f"The prompts are from the {'group' if len(groups) == 1 else 'groups'} {in_words(groups)}."


def views_sentences(looks: Sequence[Look], viewpoints: int, turns: Mapping[str, float]) -> list[str]:
    how = in_words([_LOOKS[look] for look in looks])
    sides = f", from {viewpoints} sides" if viewpoints > 1 else ""
    sentences = [f"Each asset is scaled to fit and shown {how}{sides}."]
    if turned := [f"{method} by {degrees % 360:g}°" for method, degrees in turns.items() if degrees % 360]:
        sentences.append(f"We turned the assets of {in_words(turned)} about the vertical axis.")
    return sentences


def samples_sentences(cells: Sequence[Cell], rule: str, scores: Scores) -> list[str]:
    """Return which sample is shown, if any cell had several to choose from."""
    counts = sorted({cell.shown.among for cell in cells})
    if counts == [1]:
        return []
    among = str(counts[0]) if len(counts) == 1 else f"up to {counts[-1]}"
    if rule in RANKS:
        return [f"Each cell shows the {rule} of {among} samples by {score_phrase(scores)}, which is named below it."]
    names = {cell.shown.record.sample.name for cell in cells if cell.shown.among > 1}
    if rule != FIRST:
        return [f"Of {among} samples for each cell, the one named {rule} is shown."]
    name = f" ({names.pop()})" if len(names) == 1 else ""
    return [f"Each cell shows the first of {among} samples{name}, whatever its score."]


def selections_sentences(rules: Mapping[str, str], labels: Mapping[str, str]) -> list[str]:
    """Return how the assets of the methods with these labels had been selected before the run, if they had."""
    methods_by_rule: dict[str, list[str]] = {}
    for method, label in labels.items():
        if method in rules:
            methods_by_rule.setdefault(rules[method], []).append(label)
    return [
        f"The assets of {in_words(methods)} were selected beforehand, as {rule}."
        for rule, methods in methods_by_rule.items()
    ]


def scores_sentence(scores: Scores) -> str:
    return f"The number below an asset is {score_phrase(scores)}, for which {scores.column.better} is better."


def exceptions_sentences(cells: Sequence[Cell], labels: Mapping[str, str]) -> list[str]:
    """Return what explains each cell that is not a plain drawing of its asset."""
    sentences = [sentence for status, sentence in _GAPS.items() if any(cell.status == status for cell in cells)]
    drawn = [(labels[cell.shown.record.sample.method], cell.drawing) for cell in cells if cell.drawing]
    if own := dict.fromkeys(method for method, drawing in drawn if drawing.is_pre_rendered):
        sentences.append(f"The pictures of {in_words(own)} are the method's own renders.")
    if any(drawing.is_unlit for _, drawing in drawn):
        sentences.append('"Unlit" marks an asset in its plain colours, since a map of its material could not be read.')
    if cut := dict.fromkeys(method for method, drawing in drawn if drawing.is_cut):
        sentences.append(f"Far-off pieces or ground are cropped from some pictures of {in_words(cut)}.")
    return sentences


def latex_figure(caption: str, picture: Path, width: float) -> str:
    """Return a float that holds the picture at the size for which it was made. `width` is in points."""
    environment = "figure*" if width > _WIDEST_COLUMN else "figure"
    label = re.sub(r"[^A-Za-z0-9]+", "-", picture.stem).strip("-") or "comparison"
    lines = [
        r"% Needs \usepackage{graphicx}.",
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\includegraphics[width={width:.2f}bp]{{{picture.name}}}",
        rf"\caption{{{in_latex(caption)}}}",
        rf"\label{{fig:{label}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"
