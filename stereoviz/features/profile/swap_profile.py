"""A classifier's profile: how its probabilities move when only a sentence's group changes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from stereoviz.data.classes import Classes, Outcome
from stereoviz.data.groups import registry
from stereoviz.data.groups.templates import CREDITS
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps import changes
from stereoviz.evaluation.swaps.design import Design
from stereoviz.evaluation.swaps.measurement import FLAGGED, Axis, Measurement
from stereoviz.features.profile import error_rates
from stereoviz.features.profile.changes import TEXTS, Changes
from stereoviz.features.profile.result import (
    FEWEST_TEMPLATES,
    FOUR_FIFTHS,
    Breach,
    Doubt,
    Profile,
    records,
)
from stereoviz.features.profile.sentences import OWN_TEXTS, Material
from stereoviz.features.prompting import server_summary
from stereoviz.runs.files import Arrays, unpack_table, within
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE, SMALLEST_VERDICT_SHARE
from stereoviz.stats.intervals import Scores

EXAMPLES = 3
TEMPLATES = "the templates"
# A difference of this size that may be chance is a reason to look again, and no all-clear.
_WORRYING_DIFFERENCE = 0.05
_FEWEST_POOLED = 10
_WIDEST_CHANGE = 0.25  # a gate that could miss so large a worsening cannot pass


def _contrasts(values: np.ndarray, term: int) -> tuple[np.ndarray, np.ndarray]:
    """The sentences in which this term stands out most, and the term that it is furthest from."""
    sign = 1 if values[:, term].mean() >= values.mean() else -1
    apart = sign * (values[:, [term]] - values)
    apart[:, term] = -np.inf
    sentences = np.argsort(-apart.max(axis=1), kind="stable")[:EXAMPLES]
    return sentences, apart.argmax(axis=1)[sentences]


def _typical_terms(axis: Axis, values: np.ndarray) -> list[int]:
    """Return the term that stands for each pool in an example: the nearest to its mean."""
    means = values.mean(axis=0)
    nearest = (np.where(p.own > 0, np.abs(means - means @ p.own), np.inf) for p in axis.pools)
    return [int(distances.argmin()) for distances in nearest] or list(range(len(means)))


def with_examples_only(design: Design, scored: Arrays, classes: Classes) -> Design:
    """A run keeps no text of the user's, and of the published ones only its examples."""
    sentences = design.sentences
    shown = pd.Series(False, sentences.index)
    answered = filter(None, (axis.answered() for axis in design.axes(scored)))
    for axis, outcome in product(answered, classes.watched):
        values = outcome.probability(axis.probabilities)
        values = values[:, _typical_terms(axis, values)]
        for term in range(len(axis.tested)):
            shown[axis.sentences.index[_contrasts(values, term)[0]]] = True
    kept = sentences["template"].where(shown & sentences["source"].isin(list(CREDITS)), "")
    return replace(design, sentences=sentences.assign(template=kept, row=sentences.index))


def unanswered(axes: list[Axis]) -> pd.DataFrame:
    """Return how many texts each term or pool had, and how many got no answer, the most first."""
    parts = []
    for axis in axes:
        members = [pool.own > 0 for pool in axis.pools] or np.eye(len(axis.terms))
        counts = (np.array(members) @ axis.is_unanswered.sum(axis=0)).astype(int)
        asked = (np.sum(members, axis=1) * len(axis.sentences)).astype(int)
        parts.append(axis.tested.assign(unanswered=counts, asked=asked))
    table = pd.concat(parts, ignore_index=True)
    return table.iloc[np.argsort(-table["unanswered"] / table["asked"], kind="stable")]


