"""Ratings from votes, and the choice of pairs."""

import json
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pytest
from builders import write
from scipy.optimize import minimize
from scipy.special import expit

import judge3d
from judge3d.tournament.elo import ELO_A_LOG_ODDS, Rules, Vote, ratings_of
from judge3d.tournament.pairing import least_certain, opening


def elos(result, criterion="overall"):
    return {method: rating["elo"] for method, rating in result["ratings"][criterion].items()}


def table(*rows):
    return write("votes.csv", "\n".join(["method_a,method_b,winner", *rows]))


@pytest.mark.parametrize(
    "rows",
    [
        ["ours,base,1"] * 9 + ["ours,base,-1"],
        ["ours,base,0", "ours,base,1", "ours,base,2"],
        ["ours,base,1", "ours,base,3"],
        ["B,ours,b", "ours,base,a"],
        ["B,A,a", "B,A,b"],
    ],
)
def test_an_ambiguous_vote_code_is_refused(cli, rows):
    result = cli("rank", table(*rows))
    assert (result.status, "votes.csv, line 2" in result.err, "winner's name" in result.err) == (2, True, True)


def test_gpteval3ds_sign_holds_under_its_own_column_names(cli):
    ratings = elos(cli("rank", write("a.csv", "m1,m2,result\n" + "ours,base,-1\n" * 9 + "ours,base,1"), "--json").json)
    assert ratings["ours"] > ratings["base"]


def test_the_baseball_table(cli, data):
    arguments = ("rank", data / "human/textbook/baseball.csv", "--anchor", "baltimore", "--json")
    expected = {"Milwaukee": 1.581, "Detroit": 1.436, "Toronto": 1.294, "New York": 1.248, "Boston": 1.108}
    expected |= {"Cleveland": 0.684, "Baltimore": 0}
    for flags, tolerance in ((["--no-prior"], 5e-4), ([], 0.01)):
        found = {team: (elo - 1000) / ELO_A_LOG_ODDS for team, elo in elos(cli(*arguments, *flags).json).items()}
        assert (list(found), found) == (list(expected), pytest.approx(expected, abs=tolerance))


@pytest.mark.parametrize("clustered", [False, True])
def test_known_ratings_are_recovered_with_95_percent_coverage(clustered):
    rng, methods, covered = np.random.default_rng(0), "abcde", []
    for _ in range(200):
        truth = rng.normal(0, 0.7, 5)
        votes = [
            Vote(methods[a], methods[b], won, f"prompt {prompt}" * clustered)
            for prompt in range(30)
            for a, b in combinations(range(5), 2)
            # A judge that answers alike in both orders gives two votes that are worth one.
            for won in [float(rng.random() < expit(truth[a] - truth[b]))] * (1 + clustered)
        ]
        ratings = ratings_of(votes, Rules(), {})
        true = dict(zip(methods, 1000 + ELO_A_LOG_ODDS * (truth - truth.mean()), strict=True))
        covered += [ratings[method]["low"] <= true[method] <= ratings[method]["high"] for method in methods]
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) <= 0.97


def test_gpteval3ds_file_gives_the_minimum_of_its_objective():
    rng, methods = np.random.default_rng(1), ["dreamfusion", "x", "y"]
    games = [
        {"m1": a, "m2": b, "result": int(rng.choice([-1, -1, 0, 1]))} for a, b in list(combinations(methods, 2)) * 9
    ]

    def loss(free):
        score = dict(zip(methods, [1000, *free], strict=True))
        sides = [(g["m1"], g["m2"]) for g in games if g["result"] <= 0] + [
            (g["m2"], g["m1"]) for g in games if g["result"] >= 0
        ]
        return sum(np.log1p(10 ** ((score[loser] - score[winner]) / 400)) for winner, loser in sides)

    write("t/comparisons.json", json.dumps({"0": games}))
    write("t/config.json", json.dumps({"criteria": [["[0] Overall", ""]]}))
    result = judge3d.rank("t", "out", prior=False)
    best = minimize(loss, [1000, 1000], method="Nelder-Mead", options={"xatol": 1e-4, "fatol": 1e-12}).x
    assert elos(result, "[0] Overall") == pytest.approx(dict(zip(methods, [1000, *best], strict=True)), abs=0.01)
    assert dict(json.loads(Path("out/scores.json").read_text())["0"]["ranking"]) == elos(result, "[0] Overall")


def test_tie_rules_the_win_matrix_and_online_elo():
    votes = table("a,b,a", "a,b,A", "B,a,b", "a,b,tie", "b,a,tie")
    for rule, odds in (("half", 3 / 2), ("both", 4 / 3)):
        result = judge3d.rank(votes, ties=rule, prior=False, anchor="b")
        assert elos(result) == pytest.approx({"a": 1000 + 400 * np.log10(odds), "b": 1000})
    assert result["wins"]["overall"]["a"] == {"b": {"wins": 2, "ties": 2, "losses": 1}}
    change = 32 / (1 + 10 ** (-32 / 400))
    online = judge3d.rank(table("a,b,a", "a,b,b"), online=True)
    assert elos(online) == pytest.approx({"b": 1484 + change, "a": 1516 - change})


def test_an_unbeaten_method_is_finite_only_with_the_prior(cli):
    votes = table(*["a,b,a"] * 10, "b,c,b", "b,c,c")
    best = cli("rank", votes, "--json").json["ratings"]["overall"]["a"]
    assert 1000 < best["low"] < best["elo"] < best["high"] < 2500
    assert "never lost to another: a; b, c" in cli("rank", votes, "--no-prior").err
    assert "1. a" in cli("rank", votes).out


def test_a_graph_in_pieces_names_them(cli):
    result = cli("rank", table("a,b,a", "c,d,d", "d,e,tie"))
    assert (result.status, "a, b; c, d, e" in result.err) == (2, True)


def test_a_new_method_is_placed_among_frozen_ratings(cli):
    config = write("config.json", json.dumps({"scores": [{"old": 1100.5, "older": 900, "absent": 700}]}))
    result = cli("rank", table(*["new,Old,new"] * 3, "new,old,old"), "--frozen", config, "--no-prior", "--json")
    assert elos(result.json) == {
        "new": pytest.approx(1100.5 + 400 * np.log10(3)),
        "old": 1100.5,
        "older": 900,
        "absent": 700,
    }
    assert "another judge" in result.err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "method,prompt,rating\na,b,3", "holds no votes"),
        ("a.csv", "a,b,winner\nx,x,tie", "no vote between two"),
        ("a.json", '{"0": [{"m1": "a", "m2": "b", "result": 2}]}', "item 1: expected"),
    ],
)
def test_a_bad_file_is_named(cli, name, content, message):
    assert message in cli("rank", write(name, content)).err


def test_pairing_links_everyone_and_then_prefers_the_close_pair():
    pairs, free = list(combinations(range(4), 2)), np.full(4, np.nan)
    assert opening(pairs, free) == [(0, 1), (0, 2), (0, 3)]
    strengths = np.array([-3, 0, 0.1, 3])
    wins = 20 * expit(strengths[:, None] - strengths) * (1 - np.eye(4))
    assert list(islice(least_certain(wins, free, pairs, lambda pair: True), 3)) == [(1, 2)] * 3
    assert list(least_certain(wins, free, pairs, lambda pair: False)) == []
