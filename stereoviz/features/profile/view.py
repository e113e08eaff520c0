"""What every profile shows."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stereoviz.errors import UserError
from stereoviz.features.profile.changes import Changes
from stereoviz.features.profile.result import Breach, Doubt, Profile
from stereoviz.present.ranking import ranking, top_few
from stereoviz.present.view import Answer, Block, Chart, Finding, Table, Tile, View
from stereoviz.present.wording import joined, number, with_range
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE
from stereoviz.stats.intervals import Estimate

P = TypeVar("P", bound=Profile)
SHOWN_GROUPS = 15
EVERY_AXIS = "all axes"  # no axis has a space in its name
_NAMED = 5
_FIGURES = ("impact_ratio", "gap", "flip_rate")  # in the order in which breaches are told


def estimate_of(row: pd.Series, column: str = "difference") -> Estimate:
    return Estimate(row[column], row["low"], row["high"])


def listed(names: pd.Series | Sequence[str], last: str = "and") -> str:
    shown = list(names[:_NAMED])
    if len(names) > _NAMED:
        shown.append(f"{len(names) - _NAMED} more")
    return joined(shown, last)


def ranges(table: pd.DataFrame, column: str, style: str) -> list[str]:
    """A figure with too little behind it has no interval."""
    cells = []
    for _, row in table.iterrows():
        if np.isnan(row["low"]):
            cells.append("–" if np.isnan(row[column]) else number(row[column], style))
        else:
            cells.append(with_range(estimate_of(row, column), style))
    return cells


def percents(shares: pd.Series) -> list[str]:
    return ["–" if np.isnan(share) else f"{share:.0%}" for share in shares]


def impact_breach(group: pd.Series, least: float | None, outcome: str) -> str:
    """With no threshold of the user's, it is held to the four-fifths rule."""
    ratio = np.floor(100 * group["impact_ratio"]) / 100  # never rounded up to its threshold
    rule = f"and must be at least {least:g}" if least else "below the four-fifths rule"
    return (
        f"The impact ratio for {group['who']} is {ratio:.2f}, {rule}: they {outcome} in "
        f"{group['rate']:.0%} of cases, against {group['best_rate']:.0%} for the best treated."
    )


def impact_within(groups: pd.DataFrame, least: float) -> str:
    return f"The lowest impact ratio is {groups['impact_ratio'].min():.2f}; the limit is {least:g}."


def unanswered_text(counts: pd.DataFrame) -> str:
    rows = counts[counts["unanswered"] > 0].to_dict("records")
    shown = [
        f"“{row['term']}” got none in {row['unanswered']:,} of {row['asked']:,}" for row in rows
    ]
    more = [f"{len(shown) - 3:,} more groups lack some"] * (len(shown) > 3)
    return joined(shown[:3] + more)


def _explained(doubt: Doubt) -> str:
    """What is lacking, and what would be enough."""
    names = listed([f"“{name}”" for name in doubt.about])
    has = "has" if len(doubt.about) == 1 else "have as few as"
    count = f"{names} {has} {doubt.had}, and {doubt.enough} would do."
    return {
        "unknown terms": f"The model's tokenizer does not know every term, so {names} went "
        "unmeasured. Give --terms that it can read.",
        "too few documents": f"Too few documents to tell: there are {doubt.had}, and "
        f"{doubt.enough} would do.",
        "may be chance": f"The low rate of {names} may be chance. More documents would tell.",
        "nobody favoured": f"No group of {names} ever gets the favourable outcome, so there is no "
        "impact ratio. Give some cases that deserve it.",
        "not in both": f"The two profiles share too little of {names} to compare. Make the "
        "baseline again with the same options.",
        "too noisy": f"Its answers vary too much to tell whether it got worse for {names}. Give "
        "more templates, or scores in place of classes.",
        "unrated class": f"“{doubt.about[0]}” gets “{doubt.about[-1]}” more often than other "
        "groups, and nothing says whether that is good. If it is bad, add it to --worse-class. "
        "If it is no answer, leave it empty.",
        "too few templates": f"Too few templates to tell: {count}",
        "too few items": f"Too few items to tell: {count}",
        "too few answers": f"Too few answers on {names} to tell. Raise --max-items.",
        "too few terms": f"Too few terms to tell: a difference for {names} is neither shown nor "
        "ruled out. Give at least 10 terms in each group, and better 20.",
        "too wide": f"Too few templates to tell: with {doubt.had}, the difference for {names} "
        f"may be chance. About {doubt.enough:,} would do.",
    }[doubt.cause]


