import json
import os
import shutil
import signal
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from fakes import Endpoint, default_to_colour_metrics, handler_for, models, with_fake_models
from hypothesis import settings

from judge3d.cli import execute
from judge3d.models import retries

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# A background job starts with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(os.environ.get("JUDGE3D_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def pytest_collection_modifyitems(items):
    # The tests of real models are the longest. If they came last, one worker would finish them while the others idled.
    items.sort(key=lambda item: item.get_closest_marker("models") is None)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """Each test has its own working folder, and so its own cache, and none of the user's keys."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("OPENAI_")] + ["JUDGE3D_CACHE", "JUDGE3D_API_KEY"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shared_cache(workplace, request, tmp_path_factory, monkeypatch):
    """The tests of one file share a cache. This is for tests that neither change a stand-in nor count its work."""
    monkeypatch.setenv("JUDGE3D_CACHE", str(tmp_path_factory.getbasetemp() / f"cache-{request.module.__name__}"))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"other people's test data is not at {DATA}; set JUDGE3D_TEST_DATA")
    return DATA


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, request):
    """Runs a command line. In a test that has the `fakes` fixture, the command uses the stand-in models."""

    def run(*arguments):
        arguments = [str(argument) for argument in arguments]
        capsys.readouterr()
        status = execute(with_fake_models(arguments) if "fakes" in request.fixturenames else arguments)
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def fakes(monkeypatch):
    """The stand-in models, which have done no work yet. What a test sets on them is undone afterwards.

    The default metrics become quality and alignment, which these models can score.
    """
    default_to_colour_metrics(monkeypatch.setattr)
    models.calls.clear()
    yield models
    vars(models).clear()
    models.__init__()


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted OpenAI-compatible server on loopback. Waits between retries pass on its clock, and take no time."""
    state = Endpoint()
    monkeypatch.setattr(retries, "pause", state.pause)
    monkeypatch.setattr(retries, "monotonic", lambda: state.now)
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler_for(state))
    state.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield state
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("there is no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def new_page(browser):
    """Opens pages that share nothing. Each records its `requests`, and the `errors` that its console shows."""
    pages = []

    def opened(url, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.set_default_timeout(15_000)
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        pages.append(page)
        page.goto(url)
        return page

    yield opened
    for page in pages:
        page.close()
