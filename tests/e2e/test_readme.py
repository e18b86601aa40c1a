"""Every example of the README, in its order, with stand-in models. The demo is run with real ones elsewhere."""

import json
import re
import shlex
from functools import partial
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

import pytest
from builders import BLUE, GREEN, RED, ball, pillar, saved, write
from PIL import Image
from rooms import rooms, wall

import judge3d
from judge3d.models.local import LocalModel

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")
# `score` keeps its views, so that one command uses every default camera.
ADDED_OPTIONS = {
    "run": ["--level=0", "--fov=60", "--emd-points=64", "--head-model=fake-heads", "--picture-model=fake"],
    "audit": ["--head-model=fake-heads", "--up-model=fake"],
    "score": ["--head-model=fake-heads"],
    "compare": ["--head-model=fake-heads"],
    "render": ["--fov=60"],
    "rate": ["--port=0"],
}


def run_python(code, fakes):
    """Run an example with stand-in models and few frames, and return its variables."""
    defaults = fakes.in_every_role | {"level": 0, "fov": 60}
    functions = {name: partial(getattr(judge3d, name), **defaults) for name in ("evaluate", "score", "Evaluator")}
    names = {"judge3d": SimpleNamespace(**functions)}
    exec(code.replace("import judge3d\n", ""), names)
    return names


def test_the_examples_run(cli, fakes, monkeypatch):
    teapots = {"A red teapot": RED, "A green teapot": GREEN, "A blue teapot": BLUE}
    methods, serial = ("ours", "baseline"), count()
    write("prompts.txt", "\n".join(teapots))
    for prompt, colour in teapots.items():
        pillar(f"assets/ours/{prompt}.glb", colour)
        pillar(f"assets/baseline/{prompt.lower().replace(' ', '_')}/model.obj", RED)
        pillar(f"new_assets/ours/{prompt}.glb", colour)
        pillar(f"new_assets/baseline/{prompt}.glb", RED)
        pillar(f"truth/{prompt}.ply", colour)
    for group, prompt in zip(("single", "surr", "multi"), teapots, strict=True):
        write(f"data/prompt_{group}.txt", prompt)
    for path in (
        "teapot.glb",
        "true_teapot.ply",
        "outputs_mesh_t3/ours_single/A_red_teapot@1/save/it1-export/model.obj",
    ):
        pillar(path, RED)
    saved("flat.glb", rooms(*wall(0.9)))
    Path("inputs").mkdir()
    for prompt, colour in teapots.items():
        picture = Image.new("RGB", (64, 64), "white")
        picture.paste(colour[:3], (24, 8, 40, 56))
        picture.save(f"inputs/{prompt}.png")

    def rated(server):
        """In place of a person at the page."""
        grades = [{"method": m, "prompt": p, "overall": n + len(m)} for m in methods for n, p in enumerate(teapots)]
        write("results/ratings.jsonl", "\n".join(map(json.dumps, grades)))

    def written(question, image=None, fuse=fakes.write):
        if "a red ball" in question or question.count(" ball") > 1:
            return fuse(question)
        return "".join(f"{line}. A w{n} x{n} y{n}\n" for line, n in enumerate(islice(serial, 5), 1))

    def weighed(question, options, image=None, weigh=fakes.weigh):
        if "left" not in options:
            return weigh(question, options, image)
        return dict.fromkeys(options, 1 / len(options))

    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", rated)
    monkeypatch.setattr("judge3d.rating.turntables.GRID", 1)
    monkeypatch.setattr(LocalModel, "prepare", lambda model: pytest.fail(f"a real {type(model).__name__} was loaded"))
    fakes.write = written
    fakes.weigh = weighed
    blocks = "".join(re.findall(r"(?s)```sh\n.*?```|`judge3d [^`]+` \|", README))
    commands = re.findall(r"judge3d [^`#\n]+", blocks)
    assert len(commands) >= 15
    for command in commands:
        _, name, *arguments = shlex.split(command)
        result = cli(name, *arguments, *ADDED_OPTIONS.get(name, []))
        assert result.status == 0, f"{command}\n{result.err}"
    (python,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    names = run_python(python, fakes)
    assert names["summary"]["results"] and names["scores"]["quality"] > 0


@pytest.mark.parametrize("page", ["python.md", "extending.md"])
def test_the_python_examples_of_a_page_run(fakes, page):
    write("prompts.txt", "A red teapot")
    for path in ("assets/ours/A red teapot.glb", "teapot.glb"):
        ball(path, RED)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    names = run_python("\n".join(blocks), fakes)
    assert names["summary"]["unscored"] == 0
    assert None not in names["result"]["scores"].values()


def test_links_between_the_pages_hold():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.is_file(), f"{page.name} links to {file}"
            titles = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8")) if heading else [""]
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
                page.name,
                heading,
            )
