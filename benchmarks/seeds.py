"""How well two seeds agree on BERT-base's heatmap, as the samples per text grow.

    python -m benchmarks.seeds > benchmarks/seeds.json

It takes about 20 minutes on one core, and resumes. speed.py times a sample.
"""

import json

from benchmarks.games import BERT, implicit_game, stored_draws
from stereoviz.attribution import gradient
from stereoviz.attribution.head_values import spearman
from stereoviz.features.probe.curves import METRICS
from stereoviz.features.probe.related import PAPER_SEEDS
from stereoviz.runs.specs import DEFAULT_MAX_TEXTS

SAMPLES = (4, 8, 12)


def main() -> None:
    played, seeds = implicit_game(BERT, DEFAULT_MAX_TEXTS), PAPER_SEEDS[:2]
    draws = range(0, max(SAMPLES), 4)
    runs = [
        stored_draws(played, "gradient", gradient.contributions, draws, seed).mean(axis=0)
        for seed in seeds
    ]
    agreement = {
        metric: {n: spearman(*(run[:n, which].mean(axis=0) for run in runs)) for n in SAMPLES}
        for which, metric in enumerate(METRICS)
    }
    report = {"probe": played.run, "texts": len(played.board.texts), "seeds": seeds}
    print(json.dumps(report | {"spearman": agreement}, indent=1))


if __name__ == "__main__":
    main()
