"""Tests of `rank --dimensions` on simulated voters, and of the LaTeX that `rank` writes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import write

import judge3d
from benchmarks.accuracy.dimensions import DISPUTED, SHARED, Study, simulate
from judge3d.tournament.dimensions import fit_dimensions
from judge3d.tournament.elo import ELO_A_LOG_ODDS


def saved(votes):
    rows = [(vote.rater, vote.prompt, vote.first, vote.second, "a" if vote.share else "b") for vote in votes]
    columns = ["rater", "prompt", "method_a", "method_b", "winner"]
    return write("votes.csv", pd.DataFrame(rows, columns=columns).to_csv(index=False))


def test_two_opposed_groups_are_told_apart(cli):
    votes, minority = simulate(Study(raters=20, votes=80, disputed=1, minority=0.4), np.random.default_rng(0))
    shown = cli("rank", saved(votes), "--dimensions", 2, "--out", "out").out
    result = judge3d.rank(saved(votes[::-1]), dimensions=2)
    model = result["dimensions"]["overall"]
    assert (model["beats_one"], model["held_out"]) == (True, "prompts")
    assert set(model["groups"][1]["raters"]) == minority
    for group, truth in zip(model["groups"], (SHARED + DISPUTED, SHARED - DISPUTED), strict=True):
        strengths = [(group["elo"][f"m{method}"] - 1000) / ELO_A_LOG_ODDS for method in range(5)]
        assert strengths == pytest.approx(truth, abs=0.45)
    assert np.mean(list(model["weights"].values()), axis=0) == pytest.approx([1, 0], abs=1e-3)
    assert result["ratings"] == judge3d.rank("votes.csv")["ratings"]

    judge3d.make_report("out")
    for text in (shown, Path("out/report.html").read_text(), Path("out/paper/ratings.tex").read_text()):
        assert "2 dimensions beat one" in text
        assert f"{model['fits'][0]['gain']:.4f}" in text
        assert "group b (8)" in text.lower()


def test_exactly_opposite_orders_need_two_dimensions_and_no_third():
    votes, _ = simulate(Study(raters=16, votes=60, shared=0, disputed=1.5), np.random.default_rng(0))
    two, three = fit_dimensions(votes, 3)["fits"]
    assert two["beats_one"]
    assert three["gain"] == pytest.approx(two["gain"], rel=0.2)


@pytest.mark.parametrize(
    "study",
    [Study(), Study(careless=0.3, sharpness=0.6, votes=100), Study(own_prompts=True), Study(named_prompts=False)],
)
def test_one_taste_raises_no_alarm(study):
    model = fit_dimensions(simulate(study, np.random.default_rng(0))[0], 2)
    assert (model["beats_one"], model["groups"]) == (False, [])
    assert model["fits"][0]["gain"] < 0.005


@pytest.mark.parametrize(
    ("raters", "dimensions", "message"),
    [
        ([""] * 8, 2, "must name their raters"),
        ("aabbccaa", 2, "needs 4 raters, and these votes have 3"),
        ("abcdefgh", 2, "2 votes or more from each rater"),
        ("aabbccdd", 3, "2 methods can differ in at most 2 dimensions"),
        ("aabbccdd", 0, "from 1 to 4"),
    ],
)
def test_votes_that_cannot_be_fitted_get_a_message(cli, raters, dimensions, message):
    rows = "".join(f"{rater},p{number},x,y,x\n" for number, rater in enumerate(raters))
    result = cli(
        "rank", write("votes.csv", "rater,prompt,method_a,method_b,winner\n" + rows), "--dimensions", dimensions
    )
    assert result.status == 2
    assert message in result.err


def test_the_latex_table_has_each_rating_and_keeps_names_as_text(cli):
    name = r"\input{x}_50%"
    votes = write(
        "votes.csv", "method_a,method_b,winner,criterion\n" + f"{name},base,a,R&D\n" * 3 + f"{name},base,b,R&D"
    )
    rating = judge3d.rank(votes, "out", anchor="base")["ratings"]["R&D"][name]
    latex = Path("out/paper/ratings.tex").read_text()
    elo = f"{rating['elo']:.0f} {{[}}{rating['low']:.0f}, {rating['high']:.0f}{{]}}"
    assert rf"\textbackslash{{}}input\{{x\}}\_50\% & {elo} & 4 & 75\% \\" in latex
    assert r"base & 1000 anchor & 4 & 25\% \\" in latex
    assert r"\caption{Elo ratings on R\&D." in latex

    write("out/paper/ratings.tex", "edited")
    assert "the LaTeX table are not written" in cli("rank", votes, "--out", "out").err
    assert Path("out/paper/ratings.tex").read_text() == "edited"
