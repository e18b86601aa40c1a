from pathlib import Path

import pytest
import trimesh
from builders import RED, ball, saved, textured_square, write
from hypothesis import given
from hypothesis import strategies as st

from judge3d.core.errors import RunError
from judge3d.core.records import Prompt
from judge3d.core.text import file_name, text_key
from judge3d.inputs.discovery import find_samples

PROMPTS = [Prompt("A cat", "single", "1"), Prompt("A cat on a mat", "surr", "2"), Prompt("A child's café", "single")]


def find(*files, prompts=PROMPTS, **options):
    for file in files:
        write(Path("assets") / file)
    return find_samples(Path("assets"), prompts, **options)


def matches(discovered):
    return [(s.method, s.prompt.text, s.path.relative_to("assets").as_posix()) for s in discovered.samples if s.path]


@pytest.mark.parametrize(
    ("file", "method", "prompt"),
    [
        ("m_single/A_cat@20240101-120000/save/it5000-export/model.obj", "m", "A cat"),
        ("m_v2_surr/A_cat_on_a_mat@20240101-120000/save/it5-export/model.obj", "m_v2", "A cat on a mat"),
        ("m/A cat.GLB", "m", "A cat"),
        ("m/a-cat-on-a-mat.ply", "m", "A cat on a mat"),
        ("m/a_childs_cafe.obj", "m", "A child's café"),
        ("m/002.glb", "m", "A cat on a mat"),
        ("m/A_cat/mesh.obj", "m", "A cat"),
        ("m/single/A_cat.obj", "m", "A cat"),
        ("m_surr/A_cat.obj", "m_surr", "A cat"),
        ("2/A_cat/1/mesh.obj", "2", "A cat"),
        ("A_cat.obj", "assets", "A cat"),
        ("single/A_cat.obj", "assets", "A cat"),
        ("m/A_cat.blend", "m", "A cat"),
        ("A_cat/2/mesh.obj", "assets", "A cat"),
    ],
)
def test_layouts(file, method, prompt):
    discovered = find(file)
    assert matches(discovered) == [(method, prompt, file)]
    assert len(discovered.samples) == len(PROMPTS)


def test_the_newest_trial_and_step_win():
    trials = [
        "A_cat@20240101/save/it9000-export",
        "A_cat@20240202/save/it900-export",
        "A_cat@20240202/save/it1000-export",
    ]
    discovered = find(*(f"m_single/{trial}/model.obj" for trial in trials))
    assert matches(discovered) == [("m", "A cat", f"m_single/{trials[2]}/model.obj")]
    assert len(discovered.passed_over) == 2


def test_each_seed_keeps_its_own_newest_export():
    discovered = find(*(f"m/A_cat/{seed}/save/it{step}-export/model.obj" for seed in (0, 1) for step in (5, 500)))
    assert [s.name for s in discovered.samples if s.path] == [f"{seed}/save/it500-export/model.obj" for seed in (0, 1)]


def test_ids_at_two_depths_are_ambiguous():
    with pytest.raises(RunError, match="<method>/<id> or <id>/<seed>"):
        find("1/2.obj")


def test_a_stray_prompts_seed_is_not_an_id():
    assert find("A_cat/1.obj", "A_horse/1.obj").unmatched == ["A_horse/1.obj"]


def test_a_method_that_delivered_nothing_is_listed():
    assert find("m/A cat.glb", "failed/A_cat/log.txt").unmatched == ["failed/ (no asset files)"]


def test_a_manifest_can_tell_groups_apart():
    write("assets/manifest.csv", "method,group,prompt,path\nm,one,A cat,a.glb\nm,Two,A cat,b.glb\n")
    discovered = find("a.glb", "b.glb", prompts=[Prompt("A cat", "one"), Prompt("A cat", "two")])
    assert [(s.prompt.group, s.path.name) for s in discovered.samples] == [("one", "a.glb"), ("two", "b.glb")]


def test_t3bench_folders_are_one_method_with_a_plain_list_too():
    files = ["m_single/A_cat@1/save/it1-export/model.obj", "m_multi/Two_cats@1/save/it1-export/model.obj"]
    assert {s.method for s in find(*files, prompts=[Prompt("A cat"), Prompt("Two cats")]).samples} == {"m"}


