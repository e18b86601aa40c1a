"""report.html, which opens from disk and fetches nothing, and the files for a paper beside it."""

import base64
import hashlib
from collections.abc import Sequence

from judge3d import __version__
from judge3d.core.columns import Column
from judge3d.core.text import file_name
from judge3d.metrics.average import AVERAGE
from judge3d.report import charts, exports
from judge3d.report.agreement import agreement_section
from judge3d.report.contents import Contents
from judge3d.report.cost_charts import chart_names, cost_charts
from judge3d.report.dimensions import dimension_tables
from judge3d.report.gallery import gallery_data, gallery_script
from judge3d.report.latex import paragraph_in_latex
from judge3d.report.leaderboard import Board, headlines, leaderboard, legend, meanings
from judge3d.report.methods import methods_paragraph
from judge3d.report.progress import progress_charts
from judge3d.report.sets import set_pairs_table, set_tables
from judge3d.report.standings import Standing, ratings_tables, standings
from judge3d.report.tables import comparisons_table, guidance_table
from judge3d.report.templates import PALETTE, render_page
from judge3d.report.trade_offs import trade_offs
from judge3d.report.verdict import verdict
from judge3d.results.summary import Summary

PAGE = "report.html"
_TABLES = ("leaderboard.tex", "leaderboard.md", "leaderboard.csv", "comparisons.csv", "methods.txt", "methods.tex")
_SET_TABLES = ("sets.csv", "set_comparisons.csv")


def is_report_file(name: str) -> bool:
    return name == PAGE or name.startswith("paper/")


def report_file_names(columns: Sequence[Column]) -> list[str]:
    """Return every file that the report of a run with these columns may write."""
    svgs = ["radar", AVERAGE.name, *chart_names(columns), *(file_name(column.name) for column in headlines(columns))]
    return [PAGE, *(f"paper/{name}" for name in _TABLES + _SET_TABLES), *(f"paper/{name}.svg" for name in svgs)]


def report_files(contents: Contents) -> dict[str, bytes]:
    """Return the page and the files for a paper, by their names."""
    summary = contents.summary
    boards = leaderboard(summary) if summary else []
    tournaments = [standings(tournament) for tournament in contents.tournaments]
    all_standings = [standing for tournament in tournaments for standing in tournament]
    colours = _colours(summary, all_standings)
    score_charts = charts.of_leaderboard(boards, colours)
    against_costs = cost_charts(summary, colours) if summary else {}
    progress = progress_charts(summary, contents.joined) if summary else []
    elo_charts = [charts.of_standing(standing, colours) for standing in all_standings]

    paragraph = methods_paragraph(contents)
    paper = {"methods.txt": paragraph + "\n", "methods.tex": paragraph_in_latex(paragraph)}
    paper |= {f"{name}.svg": svg for name, svg in (score_charts | against_costs).items()}
    paper |= {f"{chart.name}.svg": chart.svg for chart in progress}
    paper |= {f"elo-{number}.svg": svg for number, svg in enumerate(elo_charts, 1)}
    if summary:
        paper |= _paper_tables(summary, boards)
    if all_standings:
        paper["ratings.tex"] = _ratings_latex(contents)
    script = gallery_script()
    page = render_page(
        "judge3d.report",
        "page.html",
        contents=contents,
        summary=summary,
        version=summary.version if summary else __version__,
        boards=boards,
        verdict=verdict(summary, boards) if summary else [],
        trade_offs=trade_offs(summary) if summary else [],
        cost_charts=against_costs,
        progress=progress,
        legend=legend,
        meanings=meanings(column for board in boards for column in board.columns),
        colours=colours,
        charts=score_charts,
        elo=iter(elo_charts),
        tournaments=list(zip(contents.tournaments, tournaments, strict=True)),
        dimension_tables=dimension_tables,
        pairs=comparisons_table(summary.comparisons, ["group", "metric"], summary.columns, summary.unit)
        if summary
        else None,
        sets=set_tables(summary) if summary else [],
        set_pairs=set_pairs_table(summary) if summary else None,
        guidance=guidance_table(summary.guidance) if summary else None,
        agreements=[(result, *agreement_section(result)) for result in contents.validations],
        has_people=not all(result.get("simulated") for result in contents.validations),
        gallery=gallery_data(contents, summary, boards, colours) if summary else None,
        has_inputs=any(record.sample.prompt.picture for record in contents.samples),
        paper=paper,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    texts = {PAGE: page} | {f"paper/{name}": text for name, text in paper.items()}
    return {name: text.encode(errors="replace") for name, text in texts.items()}


def _colours(summary: Summary | None, all_standings: Sequence[Standing]) -> dict[str, str]:
    """Return each method's colour. It goes by the method's name, so it does not change with the method's rank."""
    methods = {entry["method"] for entry in summary.counts} if summary else set()
    methods |= {rated.method for standing in all_standings for rated in standing.rated}
    return {method: PALETTE[index % len(PALETTE)] for index, method in enumerate(sorted(methods))}


def _ratings_latex(contents: Contents) -> str:
    tables = []
    for tournament in contents.tournaments:
        tables += ratings_tables(tournament) + dimension_tables(tournament.get("dimensions", {}))
    return exports.latex_of_tables(tables, "judge3d-ratings")


def _paper_tables(summary: Summary, boards: Sequence[Board]) -> dict[str, str]:
    tables = {
        "leaderboard.tex": exports.latex(boards, summary, set_tables(summary)),
        "leaderboard.md": exports.markdown(boards, summary, set_tables(summary)),
    }
    if boards:
        tables["leaderboard.csv"] = exports.spreadsheet(boards)
    if summary.set_results:
        tables["sets.csv"] = exports.sets_spreadsheet(summary.set_results)
    if summary.set_comparisons:
        tables["set_comparisons.csv"] = exports.pairs_spreadsheet(summary.set_comparisons)
    if summary.comparisons:
        tables["comparisons.csv"] = exports.pairs_spreadsheet(summary.comparisons)
    return tables
