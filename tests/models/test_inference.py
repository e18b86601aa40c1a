"""Each way of running a model faster gives the same results as the plain way."""

from unittest.mock import patch

import pytest
import torch
from builders import RED, ball, write
from PIL import Image

import judge3d
from judge3d.core.errors import RunError
from judge3d.core.settings import DEFAULT_VLM, Settings
from judge3d.models import prefixes
from judge3d.models.clip import ClipScorer
from judge3d.models.hardware import Hardware
from judge3d.pipeline.toolkit import Toolkit

YES_NO = ["no", "yes"]
PREAMBLE = "You check facts about geography, animals and colours. Read the question with care, and then say yes or no. "
QUESTIONS = [
    PREAMBLE + text for text in ("Is Paris in France?", "Is a cat a kind of very large green fish?", "Is Paris?")
]
WALLS = [Image.new("RGB", (64, 64), colour) for colour in ("red", "blue", "green")]


def probabilities(replies):
    return [probability for reply in replies for probability in reply.probabilities.values()]


def test_int8_is_refused_on_a_gpu(cli):
    result = cli("score", ball("a.ply", RED), "A ball", "--dtype", "int8", "--gpu", "0")
    assert result.status == 2
    assert "for the CPU" in result.err


def test_each_launched_process_takes_its_own_gpu(monkeypatch):
    for name, value in {"RANK": "6", "WORLD_SIZE": "8", "LOCAL_RANK": "2", "LOCAL_WORLD_SIZE": "4"}.items():
        monkeypatch.setenv(name, value)
    with patch.multiple(torch.cuda, is_available=lambda: True, device_count=lambda: 4):
        assert [Toolkit(Settings(device=name)).hardware.device for name in ("auto", "cuda:1")] == ["cuda:2", "cuda:1"]


def test_on_a_new_gpu_scorers_take_float16_and_the_others_bfloat16():
    gpu = {"is_available": lambda: True, "device_count": lambda: 1, "get_device_capability": lambda device: (9, 0)}
    with patch.multiple(torch.cuda, **gpu):
        automatic = Toolkit(Settings(dtype="auto")).hardware
        assert (automatic.scorer_dtype, automatic.dtype) == ("float16", "bfloat16")
        assert Toolkit(Settings(dtype="bfloat16")).hardware.scorer_dtype == "bfloat16"


@pytest.mark.models
def test_a_batch_that_runs_out_of_memory_is_halved(monkeypatch):
    scorer = Toolkit(Settings(scorer="siglip", dtype="float32")).scorer
    batch_sizes = []
    largest_batch = 3
    embed = scorer._embed_images

    def embed_in_little_memory(pixels, part):
        batch_sizes.append(part.stop - part.start)
        if batch_sizes[-1] > largest_batch:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return embed(pixels, part)

    monkeypatch.setattr(scorer, "_embed_images", embed_in_little_memory)
    scores = scorer.score("A red wall", [*WALLS, WALLS[0]])
    assert batch_sizes == [4, 2, 2]
    assert scores[3] == pytest.approx(scores[0], abs=1e-3)
    assert scores[0] > max(scores[1:3])
    assert (scorer.embed_images(WALLS[:2]) @ scorer.embed_text("A blue wall")).argmax() == 1
    largest_batch = 0
    with pytest.raises(RunError, match="even for one input"):
        scorer.score("A red wall", WALLS[1:])


@pytest.mark.models
@pytest.mark.parametrize(("free", "loads"), [(2**40, 2), (2**30, 3)])
def test_each_of_two_models_loads_once_unless_memory_is_short(monkeypatch, free, loads):
    monkeypatch.setattr(Hardware, "free_bytes", lambda self: free)
    write("suite.txt", "A red ball")
    ball("assets/ours/A red ball.ply", RED)
    few_frames = {"level": 0, "fov": 60, "pictures": False}
    with (
        patch.object(ClipScorer, "_load", autospec=True, side_effect=ClipScorer._load) as load,
        patch.object(ClipScorer, "_embed_images", lambda self, pixels, part: torch.eye(12, 768)[part]),
    ):
        judge3d.evaluate(
            "suite.txt",
            "assets",
            scorer="siglip",
            embedder="hf:google/siglip2-base-patch16-224",
            metrics="quality,clip",
            **few_frames,
        )
    assert load.call_count == loads


@pytest.mark.models
def test_a_batch_of_questions_is_answered_as_each_alone():
    judge = Toolkit(Settings(dtype="float32")).judge
    alone = [judge.weigh(question, YES_NO) for question in QUESTIONS]
    assert probabilities(judge.weigh_all(QUESTIONS, YES_NO)) == pytest.approx(probabilities(alone), abs=1e-4)


@pytest.mark.models
@pytest.mark.parametrize("role", ["judge", "vlm"])
def test_a_shared_start_is_reused_and_changes_no_answer(role):
    toolkit = Toolkit(Settings(judge="hf:HuggingFaceTB/SmolLM2-135M-Instruct", vlm=DEFAULT_VLM, dtype="float32"))
    judge = getattr(toolkit, role)
    pictures = WALLS[:2] if role == "vlm" else [None]
    reused = [reply for picture in pictures for reply in judge.weigh_all(QUESTIONS, YES_NO, picture)]
    assert judge._prefix.trusted
    judge._prefix.trusted = False
    in_full = [reply for picture in pictures[::-1] for reply in judge.weigh_all(QUESTIONS[::-1], YES_NO, picture)]
    assert probabilities(reused) == pytest.approx(probabilities(in_full[::-1]), abs=1e-3)


@pytest.mark.models
def test_a_model_whose_state_cannot_be_wound_back_is_asked_in_full(monkeypatch):
    judge = Toolkit(Settings(judge="hf:HuggingFaceTB/SmolLM2-135M-Instruct", dtype="float32")).judge
    resumed = prefixes.SharedPrefix._resumed

    def forgetful(self, step, inputs, state, surplus):
        for layer in state.layers:
            layer.values.zero_()
        return resumed(self, step, inputs, state, surplus)

    expected = probabilities(judge.weigh_all(QUESTIONS, YES_NO))
    judge._prefix = prefixes.SharedPrefix()
    monkeypatch.setattr(prefixes.SharedPrefix, "_resumed", forgetful)
    assert probabilities(judge.weigh_all(QUESTIONS, YES_NO)) == pytest.approx(expected, abs=1e-3)
    assert judge._prefix.trusted is False