def test_seeds_are_samples_and_formats_are_not():
    discovered = find("m/A cat/0/a.ply", "m/A cat/0/a.glb", "m/A cat/0/cameras.npz", "m/A cat/1/a.glb")
    assert [sample.name for sample in discovered.samples if sample.path] == ["0/a.glb", "1/a.glb"]


def test_strays_are_listed_and_hidden_files_are_not():
    discovered = find("m/A cat.glb", "m/A cat in a hat.glb", "m/._A cat.glb", "m/notes.txt")
    assert discovered.unmatched == [str(Path("m/A cat in a hat.glb"))]


def test_linked_folders_are_followed_but_not_in_a_circle():
    write("elsewhere/A cat.glb")
    Path("assets").mkdir()
    Path("assets/m").symlink_to(Path("elsewhere").absolute())
    Path("elsewhere/loop").symlink_to(Path("assets").absolute())
    Path("elsewhere/self").symlink_to("self")
    assert matches(find()) == [("m", "A cat", "m/A cat.glb")]


def test_a_manifest_mixes_with_folders_and_wins():
    write("assets/manifest.csv", "Method;Prompt;Path;Up\nm;a cat;files\\x.obj;-Y\nm;2;files/y.obj;\nm;A dog;z.obj;\n")
    discovered = find("files/x.obj", "files/y.obj", "M/A cat.glb", "n/A cat.glb")
    expected = [("m", "A cat", "files/x.obj"), ("m", "A cat on a mat", "files/y.obj"), ("n", "A cat", "n/A cat.glb")]
    assert matches(discovered) == expected
    assert discovered.samples[0].up == "-y"
    assert discovered.unmatched == [f"{Path('assets/manifest.csv')}, line 4: A dog"]


@pytest.mark.parametrize("assets", ["assets", "assets/manifest.csv"])
def test_a_manifest_of_files_that_do_not_exist_says_so(assets):
    rows = "method,prompt,path\nm,A cat,lost.glb\n"
    write("assets/manifest.csv", rows)
    with pytest.raises(RunError, match=r"lists files that do not exist: assets.lost\.glb\.") as raised:
        find_samples(Path(assets), PROMPTS)
    assert "could not be matched" not in str(raised.value)

    write("assets/manifest.csv", rows + "m,A dog,dog.glb\n")
    with pytest.raises(RunError, match=r"do not exist: assets.lost\.glb\..* matched to a prompt: .*line 3: A dog"):
        find_samples(Path(assets), PROMPTS)


def test_another_methods_listed_file_is_not_said_to_be_missing():
    write("assets/manifest.csv", "method,prompt,path\nm,A cat,lost.glb\nn,A cat,here.glb\n")
    with pytest.raises(RunError, match=r"lost\.glb") as raised:
        find("here.glb", methods=["m"])
    assert "here.glb" not in str(raised.value)


def test_finding_nothing_shows_the_layouts():
    with pytest.raises(RunError, match=r"(?s)A dog\.glb.*<method>_<group>"):
        find("m/A dog.glb")


def test_an_unknown_method_gets_the_nearest():
    with pytest.raises(RunError, match="Did you mean 'magic3d'"):
        find("magic3d/A cat.glb", methods=["magic"])


@given(st.text("abcXYZé猫 '-,.", min_size=1))
def test_a_prompt_matches_its_slugs(text):
    assert (
        text_key(text) == text_key(text.replace(" ", "_")) == text_key(text.lower().replace("'", "").replace(" ", "-"))
    )


@given(st.text())
def test_any_name_makes_one_safe_path_component(text):
    name = file_name(text)
    assert Path(name).parts == (name,)
    assert name not in (".", "..")
    assert len(name.encode()) < 250


@pytest.mark.parametrize(
    "files",
    [
        ["textured_mesh.glb", "white_mesh.glb"],
        ["save/last_3dgs.ply", "save/shape.ply", "save/it1200-test-color.ply"],
        ["point_cloud/iteration_30000/point_cloud.ply", "point_cloud/iteration_7000/point_cloud.ply", "input.ply"],
    ],
)
def test_a_generators_working_files_are_not_samples(files):
    paths = [write(f"assets/m/A cat/{name}") for name in files]
    discovered = find_samples(Path("assets"), [Prompt("A cat")])
    assert [sample.path for sample in discovered.samples] == [paths[0]]
    assert len(discovered.passed_over) == len(paths) - 1


