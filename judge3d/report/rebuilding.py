"""A report from stored results."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge3d.core.digests import digest_json
from judge3d.core.errors import RunError
from judge3d.core.settings import Names, as_list
from judge3d.core.text import file_name
from judge3d.io.outputs import OutputFolder
from judge3d.report import PAGE, Contents, is_report_file, report_files
from judge3d.results.attachments import FOLDER, attachments_of, replacing_attachments
from judge3d.results.joining import Written, join_runs, rows_of_records
from judge3d.results.stored import read_json, read_records, scores_digest, validations_in
from judge3d.results.summary import summarise

MAX_EMBEDDED_BYTES = 100 * 2**20
_WRITERS = ("run", "compare", "rank")


def make_report(runs: Names, out: str | Path | None = None) -> dict[str, Any]:
    """Rebuild one folder's report in place, or write one for several. An `out` that ends in .html is a single file."""
    roots = list({path.resolve(): path for path in (Path(run).expanduser() for run in as_list(runs))}.values())
    if not roots:
        raise RunError("name at least one run folder.")
    contents = _read(roots)
    place = Path(out).expanduser() if out else roots[0] if len(roots) == 1 else _default_out(roots)
    if place.suffix.lower() in (".html", ".htm"):
        page = report_files(replace(contents, embedded=_embedded(contents)))[PAGE]
        OutputFolder(place.parent, "one-file").write({place.name: page}, keep=lambda name: True)
    else:
        writer = next((own for own in _WRITERS if (place / f".judge3d-{own}.json").exists()), "report")
        in_place = [place.resolve()] == [root.resolve() for root in roots]
        if not in_place and (writer != "report" or (place / "summary.json").exists()):
            raise RunError(f"{place} holds results with a report of their own. Name another folder with --out.")
        output, files = OutputFolder(place, writer), report_files(contents)
        output.check(files)
        with replacing_attachments(place, contents.attachments):
            output.write(files, keep=lambda name: not is_report_file(name))
        place /= PAGE
    shown = {key: contents.summary.get(key, []) for key in ("results", "comparisons", "counts", "guidance")}
    return {
        "report": str(place),
        "runs": list(map(str, roots)),
        "signatures": contents.summary.get("signatures", {}),
        **shown,
    }


def _read(roots: list[Path]) -> Contents:
    runs, tournaments, validations = [], [], []
    for root in roots:
        if (root / "ratings.json").is_file():
            tournaments.append(read_json(root / "ratings.json"))
        if (root / "validation.json").is_file():
            validations.append(read_json(root / "validation.json"))
        if (root / "summary.json").is_file() or not any(
            (root / n).is_file() for n in ("ratings.json", "validation.json")
        ):
            runs.append(Written(root, *read_records(root)))
    if not runs:
        return Contents(
            ", ".join(root.resolve().name for root in roots), tournaments=tournaments, validations=validations
        )
    summary, records = (_summary_of(runs[0]), runs[0].records) if len(runs) == 1 else join_runs(runs)
    validations += [
        own for run in runs for own in validations_in(run.root, scores_digest(run.root)) if own not in validations
    ]
    attached = {
        name: next((path for run in runs if (path := run.root / FOLDER / name).is_file()), None)
        for name in attachments_of(records)
    }
    return Contents(summary["suite"].rpartition("/")[0], summary, records, attached, tournaments, validations)


def _summary_of(run: Written) -> dict[str, Any]:
    """Ranks and intervals are worked out again from the scores, so a report follows today's rules for every run."""
    return run.summary | summarise(rows_of_records(run.records), run.summary["signatures"], run.summary["suite"])


def _embedded(contents: Contents) -> dict[str, str]:
    pictures = {name: path for name, path in contents.attachments.items() if path and name.endswith(".jpg")}
    if (size := sum(path.stat().st_size for path in pictures.values())) > MAX_EMBEDDED_BYTES:
        raise RunError(
            f"the pictures take {size / 2**20:,.0f} MB, and one file holds up to {MAX_EMBEDDED_BYTES // 2**20}. "
            "Name a folder with --out."
        )
    return {
        name: "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()
        for name, path in pictures.items()
    }


def _default_out(roots: list[Path]) -> Path:
    names = file_name("+".join(root.resolve().name for root in roots))
    return Path("runs") / f"report-{names}-{digest_json([str(root.resolve()) for root in roots])[:8]}"
