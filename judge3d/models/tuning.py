"""Faster parts for a loaded image encoder. This module imports torch, so import it only when a model loads."""

from typing import Any

import torch
from scipy.linalg import hadamard
from torch import nn

_BLOCK = 64
# Weights get 7 bits: without VNNI, the sum of two products must fit in 16.
_WEIGHT_STEPS, _INPUT_STEPS, _ZERO = 63, 127, 128


def tune(encoder: Any, dtype: str) -> None:
    for parent in list(encoder.modules()):
        for name, child in parent.named_children():
            if type(child).__name__ == "BlipAttention":  # transformers has no fused form of it
                setattr(parent, name, _FusedAttention(child))
    if dtype == "int8":
        for parent in list(encoder.encoder.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, Int8Linear(child))


class _FusedAttention(nn.Module):  # type: ignore[misc]
    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.qkv, self.projection, self._heads = plain.qkv, plain.projection, plain.num_heads

    def forward(self, hidden_states: Any, **unused: Any) -> tuple[Any, None]:
        query, key, value = self.qkv(hidden_states).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value)
        return self.projection(mixed.transpose(1, 2).flatten(2)), None


class Int8Linear(nn.Module):  # type: ignore[misc]
    """Each token has its own scale, so a frame's score does not depend on its batch.

    A few channels of a trained encoder are far larger than the rest, and would leave those no precision. Turning
    inputs and weights by the same Hadamard matrix spreads them out, and leaves the product as it was.
    """

    def __init__(self, plain: Any) -> None:
        super().__init__()
        block = min(_BLOCK, plain.in_features & -plain.in_features)
        self._turn = torch.tensor(hadamard(block) / block**0.5, dtype=torch.float32)
        weight = self._turned(plain.weight.detach())
        self._scales = _largest(weight)[:, 0] / _WEIGHT_STEPS
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().to(torch.int8), None)
        self._bias = torch.zeros(len(weight)) if plain.bias is None else plain.bias.detach().clone()

    def forward(self, inputs: Any) -> Any:
        inputs = self._turned(inputs)
        scales = _largest(inputs) / _INPUT_STEPS
        whole = torch.addcdiv(torch.tensor(_ZERO + 0.5), inputs, scales, out=inputs).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, _ZERO, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, scales, out=product)

    def _turned(self, rows: Any) -> Any:
        return (rows.reshape(-1, len(self._turn)) @ self._turn).view(rows.shape)


def _largest(rows: Any) -> Any:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min(1e-12)
