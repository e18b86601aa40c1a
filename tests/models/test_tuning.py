"""The faster layers compute what the plain ones do."""

import copy

import pytest
import torch
import transformers

from judge3d.models import tuning
from judge3d.models.int8 import Int8Linear

SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2}


def tiny_encoder(family):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}VisionConfig")(image_size=48, patch_size=16, **SIZES)
    return with_large_weights(getattr(transformers, f"{family}VisionModel")(config))


def with_large_weights(model):
    """The usual starting weights are so small that attention and the biases would hardly matter."""
    for weights in model.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    return model.eval()


def tuned_copy(encoder, dtype):
    tuned = copy.deepcopy(encoder)
    tuning.tune(tuned, dtype)
    return tuned


@torch.inference_mode()
@pytest.mark.parametrize("family", ["Blip", "CLIP", "Siglip"])
def test_a_tuned_encoder_gives_the_plain_ones_vectors_in_any_batch(family):
    plain = tiny_encoder(family)
    tuned = tuned_copy(plain, "float32")
    pixels = torch.randn(3, 3, 48, 48)
    expected = plain(pixels).pooler_output
    assert f"{family}Attention" not in repr(tuned)
    assert torch.allclose(tuned(pixels).pooler_output, expected, atol=1e-4)
    assert torch.allclose(tuned(pixels[2:]).pooler_output, expected[2:], atol=1e-4)


@torch.inference_mode()
@pytest.mark.parametrize("family", ["Blip", "Siglip"])
def test_in_bfloat16_it_is_as_near_to_float32_as_the_plain_one(family):
    plain = tiny_encoder(family)
    tuned = tuned_copy(plain, "bfloat16")
    pixels = torch.randn(16, 3, 48, 48)
    exact = plain(pixels).pooler_output
    with torch.autocast("cpu", torch.bfloat16):
        plain_error, tuned_error = ((model(pixels).pooler_output - exact).abs().mean() for model in (plain, tuned))
    assert 0 < tuned_error < 1.3 * plain_error


@torch.inference_mode()
def test_a_tuned_text_encoder_reads_an_image_as_the_plain_one_does():
    torch.manual_seed(0)
    config = transformers.BlipTextConfig(vocab_size=50, encoder_hidden_size=24, is_decoder=True, **SIZES)
    plain = with_large_weights(transformers.BlipTextModel(config, add_pooling_layer=False))
    tuned = copy.deepcopy(plain)
    tuning.tune_text_encoder(tuned, "float32")
    inputs = {"input_ids": torch.randint(50, (3, 5)), "encoder_hidden_states": torch.randn(3, 7, 24)}
    expected, found = (model(**inputs, is_decoder=False).last_hidden_state for model in (plain, tuned))
    assert torch.allclose(found, expected, atol=1e-4)


@torch.inference_mode()
def test_attention_image_by_image_is_torchs_and_leaves_its_inputs_alone():
    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 1, 5, 8)  # With one head, each image's slice is contiguous already.
    before = inputs.clone()
    expected = torch.nn.functional.scaled_dot_product_attention(*inputs).transpose(1, 2)
    assert torch.allclose(tuning._attend_image_by_image(*inputs), expected, atol=1e-5)
    assert inputs.equal(before)


def test_packed_weights_still_count_towards_a_models_size():
    plain = tiny_encoder("Blip")
    sizes = [sum(weights.nbytes for weights in model.parameters()) for model in (plain, tuned_copy(plain, "float32"))]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


@torch.no_grad()
def test_int8_bears_an_outlying_channel_and_is_the_same_in_any_batch():
    torch.manual_seed(0)
    plain = torch.nn.Linear(256, 64)
    inputs = torch.randn(3, 5, 256)
    inputs[..., 7] = 100
    plain.weight[:, 7] = 0
    quantised = Int8Linear(plain)
    assert 0 < (quantised(inputs) - plain(inputs)).std() < 0.15 * plain(inputs).std()
    assert torch.allclose(quantised(inputs[:1]), quantised(inputs)[:1], atol=1e-5)
