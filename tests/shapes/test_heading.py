"""Turning a shape to a heading that depends only on the shape."""

import tracemalloc

import numpy as np
import pytest

from judge3d.core.geometry import Mesh, Part
from judge3d.shapes import heading


def test_a_large_mesh_gets_the_same_heading_in_pieces_and_in_little_memory(monkeypatch):
    random = np.random.default_rng(0)
    parts = [
        Part(random.random((200, 3)) * extents, random.integers(0, 200, (20_000, 3)))
        for extents in ((3, 1, 1), (-1, 2, 1))
    ]

    def turned_with_peak():
        tracemalloc.start()
        try:
            return heading.squared_up(Mesh(parts)).parts[0].vertices, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    whole, whole_peak = turned_with_peak()
    monkeypatch.setattr(heading, "_FACES_PER_PIECE", 1500)
    in_pieces, peak = turned_with_peak()
    assert whole != pytest.approx(parts[0].vertices, abs=0.01)
    assert in_pieces == pytest.approx(whole, abs=1e-9)
    assert peak < whole_peak / 10
