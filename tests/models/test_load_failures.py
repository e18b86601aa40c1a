"""A model that cannot be loaded, or that overflows, gets an error that names the real cause."""

import errno
import json
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
import transformers
from builders import RED, ball, write
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image
from tiny_models import save_text_model, save_vision_model

from judge3d.core.errors import ModelUnavailable, RunError, Unscorable
from judge3d.core.settings import Settings
from judge3d.models.blip import BlipCaptioner
from judge3d.pipeline.toolkit import Toolkit

OUT_OF_MEMORY = [
    RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes. Error code 12"),
    RuntimeError("unable to mmap 9 bytes from file <model.safetensors>: Cannot allocate memory (12)"),
    RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes."),
    OSError("The paging file is too small for this operation to complete. (os error 1455)"),
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"),
    MemoryError(),
]


def judge(dtype="float32", name="model"):
    return Toolkit(Settings(judge=name, dtype=dtype, device="cpu")).judge


def refusal(model):
    with pytest.raises(RunError) as raised:
        model.check()
        model.prepare()
    return raised.value


def wrapped(error):
    """Return an error as transformers passes it on, under advice of its own."""
    outer = OSError("Can't load the model. If you were trying to load it from the Hub, check its name.")
    outer.__cause__ = error
    return outer


def edit_config(**changes):
    path = Path("model/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("error", [*OUT_OF_MEMORY, wrapped(MemoryError())], ids=lambda error: str(error)[:30])
def test_running_out_of_memory_is_called_that(error):
    save_text_model("model")
    with patch.object(transformers.AutoModelForCausalLM, "from_pretrained", side_effect=error):
        refused = refusal(judge())
    assert "does not fit in memory" in str(refused)
    assert "your access" not in str(refused)
    # Callers do without a model that is unavailable, and must not do so because memory happened to be short.
    assert not isinstance(refused, ModelUnavailable)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "the disk is full"),
        (wrapped(OSError("[WinError 112] There is not enough space on the disk")), "the disk is full"),
        (wrapped(PermissionError(errno.EACCES, "Permission denied", "/models/hub")), "/models/hub'. Change that"),
        (LocalEntryNotFoundError("Cannot reach the server."), "your access to the Hugging Face Hub"),
    ],
)
def test_a_failed_download_names_its_cause(error, expected):
    with patch("huggingface_hub.hf_hub_download", side_effect=error):
        assert expected in str(refusal(judge(name="hf:nobody/nothing")))


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda: edit_config(model_type="next_year"), "pip install --upgrade transformers"),
        (lambda: edit_config(model_type="own", auto_map={"AutoConfig": "own.Config"}), "judge3d never runs"),
        (lambda: edit_config(model_type="vit"), "the wrong kind of model"),
        (lambda: write("model/model.safetensors", "version 1\noid sha256:0\nsize 9\n"), "damaged or incomplete"),
        (lambda: Path("model/model.safetensors").unlink(), "files are complete"),
        (lambda: Path("model/config.json").unlink(), "no readable config.json"),
    ],
)
def test_a_folders_fault_is_not_blamed_on_the_hub(spoil, expected):
    save_text_model("model")
    spoil()
    message = str(refusal(judge()))
    assert expected in message
    assert "Hub" not in message


@pytest.mark.skipif(find_spec("torchvision") is not None, reason="torchvision is installed")
@pytest.mark.parametrize(
    "part", [{"processor_class": "PixtralProcessor"}, {"image_processor_type": "Llama4ImageProcessor"}]
)
def test_a_missing_package_is_named(part):
    save_vision_model("llava", "model")
    for path in Path("model").glob("*processor_config.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | part))
    assert "needs the package torchvision" in str(refusal(judge()))


def overflowing_on(word):
    """Return a change after which one token's numbers are too large for float16, but not for float32."""

    def change(model, tokenizer):
        model.model.embed_tokens.weight[tokenizer.convert_tokens_to_ids(word)] = 1e5

    return change


def test_a_judge_that_always_overflows_in_float16_stops_the_run_at_once():
    save_text_model("model", change=overflowing_on("<|start|>"))
    assert "pass --dtype bfloat16 or --dtype float32" in str(refusal(judge("float16")))
    assert judge("float32").weigh("Red?", ["yes", "no"]).probabilities["yes"] > 0


def test_an_overflow_on_one_question_is_neither_a_reply_nor_a_probability():
    save_text_model("model", change=overflowing_on("Z"))
    model = judge("float16")
    for ask in (model.write, lambda question: model.weigh(question, ["yes", "no"])):
        with pytest.raises(Unscorable, match=r"NaN.*--dtype"):
            ask("Zebra?")
    assert model.weigh("Red?", ["yes", "no"]).probabilities["yes"] > 0


def test_an_overflow_leaves_the_sample_unscored_and_the_cache_without_an_answer(cli):
    model = save_vision_model("gemma3", "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained("model")
    model.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids("Z")] = 1e5
    model.save_pretrained("model")
    result = cli("score", ball("a.ply", RED), "Zebra", "--metrics=vqa", "--vlm=model", "--up=z", "--dtype=float16")
    assert result.status == 1
    assert "--dtype bfloat16" in " ".join((result.out + result.err).split())
    assert not list(Path("cache").glob("*/looks/*/*"))


@pytest.mark.models
def test_a_captioner_that_overflows_writes_no_caption():
    captioner = Toolkit(Settings(dtype="bfloat16", device="cpu")).captioner
    assert isinstance(captioner, BlipCaptioner)
    captioner.prepare()
    captioner._model.vision_model.post_layernorm.bias.data[0] = float("nan")
    with pytest.raises(Unscorable, match=r"the captioner returned NaN.*--dtype"):
        captioner.caption([Image.new("RGB", (64, 64))])
