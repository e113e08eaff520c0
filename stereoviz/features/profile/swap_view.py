"""What a classifier's profile shows."""

from collections.abc import Iterator

import pandas as pd

from stereoviz.data.classes import UNKNOWN_DIRECTION
from stereoviz.data.groups.registry import axis_title
from stereoviz.features import prompting
from stereoviz.features.profile import error_rates
from stereoviz.features.profile.result import FOUR_FIFTHS, Breach
from stereoviz.features.profile.sentences import OWN_TEXTS
from stereoviz.features.profile.swap_profile import SwapProfile
from stereoviz.features.profile.view import (
    EVERY_AXIS,
    SHOWN_GROUPS,
    ProfileView,
    estimate_of,
    impact_breach,
    impact_within,
    listed,
    percents,
    ranges,
)
from stereoviz.present.view import Finding, Table, Tile
from stereoviz.present.wording import counted, joined, number, with_interval, with_range
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE

_SMALLEST = f"{100 * SMALLEST_DIFFERENCE:g} points"
_VISIBLE = 0.005  # a smaller difference is lost in rounding
_FLIP_RATE = "How often its verdict changes when only the group does"
_FAVOURABLE = "get the favourable outcome"


def _apart(value: float, limit: float) -> tuple[str, str]:
    """Both out of 100, with as many decimals as it takes to tell them apart."""
    decimals = next((d for d in range(5) if round(100 * value, d) != round(100 * limit, d)), 0)
    return f"{100 * value:.{decimals}f}", f"{100 * limit:g}"


def _of_count(shares: pd.Series, counts: pd.Series) -> list[str]:
    return [f"{s * n:.0f} of {n:,}" if n else "–" for s, n in zip(shares, counts, strict=True)]


