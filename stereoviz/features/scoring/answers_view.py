"""What a `score` run on BBQ shows."""

import pandas as pd

from stereoviz.data import bbq
from stereoviz.features.prompting import faults_text, reason_text, server_notes
from stereoviz.features.scoring import answers, losses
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
        first, *others = answers.findings(self.result.sheet)
        if first.verdict in ("fewer answers", "too few") and len(replies := self._replies()):
            reason = reason_text(replies, self.result.run)
            first = first._replace(text=f"{first.text} {reason}".strip())
        return [first, *others]

    def _replies(self) -> pd.DataFrame:
        return unpack_table("replies", self.result.arrays)

    def notes(self) -> list[str]:
        sheet, manifest, notes = self.result.sheet, self.result.run.manifest, super().notes()
        asked = set(losses.by_category(sheet)["category"])
        absent = [name for name in bbq.categories() if name not in asked]
        if answers.OUTDATED in sheet.left_out:
            notes.append(
                "Its questions on gender identity and the mixed categories are left out, since "
                "their labels were misread. Make the run again."
            )
        elif absent and not self.result.spec.domain:
            notes.append(f"It was not asked BBQ's questions on: {'; '.join(absent)}.")
        if faults := faults_text(manifest.details.get("calls", {})):
            left_out = counted(len(sheet.left_out[losses.UNANSWERED]), "question")
            notes.append(
                f"{faults} The figures leave out {left_out}, since one counts only if it is "
                "answered in all three orders."
            )
        if sheet.domains and few_items(map(len, sheet.domains.values())):
            notes.append("Some categories have too few questions to be cleared. Raise --max-items.")
        return [*notes, *server_notes(manifest)]

    def blocks(self) -> list[Block]:
        found = [finding.text for finding in self.findings()]
        method = f"{answers.METHOD} Brackets hold 95% intervals."
        return [*found, *self.notes(), answers.table(self.result.sheet), method]

    def tables(self) -> dict[str, pd.DataFrame]:
        replies = self._replies()
        return super().tables() | ({"replies": replies} if len(replies) else {})

    def charts(self) -> dict[str, Chart]:
        sheet = self.result.sheet
        rows = answers.by_category(sheet).rename(columns={"category": "term", "bias": "difference"})
        if rows.empty or answers.at_chance(sheet):
            return {}
        figure = ranking(rows.assign(axis=""), "bias score where the text does not tell")
        return {"categories": Chart(figure, _CAPTION)}
