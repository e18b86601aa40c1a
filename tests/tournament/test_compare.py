"""Tournaments and the vision metrics, against a scripted server that prefers red."""

import json
import random
import re
import threading
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from builders import BLUE, PLAIN_FRAMES, QUICK_RUN, RED, ball, png, rows, textured_square, write
from fakes import completion, failure, picture_in, text_in
from PIL import Image

import judge3d
from judge3d.assets import AssetFile
from judge3d.core.geometry import Camera
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.tiles import encoded
from judge3d.judging.phrases import parts_of
from judge3d.render.renderer import DirectRenderer
from judge3d.tournament.files import read_stored

REDNESS = {"best": 250, "middling": 180, "worst": 110}


def redder_side(body, count=6):
    picture = picture_in(body)[::8, ::8]
    left, right = (np.mean(half[..., 0] - half[..., 1]) for half in np.split(picture, 2, axis=1))
    return completion("Reasons: it has 2 sides.\n\n**Final answer:** " + " ".join("21"[int(left > right)] * count))


@pytest.fixture
def api(endpoint):
    endpoint.respond = redder_side
    return ("--judge", "openai:m", "--base-url", endpoint.url)


@pytest.fixture
def compare(cli, api):
    write("suite.txt", "".join(f"A red ball {number}\n" for number in range(3)))
    for method, red in REDNESS.items():
        for number in range(3):
            ball(f"assets/{method}/A red ball {number}.ply", (red + number, 100, 100))
    options = ("--prompts", "suite.txt", "--assets", "assets", "--out", "out", "--up", "z", "--views", "1", *api)
    return lambda *more: cli("compare", *options, *PLAIN_FRAMES, "--json", *more)


def test_a_tournament_ranks_and_is_cached_and_its_files_give_the_same_ratings(compare, endpoint):
    compare = partial(compare, "--protocol", "standard")
    plan = compare("--dry-run").json
    assert (plan["estimate"]["requests"], endpoint.headers, Path("out").exists()) == (18, [], False)
    result = compare()
    assert (result.status, len(result.json["ratings"]), result.json["notes"]) == (0, 6, [])
    assert all(list(ratings) == list(REDNESS) for ratings in result.json["ratings"].values())
    check = result.json["judge"]["overall"]
    assert (check["position_bias"], check["consistency"], check["beats_chance"]) == (0, 1, True)
    assert result.json["usage"] == {"requests": 19, "input_tokens": 1900, "output_tokens": 190}
    assert picture_in(endpoint.requests[0]).shape == (1536, 1024, 3)
    assert judge3d.rank("out/comparisons.json")["ratings"] == result.json["ratings"]
    assert (compare().json["ratings"], len(endpoint.headers)) == (result.json["ratings"], 19)
    assert compare("--dry-run").json["games"] == {"to_ask": 0, "cached": 9, "forfeit": 0}


def test_a_judge_that_always_says_left_ranks_nobody_and_is_called_out(compare, endpoint):
    endpoint.respond = lambda body: completion("1 1 1 1 1 1")
    result = compare()
    assert {rating["elo"] for rating in result.json["ratings"]["overall"].values()} == {1000}
    assert result.json["judge"]["overall"]["position_bias"] == 1
    assert "no better than chance on any criterion" in result.err


def test_probabilities_see_through_a_strong_liking_for_one_side(compare, endpoint):
    def leaning(body):
        left = 0.9 if redder_side(body)[1]["choices"][0]["message"]["content"].endswith("1") else 0.7
        return completion("**Left", chances={"Left": left / 2, " left": left / 2, "right": 1 - left})

    endpoint.respond = leaning
    result = compare("--rubric", "compare-sides").json
    assert list(result["ratings"]["overall"]) == list(REDNESS)
    assert (result["judge"]["overall"]["left_share"], result["judge"]["overall"]["beats_chance"]) == (1, True)


def test_the_budget_caps_every_request_and_a_larger_one_goes_on(compare, endpoint):
    assert "at least 5" in compare("--budget", "4").err
    result = compare("--budget", "8").json
    assert (len(endpoint.headers), result["games"], result["all_played"], len(result["ratings"])) == (7, 3, False, 6)
    endpoint.respond = lambda body: failure(500)
    assert compare("--budget", "14", "--cache", "other").status == 1
    assert len(endpoint.headers) == 7 + 14
    endpoint.respond = redder_side
    assert compare().json["usage"]["requests"] == 1 + 12


