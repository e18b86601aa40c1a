"""Making a figure from a run folder, as `judge3d figure` does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from judge3d.core.arguments import Names, as_list, split_list
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.errors import RunError, SampleError
from judge3d.core.notices import warn_of
from judge3d.core.protocols import Look
from judge3d.core.records import Prompt
from judge3d.figures import caption, options
from judge3d.figures.cells import NOT_DRAWN, Cell, cell_of, input_picture
from judge3d.figures.drawing import Camerawork, Viewpoint
from judge3d.figures.fonts import Fonts
from judge3d.figures.fronts import turns_towards_pictures
from judge3d.figures.layout import PRINT_DPI, lay_out
from judge3d.figures.lengths import in_centimetres, width_in_points
from judge3d.figures.rows import RANDOM, Rows, at_random, by_name, by_rank
from judge3d.figures.samples import FIRST, RANKS, Scores, Shown, choose_samples
from judge3d.figures.typesetting import Line, Page, shortened
from judge3d.figures.upright import check_up_axes, stood_upright
from judge3d.io.outputs import OutputFolder
from judge3d.results.stored import StoredRun, read_run

_CORNERS = {"text": "Prompt", "pictures": "Input", "none": "Asset"}
_TALLEST_CM = 22
"""A taller figure leaves no room for its caption on a page of A4 or letter paper."""


class FigureCell(TypedDict):
    """One cell of a figure. `status` is "ok", "missing", "invalid" or "not drawn"."""

    method: str
    sample: str
    path: str | None
    status: str
    reason: str


class FigureRow(TypedDict):
    """One row of a figure. `rank` is "best", "median" or "worst" if the row was chosen by a score."""

    prompt: str
    group: str
    rank: str | None
    cells: list[FigureCell]


class FigureResult(TypedDict):
    """What `make_figure` returns. `dpi` is the resolution at which the assets are printed."""

    figure: str
    caption: str
    caption_file: str
    latex_file: str
    width_cm: float
    height_cm: float
    dpi: int
    rows: list[FigureRow]


def make_figure(
    run: str | Path,
    out: str | Path | None = None,
    *,
    prompt: Names = None,
    pick: Names = None,
    rows: int | None = None,
    seed: int = 0,
    by: str | None = None,
    of: str | None = None,
    sample: str = FIRST,
    method: Names = None,
    label: Names | Mapping[str, str] = None,
    group: Names = None,
    look: Names = None,
    azimuth: options.Angles = 30,
    elevation: float = 15,
    turn: Names | Mapping[str, float] = None,
    up: Names | Mapping[str, str] = None,
    scores: bool = False,
    width: str = "6.875in",
    dpi: int = 600,
    transparent: bool = False,
    font: Names = None,
    font_size: float = 9,
    assets: str | Path | None = None,
    progress: Progress = no_progress,
) -> FigureResult:
    """Draw a run's assets for a paper, with prompts down and methods across, and write a caption beside the figure.

    Args:
        run: A run folder.
        out: A name that ends in .pdf or .png. The default is paper/figure.pdf in the run folder.
        prompt: The texts or ids of the prompts to show, in order.
        pick: Otherwise "random", which is the default, or any of "best", "median" and "worst".
        rows: How many rows each pick gives. The default is 5 at random, and 1 for each of the others.
        seed: The seed of the random pick.
        by: The score that says what is best. The default is the one by which the leaderboard is sorted.
        of: The method whose score ranks the prompts. The default is the mean over the methods shown.
        sample: Which of a method's several samples is shown: "first", "best", "median", "worst", or a sample's name.
        method: The methods to show, in order. The default is all of them.
        label: What the figure and its caption call some of the methods, such as {"ours_v2": "Ours"}.
        group: The groups of prompts to choose from.
        look: Any of "lit", "clay", "normal" and "unlit". The default is lit and clay.
        azimuth: One or several sides from which to see each asset, in degrees from its front.
        elevation: How many degrees the camera is above the horizon.
        turn: The degrees by which to turn each of some methods' assets about the up axis, such as {"ours": 90}.
            If the prompts are pictures, the default shows the side that they show.
        up: The up axis of all methods, or of some, such as {"ours": "z"}. The default is the run's. If the run
            had no need to check it, the same check is made now.
        scores: Whether each asset's score is printed below it.
        width: The figure's width, in cm, mm, in or TeX's pt.
        dpi: The resolution of a PNG.
        transparent: Whether the background is transparent, and not white.
        font: The names or the files of fonts for the labels, in order of preference.
        font_size: The size of the labels, in points.
        assets: Where the run's assets are now, if they have moved.
        progress: Is called with each task's title and size, and returns a function that is told of each step.

    Returns:
        The path of the `figure`, its `caption`, the files that hold the caption, its size, and what its `rows` show.

    Raises:
        RunError: An option is wrong, or an asset to be shown has moved or changed since it was scored.

    Example:
        >>> judge3d.make_figure("results", "range.pdf", pick="best,median,worst", width="8.3cm")["figure"]
        'range.pdf'
    """
    stored = read_run(Path(run).expanduser(), Path(assets).expanduser() if assets else None)
    target = options.target_of(out, stored.root)
    caption_file, latex_file = options.caption_files(target)
    output = OutputFolder(target.parent, "figure")
    output.check([target.name, caption_file.name, latex_file.name])
    options.require_within("dpi", dpi, PRINT_DPI, 2400)
    options.require_within("font-size", font_size, 5, 48)
    methods = options.methods_of(stored, method)
    labels = options.labels_of(stored, methods, label)
    axes = options.up_axes_of(stored, up)
    looks, viewpoints = options.looks_of(look), options.viewpoints_of(azimuth, elevation)
    # A method that is given another up axis no longer stands as it did when its front was found.
    fronts = turns_towards_pictures(record for record in stored.samples if record.sample.method not in axes)
    turns = {name: degrees for name, degrees in (fronts | options.turns_of(stored, turn)).items() if name in methods}

    # Choose the samples and the rows.
    picks = [name.lower() for name in split_list(pick)]
    is_ranked = picks not in ([], [RANDOM])
    sample = sample.lower() if sample.lower() in (FIRST, *RANKS) else sample
    uses_scores = is_ranked or scores or sample in RANKS
    _refuse_idle_options(prompt, picks, rows, by=by and not uses_scores, of=of and not is_ranked)
    ranking = Scores(stored, options.column_of(stored, by) if uses_scores else None)
    shown = choose_samples(options.records_of(stored, methods, group), sample, ranking)
    if as_list(prompt):
        chosen = by_name(list(shown), as_list(prompt))
    elif is_ranked:
        chosen = by_rank(shown, picks, rows, ranking, _ranking_methods(stored, of, labels))
    else:
        chosen = at_random(list(shown), rows, seed)

    # Check whatever can stop the figure, and only then draw.
    kind = next(iter(shown)).kind
    frames = len(looks) * len(viewpoints)
    layout = lay_out(
        width_in_points(width), font_size, len(methods), frames, has_pictures=kind == "pictures", has_ranks=is_ranked
    )
    lines = [
        _line(stored, row, rank, {name: shown[row][name] for name in methods}, axes)
        for row, rank in chosen.ranks.items()
    ]
    fonts = Fonts(as_list(font))
    fonts.require(map(shortened, [*labels.values(), *_texts_in(lines, with_samples=sample in RANKS)]))
    lines = _upright(stored, lines, axes, progress)
    lines = _drawn(lines, looks, viewpoints, turns, progress)
    lines = [_with_notes(line, ranking if scores else None, names_samples=sample in RANKS) for line in lines]

    cells = [cell for line in lines for cell in line.cells]
    sentences = [
        "Qualitative comparison." if len(methods) > 1 else f"Assets of {labels[methods[0]]}.",
        *([caption.groups_sentence(shown)] if as_list(group) else []),
        chosen.sentence,
        *caption.samples_sentences(cells, sample, ranking),
        *caption.selections_sentences(stored.selections, labels),
        *caption.views_sentences(looks, len(viewpoints), {labels[name]: turns[name] for name in turns}),
        *([caption.scores_sentence(ranking)] if scores else []),
        *caption.exceptions_sentences(cells, labels),
    ]
    text = " ".join(sentences)
    page = Page(_CORNERS[kind], list(labels.values()), lines, layout, fonts, transparent)
    is_pdf = target.suffix.lower() == ".pdf"
    written = {
        target.name: page.pdf() if is_pdf else page.png(dpi),
        caption_file.name: f"{text}\n".encode(errors="replace"),
        latex_file.name: caption.latex_figure(text, target, layout.width).encode(errors="replace"),
    }
    output.write(written, keep=lambda name: True)
    height = in_centimetres(page.height)
    if height > _TALLEST_CM:
        warn_of("The figure may not fit on a page", [f"It is {height:.0f} cm tall. Show fewer rows or more views."])
    return {
        "figure": str(target),
        "caption": text,
        "caption_file": str(caption_file),
        "latex_file": str(latex_file),
        "width_cm": round(in_centimetres(layout.width), 2),
        "height_cm": round(height, 1),
        "dpi": round(layout.dpi if is_pdf else min(layout.dpi, dpi)),
        "rows": _described(chosen, lines),
    }


def _refuse_idle_options(prompt: Names, picks: Sequence[str], rows: int | None, *, by: object, of: object) -> None:
    """Raise RunError for an option that would have no effect, since the user would believe that it had."""
    if as_list(prompt) and (picks or rows is not None):
        raise RunError("--prompt names the rows, so leave out --pick and --rows.")
    if by:
        raise RunError("--by names a score, and nothing here uses one. Add --pick best,median,worst, or --scores.")
    if of:
        raise RunError("--of says whose score ranks the prompts. Add --pick best,median,worst.")


def _ranking_methods(run: StoredRun, of: str | None, shown: Mapping[str, str]) -> Mapping[str, str]:
    if of is None:
        return shown
    named = options.methods_of(run, of, "of")
    if len(named) != 1 or named[0] not in shown:
        raise RunError(f"--of takes one of the methods that are shown: {', '.join(shown)}.")
    return {named[0]: shown[named[0]]}


def _line(run: StoredRun, prompt: Prompt, rank: str, shown: Mapping[str, Shown], axes: Mapping[str, str]) -> Line:
    label = prompt.text if prompt.picture else prompt.name
    pictured = next(record for record in run.samples if record.sample.prompt == prompt)
    cells = [cell_of(run, cell, axes.get(method)) for method, cell in shown.items()]
    return Line(rank, label, input_picture(run, pictured), cells, [])


def _texts_in(lines: Sequence[Line], *, with_samples: bool) -> list[str]:
    names = [cell.shown.record.sample.name for line in lines for cell in line.cells] if with_samples else []
    return [*(line.prompt for line in lines), *names]


def _upright(run: StoredRun, lines: Sequence[Line], given: Mapping[str, str], progress: Progress) -> list[Line]:
    in_doubt = [cell for line in lines for cell in line.cells if cell.shown.record.sample.method not in given]
    axes = check_up_axes(run, in_doubt, progress)
    return [replace(line, cells=[stood_upright(cell, axes) for cell in line.cells]) for line in lines]


def _drawn(
    lines: Sequence[Line],
    looks: Sequence[Look],
    viewpoints: Sequence[Viewpoint],
    turns: Mapping[str, float],
    progress: Progress,
) -> list[Line]:
    camerawork = Camerawork()
    advance = progress("Drawing", sum(len(line.cells) for line in lines))

    def drawn(cell: Cell) -> Cell:
        turn = turns.get(cell.shown.record.sample.method, 0)
        sides = [replace(viewpoint, azimuth=viewpoint.azimuth - turn) for viewpoint in viewpoints]
        try:
            return replace(cell, drawing=camerawork.draw(cell.asset.load(), looks, sides)) if cell.asset else cell
        except SampleError as error:
            return cell.not_drawn(str(error))
        finally:
            advance(1)

    try:
        lines = [replace(line, cells=[drawn(cell) for cell in line.cells]) for line in lines]
    finally:
        camerawork.release()
    failed = [cell for line in lines for cell in line.cells if cell.status == NOT_DRAWN]
    warn_of("Not drawn", [f"{cell.shown.record.sample.label}: {cell.reason}" for cell in failed])
    return list(lines)


def _with_notes(line: Line, scores: Scores | None, *, names_samples: bool) -> Line:
    """Return the line with what is printed below each of its cells."""
    notes = []
    for cell in line.cells:
        sample = cell.shown.record.sample
        parts = [scores.text(sample)] if scores and cell.drawing else []
        if names_samples and cell.shown.among > 1:
            parts.append(sample.name)
        if cell.drawing and cell.drawing.is_unlit:
            parts.append("unlit")
        notes.append(", ".join(parts))
    return replace(line, notes=notes)


def _described(chosen: Rows, lines: Sequence[Line]) -> list[FigureRow]:
    def described(cell: Cell) -> FigureCell:
        sample = cell.shown.record.sample
        path = cell.asset.path if cell.asset else sample.path
        return {
            "method": sample.method,
            "sample": sample.name,
            "path": str(path) if path else None,
            "status": cell.status,
            "reason": cell.reason,
        }

    return [
        {"prompt": row.name, "group": row.group, "rank": line.rank or None, "cells": list(map(described, line.cells))}
        for row, line in zip(chosen.ranks, lines, strict=True)
    ]
