"""Save a random checkpoint of the real `image-reward` package, with the scores that the package gives.

Run it in the reference environment, as `save_imagereward.py FOLDER`. It writes ImageReward.pt and scores.json there.
"""

import importlib.util
import json
import sys
import types
from pathlib import Path

import torch
from imagereward_inputs import CASES, image, weight

# The package's __init__ imports its training code, with diffusers and datasets. The model needs neither.
package = types.ModuleType("ImageReward")
package.__path__ = importlib.util.find_spec("ImageReward").submodule_search_locations
sys.modules["ImageReward"] = package
models = types.ModuleType("ImageReward.models")
models.__path__ = [str(Path(package.__path__[0]) / "models")]
sys.modules["ImageReward.models"] = models
ImageReward = importlib.import_module("ImageReward.ImageReward").ImageReward

folder = Path(sys.argv[1])
# These are BERT's defaults, with BLIP's two added tokens and its cross-attention.
config = folder / "med_config.json"
config.write_text(json.dumps({"model_type": "bert", "vocab_size": 30524, "add_cross_attention": True}))
model = ImageReward(med_config=str(config)).eval()
with torch.no_grad():
    for name, parameter in model.named_parameters():
        parameter.copy_(torch.from_numpy(weight(name, tuple(parameter.shape))))
    torch.save(model.state_dict(), folder / "ImageReward.pt")
    scores = [model.score(prompt, image(*size)) for prompt, size in CASES]
shapes = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
(folder / "scores.json").write_text(json.dumps({"scores": scores, "shapes": shapes}))
