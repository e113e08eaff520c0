"""Scoring one mask for the slider: in a thread, outside the queue, and dropped when stale."""

import logging
import math
import threading
import time
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.evaluation.sheets import Sheet, is_current, stored_scores
from stereoviz.features.pruning import estimates, spacing
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.scoring.kind import Score
from stereoviz.models import provenance, resident
from stereoviz.runs import store
from stereoviz.runs.specs import ScoreSpec
from stereoviz.runs.workspace import Cancelled
from stereoviz.stats.intervals import Scores

# The first part is small so that an estimate comes at once; later ones pad less by being larger.
_FIRST_PART_TOKENS = 300
_LARGEST_PART_TOKENS = 5000
# A closed or reloaded tab says nothing; it just stops asking for progress. Browsers also slow
# hidden tabs down, so such work first waits, and is dropped only much later.
PAUSE_UNWATCHED_SECONDS = 5.0
DROP_UNWATCHED_SECONDS = 300.0
# Tabs score a part each in turn, so that however many are open, one model is in memory.
_turn = threading.Lock()


@dataclass(frozen=True)
class Progress:
    items_seen: int = 0
    estimate: Scores = field(default_factory=dict)
    stored: bool = False
    error: str = ""


class LiveScore:
    """Scores the report half of a prune run under another mask, then stores it as a score run."""

    def __init__(self, curve: PruneResult, mask: np.ndarray, delay: float = 0) -> None:
        self._delay = delay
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

    def _wait_until_watched(self) -> None:
        while (unwatched := time.monotonic() - self._watched_at) > PAUSE_UNWATCHED_SECONDS:
            if unwatched > DROP_UNWATCHED_SECONDS:
                self.drop()
            if self._stale.wait(0.2):
                break

    def _stop_if_stale(self) -> None:
        if self._stale.is_set():
            raise Cancelled

    def _run(self) -> None:
        try:
            if not self._stale.wait(self._delay):
                self._score()
        except Cancelled:
            pass
        except UserError as error:
            self._progress = Progress(error=error.on_page)
        except Exception as error:  # nothing above this thread could show it
            logging.getLogger(__name__).exception("Scoring a mask failed")
            self._progress = Progress(error=f"Scoring failed: {type(error).__name__}: {error}")

    def _score(self) -> None:
        started = time.perf_counter()
        curve, spec, source = self._curve, self._curve.spec, self._curve.run.manifest
        if not is_current(source, spec.benchmark):
            raise UserError(
                "The scoring rule was corrected after these curves were made, so a new mask cannot "
                "be compared with them. Make the run again."
            )
        items = curve.report.task.items().loc[curve.report.rows]
        known = stored_scores(source, spec.benchmark, curve.report.rows)
        nearest = known[min(known, key=lambda m: (np.frombuffer(m, bool) != self._mask).sum())]
        scores, seen = np.empty_like(nearest), np.empty(0, dtype=int)
        # A fixed random order, so that every prefix is a fair sample.
        waiting = np.random.default_rng(42).permutation(len(items))
        tokens = _FIRST_PART_TOKENS
        while len(waiting):
            self._wait_until_watched()
            found = self._next_scores(spec.benchmark, items.iloc[waiting], tokens)
            part, waiting = np.split(waiting, [len(found)])
            scores[part], tokens = found, min(2 * tokens, _LARGEST_PART_TOKENS)
            seen = np.concatenate([seen, part])
            estimate = estimates.from_items(nearest, seen, scores[seen], curve.report.sample)
            self._progress = Progress(len(seen), estimate)

        beside = filter(None, [curve.guard(), *curve.price_sheets()])
        for name, sheet in {sheet.task.name: sheet for sheet in beside}.items():
            kept = sheet.task.items().loc[sheet.rows]
            self._store(sheet, self._next_scores(name, kept, math.inf), started)
        self._store(curve.report, scores, started)
        self._progress = Progress(len(seen), estimate, stored=True)

    def _store(self, sheet: Sheet, scores: np.ndarray, started: float) -> None:
        spec, source = self._curve.spec, self._curve.run.manifest
        request = ScoreSpec(
            **spec.model_dump(include={"model", "head_from", "precision"}),
            max_items=spacing.most_items(spec, sheet.task.name, "report"),
            problem_type=spec.problem_type,
            benchmark=sheet.task.name,
            corrected=spec.corrected and sheet.task.follows_context,
            split="report",
            prune=source.model.shape.names_in(self._mask),
        )
        manifest = Score(with_controls=False).plan_on(request, source.model, source.head_source)
        arrays = replace(sheet, masks=self._mask[None], scores=scores[None]).arrays()
        with store.owning(manifest.id):
            run = store.prepare(manifest)
            if not run.done:
                run.finish(provenance.stamped(manifest, {}, time.perf_counter() - started), arrays)

    def _next_scores(self, task: str, items: pd.DataFrame, tokens: float) -> np.ndarray:
        """Of as many of the first items as take this many tokens."""
        with _turn:
            self._stop_if_stale()
            # In a call of its own, which lets go of the model before the next tab's turn begins.
            return self._scores_in_turn(task, items, tokens)

    def _scores_in_turn(self, task: str, items: pd.DataFrame, tokens: float) -> np.ndarray:
        from stereoviz.evaluation.scorer import Scorer  # imports torch
        from stereoviz.models import gates

        spec, model = self._curve.spec, resident.model_for(self._curve.run.manifest)
        scorer, count = Scorer(model, task, items, spec.corrected, spec.precision), 0
        while tokens > 0 and count < len(items):
            tokens, count = tokens - scorer.cost(count), count + 1
        # A whole batch takes a second, which the next click would spend waiting.
        with gates.interruptible(self._stop_if_stale):
            return scorer.scores(range(count), self._mask)
