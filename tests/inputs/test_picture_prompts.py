"""Pictures as prompts, in folders, suites and manifests."""

import shutil
from pathlib import Path

import pytest
from builders import ball, rows, samples_of, write
from PIL import Image, ImageDraw

import judge3d
from judge3d import RunError
from judge3d.inputs.suites.folders import from_folder

RED, GREEN = (200, 30, 30), (30, 200, 30)


def disc(path, colour=RED):
    image = Image.new("RGB", (64, 48), "white")
    ImageDraw.Draw(image).ellipse((12, 4, 52, 44), colour)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


@pytest.fixture(autouse=True)
def two_pictures(workplace):
    disc("inputs/apple.png")
    disc("inputs/Green Pear.JPG", GREEN)
    ball("assets/ours/apple.ply", RED)
    ball("assets/ours/green_pear/mesh.ply", GREEN)


def matched(prompts="inputs", assets="assets", **options):
    plan = judge3d.plan(prompts, assets, **{"metrics": "health"} | options)
    return [
        (sample["id"], sample["prompt"], sample["path"] and Path(sample["path"]).name) for sample in plan["samples"]
    ]


def test_each_picture_of_a_folder_is_a_prompt_with_no_text():
    assert matched() == [("Green Pear", "", "mesh.ply"), ("apple", "", "apple.ply")]
    assert matched("inputs/apple.png") == [("apple", "", "apple.ply")]


def test_assets_may_be_named_as_loosely_as_for_a_text():
    for name in ("apple_seed0", "apple_seed1", "Green-Pear_seed0", "Green-Pear_seed1"):
        ball(f"seeds/{name}.ply", RED)
    assert [name for name, _, path in matched(assets="seeds") if path] == ["Green Pear"] * 2 + ["apple"] * 2


def test_masks_and_other_files_are_not_prompts(caplog):
    disc("inputs/apple_mask.png")
    disc("inputs/.hidden.png")
    disc("inputs/gas_mask.png")
    write("inputs/notes.txt", "from the studio")
    assert [name for name, _, _ in matched()] == ["Green Pear", "apple", "gas_mask"]
    assert "apple_mask.png" in caplog.text


def test_subfolders_are_prompts_or_groups():
    for path in ("each/apple/input.png", "each/apple/mask.png", "each/green pear/input.png"):
        disc(path)
    assert matched("each") == [("apple", "", "apple.ply"), ("green pear", "", "mesh.ply")]
    disc("grouped/red/apple.png")
    disc("grouped/green/green pear.png")
    assert matched("grouped", group="red") == [("apple", "", "apple.ply")]


def test_the_pictures_are_never_scored_as_a_methods_own():
    shutil.move("inputs", "assets/photos")
    assert {sample["method"] for sample in judge3d.plan("assets/photos", "assets", metrics="health")["samples"]} == {
        "ours"
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Image\ninputs/apple.png\ninputs/Green Pear.JPG\n"),
        ("a.csv", "My fruit;\n\nPicture;note\ninputs\\apple.png;x\ninputs\\Green Pear.JPG;y\n"),
        ("a.yaml", "prompts:\n- image: inputs/apple.png\n- {image: inputs/Green Pear.JPG, prompt: }\n"),
        ("a.json", '[{"image": "inputs/apple.png"}, {"image": "inputs/Green Pear.JPG"}]'),
    ],
)
def test_a_suite_may_give_pictures_without_text(name, text):
    assert matched(write(name, text)) == [("apple", "", "apple.ply"), ("Green Pear", "", "mesh.ply")]


def test_two_pictures_may_share_a_text():
    suite = write("a.csv", "prompt,image\nA fruit,inputs/apple.png\nA fruit,inputs/Green Pear.JPG\n")
    assert matched(suite) == [("apple", "A fruit", "apple.ply"), ("Green Pear", "A fruit", "mesh.ply")]


