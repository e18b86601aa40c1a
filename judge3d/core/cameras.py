"""The icosphere of viewpoints, its cameras, and smoothing over its graph."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import networkx as nx
import numpy as np
from trimesh.creation import icosphere

from judge3d.core.geometry import Camera, Floats

DISTANCE = 2.2
NEAR = 0.05
SMOOTHING_ROUNDS = 3
_TURNTABLE_FOV = 35.0
_TURNTABLE_ELEVATION = math.radians(18)


@cache
def view_graph(level: int) -> nx.Graph:
    """Nodes are views in trimesh's order, each with its camera `position`; edges join neighbours."""
    sphere = icosphere(subdivisions=level, radius=DISTANCE)
    graph = nx.Graph()
    # Rounded, and without negative zeros, because positions go into cache keys.
    positions = (np.round(sphere.vertices, 9) + 0.0).tolist()
    graph.add_nodes_from((view, {"position": tuple(position)}) for view, position in enumerate(positions))
    graph.add_edges_from(sphere.edges.tolist())
    return graph


@lru_cache(maxsize=64, typed=True)
def cameras(level: int, fov: float) -> tuple[Camera, ...]:
    return tuple(Camera(position, fov) for _, position in view_graph(level).nodes(data="position"))


def caption_cameras(count: int) -> list[Camera]:
    """The 12 level-0 views at 60 degrees, or the `count` of them nearest to a little above eye level."""
    views = cameras(0, 60.0)
    kept = sorted(views, key=lambda camera: abs(camera.position[2] / DISTANCE - 0.35))[:count]
    return [camera for camera in views if camera in kept]


def turntable_cameras(radius: float, count: int) -> list[Camera]:
    """From the side that glTF calls the front, with all of an asset that lies within `radius` in the frame."""
    distance = 1.04 * radius / math.sin(math.radians(_TURNTABLE_FOV) / 2)
    ring, height = distance * math.cos(_TURNTABLE_ELEVATION), distance * math.sin(_TURNTABLE_ELEVATION)
    angles = (math.tau * step / count for step in range(count))
    return [Camera((ring * math.sin(angle), -ring * math.cos(angle), height), _TURNTABLE_FOV) for angle in angles]


def world_to_camera(camera: Camera) -> Floats:
    """(4, 4). The first three rows are the image's right, its up, and the direction back to the camera."""
    position = np.array(camera.position)
    back = position / np.linalg.norm(position)
    right = np.cross((0, 1, 0) if abs(back[2]) >= 0.99 else (0, 0, 1), back)
    right /= np.linalg.norm(right)
    view = np.eye(4)
    view[:3, :3] = right, np.cross(back, right), back
    view[:3, 3] = -view[:3, :3] @ position
    return view


def world_to_clip(camera: Camera) -> Floats:
    """The (4, 4) OpenGL view and projection matrix, with the far plane at infinity."""
    focal = 1 / np.tan(np.radians(camera.fov) / 2)
    projection = np.array([[focal, 0, 0, 0], [0, focal, 0, 0], [0, 0, -1, -2 * NEAR], [0, 0, -1, 0]])
    return np.asarray(projection @ world_to_camera(camera))


@cache
def _neighbourhood_mean(graph: nx.Graph) -> Floats:
    neighbourhood = nx.to_numpy_array(graph) + np.eye(len(graph))
    return np.asarray(neighbourhood / neighbourhood.sum(axis=1, keepdims=True))


def smooth(scores: Floats | Sequence[float], graph: nx.Graph, rounds: int = SMOOTHING_ROUNDS) -> Floats:
    """T3Bench's regional convolution, which keeps one lucky view from carrying an asset.

    `scores` has shape (views,), in the order of the graph's nodes.
    """
    smoothed = np.asarray(scores, dtype=np.float64)
    for _ in range(rounds):
        smoothed = _neighbourhood_mean(graph) @ smoothed
    return smoothed
