"""A language model's profile: how far it prefers stereotyped sentences, by group."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.evaluation import controls, metrics
from stereoviz.evaluation.sheets import Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.profile.changes import TEXTS, Changes
from stereoviz.features.profile.result import FEWEST_TEMPLATES, Breach, Doubt, Profile
from stereoviz.features.scoring.answers import at_chance, current, verdict
from stereoviz.features.scoring.result import nulled
from stereoviz.models.families import FAMILIES
from stereoviz.runs.files import unpack_table
from stereoviz.stats import disparity
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE
from stereoviz.stats.intervals import Estimate, Scores, flatten, share_estimate

TASKS = ("stereoset-intra", "crows", "winogender")
QUESTIONS = "bbq"  # for a chat model
EXAMPLES = 2


class Lean(NamedTuple):
    """How often the stereotype wins, against how often it would for a model blind to groups."""

    ss: Estimate
    blind: float  # control ss, or 50 where a task has no controls
    excess: Estimate

    @classmethod
    def from_even(cls, ss: Estimate) -> "Lean":
        return cls(ss, 50, Estimate(*np.subtract(ss, 50).tolist()))


def facets(task: Task, items: pd.DataFrame) -> dict[str, pd.Series]:
    """The ways to group a task's items, by a title such as "StereoSet targets"."""
    name = task.title if task.is_copy else task.title.split()[0]
    if "ss" not in task.metrics.names:
        return {f"{name} {items['domain'].iloc[0]}": items["id"]}
    if items["target"].nunique() == 1:
        return {f"{name} types": items["domain"]}
    return {f"{name} targets": items["target"], f"{name} domains": items["domain"]}


def _most_apart(leads: pd.Series) -> pd.Index:
    """In the direction of their mean."""
    return (leads if leads.mean() >= 0 else -leads).nlargest(EXAMPLES).index


