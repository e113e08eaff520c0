"""The gradient estimator, with the tuned path on and off, against Captum and the machine's rate.

    python -m benchmarks.speed > benchmarks/speed.json

It takes about 5 minutes on two quiet cores, after fidelity.py. Every ratio is between timings of
this one run.
"""

import json
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from statistics import median

import numpy as np
import torch
from captum.attr import ShapleyValueSampling
from torch import Tensor

from benchmarks.fidelity import SIZES, both_estimates
from benchmarks.games import BERT, Played, implicit_game, timed
from stereoviz.attribution import gradient
from stereoviz.features.heads.curves import METRICS
from stereoviz.features.heads.game import HeadGame
from stereoviz.models import gates, kernels
from stereoviz.runs.specs import DEFAULT_SEED
from stereoviz.stats.bootstrap import RESAMPLES, percentile_estimate
from stereoviz.stats.intervals import Estimate

ROUNDS, DRAWS = 5, 12
PROBABILITY = METRICS.index("probability")
_PERTURBATIONS_PER_BATCH = 24  # about 900 tokens, the size that suits our own passes too


@cache
def played() -> Played:
    return implicit_game(BERT, SIZES[BERT].texts)


def captum_seconds() -> float:
    """Of one permutation of every text, in full batches with no padding."""
    model, board, heads = played().model, played().board, played().model.shape.size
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
    return timed(attribute)[1]


def draw(mixed: bool, number: int) -> tuple[np.ndarray, float]:
    """One round's contributions, and the seconds of one sample of every text."""
    game = HeadGame(played().model, played().board, mixed)
    draws = range(number * DRAWS, (number + 1) * DRAWS)
    gains, seconds = timed(
        partial(gradient.contributions, game, played().board.texts, draws, DEFAULT_SEED)
    )
    return gains[:, :, PROBABILITY], seconds / DRAWS


def best_rate(dtype: torch.dtype) -> float:
    """Operations a second: the best of several shapes, through either library."""
    rates = []
    for tokens, inputs, outputs in ((256, 768, 3072), (1024, 768, 3072), (1024, 3072, 768)):
        x, weight = (torch.randn(rows, inputs).to(dtype) for rows in (tokens, outputs))
        routes = [partial(torch.nn.functional.linear, x, weight)]
        if kernels.trial(dtype).onednn:
            routes.append(partial(kernels.product, x, kernels.packed(weight)))
        seconds = min(timed(route)[1] for route in routes for _ in range(20))
        rates.append(2 * x.numel() * outputs / seconds)
    return max(rates)


def variance_terms(gains: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """One for each sample. Their mean is a pair's variance, summed over the heads.

    Captum shares a permutation among all texts. Counting pairs as independent leaves out whatever
    variance that adds.
    """
    sums = np.array([gains[pairs == pair].sum(axis=0) for pair in np.unique(pairs)])
    squares = ((sums - sums.mean(axis=1, keepdims=True)) ** 2).sum(axis=2).mean(axis=0)
    return squares.astype(float) * len(squares) / (len(squares) - 1)


def variance_ratio() -> Estimate:
    """Of a permutation over a gradient sample. Our permutations have Captum's distribution."""
    random, variances = np.random.default_rng(DEFAULT_SEED), []
    for gains in both_estimates(played(), SIZES[BERT]):
        terms = variance_terms(gains[:, :, PROBABILITY], played().board.pairs)
        resampled = random.choice(terms, (RESAMPLES, len(terms))).mean(axis=1)
        variances.append(np.append(terms.mean(), resampled))
    return percentile_estimate(variances[1] / variances[0])


def _switch_off() -> None:
    os.environ["STEREOVIZ_KERNELS"] = "stock"


def main() -> None:
    ratio, ref, board = variance_ratio(), played().model.ref, played().board
    # The tuned path also sets the allocator, so the untuned one needs a process of its own.
    with ProcessPoolExecutor(1, get_context("spawn"), _switch_off) as untuned:
        ways: dict[str, Callable[[int], tuple[np.ndarray, float]]] = {
            "untuned": lambda number: untuned.submit(draw, False, number).result(),
            "float32": partial(draw, False),
            "bfloat16": partial(draw, True),
        }
        # They take turns, after a round that warms them up.
        rounds = [{name: way(n) for name, way in ways.items()} for n in range(1 + ROUNDS)][1:]
        captum = untuned.submit(captum_seconds).result()
    seconds = {name: median(found[name][1] for found in rounds) for name in ways}
    gains = {name: np.concatenate([found[name][0] for found in rounds], axis=1) for name in ways}
    values = {name: drawn.mean(axis=(0, 1), dtype=float) for name, drawn in gains.items()}
    noise = {name: variance_terms(drawn, board.pairs).mean() for name, drawn in gains.items()}
    # Forward and backward each multiply by every weight once, and the last layer's feed-forward
    # part and output projection see one token only.
    weights = ref.layer_weights * (ref.shape.layers - 1) + 3 * ref.width**2
    report: dict[str, object] = {
        "threads": torch.get_num_threads(),
        "captum_seconds": captum,
        "variance_ratio": ratio,
    }
    for name in ways:
        best = best_rate(torch.bfloat16 if name == "bfloat16" else torch.float32)
        tokens_per_second = board.lengths.sum() / seconds[name]
        faster = captum / seconds[name] * noise["untuned"] / noise[name]
        report[name] = {
            "tokens_per_second": tokens_per_second,
            "times_the_untuned_speed": seconds["untuned"] / seconds[name],
            "speed_up_over_captum": [faster * end for end in ratio],
            "largest_difference_in_a_value": np.abs(values[name] - values["untuned"]).max(),
            "pearson_with_untuned": np.corrcoef(values[name], values["untuned"])[0, 1],
            "best_gflops": best / 1e9,
            "share_of_the_best_rate": 4 * weights * tokens_per_second / best,
        }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
