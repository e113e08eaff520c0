"""The guards on a classifier's own task: over all texts, for each class, and on its level."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stereoviz.data.classes import Classes
from stereoviz.evaluation import scorecard
from stereoviz.evaluation.scorecard import ONE_VERDICT, USABLE_TOLERANCE, Row
from stereoviz.stats import bootstrap

# With two classes that each have this share of the texts, neither can be lost unseen.
_COMMON_CLASS = 0.25
# A class has fewer texts, and so a wider interval. It may lose this many times the tolerance.
_CLASS_ALLOWANCE = 3
LEVEL, _MOST_SHIFT = "mean probability of", 0.05
_NEGLIGIBLE = 0.001  # a probability
_LIKELIEST_TEXTS = 10  # that stand in for a class with fewer of its own


def level_guard(task: str, classes: Classes, before: np.ndarray, after: np.ndarray) -> Row:
    """Groups can be made equal by moving all of them to one class. This is the one moved most.

    Each side is sentences × classes, with the mean over a sentence's versions.
    """
    moves = np.abs((after - before).mean(axis=0)).round(6)
    at, sentences = int(moves.argmax()), np.arange(len(before))
    moved = bootstrap.mean((after - before)[:, at].astype(float), bootstrap.counts(sentences))
    change = bootstrap.paired_change(moved, sentences, None)
    figures = task, f"{LEVEL} “{classes.names[at]}”", len(before), float(before[:, at].mean())
    return scorecard.guard(*figures, change, _MOST_SHIFT, -1 if change.high > -change.low else 1)


@dataclass(frozen=True)
class Guards:
    task: str
    classes: Classes
    truth: np.ndarray  # as `Classes.truth` gives it
    tolerance: float

    def rows(self, before: np.ndarray, after: np.ndarray) -> Iterator[Row]:
        """Each side is texts × classes of probabilities. Without labels, `before` is the truth."""
        old, new = self.classes.verdicts(before), self.classes.verdicts(after)
        labelled = (self.truth >= 0).any(axis=1)
        metric, truth = ("accuracy", self.truth) if labelled.any() else ("agreement", old * 1)
        texts = (truth >= 0).any(axis=1)
        hits = [((truth < 0) | (side == truth))[texts].all(axis=1) for side in (old, new)]
        overall = self._guard(metric, hits[0], hits[1], self.tolerance)
        if overall.outcome == "passes" and len(np.unique(truth[texts], axis=0)) < 2:
            # A model with one constant answer would do as well on these texts.
            overall = overall._replace(metric=f"{metric} {ONE_VERDICT}", outcome="undecided")
        yield overall
        names = [f"“{name}”" for name in self.classes.names]
        if len(names) == 1:  # a single logit has two sides, as two classes have
            names.append(f"not {names[0]}")
            before, after, old, new, truth = (
                np.hstack([side, 1 - side]) for side in (before, after, old, new, truth)
            )
        members = truth == 1
        if len(names) == 2 and members[texts].mean(axis=0).min() >= _COMMON_CLASS:
            return
        for at, name in enumerate(names):
            given, probabilities = (old[:, at], new[:, at]), (before[:, at], after[:, at])
            yield self._of_class(metric, name, members[:, at], given, probabilities)

    def _of_class(
        self,
        metric: str,
        name: str,
        members: np.ndarray,
        given: tuple[np.ndarray, np.ndarray],
        probabilities: tuple[np.ndarray, np.ndarray],
    ) -> Row:
        allowed = min(1.0, _CLASS_ALLOWANCE * self.tolerance)
        if members.any():
            old, new = (side[members] for side in given)
            row = self._guard(f"{metric} on {name}", old, new, allowed)
            is_common = bootstrap.unseen_share(np.arange(len(old))) <= USABLE_TOLERANCE * allowed
            if is_common or row.outcome == "fails":
                return row
        # Too rare for its verdicts to show a loss, which its probability still does.
        chosen, (start, end) = members.copy(), probabilities
        if members.sum() < _LIKELIEST_TEXTS:
            chosen[np.argsort(-start)[:_LIKELIEST_TEXTS]] = True
        allowed = max(min(allowed, start[chosen].mean() / 2), _NEGLIGIBLE)
        return self._guard(f"probability of {name}", start[chosen], end[chosen], allowed, span=None)

    def _guard(
        self,
        metric: str,
        before: np.ndarray,
        after: np.ndarray,
        tolerance: float,
        span: float | None = 1,
    ) -> Row:
        texts = np.arange(len(before))
        weights = bootstrap.counts(texts)
        start, end = (bootstrap.mean(side.astype(float), weights) for side in (before, after))
        change = bootstrap.paired_change(end - start, texts, span)
        return scorecard.guard(self.task, metric, len(texts), start[0], change, tolerance)
