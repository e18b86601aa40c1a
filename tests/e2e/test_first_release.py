"""What users stored with judge3d 0.1.0 opens whole. Only commands are used, so these tests outlive any redesign."""

import base64
import csv
import hashlib
import json
import re
import shutil
import socket
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("first_release")
# The address is part of the cached grades' keys. Nothing connects to it.
JUDGE = ("--judge", "openai:scripted", "--base-url", "http://127.0.0.1:41285/v1")
LOWER_IS_BETTER = {
    *("chamfer_l1", "accuracy", "completeness", "chamfer_l2", "accuracy_l2", "completeness_l2"),
    *("dcd", "density_gap", "emd", "hausdorff"),
    *("boundary_edges", "nonmanifold_edges", "miswound_edges", "degenerate_faces", "components", "floater_share"),
}
DETAILS = {
    "release": ("judge3d 0.1.0", "3 prompts", 'suite "balls"'),
    "rendering": ("mid grey", "512 x 512", "OpenGL", "standard protocol (version 2)"),
    "up axis": ("Up axes", "files' formats"),
    "quality": ("Quality", "12 vertices", "distance 2.2", "(60 degrees)", "stand-in-scorer"),
    "smoothing": ("neighbours 3 times", "100x+10"),
    "search": ("All 12 frames were scored",),
    "alignment": (
        "stand-in-captioner captioned 2 views",
        "stand-in-judge",
        "fuse-majority/1@b9c4a3469139",
        "grade-yes-no/1@f5a6d0ee930a",
    ),
    "vqa": ("stand-in-judge", "4 turntable views", "probability", "vqa-shows/1@a5c49b77cbbb"),
    "criteria": ("stand-in-judge", "6 turntable views", "each criterion", "criteria-yes-no/1@3fa5b843dbfc"),
    "consensus": ("Consensus", "mean of quality", "alignment"),
    "geometry": ("64 points", "seed 0", "reference's bounding-box diagonal"),
    "distances to points, not surfaces": ("nearest point",),
    "thresholds": ("F-scores are at 0.05", "EMD is exact", "32 points"),
    "images": ("PSNR and SSIM", "12 views at 60 degrees"),
    "clip": ("CLIP score", "stand-in-embedder", "12 turntable views", "a 3D render of <prompt>", "first among 3"),
    "diversity": ("Diversity", "stand-in-embedder", "12 turntable views", "k = 3"),
    "health": ("Mesh health", "merging coincident vertices"),
    "guidance": ("3 2D images",),
}


@pytest.fixture(autouse=True)
def project(workplace, monkeypatch):
    """A copy of the stored files in the working folder, and no network."""
    shutil.copytree(STORED, Path.cwd(), dirs_exist_ok=True)
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: pytest.fail(f"tried to connect to {address}"))


@pytest.fixture
def command(cli):
    def run(*arguments):
        result = cli(*arguments, "--json")
        assert result.status == 0, result.out + result.err
        return result.json

    return run


def text(path):
    return Path(path).read_text("utf-8")


def stored(name):
    return json.loads(text(STORED / name))


def table(path):
    return list(csv.DictReader(text(path).splitlines()))


def by_column(results, key):
    return {(result["method"], result["metric"]): result[key] for result in results}


def elos(result):
    return {(name, method): own["elo"] for name, rated in result["ratings"].items() for method, own in rated.items()}


def correlations(result):
    return {
        (own["metric"], own["rating"], own["level"], key): own[key]
        for own in result["correlations"]
        for key in ("n", "spearman", "kendall", "pearson")
    }


def grades(result):
    return [(item["caption"], item["grade"], item["score"]) for item in result["items"]]