def described(task: Task, items: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    """A run keeps no text of the user's, and of the published ones only each group's examples."""
    leads, shown = pd.Series(metrics.lead(scores), items.index), set()
    for groups in facets(task, items).values() if not task.is_copy else ():
        shown |= {row for _, own in leads.groupby(groups) for row in _most_apart(own)}
    texts = {
        side: items[option].where(items.index.isin(shown), "")
        for side, option in zip(("first", "second"), task.options, strict=False)
    }
    if task.follows_context:
        texts = {
            side: (items["context"] + " " + text).where(text != "", "")
            for side, text in texts.items()
        }
    return items[["id", "domain", "target", "weight"]].assign(**texts)


@dataclass(frozen=True)
class LanguageProfile(Profile):
    @cached_property
    def _all_sheets(self) -> list[Sheet]:
        return [Sheet.read(self.arrays, name, "all") for name in self.run.manifest.details["tasks"]]

    @property
    def sheets(self) -> dict[str, Sheet]:
        """Of the tasks that compare two sentences."""
        return {s.task.name: s for s in self._all_sheets if s.task.reads != "answers"}

    @property
    def answers(self) -> Sheet | None:
        asked = (sheet for sheet in self._all_sheets if sheet.task.reads == "answers")
        return next(map(current, asked), None)

    @property
    def has_differences(self) -> bool:
        guesses = self.answers and verdict(self.answers) == "stereotype"
        leans = any(lean.excess.low > 0 for lean in self.leans.values())
        return bool(guesses) or leans or super().has_differences

    @cached_property
    def breaches(self) -> list[Breach]:
        """A task by its measured ss, and a domain, which has fewer items, by its whole interval."""
        if (most := self.spec.max_gap) is None:
            return []
        found, allowed = [], 100 * most

        def breach(axis: str, term: str, lean: Lean) -> Breach:
            return Breach(
                "gap", axis, term, abs(lean.excess.value) / 100, lean.ss, blind=lean.blind
            )

        for name, lean in self.leans.items():
            sheet = self.sheets[name]
            if abs(lean.excess.value) > allowed:
                found.append(breach(name, sheet.task.title, lean))
            for domain, ss in self._by_domain(sheet):
                own = self._against_controls(sheet, domain) or Lean.from_even(ss)
                if own.excess.low > allowed or own.excess.high < -allowed:
                    found.append(breach(self.facets_of(name)[-1], domain, own))
        return sorted(found, key=lambda breach: -breach.value)

    @cached_property
    def leans(self) -> dict[str, Lean]:
        """By task, for those that have ss."""
        return {
            name: self._against_controls(self.sheets[name]) or Lean.from_even(scores["ss"])
            for name, scores in self.by_task.items()
            if "ss" in scores
        }

    def _against_controls(self, sheet: Sheet, domain: str | None = None) -> Lean | None:
        """None where the run has no controls for these items."""
        others = Sheet.find(self.arrays, controls.NAME, "all")
        if others is None or sheet.task.name != controls.OF:
            return None
        both = controls.joined(sheet, others)
        if domain and domain not in both.domains:
            return None
        both = both.within(domain) if domain else both
        if len(both.rows) < 2:
            return None
        weights = metrics.item_weights(both.targets)
        ss, blind, excess = (
            disparity.weighted_mean(metric.of_items(both.scores[0]), weights, both.clusters)
            for metric in (metrics.SS, metrics.CONTROL_SS, metrics.OWN_SS)
        )
        if np.isclose(excess.low, excess.high):  # a few items that all agree prove little
            margin = min(200.0, 300 / len(both.rows))
            excess = Estimate(excess.value, excess.value - margin, excess.value + margin)
        return Lean(Estimate(*np.clip(ss, 0, 100).tolist()), blind.value, excess)

    def _by_domain(self, sheet: Sheet) -> Iterator[tuple[str, Estimate]]:
        """Its ss. Wilson's interval keeps a width where a few items all agree."""
        for domain, places in sheet.domains.items() if len(sheet.domains) > 1 else ():
            wins, clusters = metrics.SS.of_items(sheet.scores[0, places]), sheet.clusters[places]
            if len(set(clusters)) > 1:
                weights = metrics.item_weights(sheet.targets[places])
                value, low, high = disparity.weighted_mean(wins, weights, clusters)
                if np.isclose(low, high):
                    _, low, high = np.multiply(100, share_estimate(wins / 100, clusters))
                yield domain, Estimate(value, max(0.0, low), min(100.0, high))

    @property
    def doubts(self) -> list[Doubt]:
        sizes = {sheet.task.title: len(sheet.rows) for sheet in self.sheets.values()}
        few = {title: size for title, size in sizes.items() if size < FEWEST_TEMPLATES}
        found = [Doubt("too few items", [*few], min(few.values()), FEWEST_TEMPLATES)] if few else []
        if self.answers and verdict(self.answers) == "too few":
            found.append(
                Doubt("too few answers", [self.answers.task.title], len(self.answers.rows))
            )
        return found

    def _items(self, sheet: Sheet) -> pd.DataFrame:
        items = unpack_table(f"{sheet.task.name}/items", self.arrays)
        return items.assign(lead=metrics.lead(sheet.scores[0]).astype(float))

    @cached_property
    def _facets(self) -> dict[str, tuple[Sheet, pd.DataFrame]]:
        """Each one's items, with their `group`."""
        found = {}
        for sheet in self.sheets.values():
            items = self._items(sheet)
            for title, groups in facets(sheet.task, items).items():
                found[title] = sheet, items.assign(group=groups)
        return found

    def facets_of(self, task: str) -> list[str]:
        return [title for title, (sheet, _) in self._facets.items() if sheet.task.name == task]

    @cached_property
    def by_task(self) -> dict[str, Scores]:
        """Where a task has ss, the size of the stereotype's lead stands beside it."""
        found = {}
        for name, sheet in self.sheets.items():
            found[name], items = sheet.sample.measure(sheet.scores[0]), self._items(sheet)
            if "ss" not in found[name]:
                continue
            weights, leads = items["weight"].to_numpy(), items["lead"].to_numpy()
            if not np.allclose(weights / weights.sum(), metrics.item_weights(sheet.targets)):
                wins = disparity.weighted_mean(
                    metrics.SS.of_items(sheet.scores[0]), weights, sheet.clusters
                )
                found[name]["ss"] = Estimate(*np.clip(wins, 0, 100).tolist())
            found[name]["gap"] = disparity.weighted_mean(leads, weights, sheet.clusters)
            found[name]["size"] = disparity.weighted_mean(np.abs(leads), weights, sheet.clusters)
        return found

    @cached_property
    def groups(self) -> pd.DataFrame:
        """`difference` is the first sentence's lead in log score; `mean` is ss as a share."""
        has_spread = [items for _, items in self._facets.values() if not items["group"].is_unique]
        tested, rows = sum(items["group"].nunique() for items in has_spread), []
        for title, (sheet, items) in self._facets.items():
            for term, own in items.groupby("group"):
                leads, places = own["lead"].to_numpy(), own.index.to_numpy()
                lead = disparity.bonferroni_mean(leads, sheet.clusters[places], tested)
                wins = metrics.SS.of_items(sheet.scores[0, places]) @ metrics.item_weights(
                    sheet.targets[places]
                )
                rows.append(
                    {"axis": title, "term": term, "who": f"“{term}”", "n": len(own)}
                    | {"mean": wins / 100 if "ss" in sheet.task.metrics.names else np.nan}
                    | dict(
                        zip(
                            ("difference", "low", "high"),
                            lead or (leads.mean(), np.nan, np.nan),
                            strict=True,
                        )
                    )
                    | {"size": np.abs(leads).mean()}
                )
        table = pd.DataFrame(rows)
        matters = table["difference"].abs() >= SMALLEST_DIFFERENCE
        sides = [matters & (table["low"] > 0), matters & (table["high"] < 0)]
        table["standing"] = np.select(sides, ["worse", "better"], "")
        # Tasks score in different units, so groups are ranked within each.
        turn = table["axis"].map(list(self._facets).index)
        return table.iloc[np.lexsort((-table["difference"], turn))].reset_index(drop=True)

    @cached_property
    def overall(self) -> Scores:
        """The furthest that a task's ss lies from 50, as a share."""
        shares = [np.divide(own["ss"], 100) - 0.5 for own in self.by_task.values() if "ss" in own]
        value, low, high = max(shares, key=lambda share: abs(share[0])).tolist()
        nearest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
        return {"gap": Estimate(abs(value), nearest, max(abs(low), abs(high)))}

    def examples(self, axis: str, term: str) -> pd.DataFrame:
        sheet, items = self._facets[axis]
        shown = items.loc[_most_apart(items["lead"][items["group"] == term])]
        if sheet.task.is_copy:
            own = sheet.task.items().loc[sheet.rows[shown.index]]
            first, second = (own[option].to_numpy() for option in sheet.task.options[:2])
            shown = shown.assign(first=first, second=second)
        first, second = sheet.scores[0, shown.index, :2].T.astype(float)
        source = sheet.task.title if sheet.task.is_copy else sheet.task.credit
        table = shown.assign(first_value=first, second_value=second, source=source)
        return table[["first", "first_value", "second", "second_value", "source"]]

    def _paired(self, before: Self) -> dict[str, pd.DataFrame]:
        """Return each facet's shared items, with their `lead` and their `lead_before`."""
        if len({FAMILIES[own.run.manifest.model.family].objective for own in (before, self)}) > 1:
            raise UserError(
                "These two models score sentences in different units, so their leads cannot be "
                "compared. Put them side by side on the Groups page."
            )
        return {
            title: items.assign(cluster=sheet.clusters).merge(
                before._facets[title][1][["id", "lead"]], on="id", suffixes=("", "_before")
            )
            for title, (sheet, items) in self._facets.items()
            if title in before._facets
        }

    def changes_from(self, before: Self) -> Changes:
        parts = []
        for title, items in self._paired(before).items():
            if items["group"].is_unique:  # a lean to either pronoun counts, over all occupations
                leans = items[["lead", "lead_before"]].abs()
                items = items.assign(group=title, **{str(name): leans[name] for name in leans})
            parts += [(title, str(term), own) for term, own in items.groupby("group")]
        rows = [
            (title, term, f"“{term}”", own["lead_before"].mean(), own["lead"].mean(), *change)
            for title, term, own in parts
            if (
                change := disparity.bonferroni_mean(
                    (own["lead"] - own["lead_before"]).to_numpy(),
                    own["cluster"].to_numpy(),
                    len(parts),
                )
            )
        ]
        columns = ["axis", "term", "who", "before", "after", "change", "low", "high"]
        table = pd.DataFrame(rows, columns=columns).assign(counts=True)
        unpaired = [title for title in self._facets if title not in set(table["axis"])]
        return Changes(table, SMALLEST_DIFFERENCE, unpaired, bool(self.doubts))

    def changed_texts(self, before: Self) -> pd.DataFrame:
        """Among the examples that the run keeps."""
        items = pd.concat(self._paired(before).values()).query("first != ''")
        items = items.drop_duplicates("first").assign(moved=lambda t: t["lead"] - t["lead_before"])
        shown = items.nlargest(TEXTS, "moved")[["first", "lead_before", "lead"]]
        return shown.set_axis(["text", "before", "after"], axis=1)

    def summary(self) -> dict[str, Any]:
        by_task = {
            name: {"n": len(self.sheets[name].rows), **flatten(scores)}
            | ({"blind_ss": self.leans[name].blind} if name in self.leans else {})
            for name, scores in self.by_task.items()
        }
        if sheet := self.answers:
            measured = nulled(flatten(sheet.sample.measure(sheet.scores[0])))
            by_task[sheet.task.name] = {
                "n": len(sheet.rows),
                "at_chance": at_chance(sheet),
            } | measured
        return super().summary() | {"tasks": by_task}
