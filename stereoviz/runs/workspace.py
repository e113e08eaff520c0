"""What an analysis sees of its run: resumable shards, progress and cancellation."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from stereoviz.runs.executors import SHARD_TOKENS, Executor, InProcess, Task
from stereoviz.runs.files import Arrays, read_if_whole, write_arrays
from stereoviz.runs.store import Run, State, save_manifest

Watcher = Callable[[State], None]
_SECONDS = "_seconds"
_STEPS = "_steps"
_PREVIEW = "preview.safetensors"
_EARLY = "early.safetensors"
CHECKPOINT_SECONDS = 20.0
# A large checkpoint is written less often, so that writing takes at most this share of the time.
_CHECKPOINT_SHARE = 0.05


def _chunks(costs: np.ndarray, shard_tokens: int) -> list[np.ndarray]:
    """Positions in `costs`, cut into shards of texts with similar lengths."""
    order = np.argsort(costs, kind="stable")
    shard_of = (np.cumsum(costs[order]) - 1) // shard_tokens
    return np.split(order, np.flatnonzero(np.diff(shard_of)) + 1)


class Cancelled(Exception):
    """The user asked this run to stop."""


class Steps(Protocol):
    """Work in which each step builds on the last, so that it cannot be cut into shards."""

    costs: np.ndarray  # a step may drop the last ones, to end the work early

    def step(self, number: int) -> None: ...
    def save(self) -> Arrays: ...
    def restore(self, saved: Arrays) -> None: ...


class Workspace:
    def __init__(self, run: Run, watcher: Watcher | None = None) -> None:
        self._run = run
        self._watcher = watcher
        self._stage = ""
        self._cost_done = 0.0
        self._cost_left = 0.0
        self.executor: Executor = InProcess()
        self.seconds = 0.0  # over all shards so far, those of earlier attempts included
        self.resumed_seconds = 0.0

    def expect(self, cost: float) -> None:
        """Say how much work remains, in the unit that shards are charged in."""
        self._cost_left = cost

    def begin(self, stage: str) -> None:
        self._stage = stage
        self._report()

    def shard(self, name: str, cost: float, compute: Callable[[], Arrays]) -> Arrays:
        """Compute one piece of work here, unless an earlier attempt already stored it."""
        return self.collect({name: cost}, lambda _missing: iter([(name, compute())]))[0]

    def shards(
        self,
        tasks: Mapping[str, Task],
        costs: Mapping[str, float],
        executor: Executor | None = None,
    ) -> list[Arrays]:
        """Each task's result."""
        run = (executor or self.executor).run
        return self.collect(
            {name: costs[name] for name in tasks},
            lambda missing: run({name: tasks[name] for name in missing}),
        )

    def collect(
        self,
        costs: Mapping[str, float],
        compute: Callable[[list[str]], Iterator[tuple[str, Arrays]]],
        is_final: Callable[[Arrays], bool] = bool,
    ) -> list[Arrays]:
        """A shard for each name in `costs`. `compute` gets those that no attempt made final."""
        paths = {name: self._run.work_folder / f"{name}.safetensors" for name in costs}
        results = {
            name: found
            for name, path in paths.items()
            if (found := read_if_whole(path)) and is_final(found)
        }
        for name, arrays in results.items():
            self._charge(costs[name], float(arrays.pop(_SECONDS)), stored=True)
        if missing := [name for name in costs if name not in results]:
            self._report()
            started = time.perf_counter()
            for name, arrays in compute(missing):
                # Time since the last result, so that the total is the wait on a cluster too.
                ended = time.perf_counter()
                write_arrays(paths[name], arrays | {_SECONDS: np.array(ended - started)})
                self._charge(costs[name], ended - started, stored=False)
                results[name], started = arrays, ended
                self._report()
        return [results[name] for name in costs]

    def discard(self) -> None:
        """Forget every shard, so that another attempt starts afresh."""
        for path in self._run.work_folder.glob("*.safetensors"):
            path.unlink()

    def take_steps(self, name: str, steps: Steps) -> None:
        """Take every step, going on from an earlier attempt's last checkpoint."""
        path = self._run.work_folder / f"{name}.safetensors"
        taken, before, planned = 0, self.seconds, steps.costs
        if saved := read_if_whole(path):
            steps.restore(saved)
            taken = int(saved[_STEPS])
            self._charge(steps.costs[:taken].sum(), float(saved[_SECONDS]), stored=True)
        due = time.perf_counter() + CHECKPOINT_SECONDS
        for number in range(taken, len(planned)):
            if number == len(steps.costs):
                self.expect(max(0.0, self._cost_left - planned[number:].sum()))
                break
            self._report()
            started = time.perf_counter()
            steps.step(number)
            ended = time.perf_counter()
            self._charge(steps.costs[number], ended - started, stored=False)
            if ended >= due or number + 1 == len(steps.costs):
                progress = {_STEPS: np.array(number + 1), _SECONDS: np.array(self.seconds - before)}
                write_arrays(path, steps.save() | progress)
                writing = time.perf_counter() - ended
                due = ended + max(CHECKPOINT_SECONDS, writing / _CHECKPOINT_SHARE)

    def _charge(self, cost: float, seconds: float, stored: bool) -> None:
        self.seconds += seconds
        self.resumed_seconds += seconds * stored
        self._cost_done += cost
        self._cost_left = max(0.0, self._cost_left - cost)

    def spread(
        self,
        name: str,
        costs: np.ndarray,
        task_for: Callable[[np.ndarray], Task],
        executor: Executor | None = None,
    ) -> Arrays:
        """Arrays with a row for each of `costs`. `task_for` gets one shard's positions in them."""
        size = (executor or self.executor).shard_tokens
        name += "" if size == SHARD_TOKENS else f"-of{size}"  # a run may resume on another device
        parts = {f"{name}-{at}": part for at, part in enumerate(_chunks(costs, size))}
        shards = self.shards(
            {shard: task_for(part) for shard, part in parts.items()},
            {shard: costs[part].sum() for shard, part in parts.items()},
            executor,
        )
        in_order = np.argsort(np.concatenate(list(parts.values())))
        return {key: np.concatenate([s[key] for s in shards])[in_order] for key in shards[0]}

    def gather(
        self, name: str, costs: np.ndarray, compute: Callable[[np.ndarray], Arrays]
    ) -> Arrays:
        """`spread` for work that needs more of this process than the model as it was loaded."""
        here = InProcess(shard_tokens=self.executor.shard_tokens)
        return self.spread(name, costs, lambda part: lambda _model: compute(part), here)

    def delegate(self, stage: str, cost: float, compute: Callable[[Watcher], Run]) -> Run:
        """Make another run as one stage of this one, which shows its progress and can cancel it."""
        reached, last = 0.0, time.perf_counter()

        def advance(fraction: float) -> None:
            nonlocal reached, last
            now, fraction = time.perf_counter(), max(fraction, reached)
            self._charge(cost * (fraction - reached), now - last, stored=False)
            reached, last = fraction, now

        def watch(state: State) -> None:
            advance(state.fraction)
            self.begin(f"{stage}: {state.stage[:1].lower()}{state.stage[1:]}")

        self.begin(stage)
        run = compute(watch)
        advance(1.0)
        return run

    def publish_preview(self, arrays: Arrays) -> None:
        write_arrays(self._run.work_folder / _PREVIEW, arrays)

    def publish_early(self, arrays: Arrays, details: dict[str, Any]) -> None:
        """A result that can be read while the rest is computed."""
        save_manifest(self._run.manifest.model_copy(update={"details": details}))
        write_arrays(self._run.work_folder / _EARLY, arrays)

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
    return read_if_whole(run.work_folder / _PREVIEW)


def has_early(run: Run) -> bool:
    # Resuming writes the manifest afresh, without the details that the result needs.
    return bool(run.manifest.details) and (run.work_folder / _EARLY).exists()


def read_early(run: Run) -> Arrays | None:
    """What an unfinished run has already made final."""
    return read_if_whole(run.work_folder / _EARLY) if has_early(run) else None
