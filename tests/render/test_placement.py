"""Where each process draws. No GPU is needed: devices are described, or come from a stand-in for NVIDIA's driver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from judge3d.core.settings import Settings
from judge3d.io.sharing import Launch
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.egl import EglDevice, egl_devices
from judge3d.render.opengl import drawing_device
from judge3d.render.placement import ranked_devices, threads_for_each, workers_beside_a_gpu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux draws with EGL")
SERVER = [
    *(EglDevice(index, "nvidia", uuid) for index, uuid in enumerate([b"c", b"a", b"b"])),
    EglDevice(3, "software"),
]
OLD_SERVER = [EglDevice(0, "nvidia"), EglDevice(1, "nvidia", cuda_index=1), EglDevice(2, "nvidia", cuda_index=0)]
LAPTOP = [EglDevice(0, "nvidia", b"a"), EglDevice(1, "other"), EglDevice(2, "software")]
TWO_RADEONS = [EglDevice(0, "other"), EglDevice(1, "other"), EglDevice(2, "software")]
THIRD_OF_FOUR = {"RANK": "2", "WORLD_SIZE": "4", "LOCAL_RANK": "2", "LOCAL_WORLD_SIZE": "4"}
DRAW_HERE_AND_IN_A_WORKER = """
import sys, joblib, numpy
from judge3d.core.geometry import Mesh, Material, Part
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit
joblib.cpu_count = lambda: 20
renderer = Toolkit(Settings(workers=2, device=sys.argv[1])).renderer
renderer.prepare()
with renderer.open(Mesh([Part(numpy.eye(3), numpy.array([[0, 1, 2]]), Material())])):
    print(renderer.device.index)
