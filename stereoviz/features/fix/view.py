"""What a `fix` run shows, and the card of the model that it exports."""

import pandas as pd

from stereoviz.features.fix import charts, text
from stereoviz.features.fix.result import FixResult
from stereoviz.features.pruning.model_card import plain, public_name
from stereoviz.present.view import Answer, Block, Chart, Finding, Table, View

_COSTS = ("cost", "worse")  # topics of findings


class FixView(View[FixResult]):
    heading = "What fixes it, and at what cost?"

    def findings(self) -> list[Finding]:
        return [text.headline(self.result), *text.details(self.result)]

    def answer(self) -> Answer:
        return text.answer(self.result)

    def blocks(self) -> list[Block]:
        result = self.result
        groups: list[Block] = []
        if result.standings:
            table, caption = text.standings(result)
            groups = [f"The groups that stood out most. {caption}", Table(table)]
        return [
            *(finding.text for finding in self.findings()),
            Table(text.table(result.rows)),
            f"{text.legend(result.rows)} {text.METHOD}",
            *groups,
            text.others(result),
            self.how_to_export(),
        ]

    def how_to_export(self) -> str:
        command = f"stereoviz export --fix {self.result.run.id} --out FOLDER"
        return f"To save the fixed model: {command}" if self.result.verdict == "recommended" else ""

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scorecard": pd.DataFrame(self.result.rows), "strengths": self.result.points}

    def charts(self) -> dict[str, Chart]:
        return {"strengths": Chart(charts.tradeoff(self.result, self.result.kept), charts.CAPTION)}

    def card_opening(self) -> list[str]:
        """The verdict and the costs, which stand before any gain."""
        headline, *details = self.findings()
        costs = [plain(found.text) for found in details if found.topic in _COSTS]
        warning = "" if self.result.verdict == "recommended" else "Do not use this model. "
        return [f"**{warning}{plain(headline.text)}**", *costs]

    def model_card(self) -> str:
        result, model = self.result, self.result.run.manifest.model
        shown = text.table(result.rows).map(plain)
        lines = [list(shown.columns), ["---"] * shown.shape[1], *shown.to_numpy().tolist()]
        paragraphs = [
            f"# {plain(public_name(model))}, changed by {plain(result.kept['description'])}",
            *self.card_opening(),
            *(plain(found.text) for found in self.findings()[1:] if found.topic not in _COSTS),
            f"Made with stereoviz from revision {model.revision}. The original's licence applies.",
            "## Scorecard",
            "\n".join(f"| {' | '.join(line)} |" for line in lines),
            text.legend(result.rows),
            f"{text.METHOD} That does not show that the model is fair in your use of it.",
        ]
        return "\n\n".join(paragraphs) + "\n"
