"""What a detect run shows."""

import pandas as pd

from stereoviz.features.detectors import detect_tables, detect_text
from stereoviz.features.detectors.result import DetectResult
from stereoviz.present.view import Block, Finding, Table, View


class DetectView(View[DetectResult]):
    heading = "How good is the detector?"

    def findings(self) -> list[Finding]:
        f1 = self.result.f1(self.result.asked_for)
        verdict = "above chance" if f1.low > 0.5 else "at chance"
        return [Finding("detector", verdict, detect_text.headline(self.result), f1.low > 0.5, f1)]

    def blocks(self) -> list[Block]:
        result = self.result
        return [
            detect_text.headline(result),
            Table(detect_tables.shown_f1(self.tables()["f1"])),
            detect_text.ensemble_gain(result),
            detect_text.ORACLE if result.spec.has_transformer else "",
            detect_text.LEAK if result.spec.masking_method == "relfreq" else "",
            detect_text.caveats(result),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"f1": detect_tables.f1_scores([self.result])}
