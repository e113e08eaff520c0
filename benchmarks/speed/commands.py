"""Whole commands, beside the same commands of the last release."""

import subprocess
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.games import BERT, MINILM, timed
from benchmarks.speed.processes import RELEASED, TODAY, Timed, released, run, starting, unshipped
from stereoviz import kinds
from stereoviz.data import crows
from stereoviz.features.fix.compute import bench_for
from stereoviz.features.fix.methods import FIXES
from stereoviz.features.fix.methods.base import Fitting
from stereoviz.models.loading import load
from stereoviz.runs.specs import SENTIMENT_MODEL, FixSpec
from stereoviz.runs.store import Run
from stereoviz.runs.workspace import Workspace

_PAIRS = (100, 1000)
_STARTS = 5
_SHOWN = ("fix-311dca83af", "probe-a0d382d05e", "profile-39dac8a422", "prune-abe707c671")


def _beside_the_release(model: str, *words: str) -> tuple[Timed, Timed, dict[str, object]]:
    """The model's folder is the last word."""
    with unshipped(model) as folder, released() as earlier:
        now, before = (run(checkout, *words, folder) for checkout in (TODAY, earlier))
    figures = {"today": now.figures(), RELEASED: before.figures()}
    return now, before, {"share_of_the_time": now.seconds / before.seconds, **figures}


def audit() -> dict[str, object]:
    now, _, figures = _beside_the_release(SENTIMENT_MODEL, "audit")
    fix = {key: now.parts["fix"][key] for key in ("verdict", "strength", "points", "scorecard")}
    return figures | {"fix": fix, "heatmap_stability": now.parts["heads"]["stability"]}


def probe() -> dict[str, object]:
    request = "probe", "--data", "implicit", "--samples", "4", "--model"
    *both, figures = _beside_the_release(BERT, *request)
    values = [own.summary["shapley"]["probability"] for own in both]
    return figures | {"largest_difference_in_a_value": np.abs(np.subtract(*values)).max()}


def growth() -> dict[str, object]:
    """A probe of some texts, and of ten times as many. Every held-out text is in the game."""
    found = []
    with TemporaryDirectory() as folder:
        for pairs in _PAIRS:
            crows.read_pairs().head(pairs).to_csv(table := f"{folder}/{pairs}.csv")
            options = "--data", table, "--samples=4", f"--max-texts={pairs}"
            found.append(run(TODAY, "probe", "--model", MINILM, *options))
    small, large = found
    return {
        "texts": [2 * pairs for pairs in _PAIRS],
        "times_the_time": large.seconds / small.seconds,
        "times_the_memory": large.peak_gb / small.peak_gb,
    }


def start() -> dict[str, object]:
    """Median seconds of commands that compute nothing."""

    def seconds(checkout: Path, command: str) -> float:
        with TemporaryDirectory() as home:
            begin = partial(starting, checkout, home, *command.split(), stdout=subprocess.DEVNULL)
            return timed(lambda: begin().wait())[1]

    found: dict[str, object] = {}
    with released() as earlier:
        for command in ("--help", "runs", *(f"show {shown}" for shown in _SHOWN)):
            turns = [[seconds(own, command) for own in (TODAY, earlier)] for _ in range(_STARTS)]
            now, before = map(median, zip(*turns, strict=True))
            found[command] = {"today": now, RELEASED: before}
    return found


def trim() -> dict[str, object]:
    """BERT's fit alone, without its scorecard."""
    manifest = kinds.plan(spec := FixSpec(model=BERT, method="trim"))
    model = load(manifest.model)
    with TemporaryDirectory() as folder:
        (scratch := Run(Path(folder), manifest)).work_folder.mkdir()
        work = Workspace(scratch)
        fitting = Fitting(spec, model, bench_for(spec, model, work), work)
        return {"seconds": timed(partial(FIXES["trim"].fit, fitting))[1]}
