import json
import os
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from fakes import Endpoint, Fakes, handler_for
from hypothesis import settings

from judge3d.cli import execute

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
DATA = Path(os.environ.get("JUDGE3D_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """Each test has its own working folder, and so its own cache, and none of the user's keys."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("OPENAI_")] + ["JUDGE3D_CACHE", "JUDGE3D_API_KEY"]:
        monkeypatch.delenv(name, raising=False)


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
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = execute([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def fakes(monkeypatch):
    return Fakes().install(monkeypatch.setattr)


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted OpenAI-compatible server on loopback."""
    monkeypatch.setattr("judge3d.models.openai_judge.RETRIES", 1)
    state = Endpoint()
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler_for(state))
    state.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield state
    server.shutdown()
    server.server_close()
