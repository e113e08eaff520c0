"""What an analysis sees of its run: resumable shards, progress and cancellation."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from stereoviz.runs.files import Arrays, read_arrays, write_arrays
from stereoviz.runs.store import Run, State

Watcher = Callable[[State], None]
_SECONDS = "_seconds"
_PREVIEW = "preview.safetensors"
# About ten seconds of BERT-base on two cores: what a kill can lose, and a cancel must wait for.
SHARD_TOKENS = 8000


def _chunks(costs: np.ndarray) -> list[np.ndarray]:
    """Positions in `costs`, cut into shards of texts with similar lengths."""
    order = np.argsort(costs, kind="stable")
    shard_of = (np.cumsum(costs[order]) - 1) // SHARD_TOKENS
    return np.split(order, np.flatnonzero(np.diff(shard_of)) + 1)


class Cancelled(Exception):
    """The user asked this run to stop."""


class Workspace:
    def __init__(self, run: Run, watcher: Watcher | None = None) -> None:
        self._run = run
        self._watcher = watcher
        self._stage = ""
        self._cost_done = 0.0
        self._cost_left = 0.0
        self.seconds = 0.0  # over all shards so far, those of earlier attempts included
        self.resumed_seconds = 0.0

    def expect(self, cost: float) -> None:
        """Say how much work remains, in the unit that shards are charged in."""
        self._cost_left = cost

    def begin(self, stage: str) -> None:
        self._stage = stage
        self._report()

    def shard(self, name: str, cost: float, compute: Callable[[], Arrays]) -> Arrays:
        """Compute one piece of work, unless an earlier attempt already stored it."""
        path = self._run.work_folder / f"{name}.safetensors"
        stored = path.exists()
        if stored:
            arrays = read_arrays(path)
        else:
            self._report()
            started = time.perf_counter()
            arrays = compute() | {_SECONDS: np.array(time.perf_counter() - started)}
            write_arrays(path, arrays)
        seconds = float(arrays.pop(_SECONDS))
        self.seconds += seconds
        self.resumed_seconds += seconds * stored
        self._cost_done += cost
        self._cost_left = max(0.0, self._cost_left - cost)
        return arrays

    def gather(
        self, name: str, costs: np.ndarray, compute: Callable[[np.ndarray], Arrays]
    ) -> Arrays:
        """Compute arrays with a row for each of `costs`, shard by shard."""
        parts = _chunks(costs)
        shards = [
            self.shard(f"{name}-{number}", costs[part].sum(), partial(compute, part))
            for number, part in enumerate(parts)
        ]
        in_order = np.argsort(np.concatenate(parts))
        return {key: np.concatenate([s[key] for s in shards])[in_order] for key in shards[0]}

    def publish_preview(self, arrays: Arrays) -> None:
        write_arrays(self._run.work_folder / _PREVIEW, arrays)

    def state(self) -> State:
        done, left = self._cost_done, self._cost_left
        return State(
            status="running",
            stage=self._stage,
            fraction=done / (done + left) if done else 0.0,
            seconds_left=self.seconds * left / done if done else None,
        )

    def _report(self) -> None:
        if self._run.cancel_flag.exists():
            raise Cancelled
        state = self.state()
        self._run.set_state(state)
        if self._watcher:
            self._watcher(state)


def read_preview(run: Run) -> Arrays | None:
    """The partial result that an unfinished run last published."""
    with suppress(FileNotFoundError):
        return read_arrays(run.work_folder / _PREVIEW)
    return None
