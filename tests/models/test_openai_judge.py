"""The API judge against a scripted server on loopback."""

from pathlib import Path

import pytest
from builders import QUICK, RED, ball, write
from fakes import completion, failure

from judge3d.core.settings import Settings
from judge3d.io.cache import Cache
from judge3d.judging import load_rubric
from judge3d.judging.questions import Picture, Question
from judge3d.models.openai_judge import OpenAIJudge

KEY = "secret-key-12345"


@pytest.fixture
def grade(cli, endpoint):
    """Return a function that runs `judge3d grade` on captions.txt, with the scripted server as its judge."""
    write("captions.txt", "A red ball:'a ball: red'\n")
    api = ("--judge", "openai:served", "--base-url", endpoint.url, "--retries", "1", "--concurrency", "1")
    return lambda: cli("grade", "captions.txt", *api, "--json")


def test_a_grade_is_scaled_signed_and_cached(grade, endpoint):
    result = grade()
    (item,) = result.json["items"]
    assert (result.status, item["caption"], item["grade"], item["score"]) == (0, "a ball: red", 4, 75)
    assert result.json["signature"].endswith("|answered:served-2026")
    assert grade().json == result.json
    assert len(endpoint.headers) == 2


@pytest.mark.parametrize(
    ("response", "requests", "reason"),
    [
        (completion("It covers 2 of the 3 words."), 3, "did not parse"),
        (completion(""), 3, "was empty"),
        (completion("Grade: 4", "length"), 3, "cut off"),
        (completion("Grade: 4", "abort"), 3, "cut off"),
        (completion("Grade: 4", "content_filter"), 1, "refused"),
        (completion(None, refusal="No."), 1, "refused"),
        ((200, "<html>4</html>"), 2, "not a chat completion"),
        (failure(200, "overloaded"), 2, "overloaded"),
        (failure(400, "too long"), 1, "too long"),
        (failure(500), 2, "HTTP 500"),
        (failure(429), 2, "HTTP 429"),
    ],
)
def test_a_failed_reply_is_unscored_and_asked_again_next_time(grade, endpoint, response, requests, reason):
    endpoint.respond = lambda body: response
    result = grade()
    (item,) = result.json["items"]
    assert (result.status, item["score"], item["status"], len(endpoint.requests)) == (1, None, "unscored", requests)
    assert reason in item["reason"]
    endpoint.respond = lambda body: completion("5")
    assert grade().json["items"][0]["score"] == 100


def test_a_reminder_rescues_a_reply(grade, endpoint):
    endpoint.respond = lambda body: completion("2" if "single digit" in body["messages"][0]["content"] else "Well...")
    assert grade().json["items"][0]["score"] == 25
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (failure(401, f"bad key {KEY}"), "Set JUDGE3D_API_KEY"),
        (failure(404), "Did you mean 'openai:served-2026'"),
        (failure(429, code="insufficient_quota"), "quota"),
        (failure(500), "failed a test request"),
    ],
)
def test_a_bad_endpoint_stops_a_run_before_any_rendering(cli, endpoint, fakes, monkeypatch, response, message):
    monkeypatch.setenv("JUDGE3D_API_KEY", KEY)
    endpoint.preflight = lambda body: response
    result = cli("score", ball("a.ply", RED), "A ball", *QUICK, "--judge", "openai:served", "--base-url", endpoint.url)
    assert (result.status, fakes.calls) == (2, {})
    assert message in result.err
    assert KEY not in result.err


def test_the_fusing_judge_never_sees_the_prompt(cli, endpoint, fakes):
    endpoint.respond = lambda body: completion("Grade: 3" if len(endpoint.requests) > 1 else "A crimson sphere")
    api = ("--judge", "openai:served", "--base-url", endpoint.url)
    result = cli("score", ball("a.ply", RED), "A tomato", *QUICK, *api, "--metrics", "alignment", "--json")
    fusing, grading = [body["messages"][0]["content"] for body in endpoint.requests]
    assert "a red ball" in fusing
    assert "tomato" not in fusing
    assert "A crimson sphere" in grading
    assert "tomato" in grading
    assert result.json["scores"] == {"alignment": 50}


@pytest.mark.parametrize(("size", "tokens"), [((512, 512), 255), ((3072, 3072), 765), ((2048, 4096), 1105)])
def test_a_large_picture_is_estimated_at_the_size_to_which_openai_shrinks_it(size, tokens):
    judge = OpenAIJudge("served", Settings(), sees=True)
    rubric = load_rubric("vqa-shows", "vqa")
    question = Question("looks", judge, Cache(Path("cache")), rubric, "", str, picture=Picture("grid", size))
    assert question.workload()["input_tokens"] == tokens


def test_a_dead_endpoint_stops_the_run(grade, endpoint):
    write("captions.txt", "".join(f"Prompt {number}:a ball\n" for number in range(20)))
    endpoint.respond = lambda body: failure(503)
    assert "8 times in a row" in grade().json["error"]


def test_a_rejected_parameter_is_dropped_once_and_recorded(grade, endpoint):
    endpoint.preflight = lambda body: failure(400, param="temperature") if "temperature" in body else completion("OK")
    assert grade().json["signature"].endswith("|dropped:temperature")
    assert [sorted(body) for body in endpoint.requests] == [["messages", "model"]]


def test_openais_credentials_go_to_no_other_host(grade, endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nauthorization: private")
    monkeypatch.setenv("JUDGE3D_API_KEY", KEY)
    assert grade().status == 0
    assert len(endpoint.headers) == 2
    for headers in endpoint.headers:
        assert "private" not in headers
        assert KEY in headers
    assert not any(KEY in path.read_text() for path in Path("cache").rglob("*.json"))
