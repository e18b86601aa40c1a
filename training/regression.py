"""Ridge regression and logistic regression. Each returns the weights, and then the constant."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from judge3d.core.geometry import Floats


class Ridge:
    """A least-squares problem, to which targets for values and for differences are added."""

    def __init__(self, width: int) -> None:
        self._gram = np.zeros((width + 1, width + 1))
        self._moment = np.zeros(width + 1)

    def add_values(self, features: Floats, targets: Floats, weights: Floats | float) -> None:
        self._add(features, 1.0, targets, weights)

    def add_differences(self, differences: Floats, targets: Floats | float, weights: Floats | float) -> None:
        self._add(differences, 0.0, targets, weights)

    def _add(self, features: Floats, constant: float, targets: Floats | float, weights: Floats | float) -> None:
        roots = np.broadcast_to(np.sqrt(weights), len(features))
        rows = np.column_stack([features, np.full(len(features), constant)]) * roots[:, None]
        self._gram += rows.T @ rows
        self._moment += rows.T @ (roots * targets)

    def solve(self, penalty: Floats | float, prior: Floats | float = 0.0) -> Floats:
        """Return the solution whose weights are drawn towards `prior`. The constant is free."""
        width = len(self._moment) - 1
        penalties = np.append(np.broadcast_to(penalty, width), 0)
        priors = np.append(np.broadcast_to(prior, width), 0)
        return np.linalg.solve(self._gram + np.diag(penalties), self._moment + penalties * priors)


def logistic(features: Floats, labels: Floats, weights: Floats, penalty: Floats | float) -> Floats:
    """Return the weights of the log odds that a label is 1."""
    # Scaling each feature by its penalty makes the problem well conditioned.
    scales = np.append(np.broadcast_to(penalty, features.shape[1]) ** -0.5, 1)
    rows = (np.column_stack([features, np.ones(len(features))]) * scales).astype("f4")

    def loss_and_gradient(head: Floats) -> tuple[float, Floats]:
        odds = (rows @ head.astype("f4")).astype(float)
        penalised = np.append(head[:-1], 0)
        loss = weights @ (np.logaddexp(0, odds) - labels * odds) + penalised @ penalised / 2
        return loss, (weights * (expit(odds) - labels)).astype("f4") @ rows + penalised

    return minimize(loss_and_gradient, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x * scales
