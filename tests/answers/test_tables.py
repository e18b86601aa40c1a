"""Tests that the same made-up ratings give one figure however they are saved, and that unclear files are refused."""

import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from builders import write
from scipy.stats import pearsonr

import judge3d

PROMPTS = ["A red cup", "A child's toy", "Un café"]
ASSETS = pd.DataFrame(
    {
        "id": range(1, 7),
        "method": ["Latent-NeRF"] * 3 + ["ours++"] * 3,
        "prompt": PROMPTS * 2,
        "clip": [0.1, 0.5, 0.3, 0.9, 0.2, 0.7],
        "rater 1": [1, 3, 2, 5, 3, 3.5],
        "rater 2": [2, 3, 1, 4, 1, 5],
    }
)
WIDE = ASSETS.drop(columns=["id", "clip"])
LONG = WIDE.melt(["method", "prompt"], var_name="rater", value_name="rating")
MEANS = LONG.groupby(["method", "prompt"], sort=False, as_index=False)["rating"].mean()
EXPECTED = pearsonr(ASSETS["clip"], MEANS["rating"]).statistic


@pytest.fixture(autouse=True)
def scores(workplace):
    ASSETS[["id", "method", "prompt", "clip"]].to_csv("scores.csv", index=False)


def pearson(path, scores="scores.csv", **options):
    """Return Pearson's correlation between the scores and the ratings in `path`, over all six assets."""
    result = judge3d.validate(scores, path, **options)
    (pooled,) = (entry for entry in result["correlations"] if entry["level"] == "item")
    assert pooled["n"] == 6
    return pooled["pearson"]


def nested():
    """Return the ratings as nested JSON: a record for each prompt, with a list of ratings for each method."""
    records = {}
    for number, (prompt, rows) in enumerate(WIDE.groupby("prompt")):
        models = {method: values for method, _prompt, *values in rows.to_numpy().tolist()}
        records[str(number)] = {"prompt": prompt, "models": models}
    return records


def as_typed():
    """Return the ratings as someone might type them: with a title, a total, decimal commas and other spellings."""
    rows = LONG.assign(method=LONG["method"].str.replace("-", "_").str.upper(), prompt=LONG["prompt"].str.lower())
    text = rows.assign(prompt=rows["prompt"].str.replace(" ", "_"))[::-1].to_csv(sep=";", decimal=",", index=False)
    return f"Ratings, March\n\n{text.replace('method;', ' Model ;')}\n;;;\nTotal;;;33,5\n".encode("utf-8-sig")


