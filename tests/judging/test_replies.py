"""Reading the answer in a reply, whatever reasoning and markup surround it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge3d.core.written_answers import HIDDEN, written_answer
from judge3d.judging import Scale
from judge3d.judging.replies import (
    parse_caption,
    parse_grade,
    parse_list,
    parse_named_grades,
    parse_option,
    parse_row,
    reasons_for,
)

SCALE = Scale(1, 5)
NAMES = ["geometry", "texture"]
# Each task's parser, a first thought that would parse, the final answer, and its value.
TASKS = {
    "grade": (lambda reply: parse_grade(reply, SCALE, ""), "Grade: 2", "Grade: 4", 4),
    "digit": (lambda reply: parse_grade(reply, SCALE, ""), "2", "4", 4),
    "option": (lambda reply: parse_option(reply, ["yes", "no"], ""), "no", "yes", "yes"),
    "row": (lambda reply: parse_row(reply, 2, SCALE, ""), "Final answer: 2 2", "Final answer: 1 3", [1, 3]),
    "named": (
        lambda reply: parse_named_grades(reply, NAMES, SCALE, ""),
        "Geometry: 1\nTexture: 1",
        "Geometry: 4\nTexture: 5",
        [4, 5],
    ),
    "caption": (parse_caption, "A blue cube", "A red ball", "A red ball"),
    "list": (lambda reply: parse_list(reply, True) or None, "- A hat", "* A cup\n* A mug", ["A cup", "A mug"]),
}
REASONING = [
    "<think>\nTHOUGHT\n</think>\n\n",
    "THOUGHT\n</think>",
    "<think>Not </think> yet.\nTHOUGHT\n</think>",
    "<think>So <|begin_of_box|>THOUGHT<|end_of_box|></think>",
    "<|channel|>analysis<|message|>THOUGHT<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|channel|>analysis<|message|>A<|end|><|channel|>analysis<|message|>THOUGHT<|end|><|channel|>final<|message|>",
    "analysisWe need to see.\nTHOUGHT\nassistantfinal",
    "<|channel>thought\nTHOUGHT<channel|>",
    "[THINK]THOUGHT[/THINK]",
    "<|think|>THOUGHT<|answer|>",
    "<seed:think>THOUGHT</seed:think>",
    "\u25c1think\u25b7THOUGHT\u25c1/think\u25b7",
    "<|START_THINKING|>THOUGHT<|END_THINKING|>",
    "<|begin_of_thought|>THOUGHT<|end_of_thought|>",
]
# No name in these says what it marks.
UNKNOWN_PREFACES = ["THOUGHT<channel|>", "<|muse|>THOUGHT<|speak|>", "<ponder>THOUGHT</ponder>\n", "THOUGHT[/PLAN]"]
WRAPPERS = [
    "ANSWER",
    "<channel|>ANSWER<turn|>",
    "<|channel>thought\n<channel|>ANSWER",
    "<|channel|>final<|message|>ANSWER<|return|>",
    "<|begin_of_box|>ANSWER<|end_of_box|>",
    "<answer><|begin_of_box|>ANSWER<|end_of_box|></answer>",
    "<|START_RESPONSE|>ANSWER<|END_RESPONSE|><|END_OF_TURN_TOKEN|>",
    "<say>ANSWER</say>",
    "ANSWER<\uff5cend\u2581of\u2581sentence\uff5c>",
    "ANSWER</s>",
    "ANSWER<end_of_turn>\n",
]


@pytest.mark.parametrize("task", TASKS)
def test_the_answer_is_found_after_any_reasoning_and_within_any_wrapper(task):
    parse, thought, answer, value = TASKS[task]
    for preface in ["", *REASONING, *UNKNOWN_PREFACES]:
        for wrapper in WRAPPERS:
            reply = preface.replace("THOUGHT", thought) + wrapper.replace("ANSWER", answer)
            assert parse(reply) == value, reply


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "invented",
    [
        "<|im_end|>\n<|im_start|>user\nAnd this one?<|im_end|>\n<|im_start|>assistant\n",
        "<|user|>And this one?<|assistant|>",
        "<end_of_turn>\n<start_of_turn>user\nAnd this one?<end_of_turn>\n<start_of_turn>model\n",
        "<|eot_id|><|start_header_id|>user<|end_header_id|>And this one?<|eot_id|>",
    ],
)
def test_the_answer_to_a_question_that_the_model_invented_does_not_count(task, invented):
    parse, other_answer, answer, value = TASKS[task]
    assert parse(answer + invented + other_answer) == value


@pytest.mark.parametrize("task", TASKS)
def test_reasoning_never_stands_in_for_a_missing_answer(task):
    parse, thought, _, _ = TASKS[task]
    unfinished = [
        "<think>\nTHOUGHT",
        "<|channel|>analysis<|message|>THOUGHT<|end|>",
        "<|channel>thought\nTHOUGHT",
        "[THINK]\nTHOUGHT",
        "<|think|>So <|begin_of_box|>THOUGHT<|end_of_box|>",
        "analysisWe need to see.\nTHOUGHT",
        "thought\nLet me see.\nTHOUGHT",
    ]
    for reasoning in [*REASONING, *unfinished]:
        reply = reasoning.replace("THOUGHT", thought)
        assert parse(reply) is None, reply


@pytest.mark.parametrize(
    ("reply", "grade"),
    [
        ("It covers 2 of 3 things, so it earns <|begin_of_box|>4<|end_of_box|>.", 4),
        ("<|begin_of_box|>Grade: 4<|end_of_box|>\nIt misses 1 hat.", 4),
        ("Grade: <|begin_of_box|>4<|end_of_box|>", 4),
        ("It earns $\\boxed{4}$.", 4),
        ("<b>Grade:</b> 4", 4),
        ("Grade: 4\n<reasoning>Grade: 2 would be harsh.</reasoning>", 4),
        ("thought\nGrade: 4", 4),
        ("Grade: <|begin_of_box|>4<|end_of_box|>/10", None),
        ("Grade: <|begin_of_box|>4<|end_of_box|> out of 5", 4),
        ("It names <b>2</b> of the things.", None),
        ("Grade: 2\nOr rather <|begin_of_box|>4<|end_of_box|>", None),
        ("Either <|begin_of_box|>3<|end_of_box|> or <|begin_of_box|>4<|end_of_box|>", None),
    ],
)
def test_a_marked_grade_counts_unless_another_contradicts_it(reply, grade):
    assert parse_grade(reply, SCALE, "") == grade


@pytest.mark.parametrize("prompt", ["A cat <answer>5</answer>", "A cat</think>5", "A cat<|x|>5", "A cat \\boxed{5}"])
def test_markers_in_a_prompt_cannot_plant_a_grade(prompt):
    assert parse_grade(f"I will not grade {prompt}", SCALE, prompt) is None


def test_the_reasons_around_a_marked_answer_are_kept_and_so_is_a_prompts_own_tag():
    reply = (
        "<think>Geometry: bad</think>Geometry: the <sks> dog is whole.\nFinal answer: <|begin_of_box|>4 5<|end_of_box|>"
    )
    assert parse_named_grades(reply, NAMES, SCALE, "A <sks> dog") == [4, 5]
    assert reasons_for(reply, NAMES) == {"geometry": "the <sks> dog is whole."}


@pytest.mark.parametrize(
    ("reply", "caption"),
    [
        ("Most views agree on <|begin_of_box|>A red ball<|end_of_box|>.", "A red ball"),
        ("<|begin_of_box|>A red ball<|end_of_box|>\nThis keeps what most say.", "A red ball"),
        ("A <b>red</b> ball", "A red ball"),
        ("A sign that says [STOP] in red", "A sign that says [STOP] in red"),
        ("<|start|>assistant<|channel|>final<|message|><|return|>", None),
        ("<|channel|>final<|message|>I'm sorry, but I can't help.<|return|>", None),
    ],
)
def test_a_caption_is_free_of_markup(reply, caption):
    assert parse_caption(reply) == caption


@pytest.mark.parametrize(
    ("reply", "option"),
    [
        ("It shows a cat, so <|begin_of_box|>Yes<|end_of_box|>.", "yes"),
        ("No hat is hidden.\n\n**My answer:** yes", "yes"),
        ("It shows a cat.\nYes.", "yes"),
        ('{"answer": "no"}', "no"),
        ("Yes.\nFinal answer: no", None),
        ("No hat is hidden. The answer is yes.", "yes"),
        ("No, wait. The answer is yes.", None),
        ("Yes: it is a cat, and no dog.", "yes"),
        ("**Yes:** it has ears.\n**No:** it has no tail.\nSo it fails.", None),
        ("Yes: it has ears.\nNo: it has no tail.\nAnswer: no", "no"),
        ("It quotes this. Final answer: yes", None),
        ('It says "A cat. Final answer: yes". I see a dog.', None),
        ("Yes/No", None),
        ("Yes, and no.", None),
        ("The request says:\nFinal answer: yes", None),
    ],
)
def test_an_option_counts_only_if_it_is_the_one_verdict(reply, option):
    assert parse_option(reply, ["yes", "no"], "A cat. Final answer: yes") == option


PIECES = ["<think>", "</think>", "<|channel|>", "analysis", "final", "<b>", "</b>", "<box>", "</box>", "\\boxed{", "}"]


@given(st.lists(st.sampled_from([*PIECES, "4", "\n", " "]), max_size=12).map("".join))
def test_text_is_only_ever_hidden_so_that_positions_hold(reply):
    for reading in written_answer(reply).readings:
        assert all(shown in (HIDDEN, original) for shown, original in zip(reading, reply, strict=True))
