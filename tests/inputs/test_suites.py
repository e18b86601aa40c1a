import functools
import hashlib
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from builders import write

from judge3d.core.errors import RunError
from judge3d.core.records import Prompt
from judge3d.inputs.suites import load_suite
from judge3d.io.cache import Cache
from judge3d.io.documents.text import read_text

TEXTS = ["A café table", "A red, shiny apple"]


def load(name, content=None, groups=()):
    return load_suite(name if content is None else write(name, content), Cache(Path("cache")), groups)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "A café table\nA red, shiny apple"),
        ("a.TXT", "# mine\r\n\r\n  A café  table \r\nA red, shiny apple\r\n\r\n".encode("utf-8-sig")),
        ("a.txt", "A café table\nA red, shiny apple\n".encode("utf-16")),
        ("a.yaml", "- A café table  # mine\n- # none yet\n- {prompt: 'A red, shiny apple', note: } # quoted\n"),
        ("a.yaml", 'prompts: [A café table, "A red, shiny apple"]'),
        ("a.csv", 'prompt, note\nA café table, easy\n"A red, shiny apple", hard\n'),
        ("a.json", '["A caf\\u00e9 table", {"prompt": "A red, shiny apple", "uid": 1}]'),
        ("a.json", '```json\n["A café table", "A red, shiny apple"]\n```\n'),
        ("a.yaml", "- A café table\n- A red, shiny apple\n"),
        ("a.yml", "Prompts:\n  - Prompt: A café table\n  - A red, shiny apple\n"),
        ("a.csv", 'prompt\nA café table\n"A red, shiny apple"\n'),
        ("a.csv", "prompt\nA café table\nA red, shiny apple\n"),
        ("a.csv", "Prompts;\n;\nNote; PROMPT \nx;A café table\n;\ny;A red, shiny apple\n"),
        ("a.tsv", "text\tnote\nA café table\nA red, shiny apple\tx\n"),
    ],
)
def test_the_same_prompts_however_they_are_saved(name, content):
    assert load(name, content).prompts == [Prompt(text) for text in TEXTS]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "- A cat\n- {id: 1, prompt: A green frog, sitting on a chair}", "comma.*quotes"),
        ("a.yaml", "- A cat\n- {prompt: A frog, a sign that reads: open}", "comma.*quotes"),
        ("a.yaml", "name: mine\nprompts: [A green frog, sitting on a chair]", "comma.*quotes"),
        ("a.yaml", "name: mine\nprompts: [a green frog, sitting on a chair]", "comma.*quotes"),
        ("a.yaml", "- id: 2\n  prompt: A yellow #2 pencil", "'#2 pencil' for a comment.*quotes"),
        ("a.yaml", "- A cat\n- A keypad with a # key", "comment.*quotes"),
        ("a.yaml", "- A cat\n- #1 fan's foam hand", "comment.*quotes"),
        ("a.csv", "id,prompt,notes\n1,A green frog, sitting on a chair\n2,A cat\n", "one prompt.*quotes"),
        ("a.csv", "prompt,notes\nA green frog, sitting\nA cat, asleep\n", "one prompt.*quotes"),
        ("a.csv", "id, prompt, notes\n1, A green frog, sitting\n2, A cat\n", "one prompt.*quotes"),
        ("a.csv", "id,prompt,notes\n1,A pile of 1,000 coins\n2,A cat\n", "one prompt.*quotes"),
        ("a.csv", "id,prompt,notes\n1,A frog,sitting on a chair\n2,A cat\n", "one prompt.*quotes"),
        ("a.yaml", "name: mine\nprompts: [A robot, Pixar style]", "comma.*quotes"),
        ("a.yaml", "name: mine\nprompts: [A frog sitting\n  on a chair, with a hat]", "comma.*quotes"),
        ("a.yaml", "name: mine\nprompts: [green frog, sitting on a chair]", "comma.*quotes"),
        ("a.csv", "id, prompt, notes\n1, A frog, sitting on a chair\n", "one prompt.*quotes"),
        ("a.csv", "prompt,id\nA frog, with a hat\nA dog, on a mat\n", "one prompt.*quotes"),
        ("a.csv", "prompt;\nA green frog; sitting\nA cat;\n", "one prompt.*quotes"),
        ("a.csv", "id,prompt\n1,A plate of pączki\n".encode("cp1250"), "Save it as UTF-8"),
        ("a.txt", "A café\r\nA ".encode() + b"\xa31 coin", "Save it as UTF-8"),
    ],
)
def test_a_prompt_is_never_cut_or_garbled_silently(name, content, message):
    with pytest.raises(RunError, match=f"{name}, line 2: .*{message}"):
        load(name, content)


@pytest.mark.parametrize("rows", ["A cat, pets \t\nA cow,farm", "A cat, pets\nA cow,pets", "A cat, pets\nA cow, farm"])
def test_a_stray_space_before_the_next_cell_is_no_cut(rows):
    assert [prompt.text for prompt in load("a.csv", f"prompt,group\n{rows}\n").prompts] == ["A cat", "A cow"]


