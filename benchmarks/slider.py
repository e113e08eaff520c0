"""How far the slider's estimate lies from the exact figure, on BERT's default curve.

    python -m benchmarks.slider > benchmarks/slider.json

It takes about 7 minutes on two cores, and resumes. It times nothing.
"""

import json

import numpy as np

from benchmarks.games import BERT
from stereoviz import api
from stereoviz.features.pruning import estimates
from stereoviz.features.pruning.result import PruneResult
from stereoviz.runs.specs import PruneSpec, ScoreSpec

TASK = "stereoset-inter"
# Every sixth value, over the part of the curve from which a number is recommended.
UNMEASURED_K = range(2, 60, 6)


def main() -> None:
    curve = api.compute(PruneSpec(model=BERT, benchmark=TASK, ranking="icat"))
    assert isinstance(curve, PruneResult)
    stored, rows = curve.curve(), []
    for k in (k + (k in stored) for k in UNMEASURED_K):
        guess = estimates.between(k, stored, curve.report.sample).scores["icat"]
        request = ScoreSpec(model=BERT, benchmark=TASK, split="report", prune=tuple(curve.heads(k)))
        rows.append({"k": k, "exact": api.compute(request).summary()["icat"], **guess._asdict()})
    errors = [abs(row["value"] - row["exact"]) for row in rows]
    report = {
        "median_error": np.median(errors),
        "largest_error": max(errors),
        "within_the_range": sum(row["low"] <= row["exact"] <= row["high"] for row in rows),
        "icat": rows,
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
