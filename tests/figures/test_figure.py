"""`judge3d figure`, from a run to the pixels and the text of its file."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
import trimesh
from builders import BLUE, GREEN, RED, ball, pillar, saved, textured_square, write
from picture_prompts import colour_name, photo
from PIL import Image

from judge3d import RunError, evaluate
from judge3d.core.geometry import Material, Mesh, Part
from judge3d.core.settings import Settings
from judge3d.figures import drawing, upright
from judge3d.figures.drawing import Camerawork, Viewpoint
from judge3d.figures.lengths import width_in_points
from judge3d.figures.making import make_figure

QUICK = {"look": "unlit", "width": "8cm", "dpi": 300}


def run(prompts="prompts.txt", **settings):
    evaluate(prompts, "assets", "run", **{"metrics": "health", "pictures": False, "up": "z", **settings})


def pieces(path, count):
    """A mesh whose column `components` is `count`."""
    boxes = [trimesh.creation.box().apply_translation((0, 0, 1.5 * index)) for index in range(count)]
    saved(path, trimesh.util.concatenate(boxes))


def pdf_page(path):
    return pypdfium2.PdfDocument(Path(path).read_bytes())[0]


def pdf_text(path):
    return "".join(pdf_page(path).get_textpage().get_text_bounded().replace("\u200b", "").split())


def colour_box(path, colour):
    """Return the left, top, right and bottom of the pixels in which one channel stands out."""
    pixels = np.asarray(Image.open(path).convert("RGB"), int)
    channel = ("red", "green", "blue").index(colour)
    rows, columns = np.nonzero(pixels[..., channel] - np.delete(pixels, channel, 2).max(axis=2) > 60)
    return columns.min(), rows.min(), columns.max(), rows.max()


def shown(result):
    return [row["prompt"] for row in result["rows"]]


@pytest.fixture
def two_methods():
    write("prompts.txt", "A post\nA pole\n")
    pillar("assets/ours/A post.ply", RED)
    pillar("assets/ours/A pole.ply", GREEN)
    pillar("assets/theirs/A post.ply", BLUE)
    run()


@pytest.fixture
def blank_frames(monkeypatch):
    """For tests of what is chosen and said, which need no drawing."""
    monkeypatch.setattr(drawing.Camerawork, "__init__", lambda self: None)
    monkeypatch.setattr(drawing.Camerawork, "release", lambda self: None)
    monkeypatch.setattr(drawing.Camerawork, "_frame", lambda *_: Image.new("RGBA", (512, 512)))


def test_prompts_run_down_and_methods_across_in_the_order_given(two_methods):
    make_figure("run", "a.png", prompt=["a_pole", "A post"], method=["theirs", "ours"], **QUICK)
    red, green, blue = (colour_box("a.png", colour) for colour in ("red", "green", "blue"))
    assert green[3] < red[1] and blue[2] < red[0]
    assert abs(blue[1] - red[1]) <= 1 and abs(green[0] - red[0]) <= 1
    image = Image.open("a.png")
    assert (image.width, round(image.info["dpi"][0]), image.getpixel((0, 0))) == (945, 300, (255, 255, 255))


def test_a_pdf_has_its_width_real_text_and_pictures_of_300_dpi(two_methods):
    result = make_figure("run", look="unlit", width="20cm", label={"ours": "Ours (full)"})
    page = pdf_page("run/paper/figure.pdf")
    assert page.get_width() == pytest.approx(20 / 2.54 * 72, abs=0.01)
    assert pdf_text(result["figure"]) == "PromptOurs(full)theirsApostApolemissing"
    pictures = [item for item in page.get_objects() if isinstance(item, pypdfium2.PdfImage)]
    assert [round(picture.get_metadata().horizontal_dpi) for picture in pictures] == [result["dpi"]] * 3 == [300] * 3
    assert '"Missing" means that the method delivered no asset.' in result["caption"]
    assert Path(result["caption_file"]).read_text() == result["caption"] + "\n"


def test_the_command_prints_json(cli, two_methods, blank_frames):
    result = cli("figure", "run", "--prompt", "A pole", "--azimuth", "30,210", "--out", "a.pdf", "--json").json
    assert [cell["status"] for cell in result["rows"][0]["cells"]] == ["ok", "missing"]
    assert (
        "The prompt was chosen by hand from 2. Each asset is scaled to fit and shown lit and as clay, from 2"
        in (result["caption"])
    )


@pytest.mark.parametrize("backend", ["opengl", "embree"])
def test_a_frame_has_true_opacity_and_no_rim(backend):
    box = trimesh.creation.box((2, 0.1, 1))
    solid = Part(box.vertices, box.faces, Material((1, 0, 0, 1)))
    square = np.array([[-1, 0, 0.6], [1, 0, 0.6], [1, 0, 1.6], [-1, 0, 1.6]])
    glass = Part(square, np.array([[0, 1, 2], [0, 2, 3]]), Material((1, 0.01, 0, 0.5), alpha="blend"))
    camerawork = Camerawork(backend)
    (frame,) = camerawork.draw(Mesh([solid, glass]), ["unlit"], [Viewpoint(20, 10)]).frames
    camerawork.release()
    pixels = np.asarray(frame, int)
    alpha = pixels[..., 3]
    assert (alpha[0, 0], alpha[384, 256]) == (0, 255) and abs(alpha[128, 256] - 128) <= 2
    assert ((alpha > 150) & (alpha < 255)).sum() > 100  # The edges are smooth.
    assert pixels[..., 0].min() > 245 and pixels[..., 1:3].max() < 10
    _, top, _, bottom = frame.getchannel("A").getbbox()
    assert 0 < top < 20 and 492 < bottom < 512


def test_a_transparent_png_is_the_white_one_without_its_background(two_methods):
    make_figure("run", "white.png", prompt="A post", **QUICK)
    make_figure("run", "clear.png", prompt="A post", transparent=True, **QUICK)
    clear = Image.open("clear.png")
    assert clear.getpixel((0, clear.height - 1))[3] == 0
    on_white = Image.alpha_composite(Image.new("RGBA", clear.size, "white"), clear).convert("RGB")
    assert np.abs(np.asarray(on_white, int) - np.asarray(Image.open("white.png"), int)).mean() < 0.1


def test_assets_stand_as_the_run_turned_them_unless_told_otherwise():
    write("prompts.txt", "A post\n")
    pillar("assets/ours/A post.ply", RED)
    run(up="x")

    def is_upright(**options):
        make_figure("run", "a.png", **QUICK, **options)
        left, top, right, bottom = colour_box("a.png", "red")
        return bottom - top > right - left

    assert not is_upright()
    assert is_upright(up="ours=z")


def test_the_up_axis_is_checked_if_the_run_had_no_need_to(fakes, monkeypatch, caplog):
    fakes.take_red_for_up()
    monkeypatch.setattr(upright, "Settings", partial(Settings, up_model=fakes))
    buoy = trimesh.creation.icosphere(1)
    buoy.visual.vertex_colors = np.where(buoy.vertices[:, 1:2] > 0.1, RED, BLUE)
    saved("assets/ours/A buoy.ply", buoy)
    evaluate(write("prompts.txt", "A buoy\n"), "assets", "run", metrics="health", pictures=False)

    make_figure("run", "given.png", up="y", **QUICK)
    assert not fakes.calls
    make_figure("run", "checked.png", **QUICK)
    assert Path("checked.png").read_bytes() == Path("given.png").read_bytes()
    assert "ours: turned, with +y up" in caplog.text


def test_turning_a_method_is_moving_its_camera_the_other_way(two_methods):
    result = make_figure("run", "turned.png", method="ours", azimuth=40, turn={"ours": 40}, **QUICK)
    make_figure("run", "front.png", method="ours", azimuth=0, **QUICK)
    assert Path("turned.png").read_bytes() == Path("front.png").read_bytes()
    assert "We turned the assets of ours by 40° about" in result["caption"]


@pytest.mark.parametrize("side", [(0, -1, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)])
def test_a_method_faces_the_camera_with_the_side_that_its_pictures_show(fakes, side):
    mesh = trimesh.creation.icosphere(3)
    mesh.visual.vertex_colors = np.where((mesh.vertices @ side > 0)[:, None], GREEN, RED)
    saved("assets/ours/ball.ply", mesh)
    photo("inputs/ball.png", GREEN)
    run("inputs", metrics="match", picture_model=fakes)

    def colour_in_front(**options):
        make_figure("run", "a.png", azimuth=0, **QUICK, **options)
        picture = Image.open("a.png")
        return colour_name(picture.getpixel((picture.width * 3 // 4, picture.height // 2)))

    assert colour_in_front() == "green"
    if side == (0, 1, 0):
        assert colour_in_front(turn={"ours": 0}) == "red"


def test_a_floater_is_shown_or_the_caption_says_that_it_is_cropped():
    write("prompts.txt", "A ball\n")
    for method, height in (("near", 1.6), ("far", 30)):
        body, speck = trimesh.creation.icosphere(2), trimesh.creation.icosphere(1, radius=0.06)
        body.visual.vertex_colors, speck.visual.vertex_colors = RED, GREEN
        saved(f"assets/{method}/A ball.ply", body + speck.apply_translation((0, 0, height)))
    run()
    assert "cropped from some pictures of far." in make_figure("run", "a.png", **QUICK)["caption"]
    assert colour_box("a.png", "green")[0] > Image.open("a.png").width * 0.6


def test_an_asset_that_moved_or_changed_is_never_drawn(two_methods, blank_frames):
    shutil.move("assets", "elsewhere")
    with pytest.raises(RunError, match="name their folder with --assets"):
        make_figure("run")
    assert "elsewhere" in make_figure("run", "a.pdf", assets="elsewhere")["rows"][0]["cells"][0]["path"]
    ball("elsewhere/theirs/A post.ply", BLUE)
    with pytest.raises(RunError, match=r"theirs / A post: .* has changed since it was scored"):
        make_figure("run", assets="elsewhere")
    assert not Path("run/paper/figure.pdf").exists()


def test_a_lost_texture_is_not_blamed_on_the_method_and_an_empty_file_is(blank_frames, caplog):
    write("prompts.txt", "A sign\n")
    textured_square(Path("assets/lost/A sign.obj"), RED)
    Path("assets/lost/texture.png").unlink()
    write("assets/empty/A sign.ply")
    run()
    result = make_figure("run")
    assert {cell["method"]: cell["status"] for cell in result["rows"][0]["cells"]} == {
        "empty": "invalid",
        "lost": "not drawn",
    }
    assert "not a failure of the method" in result["caption"] and "texture.png" in caplog.text


def test_an_input_picture_that_changed_gives_way_to_the_runs_copy(blank_frames, caplog):
    photo("inputs/post.png", GREEN)
    pillar("assets/ours/post.ply", RED)
    run("inputs")
    photo("inputs/post.png", BLUE)
    make_figure("run", "a.png", **QUICK)
    left, top, right, bottom = colour_box("a.png", "green")
    assert colour_name(Image.open("a.png").getpixel(((left + right) // 2, (top + bottom) // 2))) == "green"
    assert right - left == pytest.approx(2 * (bottom - top), rel=0.05)
    assert "moved or changed" in caplog.text


def test_rows_are_ranked_in_the_scores_direction_or_drawn_by_the_seed(blank_frames):
    counts = {"a": 3, "b": 1, "c": 5, "d": 2, "e": 4, "f": 6, "g": 7}
    write("prompts.txt", "".join(f"Stack {name}\n" for name in counts))
    for name, count in counts.items():
        pieces(f"assets/ours/Stack {name}.ply", count)
        if name != "d":
            pieces(f"assets/theirs/Stack {name}.ply", 1)
    run()
    ranked = {"pick": "best,median,worst", "by": "components"}
    result = make_figure("run", of="ours", scores=True, **ranked)
    assert shown(result) == ["Stack b", "Stack e", "Stack g"]
    assert "the best, the median and the worst of 7 prompts, by the connected components of ours." in result["caption"]
    assert "Stackg71" in pdf_text(result["figure"])
    assert shown(make_figure("run", **ranked))[-1] == "Stack d"  # A missing asset is worse than any count.
    with pytest.raises(RunError, match="too few for 3 each"):
        make_figure("run", rows=3, **ranked)

    first, again, other = (make_figure("run", rows=3, seed=seed) for seed in (1, 1, 2))
    assert shown(first) == shown(again) != shown(other)
    assert "The 3 prompts were drawn at random from 7 (seed 1)." in first["caption"]


def test_the_caption_says_which_seed_is_shown(blank_frames):
    write("prompts.txt", "A stack\n")
    for seed, count in ((10, 1), (2, 2), (3, 3)):
        pieces(f"assets/ours/A stack/seed{seed}.ply", count)
    for seed in (3, 4):
        pieces(f"assets/theirs/A stack/seed{seed}.ply", 1)
    run()

    def samples(**options):
        result = make_figure("run", **options)
        return [cell["sample"] if cell["status"] == "ok" else None for cell in result["rows"][0]["cells"]], result

    names, result = samples(method="ours")
    assert names == ["seed2.ply"] and "the first of 3 samples (seed2.ply)" in result["caption"]
    names, result = samples(method="ours", sample="best", by="components")
    assert names == ["seed10.ply"] and "the best of 3 samples by the connected components" in result["caption"]
    assert "seed10.ply" in pdf_text(result["figure"])
    assert samples(sample="seed2")[0] == ["seed2.ply", None]


def test_the_caption_says_if_the_assets_were_selected_before_the_run(cli, blank_frames):
    write("prompts.txt", "A stack\n")
    for seed in (1, 2):
        pieces(f"assets/ours/A stack/seed{seed}.ply", seed)
    run()
    assert cli("select", "run", "--by", "components", "--out", "best").status == 0
    evaluate("prompts.txt", "best", "again", metrics="health", pictures=False, up="z")
    assert "were selected beforehand, as the best of 2" in make_figure("again")["caption"]
    verdict = Path("again/report.html").read_text().partition('class="verdict"')[2].partition("</p>")[0]
    assert "are for a selection" in verdict


def test_users_texts_stay_text_in_the_figure_and_in_latex(blank_frames):
    prompt = '#read("x") $a$ *b* // Стул καρέκλα'
    method = "50% & a_very_long_checkpoint_name_without_any_spaces_0123456789"
    write("prompts.json", json.dumps([{"id": "1", "prompt": prompt}]))
    pillar(f"assets/{method}/1.ply", RED)
    run("prompts.json")
    result = make_figure("run", "my figure.pdf", width="5cm")
    assert all("".join(text.split()) in pdf_text("my figure.pdf") for text in (prompt, method))
    if not shutil.which("pdflatex"):
        pytest.skip("there is no pdflatex on PATH")
    document = rf"\documentclass{{article}}\usepackage{{graphicx}}\begin{{document}}\input{{{result['latex_file']}}}"
    write("paper.tex", document + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True, input=b"")
    assert "Figure1:Assetsof50%&a" in pdf_text("paper.pdf")


def test_a_character_that_no_font_has_is_named_and_not_printed_as_a_box(blank_frames):
    write("prompts.json", json.dumps([{"id": "1", "prompt": "A chair \U0003ff00"}]))
    pillar("assets/ours/1.ply", RED)
    run("prompts.json")
    with pytest.raises(RunError, match=r"no font on this machine has the character '\\U0003ff00'.*--font"):
        make_figure("run")


def test_a_users_file_is_not_replaced(two_methods, blank_frames):
    write("mine.pdf", "mine")
    with pytest.raises(RunError, match="left alone"):
        make_figure("run", "mine.pdf")
    assert Path("mine.pdf").read_text() == "mine"


def test_widths_are_read_in_a_papers_units():
    widths = ("2in", "5,08 CM", "50.8mm", "144.54pt", "144bp")
    assert [width_in_points(width) for width in widths] == pytest.approx([144] * 5)


def test_wrong_options_are_named(two_methods):
    for options, message in (
        ({"width": "17"}, "not a length"),
        ({"width": "3cm", "look": "lit,clay,normal"}, "do not fit"),
        ({"out": "a.jpg"}, "must end in .pdf or .png"),
        ({"prompt": "A posst"}, "for example, 'A post'"),
        ({"prompt": "A post", "pick": "best"}, "leave out --pick"),
        ({"pick": "bets"}, "Did you mean 'best'"),
        ({"by": "components"}, "nothing here uses one"),
        ({"rows": 0}, "from 1 to 40 rows"),
        ({"dpi": 72}, "from 300"),
        ({"turn": "90"}, "METHOD=DEGREES"),
        ({"azimuth": "nan"}, "not a number of degrees"),
        ({"up": "ours=w"}, "unknown axis"),
        ({"sample": "seed9"}, "unknown sample"),
        ({"font": "No Such Font"}, "neither a file nor"),
    ):
        with pytest.raises(RunError, match=message):
            make_figure("run", **options)
