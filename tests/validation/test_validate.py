"""Tests of `validate` on published data, and on made-up tables with known answers."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import PLAIN_FRAMES, QUICK_RUN, RED, ball, png, write
from PIL import Image
from scipy import stats

import judge3d
from judge3d.core.cameras import smooth, view_graph

# Four observers rate twelve units, with seven ratings missing. The table is the worked example in
# K. Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability".
KRIPPENDORFF_TABLE = """\
unit,A,B,C,D
1,1,1,,1
2,2,2,3,2
3,3,3,3,3
4,3,3,3,3
5,2,2,2,2
6,1,2,3,4
7,4,4,4,4
8,1,1,2,1
9,2,2,2,2
10,,5,5,5
11,,,1,1
12,,3,,
"""

# Four judges rate six targets. This is Table 2 of P. E. Shrout and J. L. Fleiss (1979), "Intraclass correlations:
# uses in assessing rater reliability", Psychological Bulletin 86(2), 420-428.
SHROUT_FLEISS_TABLE = """\
target,J1,J2,J3,J4
1,9,2,5,8
2,6,1,3,2
3,8,4,6,8
4,7,1,2,6
5,10,5,6,9
6,6,2,4,7
"""


def entry(result, section="correlations", **wanted):
    """Return the only entry of a section that has all the `wanted` fields."""
    matches = [candidate for candidate in result[section] if wanted.items() <= candidate.items()]
    assert len(matches) == 1
    return matches[0]


def simulated(prompts=30, methods=("a", "b", "c", "d"), seed=0):
    """Write scores.csv and people.csv, and return one table that holds both.

    The metric `sharp` follows the rating closely, `blunt` hardly follows it, and `brand` knows only the method.
    """
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([methods, range(prompts)], names=["method", "prompt"]).to_frame(index=False)
    skill = table["method"].map({method: 2.0 * rank for rank, method in enumerate(methods)})
    table["group"] = np.where(table["prompt"] % 2, "odd", "even")
    table["prompt"] = "Thing " + table["prompt"].astype(str)
    table["overall"] = skill + rng.normal(size=len(table))
    for name, noise in (("sharp", 0.3), ("blunt", 6)):
        table[name] = table["overall"] + rng.normal(0, noise, len(table))
    table["brand"] = skill + rng.normal(0, 0.01, len(table))
    table.drop(columns=["overall", "group"]).to_csv("scores.csv", index=False)
    table[["method", "prompt", "group", "overall"]].to_csv("people.csv", index=False)
    return table


def test_mate3d_gives_the_published_correlations(cli, data):
    ratings = data / "human/mate3d/ratings.csv"
    result = cli("validate", ratings, "--human", ratings, "--metrics", "alignment", "--ratings", "Overall", "--json")
    pooled = entry(result.json, metric="Alignment", rating="Overall", level="item")
    assert (result.status, pooled["n"], pooled["prompts"]) == (0, 1280, 160)
    expected = {"spearman": 0.954436, "kendall": 0.826927, "pearson": 0.960298}
    assert {name: pooled[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    for name, (low, high) in pooled["intervals"].items():
        assert low < pooled[name] < high
        assert high < low + 0.05


def test_knowing_only_the_generator_gives_mate3ds_pooled_figure_and_none_within(data):
    ratings = pd.read_csv(data / "human/mate3d/ratings.csv")
    ratings[["model", "prompt"]].assign(brand=ratings.groupby("model")["Overall"].transform("mean")).to_csv("s.csv")
    result = judge3d.validate("s.csv", data / "human/mate3d/ratings.csv", ratings="Overall")
    assert entry(result, level="item")["spearman"] == pytest.approx(0.461, abs=5e-4)
    assert entry(result, level="within_method")["spearman"] is None


def test_alpha_of_gpteval3ds_nested_ratings(data):
    (ceiling,) = judge3d.validate(None, data / "human/gpteval3d_alignment/stanfordt23d.json")["ceiling"]
    assert (ceiling["alpha"]["n"], ceiling["alpha"]["interval"]) == (360, pytest.approx(0.67674, abs=1e-5))


def test_alpha_of_krippendorffs_incomplete_table():
    (ceiling,) = judge3d.validate(None, write("people.csv", KRIPPENDORFF_TABLE), raters="A,B,C,D")["ceiling"]
    assert (ceiling["alpha"]["ordinal"], ceiling["alpha"]["interval"]) == pytest.approx((0.815, 0.849), abs=5e-4)
    assert "2" not in ceiling["icc"]


def test_shrout_and_fleisss_six_iccs():
    (ceiling,) = judge3d.validate(None, write("people.csv", SHROUT_FLEISS_TABLE))["ceiling"]
    iccs = [ceiling["icc"][form] for form in ("1", "2", "3", "1k", "2k", "3k")]
    assert iccs == pytest.approx([0.17, 0.29, 0.71, 0.44, 0.62, 0.91], abs=5e-3)


def test_each_level_and_group_is_its_definition():
    table = simulated()
    result = judge3d.validate("scores.csv", "people.csv")
    assert result == json.loads(Path(result["out"], "validation.json").read_text()) | {"out": result["out"]}

    def kendall(rows):
        return stats.kendalltau(rows["blunt"], rows["overall"]).statistic

    expected = {
        "item": kendall(table),
        "within_method": np.mean([kendall(rows) for _, rows in table.groupby("method")]),
        "method": kendall(table.groupby("method").mean(numeric_only=True)),
    }
    reported = {level: entry(result, metric="blunt", level=level)["kendall"] for level in expected}
    assert reported == pytest.approx(expected)
    odd = entry(result, "correlations_by_group", metric="blunt", level="item", group="odd")
    assert (odd["n"], odd["kendall"]) == (60, pytest.approx(kendall(table[table["group"] == "odd"])))
    pairs = table.merge(table, on="prompt").query("method_x < method_y")
    same_order = ((pairs["blunt_x"] > pairs["blunt_y"]) == (pairs["overall_x"] > pairs["overall_y"])).mean()
    assert entry(result, "pairwise", metric="blunt")["agreement"] == pytest.approx(same_order)


def test_a_better_metric_is_found_and_an_equal_one_is_not():
    table = simulated()
    table["twin"] = table["overall"] + np.random.default_rng(1).normal(0, 0.3, len(table))
    table.loc[:9, "twin"] = np.nan
    table.drop(columns="overall").to_csv("scores.csv", index=False)
    result = judge3d.validate("scores.csv", "people.csv")
    assert entry(result, "metric_comparisons", metric="blunt", other="sharp", level="item")["better"] == "sharp"
    equal = entry(result, "metric_comparisons", metric="sharp", other="twin", level="item")
    assert (equal["better"], equal["n"]) == (None, 110)
    assert entry(result, metric="brand", level="item")["spearman"] > 0.8
    low, high = entry(result, metric="brand", level="within_method")["intervals"]["spearman"]
    assert low < 0 < high
    assert "'twin' has no score for 10 of the 120 assets." in result["notes"]


def test_copies_of_an_asset_do_not_narrow_the_interval():
    table = simulated(methods=("a",))
    alone = entry(judge3d.validate("scores.csv", "people.csv"), metric="blunt", level="item")
    pd.concat([table.assign(method=f"copy{number}") for number in range(5)]).to_csv("copies.csv", index=False)
    copied = entry(judge3d.validate("copies.csv", "copies.csv", metrics="blunt", ratings="overall"), level="item")
    assert (copied["n"], copied["intervals"]["pearson"]) == (150, pytest.approx(alone["intervals"]["pearson"]))


def test_one_rater_against_the_rest_and_the_ordinal_summary():
    rng = np.random.default_rng(0)
    ratings = np.clip(rng.integers(1, 6, (24, 1)) + rng.integers(-1, 2, (24, 3)), 1, 5)
    table = pd.DataFrame(ratings, columns=["rater 1", "rater 2", "rater 3"])
    table.assign(method=["a", "b"] * 12, prompt=np.repeat(list("ABCDEFGHIJKL"), 2)).to_csv("people.csv", index=False)
    result = judge3d.validate(None, "people.csv")
    correlations = []
    for rater in range(3):
        mean_of_others = np.delete(ratings, rater, axis=1).mean(axis=1)
        correlations.append(stats.spearmanr(ratings[:, rater], mean_of_others).statistic)
    assert result["ceiling"][0]["one_against_rest"]["spearman"] == pytest.approx(np.mean(correlations))
    method = entry(result, "methods", method="a")
    assert [method["q1"], method["median"], method["q3"]] == list(np.percentile(ratings[::2], [25, 50, 75]))
    (pair,) = result["method_comparisons"]
    sums = ratings.sum(axis=1)
    assert (pair["test"], pair["p"]) == ("wilcoxon", pytest.approx(stats.wilcoxon(sums[::2], sums[1::2]).pvalue))


def test_methods_rated_on_different_prompts_are_not_paired():
    table = simulated(methods=("a", "b", "c"))
    table.assign(prompt=table["method"] + table["prompt"]).to_csv("people.csv", index=False)
    result = judge3d.validate(None, "people.csv", ratings="overall")
    assert {(pair["test"], pair["distinct"]) for pair in result["method_comparisons"]} == {("dunn", True)}
    assert result["kruskal_wallis"][0]["p"] < 0.001


def test_a_distance_is_pointed_out_and_can_be_negated():
    table = simulated()
    table[["method", "prompt"]].assign(overall=-table["sharp"]).to_csv("scores.csv", index=False)
    assert "--lower-is-better" in judge3d.validate("scores.csv", "people.csv")["notes"][0]
    negated = judge3d.validate("scores.csv", "people.csv", lower_is_better="Overall")
    assert entry(negated, "pairwise")["agreement"] > 0.9


SCORES = """\
method,prompt,m
x,P1,3
y,P1,2
z,P1,2
x,P2,3
y,P2,2
z,P2,2
"""


@pytest.mark.parametrize(
    ("header", "winners"),
    [
        ("method_a,method_b,winner", "x Z y tie y"),
        ("Left,Right,Choice", "left left left draw right"),
        ("model_a,model_b,winner", "model_a model_a model_a tie model_b"),
        ("m1,m2,result", "-1 -1 -1 0 1"),
        ("a,b,vote", "1 1 1 3 2"),
    ],
)
def test_votes_in_any_notation(header, winners):
    pairs = ["P1,ann,x,y", "P1,ann,z,x", "P1,ann,y,z", "P2,ann,x,y", "P1,bob,x,y"]
    rows = "".join(f"{pair},{winner}\n" for pair, winner in zip(pairs, winners.split(), strict=True))
    result = judge3d.validate(write("scores.csv", SCORES), write("votes.csv", f"prompt,rater,{header}\n{rows}"))
    # One vote agrees, two do not, the metric ties on one, and a person on another.
    (pairwise,) = result["pairwise"]
    assert (pairwise["n"], pairwise["ties"], pairwise["agreement"]) == (4, 1, 1.5 / 4)
    assert result["ceiling"][0]["one_against_rest"]["agreement"] == 0
    assert [[asset["method"] for asset in case["assets"]] for case in result["disagreements"]] == [["z", "x"]]
    win_rates = {summary["method"]: summary["win_rate"] for summary in result["methods"]}
    assert win_rates == pytest.approx({"x": 3 / 8, "y": 5 / 8, "z": 0.5})


def test_a_count_of_votes_weighs_its_row():
    votes = write("votes.csv", "prompt,method_a,method_b,winner,count,note\nP1,x,y,x,9,.\nP1,x,y,y,1,\n")
    result = judge3d.validate(write("scores.csv", SCORES), votes)
    assert (result["pairwise"][0]["agreement"], result["matching"]["unused_columns"]) == (0.9, ["note"])


@pytest.mark.parametrize(
    "content",
    [
        "prompt,method_a,method_b,winner,count\nP1,x,y,x,0\nP1,x,y,y,0\n",
        "prompt,method_a,method_b,wins_a,wins_b\nP1,x,y,0,0\n",
        "prompt,method_a,method_b,winner,count\nP1,x,y,n/a,3\nP1,x,y,x,0\n",
        "prompt,method_a,method_b,winner,count,status\nP1,x,y,x,3,rejected\n",
    ],
)
@pytest.mark.parametrize("command", ["validate", "validate with scores", "rank"])
def test_a_file_without_a_vote_says_so(command, content):
    votes = write("votes.csv", content)
    scores = write("scores.csv", SCORES) if command == "validate with scores" else None
    with pytest.raises(judge3d.RunError, match=r"votes\.csv holds no votes"):
        if command == "rank":
            judge3d.rank(votes)
        else:
            judge3d.validate(scores, votes)


def test_a_file_without_a_vote_may_stand_beside_one_with_votes():
    header = "prompt,method_a,method_b,winner,count\n"
    files = [write("none.csv", header + "P1,x,y,x,0\n"), write("some.csv", header + "P1,x,y,x,9\nP1,x,y,y,1\n")]
    assert judge3d.validate(write("scores.csv", SCORES), files)["pairwise"][0]["agreement"] == 0.9


def test_a_metric_as_noisy_as_a_voter_reaches_the_ceiling():
    rng = np.random.default_rng(0)
    metric, *voters = rng.normal(size=(600, 2)) + rng.normal(size=(8, 600, 2))
    write("scores.csv", "method,id,m\n" + "".join(f"x,{n},{x}\ny,{n},{y}\n" for n, (x, y) in enumerate(metric)))
    rows = []
    for voter, impressions in enumerate(voters):
        for prompt, (of_x, of_y) in enumerate(impressions):
            winner = "x" if of_x >= of_y else "y"
            rows.append(f"{prompt},{voter},x,y,{winner}\n")
    result = judge3d.validate("scores.csv", write("votes.csv", "id,rater,a,b,winner\n" + "".join(rows)))
    low, high = result["pairwise"][0]["intervals"]["agreement"]
    assert low < result["ceiling"][0]["one_against_rest"]["agreement"] < high


def test_votes_drawn_from_ratings_give_the_ratings_agreement():
    table = simulated()
    pairs = table.merge(table, on=["prompt", "group"], suffixes=("_a", "_b")).query("overall_a > overall_b")
    pairs = pairs.rename(columns={"method_a": "winner", "method_b": "loser"})
    pairs[["prompt", "group", "winner", "loser"]].to_csv("votes.csv", index=False)
    by_votes = judge3d.validate("scores.csv", "votes.csv")
    by_ratings = judge3d.validate("scores.csv", "people.csv")
    for section, keys in (("pairwise", {}), ("pairwise_by_group", {"group": "odd"})):
        from_votes = entry(by_votes, section, metric="blunt", **keys)
        from_ratings = entry(by_ratings, section, metric="blunt", **keys)
        assert from_votes["agreement"] == from_ratings["agreement"]
        assert from_votes["intervals"] == from_ratings["intervals"]
    assert entry(by_votes, metric="sharp", level="method")["spearman"] == 1
    assert entry(by_votes, "metric_comparisons", metric="blunt", other="sharp")["better"] == "sharp"
    worst_to_best = entry(by_votes, "method_comparisons", method="a", other="d")
    assert (worst_to_best["difference"], worst_to_best["distinct"]) == (-1, True)


@pytest.fixture
def run(fakes, cli, shared_cache):
    """Return a function that scores balls whose redness rises with the method and the prompt.

    The ratings in people.csv follow the redness, except that the reddest ball gets the lowest rating.
    """
    write("suite.txt", "".join(f"A red ball {number}\n" for number in range(6)))
    rows = [["Model", "Prompt", "Overall"]]
    for method, base in (("dull", 130), ("fair", 135), ("vivid", 220)):
        for number in range(6):
            ball(f"assets/{method}/A red ball {number}.ply", (base + 6 * number, 100, 100))
            rows.append([method.upper(), f"a_red_ball_{number}", (base + 6 * number) / 50])
    rows[-1][2] = 1
    with Path("people.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return lambda *more: cli("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK_RUN, *more)


def test_a_run_has_its_ablation_from_the_stored_frames(run):
    run("--level", "1", "--fov", "60,30", "--metrics", "quality", *PLAIN_FRAMES)
    path = Path("out/samples.jsonl")
    rng = np.random.default_rng(0)
    samples = [json.loads(line) for line in path.read_text().splitlines()]
    frames = rng.normal(size=(18, 42, 2))
    for sample, scores in zip(samples, frames, strict=True):
        sample["metrics"]["quality"]["frame_scores"] = scores.tolist()
    path.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    views = frames.max(axis=2)
    people = pd.read_csv("people.csv")["Overall"]
    variants = {
        "mean of views": views.mean(axis=1),
        "best view": views.max(axis=1),
        "regional convolution": [smooth(row, view_graph(1)).max() for row in views],
    }
    ablation = {item["variant"]: item for item in judge3d.validate("out", "people.csv")["ablation"]}
    for name, values in variants.items():
        assert ablation[name]["pearson"] == pytest.approx(stats.pearsonr(values, people).statistic)
    single_view_correlations = [stats.pearsonr(view, people).statistic for view in views.T]
    assert pytest.approx(ablation["one view"]["pearson"]) in single_view_correlations
    gap = ablation["best view"]["spearman"] - ablation["regional convolution"]["spearman"]
    assert ablation["best view"]["gap"]["difference"] == pytest.approx(gap)


def test_the_report_shows_the_worst_disagreement_offline(run, new_page):
    run("--metrics", "quality")
    result = judge3d.validate("out", "people.csv")
    (worst,) = result["disagreements"][0]["assets"]
    assert (worst["method"], worst["prompt"], result["out"]) == ("vivid", "A red ball 5", "out/validation-people")
    for width in (1280, 380):
        page = new_page(Path(result["out"], "validation.html").absolute().as_uri(), width)
        assert page.locator(".scatter circle").count() == 18
        assert page.errors == []
        assert [url for url in page.requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.locator(".cases svg").first.screenshot(path="case.png")
    red, green, _ = np.asarray(Image.open("case.png").convert("RGB")).mean(axis=(0, 1))
    assert red > green + 30


def test_a_changed_or_moved_asset_gets_no_wrong_picture_and_a_warning(run, cli):
    run("--metrics", "quality")
    ball("assets/vivid/A red ball 5.ply", RED)
    Path("assets").rename("moved")
    page = Path("out/validation-people/validation.html")
    warnings = " ".join(cli("validate", "out", "--human", "people.csv").err.split())
    assert "Pictures that validation.html lacks" in warnings
    assert "name their folder with --assets" in warnings
    assert "Pictures are missing for 6 of these assets" in page.read_text()
    assert "<image" not in page.read_text()
    assert "--assets" in page.read_text()
    judge3d.validate("out", "people.csv", assets="moved")
    assert page.read_text().count("<image") == 5
    assert page.read_text().count("has changed since") == 1


def test_a_missing_assets_penalty_is_not_a_score_to_correlate(run):
    Path("assets/dull/A red ball 0.ply").unlink()
    run()
    for scores in ("out", "out/scores.csv"):
        result = judge3d.validate(scores, "people.csv", metrics="quality")
        assert entry(result, level="item")["n"] == 17
        assert result["matching"]["unmatched"] == ["people.csv, line 2: DULL / a_red_ball_0 is missing in the scores"]


def test_runs_are_pooled_only_where_their_signatures_are_equal(run):
    run("--metrics", "quality", "--out", "one", "--method", "dull", "--method", "fair")
    run("--metrics", "quality", "--out", "two", "--method", "fair", "--method", "vivid")
    run("--metrics", "quality", "--out", "other", "--fov", "45")
    result = judge3d.validate(["one", "two", "other"], "people.csv")
    sizes = {item["metric"]: item["n"] for item in result["correlations"] if item["level"] == "item"}
    assert sizes == {"quality (one)": 18, "quality (other)": 18}
    mixed = write("mixed.csv", "method,prompt,m,signature\ndull,A red ball 0,1,v1\nfair,A red ball 0,2,v2\n")
    with pytest.raises(judge3d.RunError, match=r"line 3.*another signature"):
        judge3d.validate(mixed, "people.csv")


def test_a_run_compares_its_methods_and_marks_ties(run):
    # These balls make "fair" about as good as "dull".
    for number in range(6):
        ball(f"assets/fair/A red ball {number}.ply", (130 + 6 * (5 - number), 100, 100))
    for number in (6, 7):
        for method, red in (("dull", 130), ("fair", 130), ("vivid", 250)):
            ball(f"assets/{method}/A red ball {number}.ply", (red, 100, 100))
    write("suite.txt", "".join(f"A red ball {number}\n" for number in range(8)))
    summary = run("--metrics", "quality", "--json").json
    means = {result["method"]: result["mean"] for result in summary["results"]}
    for pair in summary["comparisons"]:
        assert pair["difference"] == pytest.approx(means[pair["method"]] - means[pair["other"]])
        assert pair["distinct"] == (pair["other"] == "vivid")
    assert entry(summary, "comparisons", method="dull", other="vivid")["p_holm"] == 3 * 2 / 2**8
    lines = [line.split() for line in run("--metrics", "quality").out.splitlines()]
    is_marked_as_tied = {line[1]: line[3] == "a" for line in lines if line[:1] == ["all"]}
    assert is_marked_as_tied == {"vivid": False, "dull": True, "fair": True}
    assert "dull - vivid" in Path("out/report.html").read_text()


def test_users_text_stays_text_and_only_the_tables_own_pictures_are_shown(cli):
    write("secret.png", png(RED))
    write("study/1.png", png(RED))
    name = "<script>alert(1)</script>[bold]\x1b[2J"
    rows = "".join(
        f"{name},{name}{n},{n},{5 - n},{file}\n" for n, file in enumerate(["1.png", "", "", "../secret.png"])
    )
    table = write("study/t.csv", f"method,prompt,{name},overall,image\n{rows}")
    result = cli("validate", table, "--human", table, "--out", "report")
    page = Path("report/validation.html").read_text()
    assert result.status == 0
    assert "[bold]" in result.out
    assert "\x1b" not in result.out + result.err
    assert "<script" not in page
    assert page.count("<image") == 1


def test_the_users_own_file_is_not_replaced(cli):
    simulated()
    users_file = write("report/validation.json", "mine")
    assert cli("validate", "scores.csv", "--human", "people.csv", "--out", "report").status == 2
    assert users_file.read_text() == "mine"
