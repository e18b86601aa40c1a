from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge3d.core.cameras import cameras, caption_cameras, smooth, view_graph, world_to_camera, world_to_clip
from judge3d.core.geometry import Camera


def test_icosphere_levels():
    assert Counter(degree for _, degree in view_graph(0).degree) == {5: 12}
    assert Counter(degree for _, degree in view_graph(2).degree) == {5: 12, 6: 150}
    assert np.allclose([np.linalg.norm(camera.position) for camera in cameras(2, 60)], 2.2)
    assert tuple(caption_cameras(12)) == cameras(0, 60)


def test_fewer_caption_views_never_look_from_below():
    heights = [camera.position[2] for camera in caption_cameras(6)]
    assert len(heights) == 6
    assert min(heights) >= 0


def test_smoothing_updates_all_views_at_once():
    # [0, 0, 6] -> [0, 2, 3] -> [1, 5/3, 5/2] -> [4/3, 31/18, 25/12]
    assert smooth([0, 0, 6], nx.path_graph(3)) == pytest.approx([4 / 3, 31 / 18, 25 / 12])


def test_a_good_region_beats_one_lucky_view():
    graph = view_graph(2)
    lucky = np.zeros(162)
    lucky[40] = 5
    region = np.zeros(162)
    region[list(nx.ego_graph(graph, 40, radius=2))] = 1
    assert smooth(region, graph).max() > smooth(lucky, graph).max()


@given(st.lists(st.floats(-5, 5), min_size=12, max_size=12))
def test_smoothing_stays_within_its_input(scores):
    smoothed = smooth(scores, view_graph(0))
    assert min(scores) - 1e-9 <= smoothed.min() <= smoothed.max() <= max(scores) + 1e-9


@given(st.sampled_from(cameras(2, 45)))
def test_cameras_look_at_the_origin_without_mirroring(camera):
    assert (world_to_clip(camera) @ [0, 0, 0, 1])[:2] == pytest.approx([0, 0], abs=1e-9)
    assert np.linalg.det(world_to_camera(camera)) == pytest.approx(1)


@pytest.mark.parametrize(("position", "up"), [((2.2, 0, 0), [0, 0, 1]), ((0, 0, 2.2), [0, 1, 0])])
def test_image_up(position, up):
    assert world_to_camera(Camera(position, 60))[1, :3] == pytest.approx(up)
