from pathlib import Path

import pytest
from builders import write
from hypothesis import given
from hypothesis import strategies as st

from judge3d.core.errors import RunError
from judge3d.core.records import Prompt
from judge3d.core.text import file_name, text_key
from judge3d.runs.discovery import find_samples

PROMPTS = [Prompt("A cat", "single", "1"), Prompt("A cat on a mat", "surr", "2"), Prompt("A child's café", "single")]


def find(*files, prompts=PROMPTS, **options):
    for file in files:
        write(Path("assets") / file)
    return find_samples(Path("assets"), prompts, **options)


def matches(found):
    return [(s.method, s.prompt.text, s.path.relative_to("assets").as_posix()) for s in found.samples if s.path]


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
    found = find(file)
    assert matches(found) == [(method, prompt, file)]
    assert len(found.samples) == len(PROMPTS)


def test_the_newest_trial_and_step_win():
    trials = [
        "A_cat@20240101/save/it9000-export",
        "A_cat@20240202/save/it900-export",
        "A_cat@20240202/save/it1000-export",
    ]
    found = find(*(f"m_single/{trial}/model.obj" for trial in trials))
    assert matches(found) == [("m", "A cat", f"m_single/{trials[2]}/model.obj")]
    assert len(found.passed_over) == 2


def test_each_seed_keeps_its_own_newest_export():
    found = find(*(f"m/A_cat/{seed}/save/it{step}-export/model.obj" for seed in (0, 1) for step in (5, 500)))
    assert [s.name for s in found.samples if s.path] == [f"{seed}/save/it500-export/model.obj" for seed in (0, 1)]


def test_ids_at_two_depths_are_ambiguous():
    with pytest.raises(RunError, match="<method>/<id> or <id>/<seed>"):
        find("1/2.obj")


def test_a_stray_prompts_seed_is_not_an_id():
    assert find("A_cat/1.obj", "A_horse/1.obj").unmatched == ["A_horse/1.obj"]


def test_a_method_that_delivered_nothing_is_listed():
    assert find("m/A cat.glb", "failed/A_cat/log.txt").unmatched == ["failed/ (no asset files)"]


def test_a_manifest_can_tell_groups_apart():
    write("assets/manifest.csv", "method,group,prompt,path\nm,one,A cat,a.glb\nm,Two,A cat,b.glb\n")
    found = find("a.glb", "b.glb", prompts=[Prompt("A cat", "one"), Prompt("A cat", "two")])
    assert [(s.prompt.group, s.path.name) for s in found.samples] == [("one", "a.glb"), ("two", "b.glb")]


def test_t3bench_folders_are_one_method_with_a_plain_list_too():
    files = ["m_single/A_cat@1/save/it1-export/model.obj", "m_multi/Two_cats@1/save/it1-export/model.obj"]
    assert {s.method for s in find(*files, prompts=[Prompt("A cat"), Prompt("Two cats")]).samples} == {"m"}


def test_seeds_are_samples_and_formats_are_not():
    found = find("m/A cat/0/a.ply", "m/A cat/0/a.glb", "m/A cat/0/cameras.npz", "m/A cat/1/a.glb")
    assert [sample.name for sample in found.samples if sample.path] == ["0/a.glb", "1/a.glb"]


def test_strays_are_listed_and_hidden_files_are_not():
    found = find("m/A cat.glb", "m/A cat in a hat.glb", "m/._A cat.glb", "m/notes.txt")
    assert found.unmatched == [str(Path("m/A cat in a hat.glb"))]


def test_linked_folders_are_followed_but_not_in_a_circle():
    write("elsewhere/A cat.glb")
    Path("assets").mkdir()
    Path("assets/m").symlink_to(Path("elsewhere").absolute())
    Path("elsewhere/loop").symlink_to(Path("assets").absolute())
    Path("elsewhere/self").symlink_to("self")
    assert matches(find()) == [("m", "A cat", "m/A cat.glb")]


def test_a_manifest_mixes_with_folders_and_wins():
    write("assets/manifest.csv", "Method;Prompt;Path;Up\nm;a cat;files\\x.obj;-Y\nm;2;files/y.obj;\nm;A dog;z.obj;\n")
    found = find("files/x.obj", "files/y.obj", "M/A cat.glb", "n/A cat.glb")
    expected = [("m", "A cat", "files/x.obj"), ("m", "A cat on a mat", "files/y.obj"), ("n", "A cat", "n/A cat.glb")]
    assert matches(found) == expected
    assert found.samples[0].up == "-y"
    assert found.unmatched == [f"{Path('assets/manifest.csv')}, line 4: A dog"]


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
    result, *working = (write(f"assets/m/A cat/{name}") for name in files)
    found = find_samples(Path("assets"), [Prompt("A cat")])
    assert ([sample.path for sample in found.samples], len(found.passed_over)) == ([result], len(working))
