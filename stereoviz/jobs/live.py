"""Scoring one mask for the slider: in a thread, outside the queue, and dropped when stale."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from stereoviz.data import benchmarks
from stereoviz.errors import UserError
from stereoviz.jobs import resident
from stereoviz.jobs.execute import finish, prepare
from stereoviz.jobs.planning import plan_pinned
from stereoviz.pruning import partial
from stereoviz.runs import store
from stereoviz.runs.benchmark_results import PruneResult
from stereoviz.runs.metrics import Scores
from stereoviz.runs.sheets import Sheet, stored_scores
from stereoviz.runs.specs import ScoreSpec
from stereoviz.runs.workspace import Cancelled

if TYPE_CHECKING:
    from stereoviz.pruning.scorer import Scorer

# The first part is small so that an estimate comes at once; later ones pad less by being larger.
_FIRST_PART_TOKENS = 1200
_LARGEST_PART_TOKENS = 5000
# A closed or reloaded tab says nothing; it just stops asking for progress. Browsers also slow
# hidden tabs down, so such work first waits, and is dropped only much later.
PAUSE_UNWATCHED_SECONDS = 5.0
DROP_UNWATCHED_SECONDS = 300.0


@dataclass(frozen=True)
class Progress:
    items_seen: int = 0
    estimate: Scores = field(default_factory=dict)
    stored: bool = False
    error: str = ""


class LiveScore:
    """Scores the report half of a prune run under another mask, then stores it as a score run."""

    def __init__(self, curve: PruneResult, mask: np.ndarray) -> None:
        self._curve = curve
        self._mask = mask
        self._stale = threading.Event()
        self._progress = Progress()
        self._watched_at = time.monotonic()
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def watch(self) -> Progress:
        """The work goes on for as long as this is called."""
        self._watched_at = time.monotonic()
        return self._progress

    @property
    def over(self) -> bool:
        """Stored or dropped: there is nothing more to watch."""
        return self._progress.stored or self._stale.is_set()

    def is_for(self, curve: PruneResult, mask: np.ndarray) -> bool:
        return curve.run.id == self._curve.run.id and np.array_equal(mask, self._mask)

    def drop(self) -> None:
        self._stale.set()

    def _stop_if_stale(self) -> None:
        while (unwatched := time.monotonic() - self._watched_at) > PAUSE_UNWATCHED_SECONDS:
            if unwatched > DROP_UNWATCHED_SECONDS:
                self.drop()
            if self._stale.wait(0.2):
                break
        if self._stale.is_set():
            raise Cancelled

    def _run(self) -> None:
        try:
            self._score()
        except Cancelled:
            pass
        except UserError as error:
            self._progress = Progress(error=str(error))
        except Exception as error:  # nothing above this thread could show it
            logging.getLogger(__name__).exception("Scoring a mask failed")
            self._progress = Progress(error=f"Scoring failed: {type(error).__name__}: {error}")

    def _score(self) -> None:
        started = time.perf_counter()
        curve, spec, source = self._curve, self._curve.spec, self._curve.run.manifest
        model = resident.model_for(source)
        from stereoviz.pruning.scorer import Scorer  # imports torch

        self._stop_if_stale()
        items = benchmarks.read_items(spec.benchmark, "report", cap=spec.max_items)
        scorer = Scorer(model, spec.benchmark, items, spec.corrected)
        known = stored_scores(source, spec.benchmark, curve.report.rows)
        nearest = known[min(known, key=lambda m: (np.frombuffer(m, bool) != self._mask).sum())]
        scores, seen = np.empty_like(nearest), np.empty(0, dtype=int)
        for part in _parts(scorer):
            scores[part] = scorer.scores(part, self._mask, self._stop_if_stale)
            seen = np.concatenate([seen, part])
            estimate = partial.estimate(nearest, seen, scores[seen], curve.report.targets)
            self._progress = Progress(len(seen), estimate)

        request = ScoreSpec(
            **spec.model_dump(
                include={"model", "benchmark", "head_from", "corrected", "max_items"}
            ),
            split="report",
            prune=source.model.shape.names_in(self._mask),
        )
        manifest = plan_pinned(request, source.model, source.head_source)
        arrays = Sheet.of(items, self._mask[None], scores[None]).arrays(f"{spec.benchmark}/report")
        with store.owning(manifest.id):
            run = prepare(manifest)
            if not run.done:
                finish(run, arrays, {}, time.perf_counter() - started)
        self._progress = Progress(len(seen), estimate, stored=True)


def _parts(scorer: "Scorer") -> Iterator[list[int]]:
    """All items in a fixed random order, so that every prefix is a fair sample."""
    part: list[int] = []
    tokens, wanted = 0, _FIRST_PART_TOKENS
    for item in np.random.default_rng(42).permutation(len(scorer.items)).tolist():
        part.append(item)
        tokens += scorer.cost(item)
        if tokens >= wanted:
            yield part
            part, tokens, wanted = [], 0, min(2 * wanted, _LARGEST_PART_TOKENS)
    if part:
        yield part
