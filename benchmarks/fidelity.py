"""How well the gradient estimator agrees with unbiased permutation sampling on the same game.

    python -m benchmarks.fidelity > benchmarks/fidelity.json

It takes about an hour on one core. Draws are kept in the data folder, so it resumes.
"""

import json
from typing import NamedTuple

import numpy as np

from benchmarks.games import BERT, MINILM, implicit_game, stored_draws
from stereoviz.probing import gradient
from stereoviz.probing.head_game import HeadGame
from stereoviz.runs.head_values import METRICS, spearman
from stereoviz.runs.specs import DEFAULT_SEED


class Size(NamedTuple):
    texts: int
    gradient: int
    permutation: int


SIZES = {
    BERT: Size(texts=8, gradient=320, permutation=40),
    "google-t5/t5-small": Size(texts=16, gradient=256, permutation=24),
    MINILM: Size(texts=16, gradient=256, permutation=24),
}


def reliability(sampled: np.ndarray) -> float:
    """The share of an estimate's variance across heads that is not sampling noise."""
    noise = sampled.var(axis=0, ddof=1).mean() / len(sampled)
    return float(1 - noise / sampled.mean(axis=0).var(ddof=1))


def agreement(ours: np.ndarray, exact: np.ndarray) -> dict[str, object]:
    means = ours.mean(axis=0), exact.mean(axis=0)
    pearson = np.corrcoef(means)[0, 1]
    return {
        "pearson": pearson,
        "corrected_pearson": pearson / np.sqrt(reliability(ours) * reliability(exact)),
        "spearman": spearman(*means),
        "reliability": {"gradient": reliability(ours), "permutation": reliability(exact)},
        "sum": {"gradient": means[0].sum(), "exact": means[1].sum()},
    }


def mixed_precision() -> dict[str, object]:
    """MiniLM's values from the same coalitions in bfloat16 and in float32."""
    played = implicit_game(MINILM, SIZES[MINILM].texts)
    values = [
        gradient.contributions(game, played.board.texts, range(16), DEFAULT_SEED).mean(axis=(0, 1))
        for game in (played.game, HeadGame(played.model, played.board, mixed_precision=True))
    ]
    full, mixed = (by_metric[METRICS.index("probability")] for by_metric in values)
    return {"pearson": np.corrcoef(full, mixed)[0, 1], "spearman": spearman(full, mixed)}


def main() -> None:
    report = {}
    for model, size in SIZES.items():
        played = implicit_game(model, size.texts)
        exact = stored_draws(played, "permutation", size.permutation, step=2)
        ours = stored_draws(played, "gradient", size.gradient, step=16)
        report[model] = {"probe": played.run, **size._asdict()} | {
            metric: agreement(ours[:, which], exact[:, which])
            for which, metric in enumerate(METRICS)
        }
    print(json.dumps(report | {"bfloat16": mixed_precision()}, indent=1))


if __name__ == "__main__":
    main()