def assert_has_the_runs_results(report):
    summary = stored("run/summary.json")
    assert report["signatures"] == summary["signatures"]
    for key in ("mean", "mean_found"):
        assert by_column(report["results"], key) == pytest.approx(by_column(summary["results"], key))
    for key in ("prompts", "counts", "left_out"):
        assert by_column(report["results"], key) == by_column(summary["results"], key)
    means = by_column(report["results"], "mean")
    assert len(means) == 88
    assert [means["ours", "quality"], means["baseline", "quality"]] == pytest.approx([27.1346, 8.862233])
    assert [means["ours", "chamfer_l1"], means["baseline", "chamfer_l1"]] == pytest.approx([0.06152566, 0.07581065])
    assert {own["metric"] for own in report["results"] if not own["higher_is_better"]} == LOWER_IS_BETTER


def test_report_rebuilds_the_run_in_place(command):
    assert_has_the_runs_results(command("report", "run"))
    leaderboard = table("run/paper/leaderboard.csv")
    means = {column: float(mean) if mean else None for column, mean in by_column(leaderboard, "mean").items()}
    assert means == pytest.approx(by_column(stored("run/summary.json")["results"], "mean"))
    assert {row["metric"] for row in leaderboard if row["better"] == "lower"} == LOWER_IS_BETTER
    with_arrows = re.findall(r"\| ([^|]+) ↓", text("run/paper/leaderboard.md").lower())
    assert len(set(with_arrows)) == len(LOWER_IS_BETTER)
    assert {"chamfer-l1 distance", "non-manifold edges"} <= set(with_arrows)


def test_rebuilding_leaves_scores_answers_and_attachments_as_they_were(command):
    command("report", "run")
    kept = [path for path in (STORED / "run").rglob("[!.]*.*") if path.parent.name != "paper"]
    assert len(kept) > 20
    assert [path for path in kept if path.relative_to(STORED).read_bytes() != path.read_bytes()] == []


def test_report_writes_the_run_as_one_file_with_its_samples_and_validation(command):
    assert_has_the_runs_results(command("report", "run", "--out", "one.html"))
    page = text("one.html")
    shown = ("27.1", "0.0615", "A green ball, plain", "seed1.ply", "no asset was found", "Agreement with people")
    assert [part for part in shown if part not in page] == []


def test_the_methods_paragraph_describes_every_metric_as_it_was_measured(command):
    command("report", "run")
    sentences = text("run/paper/methods.txt").split(". ")
    undescribed = [
        name for name, parts in DETAILS.items() if not any(all(part in own for part in parts) for own in sentences)
    ]
    assert undescribed == []


def test_report_replaces_an_old_page_and_keeps_its_pictures(command):
    command("report", "pictured")
    command("report", "pictured", "--out", "one.html")
    assert text("pictured/report.html") != text(STORED / "pictured/report.html")
    pictures = list(Path("pictured/attachments").iterdir())
    assert len(pictures) == 2
    for picture in pictures:
        assert picture.name in text("pictured/report.html")
        assert base64.b64encode(picture.read_bytes()).decode() in text("one.html")


def test_report_joins_the_run_with_the_tournament(command):
    assert_has_the_runs_results(command("report", "run", "tournament", "--out", "both"))
    page, paragraph = text("both/report.html"), text("both/paper/methods.txt")
    assert [
        part for part in ("27.1", "1357", "643", *stored("tournament/ratings.json")["ratings"]) if part not in page
    ] == []
    assert "scripted (answering as served-2026) compared 3 pairs" in paragraph
    assert "compare-reasoned/1@4f5b28016d8b" in paragraph


def test_report_shows_a_stored_validation(command):
    command("report", "run/validation-ratings", "--out", "validation.html")
    page = text("validation.html")
    assert [part for part in ("quality", "0.99", "chamfer_l1", "0.63") if part not in page] == []


