import os
from pathlib import Path

from builders import write

from judge3d.cache import Cache, Key

OLD, NEW = Key.of("scores", 1, asset="old"), Key.of("captions", 1, asset="new")


def stored(key):
    return Path("cache/v1") / key.stage / key.digest[:2] / f"{key.digest}.json"


def test_format_1_stays_readable():
    digest = "3f8ed79bd42b0190de663a0f9fc3880c4ad5e2d397764e142486393692fd04e1"
    write(
        f"cache/v1/scores/{digest[:2]}/{digest}.json",
        f'{{"format": 1, "stage": "scores", "key": "{digest}", "value": [1]}}',
    )
    assert Cache(Path("cache")).get(OLD) == [1]


def test_a_damaged_entry_is_a_miss():
    write(stored(OLD), '{"format": 1, "key"')
    cache = Cache(Path("cache"))
    assert cache.remember(OLD, lambda: [2]) == cache.get(OLD) == [2]


def test_pruning_deletes_only_what_judge3d_wrote(cli):
    cache = Cache(Path("cache"))
    cache.put(OLD, [1])
    cache.put(NEW, [2])
    os.utime(stored(OLD), (0, 0))
    mine = [
        write("cache/README.md", "mine"),
        write(stored(Key.of("scores", 1, asset="other")), '{"mine": 1}'),
        write(stored(OLD).with_name("copy.json"), stored(OLD).read_bytes()),
    ]
    assert cli("cache", "prune").status == 2
    assert cli("cache", "prune", "--older-than", "30", "--json").json["removed"] == 1
    assert (cache.get(OLD), cache.get(NEW)) == (None, [2])
    assert cli("cache", "prune", "--all", "--json").json["stages"] == {}
    assert all(path.exists() for path in mine)


def test_the_environment_names_the_cache(cli, monkeypatch):
    monkeypatch.setenv("JUDGE3D_CACHE", "elsewhere")
    Cache(Path("elsewhere")).put(OLD, [1])
    assert cli("cache", "--json").json["stages"]["scores"]["entries"] == 1