def methods(discovered):
    return sorted({sample.method for sample in discovered.samples})


@pytest.mark.parametrize(
    ("folders", "prompt"),
    [
        (["ours", "ours_all"], Prompt("A cat")),
        (["ours", "ours_single"], Prompt("A cat", "single")),
        (["Ours", "ours_single"], Prompt("A cat", "single")),
        (["ours_ALL"], Prompt("A cat")),
    ],
)
def test_two_folders_are_two_methods(folders, prompt):
    assert methods(find(*(f"{folder}/A cat.glb" for folder in folders), prompts=[prompt])) == folders


def test_group_folders_that_share_a_prompt_are_two_methods():
    files = [f"m_{group}/A_cat@1/save/it1-export/model.obj" for group in ("multi", "single")]
    assert methods(find(*files, prompts=[Prompt("A cat")])) == ["m_multi", "m_single"]


def test_two_folders_of_one_name_are_refused():
    with pytest.raises(RunError, match="would both be the method 'assets'"):
        find("A cat.glb", "assets/A cat.glb")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["dragon/Dragon.glb", "dragon/A cat.glb", "base/Dragon.glb"], ["base", "dragon"]),
        (["dragon/Dragon.glb", "base/Dragon.glb"], ["base", "dragon"]),
        (["single/Dragon.glb", "single/A cat.glb", "base/A cat.glb"], ["base", "single"]),
        (["Dragon/Dragon.glb", "A cat/A cat.glb"], ["assets"]),
    ],
)
def test_a_method_may_be_named_like_a_prompt_or_a_group(files, expected):
    discovered = find(*files, prompts=[Prompt("Dragon", "single"), Prompt("A cat", "surr")])
    assert methods(discovered) == expected
    assert len(matches(discovered)) == len(files)


def test_a_method_named_like_a_prompt_with_files_named_by_id_is_ambiguous():
    with pytest.raises(RunError, match="could be a method"):
        find("a_cat/1.glb", "a_cat/2.glb", "base/1.glb", "base/2.glb")


LONG = "A very old wooden sailing ship with " + "torn sails and " * 20


@pytest.mark.parametrize(
    ("files", "prompt"),
    [
        (["001_A_cat.glb"], "A cat"),
        (["07-A cat on a mat/mesh.obj"], "A cat on a mat"),
        (["A_cat_seed0.glb", "A_cat_seed1.glb"], "A cat"),
        (["003_A_cat_0.ply", "003_A_cat_1.ply"], "A cat"),
        (["seed0/A cat.glb", "seed1/A cat.glb"], "A cat"),
        (["single/seed_100/A cat/mesh.obj", "single/seed_200/A cat/mesh.obj"], "A cat"),
        (["A cat/mesh_0.obj", "A cat/mesh_1.obj"], "A cat"),
        (["A cat/A_cat_1.obj", "A cat/A_cat_2.obj"], "A cat"),
        (["A cat/20240101-120000/mesh.obj", "A cat/20240102-093012/mesh.obj"], "A cat"),
        (["A cat/seed0/first.obj", "A cat/seed1/second.obj"], "A cat"),
        ([f"{LONG[:251]}.glb"], LONG + "cannons"),
    ],
)
def test_numbered_and_shortened_names_match(files, prompt):
    discovered = find(*(f"m/{file}" for file in files), prompts=[*PROMPTS, Prompt(LONG + "cannons", "single")])
    assert matches(discovered) == [("m", prompt, f"m/{file}") for file in files]


@pytest.mark.parametrize(
    "stray", [f"{LONG[:251]}.glb", "A cat on.glb", "2 A cat.glb", "A cat on a mat_11.glb", "finals/A cat on a mat.glb"]
)
def test_a_name_that_fits_no_single_prompt_is_a_stray(stray):
    prompts = [*PROMPTS, *(Prompt(LONG + end, "single") for end in ("cannons", "flags"))]
    assert find("m/A cat.glb", f"m/{stray}", prompts=prompts).unmatched == [f"m/{stray}"]


def bare(path):
    return saved(path, trimesh.creation.icosphere(1))


