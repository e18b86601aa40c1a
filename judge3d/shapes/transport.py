"""The earth mover's distance."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist

from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats

MOST_EXACT = 4096
_BLUR = 0.01
_MARGINAL_ERROR = 1e-3


def emd(first: Floats, second: Floats, *, exact: bool) -> float:
    """Wasserstein-1 between two sets of any sizes, with uniform weights."""
    import ot  # it imports torch

    costs = cdist(first, second)
    ours, theirs = (np.full(count, 1 / count) for count in costs.shape)
    with warnings.catch_warnings(action="ignore"):  # the plan itself shows whether it was solved
        if exact:
            plan, report = ot.emd(ours, theirs, costs, numItermax=10**9, log=True)
            solved = not report["warning"]
        else:
            blur = _BLUR * (np.median(costs) or costs.mean())
            plan = ot.sinkhorn(ours, theirs, costs, blur, numItermax=5000, stopThr=1e-7)
            solved = np.abs(plan.sum(axis=0) - theirs).sum() + np.abs(plan.sum(axis=1) - ours).sum() < _MARGINAL_ERROR
    if not solved:
        raise Unscorable(f"EMD did not converge; with --emd-points {MOST_EXACT} or fewer it is solved exactly")
    return float(np.vdot(plan, costs))
