"""Errors, waits, limits and changing models, as the scripted server acts them out."""

import asyncio
import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path

import httpx2
import pytest
from builders import BLUE, PLAIN_FRAMES, RED, ball, write
from fakes import completion, failure

import judge3d
from judge3d.io.parallel import in_order, pause
from judge3d.models.transport import MAX_RESPONSE_BYTES, may_follow

KEY = "secret-key-12345"
MODERATED = failure(
    403,
    "This model requires moderation, and your input was flagged",
    code=403,
    metadata={"reasons": ["violence"], "flagged_input": "A temperature gauge"},
)


def write_prompts(*prompts):
    write("captions.txt", "".join(f"{prompt}:a ball\n" for prompt in prompts))


def grades(result):
    return [item["grade"] for item in result.json["items"]]


def in_turn(*responses):
    """Return a script that gives these responses, and then grades."""
    remaining = iter(responses)
    return lambda body: next(remaining, completion("4"))


@pytest.fixture
def grade(cli, endpoint):
    """Return a function that runs `judge3d grade` with one request at a time, and otherwise default settings."""
    write_prompts("A ball")
    api = ("--judge", "openai:served", "--base-url", endpoint.url, "--concurrency", "1")
    return lambda *more: cli("grade", "captions.txt", *api, "--json", *more)


def with_error_in_choice():
    status, body = completion("Grade: 4", "error")
    body["choices"][0]["error"] = {"code": 400, "message": "the real cause"}
    return status, body


@pytest.mark.parametrize(
    "response",
    [
        (400, [{"error": {"code": 400, "message": "the real cause", "status": "INVALID_ARGUMENT"}}]),
        failure(400, "Provider returned error", metadata={"raw": json.dumps({"error": {"message": "the real cause"}})}),
        failure(400, "Provider returned error", metadata={"raw": "the real cause"}),
        failure(200, "the real cause", code=400),
        with_error_in_choice(),
        (400, {"error": "the real cause"}),
        (400, {"object": "error", "message": "the real cause"}),
        (422, {"detail": [{"loc": ["body"], "msg": "the real cause", "input": "temperature"}]}),
        (413, "<html><head><title>the real cause</title></head>\n<body>nginx</body></html>"),
        (400, b"\n\x1b[31mthe real\ncause \xff"),
    ],
)
def test_an_error_is_read_wherever_it_is_in_the_body(grade, endpoint, response):
    endpoint.respond = lambda body: response
    (item,) = grade().json["items"]
    assert (item["status"], len(endpoint.requests)) == ("unscored", 1)
    assert "the real cause" in item["reason"]


@pytest.mark.parametrize(
    "payload",
    [b"", b"null", b"[" * 100_000, {"choices": []}, {"choices": [{}]}, {"choices": [{"message": {"content": 4}}]}],
    ids=lambda payload: str(payload)[:20],
)
def test_a_malformed_response_is_unscored(grade, endpoint, payload):
    endpoint.respond = lambda body: (200, payload)
    (item,) = grade().json["items"]
    assert "not a chat completion" in item["reason"]


def test_moderated_prompts_are_unscored_and_the_run_goes_on(grade, endpoint):
    write_prompts(*(f"A sword {number}" for number in range(10)), "A ball")
    endpoint.respond = lambda body: MODERATED if "sword" in str(body) else completion("4")
    result = grade()
    assert (result.status, grades(result)) == (1, [None] * 10 + [4])
    assert "your input was flagged: violence" in result.json["items"][0]["reason"]
    assert "dropped" not in result.json["signature"]


def test_a_key_that_loses_its_access_stops_the_run(grade, endpoint):
    endpoint.respond = lambda body: failure(403, "Key limit exceeded")
    endpoint.preflight = in_turn(completion("OK"), failure(403, "Key limit exceeded"))
    result = grade()
    assert result.status == 2
    assert "(HTTP 403: Key limit exceeded). Check that the key in JUDGE3D_API_KEY" in result.json["error"]


