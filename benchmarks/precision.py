"""What sampling in bfloat16 saves and changes on BERT-base, from the same coalitions.

    python -m benchmarks.precision > benchmarks/precision.json

It takes about a minute on two quiet cores.
"""

import json
from functools import partial

import numpy as np

from benchmarks.fidelity import SIZES
from benchmarks.games import BERT, implicit_game, timed
from stereoviz.probing import gradient
from stereoviz.probing.head_game import HeadGame
from stereoviz.runs.head_values import METRICS, spearman
from stereoviz.runs.specs import DEFAULT_SEED

DRAWS = 24


def main() -> None:
    played = implicit_game(BERT, SIZES[BERT].texts)
    gains, seconds = [], []
    for game in (played.game, HeadGame(played.model, played.board, mixed_precision=True)):
        sample = partial(gradient.contributions, game, played.board.texts, seed=DEFAULT_SEED)
        sample(range(1))  # warms up
        drawn, taken = timed(partial(sample, range(DRAWS)))
        gains.append(drawn[:, :, METRICS.index("probability")].astype(float))
        seconds.append(taken)
    full, mixed = (drawn.mean(axis=(0, 1)) for drawn in gains)
    variances = [drawn.var(axis=1).sum() for drawn in gains]
    report = {
        "speed_up": seconds[0] / seconds[1],
        "variance_ratio": variances[1] / variances[0],
        "pearson": np.corrcoef(full, mixed)[0, 1],
        "spearman": spearman(full, mixed),
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
