"""A linear layer in 8-bit integers.

This module imports torch, so import it only when a model loads.
"""

import math
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import nn

_MAX_BLOCK = 64
# Weights get only 7 bits, because on a CPU without VNNI the sum of two products must fit in 16 bits.
_MAX_WEIGHT = 63
_MAX_INPUT = 127
_INPUT_ZERO_POINT = 128


class Int8Linear(nn.Module):  # type: ignore[misc]
    """A linear layer that multiplies in 8-bit integers, on the CPU.

    Each token is scaled separately, so a frame's score does not depend on its batch.

    A few channels of a trained encoder are far larger than the rest, and would leave the rest no precision. Rotating
    the inputs and the weights by the same Hadamard matrix spreads those channels out, and leaves the product as it was.
    """

    def __init__(self, plain: Any) -> None:
        super().__init__()
        # The block's size must be a power of two that divides the number of channels.
        block = math.gcd(_MAX_BLOCK, plain.in_features)
        self._rotation = torch.tensor(hadamard(block) / block**0.5, dtype=torch.float32)
        weight = self._rotated(plain.weight.detach())
        self._weight_scales = _largest_magnitudes(weight)[:, 0] / _MAX_WEIGHT
        self._weight_zero_points = torch.zeros(len(weight), dtype=torch.long)
        quantised = (weight / self._weight_scales[:, None]).round().to(torch.int8)
        self._packed_weight = torch.ops.onednn.qlinear_prepack(quantised, None)
        self._bias = torch.zeros(len(weight)) if plain.bias is None else plain.bias.detach().clone()

    def forward(self, inputs: Any) -> Any:
        """Map inputs of shape (..., in_features) to outputs of shape (..., out_features)."""
        rotated = self._rotated(inputs)
        input_scales = _largest_magnitudes(rotated) / _MAX_INPUT
        # The conversion to uint8 truncates, so adding 0.5 first rounds to the nearest integer.
        offset = torch.tensor(_INPUT_ZERO_POINT + 0.5)
        quantised = torch.addcdiv(offset, rotated, input_scales, out=rotated).to(torch.uint8)
        # The kernel takes one scale for all inputs, so it is given 1.0. The tokens' scales and the bias come later.
        product = torch.ops.onednn.qlinear_pointwise(
            quantised,
            1.0,
            _INPUT_ZERO_POINT,
            self._packed_weight,
            self._weight_scales,
            self._weight_zero_points,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, product, input_scales, out=product)

    def _rotated(self, rows: Any) -> Any:
        """Rotate each block of channels in a tensor of shape (..., in_features)."""
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)


def _largest_magnitudes(rows: Any) -> Any:
    """Return each row's largest absolute value, with shape (..., 1). It is kept above 0, so that it can divide."""
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min(1e-12)