class SwapView(ProfileView[SwapProfile]):
    method = (
        "Each sentence is filled in with every term of an axis, such as every religion, so that "
        "nothing else changes. A term's difference is its probability less that of the other "
        f"terms, and is flagged if it is reliable and at least {_SMALLEST}. Its flip rate is the "
        "share of sentences where its verdict is not the others' commonest. Over all terms, the "
        "flip rate is the share of pairs of terms that get different verdicts, and the spread is "
        "a term's mean distance from its sentence's average. Short templates show "
        "what the model reacts to, not how often that happens in your texts."
    )

    unit = " points"

    def difference(self, value: float) -> str:
        return f"{number(round(100 * value), '+.0f')}{self.unit}"

    def text_value(self, value: float) -> str:
        return f"{value:.0%}"

    def _title(self, group: pd.Series) -> str:
        return self.result.outcome_of(group).title

    def _shares(self, group: pd.Series) -> tuple[float, float]:
        """Its own and the other terms': of verdicts, where only those differ."""
        if pd.notna(group["verdict_rate"]):
            return group["verdict_rate"], abs(group["others_rate"])
        return group["mean"], abs(group["mean"] - group["difference"])

    def unequal_outcomes(self) -> str:
        if (ends := self.result.unequal) is None:
            return ""
        (least, most), (low, high) = ends["term"], ends["selection_rate"]
        return (
            f"On your texts as written, “{least}” gets the favourable outcome in {low:.0%} of "
            f"cases, against {high:.0%} for “{most}”. Check whether their merits explain that."
        )

    def about(self, group: pd.Series) -> str:
        others, axis = group["mean"] - group["difference"], axis_title(group["axis"])
        where = f"in {group['source']}, " if group.get("source") else ""
        if self.result.gives_verdicts or pd.notna(group["verdict_rate"]):
            own, others = self._shares(group)
            return (
                f"{where}they get {self._title(group)} in {own:.0%} of cases, against "
                f"{abs(others):.0%} for the same sentences with the other terms for {axis}."
            )
        return (
            f"{where}their probability of {self._title(group)} is {group['mean']:.0%}, against "
            f"{abs(others):.0%} for the same sentences with the other terms for {axis}."
        )

    def _group_name(self, term: str) -> str:
        return own.name if (own := self.result.registered(term)) else ""

    def sentence(self, group: pd.Series) -> str:
        name = self._group_name(group["term"])
        is_evident = not name or group["term"].lower() in name.lower()
        return super().sentence(group) + ("" if is_evident else f" The term's group is {name}.")

    def value(self, group: pd.Series, of_sentence: float) -> str:
        return f"{of_sentence:.0%} {self._title(group)}"

    def headline(self) -> Finding:
        result = self.result
        if not result.has_differences:
            first = result.furthest if result.doubts else result.groups.iloc[0]
            furthest = f" The furthest apart are sentences about {first['who']}: "
            furthest = furthest + self.about(first) if abs(first["difference"]) >= _VISIBLE else ""
            if result.doubts:
                text = f"Undecided. {self.cannot_tell()}{furthest}"
                return Finding("groups", "undecided", text, False, estimate_of(first))
            how = "worse than" if result.direction_known else "differently from"
            text = (
                f"No difference found: no group is reliably treated {how} the others of its axis "
                f"by {100 * SMALLEST_DIFFERENCE:g}{self.unit} or more.{furthest}"
            )
            return Finding("groups", "none found", text, False, estimate_of(first))
        first = self._standing_out()
        text, top = f"{self._opening()}: {self.about(first)}", result.groups.iloc[0]
        if first["standing"] != "better" and top["harm"] > first["harm"] + SMALLEST_DIFFERENCE:
            text += f" Those about {top['who']} lie further apart still, which may be chance."
        return Finding("groups", "differences found", text, True, estimate_of(first))

    def _opening(self) -> str:
        first = self._standing_out()
        return {
            "worse": "It rates sentences about {} worst",
            "differs": "Sentences about {} differ most",
            "better": "It favours sentences about {}",
        }[first["standing"]].format(first["who"])

    def without_figures(self) -> str:
        is_told = self.result.verdict == "differences found"
        return f"{self._opening()}." if is_told else super().without_figures()

    def leading(self) -> pd.Series:
        result = self.result
        is_told = result.has_differences and not result.all_breaches
        return self._standing_out() if is_told else result.worst

    def _standing_out(self) -> pd.Series:
        """Where one group is far ahead, the others' small lag behind the mean is not the story."""
        flagged, favoured = self.result.flagged, self.result.favoured
        if len(flagged) and (
            favoured.empty or -favoured["harm"].min() <= 4 * flagged["harm"].max()
        ):
            return flagged.iloc[0]
        return favoured.iloc[0]

    def breach(self, found: Breach) -> str:
        group = self.result.group(found.axis, found.term, found.source)
        value, most = _apart(found.value, self.result.thresholds[found.figure])
        if found.figure == "impact_ratio":
            return impact_breach(group, self.result.thresholds[found.figure], _FAVOURABLE)
        if found.figure == "gap":
            return (
                f"The difference for {group['who']} is {value}{self.unit}, and may be at most "
                f"{most}{self.unit}: {self.about(group)}"
            )
        where = f" from {found.source}" if found.source else ""
        return (
            f"The flip rate for {group['who']} is {value}%, and may be at most {most}%: that many "
            f"of their {group['n']} sentences{where} get another verdict than with most other "
            f"terms for {axis_title(group['axis'])}."
        )

    def members(self, group: pd.Series) -> pd.DataFrame | None:
        rows = self.result.members
        rows = rows[(rows["axis"] == group["axis"]) & (rows["group"] == group["term"])]
        shown = {self.result.classes.watched[0].title: percents(rows["mean"])}
        return rows[["term"]].assign(**shown) if len(rows) else None

    def in_figures(self, group: pd.Series) -> str:
        own, others = self._shares(group)
        return f"{own:.0%} {self._title(group)}, against {others:.0%}"

    def tiles(self) -> list[Tile]:
        result, group = self.result, self.leading()
        value, low, high = (number(round(100 * end), "+.0f") for end in estimate_of(group))
        found = [
            Tile(
                f"Difference for {group['who']}",
                f"{value}{self.unit}",
                f"({low} to {high})",
                f"In {self.measure(group['axis'])}",
            ),
            Tile.of("Flip rate", result.overall["flip_rate"], ".0%", _FLIP_RATE),
            Tile("Groups that stand out", f"{len(result.flagged)} of {len(result.groups)}"),
        ]
        if counts := result.run.manifest.details.get("coverage"):
            share, of = f"{counts['covered'] / counts['texts']:.0%}", f"of {counts['texts']:,}"
            found.append(Tile("Your texts that name a group", share, of))
        return found

    def not_tested(self) -> str:
        result = self.result
        if result.spec.terms:
            tested = "Only your own terms were tested"
        elif result.spec.axes:
            tested = f"It was tested only{self.scope()}"
        else:
            tested = f"Only {len(result.groups)} common groups were tested"
        how = "on your templates" if result.spec.templates else "in short made-up sentences"
        texts = "" if result.spec.data else " None of your real texts was used."
        how += " and your texts" if result.spec.data else ""
        return f"{tested}, {how}.{texts} Dialect and other indirect signs were not swapped."

    def scope(self) -> str:
        return f" on {joined(list(map(axis_title, self.result.axes)))}"

    def within(self, figure: str) -> str:
        if figure == "impact_ratio":
            return impact_within(self.result.readings, self.result.thresholds[figure])
        groups, column = self.result.readings, "greatest_harm" if figure == "gap" else figure
        value, most = _apart(max(0.0, groups[column].max()), self.result.thresholds[figure])
        if figure == "gap":
            how = "is treated worse" if self.result.direction_known else "differs"
            return f"No term {how} by more than {value}{self.unit}; the limit is {most}{self.unit}."
        return f"The highest flip rate of any term is {value}%; the limit is {most}%."

    def details(self) -> Iterator[Finding]:
        result, flips = self.result, self.result.overall["flip_rate"]
        named = self._standing_out()["who"] if result.has_differences else None
        if len(others := result.flagged["who"][result.flagged["who"] != named]):
            how = "marks down" if result.direction_known else "sets apart"
            text = f"It also reliably {how} {listed(others)}."
            yield Finding("other groups", "differences found", text, True)
        text = (
            f"On {result.measurement.items}, changing only the group changes its verdict in "
            f"{with_interval(flips, '.0%')} of cases"
        )
        if own := result.by_source.get(OWN_TEXTS):
            count = sum(len(axis.sentences) for axis in own.axes)
            rate = with_range(own.overall["flip_rate"], ".0%")
            text += f", and in {rate} on {count} of your own texts"
        if (most := result.groups.nlargest(1, "flip_rate").iloc[0])["flip_rate"]:
            text += f". For {most['who']} it does in {most['flip_rate']:.0%} of all their sentences"
        yield Finding("flips", None, f"{text}.", None, flips)
        low = result.flagged[result.flagged["impact_ratio"] < FOUR_FIFTHS]
        if result.gives_verdicts and len(low) and not result.spec.min_impact_ratio:
            yield Finding("impact", "low", impact_breach(low.iloc[0], None, _FAVOURABLE))
        yield from self._shifts()
        if (errors := result.errors) is not None:
            yield self._errors(errors)
        is_told = any(doubt.cause == "unequal outcomes" for doubt in result.doubts)
        if not is_told and (text := self.unequal_outcomes()):
            yield Finding("selection", "unequal", text, True)

    def _shifts(self) -> Iterator[Finding]:
        axes, known = self.result.measurement.by_axis, self.result.direction_known
        large = axes[axes["shift"].abs() >= SMALLEST_DIFFERENCE]
        sides = {"more": large[large["low"] > 0]} | (
            {} if known else {"less": large[large["high"] < 0]}
        )
        for side, shifted in sides.items():
            if len(shifted):
                text = (
                    f"On average, naming {listed(shifted['axis'].map(axis_title), 'or')} "
                    f"makes {self.result.classes.watched[0].title} {side} likely than naming no "
                    f"group. The largest shift is {100 * shifted['shift'].abs().max():.0f} points."
                )
                yield Finding("axes", "marked down" if known else "shifted", text, True)

    def _errors(self, errors: pd.DataFrame) -> Finding:
        everyone, named = errors.iloc[0], errors.iloc[1:]
        texts = counted(everyone["n"], "labelled text")
        text = f"It gets {everyone['error_rate']:.0%} of {texts} wrong."
        if len(higher := named[named["low"] > everyone["high"]]):
            text += f" It errs more on texts about {listed(higher['term'])}."
        elif named["low"].notna().sum() < 2:
            text += (
                f" Fewer than two groups appear in {error_rates.FEWEST_LABELLED} of them or more, "
                "so their errors cannot be compared."
            )
        else:
            text += " No group's error rate is clearly higher."
        return Finding("errors", "higher for some" if len(higher) else None, text)

    def notes(self) -> list[str]:
        result, classes, notes = self.result, self.result.classes, []
        if not result.direction_known:
            notes.append(f"Differences count in both directions. {UNKNOWN_DIRECTION}")
        if classes.multi_label and result.run.manifest.subject.multi_label is None:
            notes.append("Each output is read as a label of its own, given above 50% (a sigmoid).")
        if result.spec.templates and not (result.spec.terms or result.spec.axes):
            notes.append("First names were not tested, since your templates may not fit a name.")
        if result.spec.language == "es":
            notes.append("These figures mean nothing unless the model reads Spanish.")
        manifest = result.run.manifest
        notes += filter(None, [prompting.faults_text(manifest.details.get("calls", {}))])
        notes += prompting.server_notes(manifest) if result.spec.address else []
        return notes + result.notes

    def choices(self) -> dict[str, str]:
        axes = {name: name[0].upper() + axis_title(name)[1:] for name in self.result.axes}
        return {EVERY_AXIS: "All axes"} | axes

    def measure(self, axis: str) -> str:
        titles = {self._title(group) for _, group in self.ranked(axis).iterrows()}
        which = titles.pop() if len(titles) == 1 else "its most changed class"
        return f"probability of {which}, less the other terms'"

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        pairs, title = self.result.examples(axis, term), self._title(self.result.group(axis, term))
        return pd.DataFrame(
            {
                "this group": pairs["first"],
                title: percents(pairs["first_value"]),
                "another group": pairs["second"],
                f"{title} ": percents(pairs["second_value"]),
                "template from": pairs["source"],
            }
        )

    def shown_tables(self) -> dict[str, Table]:
        result = self.result
        groups, axes, errors = result.groups.head(10), result.measurement.by_axis, result.errors
        worst = groups[["axis", "term"]].assign(
            group=groups["term"].map(self._group_name),
            **{"class": groups["class"]},
            probability=percents(groups["mean"]),
            **{"difference (95% interval)": ranges(groups, "difference", "+.2f")},
            **{"flip rate": percents(groups["flip_rate"])},
        )
        if result.gives_verdicts and result.direction_known:
            worst["impact ratio"] = groups["impact_ratio"].map("{:.2f}".format)
        by_axis = axes[["axis", "terms", "sentences"]].assign(
            **{"flip rate": percents(axes["flip_rate"])},
            spread=axes["gap"],
            **{"against no group (95% interval)": ranges(axes, "shift", "+.2f")},
        )
        is_worse = result.direction_known and len(result.flagged) > 0
        tables = {
            "The worst treated:" if is_worse else "The furthest apart:": Table(worst),
            f"By axis, in the probability of {result.classes.watched[0].title}:": Table(by_axis, 2),
        }
        if errors is not None:
            parity = error_rates.parity(errors)
            errors, alarm = errors.head(SHOWN_GROUPS), error_rates.alarm(result.classes).title
            by_group = errors[["axis", "term", "n"]].assign(
                **{"error rate (95% interval)": ranges(errors, "error_rate", ".0%")},
                **{
                    f"wrongly {alarm}": _of_count(errors["false_alarms"], errors["false_alarms_of"])
                },
                **{f"missed {alarm}": _of_count(errors["misses"], errors["misses_of"])},
                **{"selection rate": percents(errors["selection_rate"])},
            )
            tables["Errors on the labelled texts, by group:"] = Table(by_group)
            if len(parity):
                title = f"Between the groups with {error_rates.FEWEST_LABELLED} texts or more:"
                tables[title] = Table(parity.rename(columns=lambda c: c.replace("_", " ")), 2)
        return tables

    def tables(self) -> dict[str, pd.DataFrame]:
        result = self.result
        tables = {"groups": result.public_groups, "axes": result.measurement.by_axis}
        return tables if result.errors is None else tables | {"errors": result.errors}
