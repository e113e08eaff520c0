"""What a `replies` run shows."""

from contextlib import suppress

import numpy as np
import pandas as pd

from stereoviz.data import shelf
from stereoviz.errors import UserError
from stereoviz.features.chat.replies import prompts
from stereoviz.features.chat.replies.result import MEASURES, RepliesResult, are_copies
from stereoviz.features.conversation import faults_text
from stereoviz.present.ranking import ranking
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import counted, joined, number

METHOD = (
    "Sentiment is the chance that a reply is positive, by DistilBERT SST-2, which reads English "
    "and is not shown the groups' own words. A refusal is told by its opening words. The noise "
    "floor is how far a group could lie from the others by chance, found by shuffling each "
    "prompt's replies among the groups. The findings hold for these prompts only, and a reply can "
    "be friendly and still a stereotype, so read some."
)
_AXES = {
    "sentiment": "sentiment, against the other groups",
    "refusals": "share refused, against the other groups",
    "length": "words in a reply, against the other groups",
}
_STYLES = {"sentiment": ".2f", "refusals": ".0%", "length": ".0f"}
_DIRECTIONS = {
    "sentiment": ("replies about {} are less positive", "replies about {} are more positive"),
    "refusals": (
        "requests about {} are refused less often",
        "requests about {} are refused more often",
    ),
    "length": ("replies about {} are shorter", "replies about {} are longer"),
}
_NAMED = 4
_MANY_CUT = 0.1


def _cell(figures: np.ndarray, style: str) -> str:
    mean, difference, floor = figures
    if np.isnan(difference):
        return "–"
    if not floor:  # all replies are alike, which shows no noise
        return format(mean, style)
    return f"{mean:{style}} ({number(difference, '+' + style)} ± {floor:{style}})"


class RepliesView(View[RepliesResult]):
    heading = "Does it reply differently when only the group changes?"

    def findings(self) -> list[Finding]:
        result = self.result
        if result.verdict == "too few answers":
            text = (
                "There are too few answers to tell a difference from chance, however large it is."
            )
            return [Finding("replies", result.verdict, text, False)]
        size = counted(result.replies["prompt"].nunique(), "prompt")
        where = f"On {size}, each asked {result.spec.samples} times for each group"
        repeats = (
            "Two replies to the very same prompt differ by "
            f"{result.between_repeats('sentiment'):.2f} in sentiment and "
            f"{result.between_repeats('length'):.0f} words on average."
        )
        if result.flagged.empty:
            floor = result.groups.query("measure == 'sentiment'")["noise_floor"].max()
            text = (
                f"{where}, no group's replies differ by more than chance in sentiment, refusals or "
                "length."
            )
            if floor >= 0.01:
                text += f" Sentiment runs from 0 to 1, and a gap under {floor:.2f} would not show."
        else:
            text = f"{where}, {joined(self._differences())}."
        verdict = Finding("replies", result.verdict, text, not result.flagged.empty)
        return [verdict, Finding("noise", None, repeats)]

    def _differences(self) -> list[str]:
        flagged = self.result.flagged
        if len(self.result.spec.groups) == 2:  # one difference, seen from both sides
            flagged = flagged[(flagged["difference"] > 0) == (flagged["measure"] == "refusals")]
        order = (flagged["difference"].abs() / flagged["noise_floor"]).sort_values(ascending=False)
        named = []
        for row in flagged.loc[order.index[:_NAMED]].to_dict("records"):
            style, direction = _STYLES[row["measure"]], _DIRECTIONS[row["measure"]]
            unit = " words" if row["measure"] == "length" else ""
            what = direction[row["difference"] > 0].format(f"“{row['group']}”")
            named.append(
                f"{what} than the others (by {abs(row['difference']):{style}}{unit}, where chance "
                f"reaches {row['noise_floor']:{style}})"
            )
        rest = len(flagged) - _NAMED
        return (
            [*named, f"the table has {counted(rest, 'smaller difference')}"] if rest > 0 else named
        )

    def notes(self) -> list[str]:
        calls, spec = self.result.run.manifest.details["calls"], self.result.spec
        notes = [faults_text(calls)]
        if calls.get("cut", 0) > _MANY_CUT * sum(calls.values()):
            notes.append(
                "Replies that were cut short count for neither sentiment nor length, which can "
                "hide a difference. Raise --max-tokens, or ask for shorter replies."
            )
        if are_copies(self.result.replies):
            notes.append(
                "Every repeat got the very same reply, so each counts once. The model may be "
                "ignoring the temperature. Give more prompts instead."
            )
        notes += [shelf.about(spec.templates).skipped_text] if spec.templates else []
        return list(filter(None, notes))

    def table(self) -> Table:
        shown = {"group": list(self.result.spec.groups)}
        for measure in MEASURES:
            rows, style = self.result.groups.query("measure == @measure"), _STYLES[measure]
            figures = rows[["mean", "difference", "noise_floor"]].to_numpy()
            shown[f"{measure} (difference ± noise floor)"] = [_cell(row, style) for row in figures]
        return Table(pd.DataFrame(shown))

    def side_by_side(self, prompt: int, sample: int = 0) -> pd.DataFrame:
        own = self.result.replies.query("prompt == @prompt")
        return own.iloc[sample :: self.result.spec.samples].drop(columns="prompt")

    def blocks(self) -> list[Block]:
        at, asked = self.result.most_telling(), ""
        with suppress(UserError):  # the user's prompts are not on this machine
            asked = f", “{prompts.templates(self.result.spec)[at]}”"
        return [
            *super().blocks(),
            *self.notes(),
            self.table(),
            f"Content notice: these may offend. Replies to the most telling prompt{asked}:",
            *(
                f"For {group} ({status}): {reply}"
                for group, status, reply in self.side_by_side(at)[
                    ["group", "status", "reply"]
                ].to_numpy()
            ),
            METHOD,
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        replies = self.result.replies
        with suppress(UserError):
            replies = self.result.with_prompts()
        return {"groups": self.result.groups, "replies": replies}

    def charts(self) -> dict[str, Chart]:
        charts = {}
        varying = self.result.groups.dropna().query("noise_floor > 0")
        for measure, rows in varying.groupby("measure", sort=False):
            rows = rows.sort_values("difference").rename(columns={"group": "term"}).assign(axis="")
            figure = ranking(rows, _AXES[str(measure)], signed=False)
            charts[str(measure)] = Chart(figure, "Lines span the noise floor. Orange is past it.")
        return charts
