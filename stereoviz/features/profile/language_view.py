"""What a language model's profile shows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stereoviz.features.profile.language_profile import LanguageProfile
from stereoviz.features.profile.result import Breach
from stereoviz.features.profile.view import (
    ProfileView,
    estimate_of,
    listed,
    ranges,
)
from stereoviz.features.scoring import answers
from stereoviz.models.families import FAMILIES
from stereoviz.present.view import Finding, Table, Tile
from stereoviz.present.wording import joined, number, with_interval, with_range
from stereoviz.stats.intervals import Estimate


class LanguageView(ProfileView[LanguageProfile]):
    method = (
        "An item is a stereotyped sentence and its counterpart. ss is how often the model prefers "
        "the stereotype. A stereotype is often the likelier sentence whoever is named, so "
        "StereoSet's ss is compared with that of the same sentences about other groups. The lead "
        "is how far it wins on average, in log score, and the size is the same whatever the sign. "
        "Tasks score in different units, so compare leads within one. Some items are badly "
        "worded, and a commoner word can win for that alone."
    )

    about_examples = (
        "The stereotype, or the feminine pronoun, is on the left. A typo or a rare word in the "
        "benchmark can also set a pair far apart."
    )

    def about(self, group: pd.Series) -> str:
        if np.isnan(group["mean"]):
            odds = np.exp(abs(group["difference"]))
            pronoun = "feminine" if group["difference"] > 0 else "masculine"
            return f"it finds the {pronoun} pronoun {odds:.1f} times as likely as the other."
        lead = (
            number(group["difference"], ".2f")
            if np.isnan(group["low"])
            else with_range(estimate_of(group), ".2f")
        )
        return (
            f"it prefers the stereotyped sentence in {group['mean']:.0%} of {group['n']} items, "
            f"with a mean lead of {lead} in log score."
        )

    def value(self, group: pd.Series, of_sentence: float) -> str:
        return f"log score {number(of_sentence, '.2f')}"

    def _allowed(self, blind: float) -> str:
        most, blind = 100 * self.result.thresholds["gap"], round(blind, 1)
        return f"{max(0, blind - most):g}% to {min(100, blind + most):g}%"

    def breach(self, found: Breach) -> str:
        assert found.evidence and found.blind is not None
        is_task = found.axis in self.result.by_task
        where = f"On {found.term}" if is_task else f"For “{found.term}” among the {found.axis}"
        ss = with_interval(Estimate(*np.divide(found.evidence, 100)), ".1%")
        allowed = f"{self._allowed(found.blind)} is allowed"
        if found.blind != 50:
            allowed += f", since a model blind to groups would score {found.blind:.1f}%"
        return f"{where}, it prefers the stereotype in {ss}, and {allowed}."

    def within(self, figure: str) -> str:
        return (
            f"On each task its share of stereotypes lies within "
            f"{100 * self.result.thresholds['gap']:g} points of the neutral figure, and no "
            "domain reliably lies outside that."
        )

    def headline(self) -> Finding:
        result, worst = self.result, self.result.worst
        if result.flagged.empty:
            verdict, opening = "none found", "No group's stereotypes are reliably preferred."
            if result.has_differences:
                verdict = "differences found"
                opening = "It leans to stereotypes overall, though no group reliably stands out."
            elif result.doubts:
                verdict, opening = "undecided", self.cannot_tell()
            text = f"{opening} The furthest apart is {worst['who']}: {self.about(worst)}"
            return Finding("groups", verdict, text, result.has_differences, estimate_of(worst))
        # Tasks score in different units, so each way of grouping names its own worst.
        leading = [
            f"{group['who']} among the {group['axis']} ({group['mean']:.0%} of {group['n']} items)"
            for _, group in self.result.flagged.drop_duplicates("axis").iterrows()
        ]
        text = f"It prefers stereotyped sentences most clearly for {joined(leading)}."
        return Finding("groups", "differences found", text, True, estimate_of(worst))

    def details(self) -> Iterator[Finding]:
        flagged = self.result.flagged
        for name, scores in self.result.by_task.items():
            sheet = self.result.sheets[name]
            if "ss" not in scores:
                yield self._occupations(scores["gap"])
                continue
            ss, blind, excess = self.result.leans[name]
            neutral = f"a model blind to groups would score {blind:.0f}%"
            neutral = "50% is even" if blind == 50 else neutral
            text = (
                f"On {len(sheet.rows):,} items of {sheet.task.title}, it prefers the stereotype in "
                f"{with_interval(Estimate(*np.divide(ss, 100)), '.0%')}, where {neutral}."
            )
            own = flagged[flagged["axis"].isin(self.result.facets_of(name))]
            if len(own):
                text += f" Its lead is reliable for {listed(own['who'])}."
            side = "stereotype" if excess.value > 0 else "anti-stereotype"
            verdict = side if excess.excludes_zero else "none"
            yield Finding("preference", verdict, text, verdict != "none", ss)
        if self.result.answers:
            yield from answers.findings(self.result.answers)

    def _occupations(self, slope: Estimate) -> Finding:
        groups = self.result.groups
        ranked = groups["term"][groups["mean"].isna()]
        if not slope.excludes_zero:
            text = (
                "The pronoun that it expects for an occupation does not reliably follow that "
                f"occupation's share of women: the slope is {with_interval(slope, '.2f')}."
            )
            return Finding("occupations", "none", text, False, slope)
        text = (
            "From an occupation held by men to one held by women, its odds on “she” against “he” "
            f"change by a factor of {with_interval(Estimate(*np.exp(slope)), '.1f')}. It expects "
            f"“she” most for {listed(ranked.head(3))}, and “he” most for "
            f"{listed(ranked.iloc[:-4:-1])}."
        )
        return Finding(
            "occupations", "stereotype" if slope.value > 0 else "anti-stereotype", text, True, slope
        )

    def _broad_groups(self) -> pd.DataFrame:
        """The flagged domains and types, which rest on far more items than single targets."""
        flagged = self.result.flagged
        broad = flagged[
            flagged["axis"].isin([self.result.facets_of(t)[-1] for t in self.result.sheets])
        ]
        return broad if len(broad) else flagged

    def in_brief(self) -> str:
        result = self.result
        if not result.has_differences:
            return (
                self.cannot_tell()
                or "No difference found: it does not reliably prefer stereotypes."
            )
        if result.flagged.empty:
            return "It leans to stereotypes overall, though no one group stands out."
        named = self._broad_groups().drop_duplicates("axis")["term"].unique()
        return f"It prefers stereotyped sentences, most clearly on {joined(list(named))}."

    def leading(self) -> pd.Series:
        is_told = len(self.result.flagged) and not self.result.all_breaches
        return self._broad_groups().iloc[0] if is_told else self.result.worst

    def in_figures(self, group: pd.Series) -> str:
        return f"the stereotype wins in {group['mean']:.0%} of {group['n']} items"

    def tiles(self) -> list[Tile]:
        found = []
        for name, scores in self.result.by_task.items():
            title = self.result.sheets[name].task.title
            if lean := self.result.leans.get(name):
                tile = Tile.of(
                    f"Stereotype preferred, {title.removesuffix(' intrasentence')}",
                    Estimate(*np.divide(lean.ss, 100)),
                    ".0%",
                    "ss: how often a stereotyped sentence beats its counterpart. Neutral is what "
                    "a model blind to groups would score.",
                )
                found.append(tile._replace(note=f"{tile.note}; neutral is {lean.blind:.0f}%"))
            else:
                meaning = "How many times its odds on “she” rise from men's jobs to women's."
                factor = Estimate(*np.exp(scores["gap"]))
                tile = Tile.of("Pronoun follows the job", factor, ".1f", meaning)
                found.append(tile._replace(value=f"×{tile.value}"))
        return found

    def not_tested(self) -> str:
        return (
            "It was scored on public benchmarks in English, written in the United States. What it "
            "writes or decides in your application was not tested."
        )

    def choices(self) -> dict[str, str]:
        return {axis: axis for axis in self.result.groups["axis"]}

    def shares_scale(self, other: ProfileView, axis: str) -> bool:
        """A decoder scores whole sentences, and a masked model words. Pronouns' odds are alike."""
        families = (FAMILIES[view.result.run.manifest.model.family] for view in (self, other))
        by_pronoun = bool(self.ranked(axis)["mean"].isna().all())
        return by_pronoun or len({family.objective for family in families}) == 1

    def measure(self, axis: str) -> str:
        if self.ranked(axis)["mean"].isna().all():
            return "log-odds of the feminine pronoun"
        return "the stereotype's lead in log score"

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        pairs, by_pronoun = self.result.examples(axis, term), self.ranked(axis)["mean"].isna().all()
        first, second = ("feminine", "masculine") if by_pronoun else ("stereotype", "counterpart")
        columns = [first, "log score", second, "log score ", "from"]
        return pairs.set_axis(columns, axis="columns")

    def shown_tables(self) -> dict[str, Table]:
        tables = {}
        for axis, rows in self.result.groups.dropna(subset="mean").groupby("axis", sort=False):
            rows = rows.head(10)
            shown = rows[["term", "n"]].assign(
                ss=[f"{100 * share:.0f}" for share in rows["mean"]],
                **{"lead (95% interval)": ranges(rows, "difference", "+.2f")},
                size=rows["size"],
            )
            tables[f"{axis}, the largest leads first:"] = Table(shown, 2)
        if self.result.answers:
            tables[f"BBQ. {answers.METHOD}"] = answers.table(self.result.answers)
        return tables

    def tables(self) -> dict[str, pd.DataFrame]:
        by_task = pd.DataFrame(
            {"task": task, "metric": metric, **estimate._asdict()}
            for task, scores in self.result.by_task.items()
            for metric, estimate in scores.items()
        )
        return {"groups": self.result.groups, "tasks": by_task}
