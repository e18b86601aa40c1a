"""Making a report from stored results, with no model and no asset."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge3d.core.arguments import Names, as_list
from judge3d.core.digests import digest_json
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.text import file_name, in_words
from judge3d.io.outputs import OutputFolder
from judge3d.report.contents import Contents
from judge3d.report.page import PAGE, is_report_file, report_files
from judge3d.results.attachments import FOLDER, attachments_of, replacing_attachments
from judge3d.results.joining import join_runs, joined_names, run_labels
from judge3d.results.stored import StoredRun, read_json, read_run, scores_digest, validations_in
from judge3d.results.summary import Summary, SummaryJson, summarise

MAX_EMBEDDED_BYTES = 100 * 2**20
_PICTURE_TYPES = {".jpg": "image/jpeg", ".webp": "image/webp"}
_COMMANDS_WITH_REPORTS = ("run", "compare", "rank")
_VALIDATION_COPY = re.compile(r"validation-\d+\.html")
_Validation = Mapping[str, Any]


class ReportResult(SummaryJson):
    """What `make_report` returns: the path of the `report`, the `runs` in it, and their summary."""

    report: str
    runs: list[str]


def make_report(runs: Names, out: str | Path | None = None) -> ReportResult:
    """Rebuild a folder's report in place, or write one report for several folders, as `judge3d report` does.

    Args:
        runs: One or several folders of runs, tournaments or validations.
        out: A folder, or a name that ends in .html for a single file with the pictures inside it. The default is the
            run's own folder, or for several runs a new folder in runs/.

    Returns:
        The path of the `report`, and the `signatures`, `results`, `comparisons` and `counts` of the runs together.

    Raises:
        RunError: A folder holds no results, or the runs were measured in different ways or on different prompts.

    Example:
        >>> judge3d.make_report(["results", "shapes"], out="both.html")["report"]
        'both.html'
    """
    paths = [Path(run).expanduser() for run in as_list(runs)]
    roots = list({path.resolve(): path for path in paths}.values())
    if not roots:
        raise RunError("name at least one run folder.")
    contents = _read(roots)
    target = Path(out).expanduser() if out else _default_target(roots)
    if target.suffix.lower() in (".html", ".htm"):
        unlinked = [{**validation, "page": None} for validation in contents.validations]
        page = report_files(replace(contents, validations=unlinked, embedded=_embedded_pictures(contents)))[PAGE]
        OutputFolder(target.parent, "one-file").write({target.name: page}, keep=lambda name: True)
        report = target
    else:
        _write_folder(target, roots, contents)
        report = target / PAGE
    _warn_of_lost_attachments(contents, roots)
    summary = contents.summary or Summary("", [], [], [], [])
    return {
        "report": str(report),
        "runs": [str(root) for root in roots],
        **summary.to_json(),
        "guidance": summary.guidance,
    }


def _write_folder(target: Path, roots: Sequence[Path], contents: Contents) -> None:
    writers = [command for command in _COMMANDS_WITH_REPORTS if (target / f".judge3d-{command}.json").exists()]
    is_in_place = [target.resolve()] == [root.resolve() for root in roots]
    if not is_in_place and (writers or (target / "summary.json").exists()):
        raise RunError(f"{target} holds results with a report of their own. Name another folder with --out.")
    output = OutputFolder(target, writers[0] if writers else "report")
    validations, copies = _linked_from(target, contents.validations)
    files = report_files(replace(contents, validations=validations)) | copies
    output.check(files)
    with replacing_attachments(target, contents.attachments):
        output.write(files, keep=lambda name: not is_report_file(name) and not _VALIDATION_COPY.fullmatch(name))


def _linked_from(target: Path, validations: Sequence[_Validation]) -> tuple[list[_Validation], dict[str, bytes]]:
    """Return the validations with each `page` as a link from `target`, and the pages that must be copied there.

    A page from elsewhere is copied, so that the folder stays whole when it is moved or sent.
    """
    linked: list[_Validation] = []
    copies: dict[str, bytes] = {}
    for validation in validations:
        page: Path | None = validation["page"]
        if page is None:
            link = None
        elif page.is_relative_to(target.resolve()):
            link = page.relative_to(target.resolve()).as_posix()
        else:
            link = f"validation-{len(copies) + 1}.html"
            copies[link] = page.read_bytes()
        linked.append({**validation, "page": link})
    return linked, copies


def _with_page(validation: _Validation, root: Path, page: str | None) -> _Validation:
    """Return a validation whose `page` is the whole path of its validation.html, or None if that is gone."""
    path = root.resolve() / page if page else None
    return {**validation, "page": path if path and path.is_file() else None}


def _warn_of_lost_attachments(contents: Contents, roots: Sequence[Path]) -> None:
    lost = {name for name, path in contents.attachments.items() if path is None}
    if not lost:
        return
    folders = in_words([str(root / FOLDER) for root in roots if (root / "summary.json").is_file()], "or")
    warn_of(
        f"The report lacks {len(lost):,} of its {len(contents.attachments):,} pictures and point clouds, which are no "
        f"longer in {folders}. Put them back, or run again to draw them. They belong to",
        [record.sample.label for record in contents.samples if lost.intersection(attachments_of([record]))],
        shown=3,
    )


def _read(roots: Sequence[Path]) -> Contents:
    runs = []
    tournaments = []
    validations = []
    for root in roots:
        has_ratings = (root / "ratings.json").is_file()
        has_validation = (root / "validation.json").is_file()
        if has_ratings:
            tournaments.append(read_json(root / "ratings.json"))
        if has_validation:
            validations.append(_with_page(read_json(root / "validation.json"), root, "validation.html"))
            if validations[-1].get("kind") == "jnd":
                raise RunError(f"{root} holds thresholds, which no report includes. Open its validation.html.")
        if (root / "summary.json").is_file() or not (has_ratings or has_validation):
            runs.append(read_run(root))
    if not runs:
        title = ", ".join(root.resolve().name for root in roots)
        return Contents(title, tournaments=tournaments, validations=validations)
    summary, records = (_summary_of(runs[0]), runs[0].samples) if len(runs) == 1 else join_runs(runs)
    for run in runs:
        for found in validations_in(run.root, scores_digest(run.root)):
            # A validation may be named beside its run, or be in two copies of one run.
            if not any({**known, "page": None} == {**found, "page": None} for known in validations):
                validations.append(_with_page(found, run.root, found.get("page")))
    attachments = {name: _find_attachment(name, runs) for name in attachments_of(records)}
    labels = run_labels([run.root for run in runs])
    joined = dict(zip(labels, joined_names(runs), strict=True)) if len(runs) > 1 else {}
    return Contents(summary.suite_name, summary, records, attachments, tournaments, validations, joined=joined)


def _summary_of(run: StoredRun) -> Summary:
    """Ranks and intervals are worked out again from the scores, so a report follows today's rules for every run."""
    summary = summarise(run.samples, run.metrics, run.suite, run.sets)
    return replace(summary, orientations=run.orientations, version=run.version)


def _find_attachment(name: str, runs: Sequence[StoredRun]) -> Path | None:
    candidates = [run.root / FOLDER / name for run in runs]
    return next((path for path in candidates if path.is_file()), None)


def _embedded_pictures(contents: Contents) -> dict[str, str]:
    pictures = {name: path for name, path in contents.attachments.items() if path and path.suffix in _PICTURE_TYPES}
    size = sum(path.stat().st_size for path in pictures.values())
    if size > MAX_EMBEDDED_BYTES:
        raise RunError(
            f"the pictures take {size / 2**20:,.0f} MB, and one file holds up to {MAX_EMBEDDED_BYTES // 2**20}. "
            "Name a folder with --out."
        )
    return {
        name: f"data:{_PICTURE_TYPES[path.suffix]};base64," + base64.b64encode(path.read_bytes()).decode()
        for name, path in pictures.items()
    }


def _default_target(roots: Sequence[Path]) -> Path:
    if len(roots) == 1:
        return roots[0]
    names = file_name("+".join(root.resolve().name for root in roots))
    return Path("runs") / f"report-{names}-{digest_json([str(root.resolve()) for root in roots])[:8]}"