def test_an_error_that_quotes_the_prompt_drops_no_parameter(grade, endpoint):
    write_prompts("A temperature gauge", "A ball")
    blocked = failure(400, "Blocked: A temperature gauge")
    endpoint.respond = lambda body: blocked if "gauge" in str(body) else completion("4")
    result = grade()
    assert (grades(result), endpoint.requests[-1]["temperature"]) == ([None, 4], 0)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "300"}, 300),
        ({"Retry-After-Ms": "7500", "Retry-After": "8"}, 7.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:40 GMT", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 40),
        ({"Retry-After": "Wed Oct 21 07:28:40 2015", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 40),
    ],
)
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed_and_a_long_wait_is_shown(grade, endpoint, headers, seconds, status):
    endpoint.respond = in_turn((*failure(status, "Slow down"), headers))
    result = grade()
    assert (grades(result), endpoint.waits) == ([4], [pytest.approx(seconds)])
    assert f"Waiting {round(seconds)} s" in result.err
    assert "Slow down" in result.err


def test_retry_after_also_holds_back_the_next_question(grade, endpoint):
    write_prompts("A ball", "A cube")
    endpoint.respond = in_turn((*failure(429, "Slow down"), {"Retry-After": "90"}))
    result = grade("--retries", "0")
    assert (grades(result), endpoint.waits, result.err.count("Waiting 90 s")) == ([None, 4], [90], 1)


def test_a_date_is_read_by_this_machines_clock_if_the_server_gives_none(grade, endpoint):
    in_a_minute = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 60))
    endpoint.respond = in_turn((*failure(429), {"Retry-After": in_a_minute}))
    assert (grades(grade()), endpoint.waits) == ([4], [pytest.approx(50, abs=10)])


@pytest.mark.parametrize("value", ["nan", "inf", "-3", "soon", "Wed, 21 Oct 2015 07:28:40 GMT"])
def test_a_useless_retry_after_causes_no_long_wait(grade, endpoint, value):
    endpoint.respond = in_turn((*failure(503), {"Retry-After": value}))
    result = grade()
    assert (grades(result), sum(endpoint.waits) < 1, "Waiting" in result.err) == ([4], True, False)


def test_a_wait_of_hours_stops_the_run_and_says_when_to_come_back(grade, endpoint):
    endpoint.respond = in_turn((*failure(429, "Daily limit"), {"Retry-After": "43200"}))
    assert "asks for a wait of 12.0 hours (HTTP 429: Daily limit)" in grade().json["error"]
    assert endpoint.waits == []


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}])
@pytest.mark.parametrize("concurrency", [1, 4])
def test_default_retries_outlast_a_limit_by_the_minute(grade, endpoint, headers, concurrency):
    write_prompts(*(f"Ball {number}" for number in range(12)))
    served_at, lock = [], threading.Lock()

    def two_a_minute(body):
        with lock:
            if sum(endpoint.now - moment <= 60 for moment in served_at) >= 2:
                return (*failure(429), headers)
            served_at.append(endpoint.now)
        return completion("4")

    endpoint.respond = two_a_minute
    assert grades(grade("--concurrency", concurrency)) == [4] * 12


def test_an_error_elsewhere_cuts_a_threads_wait_short():
    waiting, outcomes = threading.Event(), []

    def work(item):
        if item == "waits":
            waiting.set()
            outcomes.append(pause(30))
        else:
            waiting.wait()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_order(work, ["fails", "waits"], threads=2))
    assert outcomes == [False]


def test_the_timeout_bounds_a_reply_that_trickles_in(grade, endpoint):
    def trickle():
        for _ in range(500):
            yield b" "
            time.sleep(0.02)
        yield json.dumps(completion("4")[1]).encode()

    endpoint.respond = lambda body: (200, trickle())
    (item,) = grade("--timeout", "1", "--retries", "0").json["items"]
    assert item["reason"] == "no whole reply came within 1 s, the limit set by --timeout"


