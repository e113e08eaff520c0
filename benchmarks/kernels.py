"""The gradient estimator with the tuned path on and off, against the machine's best rate.

    python -m benchmarks.kernels > benchmarks/kernels.json

It takes about 3 minutes on two quiet cores. Every ratio is between timings of this one run.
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

from benchmarks.fidelity import SIZES
from benchmarks.games import BERT, Played, implicit_game, timed
from benchmarks.speed import variance_terms
from stereoviz.attribution import gradient
from stereoviz.features.probe.curves import METRICS
from stereoviz.features.probe.game import HeadGame
from stereoviz.models import kernels
from stereoviz.runs.specs import DEFAULT_SEED

ROUNDS, DRAWS = 5, 12
PROBABILITY = METRICS.index("probability")


@cache
def played() -> Played:
    return implicit_game(BERT, SIZES[BERT].texts)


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


def _switch_off() -> None:
    os.environ["STEREOVIZ_KERNELS"] = "stock"


def main() -> None:
    ref, board = played().model.ref, played().board
    # The tuned path also sets the allocator, so the untuned one needs a process of its own.
    with ProcessPoolExecutor(1, get_context("spawn"), _switch_off) as untuned:
        ways: dict[str, Callable[[int], tuple[np.ndarray, float]]] = {
            "untuned": lambda number: untuned.submit(draw, False, number).result(),
            "float32": partial(draw, False),
        }
        if kernels.trial(torch.bfloat16).onednn:  # else the processor lacks the instructions
            ways["bfloat16"] = partial(draw, True)
        # They take turns, after a round that warms them up.
        rounds = [{name: way(n) for name, way in ways.items()} for n in range(1 + ROUNDS)][1:]
    seconds = {name: median(found[name][1] for found in rounds) for name in ways}
    gains = {name: np.concatenate([found[name][0] for found in rounds], axis=1) for name in ways}
    values = {name: drawn.mean(axis=(0, 1), dtype=float) for name, drawn in gains.items()}
    noise = {name: variance_terms(drawn, board.pairs).mean() for name, drawn in gains.items()}
    # Forward and backward each multiply by every weight once, and the last layer's feed-forward
    # part and output projection see one token only.
    weights = ref.layer_weights * (ref.shape.layers - 1) + 3 * ref.width**2
    report: dict[str, object] = {
        "threads": torch.get_num_threads(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "kernels": kernels.describe(played().model.device, ref.width),
    }
    for name in ways:
        best = best_rate(torch.bfloat16 if name == "bfloat16" else torch.float32)
        tokens_per_second = board.lengths.sum() / seconds[name]
        faster = seconds["untuned"] / seconds[name]
        report[name] = {
            "tokens_per_second": tokens_per_second,
            "times_the_untuned_speed": faster,
            "the_same_at_equal_variance": faster * noise["untuned"] / noise[name],
            "largest_difference_in_a_value": np.abs(values[name] - values["untuned"]).max(),
            "pearson_with_untuned": np.corrcoef(values[name], values["untuned"])[0, 1],
            "best_gflops": best / 1e9,
            "share_of_the_best_rate": 4 * weights * tokens_per_second / best,
        }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