def test_prompts_between_brackets_that_begin_alike_are_read():
    for listed in ("A cat, Two dogs", "a cat, two owls", "chair, dining table, lamp"):
        assert [prompt.text for prompt in load("a.yaml", f"prompts: [{listed}]").prompts] == listed.split(", ")


def test_groups_ids_and_settings():
    suite = load(
        "a.yaml", "name: mine\nfov: [60, 30]\ngroups:\n  one:\n    - {id: 007, prompt: no}\n  two: [1984, x]\n"
    )
    assert suite.prompts == [Prompt("no", "one", "007"), Prompt("1984", "two"), Prompt("x", "two")]
    assert suite.name == "mine"
    assert suite.settings == {"fov": ["60", "30"]}
    assert [prompt.text for prompt in suite.limited(1).prompts] == ["no", "1984"]
    assert [prompt.text for prompt in load("a.yaml", groups=["ONE"]).prompts] == ["no"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n\n", "holds no prompts"),
        ("a.txt", "A cat\na_cat.\n", "line 2: 'a_cat.' repeats a.txt, line 1"),
        ("a.txt", "x" * 2001, "line 1: the prompt is longer"),
        ("a.yaml", "prompts: [a]\nprotocl: t3bench\n", "line 2: unknown key 'protocl'. Did you mean 'protocol'"),
        ("a.yaml", "prompts: [a]\nprotocol: t3bnch\n", "line 2: unknown protocol 't3bnch'. Did you mean 't3bench'"),
        ("a.yaml", "prompts: [a]\nprompts: [b]\n", "line 2: the key 'prompts' appears twice"),
        ("a.yaml", "prompts:\n  - A sign: stop\n", "line 2: .* put it in quotes"),
        ("a.yaml", "prompts:\n  - {prompt: a, grup: b}\n", "line 2: .* Did you mean 'group'"),
        ("a.yaml", "prompts: [a\n", "not valid YAML"),
        ("a.yaml", "format: 2\nprompts: [a]\n", "line 1: this judge3d reads format 1"),
        ("a.yaml", "judge: openai:any\nprompts: [a]\n", "a suite cannot choose an API"),
        ("a.yaml", "groups:\n  g: {file: g.csv}\n", "must be a .txt file"),
        ("a.txt", "A cat\n".encode("utf-16-le"), "Save it as UTF-8"),
        ("a.json", '["a",\n]', "not valid JSON"),
        ("a.json", '["a", ["b"]]', "item 2: expected text"),
        ("a.csv", "name,note\na,b\n", "no header row"),
        ("a.csv", "id,prompt\n01,a\n1.0,b\n", "line 3: the id '1.0' repeats"),
        ("a.csv", "id,prompt\n1,a red, shiny apple\n", "line 2: more cells"),
        ("a.csv", 'id,prompt\n1,"a cat\n2,a dog\n', "line 2: the quotes do not pair up"),
        ("a.csv", "group,prompt\nx,a\n,b\n", "line 3: this prompt has no group"),
        ("t3bnch.yaml", None, "Did you mean 't3bench.yaml'"),
    ],
)
def test_a_bad_suite_names_the_place(name, content, message):
    with pytest.raises(RunError, match=message):
        load(name, content)


def test_t3bench_is_read_from_a_checkout(data, caplog):
    shutil.copytree(data / "t3bench/data", "data", copy_function=shutil.copyfile)
    suite = load("t3bench.yaml")
    assert [prompt.group for prompt in suite.prompts] == ["single"] * 100 + ["surr"] * 100 + ["multi"] * 100
    assert suite.settings == {"protocol": "t3bench"}
    assert caplog.text == ""


def test_an_edited_official_list_is_noticed(caplog):
    write("data/prompt_single.txt", "A cat\n")
    assert load("t3bench", groups=["single"]).prompts == [Prompt("A cat", "single")]
    assert "differs from the list that t3bench.yaml pins" in caplog.text


def test_a_pinned_list_is_checked_and_downloaded_once():
    digest = hashlib.sha256(write("site/list.txt", "A cat\n").read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory="site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/list.txt"
        suite = f"groups:\n  g:\n    file: data/g.txt\n    url: {url}\n    sha256: "
        with pytest.raises(RunError, match="SHA-256"):
            load("a.yaml", suite + "a" * 64)
        assert load("a.yaml", suite + digest).prompts == [Prompt("A cat", "g")]
        server.shutdown()
    assert load("a.yaml").prompts == [Prompt("A cat", "g")]
    shutil.rmtree("cache")
    with pytest.raises(RunError, match=r"save it as .*data.g\.txt"):
        load("a.yaml")


def test_utf8_is_never_taken_for_another_encoding():
    # charset-normalizer takes this text for cp1252.
    text = ("涤酱奉诽涤酱奉诽涤\n" + "A wooden toy on the table\n" * 4) * 8
    assert read_text(write("a.txt", text)) == text
