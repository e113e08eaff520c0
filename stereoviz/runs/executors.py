"""Who computes a run's shards: this process, or a cluster (jobs/cluster.py)."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from stereoviz.runs.files import Arrays

# It is given the run's model and carries all its other inputs, so any machine can compute it.
Task = Callable[[Any], Arrays]
# About ten seconds of BERT-base on two cores: what a kill can lose, and a cancel must wait for.
SHARD_TOKENS = 8000
# A batch never spans shards, and a GPU's batches are far larger.
GPU_SHARD_TOKENS = 256_000


class Executor(Protocol):
    @property
    def shard_tokens(self) -> int: ...

    def run(self, tasks: Mapping[str, Task]) -> Iterator[tuple[str, Arrays]]:
        """Each task's name and result, in any order."""


@dataclass(frozen=True)
class InProcess:
    model: Any = None
    shard_tokens: int = SHARD_TOKENS

    def run(self, tasks: Mapping[str, Task]) -> Iterator[tuple[str, Arrays]]:
        return ((name, task(self.model)) for name, task in tasks.items())
