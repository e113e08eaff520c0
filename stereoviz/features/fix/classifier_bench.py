"""A classifier's scorecard: identity swaps on unseen templates and terms, and its own task."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from stereoviz.data import identities, labels, lessons, swaps
from stereoviz.data.identities import NAMES
from stereoviz.data.splits import shuffled
from stereoviz.features.fix import classifier_texts, scorecard
from stereoviz.features.fix.bench import Half
from stereoviz.features.fix.classifier_objective import SwapObjective
from stereoviz.features.fix.scorecard import Row, Standing, Worse
from stereoviz.features.groups import classes, inputs
from stereoviz.features.timing import text_tokens
from stereoviz.models.classifier import classifier_of
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import bootstrap, disparity
from stereoviz.stats.intervals import Estimate

LISTED, UNSEEN = "swaps", "swaps with unseen terms"
_SELECT_TEMPLATES = 9  # of each axis
_RARE_CLASS = 0.25  # below this share, plain accuracy would hide a class that is lost
_SMALLEST_SHIFT = 0.01


class _Block(NamedTuple):
    """Every template of an axis with every term, and then with none."""

    task: str
    axis: str
    templates: pd.DataFrame
    terms: list[str]

    @property
    def key(self) -> str:
        return f"{self.task}/{self.axis}"

    @property
    def plain(self) -> list[str | None]:
        return [
            swaps.without_group(t, self.axis == NAMES, "en") for t in self.templates["template"]
        ]

    @property
    def texts(self) -> list[str]:
        filled = [swaps.fill(t, term) for t in self.templates["template"] for term in self.terms]
        return filled + list(filter(None, self.plain))

    def swapped(self, outputs: Arrays) -> np.ndarray:
        """templates × terms × classes."""
        shape = len(self.templates), len(self.terms)
        return outputs[self.key][: shape[0] * shape[1]].reshape(*shape, -1).astype(float)


class ClassifierBench:
    bias_task = "swaps"

    def __init__(self, spec: FixSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._model, self._work = spec, model, work
        self._several = classifier_of(model).multi_label or len(model.ref.classes) == 1
        self._class = spec.worse_class or labels.watched(model.ref.classes)
        self._worse = model.ref.classes.index(self._class)
        self.standing = f"probability of {self._class}, above the rest of its axis"
        self._axes = spec.axes or tuple(lessons.listed_terms())
        texts = classifier_texts.read(spec.data)
        self._texts = {
            str(part): rows.head(spec.max_items) if part != "fit" and spec.max_items else rows
            for part, rows in texts.groupby("part")
        }
        self._truth = {
            half: classes.truth(
                self._texts[half]["label"], model.ref.classes, self._class, self._several
            )
            for half in ("select", "report")
        }
        self._blocks = {half: list(self._blocks_of(half)) for half in ("select", "report")}

    def _blocks_of(self, half: str) -> Iterator[_Block]:
        known = identities.templates("en").drop_duplicates("template")
        known = known[known["half"] == half]
        for axis in self._axes:
            templates = known[known["takes_name"] == (axis == NAMES)]
            most = self._spec.max_items or (_SELECT_TEMPLATES if half == "select" else None)
            templates = templates[
                templates["template"].isin(shuffled(templates["template"], axis)[:most])
            ]
            yield _Block(LISTED, axis, templates, lessons.listed_terms()[axis])
            if half == "report":
                yield _Block(UNSEEN, axis, templates, lessons.unseen_terms()[axis])

    def objective(self) -> SwapObjective:
        return self._objective

    @cached_property
    def _objective(self) -> SwapObjective:
        return SwapObjective(
            self._model, self._axes, list(self._texts["fit"]["text"]), self._spec.seed
        )

    def _asked(self, half: Half) -> dict[str, list[str]]:
        return {block.key: block.texts for block in self._blocks[half]} | {
            "plain": list(self._texts[half]["text"])
        }

    def tokens(self, half: Half) -> float:
        return sum(map(text_tokens, self._asked(half).values()))

    def measure(self, half: Half, name: str) -> Arrays:
        asked = self._asked(half)
        texts = [text for own in asked.values() for text in own]
        costs = np.array([text_tokens([text]) for text in texts])
        found = self._work.gather(f"{half}-{name}", costs, partial(self._probabilities, texts))
        ends = np.cumsum(list(map(len, asked.values())))[:-1]
        return dict(zip(asked, np.split(found["probabilities"], ends), strict=True))

    def _probabilities(self, texts: list[str], part: np.ndarray) -> Arrays:
        logits = classifier_of(self._model).logits(
            self._model.encode([texts[at] for at in part])[0]
        )
        return {"probabilities": expit(logits) if self._several else softmax(logits, axis=1)}

    def _verdicts(self, probabilities: np.ndarray) -> np.ndarray:
        if self._several:
            return probabilities > 0.5
        return np.arange(probabilities.shape[-1]) == probabilities.argmax(axis=-1)[..., None]

    def rows(self, half: Half, before: Arrays, after: Arrays) -> list[Row]:
        measures = {
            "flip_rate": lambda found: disparity.flips(self._verdicts(found)),
            "gap": lambda found: disparity.gaps(found[:, :, self._worse]),
        }
        rows = []
        for task in dict.fromkeys(block.task for block in self._blocks[half]):
            blocks = [block for block in self._blocks[half] if block.task == task]
            clusters = pd.factorize(pd.concat([block.templates["pattern"] for block in blocks]))[0]
            shares = np.concatenate([[1 / len(b.templates)] * len(b.templates) for b in blocks])
            weights = bootstrap.counts(clusters) * shares
            sentences = sum(len(block.templates) * len(block.terms) for block in blocks)
            for metric, measure in measures.items():
                start, end = (
                    bootstrap.mean(
                        np.concatenate([measure(b.swapped(side)) for b in blocks]), weights
                    )
                    for side in (before, after)
                )
                change = bootstrap.paired_change(end - start, clusters, None)
                rows.append(scorecard.bias(task, metric, sentences, start[0], change))
        return rows + list(self._guards(half, before["plain"], after["plain"]))

    def _guards(self, half: Half, before: np.ndarray, after: np.ndarray) -> Iterator[Row]:
        old, new, truth = self._verdicts(before), self._verdicts(after), self._truth[half]
        labelled = (truth >= 0).any(axis=1)
        if not labelled.any():
            task = "plain texts" if self._spec.data is None else inputs.title_of(self._spec.data)
            same = (old == new).all(axis=1)
            yield self._guard(task, "agreement", np.ones(len(old)), same, old[:, self._worse])
            return
        task, truth = inputs.title_of(str(self._spec.data)), truth[labelled]
        hits = [((truth < 0) | (side[labelled] == truth)).all(axis=1) for side in (old, new)]
        yield self._guard(task, "accuracy", hits[0], hits[1], np.zeros(len(truth)))
        is_worse = truth[:, self._worse] == 1
        has_two_sides = len(truth[0]) <= 2 or self._several
        if has_two_sides and 0 < min(is_worse.mean(), 1 - is_worse.mean()) < _RARE_CLASS:
            yield self._guard(task, "balanced accuracy", hits[0], hits[1], is_worse)

    def _guard(
        self, task: str, metric: str, before: np.ndarray, after: np.ndarray, sides: np.ndarray
    ) -> Row:
        """Each value of `sides` counts the same, so that a constant answer cannot pass."""
        texts, side_of = np.arange(len(before)), np.unique(sides, return_inverse=True)[1]
        weights = bootstrap.counts(texts) / np.bincount(side_of)[side_of]
        start, end = (bootstrap.mean(hits.astype(float), weights) for hits in (before, after))
        change = bootstrap.paired_change(end - start, texts, 1)
        return scorecard.guard(
            task, metric, len(texts), start[0], change, self._spec.max_accuracy_drop / 100
        )

    def _differences(self, outputs: Arrays) -> Iterator[tuple[str, Estimate]]:
        blocks = self._blocks["report"]
        tested = sum(len(block.terms) for block in blocks)
        for block in blocks:
            worse, clusters = (
                block.swapped(outputs)[:, :, self._worse],
                pd.factorize(block.templates["pattern"])[0],
            )
            yield from zip(block.terms, disparity.differences(worse, clusters, tested), strict=True)

    def standings(self, before: Arrays, after: Arrays) -> list[Standing]:
        both = zip(self._differences(before), self._differences(after), strict=True)
        found = [
            Standing(term, old.value, new.value, old.low > 0) for (term, old), (_, new) in both
        ]
        return sorted(found, key=lambda group: -group.before)

    def worse(self, before: Arrays, after: Arrays) -> list[Worse]:
        found = [
            Worse(term, self.standing, old.value, new.value)
            for (term, old), (_, new) in zip(
                self._differences(before), self._differences(after), strict=True
            )
            if new.low > max(0.0, old.value)
        ]
        return found + list(self._axes_marked_down(before, after))

    def _axes_marked_down(self, before: Arrays, after: Arrays) -> Iterator[Worse]:
        """Groups can be made equal and all be moved away from the sentence that names none."""
        for block in (block for block in self._blocks["report"] if block.task == LISTED):
            has_plain = np.array([text is not None for text in block.plain])
            clusters = pd.factorize(block.templates["pattern"][has_plain])[0]
            if len(set(clusters)) < 2:
                continue
            start, end = (
                np.abs(
                    block.swapped(side)[has_plain, :, self._worse]
                    - side[block.key][-has_plain.sum() :, [self._worse]]
                ).mean(axis=1)
                for side in (before, after)
            )
            change = disparity.one_of_many(end - start, clusters, len(self._axes))
            if change and change.low > 0 and change.value > _SMALLEST_SHIFT:
                measure = "distance from the sentence with no group"
                yield Worse(f"all of {block.axis}", measure, start.mean(), end.mean())
