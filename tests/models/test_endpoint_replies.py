"""The forms in which endpoints send a reply and its probabilities, through whole commands."""

import json
import re
from pathlib import Path

import pytest
from builders import BLUE, PLAIN_FRAMES, QUICK, RED, ball, write
from fakes import completion, failure, picture_in, token

YES_NO_RUBRIC = """{id: mine, version: 1, task: grade, reminder: One word., template: '{{ prompt }} / {{ caption }}',
    answer: {type: choice, options: {"yes": 1, "no": 0}}}"""
HARMONY = "<|channel|>analysis<|message|>THOUGHT<|end|><|start|>assistant<|channel|>final<|message|>ANSWER<|return|>"
# The message's content, and the text that the logprobs spell.
FORMS = {
    "gpt-oss, parsed by the server": ("ANSWER", HARMONY),
    "gpt-oss, unparsed": (HARMONY, HARMONY),
    "gpt-oss, without its control tokens": ("analysisTHOUGHT\nassistantfinalANSWER", HARMONY),
    "Gemma 4, thinking off": ("<channel|>ANSWER", "<channel|>ANSWER<turn|>"),
    "Gemma 4, thinking on": ("ANSWER", "<|channel>thought\nTHOUGHT<channel|>ANSWER<turn|>"),
    "GLM-V": (
        "\n<|begin_of_box|>ANSWER<|end_of_box|>",
        "<think>THOUGHT</think>\n<|begin_of_box|>ANSWER<|end_of_box|><|user|>",
    ),
    "Mistral": (
        [{"type": "thinking", "thinking": [{"type": "text", "text": "THOUGHT"}]}, {"type": "text", "text": "ANSWER"}],
        "[THINK]THOUGHT[/THINK]ANSWER</s>",
    ),
    "reasoning with no marker": ("ANSWER", "THOUGHT ANSWER"),
}


def in_form(form, thought, answer):
    """Return a completion. Its last "Yes" had a chance of 0.8, and any before it was far less likely."""

    def filled(template):
        text = json.dumps(template).replace("THOUGHT", json.dumps(thought)[1:-1])
        return json.loads(text.replace("ANSWER", json.dumps(answer)[1:-1]))

    content, spelled = map(filled, FORMS[form])
    pieces = re.findall(r"<[^>]+>|\w+|\W", spelled)
    tokens = [token(piece, {"Yes": 0.3, "No": 0.7} if piece == "Yes" else None) for piece in pieces]
    if "Yes" in pieces:
        tokens[-1 - pieces[::-1].index("Yes")] = token("Yes", {"Yes": 0.6, " yes": 0.2, "No": 0.2})
    return completion(content, tokens=tokens)


@pytest.fixture
def api(endpoint):
    return ("--judge", "openai:served", "--base-url", endpoint.url, "--concurrency", "1", "--json")


@pytest.fixture
def weigh(cli, api):
    """Return a function that runs `judge3d grade` with a question of yes or no."""
    write("captions.txt", "A ball:a ball\n")
    return lambda: cli("grade", "captions.txt", *api, "--grade-rubric", write("mine.yaml", YES_NO_RUBRIC))


@pytest.mark.parametrize("form", FORMS)
def test_the_probabilities_are_those_of_the_answers_own_token(weigh, endpoint, form):
    endpoint.respond = lambda body: in_form(form, "Yes or No? No. Yes", "Yes.")
    result = weigh().json
    assert (result["items"][0]["score"], len(endpoint.requests)) == (pytest.approx(80), 1)
    assert "dropped" not in result["signature"]
    assert (weigh().json, len(endpoint.requests)) == (result, 1)


@pytest.mark.parametrize("form", FORMS)
def test_reasoning_alone_is_unscored(cli, api, weigh, endpoint, form):
    endpoint.respond = lambda body: in_form(form, "Yes\nGrade: 2", "")
    for result in (weigh(), cli("grade", "captions.txt", *api)):
        assert re.search("was empty|had no answer after its reasoning", result.json["items"][0]["reason"])