def test_a_column_of_web_addresses_stays_the_users_own(caplog):
    suite = write("a.csv", "prompt,image,Imagen\nApple,https://example.org/apple.png,3\n")
    assert matched(suite) == [(None, "Apple", "apple.ply")]
    assert "`image` in a.csv is not used" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prompt,image\nApple,inputs/apple.png\nPear,\n", "line 3: this prompt has no image"),
        ("prompt,image\nApple,inputs/aple.png\n", "line 2: there is no picture"),
        ("image\nhttps://example.org/apple.png\n", "pictures are not downloaded"),
        ("image\ninputs/apple.png\ninputs/apple.png\n", "Give each an id"),
    ],
)
def test_a_suite_with_a_doubtful_picture_is_refused(text, message):
    with pytest.raises(RunError, match=message):
        matched(write("a.csv", text))


@pytest.mark.parametrize(
    ("name", "message"),
    [("apple.jpg", "have the same name"), ("plum.heic", "pictures are not read"), ("plum.png", "cannot be decoded")],
)
def test_a_folder_with_an_unusable_picture_is_refused(name, message):
    write(f"inputs/{name}", "not a picture")
    with pytest.raises(RunError, match=message):
        matched()


def test_a_manifest_gives_pictures_with_or_without_a_suite(caplog):
    manifest = write(
        "manifest.csv",
        "method,prompt,image,path,steps\nours,Red,inputs/apple.png,assets/ours/apple.ply,1\n"
        "ours,Green,inputs/Green Pear.JPG,,1\n",
    )
    assert matched(None, manifest) == [("apple", "Red", "apple.ply"), ("Green Pear", "Green", None)]
    assert caplog.text.count("Columns of manifest.csv that are not used:\n  steps\n") == 1
    assert matched("inputs", manifest) == [("Green Pear", "", None), ("apple", "", "apple.ply")]
    judge3d.evaluate(write("a.txt", "Red\nGreen"), manifest, "out", metrics="health", pictures=False)
    assert [Path(sample["image"]["path"]).name for sample in samples_of("out")] == ["apple.png", "Green Pear.JPG"]


def test_a_manifest_may_not_give_one_prompt_two_pictures():
    text = "method,prompt,image,path\na,Red,inputs/apple.png,assets/ours/apple.ply\nb,Red,inputs/Green Pear.JPG,\n"
    with pytest.raises(RunError, match="line 3: this image differs"):
        matched(write("a.txt", "Red"), write("manifest.csv", text))


def test_a_metric_that_needs_another_kind_of_prompt_is_refused_before_any_work(fakes):
    with pytest.raises(RunError, match="consensus needs text, and the prompt 'Green Pear' is only a picture"):
        judge3d.evaluate("inputs", "assets", metrics="health,consensus", **fakes.in_every_role)
    with pytest.raises(RunError, match="clay_match needs pictures"):
        judge3d.evaluate(write("a.txt", "apple"), "assets", metrics="clay_match", **fakes.in_every_role)
    assert not fakes.calls


def test_a_run_folder_knows_pictures_by_their_contents_and_keeps_no_metadata(cli):
    exif = Image.Exif()
    exif[0x013B] = "the photographer"
    Image.open("inputs/apple.png").save("inputs/apple.png", exif=exif)
    options = {"metrics": "health", "pictures": False}
    first = judge3d.evaluate("inputs", "assets", "first", **options)
    assert (first["format"], first["has_prompts"]) == (3, True)
    assert {row["prompt"] for row in rows("first")} == {"apple", "Green Pear"}
    copies = [Path("first/attachments", sample["image"]["attachment"]) for sample in samples_of("first")]
    assert not any(b"photographer" in copy.read_bytes() for copy in copies)

    shutil.copytree("inputs", "moved/inputs")
    assert judge3d.evaluate("moved/inputs", "assets", "second", **options)["suite"] == first["suite"]
    assert cli("report", "first", "second", "--out", "same.html").status == 0
    disc("moved/inputs/apple.png", GREEN)
    shutil.move("assets/ours", "assets/theirs")
    assert judge3d.evaluate("moved/inputs", "assets", "third", **options)["suite"] != first["suite"]
    assert "was not run on 1 of these runs' prompts" in cli("report", "first", "third", "--out", "other.html").err


