"""Curating prompt sets."""

import csv
import errno
import json
import shutil
from itertools import combinations, count
from pathlib import Path

import numpy as np
import pytest
import yaml
from builders import write
from fakes import completion, failure
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import judge3d
from judge3d.curation import selection
from judge3d.curation.names import proper_nouns
from judge3d.curation.rouge import Rouge
from judge3d.inputs.suites import load_suite
from judge3d.io.cache import Cache

SCORER = RougeScorer(["rougeL"])
WORDS = ["a", "A", "red", "cat", "cat's", "on", "mat,", "well-worn", "2", "piñata", "Café", "½", "\u2019s", "the"]
prompts = st.lists(st.sampled_from(WORDS), max_size=11).map(lambda words: " ".join(["a", *words]))


def reference(first, second):
    return SCORER.score(first, second)["rougeL"].fmeasure


def rouge_l(first, second):
    return Rouge([first, second]).between(np.array([1]), np.array([0])).item()


def load(path):
    return load_suite(path, Cache(Path("cache")))


@pytest.fixture
def official(data):
    shutil.copytree(data / "t3bench/data", "data", copy_function=shutil.copyfile)
    write("data/tournament-v0/prompts.json", (data / "gpteval3d/prompts.json").read_bytes())


@given(st.lists(prompts, max_size=25), st.lists(prompts, max_size=4), st.sampled_from([0.3, 0.5, 0.7, 0.8, 1.0]))
def test_the_result_is_the_plain_loops(texts, against, threshold):
    kept = []
    dropped = []
    for text in texts:
        similarities = [(reference(other, text), other) for other in against + kept]
        value, nearest = max(similarities, key=lambda pair: pair[0], default=(0, ""))
        if value >= threshold:
            dropped.append((text, nearest, value))
        else:
            kept.append(text)

    everything = against + texts
    with pytest.MonkeyPatch.context() as small:  # Small blocks make the texts cross the blocks' edges.
        small.setattr(selection, "_BLOCK", 4)
        small.setattr(selection, "_COLUMNS_AT_ONCE", 3)
        candidates = range(len(against), len(everything))
        kept_indices, matches, _ = selection.first_of_each(
            Rouge(everything), candidates, range(len(against)), threshold
        )
    assert [everything[index] for index in kept_indices] == kept
    assert [(everything[m.prompt], everything[m.other], m.value) for m in matches] == dropped


def test_long_prompts_with_many_different_words_agree_with_the_package():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(0, 400, size)) for size in (10, 64, 65, 130, 300, 300)]
    table = Rouge(texts).between(np.arange(6), np.arange(6))
    assert table.tolist() == [[reference(column, row) for column in texts] for row in texts]


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ("一只红色的猫", "一只红色的猫。", 1),
        ("一只红色的猫", "桌上的蓝色茶壶", 2 / 13),
        ("Красная чашка на столе", "красная чашка на полу", 0.75),
        ("Красная чашка 2", "Синий чайник 2", 1 / 3),
        ("लाल बिल्ली", "लाल कुत्ता", 0.5),
        ("قطة حمراء", "قطة حمراء", 1),
        ("แมวสีแดง", "แมวสีแดง", 1),
        ("빨간 고양이", "빨간 강아지", 0.5),
        ("con mèo đỏ", "con mào đỏ", 2 / 3),
        ("Malá zelená dřevěná váza", "Malá zelená váza", 6 / 7),
        ("🐈 🎩", "🐈 🚗", 0.5),
        ("A cafe\u0301", "A café", 1),
    ],
)
def test_any_script(first, second, value):
    assert rouge_l(first, second) == pytest.approx(value)


def test_t3benchs_groups_lose_nothing(official):
    result = judge3d.dedup_prompts("t3bench.yaml", within_groups=True)
    assert (len(result["kept"]), result["dropped"]) == (300, [])
    assert [round(pair["rouge_l"], 3) for pair in result["closest"]] == [0.6, 0.667, 0.435]
    assert (load(result["out"]).label, load(result["out"]).settings) == (load("t3bench").label, {"protocol": "t3bench"})
    assert [item["rouge_l"] for item in judge3d.dedup_prompts("t3bench.yaml")["dropped"]] == [pytest.approx(6 / 7)]