"""


@pytest.mark.parametrize(
    ("devices", "cuda_gpus", "gpu", "local_rank", "is_restricted", "expected"),
    [
        pytest.param(SERVER, [b"a", b"b", b"c"], None, 0, False, [1, 3], id="EGL's order is not CUDA's"),
        pytest.param(SERVER, [b"a", b"b", b"c"], None, 2, False, [0, 3], id="a launcher's third process"),
        pytest.param(SERVER, [b"a", b"b", b"c"], None, 4, False, [2, 3], id="more processes than GPUs"),
        pytest.param(SERVER, [b"a", b"b", b"c"], 0, 2, False, [1, 3], id="a named GPU beats the rank"),
        pytest.param(SERVER, [b"b", b"a"], 1, 0, True, [1, 3], id="a named GPU is one of the visible"),
        pytest.param(SERVER, [b"b"], None, 3, True, [2, 3], id="SLURM gives each task one GPU"),
        pytest.param(SERVER, [], None, 0, True, [3], id="every GPU is hidden"),
        pytest.param(SERVER, [b"z"], None, 0, False, [3], id="EGL lists only other jobs' GPUs"),
        pytest.param(SERVER, [b"a"], 5, 0, False, [3], id="the named GPU is absent"),
        pytest.param(SERVER, [], None, 1, False, [1, 2, 0, 3], id="there is graphics but no CUDA"),
        pytest.param(OLD_SERVER, [b"a", b"b"], None, 0, True, [2], id="the driver tells no UUID"),
        pytest.param(LAPTOP, [b"a"], None, 0, False, [0, 1, 2], id="a laptop"),
        pytest.param(TWO_RADEONS, [], None, 1, False, [1, 0, 2], id="another maker's GPUs"),
    ],
)
def test_the_choice_of_device(devices, cuda_gpus, gpu, local_rank, is_restricted, expected):
    ranked = ranked_devices(devices, cuda_gpus, gpu, local_rank, is_restricted=is_restricted)
    assert [device.index for device in ranked] == expected


def test_the_real_egl_lists_mesa_and_the_device_that_draws():
    device = drawing_device(None)
    devices = egl_devices()
    assert [entry.index for entry in devices] == list(range(len(devices)))
    assert devices[-1].kind == "software"
    assert device.is_cpu or devices[device.index].kind != "software"


@pytest.fixture(scope="module")
def nvidia_driver(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler to build the stand-in for NVIDIA's driver")
    library = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    source = Path(__file__).parents[1] / "support/nvidia_driver.c"
    linking = ["-Wl,--no-as-needed", "-l:libEGL.so.1", "-ldl"]  # glcontext finds EGL's other functions through it.
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, *linking], check=True)
    return {"GLCONTEXT_LINUX_LIBEGL": str(library), "LD_LIBRARY_PATH": str(library.parent)}


@pytest.mark.parametrize(
    ("device", "variables", "opened", "index", "threads"),
    [
        ("cpu", THIRD_OF_FOUR | {"CUDA_VISIBLE_DEVICES": "dcba"}, "b", 3, ["5", "2"]),
        ("cuda:1", {"CUDA_VISIBLE_DEVICES": "bd", "OLD_DRIVER": "1"}, "d", 2, ["20", "9"]),
        ("cpu", {"SLURM_LOCALID": "1", "BROKEN_GPUS": "b", "LP_NUM_THREADS": "3"}, "-", 4, ["3", "3"]),
        ("cpu", {"LIBGL_ALWAYS_SOFTWARE": "1"}, "-", 4, ["20", "9"]),
        ("cpu", {"GLCONTEXT_DEVICE_INDEX": "2"}, "d", 2, ["20", "9"]),
    ],
)
def test_a_process_and_its_workers_open_only_their_own_device(nvidia_driver, device, variables, opened, index, threads):
    ours = ("LP_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "SLURM_LOCALID", "LIBGL_ALWAYS_SOFTWARE")
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    command = [sys.executable, "-c", DRAW_HERE_AND_IN_A_WORKER, device]
    assert int(subprocess.check_output(command, env=inherited | nvidia_driver | variables)) == index
    openings = dict.fromkeys(tuple(line.split()) for line in Path("opened.log").read_text().splitlines())
    assert [opening[1:] for opening in openings] == [(opened, count) for count in threads]
    assert len({process for process, *_ in openings}) == 2


@given(cores=st.integers(3, 256), draws_on_cpu=st.booleans())
def test_drawing_leaves_a_core_for_the_scorer_and_uses_most_of_the_others(cores, draws_on_cpu):
    workers = workers_beside_a_gpu(cores, draws_on_cpu=draws_on_cpu)
    assert (cores - 1) / 2 < workers * threads_for_each(workers, cores) <= cores - 1


def test_a_process_has_its_share_of_the_cores_that_its_affinity_allows():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert Launch().cores == 1
    finally:
        os.sched_setaffinity(0, allowed)
    with patch("joblib.cpu_count", lambda: 32):
        assert (Launch(local_size=4).cores, Launch(local_size=64).cores) == (8, 1)


def test_the_tasks_of_srun_take_the_gpus_in_turn_and_each_is_a_whole_run(monkeypatch):
    monkeypatch.setenv("SLURM_LOCALID", "3")
    with patch.multiple(torch.cuda, is_available=lambda: True, device_count=lambda: 2):
        hardware = Toolkit(Settings()).hardware
        assert (hardware.device, hardware.launch.rank, hardware.launch.size) == ("cuda:1", 0, 1)


def test_with_cuda_and_only_mesa_there_are_more_workers_and_doctor_has_the_remedy(cli, monkeypatch):
    if not drawing_device(None).is_cpu:
        pytest.skip("a GPU draws on this machine")
    monkeypatch.delenv("LP_NUM_THREADS", raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 13)
    doctor = ("doctor", "--metrics", "health", "--dtype", "float32")
    with patch.multiple(torch.cuda, is_available=lambda: True, device_count=lambda: 1):
        on_cuda = cli(*doctor)
    assert "the CPU draws 12 assets at a time, and this process has 13 cores; each worker draws with 1 " in on_cuda.out
    assert f"which is EGL's device {drawing_device(None).index}" in on_cuda.out
    assert "NVIDIA_DRIVER_CAPABILITIES" in on_cuda.out
    assert "the CPU draws the frames" in on_cuda.err
    on_cpu = cli(*doctor, "--device", "cpu")
    assert "the CPU draws 1 asset at a time" in on_cpu.out
    assert ("NVIDIA" in on_cpu.out, on_cpu.err, on_cuda.status) == (False, "", 0)