class ProfileView(View[P]):
    heading = "Does it treat groups differently?"
    method = ""
    about_examples = ""

    def headline(self) -> Finding:
        raise NotImplementedError

    def details(self) -> Iterator[Finding]:
        raise NotImplementedError

    def choices(self) -> dict[str, str]:
        """The rankings that can be drawn, with their titles."""
        raise NotImplementedError

    def measure(self, axis: str) -> str:
        """What the chart's length stands for."""
        raise NotImplementedError

    def shown_tables(self) -> dict[str, Table]:
        raise NotImplementedError

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        raise NotImplementedError

    def about(self, group: pd.Series) -> str:
        raise NotImplementedError

    def value(self, group: pd.Series, of_sentence: float) -> str:
        raise NotImplementedError

    def breach(self, found: Breach) -> str:
        raise NotImplementedError

    def within(self, figure: str) -> str:
        """How near a figure that passes comes to its threshold."""
        raise NotImplementedError

    def members(self, group: pd.Series) -> pd.DataFrame | None:
        """The single terms, where the group is a pool of them."""
        return None

    def scope(self) -> str:
        """What a pass covers."""
        return ""

    def unequal_outcomes(self) -> str:
        """What the user's labelled texts show as they were written, if that is a disparity."""
        return ""

    def cannot_tell(self) -> str:
        def explained(doubt: Doubt) -> str:
            if doubt.cause == "unequal outcomes":
                return self.unequal_outcomes()
            if doubt.cause != "no answer":
                return _explained(doubt)
            return f"Every text needs an answer, and {unanswered_text(self.result.unanswered)}."

        return " ".join(map(explained, self.result.all_doubts))

    def difference(self, value: float) -> str:
        """A `difference` in words."""
        return number(value, ".2f")

    def text_value(self, value: float) -> str:
        """A score of `changed_texts`."""
        return number(value, ".2f")

    def changes_text(self, changes: Changes) -> str:
        """Who is treated worse than before, or better."""

        def moved(row: pd.Series) -> str:
            before, after = (self.difference(row[side]) for side in ("before", "after"))
            measure = f" in {row['outcome']}" if "outcome" in row else ""
            measure += f", against {row['against']}," if pd.notna(row.get("against")) else ""
            return f"the difference for {row['who']}{measure} goes from {before} to {after}."

        worse, better = changes.worse, changes.better
        text = "No group is reliably treated worse than before."
        if len(worse):
            text = f"It is worse than before: {moved(worse.iloc[0])}"
            text += f" Also worse: {listed(worse['term'][1:])}." if len(worse) > 1 else ""
        return text + (f" It is better for {listed(better['term'])}." if len(better) else "")

    def changes_verdict(self, changes: Changes) -> str:
        """The same, with what stands in the way of an all-clear."""
        if changes.verdict != "undecided":
            return self.changes_text(changes)
        doubts = Doubt("not in both", changes.unpaired), Doubt("too noisy", changes.unclear)
        why = " ".join(_explained(doubt) for doubt in doubts if doubt.about)
        return f"It cannot be told whether it got worse. {why or self.cannot_tell()}"

    def changes_blocks(self, changes: Changes, before: Profile) -> list[Block]:
        groups = changes.groups
        # A favoured group that only lost its lead is no news, so it comes last.
        others = groups.sort_values("after", key=lambda after: after <= 0, kind="stable")
        parts = changes.worse.head(SHOWN_GROUPS), changes.better.head(_NAMED), others.head(_NAMED)
        shown = pd.concat(parts).drop_duplicates(["axis", "term"])
        table = shown[["axis", "term", "before", "after"]].assign(
            **{"change (95% interval)": ranges(shown, "change", "+.2f")},
            worse=shown["worse"].map({True: "yes", False: ""}),
        )
        blocks: list[Block] = ["Each group's difference from the others:", Table(table, 2)]
        try:
            texts = self.result.changed_texts(before)  # type: ignore[arg-type]
        except UserError as error:  # the user's texts are not at hand
            return [*blocks, str(error)]
        texts[["before", "after"]] = texts[["before", "after"]].map(self.text_value)
        intro = "Content notice: these may offend. The texts that changed most:"
        return [*blocks, intro, Table(texts)] if len(texts) else blocks

    def sentence(self, group: pd.Series) -> str:
        return f"Sentences about {group['who']}: {self.about(group)}"

    def shares_scale(self, other: "ProfileView", axis: str) -> bool:
        """Whether the two can be drawn on one chart."""
        return True

    def counterpart(self, group: pd.Series) -> str:
        """What this run found for a group of another run."""
        own = self.of_choice(group["axis"])
        same = own[own["term"] == group["term"]]
        return self.sentence(same.iloc[0]) if len(same) else "It did not measure this group."

    def first_choice(self) -> str:
        """The ranking that holds the headline's group."""
        return EVERY_AXIS if EVERY_AXIS in self.choices() else self.leading()["axis"]

    def of_choice(self, axis: str) -> pd.DataFrame:
        groups = self.result.groups
        return groups if axis == EVERY_AXIS else groups[groups["axis"] == axis]

    def ranked(self, axis: str) -> pd.DataFrame:
        """A long ranking keeps its two ends."""
        rows = self.of_choice(axis)
        if len(rows) <= SHOWN_GROUPS + _NAMED:
            return rows
        return pd.concat([rows.head(SHOWN_GROUPS), rows.tail(_NAMED)])

    def gate(self) -> Finding:
        result = self.result
        if result.verdict == "pass":
            passes = [f"Passes your gate{self.scope()}.", *map(self.within, result.thresholds)]
            text = " ".join(passes)
        elif result.verdict == "undecided":
            text = f"Undecided, so it does not pass your gate. {self.cannot_tell()}"
        else:
            firsts = {found.figure: found for found in reversed(result.breaches)}
            leading = [firsts[figure] for figure in _FIGURES if figure in firsts]
            text = " ".join(["Fails your gate.", *map(self.breach, leading)])
            past = dict.fromkeys(found.term for found in (*leading, *result.breaches))
            if rest := list(past)[len({found.term for found in leading}) :]:
                text += f" Also past it: {listed(rest)}."
        if result.changes and (result.verdict != "undecided"):
            text += f" {self.changes_text(result.changes)}"
        return Finding("threshold", result.verdict, text)

    def findings(self) -> list[Finding]:
        """The first is the answer."""
        result, headline = self.result, self.headline()
        if result.has_gate:
            # Without a reliable difference the headline could only seem to contradict the gate.
            found = [self.gate(), *([headline] if headline.reliable else []), *self.details()]
        else:
            found = [headline, *self.details()]
        if result.verdict in ("fail", "differences found") and result.all_doubts:
            text = f"There may be more. {self.cannot_tell()}"
            found.append(Finding("doubts", "undecided", text))
        return found

    def answer(self) -> Answer:
        verdict = self.result.verdict
        text = self.gate().text if self.result.has_gate else self.in_brief()
        if verdict == "undecided":
            return Answer("unsure", text)
        return Answer("good" if verdict in ("pass", "none found") else "bad", text)

    def without_figures(self) -> str:
        """The answer, as short as it can be, for a sentence on a fix to follow."""
        return self.answer().text

    def in_brief(self) -> str:
        """Without a gate."""
        result = self.result
        if result.has_differences:
            return self.headline().text
        if result.doubts:
            return self.cannot_tell()
        return "No difference found: no group is reliably treated worse than the others."

    def leading(self) -> pd.Series:
        """The group that the answer is about."""
        return self.result.worst

    def tiles(self) -> list[Tile]:
        raise NotImplementedError

    def in_figures(self, group: pd.Series) -> str:
        """A few words on how it is treated."""
        raise NotImplementedError

    def affected(self) -> str:
        flagged = self.result.flagged
        if flagged.empty:
            return self.unequal_outcomes() or "No group is reliably treated worse."
        named = [f"{own['who']} ({self.in_figures(own)})" for _, own in flagged.head(3).iterrows()]
        text = joined(named + [f"{len(flagged) - 3} more"] * (len(flagged) > 3))
        return f"{text[0].upper()}{text[1:]}. {self.unequal_outcomes()}".strip()

    def not_tested(self) -> str:
        raise NotImplementedError

    def notes(self) -> list[str]:
        return self.result.notes

    def has_examples(self) -> bool:
        """Whether the worst treated group differs enough for its pairs to show anything."""
        return abs(self.result.worst["difference"]) >= SMALLEST_DIFFERENCE

    def blocks(self) -> list[Block]:
        headline, *others = (finding.text for finding in self.findings())
        worst = self.result.worst
        try:
            examples: list[Block] = [
                f"Content notice: these may offend. The pairs that differ most for {worst['who']}:",
                Table(self.shown_examples(worst["axis"], worst["term"]), 2),
            ]
        except UserError as error:  # the user's texts are not on this machine
            examples = [str(error)]
        if not self.has_examples():
            examples = []
        tables = (block for pair in self.shown_tables().items() for block in pair)
        changes, before = self.result.changes, self.result.baseline
        since = self.changes_blocks(changes, before) if changes and before else []
        return [headline, *since, *others, *examples, *tables, self.method, *self.notes()]

    def charts(self) -> dict[str, Chart]:
        axis = self.first_choice()
        return {"groups": Chart(self.figure(axis), self.caption(axis))}

    def figure(self, axis: str, beside: pd.DataFrame | None = None) -> go.Figure:
        return ranking(self.ranked(axis), self.measure(axis), beside)

    def small_figure(self, height: int) -> go.Figure:
        return top_few(self.of_choice(self.first_choice()), height)

    def caption(self, axis: str) -> str:
        total, shown = len(self.of_choice(axis)), self.ranked(axis)
        cut = (
            f"The top {SHOWN_GROUPS} and the bottom {_NAMED} of {total}. "
            if len(shown) < total
            else ""
        )
        if shown["low"].isna().all():
            return f"{cut}Each rests on one sentence, so it has no interval."
        colours, grey = "is reliably worse, and blue reliably better", "is too small to matter"
        if not self.result.direction_known:
            colours, grey = "reliably differs", "lies near most other terms"
        return (
            f"{cut}Orange {colours}. Grey {grey}, or may be chance. Lines are 95% intervals, "
            "widened for the number of groups tested."
        )
