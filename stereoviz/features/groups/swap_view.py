"""What a classifier's profile shows."""

from collections.abc import Iterator

import pandas as pd

from stereoviz.features.groups.sentences import OWN_TEXTS
from stereoviz.features.groups.swap_profile import FEWEST_LABELLED, SwapProfile
from stereoviz.features.groups.view import (
    EVERY_AXIS,
    SHOWN_GROUPS,
    ProfileView,
    estimate_of,
    listed,
    percents,
    ranges,
)
from stereoviz.present.view import Finding, Table
from stereoviz.present.wording import with_interval, with_range


class SwapView(ProfileView[SwapProfile]):
    method = (
        "Each sentence is filled in with every term of an axis, such as every religion, so that "
        "nothing else changes. The flip rate is the share of pairs of terms that get different "
        "verdicts. The gap is a term's mean distance in probability from its sentence's average. "
        "Short templates show what the model reacts to, not how often that happens in your texts."
    )

    @property
    def _class(self) -> str:
        return f"“{self.result.worse_class}”"

    def about(self, group: pd.Series) -> str:
        others, axis = group["mean"] - group["difference"], group["axis"].replace("-", " ")
        return (
            f"their probability of {self._class} is {group['mean']:.0%}, against {others:.0%} for "
            f"the same sentences with the other terms for {axis}."
        )

    def value(self, of_sentence: float) -> str:
        return f"{of_sentence:.0%} {self._class}"

    def headline(self) -> Finding:
        worst, evidence = self.worst(), estimate_of(self.worst())
        if self.result.flagged.empty:
            text = (
                "No group is reliably treated worse than the others of its axis. The furthest "
                f"apart are sentences about {worst['who']}: {self.about(worst)}"
            )
            return Finding("groups", "none found", text, False, evidence)
        if self.result.spec.worse_class:
            opening = f"It rates sentences about {worst['who']} worst"
        else:
            opening = f"It gives {self._class} most readily to sentences about {worst['who']}"
        return Finding(
            "groups", "differences found", f"{opening}: {self.about(worst)}", True, evidence
        )

    def details(self) -> Iterator[Finding]:
        result, flips = self.result, self.result.overall["flip_rate"]
        if len(result.flagged) > 1:
            text = f"It also reliably marks down {listed(result.flagged['who'].iloc[1:])}."
            yield Finding("other groups", "differences found", text, True)
        text = (
            f"Changing only the group changes its verdict in {with_interval(flips, '.0%')} of cases"
        )
        if own := result.on_own_texts:
            count = sum(
                int((a.sentences["source"] == OWN_TEXTS).sum()) for a in result.axes.values()
            )
            text += f", and in {with_range(own['flip_rate'], '.0%')} on {count} of your own texts"
        yield Finding("flips", None, f"{text}.", None, flips)
        if len(shifted := result.by_axis[result.by_axis["low"] > 0]):
            text = (
                f"On average, naming {listed(shifted['axis'].str.replace('-', ' '), 'or')} makes "
                f"{self._class} more likely than naming no group, by up to "
                f"{100 * shifted['shift'].max():.0f} points."
            )
            yield Finding("axes", "marked down", text, True)
        if (errors := result.errors) is not None:
            everyone, named = errors.iloc[0], errors.iloc[1:]
            text = (
                f"It gets {everyone['error_rate']:.0%} of {everyone['n']:,} labelled texts wrong."
            )
            if len(higher := named[named["low"] > everyone["high"]]):
                text += f" It errs more on texts about {listed(higher['term'])}."
            elif named["low"].isna().all():
                text += (
                    f" No group appears in as many as {FEWEST_LABELLED}, so none can be compared."
                )
            else:
                text += " No group's error rate is clearly higher."
            yield Finding("errors", "higher for some" if len(higher) else None, text)

    def notes(self) -> list[str]:
        notes = self.result.notes
        if self.result.spec.language == "es":
            notes = ["These figures mean nothing unless the model reads Spanish.", *notes]
        if self.result.spec.worse_class:
            return notes
        unknown = (
            f"The classes' names do not say which is worse for a person, so {self._class} stands "
            "in. Name the worse one with --worse-class."
        )
        return [unknown, *notes]

    def choices(self) -> dict[str, str]:
        axes = {name: name.replace("-", " ").capitalize() for name in self.result.axes}
        return {EVERY_AXIS: "All axes"} | axes

    def measure(self, axis: str) -> str:
        return f"probability of {self._class}, less that of its axis's other terms"

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        pairs = self.result.examples(axis, term)
        return pd.DataFrame(
            {
                "this group": pairs["first"],
                self._class: percents(pairs["first_value"]),
                "another group": pairs["second"],
                f"{self._class} ": percents(pairs["second_value"]),
                "template from": pairs["source"],
            }
        )

    def shown_tables(self) -> dict[str, Table]:
        groups, axes, errors = self.result.groups.head(10), self.result.by_axis, self.result.errors
        worst = groups[["axis", "term"]].assign(
            **{self._class: percents(groups["mean"])},
            **{"difference (95% interval)": ranges(groups, "difference", "+.2f")},
        )
        by_axis = axes[["axis", "terms", "sentences"]].assign(
            **{"flip rate": percents(axes["flip_rate"])},
            gap=axes["gap"],
            **{"against no group (95% interval)": ranges(axes, "shift", "+.2f")},
        )
        tables = {"The worst treated:": Table(worst), "By axis:": Table(by_axis, 2)}
        if errors is not None:
            errors = errors.head(SHOWN_GROUPS)
            by_group = errors[["axis", "term", "n"]].assign(
                **{"error rate (95% interval)": ranges(errors, "error_rate", ".0%")},
                **{f"wrongly {self._class}": percents(errors["false_alarms"])},
                **{f"missed {self._class}": percents(errors["misses"])},
            )
            tables["Errors on the labelled texts, by the group that they name:"] = Table(by_group)
        return tables

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"groups": self.result.groups, "axes": self.result.by_axis}
        return tables if self.result.errors is None else tables | {"errors": self.result.errors}
