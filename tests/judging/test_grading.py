"""How a rubric's weights and calibration turn a judge's answers into a grade."""

import re

import pytest
from builders import write

import judge3d
from judge3d.core.bundled import bundled
from judge3d.core.errors import RunError
from judge3d.core.settings import Settings
from judge3d.judging import load_rubric
from judge3d.pipeline.toolkit import Toolkit

VERSION_2 = bundled("rubrics")["grade-yes-no.v2.yaml"].read_text()
RUBRIC = load_rubric("grade-yes-no.v2", "grade")


class KnowingJudge:
    """Gives "yes" the probability `yes` for the covered anchors and for "a crimson car", and `no` for the rest."""

    fingerprint = "1"

    def __init__(self, no, yes):
        self.no, self.yes = no, yes
        self.questions = []
        anchors = (*RUBRIC.calibration.prompts.covered, *RUBRIC.calibration.words.covered)
        self.covering = ["a crimson car", *(caption for _, caption in anchors)]

    def write(self, question, image=None):
        return "OK"

    def weigh(self, question, options, image=None):
        self.questions.append(question)
        chance = self.yes if any(caption in question for caption in self.covering) else self.no
        return {"yes": chance, "no": 1 - chance}


def graded(judge, captions, **settings):
    lines = "".join(f"A red car:{caption}\n" for caption in captions)
    return judge3d.grade(write("captions.txt", lines), judge=judge, **settings)["items"]


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (0.01, 0.97), (0.6, 0.7), (0.02, 0.2)])
def test_judges_that_agree_get_the_same_scale_however_sure_they_sound(no, yes):
    items = graded(KnowingJudge(no, yes), ["a crimson car", "a blue car", "a red apple", "a boat"])
    assert [item["score"] for item in items] == pytest.approx([100, 30 + 4 * 50 / 48, 4 * 30 / 27, 0])
    assert [item["grade"] for item in items] == pytest.approx([1 + item["score"] / 25 for item in items])
    assert not any(item["flags"] for item in items)


@pytest.mark.parametrize(("no", "yes"), [(0.7, 0.7), (0.7, 0.701), (0.8, 0.2)])
def test_a_judge_that_fails_the_anchors_is_flagged(no, yes):
    (item,) = graded(KnowingJudge(no, yes), ["a boat"])
    assert item["flags"] == ["weak_judge"]


def test_version_1_averages_the_raw_answers_and_asks_about_every_word():
    judge = KnowingJudge(0.25, 0.75)
    items = graded(judge, ["a crimson car", "a blue car"], grade_rubric="grade-yes-no.v1")
    assert [(item["score"], item["grade"]) for item in items] == [(75, 4), (25, 2)]
    assert len(judge.questions) == 6


def test_the_anchors_are_asked_once_and_the_estimate_says_so():
    judge = KnowingJudge(0.1, 0.9)
    grader = Toolkit(Settings.parse({"judge": judge})).grader()
    captions = ["a blue car", "a boat"]
    estimate = sum(grader.workload("A red car", caption)["requests"] for caption in captions)
    first = graded(judge, captions)
    assert graded(judge, captions) == first
    assert len(judge.questions) == estimate == 20 + 2 + 3


@pytest.mark.parametrize(
    ("prompt", "candidates"),
    [
        ("A red car", ["car"]),
        ("A horse walking", ["horse"]),
        ("A red striped shirt on a hanger", ["shirt"]),
        ("A small, fluffy dog", ["dog"]),
        ("A brick building with a clock", ["building"]),
        ("A cat and a dog", ["cat"]),
        ("A pair of boots", ["boots"]),
        ("A statue of a lion in a park", ["statue", "lion"]),
        ("a zoomed out DSLR photo of a frog wearing a hat, highly detailed, 4k", ["frog"]),
        ("A painting", ["painting"]),
        ("Red", ["red"]),
    ],
)
def test_the_main_object_is_found(prompt, candidates):
    prompt = RUBRIC.trimmed_prompt(prompt)
    assert RUBRIC.each_word.main_object.candidates(prompt, RUBRIC.each_word.graded_words(prompt)) == candidates


@pytest.mark.parametrize(
    ("prompt", "trimmed"),
    [
        ("a DSLR photo of a frog, highly detailed, 8K.", "a frog"),
        ("A framed photo of a frog", "A framed photo of a frog"),
        ("A frog, realistic eyes", "A frog, realistic eyes"),
        ("A photo of .", "A photo of ."),
    ],
)
def test_only_words_of_style_are_cut_from_a_prompt(prompt, trimmed):
    assert RUBRIC.trimmed_prompt(prompt) == trimmed


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"weight: 0\.08", "weight: -0.1", "a weight must be from 0 to 1"),
        (r"weight: 0\.08", "weight: 0.9", "add up to at most 1"),
        ("trust_exact: true", "trust_exact: maybe", "expected true or false"),
        ("curve: .*", "curve: [[0, 0], [50, 60], [40, 80], [100, 100]]", "rise in both numbers"),
        ("curve: .*", "curve: [[0, 0], [90, 100]]", "must lead from"),
        ("curve: .*", "curve: []", "this list is empty"),
        ("a bowl of soup", "a bowl, of soup", "expected two values"),
        ("(?s)  words:.*  curve", "  curve", "'words' is missing"),
        ('(?s)type: choice.*"yes": 5', "{type: scale, low: 1, high: 5}", "must be choice"),
    ],
)
def test_a_bad_calibration_names_the_place(pattern, replacement, message):
    with pytest.raises(RunError, match=rf"line \d+: .*{message}"):
        load_rubric(str(write("mine.yaml", re.sub(pattern, replacement, VERSION_2))), "grade")
