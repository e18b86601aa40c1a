import json
import os
from pathlib import Path

import pytest
from builders import RED, ball, write

from judge3d.io.cache import Cache, Key

OLD, NEW = Key.of("scores", 1, asset="old"), Key.of("captions", 1, asset="new")
SCORES, CAPTIONS = {"scores": [1.5, None], "flags": []}, {"captions": ["a cat"], "flags": []}


def stored(key):
    return Path("cache/v1") / key.stage / key.digest[:2] / f"{key.digest}.json"


def test_format_1_stays_readable():
    digest = "3f8ed79bd42b0190de663a0f9fc3880c4ad5e2d397764e142486393692fd04e1"
    write(
        f"cache/v1/scores/{digest[:2]}/{digest}.json",
        f'{{"format": 1, "stage": "scores", "key": "{digest}", "value": {json.dumps(SCORES)}}}',
    )
    assert Cache(Path("cache")).get(OLD) == SCORES


def test_a_damaged_entry_is_a_miss():
    write(stored(OLD), '{"format": 1, "key"')
    cache = Cache(Path("cache"))
    assert cache.remember(OLD, lambda: SCORES) == cache.get(OLD) == SCORES


@pytest.mark.parametrize("value", ["text", 7, [1.5], {}, {"scores": "high", "flags": []}, {"scores": [1.5]}])
def test_an_entry_of_the_wrong_type_is_a_miss(value):
    cache = Cache(Path("cache"))
    cache.put(OLD, value)
    assert cache.remember(OLD, lambda: SCORES) == SCORES


def test_a_run_recovers_from_wrong_entries_at_every_stage(cli, fakes):
    ball("assets/m/A red ball.ply", RED)
    run = ("run", "--prompts", write("p.txt", "A red ball"), "--assets", "assets", "--level", "0", "--fov", "60")
    run += ("--metrics", "quality,alignment,clip,health,vqa", "--caption-views", "1", "--json")
    clean = cli(*run).json
    for path in Path("cache").rglob("*.json"):
        write(path, json.dumps(json.loads(path.read_text()) | {"value": ["wrong"]}))
    assert cli(*run).json["results"] == clean["results"]


def test_pruning_deletes_only_what_judge3d_wrote(cli):
    cache = Cache(Path("cache"))
    cache.put(OLD, SCORES)
    cache.put(NEW, CAPTIONS)
    os.utime(stored(OLD), (0, 0))
    mine = [
        write("cache/README.md", "mine"),
        write(stored(Key.of("scores", 1, asset="other")), '{"mine": 1}'),
        write(stored(OLD).with_name("copy.json"), stored(OLD).read_bytes()),
    ]
    assert cli("cache", "prune").status == 2
    assert cli("cache", "prune", "--older-than", "30", "--json").json["removed"] == 1
    assert (cache.get(OLD), cache.get(NEW)) == (None, CAPTIONS)
    assert cli("cache", "prune", "--all", "--json").json["stages"] == {}
    assert all(path.exists() for path in mine)


def test_the_environment_names_the_cache(cli, monkeypatch):
    monkeypatch.setenv("JUDGE3D_CACHE", "elsewhere")
    Cache(Path("elsewhere")).put(OLD, SCORES)
    assert cli("cache", "--json").json["stages"]["scores"]["entries"] == 1
