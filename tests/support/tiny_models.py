"""Tiny random chat models of transformers' real classes, saved as their families' checkpoints are."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

WIDTH = 32
_CONTROLS = ["<|pad|>", "<|start|>", "<|end|>", "<|box|>", "<think>", "</think>"]
_TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{% if part.type == 'image' %}PICTURE{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}{% endif %}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant:{% endif %}"
)
_LAYERS = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
_TEXT = _LAYERS | {"num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
_VIT = _LAYERS | {"image_size": 56, "patch_size": 14}
_SQUARE = {"size": {"height": 56, "width": 56}}
_QWEN_VIT = {"depth": 2, "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_heads": 2, "out_hidden_size": WIDTH}
_QWEN_SIZE = {"size": {"shortest_edge": 56**2, "longest_edge": 128**2}}
_QWEN_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}
_GEMMA_TOKENS = {"image_token": "<image_soft_token>", "boi_token": "<start_of_image>", "eoi_token": "<end_of_image>"}
_LLAVA_TOKENS = {"image_token": "<image>", "video_token": "<video>"}
_GRID = {"image_grid_pinpoints": [[56, 56], [56, 112], [112, 56], [112, 112]]}


def _multimodal_rope(sections, **more):
    return {"rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "mrope_section": sections, **more}}


@dataclass
class Family:
    """`tokens` names the tokenizer's special tokens, and `picture` is what the chat template writes for an image."""

    processor: str
    image_processor: str
    tokens: dict
    picture: str
    config: dict
    image_settings: dict
    processor_settings: dict = field(default_factory=dict)


def _qwen(processor, text, vision, patch_size):
    config = {"text_config": _TEXT | text, "vision_config": _QWEN_VIT | vision}
    picture = "<|vision_start|><|image_pad|><|vision_end|>"
    return Family(
        processor, "Qwen2VLImageProcessor", _QWEN_TOKENS, picture, config, _QWEN_SIZE | {"patch_size": patch_size}
    )


