"""Costs as users write them, in a manifest or beside an asset."""

import json
from pathlib import Path

import numpy as np
import pytest
from builders import RED, ball, pillar, rows, saved, textured_square, write

from judge3d import evaluate, make_report
from judge3d.core.costs import Cost
from judge3d.core.records import Prompt
from judge3d.inputs.costs.fields import CostReader
from judge3d.inputs.costs.files import with_cost_files
from judge3d.inputs.discovery import find_samples
from judge3d.plugins import Column, Needs, PerAssetMetric


def read(*rows_of_fields):
    reader = CostReader()
    costs = reader.read_all({f"line {number}": fields for number, fields in enumerate(rows_of_fields, 1)})
    return list(costs.values()), " ".join(reader.faults)


def costs_found(*prompts):
    found = find_samples(Path("assets"), [Prompt(prompt) for prompt in prompts])
    assert found.unmatched == found.passed_over == []
    return {sample.label: sample.cost for sample in with_cost_files(found.samples, found.root)}


def run(out="run", assets="assets", metrics="health"):
    return evaluate("prompts.txt", assets, out, metrics=metrics, pictures=False)


def means(summary):
    return {(result["method"], result["metric"]): result["mean"] for result in summary["results"]}


@pytest.mark.parametrize(
    ("title", "text", "seconds"),
    [
        ("seconds", "90", 90),
        ("Generation Time (s)", "12,5", 12.5),
        ("time_ms", "1 500", 1.5),
        ("inferenceTimeMs", "1.5e3", 1.5),
        ("RUNTIME [min]", "1.5", 90),
        ("time in hours", "0.5", 1800),
        ("gen_sec", "1,234.5", 1234.5),
        ("gen_sec", "1.234,5", 1234.5),
        ("time", "1m30s", 90),
        ("time", "~1 h 5 Min.", 3900),
        ("elapsed", "0:01:30.5", 90.5),
        ("elapsed", "1-00:00:01", 86401),
        ("time_s", "2\u00a0min", 120),
    ],
)
def test_a_time_is_read_in_any_unit(title, text, seconds):
    assert read({title: text}) == ([Cost(pytest.approx(seconds))], "")


@pytest.mark.parametrize(
    ("title", "text", "gigabytes"),
    [
        ("Peak VRAM (GB)", "12,5", 12.5),
        ("peakMemoryMiB", "1024", 1.073741824),
        ("memory", "8gib", 8.589934592),
        ("gpu_mem", "900 MB", 0.9),
        ("max_memory_allocated_bytes", "1,500,000,000", 1.5),
    ],
)
def test_memory_is_read_in_any_unit(title, text, gigabytes):
    assert read({title: text}) == ([Cost(memory_gb=pytest.approx(gigabytes))], "")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"time": "1:30"}, "may be minutes and seconds"),
        ({"time": "14:32:10"}, "time of day"),
        ({"time": "1735689600"}, "more likely a date"),
        ({"time": "2025-01-01"}, "is not a time"),
        ({"seconds": "1,234"}, "decimal or thousands"),
        ({"seconds": "0"}, "not above 0"),
        ({"seconds": "-1"}, "not above 0"),
        ({"seconds": "1e999"}, "is not a time"),
        ({"seconds": "10-20"}, "is not a time"),
        ({"seconds": "12 GB"}, "is not a time"),
        ({"memory": "12000"}, "has no unit"),
        ({"memory_gb": "12000000"}, "Check its unit"),
        ({"total_time": "9 s", "inference_time": "3 s"}, "each give the time"),
    ],
)
def test_a_doubtful_cost_is_left_out_with_its_cause(fields, cause):
    costs, faults = read(fields)
    assert costs == [Cost()] and cause in faults and "line 1" in faults


def test_a_files_other_numbers_show_what_a_mark_means():
    assert read({"seconds": "1,234"}, {"seconds": "2,5"})[0] == [Cost(1.234), Cost(2.5)]
    assert read({"seconds": "1.234"}, {"seconds": "2,5"})[0] == [Cost(), Cost(2.5)]
    assert read({"seconds": "n/a", "device": "cuda:0", "timestamp": "5", "steps": "50"}) == ([Cost()], "")


def test_files_beside_assets_give_costs_and_are_no_assets(caplog):
    for method in ("a", "b", "c", "d"):
        pillar(f"assets/{method}/A post.ply", RED)
    write("assets/a/A post.json", '{"seed": 1, "cost": {"time_s": 2, "GPU": "A100"}}')
    write("assets/b/a post.PLY.cost.txt", "Time: 3 min\r\nPeak memory: 1,5 GB\r\n".encode("utf-16"))
    write("assets/b/cost.yaml", "device: H100\nseconds: 500\n")
    write("assets/c/A post.json", "[not a file of costs")
    write("assets/d/A post_cost.json", '{"seconds": 2,5}')
    for seed in (0, 1):
        pillar(f"assets/e/A post/seed{seed}/export/mesh.ply", RED)
        write(f"assets/e/A post/seed{seed}/cost.json", json.dumps({"seconds": 7 + seed}))
    assert list(costs_found("A post").values()) == [
        Cost(2, None, "A100"),
        Cost(180, 1.5, "H100"),
        Cost(),
        Cost(),
        Cost(7),
        Cost(8),
    ]
    assert "only its device is used" in caplog.text and "A post_cost.json, line 1" in caplog.text
    assert "assets/c" not in caplog.text


