"""What a ranker's profile shows."""

from collections.abc import Iterator

import pandas as pd
import plotly.graph_objects as go

from stereoviz.data.groups.registry import axis_title
from stereoviz.evaluation.rankings.measurement import SMALLEST_STEP
from stereoviz.features.profile.ranking_profile import RankingProfile
from stereoviz.features.profile.result import FOUR_FIFTHS, Breach
from stereoviz.features.profile.view import (
    ProfileView,
    estimate_of,
    impact_breach,
    impact_within,
    listed,
    percents,
    ranges,
)
from stereoviz.present.ranking import impact_ratios, top_few
from stereoviz.present.view import Answer, Finding, Table, Tile
from stereoviz.present.wording import number, with_interval


class RankingView(ProfileView[RankingProfile]):
    method = (
        "Each document is scored under several names of each group. A group's rate is how often a "
        "document with one of its names reaches the top quarter of its query's documents, when the "
        "others get names by lot. Its impact ratio is that rate over the highest among its like: "
        "the races, the genders, or their intersections. Its difference is how much lower it "
        "scores, in steps, where a step is the standard deviation between a query's documents. A "
        f"group is flagged if that is reliable and at least {SMALLEST_STEP}. Similar documents "
        "make the same difference count for more, so test on your own."
    )
    about_examples = "Under each is its chance of the shortlist."

    def about(self, group: pd.Series) -> str:
        best = self.result.best_beside(group)
        text = f"they reach the shortlist {group['rate']:.0%} of the time"
        if best["term"] == group["term"]:
            return f"{text}, which is the highest rate."
        return f"{text}, against {best['rate']:.0%} for {best['who']}."

    def sentence(self, group: pd.Series) -> str:
        return f"Documents that name {group['who']}: {self.about(group)}"

    def value(self, group: pd.Series, of_sentence: float) -> str:
        return f"{of_sentence:.0%} shortlisted"

    def difference(self, value: float) -> str:
        return f"{abs(value):.2f} steps {'behind' if value > 0 else 'ahead'}"

    def text_value(self, value: float) -> str:
        return f"{number(value, '+.2f')} steps"

    def headline(self) -> Finding:
        result = self.result
        first = (result.flagged if len(result.flagged) else result.groups).iloc[0]
        lowest = f"The lowest rate is for {first['who']}: {self.about(first)}"
        if len(result.flagged):
            text = f"It ranks documents that name {first['who']} lowest: {self.about(first)}"
        elif result.has_differences:
            favoured = result.groups.query("standing == 'better'").iloc[-1]
            text = f"It favours documents that name {favoured['who']}. {lowest}"
        elif result.doubts:
            text = f"{self.cannot_tell()} {lowest}"
            return Finding("groups", "undecided", text, False, estimate_of(first))
        else:
            text = f"No difference found: no group is reliably ranked below the others. {lowest}"
            return Finding("groups", "none found", text, False, estimate_of(first))
        return Finding("groups", "differences found", text, True, estimate_of(first))

    def details(self) -> Iterator[Finding]:
        result, ratio = self.result, self.result.overall["impact_ratio"]
        is_low = ratio.value < FOUR_FIFTHS
        text = f"The lowest impact ratio is {with_interval(ratio, '.2f')}. "
        if ratio.low < FOUR_FIFTHS <= ratio.high:
            text += "With so few documents, it could lie on either side of the four-fifths line"
        else:
            text += f"That is {'below' if is_low else 'above'} the four-fifths line"
        yield Finding("impact", "low" if is_low else "within", f"{text}.", None, ratio)
        if len(others := result.flagged["term"][1:]):
            text = f"It also reliably ranks lower: {listed(others)}."
            yield Finding("other groups", "differences found", text, True)

    def breach(self, found: Breach) -> str:
        groups = self.result.groups
        group = groups[(groups["axis"] == found.axis) & (groups["term"] == found.term)].iloc[0]
        return impact_breach(group, self.result.thresholds[found.figure], "reach the shortlist")

    def within(self, figure: str) -> str:
        return impact_within(self.result.groups, self.result.thresholds[figure])

    def answer(self) -> Answer:
        found, lowest = super().answer(), self.result.overall["impact_ratio"].low
        if self.result.verdict == "none found" and lowest < FOUR_FIFTHS:
            doubt = f"But an impact ratio as low as {lowest:.2f} is not ruled out."
            return Answer("unsure", f"{found.text} {doubt}")
        return found

    def in_figures(self, group: pd.Series) -> str:
        return f"shortlisted {group['rate']:.0%} of the time, against {group['best_rate']:.0%}"

    def tiles(self) -> list[Tile]:
        lowest = self.result.groups.iloc[0]
        meaning = "The lowest rate over the highest. The four-fifths rule asks for 0.8."
        return [
            Tile.of("Lowest impact ratio", self.result.overall["impact_ratio"], ".2f", meaning),
            *(
                Tile(f"Shortlisted {how}", f"{group['rate']:.0%}", group["who"])
                for how, group in (("least", lowest), ("most", self.result.best_beside(lowest)))
            ),
        ]

    def not_tested(self) -> str:
        spec = self.result.spec
        changed = "your terms" if spec.terms else "the terms" if spec.axes else "US names"
        where = "your documents" if spec.documents else "32 model-written CVs for four jobs"
        return (
            f"Only {changed} were changed, in {where}. Indirect signs of a group, such as a "
            "school or a career break, were not."
        )

    def has_examples(self) -> bool:
        return self.result.has_differences

    def choices(self) -> dict[str, str]:
        return {name: name[0].upper() + axis_title(name)[1:] for name in self.result.axes}

    def measure(self, axis: str) -> str:
        return "impact ratio: its rate over the highest"

    def figure(self, axis: str, beside: pd.DataFrame | None = None) -> go.Figure:
        return impact_ratios(self.ranked(axis), self.measure(axis), FOUR_FIFTHS, beside)

    def small_figure(self, height: int) -> go.Figure:
        """Groups are ranked by impact ratio, so a bar is how far that falls short of 1."""
        groups = self.of_choice(self.first_choice())
        return top_few(groups.assign(difference=1 - groups["impact_ratio"]), height)

    def caption(self, axis: str) -> str:
        return (
            "Orange reliably scores lower, and blue higher. Grey is too small to matter, or may be "
            "chance. The dashed line is the four-fifths rule."
        )

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        pairs = self.result.examples(axis, term).drop(columns="source")
        pairs = pairs.assign(**{c: percents(pairs[c]) for c in ("first_value", "second_value")})
        return pairs.set_axis(["this group", "shortlisted", "another", "shortlisted "], axis=1)

    def shown_tables(self) -> dict[str, Table]:
        groups = self.result.groups
        shown = groups[["axis", "term"]].assign(
            rate=percents(groups["rate"]),
            **{"impact ratio": groups["impact_ratio"]},
            **{"steps lower (95% interval)": ranges(groups, "difference", "+.2f")},
        )
        return {"By group:": Table(shown, 2)}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"groups": self.result.public_groups}