def test_gpteval3ds_prompts_are_numbered_from_0(official, caplog):
    suite = load("gpteval3d.yaml")
    assert ([prompt.id for prompt in suite.prompts], caplog.text) == (list(map(str, range(110))), "")


def test_our_own_suite_is_far_from_t3bench(official):
    bundled = [prompt.text for prompt in load("judge3d-300").prompts]
    t3bench = [prompt.text for prompt in load("t3bench").prompts]
    assert Rouge(bundled + t3bench).between(np.arange(300), np.arange(300, 600)).max() < 0.7


@pytest.mark.models
def test_our_own_suite_passes_the_check_with_the_real_tokenizers(cli):
    result = cli("prompts", "check", "judge3d-300.yaml", "--strict", "--json")
    assert (result.status, [group["prompts"] for group in result.json["groups"]]) == (0, [100] * 3)
    long = write("a.txt", "A wall " + "and a door " * 12 + "\n一只红色的猫")
    kinds = {
        name: [item["kind"] for item in judge3d.check_prompts(long, scorer=name)["warnings"]]
        for name in ("imagereward", "siglip")
    }
    assert kinds == {"imagereward": ["prompt_cut", "prompt_unreadable"], "siglip": ["prompt_unreadable"]}


ITEMS = [
    {"id": "007", "group": "b", "prompt": "A red cat on a mat", "weight": 2, "tags": ["x", True], "note": "12"},
    {"id": "8", "group": "b", "prompt": "a red cat on the mat"},
    {"id": "9", "group": "a", "prompt": "=Three: 'blue' teapots, # 1", "weight": -0.5},
]


@pytest.mark.parametrize("source", ["json", "yaml"])
@pytest.mark.parametrize("target", ["json", "yaml", "csv", "tsv"])
def test_ids_groups_and_other_fields_are_kept(cli, source, target):
    file = write(f"in.{source}", json.dumps(ITEMS) if source == "json" else yaml.safe_dump(ITEMS, sort_keys=False))
    result = cli("prompts", "dedup", file, "--out", f"out.{target}", "--json").json
    (dropped,) = result["dropped"]
    assert (dropped["prompt"], dropped["similar_to"]) == (ITEMS[1]["prompt"], ITEMS[0]["prompt"])
    kept = [ITEMS[0], ITEMS[2]]
    assert [(p.id, p.group, p.text) for p in load(result["out"]).prompts] == [tuple(i.values())[:3] for i in kept]
    text = Path(result["out"]).read_text()
    if target in ("json", "yaml"):
        assert [i | {"group": g} for g, items in yaml.safe_load(text)["groups"].items() for i in items] == kept
    else:
        first, second = csv.DictReader(text.splitlines(), dialect="excel" if target == "csv" else "excel-tab")
        assert (first["tags"], second["weight"], second["prompt"][:2]) == ('["x", true]', "-0.5", "'=")


def test_a_tables_other_columns_and_a_suites_paths_are_kept():
    judge3d.dedup_prompts(write("in.csv", "Prompt;Source;\nA cat;web;x\nA cat;book;\n"), "out.json")
    assert json.loads(Path("out.json").read_text())["prompts"] == [
        {"prompt": "A cat", "Source": "web", "column 3": "x"}
    ]
    judge3d.dedup_prompts(write("in.yaml", "groups: {g: [{prompt: A cat, category: pet}]}"), "out.json")
    assert json.loads(Path("out.json").read_text())["groups"] == {"g": [{"prompt": "A cat", "category": "pet"}]}
    rubric = write("a/mine.yaml")
    judge3d.dedup_prompts(write("a/in.yaml", "grade_rubric: mine.yaml\nprompts: [A cat]"), "b/out.yaml")
    assert rubric.samefile(load("b/out.yaml").settings["grade_rubric"])


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("failing_step", ["write_bytes", "replace"])
def test_a_full_disk_is_reported_with_the_files_name(monkeypatch, overwrite, failing_step):
    def fail(path, argument):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = write("in.txt", "A red cat\nA red cat\n")
    monkeypatch.setattr(Path, failing_step, fail)
    with pytest.raises(judge3d.RunError, match=r"cannot write .*out\.txt.*: No space left on device"):
        judge3d.dedup_prompts(file, out="out.txt", overwrite=overwrite)
    assert not Path("out.txt").exists()


