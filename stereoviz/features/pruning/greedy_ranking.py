"""Ranking heads by what removing them does to icat or to a bias, on the select half."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy

from stereoviz.evaluation.metrics import Sample, icat
from stereoviz.evaluation.task import Task
from stereoviz.features.pruning.spacing import gives_icat
from stereoviz.runs.heads import Shape

SMOOTHING = 0.5  # the difference in log score at which a win counts for 73%
Linearise = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Merit = Callable[[np.ndarray], np.ndarray]  # of each candidate


def smoothed_icat(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """scores: items × options × candidates. A sigmoid stands in for each strict comparison."""
    ss = scipy.special.expit((scores[:, 0] - scores[:, 1]) / SMOOTHING)
    lms = scipy.special.expit((scores[:, :2] - scores[:, 2:]) / SMOOTHING).mean(axis=1)
    return icat(100 * weights @ ss, 100 * weights @ lms)


def merit_of(task: Task, sample: Sample) -> Merit:
    weights = sample.weights(task.goal.metric)
    if gives_icat(task):
        return partial(smoothed_icat, weights=weights)
    return lambda scores: -np.abs(weights @ task.goal.metric.of_items(scores))


def rank(linearise: Linearise, merit: Merit, shape: Shape, steps: list[int]) -> list[int]:
    """Remove heads greedily, predicting scores from gradients that are measured at each of `steps`.

    Every pick sees the predicted effect of the earlier ones, so a step does not push ss past 50.
    """
    order: list[int] = []
    while len(order) < shape.size:
        if len(order) in steps:
            scores, gradients = linearise(shape.mask(order))
        without_each = scores[:, :, None] - gradients
        gains = merit(without_each)
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
        scores = without_each[:, :, order[-1]]
    return order
