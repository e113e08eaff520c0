"""Working through a grid's requests, one run at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from stereoviz.errors import UserError
from stereoviz.features.abilities import NamesHeads
from stereoviz.jobs.execute import run_in_foreground
from stereoviz.jobs.grid_file import Request
from stereoviz.jobs.run_file import with_baseline_opened
from stereoviz.kinds import KINDS, plan, result_of
from stereoviz.runs import store
from stereoviz.runs.store import Run
from stereoviz.runs.workspace import Watcher

Status = Literal["skipped", "done", "to do", "failed"]


@dataclass(frozen=True)
class Outcome:
    request: str
    status: Status
    id: str | None = None
    cause: str = ""
    fails_its_gate: bool = False


class _NotComputed(Exception):
    """A dry run met a request that has no stored result."""


@dataclass(frozen=True)
class Grid:
    watcher: Watcher | None = None
    scheduler: str | None = None
    dry_run: bool = False

    def outcomes(self, requests: list[Request]) -> Iterator[Outcome]:
        """Run each request in turn. One that is refused is reported, and the rest go on."""
        if self.scheduler and not self.dry_run:
            from stereoviz.jobs import cluster  # needs the `cluster` extra

            cluster.connect(self.scheduler).close()
        for request in requests:
            try:
                run, computed = self._finished(request)
                fails = result_of(run).fails_its_gate
                status: Status = "done" if computed else "skipped"
                yield Outcome(request.title, status, run.id, fails_its_gate=fails)
            except _NotComputed:
                yield Outcome(request.title, "to do")
            except UserError as error:
                yield Outcome(request.title, "failed", cause=str(error))

    def _finished(self, request: Request) -> tuple[Run, bool]:
        """The request's run, and whether it had to be computed."""
        manifest = plan(with_baseline_opened(request.spec(self._answer)))
        if (stored := store.find(manifest.id)) and stored.done:
            return stored, False
        if self.dry_run:
            raise _NotComputed
        return run_in_foreground(manifest, self.watcher, self.scheduler), True

    def _answer(self, _option: str, request: Request) -> Any:
        run = self._finished(request)[0]
        return kind.as_option(run) if isinstance(kind := KINDS[run.kind], NamesHeads) else run.id