@pytest.mark.parametrize("working", [["white_mesh_remesh.obj"], ["demo.glb"], ["collision.obj", "gt.ply"]])
def test_the_one_textured_mesh_is_the_result(working):
    result = textured_square("assets/m/A cat/shape.obj", RED)
    for prompt in ("A cat", "A cat on a mat"):  # The second prompt's run failed before its last stage.
        for name in working:
            bare(f"assets/m/{prompt}/{name}")
    discovered = find()
    assert [sample.path for sample in discovered.samples if sample.path] == [result]
    assert len(discovered.passed_over) == 2 * len(working)


def test_each_seed_keeps_its_last_stage():
    results = [ball(f"assets/m/A cat/{seed}/coloured.ply", RED) for seed in (0, 1)]
    for seed in (0, 1):
        bare(f"assets/m/A cat/{seed}/raw.ply")
    assert [sample.path for sample in find().samples if sample.path] == results


@pytest.mark.parametrize(
    "names",
    [
        ("coarse.ply", "fine.ply"),
        ("stage1.ply", "stage2.ply"),
        ("lod0/mesh.ply", "lod1/mesh.ply"),
        ("mesh_1000.ply", "mesh_500.ply"),
        ("mesh_250.ply", "mesh_4999.ply"),
        ("mesh_256.ply", "mesh_512.ply"),
        ("gt.ply", "shape.ply"),
    ],
)
def test_files_that_may_be_seeds_or_stages_need_a_pattern(names):
    first = ball(f"assets/m/A cat/{names[0]}", RED)
    second = ball(f"assets/m/A cat/{names[1]}", RED)
    other = ball("assets/other/A cat.glb", RED)
    with pytest.raises(RunError, match=f"--files 'm/\\*/{names[1]}'"):
        find()
    for pattern, expected in ((f"m/*/{names[1]}", [second]), (names[0].upper(), [first]), ("m/*", [first, second])):
        assert [sample.path for sample in find(patterns=[pattern]).samples if sample.path] == [*expected, other]
    assert methods(find(methods=["other"])) == ["other"]


@pytest.mark.parametrize(
    ("name", "build"), [("gt.obj", textured_square), ("other/mesh.obj", textured_square), ("coarse.ply", ball)]
)
def test_a_file_with_more_colour_is_not_always_the_result(name, build):
    build(f"assets/m/A cat/{name}", RED)
    bare("assets/m/A cat/mesh.obj")
    with pytest.raises(RunError, match="--files"):
        find()


def test_a_pattern_that_matches_nothing_is_refused():
    with pytest.raises(RunError, match=r"no asset matches 'mseh\.obj'"):
        find("m/A cat/mesh.obj", patterns=["mseh.obj"])


def test_the_start_of_a_prompt_in_whole_words_may_be_another_prompt():
    chair = "A highly detailed wooden rocking chair with carved armrests"
    discovered = find("m/A cat.glb", f"m/{chair}.glb", prompts=[Prompt("A cat"), Prompt(f"{chair} on a porch")])
    assert discovered.unmatched == [f"m/{chair}.glb"]


def test_the_textured_file_beside_a_bare_one_of_the_prompts_name_is_the_result():
    bare("assets/m/A_cat.glb")
    textured_square("assets/m/A_cat_textured.obj", RED)
    assert matches(find()) == [("m", "A cat", "m/A_cat_textured.obj")]


def test_the_suggested_pattern_names_one_checkpoint():
    with pytest.raises(RunError, match=r"such as --files 'm/2000/\*\.glb'"):
        find("m/1000/A_cat.glb", "m/2000/A_cat.glb")


def test_a_seed_that_a_method_has_for_its_other_prompts_is_missing():
    discovered = find("m/seed0/1.glb", "m/seed1/1.glb", "m/seed0/2.glb", "one_seed/1.glb", prompts=PROMPTS[:2])
    assert [(sample.method, bool(sample.path)) for sample in discovered.samples if sample.prompt.id == "2"] == [
        ("m", True),
        ("m", False),
        ("one_seed", False),
    ]


def test_a_bare_mesh_gives_way_to_its_coloured_twin_in_another_format():
    bare("assets/m/A cat/mesh.glb")
    textured_square("assets/m/A cat/mesh.obj", RED)
    ball("assets/n/A cat/mesh.glb", RED)
    textured_square("assets/n/A cat/mesh.obj", RED)
    assert [file for _, _, file in matches(find())] == ["m/A cat/mesh.obj", "n/A cat/mesh.glb"]