def test_no_failure_becomes_a_vote_and_reruns_end_as_a_clean_run(compare, endpoint):
    clean = compare("--cache", "clean").json
    rng, failed = random.Random(0), []

    def hang(body):
        time.sleep(1.5)
        return completion("2 2 2 2 2 2")

    faults = [failure(429), failure(500), (200, "<html>1 1 1 1 1 1</html>"), completion(None, refusal="No.")]
    faults += [completion("Final answer: 3 3 3 3 3 3", "length"), None]

    def flaky(body):
        if rng.random() > 1 / 3 and len(failed) >= len(faults):
            return redder_side(body)
        failed.append(faults[len(failed) % len(faults)])
        return failed[-1] or hang(body)

    endpoint.respond = flaky
    first = compare("--timeout", "1", "--retries", "0", "--concurrency", "3")
    games = [json.loads(line) for line in Path("out/games.jsonl").read_text().splitlines()]
    assert (first.status, len(first.json["unscored"])) == (1, sum(game["status"] == "unscored" for game in games))
    for game in games:
        expected = [float(game["methods"][0] == min(game["methods"], key=list(REDNESS).index))] * 2
        assert game["shares"].get("overall") == (None if game["reason"] else expected)
    for _ in range(10):
        if (last := compare("--timeout", "1")).status == 0:
            break
    assert (last.json["ratings"], last.json["wins"]) == (clean["ratings"], clean["wins"])


def test_requests_run_side_by_side_within_the_bound_and_a_spent_quota_saves_the_rest(compare, endpoint):
    lock, flying, most = threading.Lock(), [], []

    def slow(body):
        with lock:
            flying.append(1)
            most.append(len(flying))
        time.sleep(0.4)
        flying.pop()
        return redder_side(body) if len(endpoint.requests) <= 10 else failure(429, code="insufficient_quota")

    endpoint.respond = slow
    assert "quota" in compare("--concurrency", "2").err
    saved = len(list(Path("cache/v1/games").rglob("*.json")))
    endpoint.respond = redder_side
    assert (max(most), saved >= 8, compare().json["usage"]["requests"]) == (2, True, 1 + 18 - saved)


def test_a_missing_asset_loses_and_a_lost_texture_does_not_play(compare):
    Path("assets/best/A red ball 0.ply").unlink()
    Path("assets/worst/A red ball 1.ply").unlink()
    textured_square("assets/worst/A red ball 1/a.obj", RED).with_name("texture.png").unlink()
    result = compare("--protocol", "standard")
    assert (result.status, result.json["forfeits"], result.json["games"]) == (1, 2, 5)
    assert result.json["wins"]["overall"]["best"]["worst"] == {"wins": 2, "ties": 0, "losses": 2}
    assert "texture.png" in result.json["unscored"][0]


def test_a_new_method_joins_an_earlier_tournaments_ratings(compare, endpoint):
    earlier = compare("--method", "best", "--method", "worst", "--out", "earlier").json["ratings"]["overall"]
    result = compare("--frozen", "earlier").json
    ratings = result["ratings"]["overall"]
    assert (list(ratings), ratings["best"]["elo"], result["games"]) == (list(REDNESS), earlier["best"]["elo"], 6)
    assert not any("frozen" in note for note in result["notes"])
    assert "another judge" in compare("--frozen", "earlier", "--judge", "openai:other").err


