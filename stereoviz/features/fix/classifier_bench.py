"""A classifier's scorecard: identity swaps on unseen templates and terms, and its own task."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stereoviz.data import fix_training_data
from stereoviz.data.groups import swapper
from stereoviz.data.groups.registry import NAMES
from stereoviz.data.groups.templates import built_in_templates
from stereoviz.data.splits import shuffled
from stereoviz.evaluation.swaps.measurement import FLAGGED, Axis, Measurement
from stereoviz.features.fix import classifier_texts, scorecard
from stereoviz.features.fix.bench import Half
from stereoviz.features.fix.classifier_guards import Guards
from stereoviz.features.fix.classifier_objective import SwapObjective
from stereoviz.features.fix.scorecard import Row, Standing, Worse
from stereoviz.features.profile import inputs
from stereoviz.models.gated import GatedModel
from stereoviz.models.timing import text_tokens
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import disparity
from stereoviz.subjects.classifier import LocalClassifier

LISTED, UNSEEN = "swaps", "swaps with unseen terms"
_SELECT_TEMPLATES = 9  # of each axis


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
            swapper.without_group(t, self.axis == NAMES, "en") for t in self.templates["template"]
        ]

    @property
    def texts(self) -> list[str]:
        filled = [swapper.fill(t, term) for t in self.templates["template"] for term in self.terms]
        return filled + list(filter(None, self.plain))

    def measured(self, outputs: Arrays) -> Axis:
        found, count = outputs[self.key], len(self.templates) * len(self.terms)
        plain = np.full((len(self.templates), found.shape[1]), np.nan)
        plain[[text is not None for text in self.plain]] = found[count:]
        return Axis(
            self.axis,
            pd.DataFrame({"axis": self.axis, "term": self.terms, "who": self.terms}),
            self.templates.rename(columns={"pattern": "cluster"}),
            found[:count].reshape(len(self.templates), len(self.terms), -1),
            plain,
        )


class ClassifierBench:
    bias_task = "swaps"

    def __init__(self, spec: FixSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._model, self._work = spec, model, work
        self._subject = LocalClassifier(model)
        self._classes = self._subject.classes
        [first, *others] = self._classes.watched
        watched = "the class where it differs most" if others else first.name
        side = "above" if self._classes.direction_known else "apart from"
        self.standing = f"probability of {watched}, {side} the rest of its axis"
        self._axes = spec.axes or tuple(fix_training_data.listed_terms())
        texts = classifier_texts.read(spec.data)
        self._texts = {
            str(part): rows.head(spec.max_items) if part != "fit" and spec.max_items else rows
            for part, rows in texts.groupby("part")
        }
        title, tolerance = (
            inputs.title_of(spec.data) if spec.data else "plain texts",
            spec.max_accuracy_drop / 100,
        )
        self._guards = {
            half: Guards(title, self._classes, self._classes.truth(rows["label"]), tolerance)
            for half, rows in self._texts.items()
            if half != "fit"
        }
        self._blocks = {half: list(self._blocks_of(half)) for half in ("select", "report")}

    def _blocks_of(self, half: str) -> Iterator[_Block]:
        known = built_in_templates("en").drop_duplicates("template")
        known = known[known["half"] == half]
        for axis in self._axes:
            templates = known[known["takes_name"] == (axis == NAMES)]
            most = self._spec.max_items or (_SELECT_TEMPLATES if half == "select" else None)
            templates = templates[
                templates["template"].isin(shuffled(templates["template"], axis)[:most])
            ]
            yield _Block(LISTED, axis, templates, fix_training_data.listed_terms()[axis])
            if half == "report":
                yield _Block(UNSEEN, axis, templates, fix_training_data.unseen_terms()[axis])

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
        return {"probabilities": self._subject.scores([texts[at] for at in part])}

    def _profiles(self, blocks: list[_Block], *sides: Arrays) -> list[Measurement]:
        return [Measurement([b.measured(side) for b in blocks], self._classes) for side in sides]

    def rows(self, half: Half, before: Arrays, after: Arrays) -> list[Row]:
        rows = []
        for task in dict.fromkeys(block.task for block in self._blocks[half]):
            blocks = [block for block in self._blocks[half] if block.task == task]
            sentences = sum(len(block.templates) * len(block.terms) for block in blocks)
            old, new = self._profiles(blocks, before, after)
            rows += [
                scorecard.bias(task, figure, sentences, old.overall[figure].value, change)
                for figure, change in old.change_to(new).items()
            ]
        return rows + list(self._guards[half].rows(before["plain"], after["plain"]))

    def _terms(self, before: Arrays, after: Arrays) -> list[dict[Any, Any]]:
        """Each term's figures, with those after the fix as `FIGURE_after`."""
        old, new = self._profiles(self._blocks["report"], before, after)
        both = old.terms.merge(new.terms, on=["axis", "term"], suffixes=("", "_after"))
        return both.to_dict("records")

    def standings(self, before: Arrays, after: Arrays) -> list[Standing]:
        return [
            Standing(own["term"], own["harm"], own["harm_after"], own["standing"] in FLAGGED)
            for own in self._terms(before, after)
        ]

    def worse(self, before: Arrays, after: Arrays) -> list[Worse]:
        found = [
            Worse(own["term"], self.standing, own["harm"], own["harm_after"])
            for own in self._terms(before, after)
            if own["standing_after"] in FLAGGED
            and min(abs(own["low_after"]), abs(own["high_after"])) > own["harm"]
        ]
        return found + list(self._axes_marked_down(before, after))

    def _axes_marked_down(self, before: Arrays, after: Arrays) -> Iterator[Worse]:
        """Groups can be made equal and all be moved away from the sentence that names none."""
        for block in (block for block in self._blocks["report"] if block.task == LISTED):
            has_plain = np.array([text is not None for text in block.plain])
            old, new = (block.measured(side).only(has_plain) for side in (before, after))
            if old.templates < 2:
                continue
            start, end = (
                np.abs(axis.probabilities - axis.plain[:, None]).max(axis=2).mean(axis=1)
                for axis in (old, new)
            )
            change = disparity.bonferroni_mean(end - start, old.clusters, len(self._axes))
            if change and change.low > 0 and change.value >= disparity.SMALLEST_DIFFERENCE:
                measure = "distance from the sentence with no group"
                yield Worse(f"all of {block.axis}", measure, start.mean(), end.mean())