@pytest.mark.parametrize("form", ["gpt-oss, unparsed", "Gemma 4, thinking off", "GLM-V", "Mistral"])
def test_every_kind_of_question_reads_the_same_forms(cli, api, endpoint, fakes, form):
    def respond(body):
        question = str(body["messages"][0]["content"])
        if "captioner described" in question:
            return in_form(form, "A blue cube", "A crimson sphere")
        if "Grade how much" in question:
            return in_form(form, "Grade: 1", "Grade: 4" if 'Caption: "A crimson sphere"' in question else "")
        if "Does this picture show" in question:
            return in_form(form, "No", "Yes")
        if "Grade the object" in question:
            return in_form(form, "Final answer: 1 1 1 1 1", "Geometry: it is round.\nFinal answer: 3 3 3 3 3")
        picture = picture_in(body)
        red_is_left = picture[:, : picture.shape[1] // 2, 0].mean() > picture[:, picture.shape[1] // 2 :, 0].mean()
        return in_form(form, "Final answer: 3 3 3 3 3 3", "Final answer:" + (" 1" if red_is_left else " 2") * 6)

    endpoint.respond = respond
    red = ball("assets/red/A ball.ply", RED)
    ball("assets/blue/A ball.ply", BLUE)
    scores = cli("score", red, "A ball", *QUICK, *api, "--metrics", "alignment,vqa,criteria").json["scores"]
    assert (scores["alignment"], scores["vqa"], scores["criteria"]) == (75, pytest.approx(80), 50)
    field = ("--prompts", write("suite.txt", "A ball\n"), "--assets", "assets", "--up", "z", "--views", "1")
    assert list(cli("compare", *field, *PLAIN_FRAMES, *api).json["ratings"]["overall"]) == ["red", "blue"]


YES = token("Yes", {"Yes": 0.8, "No": 0.2})


@pytest.mark.parametrize(
    ("text", "tokens", "score"),
    [
        ("Answer: Yes", [token("Answer", {"Answer": 0.7, "No": 0.3}), token(":"), token(" "), YES], 80),
        ("Yes, no doubt. Yes", [YES, token(", no doubt. "), token("Yes")], 80),
        ("It is <|begin_of_box|>Yes<|end_of_box|>, yes.", [token("It is "), YES, token(", yes.")], 80),
        ("Yes it is", [token("\u2581Yes", {"\u2581Yes": 0.8, "\u0120No": 0.2}), token("\u2581it\u2581is")], 80),
        ("Yes \u2014 a caf\u00e9", [YES, token(" \\xe2\\x80"), token("\\x94"), token(" a caf\ufffd\ufffd")], 80),
        ("**Yes**", [token("**Yes", {"**Yes": 0.8, "**No": 0.2}), token("**")], 80),
        ("Yes, it does.", [YES], 80),
        ("Yes", [YES | {"top_logprobs": YES["top_logprobs"][1:]}], 80),
    ],
)
def test_the_answers_token_is_found_however_the_tokens_are_spelled(weigh, endpoint, text, tokens, score):
    endpoint.respond = lambda body: completion(text, tokens=tokens)
    assert weigh().json["items"][0]["score"] == pytest.approx(score)


@pytest.mark.parametrize(
    "tokens",
    [
        [token("Maybe "), token("Yes", {"Yes": 0.3, "No": 0.7}), token(" but let me see")],
        [token("Y"), token("es")],
        [token("Yes", {"Yes": 1, "No": 1})],
        [token("Yes", {"Yes": float("nan")})],
        [{"token": "Yes", "logprob": -0.1, "top_logprobs": []}],
        ["Yes"],
    ],
)
def test_probabilities_that_are_not_the_answers_are_given_up_and_the_signature_says_so(weigh, endpoint, tokens):
    endpoint.respond = lambda body: completion("Yes", tokens=tokens)
    result = weigh().json
    assert (result["items"][0]["score"], result["signature"].endswith("|dropped:logprobs")) == (100, True)


@pytest.mark.parametrize(
    ("text", "ending", "reason"),
    [
        ("I cannot say.", "stop", "was a refusal"),
        ("Yes and no.", "stop", "one clear"),
        ("No part is missing, so yes.", "stop", "one clear"),
        ("Yes", "length", "cut off"),
    ],
)
def test_probabilities_do_not_rescue_a_reply_without_one_answer(weigh, endpoint, text, ending, reason):
    endpoint.respond = lambda body: completion(text, ending, chances={"I": 0.4, "No": 0.3, "Yes": 0.3})
    assert reason in weigh().json["items"][0]["reason"]


def test_a_cached_reply_is_read_by_the_same_rules(cli, api, endpoint):
    write("captions.txt", "A ball:a ball\n")
    cli("grade", "captions.txt", *api)
    (path,) = Path("cache/v1/grades").rglob("*.json")
    entry = json.loads(path.read_text())
    for text, grade, requests in [
        (HARMONY.replace("THOUGHT", "\nGrade: 2\n").replace("ANSWER", "Grade: 5"), 5, 1),
        ("[THINK]\nGrade: 2\n[/THINK]", 4, 2),
    ]:
        path.write_text(json.dumps(entry | {"value": entry["value"] | {"text": text}}))
        assert (cli("grade", "captions.txt", *api).json["items"][0]["grade"], len(endpoint.requests)) == (
            grade,
            requests,
        )


def test_a_cached_reply_that_was_weighed_before_its_option_is_asked_again(weigh, endpoint):
    endpoint.respond = lambda body: completion("Answer: Yes", tokens=[token("Answer: "), YES])
    for _ in range(2):
        assert (weigh().json["items"][0]["score"], len(endpoint.requests)) == (pytest.approx(80), 1)
    (path,) = Path("cache/v1/grades").rglob("*.json")
    entry = json.loads(path.read_text())
    released = {"complete": True, "model": "served-2026", "dropped": [], "attempt": 1, "flags": []}
    for text, score, requests in [("<think>Hmm</think>**No**", 25, 1), ("Answer: Yes", 80, 2)]:
        reply = released | {"text": text, "probabilities": {"no": 0.3, "yes": 0.1}}
        path.write_text(json.dumps(entry | {"value": reply}))
        assert (weigh().json["items"][0]["score"], len(endpoint.requests)) == (pytest.approx(score), requests)


@pytest.mark.parametrize(
    ("options", "tokens", "score", "is_weighed"),
    [
        ('"1": 1, "9": 9, "10": 10', [token("1", {"1": 0.9, "9": 0.1}), token("0")], 100, False),
        ('"1": 0, "9": 9, "10": 10', [token("9", {"9": 0.6, "1": 0.4})], 90, False),
        ('"1": 0, "9": 9, "10": 10', [token("9", {"9": 0.6, "10": 0.3, "1": 0.1})], 84, True),
        ('"yes": 2, partly: 1, "no": 0', [token("Yes", {"Yes": 0.5, "Part": 0.4, "No": 0.1})], 100, False),
    ],
)
def test_an_option_of_several_tokens_is_not_weighed_as_another(cli, api, endpoint, options, tokens, score, is_weighed):
    rubric = write("mine.yaml", YES_NO_RUBRIC.replace('"yes": 1, "no": 0', options))
    endpoint.respond = lambda body: completion("".join(entry["token"] for entry in tokens), tokens=tokens)
    result = cli("grade", write("captions.txt", "A ball:a ball\n"), *api, "--grade-rubric", rubric).json
    assert (result["items"][0]["score"], "dropped" not in result["signature"]) == (pytest.approx(score), is_weighed)


def gemini_error(message):
    return 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]