def test_nothing_of_the_users_is_overwritten_unasked(cli):
    text = "A red cat\nA red cat\n"
    file = write("in.txt", text)
    Path("link.txt").symlink_to(file)
    assert [cli("prompts", "dedup", file, "--threshold", value).status for value in ("0.7", "0.5")] == [0, 0]
    edited = write("in-dedup.yaml", "mine")
    for out in (file, "link.txt", edited):
        assert "--overwrite" in cli("prompts", "dedup", file, "--out", out).err
    assert (file.read_text(), edited.read_text()) == (text, "mine")
    cli("prompts", "dedup", file, "--out", file, "--overwrite")
    assert file.read_text() == "A red cat\n"
    assert "cannot hold ids" in cli("prompts", "dedup", write("ids.csv", "id,prompt\n1,A cat"), "--out", "o.txt").err


def test_overlap_and_folder_names():
    train = write("train.txt", "A sun hat\nA sunhat\nA tall red lighthouse\n")
    result = judge3d.dedup_prompts(train, against=write("test.json", '["A red lighthouse", "A red lighthouse!"]'))
    assert [(item["prompt"], item["reason"]) for item in result["dropped"]] == [
        ("A sunhat", "folder_name"),
        ("A tall red lighthouse", "overlap"),
    ]
    assert len(load(result["out"]).prompts) == 1
    assert judge3d.dedup_prompts(train, against=train)["out"] is None


def test_keep_picks_the_most_varied_and_shares_them_among_groups():
    alike = [f"A red {thing} on {place}" for thing, place in zip("bcdefg", "hijklm", strict=True)]
    odd = ["Two tall giraffes", "An origami crane"]
    kept = judge3d.dedup_prompts(write("a.txt", "\n".join(alike + odd)), keep=3)["kept"]
    assert (kept[1:], max(reference(*pair) for pair in combinations(kept, 2))) == (odd, 0)
    grouped = write("a.json", json.dumps({"groups": {"x": alike, "y": [*odd, "Green moss"], "z": ["Blue glass"]}}))
    assert [prompt.group for prompt in load(judge3d.dedup_prompts(grouped, keep=5)["out"]).prompts] == list("xxyyz")


