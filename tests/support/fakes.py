"""Stand-ins for models, for tests of everything around them. They judge colours, and count their work."""

import base64
import io
import json
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import numpy as np
from PIL import Image

from judge3d.core.contracts import Reply
from judge3d.core.meter import Meter

COLOURS = ("red", "green", "blue")


def _channels(image):
    return np.asarray(image.reduce(16), dtype=float).mean(axis=(0, 1)) / 255


def _unit(vector):
    return vector / np.linalg.norm(vector)


class Fakes:
    scale = (100.0, 10.0)
    answering = None
    concurrency = 1

    def __init__(self):
        self.calls, self.meter = Counter(), Meter()
        self.fingerprint = {"model": "fake"}

    def install(self, setattr):
        for role in ("scorer", "embedder", "captioner", "judge"):
            setattr(f"judge3d.pipeline.toolkit.make_{role}", lambda *arguments: self)
        return self

    def taken(self):
        """The work done since the last call."""
        calls, self.calls = self.calls, Counter()
        return {name: count for name, count in calls.items() if name != "prepare"}

    def check(self):
        pass

    def prepare(self):
        self.calls["prepare"] += 1

    def set_aside(self):
        pass

    def release(self):
        pass

    def prompt_flags(self, prompt):
        return ()

    def score(self, prompt, images):
        self.calls["frames"] += len(images)
        wanted = next((index for index, colour in enumerate(COLOURS) if colour in prompt.lower()), 0)
        return [float(channels[wanted] - channels.mean()) for channels in map(_channels, images)]

    def embed_text(self, text):
        self.calls["texts"] += 1
        return _unit(np.array([*(colour in text.lower() for colour in COLOURS), 0.1]))

    def embed_images(self, images):
        self.calls["embeddings"] += len(images)
        return np.array([_unit(np.append(own - own.min(), 0.01)) for own in map(_channels, images)])

    def caption(self, images):
        self.calls["captions"] += len(images)
        return [f"a {COLOURS[_channels(image).argmax()]} ball" for image in images]

    def write(self, question, image=None):
        self.calls["fusions"] += 1
        return Reply(f"a {max(COLOURS, key=question.count)} ball")

    def weigh(self, question, options, image=None):
        if image:
            self.calls["looks"] += 1
            yes = 0.9 if COLOURS[_channels(image).argmax()] in question else 0.2
            return Reply("", probabilities={"yes": yes, "no": 1 - yes})
        self.calls["grades"] += 1
        yes = 0.9 if any(question.count(word) > 1 for word in (*COLOURS, '"ball"')) else 0.1
        return Reply("", probabilities={"yes": yes, "no": 1 - yes})


def picture_in(body):
    address = body["messages"][0]["content"][0]["image_url"]["url"]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), dtype=float)


def text_in(body):
    return body["messages"][0]["content"][-1]["text"]


def completion(text, ending="stop", refusal=None, model="served-2026", chances=None):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": ending}
    if chances:
        rivals = [{"token": token, "logprob": np.log(chance)} for token, chance in chances.items()]
        choice["logprobs"] = {"content": [{"token": "**", "logprob": 0}, rivals[0] | {"top_logprobs": rivals}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return 200, {
        "usage": usage,
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [choice],
    }


def failure(status, message="failed", **fields):
    return status, {"error": {"message": message, **fields}}


class Endpoint:
    """`respond` answers every question but the test request, which `preflight` answers."""

    url = ""

    def __init__(self):
        self.requests, self.headers = [], []
        self.preflight = lambda body: completion("OK")
        self.respond = lambda body: completion("Grade: 4")


def handler_for(endpoint):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200, {"object": "list", "data": [{"id": "served-2026", "object": "model"}]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            endpoint.headers.append(str(self.headers))
            if "the word OK" in str(body["messages"][0]["content"]):
                return self.send(*endpoint.preflight(body))
            endpoint.requests.append(body)
            return self.send(*endpoint.respond(body))

        def send(self, status, payload):
            page = isinstance(payload, str)
            content = (payload if page else json.dumps(payload)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if page else "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            with suppress(ConnectionError):  # the client has timed out
                self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    return Handler
