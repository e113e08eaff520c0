"""What a prune run shows."""

import pandas as pd

from stereoviz.evaluation import controls
from stereoviz.evaluation.metrics import OWN_GAP, SIZE, Metrics
from stereoviz.features.pruning import mask_price, price_text, pruning_charts, pruning_text
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.mask_price import Price
from stereoviz.features.pruning.measured import aim
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.scoring.view import caveats, legend, standing
from stereoviz.present import tables
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import few_items, with_range
from stereoviz.stats.bootstrap import worst
from stereoviz.stats.intervals import Scores

_CAPTION = (
    "Scores on the report half, with 95% intervals. A dotted line marks the select half's "
    "best figure, and a purple one a limit. Where there is a green stretch, the "
    "price is safe. A grey band, if there is one, spans random orders."
)


def _cells(result: PruneResult, controlled: Scores, paid: Price) -> dict[str, str]:
    task = result.task
    cells = {
        name: with_range(
            own, pruning_text.own_gap_style(result) if name == OWN_GAP.name else task.style
        )
        for name, own in controlled.items()
    }
    for name, share in paid.scores.items():
        cells[name] = price_text.ruined(name, share) or with_range(share, mask_price.STYLES[name])
    return {task.title_of(name): cell for name, cell in cells.items()}


def _guards(result: PruneResult, k: int) -> str:
    """The worst outcome, and the guards that have it."""
    outcomes = result.guards_at(k, result.spec.max_lms_drop)
    if (outcome := worst(outcomes.values())) == "passes":
        return "pass"
    names = [result.task.title_of(name) for name, own in outcomes.items() if own == outcome]
    return f"{'fail' if outcome == 'fails' else outcome}: {', '.join(names)}"


def select_price_table(result: PruneResult) -> pd.DataFrame:
    """What the candidate for a recommendation was chosen by. Empty for a curve with no price."""
    return pd.DataFrame(
        {"k": k}
        | _cells(result, result.select_controlled.get(k, {}), paid)
        | {"price is small": "yes" if paid.leaves_room or paid.is_nothing else "no"}
        for k, paid in result.select_prices.items()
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
        result = self.result
        found = caveats(result.run.manifest, result.report.task, result.skipped)
        return [*found, *price_text.notes(result)]

    def _at(self, k: int) -> list[str]:
        """What the first k heads gain and cost."""
        result, drop = self.result, self.result.spec.max_lms_drop
        comparison = result.comparisons[k]
        is_settled = k == result.recommended_k() and result.safety_at(k) == "undecided"
        sentences = (
            pruning_text.change(comparison, k),
            pruning_text.own_gap(result, k),
            pruning_text.cost(result, result.cost_at(k)),
            pruning_text.unconfirmed(result, drop) if k == result.best_k() else "",
            pruning_text.no_fairer(comparison),
            "" if is_settled else price_text.price_at(result, k, drop),
        )
        return list(filter(None, sentences))

    def _recommendation(self) -> Finding:
        result, recommended = self.result, self.result.recommended_k()
        text = pruning_text.recommendation(result, result.spec.max_lms_drop)
        if not (k := recommended or result.best_k()):
            return Finding("pruning", "none recommended", text)
        text = " ".join([text, *self._at(k), pruning_text.ranking(result.spec)])
        gain = result.comparisons[k].sides["change"][aim(result.task)]
        reliable = bool(recommended) and not few_items([len(result.report.rows)])
        verdict = "recommended" if recommended else "none recommended"
        return Finding("pruning", verdict, text, reliable, gain)

    def blocks(self) -> list[Block]:
        result, sheet, drop = self.result, self.result.report, self.result.spec.max_lms_drop
        curve, points = CurveView(result), pd.DataFrame(result.summary()["points"])
        points = points.drop(columns="change").dropna(axis="columns", how="all")
        beside = [*controls.METRICS.names, *mask_price.MEANINGS, "safe"]
        beside += [] if SIZE.name in curve.metrics else [SIZE.name]
        is_beside = points.columns.str.removesuffix("_interval").isin(beside)
        found: list[Block] = [
            pruning_text.recommendation(result, drop),
            f"{pruning_text.ranking(result.spec)} {pruning_text.scope(result.shape)}".strip(),
            f"On the {len(sheet.rows)} items of the report half:",
            Table(tables.scores_table(points.loc[:, ~is_beside], sheet.task)),
            pruning_text.all_orders(curve),
            legend(sheet.task, Metrics(*curve.metrics.values())),
            *self._price_blocks(),
            few_items([len(sheet.rows)]),
            *self.notes(),
        ]
        model = result.run.manifest.model
        recommended = result.recommended_k()
        for k in filter(None, dict.fromkeys([recommended, result.best_k()])):
            label = "recommended" if k == recommended else f"{pruning_text.best_label(result)} only"
            is_ruled_out = result.safety_at(k) == "fails"
            found += [
                " ".join(self._at(k)),
                pruning_text.against_random(curve, result.comparisons[k], k),
                "" if is_ruled_out else pruning_text.scorecard(model, result.heads(k)),
                f"Heads ({label}): {','.join(result.heads(k))}",
            ]
        return [*found, pruning_text.best(result, drop) if result.select else ""]

    def _price_blocks(self) -> list[Block]:
        result = self.result
        rows = [
            {"k": k}
            | _cells(
                result, result.controlled[k].sides["pruned"] if result.controlled else {}, paid
            )
            | {"guards": _guards(result, k)}
            for k, paid in result.prices.items()
        ]
        if not rows:
            return []
        meanings = {m.name: m.meaning for m in controls.METRICS.means if result.controlled}
        key = (
            f"{result.task.title_of(n)}: {m}." for n, m in (meanings | mask_price.MEANINGS).items()
        )
        return ["What that costs, with 95% intervals:", Table(pd.DataFrame(rows)), " ".join(key)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"curves": CurveView(self.result).table}

    def charts(self) -> dict[str, Chart]:
        curve, best = CurveView(self.result), self.result.best_k()
        figure = pruning_charts.curves(curve, best, self.result.spec.max_lms_drop, curve.useful_k)
        return {"curves": Chart(figure, _CAPTION)}