FAMILIES = {
    "qwen2_5_vl": _qwen("Qwen2_5_VLProcessor", _multimodal_rope([2, 3, 3]), {"fullatt_block_indexes": [1]}, 14),
    "qwen3_vl": _qwen(
        "Qwen3VLProcessor",
        _multimodal_rope([4, 2, 2]),
        {"deepstack_visual_indexes": [0, 1], "num_position_embeddings": 16},
        16,
    ),
    "qwen3_5": _qwen(
        "Qwen3VLProcessor",
        _multimodal_rope([4, 2, 2], partial_rotary_factor=1.0)
        | {"layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 2}
        | {"linear_num_value_heads": 2, "linear_key_head_dim": 8, "linear_value_head_dim": 8},
        {"num_position_embeddings": 16},
        16,
    ),
    "glm4v": Family(
        "Glm4vProcessor",
        "Glm4vImageProcessor",
        {
            "image_token": "<|image|>",
            "video_token": "<|video|>",
            "image_start_token": "<|begin_of_image|>",
            "image_end_token": "<|end_of_image|>",
            "video_start_token": "<|begin_of_video|>",
            "video_end_token": "<|end_of_video|>",
        },
        "<|begin_of_image|><|image|><|end_of_image|>",
        {"text_config": _TEXT | _multimodal_rope([2, 3, 3]), "vision_config": _QWEN_VIT | {"image_size": 56}},
        _QWEN_SIZE,
    ),
    "internvl": Family(
        "InternVLProcessor",
        "GotOcr2ImageProcessor",
        {
            "image_token": "<IMG_CONTEXT>",
            "context_image_token": "<IMG_CONTEXT>",
            "start_image_token": "<img>",
            "end_image_token": "</img>",
            "video_token": "<video>",
        },
        "<IMG_CONTEXT>",
        {"text_config": _TEXT | {"model_type": "qwen2"}, "vision_config": _VIT, "image_seq_length": 4},
        _SQUARE | {"max_patches": 4},
        {"image_seq_length": 4},
    ),
    "llava_onevision": Family(
        "LlavaOnevisionProcessor",
        "LlavaOnevisionImageProcessor",
        _LLAVA_TOKENS,
        "<image>",
        {
            "text_config": _TEXT | {"model_type": "qwen2"},
            "vision_config": _VIT | {"model_type": "siglip_vision_model"},
            **_GRID,
        },
        _SQUARE | _GRID,
        {"num_image_tokens": 16, "vision_feature_select_strategy": "full"},
    ),
    "llava": Family(
        "LlavaProcessor",
        "CLIPImageProcessor",
        _LLAVA_TOKENS,
        "<image>",
        {"text_config": _TEXT | {"model_type": "llama"}, "vision_config": _VIT | {"model_type": "clip_vision_model"}},
        {"size": {"shortest_edge": 56}, "crop_size": _SQUARE["size"]},
        {"patch_size": 14, "num_additional_image_tokens": 1, "vision_feature_select_strategy": "default"},
    ),
    "gemma3": Family(
        "Gemma3Processor",
        "Gemma3ImageProcessor",
        _GEMMA_TOKENS,
        "<start_of_image>",
        {
            "text_config": _TEXT | {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 512},
            "vision_config": _VIT,
            "mm_tokens_per_image": 4,
        },
        _SQUARE,
        {"image_seq_length": 4},
    ),
    "gemma4": Family(
        "Gemma4Processor",
        "Gemma4ImageProcessor",
        _GEMMA_TOKENS | {"video_token": "<|video|>", "audio_token": "<a>", "boa_token": "<|a>", "eoa_token": "<a|>"},
        "<image_soft_token>",
        {
            "text_config": _TEXT
            | {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 32, "global_head_dim": 16}
            | {"vocab_size_per_layer_input": 400, "hidden_size_per_layer_input": 8}
            | {"use_bidirectional_attention": "vision"},
            "vision_config": _LAYERS | {"num_key_value_heads": 2, "head_dim": 16, "position_embedding_size": 64},
        },
        {"max_soft_tokens": 70},
        {"feature_extractor": {"feature_extractor_type": "Gemma4AudioFeatureExtractor"}},
    ),
    "mllama": Family(
        "MllamaProcessor",
        "MllamaImageProcessor",
        {"image_token": "<|image|>"},
        "<|image|>",
        {
            "text_config": _TEXT | {"cross_attention_layers": [1]},
            "vision_config": _VIT
            | {"num_global_layers": 1, "intermediate_layers_indices": [0], "vision_output_dim": 2 * WIDTH},
        },
        _SQUARE,
    ),
}


def tiny_tokenizer(tokens, template):
    """Return a byte-level tokenizer in which "yes" and "no" are the only whole words."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    backend.train_from_iterator(
        ["yes", "no"], trainers.BpeTrainer(special_tokens=_CONTROLS, initial_alphabet=alphabet, show_progress=False)
    )
    return transformers.TokenizersBackend(
        tokenizer_object=backend,
        pad_token="<|pad|>",
        bos_token="<|start|>",
        eos_token="<|end|>",
        extra_special_tokens=tokens,
        chat_template=template,
    )


def save_vision_model(name, folder):
    """Save a checkpoint of one of FAMILIES, and return its model."""
    family = FAMILIES[name]
    tokenizer = tiny_tokenizer(family.tokens, _TEMPLATE.replace("PICTURE", family.picture))
    settings = json.loads(json.dumps(family.config))
    settings["text_config"] |= {"vocab_size": 400, "tie_word_embeddings": False}
    config = transformers.AutoConfig.for_model(name, tie_word_embeddings=False, **settings)
    for role, token in family.tokens.items():
        if hasattr(config, f"{role}_id"):
            setattr(config, f"{role}_id", tokenizer.convert_tokens_to_ids(token))
    model = _saved(transformers.AutoModelForImageTextToText.from_config(config), tokenizer, folder)
    named = {"processor_class": family.processor}
    image_settings = {"image_processor_type": family.image_processor, **family.image_settings}
    Path(folder, "preprocessor_config.json").write_text(json.dumps(named | image_settings))
    Path(folder, "processor_config.json").write_text(json.dumps(named | family.processor_settings))
    return model


def save_text_model(folder, template=_TEMPLATE, change=lambda model, tokenizer: None):
    """Save a checkpoint of Qwen3, after `change` has had its way with the weights, and return its model."""
    config = transformers.Qwen3Config(vocab_size=400, **_TEXT)
    return _saved(transformers.Qwen3ForCausalLM(config), tiny_tokenizer({}, template), folder, change)


@torch.no_grad()
def _saved(model, tokenizer, folder, change=lambda model, tokenizer: None):
    # The usual small weights, and the gates that start at 0, would hide a wrong position or a lost picture.
    generator = torch.Generator().manual_seed(0)
    for name, weights in model.named_parameters():
        mean = 1.0 if "norm" in name.lower() and name.endswith("weight") else 0.0
        weights.normal_(mean, 0.2, generator=generator)
    # The likeliest word is then always "yes" or "no".
    head = model.get_output_embeddings().weight
    yes, no = tokenizer.convert_tokens_to_ids(["yes", "no"])
    direction = head[yes].clone()
    head.zero_()
    head[yes], head[no] = direction, -direction
    change(model, tokenizer)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval()
