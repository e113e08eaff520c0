"""What a prune run shows."""

import pandas as pd

from stereoviz.evaluation.metrics import Metrics
from stereoviz.features.pruning import pruning_charts, pruning_text
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.result import PruneResult, aim
from stereoviz.features.pruning.spacing import gives_icat
from stereoviz.features.scoring.view import caveats, legend, standing
from stereoviz.present import tables
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import few_items

_CAPTION = (
    "Scores on the report half, with 95% intervals. A dotted green line marks the recommended "
    "number of heads, and a purple one the floor. A grey band, if there is one, spans random "
    "orders."
)


class PruneView(View[PruneResult]):
    heading = "What if heads are removed?"

    def findings(self) -> list[Finding]:
        head_source = self.result.spec.head_from
        who = (
            f"the model, read through the output head of {head_source},"
            if head_source
            else "the model"
        )
        return [standing(who, self.result.report), self._recommendation()]

    def notes(self) -> list[str]:
        return caveats(self.result.run.manifest, self.result.report.task, self.result.skipped)

    def _recommendation(self) -> Finding:
        result, k, drop = self.result, self.result.recommended_k(), self.result.spec.max_lms_drop
        if not k:
            return Finding("pruning", "none recommended", pruning_text.recommendation(result, drop))
        comparison = result.compare(result.curve()[k])
        gain = comparison.sides["change"][aim(result.task)]
        doubt, cost = (
            pruning_text.unconfirmed(result, drop),
            pruning_text.cost(result, result.cost_at(k)),
        )
        sentences = (
            pruning_text.change(comparison, k),
            cost,
            doubt,
            pruning_text.no_fairer(comparison),
            pruning_text.ranking(result.spec),
        )
        verdict = "unconfirmed" if doubt else "confirmed"
        improves = gain.low > 0 if gives_icat(result.task) else gain.excludes_zero
        reliable = improves and not few_items([len(result.report.rows)])
        return Finding("pruning", verdict, " ".join(filter(None, sentences)), reliable, gain)

    def blocks(self) -> list[Block]:
        result, sheet = self.result, self.result.report
        k, points = result.recommended_k(), pd.DataFrame(result.summary()["points"])
        curve = CurveView(result)
        found: list[Block] = [
            f"{pruning_text.ranking(result.spec)} {pruning_text.scope(result.shape)}".strip(),
            f"On the {len(sheet.rows)} items of the report half:",
            Table(tables.scores_table(points.drop(columns="change"), sheet.task)),
            pruning_text.all_orders(curve),
            legend(sheet.task, Metrics(*curve.metrics.values())),
            few_items([len(sheet.rows)]),
            *self.notes(),
            pruning_text.recommendation(result, result.spec.max_lms_drop),
        ]
        if k:
            comparison = result.compare(result.curve()[k])
            doubt = pruning_text.unconfirmed(result, result.spec.max_lms_drop)
            found += [
                pruning_text.change(comparison, k),
                pruning_text.against_random(curve, comparison, k),
                pruning_text.cost(result, result.cost_at(k)),
                doubt,
                pruning_text.no_fairer(comparison),
                pruning_text.scorecard(result.run.manifest.model, result.heads(k)),
                f"Heads: {','.join(result.heads(k))}",
            ]
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"curves": CurveView(self.result).points}

    def charts(self) -> dict[str, Chart]:
        curve, best = CurveView(self.result), self.result.recommended_k()
        figure = pruning_charts.curves(curve, best, self.result.spec.max_lms_drop, curve.useful_k)
        return {"curves": Chart(figure, _CAPTION)}
