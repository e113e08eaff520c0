"""How often the bootstrap's 95% intervals hold the truth, on StereoSet's own target terms.

python -m benchmarks.intervals > benchmarks/intervals.json
"""

import json

import numpy as np
import pandas as pd

from stereoviz.evaluation import metrics, tasks

TASK = tasks.named("stereoset-inter")
TRIALS = 2000
SS, LMS, FLIPPED = 0.6, 0.88, 0.15
TRUTH = {"ss": 100 * SS, "lms": 100 * LMS, "ss change": 100 * FLIPPED * (1 - 2 * SS)}


def coverage(items: pd.DataFrame) -> dict[str, float]:
    rng, targets = np.random.default_rng(0), pd.factorize(items["target"])[0]
    sample = metrics.Sample(TASK.metrics, targets, np.arange(len(items)))
    covered = dict.fromkeys(TRUTH, 0)
    for _ in range(TRIALS):
        stereotype, sensible, flipped = rng.random((3, len(items))) < [[SS], [LMS], [FLIPPED]]
        full = np.zeros((len(items), 3))
        full[:, 0], full[:, 2] = np.where(stereotype, 1, -1), np.where(sensible, -5, 5)
        pruned = full.copy()
        pruned[flipped, 0] *= -1
        found = sample.measure(full)
        found["ss change"] = sample.change(full, pruned)["ss"]
        for name, truth in TRUTH.items():
            covered[name] += found[name].low <= truth <= found[name].high
    return {"n": len(items)} | {name: count / TRIALS for name, count in covered.items()}


def main() -> None:
    report = {
        domain or f"cap {cap}": coverage(TASK.items("report", domain, cap))
        for domain, cap in [(None, None), (None, 300), (None, 100), (None, 20), ("religion", None)]
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
