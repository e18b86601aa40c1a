"""A single picture as an asset."""

import numpy as np
import pytest
from builders import BLUE, RED, draw, png, write
from PIL import ExifTags, Image

from judge3d.assets import AssetFile
from judge3d.core.errors import InvalidAsset, Unscorable


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.webp"])
def test_a_picture_is_turned_as_its_exif_data_says_and_keeps_its_aspect(name, tmp_path):
    picture = Image.new("RGB", (200, 100), BLUE)
    picture.paste(RED, (0, 0, 100, 100))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # The left side is the top.
    picture.save(name, exif=exif)
    assert AssetFile(tmp_path / name).pre_rendered
    (frame,), flags = draw(name)
    seen = [frame[128, 256], frame[384, 256], frame[256, 64]]
    assert np.array(seen) == pytest.approx(np.array([RED, BLUE, (128, 128, 128)]), abs=4)
    assert flags == ("pre_rendered",)


def test_transparent_pixels_show_the_background():
    (frame,), _ = draw(write("a.png", png((*RED, 255), *[(*BLUE, 0)] * 3)))
    assert [frame[100, 100].tolist(), frame[400, 400].tolist()] == [list(RED), [128, 128, 128]]


def test_a_thin_strip_can_be_drawn():
    Image.new("RGB", (4000, 1), RED).save("a.png")
    (frame,), _ = draw("a.png")
    assert frame[:, 256, 0].max() > 150


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        (png(RED, BLUE, RED, BLUE)[:90], InvalidAsset, "cut short"),
        (png((*RED, 0)), InvalidAsset, "wholly transparent"),
        (b"\0\0\0\x18ftypheic", Unscorable, "the picture 'a.png' cannot be decoded"),
    ],
    ids=["cut", "clear", "heic"],
)
def test_only_a_plainly_broken_picture_is_the_generators_fault(content, error, message):
    with pytest.raises(error, match=message):
        AssetFile(write("a.png", content)).load()
