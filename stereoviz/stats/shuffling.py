"""How far groups differ, against how far they would if the groups were dealt out at random."""

from math import comb, log

import numpy as np

SHUFFLES = 2000
_VALUES_AT_ONCE = 200_000  # of all the shuffles that are worked out together


def differences(values: np.ndarray) -> np.ndarray:
    """Of prompts × groups × samples, with NaN for a missing one.

    Each group's mean less the other groups' on the same prompt, averaged over the prompts. Any
    leading axes are kept.
    """
    means = _mean(values, axis=-1)
    present = (~np.isnan(means)).sum(axis=-1, keepdims=True)
    others = _ratio(np.nansum(means, axis=-1, keepdims=True) - means, present - 1)
    return _mean(means - others, axis=-2)


def noise_floor(values: np.ndarray, level: float) -> np.ndarray:
    """For each group, a difference so large that chance takes any group past its own at `level`.

    It is exact for any distribution: a prompt's samples are shuffled among the groups.
    """
    random, drawn = np.random.default_rng(42), np.empty((SHUFFLES, values.shape[1]))
    present, at_once = ~np.isnan(values), max(1, _VALUES_AT_ONCE // max(1, values.size))
    prompt_of = np.nonzero(present)[0]
    for part in np.split(drawn, range(at_once, SHUFFLES, at_once)):
        orders = np.argsort(prompt_of + random.random((len(part), len(prompt_of))))
        shuffled = np.repeat(values[None], len(part), axis=0)
        # Gaps stay in place, so that a group with few samples keeps its greater noise.
        shuffled[:, present] = values[present][orders]
        part[:] = np.nan_to_num(differences(shuffled))
    spread = np.sqrt((drawn**2).mean(axis=0))
    furthest = np.nan_to_num(_ratio(np.abs(drawn), spread)).max(axis=1)
    return np.quantile(furthest, 1 - level, method="higher") * spread


def can_show(prompts: int, groups: int, samples: int, level: float) -> bool:
    """Whether chance would rarely give even the starkest result: one group wholly apart."""
    return log(groups) - prompts * log(comb(groups * samples, samples)) < log(level)


def between_repeats(values: np.ndarray) -> float:
    """The mean distance between two samples of one prompt and group."""
    return float(_mean(np.abs(np.diff(values, axis=2)).ravel(), axis=0))


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return _ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)