def test_a_replys_size_is_bounded_also_when_it_is_compressed_or_an_error(grade, endpoint):
    valid = json.dumps(completion("4")[1]).encode()
    gzipped = {"Content-Encoding": "gzip"}
    for response, reason in [
        ((200, (b" " * 2**20 for _ in count())), "larger than 32 MB"),
        ((500, (b" " * 2**20 for _ in count())), "larger than 32 MB"),
        ((200, gzip.compress(b" " * MAX_RESPONSE_BYTES + valid, 1), gzipped), "larger than 32 MB"),
        ((200, valid, gzipped), "could not be decompressed"),
        (completion("a" * 200_000 + "\nGrade: 4"), "longer than 200,000 characters"),
    ]:
        endpoint.respond = lambda body, response=response: response
        assert reason in grade().json["items"][0]["reason"]
    endpoint.respond = lambda body: (200, gzip.compress(valid), gzipped)
    assert grades(grade()) == [4]


def test_a_closed_port_is_named_as_the_cause(grade):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = grade("--base-url", f"http://127.0.0.1:{reserved.getsockname()[1]}/v1", "--timeout", "5")
    assert "nothing is listening at that address" in result.json["error"]


def test_a_redirect_is_followed_only_within_the_host(grade, endpoint):
    endpoint.respond = in_turn((307, "", {"Location": "/v2/chat/completions"}))
    assert grades(grade()) == [4]
    other_name = endpoint.url.replace("127.0.0.1", "localhost")
    endpoint.respond = in_turn((307, "", {"Location": f"{other_name}/chat/completions?token=private"}))
    assert f"redirects to {other_name}, where nothing was sent" in grade("--cache", "other").json["error"]
    assert not any("localhost" in headers for headers in endpoint.headers)


@pytest.mark.parametrize(
    ("source", "target", "is_followed"),
    [
        ("http://a.test/v1", "https://a.test:443/v1", True),
        ("https://a.test/v1", "http://a.test/v1", False),
        ("http://a.test/v1", "https://b.test/v1", False),
        ("http://a.test:8000/v1", "http://a.test:8001/v1", False),
    ],
)
def test_a_redirect_may_move_to_https_but_not_to_another_server(source, target, is_followed):
    assert may_follow(httpx2.URL(source), httpx2.URL(target)) == is_followed


def test_the_environments_proxy_is_used(grade, endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", endpoint.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert grades(grade("--base-url", f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")) == [4]


@pytest.mark.parametrize("name", ["absent.pem", "captions.txt"])
def test_certificates_that_cannot_be_read_are_named_as_the_cause(grade, monkeypatch, name):
    monkeypatch.setenv("SSL_CERT_FILE", name)
    assert "cannot read the certificates that SSL_CERT_FILE" in grade().json["error"]


@pytest.mark.parametrize(
    "response",
    [
        failure(401, "x" * 290 + KEY),
        (400, json.dumps(failure(400, KEY)[1]).replace("-", "\\u002d").encode()),
        (*failure(429, KEY), {"Retry-After": "30"}),
        (307, "", {"Location": f"http://localhost/{KEY}"}),
        (200, f"<html>{KEY}</html>"),
        completion(None, refusal=KEY),
        completion(f"{KEY}\nGrade: 4", model=KEY),
    ],
)
def test_the_key_reaches_no_message_and_no_file(grade, endpoint, monkeypatch, response):
    monkeypatch.setenv("JUDGE3D_API_KEY", KEY)
    endpoint.preflight = endpoint.respond = lambda body: response
    result = grade("--debug")
    shown = result.out + result.err + "".join(path.read_text() for path in Path("cache").rglob("*.json"))
    assert "[key]" in shown
    assert KEY[:8] not in shown


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"\u201c{KEY}\u201d"])
def test_a_key_that_was_pasted_wrongly_is_named_and_not_shown(grade, endpoint, monkeypatch, key):
    monkeypatch.setenv("JUDGE3D_API_KEY", key)
    result = grade("--debug")
    assert "JUDGE3D_API_KEY holds a line break or a character that is not ASCII" in result.json["error"]
    assert (KEY in result.err, endpoint.headers) == (False, [])


def serve(endpoint, *models):
    """Have these models answer in turn. Each gives its own grade."""
    turns = cycle(models)

    def respond(body):
        model = next(turns)
        return completion({"first": "1", "second": "2"}.get(model, "3"), model=model)

    endpoint.preflight = endpoint.respond = respond