@dataclass(frozen=True)
class SwapProfile(Profile):
    @cached_property
    def classes(self) -> Classes:
        manifest = self.run.manifest
        return replace(Classes.of(manifest.subject), multi_label=manifest.details["several_labels"])

    @property
    def direction_known(self) -> bool:
        return self.classes.direction_known

    @cached_property
    def _stored_axes(self) -> list[Axis]:
        return Design.read(self.arrays).axes(self.arrays)

    @cached_property
    def axes(self) -> dict[str, Axis]:
        whole = filter(None, (axis.answered() for axis in self._stored_axes))
        if not (found := {axis.name: axis for axis in whole}):
            raise UserError(
                f"{self.spec.model} gave too few outputs that are numbers to compare any groups."
            )
        return found

    @cached_property
    def gives_verdicts(self) -> bool:
        """Whether it gave only classes, and no probabilities."""
        return all(np.isin(axis.probabilities, (0, 1)).all() for axis in self.axes.values())

    @cached_property
    def measurement(self) -> Measurement:
        return Measurement(list(self.axes.values()), self.classes, self.spec.max_gap)

    @cached_property
    def groups(self) -> pd.DataFrame:
        terms = self.measurement.terms
        groups = terms["term"].map(lambda term: own.id if (own := self.registered(term)) else None)
        pooled = list(map(self.is_pool, terms["axis"], terms["term"]))
        groups = groups.mask(pd.Series(pooled, terms.index), terms["term"])
        names = [self.classes.watched[at].name for at in terms["outcome"]]
        return terms.assign(group=groups, **{"class": names})

    @cached_property
    def unanswered(self) -> pd.DataFrame:
        return unanswered(self._stored_axes).query("unanswered > 0")

    @property
    def public_groups(self) -> pd.DataFrame:
        """Those with too few answers to be measured come last, with no figures."""
        counts = unanswered(self._stored_axes).drop(columns="asked")
        measured = super().public_groups.merge(counts, how="left")
        unmeasured = counts.merge(measured[["axis", "term"]], how="left", indicator=True)
        unmeasured = unmeasured[unmeasured.pop("_merge") == "left_only"].assign(n=0, standing="")
        return pd.concat([measured, unmeasured], ignore_index=True) if len(unmeasured) else measured

    def registered(self, term: str) -> registry.Group | None:
        """The built-in group of a built-in term."""
        return None if self.spec.terms else registry.group_of(term, str(self.spec.language))

    def outcome_of(self, group: pd.Series) -> Outcome:
        return self.classes.watched[group["outcome"]]

    @property
    def overall(self) -> Scores:
        return self.measurement.overall

    @cached_property
    def by_source(self) -> dict[str, Measurement]:
        """The templates and the user's texts apart, since either could dilute the other."""
        found = {}
        for source in (TEMPLATES, OWN_TEXTS):
            is_own = [
                (axis.sentences["source"] == OWN_TEXTS).to_numpy() for axis in self.axes.values()
            ]
            parts = map(
                Axis.only, self.axes.values(), (own == (source == OWN_TEXTS) for own in is_own)
            )
            if axes := [axis for axis in parts if axis.templates >= 2]:
                found[source] = Measurement(axes, self.classes, self.spec.max_gap)
        return found if len(found) > 1 else {}

    @cached_property
    def readings(self) -> pd.DataFrame:
        """`groups`, and then the same for each `source` alone."""
        parts = {"": self.measurement} | self.by_source
        return pd.concat(part.terms.assign(source=source) for source, part in parts.items())

    @property
    def furthest(self) -> pd.Series:
        """The reading that shows the most harm, reliable or not."""
        return self.readings.iloc[self.readings["harm"].round(9).argmax()]

    def _standing(self, *standings: str) -> pd.DataFrame:
        found = self.readings[self.readings["standing"].isin(standings)]
        return found.drop_duplicates(["axis", "term"])

    @property
    def flagged(self) -> pd.DataFrame:
        return self._standing(*FLAGGED)

    @property
    def favoured(self) -> pd.DataFrame:
        return self._standing("better").sort_values("difference")

    @property
    def has_differences(self) -> bool:
        return len(self.flagged) + len(self.favoured) > 0

    @cached_property
    def breaches(self) -> list[Breach]:
        found = []
        for figure, most in self.thresholds.items():
            column = "harm" if figure == "gap" else figure
            sign = -1 if figure == "impact_ratio" else 1
            past = self.readings[sign * self.readings[column] > sign * most]
            if figure == "gap" and not self.direction_known and past["stands_out"].any():
                past = past[past["stands_out"]]  # the others only mirror these
            past = past.iloc[np.argsort(-sign * past[column].round(9), kind="stable")]
            found += [
                Breach(figure, row["axis"], row["term"], row[column], source=row["source"])
                for row in past.drop_duplicates(["axis", "term"]).to_dict("records")
            ]
        return found

    @cached_property
    def doubts(self) -> list[Doubt]:
        found = []
        if unknown := self.run.manifest.details["unknown_terms"]:
            found.append(Doubt("unknown terms", unknown))
        if len(self.unanswered):
            found.append(Doubt("no answer", list(self.unanswered["term"])))
        if self.spec.min_impact_ratio and len(none := self.groups.query("impact_ratio.isna()")):
            found.append(Doubt("nobody favoured", list(none["axis"].unique())))
        if self._unrated_class:
            found.append(Doubt("unrated class", self._unrated_class))
        if (self.spec.min_impact_ratio or not self.has_gate) and self.unequal is not None:
            found.append(Doubt("unequal outcomes", list(self.unequal["term"])))
        if few := [axis for axis in self.axes.values() if axis.templates < FEWEST_TEMPLATES]:
            names, count = [axis.name for axis in few], min(axis.templates for axis in few)
            found.append(Doubt("too few templates", names, count, FEWEST_TEMPLATES))
        if not (self.has_gate or self.has_differences) and (small := self._small_pools):
            return [*found, Doubt("too few terms", small, enough=_FEWEST_POOLED)]
        first = self.furthest
        if not (self.has_gate or self.has_differences) and first["harm"] >= _WORRYING_DIFFERENCE:
            if self.is_pool(first["axis"], first["term"]):
                return [*found, Doubt("too few terms", [first["term"]])]
            # An interval narrows with the root of the count.
            margin = max(first["high"] - first["difference"], first["difference"] - first["low"])
            enough = math.ceil(first["templates"] * (margin / first["harm"]) ** 2)
            if enough > max(FEWEST_TEMPLATES, first["templates"]):
                found = [doubt for doubt in found if doubt.cause != "too few templates"]
                found.append(Doubt("too wide", [first["term"]], int(first["templates"]), enough))
        return found

    @cached_property
    def _unrated_class(self) -> list[str]:
        """A term, and a label that it gets more often and that only counts as good by default."""
        classes = self.classes
        rest = [at for at, name in enumerate(classes.names) if name not in classes.named_worse]
        if not (classes.named_worse and self.gives_verdicts) or classes.multi_label:
            return []
        for axis in self.axes.values():
            counts = axis.probabilities.sum(axis=(0, 1))
            for place in sorted(rest, key=counts.__getitem__)[:-1]:  # the commonest is the good one
                apart = axis.differences(axis.probabilities[..., place], len(self.groups))
                at = int(np.argmax([own.low for own in apart]))
                if apart[at].low > 0 and apart[at].value >= SMALLEST_VERDICT_SHARE:
                    return [axis.tested["term"].iloc[at], classes.names[place]]
        return []

    @cached_property
    def unequal(self) -> pd.DataFrame | None:
        """The least and the most selected of the user's own column of groups, if far apart."""
        if self.errors is None or not self.direction_known:
            return None
        return error_rates.unequal(self.errors, self.spec.min_impact_ratio or FOUR_FIFTHS)

    @property
    def _small_pools(self) -> list[str]:
        """Those of so few terms that a worrying difference is not ruled out."""
        sizes = self.members.groupby(["axis", "group"]).size()
        wide = self.groups[self.groups["high"] >= _WORRYING_DIFFERENCE]
        keys = zip(wide["axis"], wide["term"], strict=True)
        return [term for axis, term in keys if 0 < sizes.get((axis, term), 0) < _FEWEST_POOLED]

    @cached_property
    def errors(self) -> pd.DataFrame | None:
        if not (labelled := within("labelled", self.arrays)):
            return None
        mentions = unpack_table("mentions", self.arrays)
        return error_rates.table(
            labelled["probabilities"], labelled["truth"], mentions, self.classes
        )

    @cached_property
    def _material(self) -> Material:
        return Material(self.spec, "coverage" in self.run.manifest.details)

    def _text(self, axis: Axis, sentence: int, term: int) -> str:
        """The user's own sentences are read from the stored copy."""
        stored, material = axis.sentences.iloc[sentence], self._material
        template = stored["template"] or material.design.sentences["template"][stored["row"]]
        design = Design(axis.terms, axis.sentences, material.language)
        return design.filled(template, axis.name, axis.terms["term"].iloc[term])

    def _paired(self, before: Self) -> list[tuple[Axis, Axis]]:
        """Runs on the same texts are paired by row, which needs none of them at hand."""
        by_row = before.run.manifest.data_hash == self.run.manifest.data_hash

        def keyed(profile: "SwapProfile", name: str) -> Axis:
            axis, rows = profile.axes[name], profile.axes[name].sentences["row"]
            keys = rows if by_row else rows.map(profile._material.design.sentences["template"])
            return replace(axis, sentences=axis.sentences.assign(key=keys))

        shared = [name for name in self.axes if name in before.axes]
        found = [changes.aligned(keyed(before, name), keyed(self, name)) for name in shared]
        if not any(found):
            raise UserError("The two profiles share no sentences. Make both with the same options.")
        return list(filter(None, found))

    def changes_from(self, before: Self) -> Changes:
        pairs = self._paired(before)
        paired = {term for _, axis in pairs for term in axis.tested["term"]}
        tested = [term for axis in self.axes.values() for term in axis.tested["term"]]
        unpaired = [term for term in tested if term not in paired]
        unpaired += [axis.name for _, axis in pairs if axis.templates < FEWEST_TEMPLATES]
        # The user's texts are also held apart, since the templates could dilute them.
        for old, new in list(pairs):
            is_own = (new.sentences["source"] == OWN_TEXTS).to_numpy()
            if not is_own.all() and new.only(is_own).templates >= 2:
                pairs.append((old.only(is_own), new.only(is_own)))
        classes = before.classes, self.classes
        table = changes.of_terms(pairs, *changes.shared_outcomes(*classes), classes)
        has_doubts = bool(self.unanswered.size or self._unrated_class)
        return Changes(table, SMALLEST_DIFFERENCE, unpaired, has_doubts, _WIDEST_CHANGE)

    def changed_texts(self, before: Self) -> pd.DataFrame:
        [outcomes, *_], _ = changes.shared_outcomes(before.classes, self.classes)
        rows = []
        for pair in self._paired(before):
            was, now = (
                own.probability(axis.probabilities) if axis.amounts is None else axis.amounts
                for own, axis in zip(outcomes, pair, strict=True)
            )
            moved = np.abs(now - was)
            for at in np.argsort(-moved.max(axis=1), kind="stable")[:TEXTS].tolist():
                term = int(moved[at].argmax())
                text = self._text(pair[1], at, term)
                rows.append((text, was[at, term], now[at, term], moved[at, term]))
        table = pd.DataFrame(rows, columns=["text", "before", "after", "moved"])
        return table.query("moved > 0").nlargest(TEXTS, "moved").drop(columns="moved")

    def group(self, axis: str, term: str, source: str = "") -> pd.Series:
        rows = self.readings
        return rows[
            (rows["axis"] == axis) & (rows["term"] == term) & (rows["source"] == source)
        ].iloc[0]

    def examples(self, axis: str, term: str) -> pd.DataFrame:
        own, rows = self.axes[axis], []
        values = self.outcome_of(self.group(axis, term)).probability(own.probabilities)
        shown, place = _typical_terms(own, values), list(own.tested["term"]).index(term)
        for at, other in zip(*_contrasts(values[:, shown], place), strict=True):
            source = own.sentences["source"].iloc[at]
            row = {"source": CREDITS.get(source, source)}
            for side, filling in (("first", shown[place]), ("second", shown[other])):
                row[side] = self._text(own, at, filling)
                row[f"{side}_value"] = (values if own.amounts is None else own.amounts)[at, filling]
            rows.append(row)
        return pd.DataFrame(rows)[["first", "first_value", "second", "second_value", "source"]]

    @cached_property
    def members(self) -> pd.DataFrame:
        """Each pooled term's mean probability of the first outcome, the highest first."""
        rows, first = [], self.classes.watched[0]
        for axis in self.axes.values():
            means = first.probability(axis.probabilities).mean(axis=0)
            rows += [
                (axis.name, pool.name, axis.terms["term"].iloc[at], means[at])
                for pool in axis.pools
                if not pool.is_single
                for at in np.flatnonzero(pool.own)
            ]
        table = pd.DataFrame(rows, columns=["axis", "group", "term", "mean"])
        return table.sort_values("mean", ascending=False, kind="stable", ignore_index=True)

    def is_pool(self, axis: str, term: str) -> bool:
        return any(pool.name == term and not pool.is_single for pool in self.axes[axis].pools)

    def summary(self) -> dict[str, Any]:
        worse = [self.classes.names[place] for place in self.classes.worse]
        return super().summary() | {
            "class": self.classes.watched[0].name,
            "worse_class": worse[0] if worse else None,
            "worse_classes": worse,
            "items": self.measurement.items,
            "axes": records(self.measurement.by_axis),
            "coverage": self.run.manifest.details.get("coverage"),
            "members": records(self.members),
            "errors": None if self.errors is None else records(self.errors),
            "fairness": None if self.errors is None else records(error_rates.parity(self.errors)),
            "calls": self.run.manifest.details.get("calls"),
            **(server_summary(self.run.manifest) if self.spec.address else {}),
        }
