"""The assets that the heads are fitted on, and those that are kept out for measuring. All are other people's work."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.shared_assets import RealAsset, real_assets

_MAX_BYTES = 6_000_000
_MAX_OF_A_KIND = 3
_HELD_OUT_ONE_IN = 7

CREATURES = re.compile(r"\b(woman|man|girl|horse|deer|cat|dog|bulldog|chicken|rabbit|bear|doll|snowman)$")
_CREATURE_REPEATS = 3
_LIKE_DAMAGE = re.compile(
    r"\b(ficus|bamboo|hedge|acacia|maple|poplar|beech|bush|blossom|flowers?|tulips|yucca|orchids|lily|spathiphyllum|"
    r"basket|rattan|logs|hammock|net|goal|broom|chandelier|plate|carpet|rug|doormat|bathmat|tablet|tray|board|book|"
    r"game|newspaper|fork|spoon|knife|saw|pencil|racket|bat|comb|scissors|keys|shovel|hammer|screwdriver|iphone|"
    r"apples|bread|hamburger|hot dog|fruits|salad|fries|steak|roasted|cube|puzzle|xylophone|gift)\b"
)
"""These things are rightly rough, holed, flat, thin or motley, so more views of them intact are fitted on."""

GENERATED = {
    "fantasia3d/An_astronaut_riding_a_horse/mesh.obj": (25, 22),
    "prolificdreamer/A_Panda/mesh.obj": (35, 40),
    "prolificdreamer/An_astronaut_riding_a_horse/mesh.obj": (62, 58),
    "toy.glb": (65, 68),
    "corgi.ply": (62, 55),
    "a_katana.obj": (20, 20),
    "object_0.ply": (20, 20),
    "object_1.ply": (25, 22),
    "an alligator.fbx": (45, 38),
    "chair.ply": (40, 35),
    "fox.obj": (76, 80),
    "sample.glb": (72, 76),
    "lamp.usdz": (58, 35),
}
"""These generators' outputs among the test data are fitted on, and the others there never are.

Each has its points for shape and for appearance, which are model-labelled from pictures.
"""


@dataclass(frozen=True)
class Draw:
    """One set of examples. Each `repeat` of an asset has other cameras and other damage.

    With `through_grid`, the asset is first remade as a generator would write it. With `subtle`, it gets only the kinds
    of damage that are hardest to see, and with `intact_only`, none.
    """

    name: str
    asset: RealAsset
    repeat: int = 0
    through_grid: bool = False
    subtle: bool = False
    intact_only: bool = False

    @property
    def file_name(self) -> str:
        return f"{stable_number(self.name)}-{self.repeat}.npz"


def draws(libraries: Path) -> list[Draw]:
    """Return all the sets of examples, in an order of which any long start is a fair mixture."""
    artists = artists_assets(libraries)
    generated = list(generated_assets().items())
    # The libraries are mostly furniture, and people ask generators mostly for creatures.
    creatures = [(name, asset) for name, asset in artists.items() if CREATURES.search(asset.prompt)]
    ordered = [
        Draw(name, asset, 2 + repeat, through_grid=repeat == 0)
        for name, asset in creatures
        for repeat in range(_CREATURE_REPEATS)
    ]
    sound = [(name, asset) for name, asset in generated if GENERATED[name][1] >= 40]
    for subjects, repeats in ((creatures, 2), (sound, 6)):
        ordered += [Draw(*subject, 10 + repeat, subtle=True) for subject in subjects for repeat in range(repeats)]
    for repeat in range(20, 24):
        for name, asset in artists.items():
            if _LIKE_DAMAGE.search(asset.prompt):
                ordered.append(Draw(name, asset, repeat, intact_only=True))
    for position, (name, asset) in enumerate(artists.items()):
        ordered.append(Draw(name, asset))
        if position % 6 == 0:
            ordered.append(Draw(name, asset, 1, through_grid=True))
        if position % 5 == 0:
            repeat, index = divmod(position // 5, len(generated))
            ordered.append(Draw(*generated[index], repeat))
    return ordered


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