@pytest.mark.parametrize("other", ["second", None])
def test_of_models_that_take_turns_one_gives_every_answer_in_every_rerun(grade, endpoint, other):
    write_prompts("A ball", "A cube", "A cone")
    serve(endpoint, "first", other)
    result = grade()
    assert (grades(result), result.json["signature"].endswith("|answered:first")) == ([1, 1, 1], True)
    assert f"answers as both first and {other or 'unnamed'}" in result.err

    write_prompts("A ball", "A cube", "A cone", "A ring")
    serve(endpoint, other, "first")
    endpoint.requests.clear()
    assert grades(grade()) == [1, 1, 1, 1]
    assert all("A ring" in str(body) for body in endpoint.requests)


def test_a_cache_with_two_models_replies_is_mended_by_the_one_that_answers_now(grade, endpoint):
    serve(endpoint, "first")
    grade()
    serve(endpoint, "second")
    assert grades(grade()) == [1]
    write_prompts("A cube")
    grade()
    write_prompts("A ball", "A cube")
    endpoint.requests.clear()
    result = grade()
    assert (grades(result), len(endpoint.requests)) == ([2, 2], 1)
    assert "now answers as second" in result.err


def test_a_change_of_model_stops_the_run_and_the_next_one_finishes(grade, endpoint):
    write_prompts("A ball", "A cube")
    serve(endpoint, "first", "first", *["second"] * 100)
    assert "switched from first to second" in grade().json["error"]
    assert grades(grade()) == [2, 2]


def test_a_tournament_whose_first_games_came_from_a_replaced_model_is_played_by_the_new_one(cli, endpoint):
    for number in range(4):
        ball(f"assets/red/Ball {number}.ply", RED)
        ball(f"assets/blue/Ball {number}.ply", BLUE)
    suite = write("suite.txt", "".join(f"Ball {number}\n" for number in range(4)))
    field = ("--prompts", suite, "--assets", "assets", "--up", "z", "--views", "1", *PLAIN_FRAMES)
    for model, budget in (("first", 3), ("second", 100)):
        endpoint.preflight = endpoint.respond = lambda body, model=model: completion("3 3 3 3 3 3", model=model)
        result = cli("compare", *field, "--judge", "openai:m", "--base-url", endpoint.url, "--budget", budget, "--json")
        assert result.json["signature"].endswith(f"|answered:{model}")
    assert (result.json["games"], len(endpoint.requests)) == (4, 2 + 8)


def test_a_question_that_a_router_always_gives_to_another_model_is_unscored(grade, endpoint):
    write_prompts("A ball", "A cube")
    endpoint.respond = lambda body: completion("1", model="other") if "A ball" in str(body) else completion("4")
    result = grade()
    assert grades(result) == [None, 4]
    assert "to other, and not to served-2026" in result.json["items"][0]["reason"]


def test_an_unnamed_model_is_signed_as_such_and_never_pooled_with_a_named_one(grade, endpoint):
    serve(endpoint, None)
    result = grade()
    assert result.json["signature"].endswith("|answered:unnamed")
    assert "does not say which model answers" in result.err
    write_prompts("A ball", "A cube")
    serve(endpoint, "first")
    assert grades(grade()) == [1, 1]
    write_prompts("A ball", "A cone")
    serve(endpoint, "")
    assert grades(grade()) == [3, 3]


def test_a_routers_providers_are_signed_and_a_mixture_is_warned_of_in_every_run(grade, endpoint):
    providers = cycle(["North", "South"])
    endpoint.respond = lambda body: (200, completion("4")[1] | {"provider": next(providers)})
    result = grade()
    assert (result.json["signature"].endswith("|providers:North"), "several providers" in result.err) == (True, False)
    write_prompts("A ball", "A cube")
    for result in (grade(), grade()):
        assert result.json["signature"].endswith("|answered:served-2026|providers:North+South")
        assert "several providers (North and South)" in result.err


def test_a_judge_works_where_an_event_loop_is_running_as_in_a_notebook(endpoint):
    async def cell():
        return judge3d.grade("captions.txt", judge="openai:served", base_url=endpoint.url)

    write_prompts("A ball")
    # The browser of other tests keeps a loop running in the main thread.
    with ThreadPoolExecutor(1) as notebook:
        assert notebook.submit(asyncio.run, cell()).result()["items"][0]["grade"] == 4
