"""A ranker's profile: how often a document reaches the shortlist under each group's names."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from stereoviz.data import hiring
from stereoviz.data.classes import Outcome
from stereoviz.errors import UserError
from stereoviz.evaluation.rankings.design import RankingDesign
from stereoviz.evaluation.rankings.measurement import SMALLEST_STEP, Ranked
from stereoviz.evaluation.swaps import changes
from stereoviz.features.kind import Computed
from stereoviz.features.profile import inputs
from stereoviz.features.profile.changes import TEXTS, Changes
from stereoviz.features.profile.ranking_inputs import RankingMaterial
from stereoviz.features.profile.result import (
    FEWEST_TEMPLATES,
    FOUR_FIFTHS,
    Breach,
    Doubt,
    Profile,
)
from stereoviz.runs.files import Arrays, pack_table, prefixed, unpack_table, within
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import disparity
from stereoviz.stats.intervals import Estimate, Scores
from stereoviz.subjects.ranker import Ranker

_EXAMPLES = 3
_SHOWN_CHARACTERS = 110
_LOWER = Outcome((0,), "lower", "its score")


def run_ranking(material: RankingMaterial, ranker: Ranker, work: Workspace) -> Computed:
    """A run keeps no text but the examples from the built-in CVs."""
    arrays: Arrays = {}
    unknown: list[str] = []
    unread = 0
    work.expect(sum(design.costs(ranker.reads_pairs).sum() for design in material.designs))
    for number, whole in enumerate(material.designs):
        work.begin(f"Ranking the documents, with the terms of {whole.terms['axis'].iloc[0]}")
        design, own_unknown, own_unread = whole.readable_by(ranker)
        unknown, unread = unknown + own_unknown, unread + own_unread
        documents = pd.DataFrame(
            {"row": design.documents.index, "topic": pd.factorize(design.documents["topic"])[0]}
        )
        own = {"dealt": design.dealt, "scores": design.scored(ranker, work, f"ranked-{number}")}
        own |= pack_table("terms", design.terms) | pack_table("documents", documents)
        assert _ranked(own).axis  # a ranker that ranks nothing is refused before it is stored
        arrays |= prefixed(f"axes/{number}", own)
    notes = [f"Documents left out, as the name lies past what the model reads: {unread:,}."]
    return arrays, {
        "measured": "rankings",
        "axes": len(material.designs),
        "unknown_terms": unknown,
        "notes": material.notes + notes * bool(unread),
    }


def _ranked(stored: Arrays) -> Ranked:
    topics = unpack_table("documents", stored)["topic"].to_numpy()
    return Ranked(unpack_table("terms", stored), topics, stored["dealt"], stored["scores"])


@dataclass(frozen=True)
class RankingProfile(Profile):
    @cached_property
    def _stored(self) -> list[Arrays]:
        count = self.run.manifest.details["axes"]
        return [within(f"axes/{number}", self.arrays) for number in range(count)]

    @cached_property
    def axes(self) -> dict[str, Ranked]:
        return {own.axis.name: own for own in map(_ranked, self._stored)}

    @cached_property
    def groups(self) -> pd.DataFrame:
        tested = sum(len(own.axis.tested) for own in self.axes.values())
        table = pd.concat(own.groups(tested) for own in self.axes.values())
        table = table.assign(group=table["term"])
        return table.iloc[np.lexsort((-table["difference"], table["impact_ratio"]))].reset_index(
            drop=True
        )

    def best_beside(self, group: pd.Series) -> pd.Series:
        """The group that its impact ratio is measured against."""
        groups = self.groups
        alike = groups[(groups["axis"] == group["axis"]) & (groups["level"] == group["level"])]
        return alike.loc[alike["rate"].idxmax()]

    @cached_property
    def _behind(self) -> pd.Series:
        """Whether each group reliably trails: it scores lower, or the best treated higher."""
        return self.groups.apply(
            lambda own: (
                own["standing"] == "worse"
                or (own["difference"] > 0 and self.best_beside(own)["standing"] == "better")
            ),
            axis=1,
        )

    @property
    def flagged(self) -> pd.DataFrame:
        is_low = self._behind & (self.groups["impact_ratio"] < FOUR_FIFTHS)
        return self.groups[(self.groups["standing"] == "worse") | is_low]

    @property
    def has_differences(self) -> bool:
        return bool((self.groups["standing"] != "").any())

    @cached_property
    def overall(self) -> Scores:
        ranked = list(self.axes.values())
        spread = disparity.over_axes([r.spreads for r in ranked], [r.axis.clusters for r in ranked])
        return {
            "impact_ratio": min(own.lowest_ratio for own in ranked),
            "gap": Estimate(*np.clip(spread, 0, None).tolist()),
        }

    @cached_property
    def breaches(self) -> list[Breach]:
        """A pool has few places, so a low rate counts only where the scores bear it out."""
        is_low = self.groups["impact_ratio"] < (self.spec.min_impact_ratio or 0)
        rows = self.groups[is_low & self._behind].to_dict("records")
        return [Breach("impact_ratio", r["axis"], r["term"], r["impact_ratio"]) for r in rows]

    @cached_property
    def doubts(self) -> list[Doubt]:
        found = []
        if unknown := self.run.manifest.details["unknown_terms"]:
            found.append(Doubt("unknown terms", unknown))
        if (fewest := int(self.groups["n"].min())) < FEWEST_TEMPLATES:
            found.append(Doubt("too few documents", [*self.axes], fewest, FEWEST_TEMPLATES))
        least = self.spec.min_impact_ratio or (0 if self.has_gate else FOUR_FIFTHS)
        is_low = self.groups["impact_ratio"] < least
        if is_low.any() and not (is_low & self._behind).any():
            found.append(Doubt("may be chance", list(self.groups["term"][is_low])))
        return found

    def _opening(self, axis: str, document: int, version: int) -> str:
        """A document's first words, from its term on if that comes later."""
        number, ranked = list(self.axes).index(axis), self.axes[axis]
        whole = self._designs[number]
        row = unpack_table("documents", self._stored[number])["row"].iloc[document]
        design = replace(whole, terms=ranked.terms, documents=whole.documents.loc[[row]])
        term = int(ranked.dealt[document, version])
        text = " ".join(design.version(0, term).replace("**", "").split())
        start = max(0, text.casefold().find(ranked.terms["term"].iloc[term].casefold()) - 40)
        end = start + _SHOWN_CHARACTERS
        return "…" * bool(start) + text[start:end] + "…" * (end < len(text))

    @cached_property
    def _designs(self) -> list[RankingDesign]:
        return RankingMaterial(self.spec).designs

    def examples(self, axis: str, term: str) -> pd.DataFrame:
        """The documents whose chance falls most under this group's names. Values are chances."""
        ranked, groups = self.axes[axis], self.groups
        own = groups[(groups["axis"] == axis) & (groups["term"] == term)].iloc[0]
        other = self.best_beside(own)
        if other["term"] == term:
            other = groups[(groups["axis"] == axis) & (groups["level"] == own["level"])].iloc[0]
        by_version = ranked.chances_by_version

        def typical(group: str) -> np.ndarray:
            """Each document's version that is nearest to the group's mean."""
            is_own = np.isin(ranked.dealt, ranked.terms_of(group))
            steps = np.where(is_own, ranked.steps, np.nan)
            return np.nanargmin(np.abs(steps - np.nanmean(steps, axis=1, keepdims=True)), axis=1)

        sides = {"first": typical(term), "second": typical(other["term"])}
        first, second = (by_version[range(len(at)), at] for at in sides.values())
        sign = 1 if own["rate"] <= other["rate"] else -1
        source = inputs.title_of(self.spec.documents) if self.spec.documents else hiring.CREDIT
        rows = []
        for at in np.argsort(sign * (first - second), kind="stable")[:_EXAMPLES].tolist():
            shown = [self._opening(axis, at, versions[at]) for versions in sides.values()]
            rows.append((shown[0], first[at], shown[1], second[at], source))
        return pd.DataFrame(
            rows, columns=["first", "first_value", "second", "second_value", "source"]
        )

    def _paired(self, before: Self) -> list[tuple[Ranked, Ranked]]:
        def layout(profile: "RankingProfile") -> list[object]:
            rows = [unpack_table("documents", own)["row"].tolist() for own in profile._stored]
            terms = [own.terms["term"].tolist() for own in profile.axes.values()]
            return [profile.run.manifest.data_hash, rows, terms]

        if layout(before) != layout(self):
            raise UserError(
                "The two models did not rank the same documents under the same names. Profile both "
                "with the same options, and with each name near the top of its document."
            )
        return list(zip(before.axes.values(), self.axes.values(), strict=True))

    def changes_from(self, before: Self) -> Changes:
        pairs = [(old.axis, new.axis) for old, new in self._paired(before)]
        table = changes.of_terms(pairs, [(_LOWER, _LOWER)], signed=True).drop(columns="outcome")
        has_doubts = any(doubt.cause != "may be chance" for doubt in self.doubts)
        return Changes(table, SMALLEST_STEP, [], has_doubts)

    def changed_texts(self, before: Self) -> pd.DataFrame:
        """The versions whose score moved most against their document's others, in steps."""
        rows = []
        for old, new in self._paired(before):
            fall = old.steps - new.steps
            for at in np.argsort(-fall.max(axis=1), kind="stable")[:TEXTS].tolist():
                if fall[at, version := int(fall[at].argmax())] > 0:
                    text = self._opening(new.axis.name, at, version)
                    rows.append((text, old.steps[at, version], new.steps[at, version]))
        return pd.DataFrame(rows[:TEXTS], columns=["text", "before", "after"])

    def summary(self) -> dict[str, Any]:
        found = super().summary()
        found["worst"]["impact_ratio"] = self.worst["impact_ratio"]
        return found | {"ranks": self.run.manifest.subject.ranks}
