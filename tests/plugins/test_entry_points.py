"""Plug-ins that installed packages register by name."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import trimesh
from builders import GREEN, QUICK_RUN, RED, ball, results, saved, write

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


def test_the_example_installs_and_runs(cli):
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", "site", EXAMPLE]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    write("suite.txt", "A red ball")
    ball("assets/round/A red ball.ply", RED)
    cube = trimesh.creation.box()
    cube.visual.vertex_colors = GREEN
    saved("assets/square/A red ball.ply", cube)
    run = ["run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK_RUN, "--json"]
    plug_ins = ["--metrics", "quality,sphericity", "--scorer", "colour-match"]
    with_plug_in = os.environ | {"PYTHONPATH": os.pathsep.join(["site", os.environ.get("PYTHONPATH", "")])}
    summary = json.loads(subprocess.check_output([sys.executable, "-m", "judge3d", *run, *plug_ins], env=with_plug_in))

    assert results(summary, "sphericity")["square", "all"]["mean"] == pytest.approx(0.806, abs=0.001)
    assert results(summary, "sphericity")["round", "all"]["mean"] > 0.97
    assert (
        results(summary, "quality")["round", "all"]["mean"] > 20 > results(summary, "quality")["square", "all"]["mean"]
    )
    # This process does not have the plug-in.
    assert "unknown metric 'sphericity'" in cli(*run, *plug_ins).err
    assert cli("report", "out", "--json").json["results"] == summary["results"]


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Installs a package with one entry point, and a module of the package's name."""
    monkeypatch.syspath_prepend(tmp_path / "site")

    def installed(package, group, line, code=""):
        write(f"site/{package}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
        write(f"site/{package}-1.dist-info/entry_points.txt", f"[judge3d.{group}]\n{line}\n")
        write(f"site/{package}.py", code)
        monkeypatch.syspath_prepend(tmp_path / "site")  # which also makes Python look at the folder again

    return installed


@pytest.mark.parametrize(
    ("group", "option"), [("metrics", ("--metrics", "mine")), ("models", ("--metrics", "quality", "--scorer", "mine"))]
)
@pytest.mark.parametrize(
    ("package", "code", "cause"),
    [
        ("lacks_a_library", "import nothing_by_this_name", "No module named"),
        ("exits", "raise SystemExit(1)", "SystemExit"),
        ("lacks_the_class", "", "has no attribute 'Mine'"),
        ("needs_arguments", "class Mine:\n    def __init__(self, path): ...", "missing 1 required"),
    ],
)
def test_a_broken_plug_in_is_named_and_stops_only_the_runs_that_use_it(
    cli, install, group, option, package, code, cause
):
    install(package, group, f"mine = {package}:Mine", code)
    score = ("score", ball("a.ply", RED), "A ball")
    broken = cli(*score, *option)
    assert broken.status == 2
    assert f"the plug-in 'mine' ({package}:Mine, from the package {package})" in broken.err
    assert cause in broken.err
    assert cli(*score, "--metrics", "health").status == cli("run", "--help").status == 0


def test_help_lists_a_plug_in_without_importing_it(cli, install):
    install("never_imported", "metrics", "mine = never_imported:Mine")
    assert "A plug-in from the package never_imported" in cli("score", "--help").out
    assert "never_imported" not in sys.modules


def test_no_plug_in_replaces_a_name_of_judge3ds_own_or_another_packages(cli, install):
    install("usurper", "metrics", "health = usurper:Health\nmine = usurper:Mine", "raise RuntimeError")
    install("rival", "metrics", "mine = rival:Mine")
    score = ("score", ball("a.ply", RED), "--json", "--metrics")
    assert cli(*score, "health").json["scores"]["watertight"] == 1
    assert "the packages rival and usurper each register the name 'mine'" in cli(*score, "mine").err


def test_a_suite_may_name_a_plug_in_but_not_as_its_judge(cli):
    ball("assets/ours/A red ball.ply", RED)
    run = ("run", "--prompts", "suite.yaml", "--assets", "assets", *QUICK_RUN, "--metrics", "quality", "--json")
    write("suite.yaml", "scorer: fake\nprompts: [A red ball]\n")
    assert "scorer:model=Fakes" in cli(*run).json["signatures"]["quality"]
    write("suite.yaml", "judge: fake\nprompts: [A red ball]\n")
    assert "a suite cannot choose an API or a plug-in judge" in cli(*run).err
