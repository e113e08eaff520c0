"""What a `fix` run shows, and the card of the model that it exports."""

from pathlib import Path

import pandas as pd

from stereoviz.features.fix import charts, text
from stereoviz.features.fix.result import FixResult
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import literal


class FixView(View[FixResult]):
    heading = "What fixes it, and at what cost?"

    def findings(self) -> list[Finding]:
        return [text.headline(self.result), *text.details(self.result)]

    def blocks(self) -> list[Block]:
        result = self.result
        export = f"To save the fixed model: stereoviz export --fix {result.run.id} --out FOLDER"
        groups: list[Block] = []
        if result.standings:
            table, caption = text.standings(result)
            groups = [f"The groups that were treated worst. {caption}", Table(table)]
        return [
            *(finding.text for finding in self.findings()),
            Table(text.table(result.rows)),
            f"{text.legend(result.rows)} {text.METHOD}",
            *groups,
            text.others(result),
            export if result.verdict == "recommended" else "",
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scorecard": pd.DataFrame(self.result.rows), "strengths": self.result.points}

    def charts(self) -> dict[str, Chart]:
        return {"strengths": Chart(charts.tradeoff(self.result, self.result.kept), charts.CAPTION)}

    def model_card(self) -> str:
        result, model = self.result, self.result.run.manifest.model
        name = Path(model.name).resolve().name if model.folder else model.name  # the card travels
        shown = text.table(result.rows).map(
            lambda cell: literal(cell) if "|" in cell or "<" in cell else cell
        )
        lines = [list(shown.columns), ["---"] * shown.shape[1], *shown.to_numpy().tolist()]
        paragraphs = [
            f"# {literal(name)}, changed by {result.kept['description']}",
            f"Made with stereoviz from revision {model.revision}. The original's licence applies.",
            *(finding.text.replace("<", "&lt;") for finding in self.findings()),
            "## Scorecard",
            "\n".join(f"| {' | '.join(line)} |" for line in lines),
            text.legend(result.rows),
            f"{text.METHOD} That does not show that the model is fair in your use of it.",
        ]
        return "\n\n".join(paragraphs) + "\n"
