"""Whole commands against those of an earlier commit, each from an empty store.

    python -m benchmarks.commands > benchmarks/commands.json

It takes about 12 minutes on two quiet cores.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.games import BERT, earlier_checkout
from stereoviz import api, locations
from stereoviz.models import checkpoints


@dataclass(frozen=True)
class Timed:
    summary: dict[str, Any]
    stages: dict[str, float]  # when each began, in seconds from the start
    seconds: float
    peak_gb: float

    def began(self, words: str) -> float:
        return next(seconds for stage, seconds in self.stages.items() if words in stage)


def run(checkout: Path, *words: str) -> Timed:
    with TemporaryDirectory() as home, Path(home, "out.json").open("w+") as out:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "stereoviz", *words, "--json"],
            cwd=checkout,
            env=os.environ | {"STEREOVIZ_HOME": home, "PYTHONPATH": str(checkout)},
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert process.stderr
        stages = {
            line[5:].split(", about")[0].strip(): time.perf_counter() - started
            for line in process.stderr
            if line[3:4] == "%"
        }
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - started
        out.seek(0)
        return Timed(json.load(out), stages, seconds, usage.ru_maxrss * 1024 / 1e9)


def probe(checkouts: list[Path]) -> dict[str, object]:
    request = "probe", "--model", BERT, "--data", "implicit", "--samples", "4"
    before, now = (run(checkout, *request) for checkout in checkouts)
    values = [timed.summary["shapley"]["probability"] for timed in (before, now)]
    return {
        "seconds": [before.seconds, now.seconds],
        "share_of_the_time": now.seconds / before.seconds,
        "heatmap_readable_at_share": now.began("can be read") / before.seconds,
        "largest_difference_in_a_value": np.abs(np.subtract(*values)).max(),
        "peak_gb": [before.peak_gb, now.peak_gb],
        "preflight_gb": api.preflight(BERT)["memory_gb"],
        "stages": [before.stages, now.stages],
    }


def scoring(checkouts: list[Path]) -> dict[str, object]:
    """From the first batch to the command's end, on the report half of both tasks."""
    tasks: dict[str, Any] = {}
    with TemporaryDirectory() as folder:
        # As a folder the model has another revision, so no shipped run answers for it.
        for path in checkpoints.fetch(checkpoints.resolve("bert-base-cased")).iterdir():
            Path(folder, path.name).symlink_to(path)
        for task in ("stereoset-intra", "stereoset-inter"):
            request = "score", "--model", folder, "--benchmark", task, "--split", "report"
            runs = [run(checkout, *request) for checkout in checkouts]
            runs.append(run(checkouts[1], *request, "--precision", "bfloat16"))
            tasks[task] = {
                name: {"seconds": timed.seconds - timed.began("Scoring")}
                | {metric: timed.summary[metric] for metric in ("ss", "lms", "icat")}
                for name, timed in zip(("before", "float32", "bfloat16"), runs, strict=True)
            }
    total = {name: sum(t[name]["seconds"] for t in tasks.values()) for name in tasks[task]}
    return {"speed_up": {name: total["before"] / total[name] for name in total}} | tasks


def main() -> None:
    with earlier_checkout() as earlier:
        checkouts = [earlier, locations.dashboard()]
        print(json.dumps({"probe": probe(checkouts), "scoring": scoring(checkouts)}, indent=1))


if __name__ == "__main__":
    main()
