"""Limits hold before the work is done, helper processes end with judge3d, and a crash leaves no mixed folder."""

import errno
import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest
from builders import QUICK_RUN, RED, ball, gltf_square, rows, write

from judge3d.assets import AssetFile
from judge3d.core.errors import RunError, Unscorable
from judge3d.judging import load_rubric

RUN = ("run", "--prompts", "p.txt", "--assets", "assets", "--out", "out", "--metrics", "health", *QUICK_RUN)


@pytest.mark.parametrize(("nodes", "copies"), [(1, 50_000_000), (5000, 5000)])
def test_instances_are_counted_before_they_are_expanded(nodes, copies):
    tree = json.loads(gltf_square().read_text())
    tree["accessors"].append({"componentType": 5126, "count": copies, "type": "VEC3"})
    node = {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}}
    tree |= {"nodes": [node] * nodes, "scenes": [{"nodes": list(range(nodes))}]}
    with pytest.raises(Unscorable, match="limit of 20,000,000 faces"):
        AssetFile(write("a.gltf", json.dumps(tree))).load()


def test_nested_usd_instances_are_counted_before_they_are_expanded():
    triangle = "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]"
    levels = [f'class "level0" {{\ndef Mesh "m" {{\n{triangle}\n}}\n}}']
    for level in range(1, 10):
        copies = (f'def "c{n}" (\ninstanceable = true\nreferences = </level{level - 1}>\n) {{}}' for n in range(10))
        levels.append(f'{"def" if level == 9 else "class"} "level{level}" {{\n' + "\n".join(copies) + "\n}")
    with zipfile.ZipFile("a.usdz", "w") as package:
        package.writestr("a.usda", "#usda 1.0\n" + "\n".join(levels))
    with pytest.raises(Unscorable, match="limit of 20,000,000 faces"):
        AssetFile(Path("a.usdz")).load()


def rubric(template):
    fields = {"id": "x", "version": 1, "task": "grade", "template": template + "{{ prompt }} {{ caption }}"}
    return load_rubric(
        str(write("r.yaml", json.dumps(fields | {"answer": {"type": "scale", "low": 1, "high": 5}}))), "grade"
    )


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'x' * 10**10 }}",
        "{{ prompt | center(2000000) | replace(' ', '.') }}",
        "x" * 200_000,
    ],
    ids=["loops", "power", "memory", "output", "source"],
)
def test_a_rubrics_template_is_bounded(template):
    with pytest.raises(RunError, match=r"r\.yaml, line 1: the template"):
        rubric(template)


def test_a_template_is_bounded_on_a_runs_own_text_too():
    loaded = rubric("{% if 'dog' in prompt %}{{ caption | length ** (9 ** 9) }}{% endif %}{{ prompt | upper }} ")
    assert loaded.question(prompt="a cow", caption="an ox") == "A COW a cow an ox"
    with pytest.raises(RunError, match="took more than the limit"):
        loaded.question(prompt="a dog", caption="an ox")


@pytest.mark.parametrize("first", ["[x, x]", "x" * 50_000], ids=["values", "characters"])
def test_yaml_aliases_are_bounded(cli, first):
    lines = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 6)]
    suite = write("a.yaml", "\n".join(["prompts: [A cat]", "provenance:", f"  a0: &a0 {first}", *lines]))
    result = cli("run", "--prompts", suite)
    assert (result.status, "its aliases" in result.err) == (2, True)


def test_deep_json_is_bad_input(cli):
    deep = write("deep.json", "[" * 100_000 + "]" * 100_000)
    write("run/summary.json", deep.read_bytes())
    assert [cli(*command).status for command in (("rank", deep), ("run", "--prompts", deep), ("report", "run"))] == [
        2
    ] * 3


def test_a_helper_that_is_busy_in_native_code_ends_with_a_killed_parent():
    script = "from judge3d.io.workers import Worker\nimport os\nhelper = Worker()\n"
    script += "print(helper.call(os.getpid, seconds=60), flush=True)\nhelper.call(pow, 9, 9**10, seconds=600)"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        helper = psutil.Process(int(parent.stdout.readline()))
        time.sleep(0.3)
        parent.kill()
    try:
        for _ in range(200):
            if helper.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        return
    helper.kill()
    pytest.fail("the helper outlived its parent")


@pytest.fixture
def earlier_run(cli):
    """A run of the method `old`, whose assets are now those of `new`."""
    write("p.txt", "A ball\n")
    ball("assets/old/A ball.ply", RED)
    cli(*RUN)
    Path("assets/old").rename("assets/new")


class Killed(BaseException):
    pass


def test_a_crash_at_any_step_leaves_one_whole_run_or_an_error(cli, earlier_run, monkeypatch):
    old = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    statuses = set()
    for steps in range(100):
        for path, data in old.items():
            write(path, data)
        left = iter(range(steps))

        def until_killed(act, left=left):
            def step(file, *arguments, **options):
                if file.parts[0] == "out" and next(left, None) is None:
                    raise Killed
                return act(file, *arguments, **options)

            return step

        try:
            with monkeypatch.context() as patch:
                patch.setattr(Path, "replace", until_killed(Path.replace))
                patch.setattr(Path, "unlink", until_killed(Path.unlink))
                cli(*RUN)
            break
        except Killed:
            pass
        results = [
            Path("out", name) for name in ("scores.csv", "samples.jsonl", "summary.json", "paper/leaderboard.md")
        ]
        assert len({path.read_bytes() == old[path] for path in results if path.exists()}) <= 1
        statuses.add(status := cli("report", "out", "--out", "report").status)
        assert (status == 0) == all(path.exists() for path in results)
    assert (statuses, {row["method"] for row in rows("out")}) == ({0, 2}, {"new"})


def test_a_full_disk_is_named_and_loses_nothing(cli, earlier_run, monkeypatch):
    old, write_bytes = {path: path.read_bytes() for path in Path("out").rglob("*.*")}, Path.write_bytes

    def full(path, data):
        if data.startswith(b"method,group"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", full)
    result = cli(*RUN)
    assert (result.status, f"{Path('out/scores.csv')}: No space left" in result.err) == (2, True)
    assert {path: path.read_bytes() for path in Path("out").rglob("*.*")} == old
