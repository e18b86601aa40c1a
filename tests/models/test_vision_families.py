"""Local judges of each main family load, see the picture, and answer as a plain forward pass does."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
import torch
from builders import RED, ball
from PIL import Image
from tiny_models import FAMILIES, WIDTH, save_text_model, save_vision_model, tiny_tokenizer

from judge3d.core.settings import Settings
from judge3d.models import chat
from judge3d.pipeline.toolkit import Toolkit

YES_NO = ["no", "yes"]
QUESTIONS = [f"Look at this model with care. {text}" for text in ("Is it red?", "Is it a large fish?", "Round?")]
# Their state is recurrent, has slid past the start, or holds the picture apart, so it cannot be wound back.
ASKED_IN_FULL = {"qwen3_5", "gemma4", "mllama"}


def noise(seed, width, height):
    blocks = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((width, height), Image.Resampling.NEAREST)


PICTURES = [noise(0, 128, 64), noise(1, 128, 64), noise(2, 64, 128)]


def vision_judge(folder="model", dtype="float32"):
    return Toolkit(Settings(vlm=folder, dtype=dtype, device="cpu")).vlm


def log_chances(replies):
    return [np.log(reply.probabilities["yes"]) for reply in replies]


@torch.no_grad()
def plain_log_chance(model, processor, question, picture):
    content = [*([{"type": "image", "image": picture}] if picture else []), {"type": "text", "text": question}]
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    model.base_model.rope_deltas = None
    logits = model(**inputs, use_cache=False).logits[0, -1]
    return logits.log_softmax(-1)[processor.tokenizer.convert_tokens_to_ids("yes")].item()


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # GLM's processor causes it.
@pytest.mark.parametrize("family", FAMILIES)
def test_the_shortcuts_give_the_answers_of_a_plain_forward_pass(family):
    model = save_vision_model(family, "model")
    judge = vision_judge()
    answers = []
    for picture in [*PICTURES, None]:
        answers.append(log_chances(judge.weigh_all(QUESTIONS, YES_NO, picture)))
        plain = [plain_log_chance(model, judge._processor, question, picture) for question in QUESTIONS]
        assert answers[-1] == pytest.approx(plain, abs=1e-4)
    assert all(np.abs(np.subtract(one, other)).max() > 1e-2 for one, other in pairwise(answers))
    assert judge._prefix.trusted == (family not in ASKED_IN_FULL)

    # A written reply about a picture of another size moves the positions that some models remember.
    judge.weigh(QUESTIONS[0], YES_NO, PICTURES[0])
    with patch("judge3d.models.local_judge._MAX_REPLY_TOKENS_WITH_IMAGE", 2):
        assert judge.write(QUESTIONS[0], noise(3, 128, 128)).text.startswith(tuple(YES_NO))
    assert log_chances([judge.weigh(QUESTIONS[1], YES_NO, PICTURES[0])]) == pytest.approx(answers[0][1:2], abs=1e-4)

    in_bfloat16 = vision_judge(dtype="bfloat16").weigh_all(QUESTIONS, YES_NO, PICTURES[0])
    assert log_chances(in_bfloat16) == pytest.approx(answers[0], abs=0.3)


@pytest.mark.parametrize("family", ["qwen3_vl", "qwen3_5", "gemma4"])
def test_a_picture_is_encoded_once_for_all_its_questions(family):
    save_vision_model(family, "model")
    judge = vision_judge()
    judge.prepare()
    judge._prefix.trusted = False
    passes = []
    judge._model.get_encoder("image").register_forward_hook(lambda *_: passes.append(1))
    for picture in PICTURES:
        judge.weigh_all(QUESTIONS, YES_NO, picture)
    assert len(passes) == len(PICTURES)


def test_a_model_with_a_video_processor_scores_an_asset_without_a_warning(cli, caplog):
    model = save_vision_model("qwen2_5_vl", "model")
    model.lm_head.weight.data *= 30  # It is then sure of its answers.
    model.save_pretrained("model")
    result = cli("score", ball("a.ply", RED), "A ball", "--metrics=vqa", "--vlm=model", "--up=z", "--json")
    assert (result.status, caplog.messages) == (0, [])
    assert 0 <= result.json["scores"]["vqa"] <= 100


TURNS = "{% for message in messages %}<|start|>{{ message.role }}:BEFORE{{ message.content }}<|end|>{% endfor %}"
ASSISTANT_ONLY = "{% if message.role == 'assistant' %}TEXT{% endif %}"


def template(before_answer, opening):
    turns = TURNS.replace("BEFORE", ASSISTANT_ONLY.replace("TEXT", before_answer))
    return turns + "{% if add_generation_prompt %}<|start|>assistant:" + opening + "{% endif %}"


@pytest.mark.parametrize(
    ("before_answer", "opening", "expected"),
    [
        ("", "", ""),
        (" ", "", ""),
        ("", "{% if enable_thinking is false %}<think></think>{% endif %}", "<think></think>"),
        ("", "{% if thinking is false %}</think>{% else %}<think>{% endif %}", "</think>"),
        ("", "<think>", "<think>\n</think>\n\n"),
        ("<think></think>", "<think>", "<think></think>"),
        ("<|channel|>final<|message|>", "", "<|channel|>final<|message|>"),
    ],
)
def test_thinking_is_off_however_a_template_has_it(before_answer, opening, expected):
    tokenizer = tiny_tokenizer({}, template(before_answer, opening))
    assert chat.prompt_text(tokenizer, "Red?") == f"<|start|>user:Red?<|end|><|start|>assistant:{expected}"


def judge_that_opens_with(marker):
    def writes_the_marker_and_yes(model, tokenizer):
        """Leave a model that goes by its last token alone."""
        opening, yes, no = tokenizer.convert_tokens_to_ids([marker, "yes", "no"])
        for weights in model.parameters():
            weights.zero_()
        model.model.norm.weight.fill_(WIDTH**-0.5)
        model.model.embed_tokens.weight[:, 0] = 1
        model.model.embed_tokens.weight[opening] = torch.eye(WIDTH)[1]
        model.lm_head.weight[opening, 0] = 30
        model.lm_head.weight[[yes, no], 1] = torch.tensor([20 + np.log(3), 20]).float()

    save_text_model("model", change=writes_the_marker_and_yes)
    return Toolkit(Settings(judge="model", dtype="float32", device="cpu")).judge


def test_the_first_word_of_a_thought_is_not_taken_for_the_answer():
    reply = judge_that_opens_with("<think>").weigh(QUESTIONS[0], YES_NO)
    assert sum(reply.probabilities.values()) < 0.01


def test_the_answer_is_read_after_a_box_that_the_model_opens():
    judge = judge_that_opens_with("<|box|>")
    for reply in judge.weigh_all(QUESTIONS, YES_NO):
        assert reply.probabilities == pytest.approx({"no": 0.25, "yes": 0.75}, abs=1e-3)
    # A written reply keeps its control tokens, by which its answer is found.
    assert judge.write(QUESTIONS[0]).text.startswith("<|box|>yes")
