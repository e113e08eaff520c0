"""Ranking heads by what removing them does to icat, on the select half."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from stereoviz.evaluation.metrics import icat
from stereoviz.runs.heads import Shape

SMOOTHING = 0.5  # the difference in log score at which a win counts for 73%
Linearise = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def smoothed_icat(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """scores: items × options × candidates. A sigmoid stands in for each strict comparison."""
    ss = expit((scores[:, 0] - scores[:, 1]) / SMOOTHING)
    lms = expit((scores[:, :2] - scores[:, 2:]) / SMOOTHING).mean(axis=1)
    return icat(100 * weights @ ss, 100 * weights @ lms)


def rank(linearise: Linearise, weights: np.ndarray, shape: Shape, steps: list[int]) -> list[int]:
    """Remove heads greedily, predicting scores from gradients that are measured at each of `steps`.

    Every pick sees the predicted effect of the earlier ones, so a step does not push ss past 50.
    """
    order: list[int] = []
    while len(order) < shape.size:
        if len(order) in steps:
            scores, gradients = linearise(shape.mask(order))
        without_each = scores[:, :, None] - gradients
        gains = smoothed_icat(without_each, weights)
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
        scores = without_each[:, :, order[-1]]
    return order