def test_validate_gives_the_first_releases_correlations(command):
    result = command("validate", "run", "--human", "run/ratings.jsonl", "--metrics", "quality,chamfer_l1")
    before, found = stored("run/validation-ratings/validation.json"), correlations(result)
    assert found == pytest.approx(correlations(before))
    assert found["quality", "overall", "item", "spearman"] == pytest.approx(0.991031)
    assert found["chamfer_l1", "overall", "item", "spearman"] == pytest.approx(0.630656)
    assert (result["matching"]["rows"], result["matching"]["matched"]) == (14, 14)
    assert [(own["checks"], own["failed"]) for own in result["attention"]] == [(2, 0), (2, 0)]
    assert result["signatures"] == before["signatures"]


def test_rank_reads_the_votes(command):
    result = command("rank", "run/votes.jsonl")
    assert result["wins"]["overall"]["ours"]["baseline"] == {"wins": 4, "ties": 1, "losses": 1}
    assert elos(result) == pytest.approx({("overall", "ours"): 1092.8635, ("overall", "baseline"): 907.1365})


def test_rank_refits_the_tournament_to_the_same_ratings(command):
    result = command("rank", "tournament/comparisons.json")
    assert elos(result) == pytest.approx(elos(stored("tournament/ratings.json")))


def test_rank_places_a_new_method_among_frozen_ratings(command):
    votes = [
        "overall,new,ours,new",
        "overall,new,ours,ours",
        "overall,new,baseline,new",
        "overall,new,baseline,baseline",
    ]
    Path("new.csv").write_text("\n".join(["criterion,method_a,method_b,winner", *votes]))
    rated = command("rank", "new.csv", "--frozen", "tournament/ratings.json")["ratings"]["overall"]
    assert {method for method, own in rated.items() if own["frozen"]} == {"ours", "baseline"}
    expected = {"ours": 1357.378, "new": 1000, "baseline": 642.622}
    assert {method: own["elo"] for method, own in rated.items()} == pytest.approx(expected)


def test_cache_counts_every_entry(command):
    counts = {stage: own["entries"] for stage, own in command("cache")["stages"].items()}
    assert counts == {"assets": 1, "grades": 4, "measures": 1, "stamps": 1}


def test_cached_grades_need_no_server(command):
    result = command("grade", "captions.txt", *JUDGE)
    assert grades(result) == [("a red ball", 5, 100), ("a grey ball", 2, 25)]
    assert result["signature"].endswith("|grade:grade-recall/1@ea7462cbf47b|answered:served-2026")


def test_a_users_rubric_keeps_its_hash_and_its_cached_grades(command):
    result = command("grade", "captions.txt", *JUDGE, "--grade-rubric", "colours.yaml")
    assert grades(result) == [("a red ball", 0.9, 90), ("a grey ball", 0.2, 20)]
    assert "|grade:colours/1@f88393b806e3|" in result["signature"]


def test_the_suite_keeps_its_hash_and_finds_the_same_assets(command):
    options = ("--assets", "assets", "--metrics", "health", "--up", "format", "--no-pictures")
    plan = command("run", "--prompts", "suite.yaml", *options, "--out", "run", "--dry-run")
    assert plan["suite"] == "balls/3@d7b997675d5f"
    found, before = (
        sorted((own["method"], own["prompt"], Path(own["path"]).name) for own in samples if own["path"])
        for samples in (plan["samples"], map(json.loads, text("run/samples.jsonl").splitlines()))
    )
    assert found == before
    assert len(found) == 7


def test_the_stored_files_match_their_ledgers():
    ledgers = list(STORED.rglob(".judge3d-*.json"))
    assert len(ledgers) == 4
    for ledger in ledgers:
        for name, digest in json.loads(text(ledger))["files"]:
            path = ledger.parent / name
            assert not path.exists() or hashlib.sha256(path.read_bytes()).hexdigest() == digest, path


def test_no_stored_file_holds_a_machines_path():
    machine_path = re.compile(rb"/(tmp|work|root|Users|var|opt|mnt)/|/home/(?!user/project)")
    assert [path for path in STORED.rglob("*") if path.is_file() and machine_path.search(path.read_bytes())] == []
