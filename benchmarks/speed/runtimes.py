"""Ways to run ImageReward's image encoder on a CPU, on four of its 24 layers and a batch of 6.

It needs packages that judge3d does not: `pip install onnx onnxruntime openvino`, and a C++ compiler.
"""

import copy
import tempfile
import time
import warnings

import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import BlipVisionConfig, BlipVisionModel

from benchmarks.speed.timing import best_of
from judge3d.models.tuning import tune


class Tokens(torch.nn.Module):
    def __init__(self, encoder, dtype=None):
        super().__init__()
        self.encoder = copy.deepcopy(encoder)
        if dtype:
            tune(self.encoder, dtype)

    def forward(self, pixels):
        return self.encoder(pixels).last_hidden_state


@torch.no_grad()
def main(folder):
    sizes = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16, "image_size": 224}
    encoder = BlipVisionModel(BlipVisionConfig(num_hidden_layers=4, initializer_range=0.02, **sizes)).eval()
    pixels = torch.randn(6, 3, 224, 224)
    plain, fused, whole = (Tokens(encoder, dtype).eval() for dtype in (None, "float32", "int8"))
    compiled, started = torch.compile(fused), time.perf_counter()
    compiled(pixels)
    print(f"torch.compile takes {time.perf_counter() - started:.0f} s to start")
    torch.onnx.export(plain, (pixels,), f"{folder}/a.onnx", input_names=["pixels"], dynamo=False)
    quantize_dynamic(f"{folder}/a.onnx", f"{folder}/b.onnx", ["MatMul"], per_channel=True, reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # or it would slow the next rival
    onnx, onnx_int8 = (onnxruntime.InferenceSession(f"{folder}/{name}.onnx", options) for name in "ab")
    vino = openvino.Core().compile_model(f"{folder}/a.onnx", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    rivals = {
        "transformers": lambda: plain(pixels),
        "fused attention": lambda: fused(pixels),
        "and torch.compile": lambda: compiled(pixels),
        "ONNX Runtime": lambda: onnx.run(None, {"pixels": pixels.numpy()}),
        "OpenVINO": lambda: vino(pixels.numpy()),
        "our int8": lambda: whole(pixels),
        "ONNX Runtime, int8": lambda: onnx_int8.run(None, {"pixels": pixels.numpy()}),
    }
    times = best_of(5, **rivals)
    for name, seconds in times.items():
        print(f"{name:20}{times['transformers'] / seconds:5.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workplace, warnings.catch_warnings(action="ignore"):
        main(workplace)
