"""Faster layers for a loaded model. They compute what the plain layers do, up to rounding.

This module imports torch, so import it only when a model loads.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from judge3d.models.int8 import Int8Linear

_ATTENTION_LAYERS = ("BlipAttention", "CLIPAttention", "SiglipAttention")
# These are transformers' names for the activations that oneDNN can apply while it writes out a product.
_GELU_KINDS = {"gelu": "none", "gelu_pytorch_tanh": "tanh"}
_TYPICAL_ROWS = 1024


def tune(encoder: Any, dtype: str) -> None:
    """Replace layers of an image encoder with faster ones, in place. The encoder must be on its device already."""
    _replace_layers(encoder, lambda layer: type(layer).__name__ in _ATTENTION_LAYERS, _ImageAttention)
    if type(getattr(encoder, "head", None)).__name__ == "SiglipMultiheadAttentionPoolingHead":
        encoder.head.attention = _PoolingAttention(encoder.head.attention)
        # SigLIP's patches come out transposed, and every later sum would keep that slow order.
        encoder.embeddings.register_forward_hook(lambda layer, inputs, patches: patches.contiguous())
    if dtype == "int8":
        _replace_layers(encoder.encoder, _is_linear, Int8Linear)
        return
    pack_linear_layers(encoder, dtype)
    for block in encoder.modules():
        _fuse_activation(block)


def pack_linear_layers(model: Any, dtype: str) -> None:
    """Store a model's linear layers in the layout in which the CPU multiplies fastest, if it has one for the dtype."""
    if next(model.parameters()).device.type == "cpu" and _onednn_multiplies(dtype):
        _replace_layers(model, _is_linear, lambda plain: PackedLinear(plain, getattr(torch, dtype)))


def tune_text_encoder(encoder: Any, dtype: str) -> None:
    """Speed up BLIP's text encoder for short texts that attend to every patch of an image, in place."""
    for layer in encoder.encoder.layer:
        layer.crossattention.self = _ShortTextAttention(layer.crossattention.self, getattr(torch, dtype))
    pack_linear_layers(encoder, dtype)


def _onednn_multiplies(dtype: str) -> bool:
    if not torch.backends.mkldnn.is_available() or not torch.cpu._is_avx2_supported():
        return False
    return dtype == "float32" or (dtype == "bfloat16" and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported()))


def _is_linear(layer: Any) -> bool:
    # The owner of a subclass may read its weights without calling it, and a replacement would lose a layer's hooks.
    return type(layer) is nn.Linear and not layer._forward_hooks


def _replace_layers(root: Any, matches: Callable[[Any], bool], replacement: Callable[[Any], Any]) -> None:
    # Each plain layer is freed as soon as it has been replaced, so the weights are never held twice.
    for name, child in root.named_children():
        if matches(child):
            setattr(root, name, replacement(child))
        else:
            _replace_layers(child, matches, replacement)


def _fuse_activation(block: Any) -> None:
    """Have the first layer of a feed-forward block apply its activation, which saves a pass over its widest tensor."""
    if isinstance(getattr(block, "fc1", None), PackedLinear) and hasattr(block, "activation_fn"):
        kind = _GELU_KINDS.get(block.config.hidden_act)
        if kind:
            block.fc1.activation = ("gelu", [], kind)
            block.activation_fn = nn.Identity()


class PackedLinear(nn.Module):  # type: ignore[misc]
    """A linear layer for the CPU, whose weights are cast and laid out for oneDNN only once.

    A plain layer does both at every call. In float32 it also uses MKL, which leaves AMD's wider instructions idle.
    """

    def __init__(self, plain: Any, dtype: Any) -> None:
        super().__init__()
        packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach().to(dtype), _TYPICAL_ROWS)
        self.weight = nn.Parameter(packed, requires_grad=False)
        self._bias = None if plain.bias is None else plain.bias.detach().to(dtype, copy=True)
        self.activation: tuple[str, list[float], str] = ("none", [], "")

    def forward(self, inputs: Any) -> Any:
        """Map inputs of shape (..., in_features) to outputs of shape (..., out_features)."""
        inputs = inputs.to(self.weight.dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self._bias, *self.activation)