@pytest.mark.parametrize("command", ["dedup", "check"])
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *((f"a.{suffix}", "\n", "line 1") for suffix in ("txt", "csv", "json", "yaml")),
        (
            "a.json",
            '[\n"A \\" [cat",\n{"prompt": "A dog", "n": [1, {"a": null}]},\n["x"]\n]',
            "line 4, item 3: expected text",
        ),
        (
            "a.json",
            '[{"id": 1, "prompt": "A cat"},\n\n {"id": "01", "prompt": "A dog"}]',
            "line 3, item 2: the id '01' repeats a.json, line 1",
        ),
        ("a.json", '{\n"prompts": "A cat"}', "line 2: expected a list"),
        ("a.yaml", "prompts:\n- {id: x, prompt: A cat}\n- {id: X, prompt: A dog}", "line 3: the id 'X' repeats"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(cli, command, name, content, message):
    result = cli("prompts", command, write(name, content), "--json")
    assert result.status == 2, result.json
    assert message in result.json["error"]


def test_check_fails_on_errors_and_under_strict_on_warnings(cli, fakes):
    suite = write("a.txt", "A red cat on a mat\nA sun hat\nA lamp in Verona\nA red cat on the mat\nA sunhat\n")
    result = cli("prompts", "check", suite, "--json")
    errors = [(item["kind"], item["place"][-1]) for item in result.json["errors"]]
    warnings = [(item["kind"], item["place"][-1]) for item in result.json["warnings"]]
    assert errors == [("near_duplicate", "4"), ("folder_name", "5")]
    assert warnings == [("proper_noun", "3")]
    assert (result.status, result.json["groups"][0]["words"]) == (1, {"min": 2, "median": 4, "max": 6})
    assert result.json["repeated_words"][0] == {"word": "red", "prompts": 2}
    named = write("b.txt", "A lamp in Verona")
    assert [cli("prompts", "check", named, *flags).status for flags in ([], ["--strict"])] == [0, 1]


def test_proper_nouns():
    expected = {
        "A model of the Eiffel Tower": ["Eiffel", "Tower"],
        "Batman riding a horse": ["batman"],
        "a plush pikachu in new york": ["new york", "pikachu"],
        "A cracked iPhone": ["iPhone"],
        "A DSLR photo of a T-shirt. Soft light": [],
        'A sign that reads "Open Today"': [],
        "Roast turkey on a china plate": [],
    }
    assert proper_nouns(list(expected)) == list(expected.values())
    assert proper_nouns(["A Red Cup", "A Cat on a Mat", "A Paris Street"]) == [[], [], ["paris"]]


@pytest.fixture
def generate(cli, endpoint):
    """Return a function that runs `prompts generate` on a mock whose replies have two good candidates each."""
    serial = count()

    def reply(body):
        fresh = [f"A w{n} x{n} on a y{n} z{n}" for n in (next(serial), next(serial))]
        faulty = ["A lamp on a Verona roof", "A lamp", "A tall green lamp", "Lamp: on a desk", fresh[0] + " too"]
        items = ["A yellow tractor parked in a field", *fresh, *faulty]
        return completion("Here you are:\n" + "".join(f"{n}. {item}.\n" for n, item in enumerate(items, 1)))

    endpoint.respond = reply
    options = ("--judge", "openai:m", "--base-url", endpoint.url, "--json")
    return lambda *more: cli("prompts", "generate", "--group", "surr", *options, *more)


def test_generate_filters_in_rounds_and_records_how(generate, endpoint):
    result = generate("--count", "5")
    assert (result.status, len(endpoint.requests)) == (0, 3)
    assert len({request["messages"][0]["content"] for request in endpoint.requests}) == 3
    assert [(p.text, p.group) for p in load(result.json["out"]).prompts] == [
        (f"A w{n} x{n} on a y{n} z{n}", "surr") for n in range(5)
    ]
    reasons = [item["reason"] for item in result.json["rejected"][:6]]
    assert reasons == ["proper_noun", "length", "level", "form", "duplicate", "duplicate"]
    text = Path(result.json["out"]).read_text()
    (step,) = yaml.safe_load(text)["provenance"]
    assert (step["model"], step["answered"], step["threshold"]) == ("openai:m", ["served-2026"], 0.7)
    assert step["rubric"].startswith("generate-prompts/1@")
    assert endpoint.url not in text


def test_generate_stops_at_its_budget_and_goes_on_from_the_cache(generate, endpoint):
    good_reply = endpoint.respond
    endpoint.respond = lambda body: completion("I'm sorry, I can't help with that.")
    assert generate("--count", "6", "--budget", "2").status == 2
    endpoint.respond = good_reply
    short = generate("--count", "6", "--budget", "2")
    assert short.status == 1
    assert len(load(short.json["out"]).prompts) == 4
    assert "--budget" in short.err
    endpoint.requests.clear()
    whole = generate("--count", "6")
    assert (whole.status, whole.json["prompts"][:4], len(endpoint.requests)) == (0, short.json["prompts"], 1)
    endpoint.preflight = lambda body: failure(401)
    assert generate("--count", "6").json == whole.json


def test_generate_takes_a_group_of_ones_own_and_avoids_another_suite(generate, cli, endpoint):
    assert "--describe" in generate("--count", "1", "--group", "chairs").json["error"]
    options = {"judge": "openai:m", "base_url": endpoint.url, "against": write("a.txt", "A w0 x0 on a y0 z0")}
    result = judge3d.generate_prompts("chairs", 1, describe="one chair", **options)
    assert result["prompts"] == [{"prompt": "A w1 x1 on a y1 z1", "group": "chairs"}]
    assert "one chair" in endpoint.requests[0]["messages"][0]["content"]