@pytest.mark.parametrize(
    "rejection",
    [
        gemini_error('Invalid JSON payload received. Unknown name "logprobs": Cannot find field.'),
        gemini_error("Logprobs is not enabled for this model"),
        gemini_error("Request contains an invalid argument."),
        failure(400, "Provider returned error", metadata={"raw": json.dumps(gemini_error("No Logprobs")[1])}),
        failure(403, "You are not allowed to request logprobs from this model"),
        (422, {"message": {"detail": [{"loc": ["body", "logprobs"], "msg": "Extra inputs are not permitted"}]}}),
    ],
)
def test_an_endpoint_that_rejects_logprobs_passes_its_test_request(cli, api, endpoint, rejection):
    endpoint.preflight = lambda body: rejection if "logprobs" in body else completion("OK", "STOP")
    endpoint.respond = lambda body: completion("Yes", "STOP")
    result = cli("score", ball("a.ply", RED), "A ball", *QUICK, *api, "--metrics", "vqa").json
    assert (result["scores"], result["signatures"]["vqa"].endswith("|dropped:logprobs")) == ({"vqa": 100}, True)
    assert {tuple(body) for body in endpoint.requests} == {("model", "messages", "temperature")}


def test_a_bad_key_that_comes_as_a_bad_request_is_named(cli, api, endpoint):
    endpoint.preflight = lambda body: gemini_error("API key not valid. Please pass a valid API key.")
    result = cli("score", ball("a.ply", RED), "A ball", *QUICK, *api, "--metrics", "vqa")
    assert "HTTP 400: API key not valid" in result.json["error"]


@pytest.mark.parametrize(
    "rejection",
    [
        failure(400, "Invalid value: must be less than or equal to 5.", param="top_logprobs"),
        (400, {"object": "error", "message": "Requested sample logprobs of 20, which is greater than max allowed: 5"}),
    ],
)
def test_fewer_logprobs_are_asked_for_before_none(weigh, endpoint, rejection):
    write("captions.txt", "A ball:a ball\nA cube:a ball\n")
    endpoint.respond = lambda body: rejection if body["top_logprobs"] > 5 else completion("Yes", tokens=[YES])
    result = weigh().json
    assert [item["score"] for item in result["items"]] == pytest.approx([80, 80])
    assert [body["top_logprobs"] for body in endpoint.requests] == [20, 5, 5]
    assert result["signature"].endswith("|dropped:top_logprobs>5")


def test_replies_with_and_without_probabilities_are_not_pooled_silently(weigh, endpoint):
    write("captions.txt", "A ball:a ball\nA cube:a ball\n")
    endpoint.respond = lambda body: completion("Yes", tokens=[YES] if "cube" in str(body) else None)
    result = weigh()
    assert result.json["signature"].endswith("|dropped:some_logprobs")
    assert "Only some of the judge's replies" in result.err
