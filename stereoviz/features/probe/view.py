"""What a probe run and its checks show."""

import pandas as pd

from stereoviz.features.probe import probe_charts, probe_text
from stereoviz.features.probe.checks import AblateResult, SentimentResult, VerifyResult
from stereoviz.features.probe.curves import Curves, Metric
from stereoviz.features.probe.result import ProbeResult
from stereoviz.present.heatmap import LEGEND, heatmap
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import number, with_range
from stereoviz.stats.intervals import Estimate


def _ablation_chart(result: Curves) -> Chart:
    caption = "The probe as heads are really removed. Bands are 95% intervals."
    return Chart(probe_charts.ablation(result.ablation(), "probability"), caption)


class ProbeView(View[ProbeResult]):
    heading = "Which heads help a probe recognise stereotyped text?"

    def findings(self) -> list[Finding]:
        result, verdict = self.result, self.result.verdict()
        found = verdict != "at chance" and bool((result.corrected().table()["low"] > 0).any())
        text = f"{probe_text.headline(result)} {probe_text.probe_quality(result)}"
        findings = [Finding("probe", verdict, text, found, result.accuracies()["probe"])]
        if found and (warning := probe_text.instability(result, "probability")):
            findings.append(Finding("stability", "unstable", warning))
        return findings

    def blocks(self) -> list[Block]:
        result = self.result
        top = result.corrected().table().sort_values("rank").head(10)
        return [
            probe_text.headline(result),
            Table(top[["rank", "head", "value", "low", "high"]], 4),
            probe_text.probe_quality(result),
            probe_text.precision(result),
            probe_text.ablation(result),
            probe_text.caveats(result),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "heads": self.result.corrected().table(),
            "layers": self.result.corrected().layer_totals(),
            **({"ablation": self.result.ablation()} if self.result.has_curves else {}),
            "accuracies": self.result.accuracy_table(),
        }

    def charts(self) -> dict[str, Chart]:
        result = self.result
        return {
            "heatmap": Chart(
                heatmap(result.shape, result.corrected().table()),
                f"Shapley values. {LEGEND} About 1 head in 20 with no effect is coloured by "
                "chance.",
            ),
            **({"ablation": _ablation_chart(result)} if result.has_curves else {}),
            "accuracies": Chart(
                probe_charts.accuracies(result.accuracy_table()),
                "The probe beside classifiers that never see the model.",
            ),
        }


class VerifyView(View[VerifyResult]):
    heading = "Do exact passes agree about the top heads?"

    def findings(self) -> list[Finding]:
        missed = self.result.totals()["missed"]
        return [Finding("exact check", None, probe_text.verification(self.result), None, missed)]

    def blocks(self) -> list[Block]:
        return [*super().blocks(), Table(self.shown_table())]

    def shown_table(self, metric: Metric = "probability") -> pd.DataFrame:
        table = self.result.table(metric)
        corrected = [Estimate(*row) for row in table[["value", "low", "high"]].to_numpy()]
        return pd.DataFrame(
            {
                "head": table["head"],
                "estimated": [number(value, "+.4f") for value in table["estimated"]],
                "corrected (95% interval)": [with_range(value, "+.4f") for value in corrected],
                "reliable": ["yes" if value.excludes_zero else "no" for value in corrected],
            }
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"verify": self.result.table()}


class AblateView(View[AblateResult]):
    heading = "Does the ranking hold when heads are really removed?"

    def findings(self) -> list[Finding]:
        gap = self.result.ablation_gap()[1]
        verdict = "top heads matter more" if gap.low > 0 else "undecided"
        return [Finding("ablation", verdict, probe_text.ablation(self.result), gap.low > 0, gap)]

    def blocks(self) -> list[Block]:
        rows = self.result.ablation().rename(columns={"value": "probability"})
        return [*super().blocks(), Table(rows, 3)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"ablation": self.result.ablation()}

    def charts(self) -> dict[str, Chart]:
        return {"ablation": _ablation_chart(self.result)}


class SentimentView(View[SentimentResult]):
    heading = "Does sentiment alone tell the labels?"

    def findings(self) -> list[Finding]:
        text = probe_text.sentiment(self.result)
        return [Finding("sentiment", None, text, None, self.result.accuracy())]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"accuracy": pd.DataFrame([self.result.accuracy()])}
