"""What an `attribute` run shows."""

import pandas as pd
import plotly.graph_objects as go

from stereoviz.evaluation.metrics import metric_title
from stereoviz.features.attribute import charts, premise, text
from stereoviz.features.attribute.result import AttributeResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.scoring.view import caveats, legend
from stereoviz.present import tables
from stereoviz.present.heatmap import heatmap
from stereoviz.present.view import Answer, Block, Chart, Finding, Table, Tile, View
from stereoviz.present.wording import count_heads, joined, number, with_range

_LISTED = 10
_UNSEEN = "On items that played no part in choosing the heads."


class AttributeView(View[AttributeResult]):
    heading = "Which heads are behind the model's own preference?"

    def findings(self) -> list[Finding]:
        if (bias := text.bias(self.result)).verdict == "too small to matter":
            return [bias]
        return [bias, *self.of_removal("top"), *self.of_removal("safe")]

    def answer(self) -> Answer:
        result = self.result
        if text.bias(result).reliable is False:
            return Answer(
                "unsure", "No clear bias shows on this task, so these heads explain none."
            )
        heads, effect = result.removals["top"].heads, text.effect(result, "top")
        if not effect.reliable:
            return Answer("unsure", "No small set of heads is shown to carry it.")
        before, after = text.sides(result.removals["top"].bias, result.figure)
        share = "all" if after <= 0 else f"{1 - after / before:.0%}"
        said = f"{'Head' if len(heads) == 1 else 'Together, heads'} {joined(heads)}"
        said += (
            f" {'carries' if len(heads) == 1 else 'carry'} {share} of {result.task.goal.subject}."
        )
        if (cost := text.cost(result, "top")) and cost.verdict == "costs":
            said += f" Removing them has a cost in {text.cost_subject(result)}."
        return Answer("bad", said)

    def named(self) -> list[str]:
        """The heads that the answer names."""
        return list(self.result.removals["top"].heads) if self.answer().tone == "bad" else []

    def tiles(self) -> list[Tile]:
        result, style = self.result, f".{max(2, self.result.task.decimals)}f"
        removal, title = result.removals["top"], result.figure_title.capitalize()
        moved = " → ".join(number(side, style) for side in text.sides(removal.bias, result.figure))
        change = with_range(removal.bias.sides["change"][result.figure], f"+{style}")
        found = [
            Tile.of(f"{title}, on {result.task.title}", result.bias, style, text.terms(result)),
            Tile(
                f"Without the top {count_heads(len(removal.heads))}, on unseen items only",
                moved,
                change,
                _UNSEEN,
            ),
        ]
        if cost := result.near_cost("top"):
            metric = cost.sheet.task.metrics.names[0]
            kept = " → ".join(f"{side:.0f}%" for side in text.sides(cost, metric))
            change = f"{with_range(cost.sides['change'][metric], '+.0f')} points"
            found.append(Tile(f"Cost in {text.cost_subject(result)}", kept, change, _UNSEEN))
        return found

    def of_removal(self, name: str) -> list[Finding]:
        result = self.result
        if name not in result.removals:
            return []
        effect = text.effect(result, name)
        if name == "safe":
            helps = "" if effect.verdict == "falls" else ", but they are not shown to help"
            opening = f"Other heads cost less to remove{helps}."
            effect = effect._replace(text=f"{opening} {effect.text}")
        control = text.against_random(result) if name == "top" else None
        return [found for found in (effect, control, text.cost(result, name)) if found]

    def notes(self) -> list[str]:
        result = self.result
        skipped = result.task.skipped([result.own.sheet.left_out, result.report.left_out])
        found = caveats(result.run.manifest, result.task, skipped)
        return list(filter(None, [text.instability(result), *found]))

    def legends(self) -> str:
        guard = f" {legend(self.result.cost.sheet.task)}" if self.result.cost else ""
        return legend(self.result.task, self.result.report.metrics) + guard

    def premise(self, probe: ProbeResult) -> str:
        if (found := premise.overlap(self.result, probe)) is None:
            return ""
        return (
            f"Of the top {found.top} heads here, {found.shared} are among the probe's top "
            f"{found.top}, where chance gives {found.by_chance:.1f}. Over all the heads that both "
            f"rank, the two orders correlate at {with_range(found.correlation, '+.2f')}."
        )

    def top_table(self) -> Table:
        result = self.result
        top = result.table.sort_values("rank").head(_LISTED)

        def ranges(*columns: str) -> list[str]:
            return [with_range(row, "+.4f") for row in top[list(columns)].to_numpy()]

        shown = {
            "head": top["head"],
            f"part in {result.task.goal.subject}": ranges("value", "low", "high"),
        }
        if result.own.is_checked:
            shown["before the exact check"] = result.own.sampled.mean[top.index]
        if result.cost:
            shown[f"part in {text.cost_subject(result)}"] = ranges("cost", "cost_low", "cost_high")
            shown["safer"] = top["safe"].map({True: "yes", False: "no"})
        return Table(pd.DataFrame(shown), 4)

    def removal_table(self, name: str) -> Table:
        table = text.removal_table(self.result.removals[name])
        table["metric"] = [
            metric_title(metric, self.result.task.name) for metric in table["metric"]
        ]
        return Table(tables.change_table(table, 2), 2)

    def blocks(self) -> list[Block]:
        removals = (self.of_removal(name) for name in self.result.removals)
        return [
            text.bias(self.result).text,
            *(" ".join(finding.text for finding in found) for found in removals),
            *self.notes(),
            f"The top heads by {text.value_name(self.result)}, with 95% intervals:",
            self.top_table(),
            text.method(self.result),
            text.terms(self.result),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        removed = {f"without-{n}": text.removal_table(r) for n, r in self.result.removals.items()}
        return {"heads": self.result.table} | removed

    def heatmap(self, selected: int | None = None) -> go.Figure:
        result = self.result
        height = max(440, 70 + 13 * result.shape.ranked_rows)
        ends = (
            "works against it",
            "adds to the bias" if result.task.role == "bias" else "adds to it",
        )
        return heatmap(result.shape, result.table, selected, height, ends=ends, named=self.named())

    def charts(self) -> dict[str, Chart]:
        result = self.result
        found = {"heatmap": Chart(self.heatmap(), text.legend(result))}
        if result.cost:
            figure = charts.bias_against_cost(
                result.table, text.cost_subject(result), named=self.named()
            )
            found["cost"] = Chart(figure, text.safety(result))
        return found