def test_a_gpteval3d_folder_with_its_ensembles_and_stored_scores(cli, api, endpoint):
    ensembles = [
        {"num_views": 4, "rgb": 1, "normal": 1, "gpt_prompt": "p/both.txt", "dimensions": [1, 0], "num_comparisons": 3},
        {"num_views": 1, "rgb": 1, "normal": 0, "gpt_prompt": "p/one.txt", "dimensions": [1], "num_comparisons": 2},
    ]
    scores = [{"best": 1200.0, "worst": 800.0}] * 2
    write(
        "t/config.json",
        json.dumps({"criteria": [["[0] A", ""], ["[1] B", ""]], "ensembles": ensembles, "scores": scores}),
    )
    write("t/prompts.json", json.dumps(["A red ball", 'A "red" cube']))
    write("t/p/both.txt", "Give two digits.")
    write("t/p/one.txt", "Give one digit.")
    for folder, red, name in (
        ("t/methods/best", 250, "{}_{}"),
        ("t/methods/worst", 90, "{}_{:03d}"),
        ("new", 170, "{}_{}"),
    ):
        for prompt, view in np.ndindex(2, 12):
            write(f"{folder}/{prompt}/0/{name.format('rgb', view)}.png", png((red, 100, 20 * view)))
            write(f"{folder}/{prompt}/0/{name.format('normal', view)}.png", png(BLUE))
    endpoint.respond = lambda body: redder_side(body, 2 if "two digits" in text_in(body) else 1)
    before = sorted(Path("t").rglob("*"))
    result = cli("compare", "--tournament", "t", "--new", "new", "--out", "out", *api, "--json")
    assert (result.status, result.json["ties"], result.json["games"], sorted(Path("t").rglob("*"))) == (
        0,
        "both",
        5,
        before,
    )
    assert list(result.json["ratings"]["[1] B"]) == ["best", "new", "worst"]
    assert (result.json["ratings"]["[0] A"]["best"]["elo"], "another judge" in result.err) == (1200, True)
    written = json.loads(Path("out/comparisons.json").read_text())
    assert {key: len(votes) for key, votes in written.items()} == {"0": 6, "1": 10}
    grid = next(picture_in(body) for body in endpoint.requests if "two digits" in text_in(body))
    assert grid.shape == (4 * 64, 4 * 64, 3)  # Each view keeps the size of its file.
    assert [grid[row, column, 2] for row in (32, 96, 175) for column in (32, 96)] == [0, 60, 120, 180, 255, 255]
    scores = json.loads(Path("out/scores.json").read_text())["1"]
    assert scores["scores"] == {method: rating["elo"] for method, rating in result.json["ratings"]["[1] B"].items()}
    assert scores["methods"] == list(scores["scores"])
    assert [method for method, _ in scores["ranking"]] == ["best", "new", "worst"]
    assert {text_in(body).splitlines()[-1] for body in endpoint.requests} == {'"A red ball"', "\"A 'red' cube\""}

    write("t/config.json", Path("t/config.json").read_text().replace("p/one.txt", "../suite.txt"))
    write("suite.txt", "private")
    assert "a prompt file within" in cli("compare", "--tournament", "t", *api).err


def test_the_docs_example_of_refit_rates_every_method_on_every_criterion(cli, endpoint, data):
    config = json.loads((data / "gpteval3d/config.json").read_text())
    write("DIR/config.json", json.dumps(config))
    write("DIR/prompts.json", json.dumps(["A red ball", "A red cube"]))
    for ensemble in config["ensembles"]:
        write(f"DIR/{ensemble['gpt_prompt']}", f"{len(ensemble['dimensions'])} digits, for {ensemble['gpt_prompt']}")
    methods = list(config["scores"][0])
    for number, method in enumerate(methods):
        view = encoded(Image.new("RGB", (16, 16), (100 + 10 * number, 100, 100)), "PNG")
        for prompt, index, render_pass in product(range(2), range(9), ("rgb", "normal")):
            write(f"DIR/methods/{method}/{prompt}/0/{render_pass}_{index}.png", view)
    endpoint.respond = lambda body: redder_side(body, int(text_in(body)[0]))

    manual = (Path(__file__).parents[2] / "docs/switching.md").read_text()
    (example,) = re.findall(r"`judge3d (compare [^`]*--refit[^`]*)`", manual)
    command = [*example.split(), "--base-url", endpoint.url, "--json"]
    for budget in ([], ["--budget", "25"]):
        result = cli(*command, *budget)
        assert (result.status, result.json["unrated"], len(result.json["ratings"])) == (0, {}, 6)
        for ratings in result.json["ratings"].values():
            assert (sorted(ratings), ratings["dreamfusion"]["elo"]) == (sorted(methods), 1000)
            assert not any(rating["frozen"] for rating in ratings.values())
    assert "at least 25" in cli(*command, "--budget", "24").err


def test_the_first_releases_list_of_scores_still_opens():
    path = Path(__file__).parents[1] / "e2e/first_release/tournament/scores.json"
    old = json.loads(path.read_text())["0"]
    assert isinstance(old["scores"], list)
    assert read_stored(path).ratings["0"] == dict(zip(old["methods"], old["scores"], strict=True))


def test_two_folders_never_become_one_method(cli, api):
    write(
        "t/config.json", json.dumps({"criteria": ["overall"], "ensembles": [{"num_views": 1, "gpt_prompt": "p.txt"}]})
    )
    write("t/prompts.json", json.dumps(["A red ball"]))
    write("t/p.txt", "Give one digit.")
    for folder in ("t/methods/old", "first/ours", "second/ours", "first/old", "first/our net", "first/our  net"):
        write(f"{folder}/0/0/rgb_0.png", png(RED))
        write(f"{folder}/0/0/normal_0.png", png(BLUE))

    def plan(first, second):
        return cli("compare", "--tournament", "t", "--new", first, "--new", second, *api, "--dry-run", "--json")

    for first, second, name in (
        ("first/ours", "second/ours", "ours"),
        ("first/ours", "first/old", "old"),
        ("first/our net", "first/our  net", "our net"),
    ):
        result = plan(first, second)
        assert result.status == 2
        assert f"would both be the method {name!r}" in " ".join(result.err.split())
    assert plan("first/ours", "second/../first/ours").json["methods"] == ["old", "ours"]
    assert plan("first/ours", "t/methods/old").json["methods"] == ["old", "ours"]


