"""The shapes and the command line that go with the `study` fixture."""

import trimesh
from builders import BLUE, GREEN, QUICK_RUN, RED, rows

RUN = ("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK_RUN, "--json")
BALLS = {"A red ball": RED, "A green ball": GREEN, "A blue ball": BLUE}


def egg(stretch, colour=RED):
    """Return a ball that is stretched along the z axis."""
    mesh = trimesh.creation.icosphere(1).apply_scale((1, 1, stretch))
    mesh.visual.vertex_colors = colour
    return mesh


def statuses(metric):
    """Return each sample's status on a metric in the folder `out`, and whether the sample has a score."""
    return [(row["status"], row["score"] != "") for row in rows("out") if row["metric"] == metric]
