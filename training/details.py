"""Prompts that a frame fulfils in whole or only in part, from which `match` learns to give partial credit.

The longer prompts are right for one frame and half right for another, so their wording alone cannot tell the two.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from judge3d.core.tiles import cropped_to_subject
from training.sources import Draw

_TILE = 224
_HUES = {"red": 0, "yellow": 42, "green": 85, "blue": 165, "purple": 200}
"""These are on Pillow's scale, from 0 to 255."""


@dataclass(frozen=True)
class _Shown:
    frame: Image.Image
    prompt: str


def save_details(draws: list[Draw], folder: Path, image_model, text_model, count: int = 80) -> None:
    """Save the vectors of `count` pairs of objects, and of as many objects in two colours. The draws must be saved."""
    random = np.random.default_rng(0)
    usable = [draw for draw in draws if draw.repeat == 0 and (folder / draw.file_name).exists()]
    shown = [_intact_frame(usable[index], folder) for index in random.permutation(len(usable))]
    shown = [item for item in shown if item.prompt.startswith(("a ", "an "))]
    rows = []
    for index in range(count):
        for frames, prompts, is_whole in (_together(*shown[2 * index : 2 * index + 2]), _dyed(shown[-index], random)):
            views = image_model.embed_images(frames)
            texts = [text_model.embed_text(prompt) for prompt in prompts]
            rows += [(views[i], texts[j], whole) for (i, j), whole in is_whole.items()]
    views, texts, is_whole = map(np.array, zip(*rows, strict=True))
    np.savez(folder / "details.npz", views=views, texts=texts, is_whole=is_whole)


def _intact_frame(draw: Draw, folder: Path) -> _Shown:
    strip = Image.open((folder / draw.file_name).with_suffix(".jpg"))
    return _Shown(strip.crop((_TILE, 0, 2 * _TILE, _TILE)), draw.asset.prompt.lower())


def _together(first: _Shown, second: _Shown):
    """Return frames, prompts, and whether each listed pair of them agrees in whole."""
    both = Image.new("RGB", (2 * _TILE, _TILE))
    both.paste(first.frame)
    both.paste(second.frame, (_TILE, 0))
    prompts = [f"{first.prompt} next to {second.prompt}", first.prompt]
    return [cropped_to_subject(both), first.frame], prompts, {(0, 0): True, (1, 0): False, (1, 1): True}


def _dyed(item: _Shown, random):
    colours = random.choice(list(_HUES), 2, replace=False)
    prompts = [f"a {colour} {item.prompt.split(' ', 1)[1]}" for colour in colours]
    frames = [_in_hue(item.frame, _HUES[colour]) for colour in colours]
    return frames, prompts, {(0, 0): True, (1, 1): True, (0, 1): False, (1, 0): False}


def _in_hue(frame: Image.Image, hue: int) -> Image.Image:
    is_subject = np.abs(np.asarray(frame, int) - 128).max(axis=2) > 8
    brightness = frame.convert("HSV").getchannel("V").point(lambda value: 90 + 0.65 * value)
    dyed = Image.merge("HSV", [Image.new("L", frame.size, hue), Image.new("L", frame.size, 200), brightness])
    return Image.composite(dyed.convert("RGB"), frame, Image.fromarray(is_subject))
