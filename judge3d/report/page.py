"""report.html, which opens from disk and fetches nothing, and the files for a paper beside it."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from judge3d import __version__
from judge3d.report import charts, exports
from judge3d.report.agreement import correlations_table, pairwise_table
from judge3d.report.contents import Contents
from judge3d.report.gallery import gallery_data
from judge3d.report.leaderboard import cell, heading, headlines, leaderboard, legend
from judge3d.report.methods import methods_paragraph, scope
from judge3d.report.standings import standings
from judge3d.report.tables import comparisons_table, guidance_table
from judge3d.report.templates import PALETTE, render_page
from judge3d.report.verdict import verdict
from judge3d.results.summary import AVERAGE

PAGE = "report.html"
_SCRIPTS = ("elements.js", "sphere.js", "asset.js", "gallery.js")
_TABLES = ("leaderboard.tex", "leaderboard.md", "leaderboard.csv", "comparisons.csv", "methods.txt")


def is_report_file(name: str) -> bool:
    return name == PAGE or name.startswith("paper/")


def report_file_names(metrics: Sequence[str]) -> list[str]:
    """All that a run with these metrics may write."""
    drawn = (f"{name}.svg" for name in ("radar", AVERAGE, "consensus", *headlines(metrics)))
    return [PAGE, *(f"paper/{name}" for name in (*_TABLES, *drawn))]


def report_files(contents: Contents) -> dict[str, bytes]:
    summary = contents.summary
    boards = leaderboard(summary) if summary else []
    tournaments = [standings(tournament) for tournament in contents.tournaments]
    methods = [line.method for line in boards[0].lines] if boards else []
    methods = list(
        dict.fromkeys([*methods, *(rated.method for own in tournaments for one in own for rated in one.rated)])
    )
    colours = {method: PALETTE[place % len(PALETTE)] for place, method in enumerate(sorted(methods))}
    drawn = charts.of_leaderboard(boards, colours)
    elo = {
        f"elo-{number}": charts.of_standing(standing, colours)
        for number, standing in enumerate((one for own in tournaments for one in own), 1)
    }
    paper = {"methods.txt": methods_paragraph(contents) + "\n"} | {f"{n}.svg": svg for n, svg in (drawn | elo).items()}
    if boards:
        paper |= {
            "leaderboard.tex": exports.latex(boards, scope(summary)),
            "leaderboard.md": exports.markdown(boards),
            "leaderboard.csv": exports.spreadsheet(boards),
        }
    if summary.get("comparisons"):
        paper["comparisons.csv"] = exports.pairs_spreadsheet(summary["comparisons"])
    script = "\n".join(files(__package__).joinpath("static", name).read_text("utf-8") for name in _SCRIPTS)
    page = render_page(
        "judge3d.report",
        "page.html",
        contents=contents,
        version=summary.get("judge3d", __version__),
        boards=boards,
        verdict=verdict(summary, boards) if boards else [],
        legend=legend(boards),
        colours=colours,
        charts=drawn,
        elo=iter(elo.values()),
        tournaments=list(zip(contents.tournaments, tournaments, strict=True)),
        pairs=comparisons_table(summary.get("comparisons", []), ["group", "metric"]),
        guidance=guidance_table(summary.get("guidance", [])),
        agreements=[
            (own, [correlations_table(own["correlations"], own["kind"]), pairwise_table(own["pairwise"])])
            for own in contents.validations
        ],
        gallery=gallery_data(contents, boards, colours) if boards else None,
        paper=paper,
        cell=cell,
        heading=heading,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    written = {PAGE: page} | {f"paper/{name}": text for name, text in paper.items()}
    return {name: text.encode(errors="replace") for name, text in written.items()}