class _ImageAttention(nn.Module):  # type: ignore[misc]
    """The attention layer of BLIP's, CLIP's or SigLIP's image encoder, in which every token sees all the others."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self._heads = plain.num_heads
        if hasattr(plain, "qkv"):
            self.qkv = plain.qkv
            self.projection = plain.projection
        else:
            self.qkv = _joined(plain.q_proj, plain.k_proj, plain.v_proj)
            self.projection = plain.out_proj

    def forward(self, hidden_states: Any, **unused: Any) -> tuple[Any, None]:
        """Attend over states of shape (batch, tokens, width), and return new ones without attention weights."""
        # The query, key and value each have shape (batch, heads, tokens, width // heads).
        query, key, value = self.qkv(hidden_states).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        # Without AMX, the CPU's fused kernel gains nothing from bfloat16, and plain products are twice as fast.
        if query.is_cpu and query.dtype == torch.bfloat16 and not torch.cpu._is_amx_tile_supported():
            attended = _attend_image_by_image(query, key, value)
        else:
            attended = nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        return self.projection(attended.flatten(2)), None


class _PoolingAttention(nn.Module):  # type: ignore[misc]
    """The attention that pools SigLIP's tokens into one vector."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, probe: Any, tokens: Any, same_tokens: Any) -> Any:
        # Unless the batch is the inner dimension in memory, torch copies the layer's weights once for every token.
        tokens = tokens.transpose(0, 1).contiguous().transpose(0, 1)
        return self.plain(probe, tokens, tokens, need_weights=False)


class _ShortTextAttention(nn.Module):  # type: ignore[misc]
    """BLIP's attention from a text to an image, which never forms the patches' keys and values.

    A prompt has far fewer tokens than an image has patches. So it is cheaper to apply the key's weights to the queries,
    and the value's weights to the attended patches.
    """

    def __init__(self, plain: Any, dtype: Any) -> None:
        super().__init__()
        self.query = plain.query
        # These have shape (heads, head width, patch width). The key's bias has no effect after softmax.
        by_head = (plain.num_attention_heads, plain.attention_head_size)
        key_weight = plain.key.weight.detach() * plain.attention_head_size**-0.5
        self.key_weight = nn.Parameter(key_weight.unflatten(0, by_head).to(dtype))
        self.value_weight = nn.Parameter(plain.value.weight.detach().unflatten(0, by_head).to(dtype))
        self.value_bias = plain.value.bias

    def forward(self, hidden_states: Any, encoder_hidden_states: Any, **unused: Any) -> tuple[Any, None]:
        """Attend from tokens of shape (batch, tokens, width) to patches of shape (batch, patches, patch width)."""
        queries = self.query(hidden_states).unflatten(-1, self.key_weight.shape[:2])
        patches = encoder_hidden_states.to(queries.dtype)
        # The letters stand for the batch, tokens, heads, a head's width, patches and a patch's width.
        sought = torch.einsum("bthd,hdw->bthw", queries, self.key_weight)
        weights = torch.einsum("bthw,bpw->bthp", sought, patches).softmax(dim=-1).to(patches.dtype)
        attended = torch.einsum("bthp,bpw->bthw", weights, patches)
        return torch.einsum("bthw,hdw->bthd", attended, self.value_weight).flatten(2) + self.value_bias, None


def _joined(*layers: Any) -> Any:
    """Return one linear layer whose outputs are those of several, side by side."""
    joined = nn.Linear(layers[0].in_features, sum(layer.out_features for layer in layers), device="meta")
    joined.weight = nn.Parameter(torch.cat([layer.weight.detach() for layer in layers]))
    joined.bias = nn.Parameter(torch.cat([layer.bias.detach() for layer in layers]))
    return joined


def _attend_image_by_image(query: Any, key: Any, value: Any) -> Any:
    """Return attention of shape (batch, tokens, heads, head width). One image's weights fit the processor's cache."""
    batch, heads, tokens, head_width = query.shape
    attended = query.new_empty(batch, tokens, heads, head_width)
    # Writing into these puts each head's tokens together, which the products need, without a separate copy.
    scaled, centred = query.new_empty(2, heads, tokens, head_width)
    for image in range(batch):
        torch.mul(query[image], head_width**-0.5, out=scaled)
        # Softmax ignores what all keys share. Without it the logits are smaller, and lose less to rounding.
        torch.sub(key[image], key[image].mean(dim=1, keepdim=True), out=centred)
        weights = torch.bmm(scaled, centred.transpose(1, 2)).softmax(dim=-1)
        attended[image] = torch.bmm(weights, value[image].contiguous()).transpose(0, 1)
    return attended