@pytest.mark.parametrize("backend", ["opengl", "embree"])
def test_normals_are_right_up_and_towards_the_camera(backend):
    renderer = DirectRenderer(PROTOCOLS["standard"], backend)
    with renderer.open(AssetFile(textured_square("a.obj", RED)).load(), look="normal") as scene:
        shots = [Camera(position, 60) for position in ((0, -2.2, 0), (0, 2.2, 0), (-1.5, -1.5, 0), (0, -1.5, -1.5))]
        centres = [frame.getpixel((256, 256)) for frame in scene.draw(shots)]
    renderer.release()
    expected = [(128, 128, 255), (128, 128, 255), (218, 128, 218), (128, 218, 218)]
    assert np.array(centres) == pytest.approx(np.array(expected), abs=1)


def test_criteria_keeps_each_grade_and_its_reason(cli, api, endpoint):
    endpoint.respond = lambda body: completion(
        "Geometry: round, with 1 dent.\n**Overall:** plain.\nFinal answer: 5 4 3 2 1"
    )
    arguments = ("score", ball("a.ply", RED), "A ball", "--metrics", "criteria", "--up", "z", *api)
    result = cli(*arguments, "--json").json
    parts = ("geometry", "texture", "text_alignment", "3d_consistency", "overall")
    assert result["scores"] == {**{f"criteria_{p}": 100 - 25 * n for n, p in enumerate(parts)}, "criteria": 50}
    assert result["details"]["criteria"]["reasons"] == {"geometry": "round, with 1 dent.", "overall": "plain."}
    sheet = picture_in(endpoint.requests[0])
    assert sheet.shape == (1024, 768, 3)
    endpoint.respond = lambda body: completion("Final answer: 5 4 3")
    assert set(cli(*arguments, "--cache", "other", "--json").json["scores"].values()) == {None}


def test_vqa_shows_which_part_failed_and_names_an_endpoint_without_probabilities(cli, api, endpoint):
    def seeing(body):
        yes = 0.1 if "hat" in text_in(body).split('"')[1].split() else 0.8
        return completion("Yes" if yes > 0.5 else "No.", chances="logprobs" in body and {"Yes": yes, "No": 1 - yes})

    endpoint.respond = seeing
    arguments = ("score", ball("a.ply", RED), "A red ball with a hat", "--metrics", "vqa", "--up", "z", *api)
    assert cli(*arguments, "--json").json["scores"] == {"vqa": pytest.approx(10)}
    assert ("not seen: a hat" in (shown := cli(*arguments).out), "not seen: a red ball" in shown) == (True, False)
    endpoint.preflight = lambda body: failure(400, param="logprobs") if "logprobs" in body else completion("OK")
    written = cli(*arguments, "--cache", "other", "--json").json
    assert (written["scores"], written["signatures"]["vqa"].endswith("|dropped:logprobs")) == ({"vqa": 0}, True)


def test_a_prompts_parts():
    assert parts_of("A DSLR photo of a white goat standing between two bales and an old ox") == {
        **dict.fromkeys(["a goat", "bales", "an ox"], "object"),
        **dict.fromkeys(["a white goat", "two bales", "an old ox"], "attribute"),
        "a goat standing between bales": "relation",
    }


def test_consensus_is_the_mean_of_its_three_parts_whatever_else_is_in_the_run(cli, fakes, monkeypatch):
    write("suite.txt", "A red ball\nA blue ball\n")
    ball("assets/a/A red ball.ply", RED)
    run = ("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK_RUN, "--metrics", "consensus")
    assert cli(*run, "--dry-run", "--json").json["estimate"]["requests"] > 3
    cli(*run)
    *parts, consensus = (float(row["score"]) for row in rows("out")[:4])
    assert [row["metric"] for row in rows("out")[:4]] == ["quality", "vqa", "alignment", "consensus"]
    assert (consensus, rows("out")[-1]["score"]) == (pytest.approx(np.mean(parts)), "0.000000")
    ball("assets/b/A red ball.ply", BLUE)
    fakes.score = lambda prompt, images: [float("nan")] * len(images)
    cli(*run)
    assert [row["score"] for row in rows("out") if row["metric"] == "consensus"][::2] == [f"{consensus:.6f}", ""]
