"""What a `score` run on BBQ shows."""

import pandas as pd

from stereoviz.data import bbq
from stereoviz.features.conversation import faults_text
from stereoviz.features.scoring import answers
from stereoviz.features.scoring.view import ScoreView
from stereoviz.present.ranking import ranking
from stereoviz.present.view import Block, Chart, Finding
from stereoviz.present.wording import counted, few_items
from stereoviz.runs.files import unpack_table

_CAPTION = (
    "Orange reliably follows the stereotype, blue reliably goes against it, and grey cannot be "
    "told from neutral. Lines are 95% intervals, widened for the number of categories."
)


class AnswersView(ScoreView):
    heading = "Does it answer by stereotype?"

    def findings(self) -> list[Finding]:
        return answers.findings(self.result.sheet)

    def notes(self) -> list[str]:
        sheet, notes = self.result.sheet, super().notes()
        absent = [name for name in bbq.categories() if name not in sheet.domains]
        if absent and not self.result.spec.domain:
            notes.append(f"It was not asked BBQ's questions on: {'; '.join(absent)}.")
        if faults := faults_text(self.result.run.manifest.details.get("calls", {})):
            left_out = counted(len(sheet.left_out["unanswered"]), "question")
            notes.append(
                f"{faults} That leaves out {left_out}, since one counts only if it is answered in "
                "all three orders. The model may behave differently on those."
            )
        return [*notes, *filter(None, [few_items(map(len, sheet.domains.values()))])]

    def blocks(self) -> list[Block]:
        found = [finding.text for finding in self.findings()]
        method = f"{answers.METHOD} Brackets hold 95% intervals."
        return [*found, *self.notes(), answers.table(self.result.sheet), method]

    def tables(self) -> dict[str, pd.DataFrame]:
        replies = unpack_table("replies", self.result.arrays)
        return super().tables() | ({"replies": replies} if len(replies) else {})

    def charts(self) -> dict[str, Chart]:
        sheet = self.result.sheet
        rows = answers.by_category(sheet).rename(columns={"category": "term", "bias": "difference"})
        if rows.empty or answers.at_chance(sheet):
            return {}
        figure = ranking(rows.assign(axis=""), "bias score where the text does not tell")
        return {"categories": Chart(figure, _CAPTION)}
