"""Stand-ins for models, for tests of everything around them. They judge colours, and count their work.

They come in as any user's models do: as an object in Python, and on the command line as the plug-in `fake`, which
the .dist-info folder beside this file registers.
"""

import base64
import io
import json
import re
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import numpy as np
from PIL import Image

from judge3d.metrics.selection import default_metrics
from judge3d.metrics.surround.heads import load_heads
from judge3d.pipeline import toolkit

COLOURS = ("red", "green", "blue")
ROLES = ("scorer", "embedder", "captioner", "judge", "up_model")
_ROLES_OF_COMMAND = {
    **dict.fromkeys(("demo", "run", "score", "doctor"), ROLES),
    "compare": ("judge", "up_model"),
    "render": ("up_model",),
    "grade": ("judge",),
    "generate": ("judge",),
    "check": ("scorer",),
}


def with_fake_models(arguments):
    """Return a command line that names the plug-in for each of the command's models that it does not name itself."""
    command = arguments[1] if arguments[0] == "prompts" else arguments[0]
    flags = ["--" + role.replace("_", "-") for role in _ROLES_OF_COMMAND.get(command, ())]
    return [*arguments, *(f"{flag}=fake" for flag in flags if flag not in arguments)]


def _channels(image):
    return np.asarray(image.reduce(16), dtype=float).mean(axis=(0, 1)) / 255


class Fakes:
    fingerprint = "1"
    scale = (100.0, 10.0)

    def __init__(self):
        self.calls = Counter()

    @property
    def in_every_role(self):
        """The keywords that have judge3d's functions use this object in place of every real model."""
        return dict.fromkeys(ROLES, self)

    def take_red_for_up(self):
        """Have the up-axis check find an asset upright when its top is red."""

        def embed_images(images):
            self.calls["embeddings"] += len(images)
            red_on_top = [np.asarray(image.reduce(16), float)[:14, :, 0].mean() / 255 for image in images]
            return [[red, np.sqrt(1 - red**2), 0] for red in red_on_top]

        self.embed_images = embed_images
        self.embed_text = lambda text: [1, 0, 0] if "front" in text else [0, 0, 1]

    def taken(self):
        """Return the work that was done since the last call."""
        calls, self.calls = self.calls, Counter()
        return {name: count for name, count in calls.items() if name != "prepare"}

    def prepare(self, device):
        self.calls["prepare"] += 1

    def score(self, prompt, images):
        self.calls["frames"] += len(images)
        wanted = next((index for index, colour in enumerate(COLOURS) if colour in prompt.lower()), 0)
        return [float(channels[wanted] - channels.mean()) for channels in map(_channels, images)]

    def embed_text(self, text):
        self.calls["texts"] += 1
        return [*(colour in text.lower() for colour in COLOURS), 0.1]

    def embed_images(self, images):
        self.calls["embeddings"] += len(images)
        return [np.append(channels - channels.min(), 0.01) for channels in map(_channels, images)]

    def caption(self, images):
        self.calls["captions"] += len(images)
        return [f"a {COLOURS[_channels(image).argmax()]} ball" for image in images]

    def write(self, question, image=None):
        self.calls["fusions"] += 1
        return f"a {max(COLOURS, key=question.count)} ball"

    def weigh(self, question, options, image=None):
        if image:
            self.calls["looks"] += 1
            yes = 0.9 if COLOURS[_channels(image).argmax()] in question else 0.2
            return {"yes": yes, "no": 1 - yes}
        self.calls["grades"] += 1
        yes = 0.9 if any(question.count(word) > 1 for word in (*COLOURS, '"ball"')) else 0.1
        return {"yes": yes, "no": 1 - yes}


models = Fakes()
"""The object that the plug-in stands for."""


class StandInHeadModel:
    """Passes for SigLIP with the fitted heads. It gives the probes' vectors for every picture and text."""

    fingerprint = "1"

    def embed_images(self, images):
        return [load_heads().probes[0]] * len(images)

    def embed_text(self, text):
        return load_heads().probes[1]


head_model = StandInHeadModel()
"""The object that the plug-in `fake-heads` stands for."""


def default_to_colour_metrics(patch=setattr):
    """Make quality and alignment the default metrics for text prompts, since the stand-ins can score those.

    The fitted heads refuse any model that judges colours. `patch` may be that of a pytest MonkeyPatch.
    """

    def defaults(protocol, kind):
        return ("quality", "alignment") if kind == "text" else default_metrics(protocol, kind)

    patch(toolkit, "default_metrics", defaults)


def picture_in(body):
    address = body["messages"][0]["content"][0]["image_url"]["url"]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), dtype=float)


def text_in(body):
    return body["messages"][0]["content"][-1]["text"]


def token(text, chances=None):
    """Return one entry of a reply's logprobs. `chances` has the chance of each token that could stand there."""
    chances = chances or {text: 1}
    rivals = [{"token": rival, "logprob": np.log(chance)} for rival, chance in chances.items()]
    return {"token": text, "logprob": np.log(chances.get(text, 1e-3)), "top_logprobs": rivals}


def completion(text, ending="stop", refusal=None, model="served-2026", chances=None, tokens=None):
    """`chances` are for the first word of the text. `tokens` gives all the logprobs in their place."""
    message = {"role": "assistant", "content": text, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": ending}
    if chances:
        before, word, after = re.split(r"(\w+)", text, maxsplit=1)
        tokens = [token(before), token(word, chances), token(after)]
    if tokens:
        choice["logprobs"] = {"content": tokens}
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
    """`respond` answers every question but the test request, which `preflight` answers.

    Each returns a status, a payload, and optionally headers in place of the default, which asks for no real wait. A
    payload is JSON, a page, bytes, or an iterator of bytes. `waits` holds the seconds that the client would have slept,
    and `now` is its clock.
    """

    url = ""

    def __init__(self):
        self.requests, self.headers, self.waits = [], [], []
        self.now = 0.0
        self.preflight = lambda body: completion("OK")
        self.respond = lambda body: completion("Grade: 4")

    def pause(self, seconds):
        self.waits.append(seconds)
        self.now += seconds + 1e-6
        return True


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

        def send(self, status, payload, headers=None):
            is_page = isinstance(payload, str)
            if is_page or isinstance(payload, dict | list):
                payload = (payload if is_page else json.dumps(payload)).encode()
            self.send_response_only(status)
            self.send_header("Content-Type", "text/html" if is_page else "application/json")
            for name, value in ({"Retry-After-Ms": "1"} if headers is None else headers).items():
                self.send_header(name, value)
            if isinstance(payload, bytes):
                self.send_header("Content-Length", str(len(payload)))
                payload = [payload]
            with suppress(ConnectionError):  # the client has timed out
                self.end_headers()
                for part in payload:
                    self.wfile.write(part)

        def log_message(self, *arguments):
            pass

    return Handler