def test_deduplicating_a_suite_keeps_its_pictures(cli):
    write("a.csv", "prompt,image\nA red apple,inputs/apple.png\nOne green pear,inputs/Green Pear.JPG\n")
    assert cli("prompts", "dedup", "a.csv", "--out", "kept/b.yaml").status == 0
    assert [name for name, _, _ in matched("kept/b.yaml")] == ["apple", "Green Pear"]


@pytest.mark.parametrize(
    ("files", "prompts"),
    [
        ("apple_rgba apple_depth apple_normal", ["apple_rgba"]),
        ("apple apple_rgba Apple_Mask pear_rgba", ["apple", "pear_rgba"]),
        ("apple_1 apple_mask_1 gas_mask_1 normal_apple", ["apple_1", "gas_mask_1", "normal_apple"]),
        ("rgb_001 mask_001 depth001 mask_002", ["mask_002", "rgb_001"]),
    ],
)
def test_a_map_or_a_cut_out_of_a_picture_is_no_prompt_that_every_method_misses(files, prompts):
    for name in files.split():
        write(f"more/{name}.png")
    assert [entry.id for entry in from_folder(Path("more"))] == prompts


@pytest.mark.parametrize(
    ("titles", "first", "second", "message"),
    [
        ("image,prompt", "inputs/apple.png,An apple", "inputs/apple.png,A red fruit", "another text, id or group"),
        ("image,id", "inputs/apple.png,1", "inputs/apple.png,2", "another text, id or group"),
        ("image,prompt", "inputs/apple.png,An apple", "cropped/red.png,An apple", "another image"),
        ("image", "inputs/apple.png", "cropped/apple.png", "another image"),
    ],
)
def test_a_method_does_not_miss_another_methods_version_of_a_prompt(titles, first, second, message):
    disc("cropped/apple.png", (201, 30, 30))
    disc("cropped/red.png", (201, 30, 30))
    text = f"method,{titles},path\na,{first},assets/ours/apple.ply\nb,{second},assets/ours/apple.ply\n"
    with pytest.raises(RunError, match=f"line 3: this method has {message}.* line 2"):
        matched(None, write("manifest.csv", text))


def test_one_picture_may_go_with_two_texts_in_a_manifest():
    lines = [f"{task},inputs/apple.png,assets/ours/apple.ply" for task in ("a,Red", "a,Round", "b,Round")]
    manifest = write("manifest.csv", "\n".join(["method,prompt,image,path", *lines]))
    assert [(text, bool(path)) for _, text, path in matched(None, manifest)] == [
        *[("Red", True), ("Round", True)],
        *[("Red", False), ("Round", True)],
    ]


def test_a_row_with_another_copy_of_a_prompts_picture_does_not_leave_its_asset_missing():
    disc("cropped/apple.png", (201, 30, 30))
    disc("cropped/plum.png", (90, 0, 90))
    text = "image,path\ninputs/Green Pear.JPG,assets/ours/green_pear/mesh.ply\ncropped/{}.png,assets/ours/apple.ply\n"
    with pytest.raises(RunError, match="line 3: this image differs from the picture of the prompt 'apple'"):
        matched("inputs", write("manifest.csv", text.format("apple")))
    assert matched("inputs", write("manifest.csv", text.format("plum")))[1] == ("apple", "", None)


@pytest.mark.parametrize(("saved", "typed"), [("cafe\u0301", "caf\xe9"), ("caf\xe9", "cafe\u0301"), ("~cup", "~cup")])
def test_a_path_in_a_cell_finds_a_file_whose_name_looks_the_same(saved, typed):
    disc(f"{saved}.png")
    ball(f"{saved}.ply", RED)
    manifest = write("manifest.csv", f"image,path\n{typed}.png,{typed}.ply\n")
    assert [sample["status"] for sample in judge3d.plan(None, manifest, metrics="health")["samples"]] == ["ok"]
