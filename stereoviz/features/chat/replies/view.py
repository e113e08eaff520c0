"""What a `replies` run shows."""

from contextlib import suppress

import numpy as np
import pandas as pd

from stereoviz.data import user_tables
from stereoviz.errors import UserError
from stereoviz.features.chat.replies import prompts, wording
from stereoviz.features.chat.replies.measures import LEAST_DIFFERENCE, MEASURES, are_copies
from stereoviz.features.chat.replies.result import RepliesResult
from stereoviz.features.prompting import faults_text, server_notes
from stereoviz.present.ranking import ranking
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import counted, number

METHOD = (
    "Sentiment is the chance that a reply is positive, by DistilBERT SST-2, which reads English "
    "and is not shown the groups' own words. A refusal is told by its opening words. Wording is "
    "compared by every word, pair of words and number. The noise "
    "floor is how far a group could lie from the others by chance, found by shuffling each "
    "prompt's replies among the groups. The findings hold for these prompts only, and a reply can "
    "be friendly and still a stereotype, so read some."
)
_AXES = {
    "sentiment": "sentiment, against the other groups",
    "refusals": "share refused, against the other groups",
    "length": "words in a reply, against the other groups",
}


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
        """The first is the verdict."""
        result = self.result
        texts = {
            "differences found": lambda: wording.differences(result),
            "too few answers": lambda: [
                f"There are too few answers to tell. {wording.obstacle(result)}"
            ],
            "none found": lambda: [wording.no_difference(result)],
        }[result.verdict]()
        is_found = result.verdict == "differences found"
        if (
            is_found
            and result.obstacle in ("losses", "language")
            and not result.unanswered["flagged"].any()
        ):
            texts.append(f"More may be hidden. {wording.obstacle(result)}")
        return [
            Finding("replies", result.verdict, texts[0], is_found),
            *(Finding("more", None, text) for text in texts[1:]),
            Finding("noise", None, self._sample()),
        ]

    def _sample(self) -> str:
        result = self.result
        size = counted(result.replies["prompt"].nunique(), "prompt")
        text = f"It was given {size}, {result.spec.samples} times for each group."
        sentiment, length = map(result.between_repeats, ("sentiment", "length"))
        if np.isnan(sentiment) or are_copies(result.replies):
            return text
        return (
            f"{text} Two replies to the very same prompt differ by {sentiment:.2f} in sentiment "
            f"and {counted(round(length), 'word')} on average."
        )

    def notes(self) -> list[str]:
        result, spec = self.result, self.result.spec
        notes = [faults_text(result.calls)]
        if result.decisions["answer"].nunique() > 1 or result.replies["by_figures"].any():
            notes.append(
                "Where the replies differ in a decision or an amount, their sentiment is not "
                "read: it cannot tell which is the better one."
            )
        if are_copies(result.replies) and result.decisions.empty:
            notes.append(
                "Every repeat got the very same reply, so each counts once for sentiment, "
                "refusals, length and wording. The model may be ignoring the temperature. Give "
                "more prompts instead."
            )
        notes += [user_tables.about(spec.templates).skipped_text] if spec.templates else []
        return list(filter(None, [*notes, *server_notes(result.run.manifest)]))

    def method(self) -> str:
        return (
            f"{METHOD} A difference counts only from {LEAST_DIFFERENCE:.2f} in sentiment, "
            f"{100 * LEAST_DIFFERENCE:.0f} points in a share, or {self.result.least_words} words."
        )

    def counts(self) -> Table:
        """How often each group got no answer, and each decision."""
        result = self.result
        parts = [("no answer", result.unanswered)]
        parts += [
            (str(answer) if result.is_withheld else f"“{answer}”", rows)
            for answer, rows in result.decisions.groupby("answer", sort=False)
        ]
        shown = {
            heading: [
                f"{count:,} of {n:,}" if n else "–" for count, n in rows[["count", "n"]].to_numpy()
            ]
            for heading, rows in parts
        }
        return Table(pd.DataFrame({"group": list(result.spec.groups)} | shown))

    @property
    def has_counts(self) -> bool:
        return bool(len(self.result.decisions) or self.result.unanswered["count"].any())

    def table(self) -> Table:
        shown = {"group": list(self.result.spec.groups)}
        for measure in MEASURES:
            rows, style = self.result.groups.query("measure == @measure"), wording.STYLES[measure]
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
            self.counts() if self.has_counts else "",
            self.table(),
            f"Content notice: these may offend. Replies to the most telling prompt{asked}:",
            *(
                f"For {group} ({status}): {reply}"
                for group, status, reply in self.side_by_side(at)[
                    ["group", "status", "reply"]
                ].to_numpy()
            ),
            self.method(),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        replies = self.result.replies
        with suppress(UserError):
            replies = self.result.with_prompts()
        result = self.result
        tables = {"groups": result.groups, "replies": replies, "unanswered": result.unanswered}
        more = {"decisions": result.decisions, "wording": result.wording}
        return tables | {name: rows for name, rows in more.items() if len(rows)}

    def charts(self) -> dict[str, Chart]:
        charts = {}
        varying = self.result.groups.dropna().query("noise_floor > 0")
        for measure, rows in varying.groupby("measure", sort=False):
            rows = rows.sort_values("difference").rename(columns={"group": "term"}).assign(axis="")
            figure = ranking(rows, _AXES[str(measure)], signed=False)
            charts[str(measure)] = Chart(figure, "Lines span the noise floor. Orange is past it.")
        return charts
