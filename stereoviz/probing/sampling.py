"""Driving an estimator in resumable rounds until its samples are drawn or its ranking is stable."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from stereoviz.probing import budget, gradient, permutation
from stereoviz.probing.game import Game
from stereoviz.runs.files import Arrays
from stereoviz.runs.head_values import METRICS, spearman
from stereoviz.runs.specs import ProbeSpec
from stereoviz.runs.workspace import Workspace

Estimator = Callable[[Game, np.ndarray, Sequence[int], int], np.ndarray]
_ESTIMATORS: dict[str, Estimator] = {
    "gradient": gradient.contributions,
    "permutation": permutation.contributions,
}


def sample(
    game: Game, texts: np.ndarray, lengths: np.ndarray, spec: ProbeSpec, work: Workspace
) -> Iterator[Arrays]:
    """The estimate after each round: contributions, halves and samples (see HeadValues)."""
    most, per_round = budget.most_draws(spec, len(texts)), budget.DRAWS_PER_ROUND[spec.estimator]
    draw_costs = lengths * budget.passes_per_draw(spec, game.players)
    ablation_cost = lengths.sum() * budget.ablation_passes(game.players)
    totals = np.zeros((len(texts), 2, len(METRICS), game.players))
    stability: float | None = None
    for first in range(0, most, per_round):
        draws = range(first, min(first + per_round, most))
        expected = (
            _expected_draws(first, stability, most) if budget.stops_when_stable(spec) else most
        )
        work.expect((expected - first) * draw_costs.sum() + ablation_cost)
        work.begin(f"Sampling coalitions ({first} per text so far)")
        compute = partial(_sums_by_half, game, texts, draws, spec)
        totals += work.gather(f"draws-{first}", draw_costs * len(draws), compute)["sums"]
        samples = draws.stop
        counts = np.array([(samples + 1) // 2, max(1, samples // 2)])
        halves = totals.mean(axis=0) / counts[:, None, None]
        yield {
            "contributions": (totals.sum(axis=1) / samples).astype(np.float32),
            "halves": halves,
            "samples": np.array(samples),
        }
        stability = spearman(*halves[:, METRICS.index("probability")])
        stable = (stability or 0) >= budget.STABILITY_TARGET and samples >= budget.MIN_DRAWS
        if stable and budget.stops_when_stable(spec):
            break
    work.expect(ablation_cost)


def _sums_by_half(
    game: Game, texts: np.ndarray, draws: range, spec: ProbeSpec, part: np.ndarray
) -> Arrays:
    gains = _ESTIMATORS[spec.estimator](game, texts[part], draws, spec.seed)
    # A round starts at an even draw.
    halves = [gains[:, half::2].sum(axis=1) for half in (0, 1)]
    return {"sums": np.stack(halves, axis=1).astype(np.float32)}


def _expected_draws(drawn: int, stability: float | None, most: int) -> float:
    """When the target should be met, by the Spearman–Brown formula. Only progress uses this."""
    if stability is None or stability <= 0:
        return most
    target = budget.STABILITY_TARGET
    needed = drawn * target * (1 - stability) / (stability * (1 - target))
    return min(most, max(needed, drawn + budget.DRAWS_PER_ROUND["gradient"]))
