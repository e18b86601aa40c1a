"""Times all 810 frames of one mesh, loading included: judge3d against a context-a-frame pyrender loop.

Usage: render_speed.py REFERENCE_PYTHON [MESH.obj]. The loop needs OSMesa (libosmesa6 on Debian).
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from shared_assets import DATA

from judge3d.assets import AssetFile
from judge3d.core.geometry import Camera
from judge3d.core.settings import FOVS
from judge3d.protocols import PROTOCOLS
from judge3d.render.studio import Studio
from judge3d.views import cameras, world_to_camera

HERE = Path(__file__).resolve().parent
ASTRONAUT = DATA / "t3bench/meshes/prolificdreamer/An_astronaut_riding_a_horse/mesh.obj"


def time_judge3d(mesh: Path, protocol: str, shots: list[Camera]) -> dict[str, float]:
    started = time.perf_counter()
    renderer = Studio(PROTOCOLS[protocol])
    with renderer.open(AssetFile(mesh).load()) as scene:
        brightness = np.mean([np.asarray(frame)[::8, ::8].mean() for frame in scene.draw(shots)])
    renderer.release()
    return {"seconds": time.perf_counter() - started, "brightness": float(brightness)}


def main() -> None:
    mesh = Path(sys.argv[2]) if len(sys.argv) > 2 else ASTRONAUT
    if not mesh.is_file():
        sys.exit(f"Skipped: there is no {mesh}. Name a textured OBJ as the second argument.")
    shots = [camera for fov in FOVS for camera in cameras(2, fov)]
    poses = [(camera.fov, np.linalg.inv(world_to_camera(camera)).tolist()) for camera in shots]
    loop = [sys.argv[1], str(HERE / "pyrender_loop.py"), str(mesh)]
    results = {"pyrender": json.loads(subprocess.check_output(loop, input=json.dumps(poses), text=True))}
    results |= {f"judge3d {protocol}": time_judge3d(mesh, protocol, shots) for protocol in PROTOCOLS}
    # Equal brightness under t3bench shows that both drew the same frames.
    for name, result in results.items():
        ratio = results["pyrender"]["seconds"] / result["seconds"]
        print(f"{name:18}{result['seconds']:7.1f} s {ratio:6.1f}x   mean brightness {result['brightness']:.3f}")


if __name__ == "__main__":
    main()
