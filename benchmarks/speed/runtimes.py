"""Time several ways to run ImageReward's image encoder on a CPU, on four of its 24 layers and a batch of six.

Run from the repository root: python -m benchmarks.speed.runtimes

It needs a C++ compiler, and packages that judge3d does not: `pip install onnx onnxruntime openvino`.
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

LAYERS = 4
BATCH = 6
ENCODER_SIZES = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16, "image_size": 224}


class EncoderCopy(torch.nn.Module):
    """A copy of an encoder that returns only its tokens. If a dtype is given, judge3d tunes the copy for it."""

    def __init__(self, encoder, dtype=None):
        super().__init__()
        self.encoder = copy.deepcopy(encoder)
        if dtype:
            tune(self.encoder, dtype)

    def forward(self, pixels):
        return self.encoder(pixels).last_hidden_state


def onnx_session(path):
    options = onnxruntime.SessionOptions()
    # Threads that spin while they wait would slow the runtime that is timed next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options)


@torch.no_grad()
def main(folder) -> None:
    config = BlipVisionConfig(num_hidden_layers=LAYERS, initializer_range=0.02, **ENCODER_SIZES)
    encoder = BlipVisionModel(config).eval()
    pixels = torch.randn(BATCH, 3, 224, 224)
    plain = EncoderCopy(encoder).eval()
    tuned = EncoderCopy(encoder, "float32").eval()
    int8 = EncoderCopy(encoder, "int8").eval()

    compiled = torch.compile(plain)
    started = time.perf_counter()
    compiled(pixels)
    print(f"torch.compile takes {time.perf_counter() - started:.0f} s to start")

    float32_path = f"{folder}/float32.onnx"
    int8_path = f"{folder}/int8.onnx"
    torch.onnx.export(plain, (pixels,), float32_path, input_names=["pixels"], dynamo=False)
    quantize_dynamic(float32_path, int8_path, ["MatMul"], per_channel=True, reduce_range=True)
    onnx_float32 = onnx_session(float32_path)
    onnx_int8 = onnx_session(int8_path)
    openvino_model = openvino.Core().compile_model(float32_path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    candidates = {
        "transformers": lambda: plain(pixels),
        "our layers": lambda: tuned(pixels),
        "torch.compile": lambda: compiled(pixels),
        "ONNX Runtime": lambda: onnx_float32.run(None, {"pixels": pixels.numpy()}),
        "OpenVINO": lambda: openvino_model(pixels.numpy()),
        "our int8": lambda: int8(pixels),
        "ONNX Runtime, int8": lambda: onnx_int8.run(None, {"pixels": pixels.numpy()}),
    }
    times = best_of(5, **candidates)
    for name, seconds in times.items():
        print(f"{name:20}{times['transformers'] / seconds:5.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as working_folder, warnings.catch_warnings(action="ignore"):
        main(working_folder)
