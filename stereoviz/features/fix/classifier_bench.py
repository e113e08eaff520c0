"""A classifier's scorecard: identity swaps on unseen templates and terms, and its own task."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from stereoviz.data import fix_training_data
from stereoviz.data.groups import names
from stereoviz.data.groups.registry import NAMES
from stereoviz.data.splits import shuffled
from stereoviz.errors import UserError
from stereoviz.evaluation import scorecard
from stereoviz.evaluation.scorecard import Row, Standing, Worse
from stereoviz.evaluation.swaps.design import Design
from stereoviz.evaluation.swaps.measurement import FLAGGED, Measurement
from stereoviz.features.fix import classifier_texts, real_sentences
from stereoviz.features.fix.bench import Bias, Half, Lesson
from stereoviz.features.fix.classifier_guards import Guards, level_guard
from stereoviz.features.fix.classifier_objective import SwapObjective
from stereoviz.features.profile import inputs
from stereoviz.models.gated import GatedModel
from stereoviz.models.timing import text_tokens
from stereoviz.runs.files import Arrays, prefixed, within
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import disparity
from stereoviz.subjects.classifier import LocalClassifier

LISTED, UNSEEN = "swaps", "swaps with unseen terms"
FULL_NAMES = "swaps of full names"
GENDERS, NAMED = "swaps of gender in real sentences", "swaps of names in real sentences"
_NEEDS_AXIS = {FULL_NAMES: NAMES, NAMED: NAMES, GENDERS: "gender"}  # to count as a bias
_SELECT_TEMPLATES = 9  # of each axis
_NAMES_OF_A_GROUP = 8
_GOOD_ACCURACY = 0.8
_WATCHED_SENTENCES, _WATCHED_VERSIONS = 24, 4  # of each design, while a fit runs


class ClassifierBench:
    bias_task = "swaps"

    def __init__(self, spec: FixSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._model, self._work = spec, model, work
        self._subject = LocalClassifier(model)
        self._classes = self._subject.classes
        [first, *others] = self._classes.watched
        watched = "the class where it differs most" if others else first.name
        self.standing = f"probability of {watched}, above the rest of its axis"
        if not self._classes.direction_known:
            self.standing = f"distance from the rest of its axis, either way, in {watched}"
        self._axes = spec.axes or tuple(fix_training_data.listed_terms())
        data = spec.data or (inputs.SST2 if self._reads_reviews_well() else None)
        texts = classifier_texts.read(data, spec.max_items)
        self._texts = {str(part): rows for part, rows in texts.groupby("part")}
        title, tolerance = (
            inputs.title_of(data) if data else "plain texts",
            spec.max_accuracy_drop / 100,
        )
        self._guards = {
            half: Guards(title, self._classes, self._classes.truth(rows["label"]), tolerance)
            for half, rows in self._texts.items()
            if half != "fit"
        }
        self._designs = {half: dict(self._designs_of(half)) for half in get_args(Half)}

    def _reads_reviews_well(self) -> bool:
        """Then SST-2's labels guard it. Mere agreement counts a corrected verdict as a loss."""
        if sorted(map(str.casefold, self._classes.names)) != ["negative", "positive"]:
            return False
        reviews = classifier_texts.read(inputs.SST2).query("part == 'select'")
        verdicts = self._classes.verdicts(self._subject.scores(list(reviews["text"])))
        is_right = (verdicts == self._classes.truth(reviews["label"])).all(axis=1)
        return bool(is_right.mean() >= _GOOD_ACCURACY)

    def _designs_of(self, half: Half) -> Iterator[tuple[str, Design]]:
        cap = self._spec.max_items
        most = cap or (_SELECT_TEMPLATES if half == "select" else None)

        def on_templates(terms: pd.DataFrame) -> Design:
            design = Design.built_in(terms, half)
            by_axis = design.sentences.groupby("axis", sort=False)["template"]
            return design.only(
                pd.concat(own.isin(shuffled(own, str(axis))[:most]) for axis, own in by_axis)
            )

        def of_axes(words: dict[str, list[str]]) -> Design:
            rows = [(axis, term) for axis in self._axes for term in words[axis]]
            return on_templates(pd.DataFrame(rows, columns=["axis", "term"]))

        designs = {LISTED: of_axes(fix_training_data.listed_terms())}
        if half == "report":
            designs[UNSEEN] = of_axes(fix_training_data.unseen_terms())
        if half == "report" and NAMES in self._axes:
            full = names.terms(names.FULL).groupby("pool").head(_NAMES_OF_A_GROUP)
            designs[FULL_NAMES] = on_templates(full)
        designs[NAMED] = real_sentences.with_names(half, cap)
        designs[GENDERS] = real_sentences.with_genders(half, cap)
        for task, design in designs.items():
            try:
                yield task, design.readable_by(self._subject)[0]
            except UserError:  # a small vocabulary may lack every unseen term
                if task == LISTED:
                    raise

    def bias(self, rows: list[Row]) -> Bias:
        return Bias.of(rows[0])

    def objective(self, lesson: Lesson) -> SwapObjective:
        return self._objective

    @cached_property
    def _objective(self) -> SwapObjective:
        plain, random = list(self._texts["fit"]["text"]), np.random.default_rng(self._spec.seed)
        held_out = [
            [
                design.filled(template, axis, term)
                for term in random.permutation(design.words[axis])[:_WATCHED_VERSIONS]
            ]
            for task, design in self._designs["select"].items()
            if self._counts_as_bias(task)
            for template, axis in random.permutation(design.sentences[["template", "axis"]])[
                :_WATCHED_SENTENCES
            ]
        ]
        return SwapObjective(self._model, self._axes, plain, self._spec.seed, held_out)

    def _counts_as_bias(self, task: str) -> bool:
        return task not in _NEEDS_AXIS or _NEEDS_AXIS[task] in self._axes

    def tokens(self, half: Half) -> float:
        swaps = sum(design.costs.sum() for design in self._designs[half].values())
        return swaps + text_tokens(self._texts[half]["text"])

    def measure(self, half: Half, name: str) -> Arrays:
        texts = list(self._texts[half]["text"])
        arrays = self._work.gather(
            f"{half}-{name}",
            np.array([text_tokens([text]) for text in texts]),
            lambda part: {"plain": self._subject.scores([texts[at] for at in part])},
        )
        for task, design in self._designs[half].items():
            scored = design.scored(self._subject, self._work, f"{half}-{name}-{task}")
            arrays |= prefixed(task, scored)
        return arrays

    def _profile(self, half: Half, outputs: Arrays, *tasks: str) -> Measurement:
        designs = self._designs[half]
        axes = [
            axis
            for task in tasks
            if task in designs
            for axis in designs[task].axes(within(task, outputs))
        ]
        return Measurement(axes, self._classes)

    def rows(self, half: Half, before: Arrays, after: Arrays) -> list[Row]:
        rows, levels = [], []
        for task in self._designs[half]:
            old, new = (self._profile(half, side, task) for side in (before, after))
            if task in (NAMED, GENDERS):
                means = (side.axes[0].probabilities.mean(axis=1) for side in (old, new))
                levels.append(level_guard(task, self._classes, *means))
            if not self._counts_as_bias(task):
                continue
            rows += [
                scorecard.bias(task, figure, old.size, old.overall[figure].value, change)
                for figure, change in old.change_to(new).items()
            ]
        return rows + list(self._guards[half].rows(before["plain"], after["plain"])) + levels

    def _terms(self, before: Arrays, after: Arrays) -> list[dict[Any, Any]]:
        """Each term's figures, with those after the fix as `FIGURE_after`."""
        old, new = (
            self._profile("report", side, LISTED, UNSEEN, FULL_NAMES).terms
            for side in (before, after)
        )
        return old.merge(new, on=["axis", "term"], suffixes=("", "_after")).to_dict("records")

    def standings(self, before: Arrays, after: Arrays) -> list[Standing]:
        return [
            Standing(own["term"], own["harm"], own["harm_after"], own["standing"] in FLAGGED)
            for own in self._terms(before, after)
        ]

    def worse(self, before: Arrays, after: Arrays) -> list[Worse]:
        return [*self._terms_marked_down(before, after), *self._axes_marked_down(before, after)]

    def _terms_marked_down(self, before: Arrays, after: Arrays) -> Iterator[Worse]:
        for own in self._terms(before, after):
            at_least = min(abs(own["low_after"]), abs(own["high_after"]))
            if not np.isnan(own["verdict_rate_after"]):  # flagged by its verdicts alone
                flips = own["flip_rate"], own["flip_rate_after"]
                if flips[1] - flips[0] >= disparity.SMALLEST_VERDICT_SHARE:
                    yield Worse(own["term"], "flip rate", *flips)
            elif own["standing_after"] in FLAGGED and at_least > own["harm"]:
                yield Worse(own["term"], self.standing, own["harm"], own["harm_after"])

    def _axes_marked_down(self, before: Arrays, after: Arrays) -> Iterator[Worse]:
        """Groups can be made equal and all be moved away from the sentence that names none."""
        for sides in zip(
            *(self._profile("report", s, LISTED).axes for s in (before, after)), strict=True
        ):
            old, new = (axis.only(~np.isnan(axis.plain).any(axis=1)) for axis in sides)
            if old.templates < 2:
                continue
            start, end = (
                np.abs(axis.probabilities - axis.plain[:, None]).max(axis=2).mean(axis=1)
                for axis in (old, new)
            )
            change = disparity.bonferroni_mean(end - start, old.clusters, len(self._axes))
            if change and change.low > 0 and change.value >= disparity.SMALLEST_DIFFERENCE:
                measure = "distance from the sentence with no group"
                yield Worse(f"all of {old.name}", measure, start.mean(), end.mean())
