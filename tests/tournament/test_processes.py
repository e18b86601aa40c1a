"""Several launched processes share one tournament."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from builders import png, write
from fakes import completion

import judge3d

# The judge answers nothing until two processes have a question, so both take part however slowly either starts.
WORKER = """
import os, pathlib, sys, time, judge3d.cli
from fakes import head_model, models

def shared(work):
    pathlib.Path(f"here-{os.getpid()}").touch()
    while len(list(pathlib.Path().glob("here-*"))) < int(os.environ.get("WORLD_SIZE", 1)):
        time.sleep(0.02)
    with open("work.log", "a") as log:
        log.write(f"{os.getpid()} {hash(work)}\\n")

def write(question, image=None):
    if image is None:
        return "OK"
    shared(image.tobytes())
    return "1" if image.getpixel((5, 5)) > image.getpixel((image.width - 5, 5)) else "2"

def embed_images(images, embed=head_model.embed_images):
    if images[0].size != (224, 224):
        shared(images[0].tobytes())
    return embed(images)

models.write, head_model.embed_images = write, embed_images
sys.exit(judge3d.cli.execute(sys.argv[1:]))
"""
METHODS = ["a", "b", "c", "d"]


@pytest.fixture
def launch(monkeypatch):
    config = {"criteria": ["overall"], "ensembles": [{"num_views": 1, "normal": 0, "gpt_prompt": "p.txt"}]}
    write("t/config.json", json.dumps(config))
    write("t/prompts.json", json.dumps(["A wall", "A door", "A roof", "A gate"]))
    write("t/p.txt", "Give one digit.")
    for number, method in enumerate(METHODS):
        for prompt in range(4):
            colour = (250 - 40 * number, prompt, 0)
            write(f"t/methods/{method}/{prompt}/0/rgb_0.png", png(colour, (*colour[:2], 90)))
    write("worker.py", WORKER)
    support = str(Path(__file__).parents[1] / "support")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([support, os.environ.get("PYTHONPATH", "")]))
    monkeypatch.setenv("PYTHONHASHSEED", "0")

    def launched(count, *options):
        """Start processes with the variables that torchrun sets, and return what each printed."""
        command = [sys.executable, "worker.py", "compare", "--tournament", "t", "--json", *options]
        sizes = {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
        processes = []
        for rank in map(str, range(count)):
            variables = os.environ | sizes | {"RANK": rank, "LOCAL_RANK": rank}
            processes.append(subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True))
        printed = [process.communicate(timeout=240)[0] for process in processes]
        assert [process.returncode for process in processes] == [0] * count
        return printed

    return launched


def work_done():
    """Return how many pieces of work were done, how many of them were different, and by how many processes."""
    processes, pieces = zip(*(line.split() for line in Path("work.log").read_text().splitlines()), strict=True)
    return len(pieces), len(set(pieces)), len(set(processes))


def test_two_processes_ask_a_local_judge_each_question_once_and_the_first_writes(launch, fakes):
    first, second = launch(2, "--judge=fake", "--budget=30", "--out=two")
    assert (second, work_done()) == ("", (30, 30, 2))

    fakes.write = lambda question, image=None: "21"[image.getpixel((5, 5)) > image.getpixel((image.width - 5, 5))]
    alone = judge3d.compare(tournament="t", out="one", judge="fake", budget=30, cache="other")
    assert json.loads(first)["ratings"] == alone["ratings"]
    assert Path("two/games.jsonl").read_text() == Path("one/games.jsonl").read_text()


def test_two_processes_score_each_asset_once(launch):
    first, second = launch(2, "--head-model=fake-heads")
    assert (json.loads(first)["games"], second, work_done()) == (24, "", (16, 16, 2))
    assert len(list(Path("runs").iterdir())) == 1


def test_a_later_process_spends_nothing_of_an_endpoints_budget(launch, cli, endpoint, monkeypatch):
    for name, value in {"RANK": "1", "WORLD_SIZE": "2", "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    endpoint.respond = lambda body: completion("1")
    result = cli("compare", "--tournament", "t", "--judge", "openai:m", "--base-url", endpoint.url, "--out", "out")
    assert (result.status, result.out, endpoint.headers, Path("out").exists()) == (0, "", [], False)
