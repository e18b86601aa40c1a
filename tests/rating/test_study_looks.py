"""Every asset of a rating study is shown in the same looks, and a study keeps the looks that it began with."""

import json
import shutil
from pathlib import Path

import pytest
from builders import BLUE, RED, ball, png, write

import judge3d
from judge3d.core.contracts import no_progress
from judge3d.core.errors import RunError
from judge3d.rating.looks import looks_of_study, trial_prefix
from judge3d.rating.trials import Schedule
from judge3d.rating.turntables import with_turntables
from judge3d.results.stored import read_run

FIRST_RELEASE = Path(__file__).parents[1] / "e2e/first_release/run"


@pytest.mark.parametrize(("name", "mode"), [("ratings.jsonl", "scale"), ("votes.jsonl", "pair")])
def test_a_study_of_the_first_release_goes_on_unlit_with_its_answers(name, mode, caplog):
    shutil.copytree(FIRST_RELEASE, "run")
    samples = [record for record in read_run(Path("run")).samples if record.digest]
    answers = Path("run", name)
    looks = looks_of_study(answers, samples)
    assert looks == ("unlit",)
    assert "unlit turntables" in caplog.text
    answered = {json.loads(line)["trial"] for line in answers.read_text().splitlines()}
    assert {trial.id for trial in Schedule(samples, mode, 0, None, looks).trials} <= answered


def test_answers_on_other_pictures_are_never_added_to():
    def answers(*prefixes):
        return write("answers.jsonl", "".join(json.dumps({"trial": f"{prefix}abc"}) + "\n" for prefix in prefixes))

    current = trial_prefix(("lit", "clay"))
    assert looks_of_study(answers(), []) == looks_of_study(answers(current), []) == ("lit", "clay")
    for path_prefixes in (["lit+clay/0:"], [current, ""]):
        with pytest.raises(RunError, match="other pictures"):
            looks_of_study(answers(*path_prefixes), [])


def test_pre_rendered_views_do_not_stand_out_by_lacking_clay(fakes):
    write("suite.txt", "A red ball\n")
    ball("assets/mesh/A red ball.ply", RED)
    write("assets/views/A red ball/0.png", png(RED))
    write("assets/views/A red ball/1.png", png(BLUE))
    judge3d.evaluate("suite.txt", "assets", "out", metrics="health", pictures=False)
    run = read_run(Path("out"))
    mesh, views = run.samples
    assert looks_of_study(write("answers.jsonl"), [mesh]) == ("lit", "clay")
    assert looks_of_study(write("answers.jsonl"), [mesh, views]) == ("lit",)
    assert with_turntables(run, [views], ("lit", "clay"), no_progress) == []
    assert with_turntables(run, [views], ("lit",), no_progress) == [views]
