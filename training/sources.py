"""The assets that the heads are fitted on, and those that are kept out for measuring. All are other people's work."""

import re
import zlib
from collections import Counter
from pathlib import Path

from benchmarks.shared_assets import RealAsset, real_assets

_MAX_BYTES = 6_000_000
_MAX_OF_A_KIND = 3
_HELD_OUT_ONE_IN = 7

GENERATED = (
    "fantasia3d/An_astronaut_riding_a_horse/mesh.obj",
    "prolificdreamer/A_Panda/mesh.obj",
    "prolificdreamer/An_astronaut_riding_a_horse/mesh.obj",
    "toy.glb",
    "corgi.ply",
    "a_katana.obj",
    "object_0.ply",
    "object_1.ply",
    "an alligator.fbx",
    "chair.ply",
    "fox.obj",
    "sample.glb",
    "lamp.usdz",
)
"""These generators' outputs among the test data are fitted on. The others there never are."""


def generated_assets() -> dict[str, RealAsset]:
    return {name: next(asset for asset in real_assets() if asset.path.match(name)) for name in GENERATED}


def artists_assets(libraries: Path, *, held_out: bool = False) -> dict[str, RealAsset]:
    """Return models from Sweet Home 3D's unpacked furniture libraries, by their ids, in a shuffled but fixed order.

    A kind of thing is the last word of a model's name. Each kind is either wholly fitted on, or wholly held out.
    """
    models = {}
    for catalogue in libraries.glob("*/PluginFurnitureCatalog.properties"):
        fields = dict(re.findall(r"^(\w+#\d+)=(.*?)\s*$", catalogue.read_text("latin-1"), re.MULTILINE))
        for key, name in fields.items():
            field, number = key.split("#")
            if field == "name" and f"modelRotation#{number}" not in fields and re.fullmatch(r"[A-Za-z -]+", name):
                path = catalogue.parent / fields[f"model#{number}"].lstrip("/")
                if path.suffix == ".obj" and path.stat().st_size < _MAX_BYTES:
                    models[f"{catalogue.parent.name}/{path.stem}"] = RealAsset(path, _prompt_for(name), "+y")
    chosen = {}
    kinds: Counter[str] = Counter()
    for name in sorted(models, key=stable_number):
        kind = models[name].prompt.split()[-1]
        kinds[kind] += 1
        if kinds[kind] <= _MAX_OF_A_KIND and (stable_number(kind) % _HELD_OUT_ONE_IN == 0) == held_out:
            chosen[name] = models[name]
    return chosen


def stable_number(text: str) -> int:
    return zlib.crc32(text.encode())


def _prompt_for(name: str) -> str:
    name = re.sub(r"\bfemale\b", "woman", name.lower())
    name = re.sub(r"\bmale\b", "man", name)
    if name.endswith("s") and not name.endswith(("ss", "us")):
        return name
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"