FILES = {
    "means.csv": lambda: MEANS.to_csv(),
    "long.tsv": lambda: LONG.to_csv(sep="\t", index=False),
    "wide.csv": lambda: WIDE.to_csv(index=False).encode("utf-16"),
    "by-criterion.csv": lambda: LONG.assign(Dimension="overall", seconds=range(12)).to_csv(index=False),
    "by-method.csv": lambda: LONG.pivot(index=["prompt", "rater"], columns="method", values="rating").to_csv(),
    "by-id.csv": lambda: pd.DataFrame({"ID": ASSETS["id"] * 1.0, "MOS": MEANS["rating"]}).to_csv(index=False),
    "labelled.csv": lambda: LONG.assign(rating=LONG["rating"].astype(str) + " - so so").to_csv(index=False),
    "fixed.tsv": lambda: MEANS.to_csv(sep="\t", decimal=",", float_format="%.3f", index=False),
    "with-mean.csv": lambda: WIDE.assign(rating=MEANS["rating"] + 1).to_csv(index=False),
    "mean-rows.csv": lambda: pd.concat([LONG, MEANS.assign(rater="Mean", rating=range(6))]).to_csv(index=False),
    "rater-groups.csv": lambda: LONG.assign(group=["expert"] * 6 + ["novice"] * 6).to_csv(index=False),
    "other-titles.csv": lambda: (
        LONG.set_axis(["condition", "request", "rater", "stars"], axis=1)[::-1].assign(id=range(12)).to_csv(index=False)
    ),
    "turk.csv": lambda: (
        pd.concat([LONG.assign(AssignmentStatus="Approved"), LONG[:2].assign(AssignmentStatus="Rejected")])
        .assign(WorkTimeInSeconds=range(14))
        .rename(columns={"method": "Input.method", "prompt": "Input.prompt", "rater": "WorkerId", "rating": "Answer.q"})
        .to_csv(index=False)
    ),
    "inner-ids.json": lambda: json.dumps(
        [{"id": n, "annotations": [{"id": 7 - n, "rating": r}]} for n, r in enumerate(MEANS["rating"], 1)]
    ),
    "typed.csv": as_typed,
    "lines.jsonl": lambda: LONG.to_json(orient="records", lines=True),
    "lines.json": lambda: LONG.to_json(orient="records", lines=True),
    "nested.json": lambda: json.dumps(nested()),
    "wrapped.json": lambda: json.dumps({"study": "x", "ratings": LONG.to_dict("records")}),
    "keyed.json": lambda: json.dumps(dict(zip(ASSETS["id"], MEANS["rating"], strict=True))),
    "records.json": lambda: LONG.to_json(orient="records"),
    "columns.json": lambda: LONG.to_json(orient="columns"),
    "split.json": lambda: LONG.to_json(orient="split"),
    "index.json": lambda: LONG.to_json(orient="index"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_figure(name):
    assert pearson(write(name, FILES[name]())) == pytest.approx(EXPECTED)


def test_scores_may_be_long_or_have_a_column_a_method():
    MEANS.to_csv("people.csv")
    ASSETS.pivot(index="prompt", columns="method", values="clip").to_csv("wide.csv")
    ASSETS.melt(["method", "prompt"], "clip", "metric", "score").to_csv("long.csv")
    assert [pearson("people.csv", name) for name in ("wide.csv", "long.csv")] == pytest.approx([EXPECTED] * 2)


def test_a_workbook_with_a_title_merged_cells_and_other_sheets():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Notes": ["Rated in March"]}).to_excel(book, sheet_name="About", index=False)
        LONG.set_index(["method", "prompt", "rater"]).sort_index().to_excel(
            book, sheet_name="Data", startrow=2, startcol=1
        )
        book.sheets["Data"]["A1"] = "Ratings"
    assert pearson("book.xlsx") == pytest.approx(EXPECTED)

    book = openpyxl.load_workbook("book.xlsx")
    book.copy_worksheet(book["Data"])["E5"] = "#DIV/0!"
    book.save("book.xlsx")
    with pytest.raises(judge3d.RunError, match="--sheet"):
        pearson("book.xlsx")
    assert pearson("book.xlsx", sheet="data") == pytest.approx(EXPECTED)
    with pytest.raises(judge3d.RunError, match="row 5: '#DIV/0!'"):
        pearson("book.xlsx", sheet="Data Copy")


def test_flags_name_other_columns(cli):
    LONG.set_axis(["Pipeline", "Request", "Who", "Stars"], axis=1).to_csv("people.csv", index=False)
    assert "--column rater=NAME" in cli("validate", "scores.csv", "--human", "people.csv").err
    assert pearson("people.csv", column=["method=pipeline", "prompt=Request", "rater=who"]) == pytest.approx(EXPECTED)
    mistyped = cli("validate", "scores.csv", "--human", "people.csv", "--column", "prompt=Reqest")
    assert "Did you mean 'Request'" in mistyped.err


def test_a_file_for_each_rater():
    for rater, rows in LONG.groupby("rater"):
        rows.drop(columns="rater").to_csv(f"{rater}.csv", index=False)
    assert pearson(["rater 1.csv", "rater 2.csv"]) == pytest.approx(EXPECTED)


def test_a_stated_scale_admits_a_rating_that_looks_like_a_code():
    people = write(
        "people.csv", "id,rater,rating\n" + "".join(f"{n % 6 + 1},{n},{n % 5}\n" for n in range(12)) + "1,x,99"
    )
    assert judge3d.validate("scores.csv", people, scale="0-100")["matching"]["matched"] == 13


def test_another_seed_or_a_failed_score_is_no_match():
    ASSETS.assign(seed=0, status=["failed"] + ["OK"] * 5).to_csv("scores.csv", index=False)
    ASSETS.assign(seed=[0, 0, 0, 0, 0, 1]).to_csv("people.csv", index=False)
    matching = judge3d.validate("scores.csv", "people.csv", column="id=id")["matching"]
    assert matching["unmatched"][0].endswith("is failed in the scores")
    assert matching["assets"] == 4


def test_rows_that_do_not_match_are_counted_and_listed(cli):
    write("people.csv", MEANS[1:].to_csv(index=False) + "ours,A red cup,3\nours++,A blue cup,\n")
    result = cli("validate", "scores.csv", "--human", "people.csv")
    assert "Matched 5 of 7 rows" in result.out
    for listed in ("line 7: ours / A red cup has no score", "line 8: it has no value", "Latent-NeRF / A red cup"):
        assert listed in result.err


def test_a_constant_column_beside_a_good_one_is_named_and_has_no_number(cli):
    MEANS.assign(flat=3).to_csv("people.csv", index=False)
    result = cli("validate", "scores.csv", "--human", "people.csv", "--json")
    assert {entry["spearman"] for entry in result.json["correlations"] if entry["rating"] == "flat"} == {None}
    assert "'flat': the rating is constant" in result.err
    assert "nan" not in Path(result.json["out"], "validation.html").read_text().lower().split()


def ratings(*values, header="id,rating"):
    """Return a CSV table that gives these values to the ids 1, 2, 3 and so on."""
    return "\n".join([header, *(f"{number},{value}" for number, value in enumerate(values, 1))])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,rating\n", "no rows"),
        (ratings(1, 2), "too few assets (2)"),
        (ratings(3, 3, 3, 3), "the rating is constant"),
        (ratings(1, 2, "3o", 4), "line 4: '3o' under 'rating' is not a number"),
        (ratings(1, 2, "4-May", 4), "line 4: '4-May'"),
        (ratings(1, 2, "inf", 4), "line 4: 'inf'"),
        (ratings(1, 2.5, '"4,333"'), "line 4: '4,333' under 'rating' may be a decimal or thousands"),
        (ratings(*[1, 5, 3] * 4, 99), "line 14: 99 is outside the scale"),
        (ratings(*[1, 5, 3, 2, 4, -1] * 6), "line 7: -1 is outside the scale"),
        (ratings('"1,210"', '"1,020"', 960), "may be a decimal or thousands"),
        ("prompt,rater,a,b,winner\n" + "A red cup,ann,ours++,Latent-NeRF,a\n" * 2, "line 3: a duplicate vote"),
        (ratings("good", "poor", "fair"), "no column of numbers"),
        (ratings(1, 2, 3) + "\n2,5", "line 5: a duplicate 'rating' value for '2', which repeats people.csv, line 3"),
        ("id,rater,rating\n1,ann,1\n2,ann,2\n1,Ann,3", "line 4: a duplicate"),
        ("id,rating,Rating\n1,2,3", "appears twice"),
        (
            "id,seed,rater,rating\n1,0,ann,1\n1,1,bob,2\n2,0,ann,3\n3,0,ann,3",
            "differs from an earlier one only in its sample",
        ),
        ("prompt,rating\nA red cup,1\nUn café,2\nA childs toy,3", "They differ in method"),
        ("prompt,method,rating\nA red cup,a,1\n,b,2\nUn café,a,3\n,b,4", "line 3: it has no prompt"),
        ("method,prompt,rating\nours,A red cup,1", "no row of people.csv matches"),
        ("prompt,a,b,winner\nA red cup,ours++,Latent-NeRF,1", "do not say which side won"),
        ("prompt,a,b,winner\nA red cup,ours++,Latent-NeRF,theirs", "line 2: the winner 'theirs'"),
    ],
)
def test_a_file_that_cannot_be_read_rightly_gets_a_plain_message(cli, content, message):
    result = cli("validate", "scores.csv", "--human", write("people.csv", content), "--json")
    assert result.status == 2
    assert message in result.json["error"]
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.xlsx", "junk"), ("a.json", "[1, 2]"), ("a.json", "7"), ("a.json", "{}"), ("a.jsonl", '{"id": 1}\n{"id": ')],
)
def test_a_damaged_file_is_named(cli, name, content):
    result = cli("validate", "scores.csv", "--human", write(name, content))
    assert result.status == 2
    assert name in result.err