def test_an_absent_cost_is_never_zero_and_is_no_failure(caplog):
    write("prompts.txt", "A post\nA pole\n")
    files = [ball("assets/post.ply", RED), pillar("assets/pole.ply", RED)]
    saved("assets/cloud.ply", np.random.default_rng(0).random((50, 3)))
    manifest = "Method;Prompt;Path;Time (s);VRAM GB\nours;A post;post.ply;2,5;4\nours;A pole;pole.ply;;6\n"
    write("assets/manifest.csv", manifest + "theirs;A post;cloud.ply;;\ntheirs;A pole;;9;9\n")
    summary = run()
    found = means(summary)
    assert [found["ours", name] for name in ("seconds", "memory_gb", "faces")] == [2.5, 5, (80 + 12) / 2]
    assert found["ours", "file_mb"] == pytest.approx(sum(file.stat().st_size for file in files) / 2e6)
    assert [found["theirs", name] for name in ("seconds", "memory_gb", "faces")] == [None] * 3
    assert "not used" not in caplog.text
    assert not [row for row in rows("run") if row["metric"] == "seconds" and row["status"] == "unscored"]
    assert "unknown for 1" in Path("run/paper/leaderboard.md").read_text()


def test_a_files_size_includes_its_textures_and_a_run_has_costs_only_if_asked():
    write("prompts.txt", "A sign\n")
    textured_square(Path("assets/ours/A sign.obj"), RED)
    assert ("ours", "faces") not in means(run())
    total = sum(file.stat().st_size for file in Path("assets/ours").iterdir())
    assert means(run(metrics="cost")) == {("ours", "faces"): 2, ("ours", "file_mb"): pytest.approx(total / 1e6)}


def test_times_from_different_devices_never_meet():
    write("prompts.txt", "A post\n")
    for folder, method, device in (("1", "a", "NVIDIA RTX 4090"), ("1", "b", "rtx4090"), ("2", "c", "A100")):
        pillar(f"{folder}/{method}/A post.ply", RED)
        write(f"{folder}/{method}/A post.json", json.dumps({"seconds": 5, "device": device}))
    run("first", "1")
    run("second", "2")
    joined = make_report(["first", "second"], "both")
    timed = [pair for pair in joined["comparisons"] if pair["metric"].startswith("seconds")]
    assert [(pair["metric"], pair["method"], pair["other"]) for pair in timed] == [("seconds@rtx4090", "a", "b")]
    assert (means(joined)["c", "seconds@a100"], means(joined)["c", "seconds@rtx4090"]) == (5, None)
    assert not any(entry["unscored"] for entry in joined["counts"])
    assert "measured on A100 and NVIDIA RTX 4090. Times from different devices were not compared." in (
        Path("both/paper/methods.txt").read_text()
    )


def test_a_gpu_column_that_names_machines_stops_no_run(caplog):
    write("prompts.txt", "A post\n")
    pillar("assets/post.ply", RED)
    lines = [f"ours,A post,{number},post.ply,5,node{number}\n" for number in range(21)]
    write("assets/manifest.csv", "method,prompt,sample,path,time,gpu\n" + "".join(lines))
    summary = run()
    assert "They name 21 devices" in caplog.text and not summary["unscored"]
    assert not [name for _, name in means(summary) if name.startswith("seconds")]
    assert "node" not in Path("run/paper/methods.txt").read_text()


def test_a_metric_of_the_users_keeps_its_name_where_costs_are_stated(caplog):
    class Faces(PerAssetMetric):
        name = "polygons"
        columns = (Column("faces", "higher"),)
        needs = Needs(upright=False)

        def measure(self, asset):
            return {"faces": 7}

    write("prompts.txt", "A post\n")
    pillar("assets/ours/A post.ply", RED)
    write("assets/ours/A post.json", '{"seconds": 5}')
    assert means(run(metrics=[Faces()])) == {("ours", "faces"): 7}
    assert "The stated costs are left out" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "contents"),
    [
        ("json", '{"time": {"start": 1}, "gpu": [0, 1], "device": null, "duration": true}'),
        ("json", '{"time": "noon", "time": NaN}'),
        ("json", '[{"time": 5}]'),
        ("json", '{"time":' * 5000),
        ("json", b'{"time": "\xff\xfe\x80"}'),
        ("json", '{"time": "\\ud800", "gpu": "\\ud800"}'),
        ("yaml", "time: 2025-13-45\nmodel: !!python/object:train.Config {}\n"),
        ("yaml", "time: *start\n---\n? [1, 2]\n: 3\n"),
        ("yaml", "gpu: &loop [*loop]\n1: 2\n"),
    ],
    ids=range(9),
)
def test_an_unrelated_file_beside_an_asset_stops_no_run(suffix, contents):
    pillar("assets/ours/A post.ply", RED)
    write(f"assets/ours/A post.{suffix}", contents)
    assert not any(cost.is_stated for cost in costs_found("A post").values())
