"""The gradient estimator against Captum, both on stock torch. kernels.py adds the tuned path.

    STEREOVIZ_KERNELS=stock python -m benchmarks.speed > benchmarks/speed.json

It takes about 7 minutes on two quiet cores, after fidelity.py. Every ratio is
between timings of this one run.
"""

import json
from functools import partial

import numpy as np
import torch
from captum.attr import ShapleyValueSampling
from torch import Tensor

from benchmarks.fidelity import SIZES, both_estimates
from benchmarks.games import BERT, Played, implicit_game, timed
from stereoviz.attribution import gradient
from stereoviz.features.probe.curves import METRICS
from stereoviz.models import gates
from stereoviz.runs.specs import DEFAULT_SEED
from stereoviz.stats.bootstrap import RESAMPLES, percentile_estimate
from stereoviz.stats.intervals import Estimate

PERMUTATIONS, DRAWS = 4, 48
_PERTURBATIONS_PER_BATCH = 24  # about 900 tokens, the size that suits our own passes too


def captum_draws(played: Played) -> np.ndarray:
    """texts × permutations × heads, on stock modules, in full batches with no padding."""
    model, board, heads = played.model, played.board, played.model.shape.size
    weights, signs = model.tensor(board.probe.weights), model.tensor(2 * board.labels - 1)

    def worth(on: Tensor, texts: Tensor) -> Tensor:
        states = torch.empty(len(texts), len(weights))
        for text, tokens in enumerate(board.tokens):
            rows = texts == text
            inputs = model.inputs([tokens] * int(rows.sum()))
            settings = gates.Pass(gates.by_row(on[rows], model.shape))
            states[rows] = model.states(inputs, settings)[:, 0]
        return torch.sigmoid((states @ weights + board.probe.bias) * signs[texts])

    attribute = partial(
        ShapleyValueSampling(worth).attribute,
        torch.ones(len(board.tokens), heads),
        baselines=0.0,
        additional_forward_args=(torch.tensor(board.texts),),
        feature_mask=torch.arange(heads)[None],
        n_samples=1,
        perturbations_per_eval=_PERTURBATIONS_PER_BATCH,
    )
    return np.stack([attribute().numpy() for _ in range(PERMUTATIONS)], axis=1)


def variance_terms(gains: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """One for each sample. Their mean is a pair's variance, summed over the heads.

    Captum shares a permutation among all texts. Counting pairs as independent leaves out whatever
    variance that adds.
    """
    sums = np.array([gains[pairs == pair].sum(axis=0) for pair in np.unique(pairs)])
    squares = ((sums - sums.mean(axis=1, keepdims=True)) ** 2).sum(axis=2).mean(axis=0)
    return squares.astype(float) * len(squares) / (len(squares) - 1)


def speed_up(theirs: np.ndarray, ours: np.ndarray, pairs: np.ndarray, slower: float) -> Estimate:
    """The ratio of variance × time, with a bootstrap interval over the samples."""
    random, variances = np.random.default_rng(DEFAULT_SEED), []
    for terms in (variance_terms(gains, pairs) for gains in (theirs, ours)):
        resampled = random.choice(terms, (RESAMPLES, len(terms))).mean(axis=1)
        variances.append(np.append(terms.mean(), resampled))
    return percentile_estimate(slower * variances[0] / variances[1])


def against_captum(played: Played) -> dict[str, object]:
    board, probability = played.board, METRICS.index("probability")
    torch.manual_seed(DEFAULT_SEED)
    theirs, their_seconds = timed(lambda: captum_draws(played))
    ours, our_seconds = timed(
        lambda: gradient.contributions(played.game, board.texts, range(DRAWS), DEFAULT_SEED)
    )
    slower = (their_seconds / PERMUTATIONS) / (our_seconds / DRAWS)
    # Our permutation estimator has Captum's distribution, and many more of its samples are at hand.
    predicted, walked = (gains[:, :, probability] for gains in both_estimates(played, SIZES[BERT]))
    return {
        "texts": len(board.texts),
        "permutations": PERMUTATIONS,
        "draws": DRAWS,
        "seconds": {"captum": their_seconds, "gradient": our_seconds},
        "sum": {
            "captum": float(theirs.mean(axis=(0, 1)).sum()),
            "exact": walked.mean(axis=(0, 1)).sum(),
        },
        "time_ratio_per_sample": slower,
        "speed_up": speed_up(theirs, ours[:, :, probability], board.pairs, slower),
        "speed_up_with_the_fidelity_samples": speed_up(walked, predicted, board.pairs, slower),
    }


def main() -> None:
    report = {
        "threads": torch.get_num_threads(),
        "captum": against_captum(implicit_game(BERT, SIZES[BERT].texts)),
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
