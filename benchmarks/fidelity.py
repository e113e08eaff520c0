"""How well the gradient estimator agrees with unbiased permutation sampling on the same game.

    python benchmarks/fidelity.py > benchmarks/fidelity.json

Both estimates are ordinary runs, so an interrupted benchmark resumes.
"""

import json

import numpy as np

from stereoviz import api
from stereoviz.cli.output import progress
from stereoviz.runs.head_values import METRICS, spearman
from stereoviz.runs.specs import Estimator, ProbeSpec

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = 48
SAMPLES: dict[Estimator, int] = {"gradient": 128, "permutation": 24}


def main() -> None:
    results = {}
    for estimator, samples in SAMPLES.items():
        spec = ProbeSpec(
            model=MODEL, data="implicit", estimator=estimator, samples=samples, max_texts=TEXTS
        )
        with progress() as watcher:
            results[estimator] = api.probe_result(api.compute(spec, watcher).run)
    reference = results["permutation"]
    report: dict[str, object] = {
        "commands": [result.run.manifest.command for result in results.values()],
        "texts": reference.texts,
    }
    for metric in METRICS:
        values = {name: result.values(metric) for name, result in results.items()}
        means = [estimate.mean for estimate in values.values()]
        report[metric] = {
            "spearman": spearman(*means),
            "pearson": np.corrcoef(means)[0, 1],
            "stability": {name: estimate.stability for name, estimate in values.items()},
            "sum": {name: estimate.mean.sum() for name, estimate in values.items()},
            "full_less_empty": reference.value_full(metric) - reference.value_empty(metric),
        }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
