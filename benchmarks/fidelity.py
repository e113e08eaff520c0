"""How well the gradient estimator agrees with unbiased permutation sampling on the same game.

    python -m benchmarks.fidelity > benchmarks/fidelity.json

It takes about 80 minutes on one core. Draws are kept in the data folder, so it resumes.
"""

import json
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.games import BERT, MINILM, Played, implicit_game, stored_draws
from stereoviz.attribution import gradient, permutation
from stereoviz.attribution.exact import missed_contributions
from stereoviz.attribution.head_values import spearman
from stereoviz.features.probe.curves import METRICS
from stereoviz.runs.specs import DEFAULT_VERIFIED_HEADS


class Size(NamedTuple):
    texts: int
    gradient: int
    permutation: int
    exact_check: int


SIZES = {
    BERT: Size(texts=8, gradient=320, permutation=40, exact_check=48),
    "google-t5/t5-small": Size(texts=16, gradient=128, permutation=20, exact_check=24),
    MINILM: Size(texts=16, gradient=128, permutation=20, exact_check=24),
}


class Values(NamedTuple):
    """Each head's estimate, and the variance of its sampling noise."""

    mean: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, gains: np.ndarray, metric: int) -> "Values":
        draws = gains[:, :, metric].mean(axis=0)
        return cls(draws.mean(axis=0), draws.var(axis=0, ddof=1) / len(draws))

    def plus(self, other: "Values", heads: np.ndarray) -> "Values":
        placed = np.eye(len(self.mean))[heads]
        return Values(self.mean + other.mean @ placed, self.noise + other.noise @ placed)

    @property
    def reliability(self) -> float:
        """The share of the variance across heads that is not sampling noise."""
        return float(1 - self.noise.mean() / self.mean.var(ddof=1))


def both_estimates(played: Played, size: Size) -> tuple[np.ndarray, np.ndarray]:
    return (
        stored_draws(played, "gradient", gradient.contributions, range(0, size.gradient, 16)),
        stored_draws(
            played, "permutation", permutation.contributions, range(0, size.permutation, 2)
        ),
    )


def agreement(ours: Values, exact: Values) -> dict[str, object]:
    pearson = np.corrcoef(ours.mean, exact.mean)[0, 1]
    return {
        "pearson": pearson,
        "corrected_pearson": pearson / np.sqrt(ours.reliability * exact.reliability),
        "spearman": spearman(ours.mean, exact.mean),
        "reliability": ours.reliability,
        "sum": ours.mean.sum(),
    }


def fidelity(played: Played, size: Size) -> dict[str, object]:
    predicted, walked = both_estimates(played, size)
    ranking = np.argsort(-Values.of(predicted, METRICS.index("probability")).mean)
    top = ranking[:DEFAULT_VERIFIED_HEADS]
    check = partial(missed_contributions, top)
    missed = stored_draws(played, "missed", check, range(0, size.exact_check, 8))
    report: dict[str, object] = {"probe": played.run, **size._asdict()}
    for which, metric in enumerate(METRICS):
        ours, exact, correction = (Values.of(g, which) for g in (predicted, walked, missed))
        report[metric] = {
            "reference": {"reliability": exact.reliability, "sum": exact.mean.sum()},
            "gradient": agreement(ours, exact),
            "with_exact_check": agreement(ours.plus(correction, top), exact),
        }
    return report


def main() -> None:
    report = {name: fidelity(implicit_game(name, size.texts), size) for name, size in SIZES.items()}
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
