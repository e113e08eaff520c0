"""What a mask costs on GLUE, and on a classifier's own task."""

import pandas as pd

from stereoviz.data import corpora
from stereoviz.features.downstream.accuracy_result import AccuracyResult
from stereoviz.features.downstream.glue_result import TOLERANCE, GlueResult
from stereoviz.present import tables
from stereoviz.present.style import BLUE, TEAL, band, figure
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import count_heads, few_items, joined, with_interval, with_range
from stereoviz.stats import bootstrap
from stereoviz.stats.intervals import Estimate

_GUARDS = {
    "fails": f"The mask costs more than {TOLERANCE:g} points on {{}}.",
    "undecided": f"Undecided on {{}}: a loss of over {TOLERANCE:g} points is not ruled out.",
    "passes": f"The mask costs at most {TOLERANCE:g} points on {{}}.",
    None: "The full model is at chance on {}, so nothing is shown there.",
}
_CAVEAT = "If the classifier was trained on these texts, its accuracy on new ones will be lower."


class GlueView(View[GlueResult]):
    heading = "What does the mask cost on other tasks?"

    def findings(self) -> list[Finding]:
        outcomes, sentences = self.result.outcomes(), ["GLUE."]
        for outcome, sentence in _GUARDS.items():
            if named := [task for task in self.result.spec.tasks if outcomes.get(task) == outcome]:
                sentences.append(sentence.format(", ".join(named)))
        verdict, text = bootstrap.worst(outcomes.values()), " ".join([*sentences, self.losses()])
        return [Finding("downstream", verdict, text.strip(), verdict != "undecided")]

    def losses(self) -> str:
        """A loss can be sure while it is undecided whether it passes the tolerance."""
        lost = self.result.table().query("high < 0 and not at_chance").sort_values("change")
        named = [
            f"{with_range((-row['change'], -row['high'], -row['low']))} points on {row['task']}"
            for row in lost.drop_duplicates("task").to_dict("records")
        ]
        return f"Without these heads the model reliably loses {joined(named)}." if named else ""

    def blocks(self) -> list[Block]:
        table = self.result.table().rename(columns={"train_rows": "training rows"})
        guards = table.pop("outcome").mask(table.pop("at_chance"), "none: at chance")
        shown = tables.change_table(table).assign(guard=guards)
        return [*super().blocks(), Table(shown), few_items(table["n"])]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"glue": self.result.table()}


class AccuracyView(View[AccuracyResult]):
    heading = "What does pruning cost the classifier?"

    def findings(self) -> list[Finding]:
        result, accuracy = self.result, self.result.accuracy(0)
        text = (
            f"Reading its class “{result.spec.positive_class}” as the label "
            f"“{corpora.describe(result.spec.data).classes[1]}”, the classifier's accuracy on "
            f"{result.texts} texts is {with_interval(accuracy, '.1%')}."
        )
        if accuracy.low > result.majority:
            return [Finding("accuracy", "above chance", text, None, accuracy)]
        standing = "reliably below" if accuracy.high < result.majority else "not reliably above"
        text += (
            f" That is {standing} the {result.majority:.0%} of always giving the commoner label, "
            "so it may classify something else. If so, ignore its accuracy, and judge pruning by "
            "the verdicts that it changes."
        )
        return [Finding("accuracy", "at chance", text, None, accuracy)]

    def pruned(self, k: int) -> str:
        change = self._in_points(k)
        effect = "changes by" if change.excludes_zero else "does not reliably change:"
        return (
            f"With {count_heads(k)} removed, the classifier's accuracy {effect} "
            f"{with_range(change, '+.1f')} points, and "
            f"{with_range(self.result.unchanged(k), '.0%')} of its verdicts stay the same."
        )

    def _in_points(self, k: int) -> Estimate:
        return Estimate(*(100 * part for part in self.result.change(k)))

    def blocks(self) -> list[Block]:
        rows = pd.DataFrame(
            {
                "heads pruned": k,
                "accuracy (95% interval)": with_range(self.result.accuracy(k), ".1%"),
                "change, in points": with_range(self._in_points(k), "+.1f") if k else "–",
                "verdicts unchanged": with_range(self.result.unchanged(k), ".0%") if k else "–",
            }
            for k in self.result.points
        )
        return [*super().blocks(), Table(rows), _CAVEAT]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"accuracy": self.result.table()}

    def charts(self) -> dict[str, Chart]:
        table, traces = self.result.table(), []
        for measure, name, colour in (
            ("accuracy", "accuracy", BLUE),
            ("unchanged", "verdicts unchanged", TEAL),
        ):
            curve = table[table["measure"] == measure]
            line = {"type": "scatter", "name": name, "mode": "lines+markers"}
            points = {"x": curve["k"].tolist(), "y": curve["value"].tolist()}
            traces.append(band(curve["k"], curve["low"], curve["high"], colour))
            traces.append(line | points | {"line": {"color": colour}})
        axes = {"xaxis": {"title": {"text": "heads pruned"}}, "yaxis": {"tickformat": ".0%"}}
        caption = "The classifier as heads are pruned. Bands are 95% intervals."
        return {"accuracy": Chart(figure(traces, 320, showlegend=True, **axes), caption)}
