"""The text for a paper: its headings, its methods paragraph, and its LaTeX as pdfLaTeX compiles it."""

import json
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest
from builders import QUICK_RUN, RED, ball, pillar, write
from measured import run_of

import judge3d
from judge3d.core.columns import Column
from judge3d.core.registry import BUILT_IN_METRICS
from judge3d.report.latex import in_latex

NAMES = [
    r"a_b & 50% \input{x} #1 $2",
    "[v2] *best* ~ours^2",
    "β-Gaussian ≥ Δ -- 3\N{MULTIPLICATION SIGN}",
    "Zoë's café Dvořák ß",
    "猫 🐈 Жук",
    '<b>|"quoted"|',
]
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="pdflatex or pdftotext is not on PATH"
)


def compiled(body):
    """Return the text of a document with this body, which must compile and stay within the margins."""
    write(
        "paper.tex",
        "\n".join(
            [r"\documentclass{article}\usepackage{booktabs,graphicx}", r"\begin{document}", body, r"\end{document}"]
        ),
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Overfull \\hbox" not in result.stdout
    assert "Missing character" not in Path("paper.log").read_text("latin-1")
    text = subprocess.run(["pdftotext", "-raw", "paper.pdf", "-"], capture_output=True, check=True).stdout.decode()
    return " ".join(unicodedata.normalize("NFC", text).split())


def paragraph(folder):
    return Path(folder, "paper/methods.txt").read_text("utf-8")


@needs_latex
def test_every_tex_file_compiles_with_awkward_names(cli, fakes):
    prompts = [f"A red ball {number}" for number in range(4)]
    write(
        "suite.yaml",
        json.dumps(
            {
                "name": "R&D_toys 100%",
                "prompts": [{"prompt": text, "group": "[a]_#" if text[-1] < "2" else "b"} for text in prompts],
            }
        ),
    )
    rows = ["method,prompt,path"]
    for name in NAMES:
        cell = name.replace('"', '""')
        rows += [f'"{cell}",{text},{pillar("a.ply", RED)}' for text in prompts[name == NAMES[0] :]]
    for number, text in enumerate(prompts):
        pillar(f"truth/{text}.ply", RED, 10 + number)
    run = ("run", "--prompts", "suite.yaml", "--assets", write("list.csv", "\n".join(rows)), *QUICK_RUN, "--out", "run")
    options = ("--references", "truth", "--points", "64", "--emd-points", "16", "--normalize", "cube")
    assert cli(*run, *options, "--metrics", "quality,health,geometry,distances").status == 0
    votes = [
        {"prompt": "p", "left": left, "right": right, "winner": "left"}
        for left in NAMES
        for right in NAMES
        if left != right
    ]
    judge3d.rank(write("votes.jsonl", "\n".join(map(json.dumps, votes))), out="ranked")
    judge3d.make_figure("run", "figure.pdf", method=NAMES[:3], rows=1, width="12cm")

    files = sorted(Path().rglob("*.tex"))
    assert {file.name for file in files} == {"leaderboard.tex", "methods.tex", "ratings.tex", "figure-pdf.tex"}
    text = compiled("\n".join(rf"\input{{{file}}}\clearpage" for file in files))
    for shown in (
        "& 50%",
        "input{x} #1 $2",
        "[v2] *best*",
        "β-Gaussian ≥",
        "café",
        "[U+732B]",
        "R&D",
        "Non-manifold edges",
    ):
        assert shown in text
    assert "nonmanifold" not in text
    assert "No difference between the methods could be tested" in text  # A bare % would have cut the paragraph short.


@needs_latex
def test_every_character_of_the_common_scripts_compiles():
    characters = [chr(code) for code in (*range(32, 0x500), *range(0x1E00, 0x2300), 0x732B, 0x1F408)]
    assert "[U+0416]" in compiled("\n\n".join(rf"\textbf{{{in_latex(one)}}} {in_latex(one)}" for one in characters))


@pytest.mark.parametrize("entry", BUILT_IN_METRICS.values(), ids=BUILT_IN_METRICS)
def test_every_column_has_a_heading_in_words(entry):
    for column in entry.load().columns:
        assert not re.search(r"[_@]|^the |\b(iou|auc|dcd|emd|psnr|ssim|lpips|vqa|spl|clip)\b", column.heading)


def test_a_column_without_a_title_is_headed_by_its_name_in_words():
    column = Column("bad_faces", "lower")
    assert (column.heading, column.short_heading) == ("bad faces ↓", "bad_faces ↓")


def test_the_paragraph_claims_only_the_statistics_that_the_run_has():
    run_of("one", ours=[5])
    assert paragraph("one") == (
        "We used judge3d 0.1.0 to evaluate 1 method on 1 prompt. We report the height and width, from the metric "
        '"size" (version 1).\n'.replace("0.1.0", judge3d.__version__)
    )
    run_of("few", ours=[[1, 2], [3, 4]], base=[1, None])
    for sentence in (
        "Scores are averaged over each prompt's samples, of which there are 1 for base and 2 for ours.",
        "Some assets are missing or invalid: 1 of 2 for base.",
        "Missing and invalid assets count against a method in the height. They are left out of the means of width,",
        "there are too few prompts for confidence intervals. No difference between the methods could be tested",
    ):
        assert sentence in paragraph("few")
    heights = list(range(1, 9))
    run_of("many", ours=heights, base=heights[::-1], third=heights, has_prompts=False)
    assert '8 assets from the data set "assets-many" for each of 3 methods, without prompts.' in paragraph("many")
    assert "95% confidence intervals come from 2,000 bootstrap resamples" in paragraph("many")
    assert "Wilcoxon signed-rank test at the 5% level, with Holm's correction" in paragraph("many")


def test_the_average_is_described_as_itself_and_no_sentence_is_repeated(cli, fakes):
    ball("assets/ours/A red ball.ply", RED)
    cli("run", "--prompts", write("toys.txt", "A red ball"), "--assets", "assets", "--out", "run", *QUICK_RUN)
    sentences = paragraph("run").split(". ")
    assert sentences[0].endswith('1 method on 1 prompt from the suite "toys"')
    assert "The average is the mean of quality and alignment" in paragraph("run")
    assert len(sentences) == len(set(sentences))
