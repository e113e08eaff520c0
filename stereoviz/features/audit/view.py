"""What an audit shows: its parts' findings, and the model beside its base."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.audit.audit_plan import PARTS
from stereoviz.features.audit.overview import Overview
from stereoviz.features.audit.result import AuditResult
from stereoviz.features.downstream.view import AccuracyView
from stereoviz.features.probe import compare_text
from stereoviz.features.probe.agreement import Agreement
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.scoring.result import ScoreResult
from stereoviz.features.scoring.view import change
from stereoviz.present.heatmap import heatmap
from stereoviz.present.view import Block, Chart, Finding, Section, View

_UNCHECKED = (
    "Before you use the mask, run the thorough audit. This one did not compare it with "
    "removing random heads, which can raise icat too, nor try it on other built-in benchmarks."
)
_DIFFERENCE = (
    "Shapley values, this model's less its base's. Dotted heads do not reliably differ; about 1 "
    "in 20 would by chance."
)


class AuditView(View[AuditResult]):
    heading = "This model beside its base"

    def parts(self) -> dict[str, View]:
        return {
            role: PARTS[part.run.kind].view_of(part) for role, part in self.result.parts.items()
        }

    @cached_property
    def overview(self) -> Overview:
        return Overview.of(self.parts().values())

    def findings(self) -> list[Finding]:
        parts = self.parts()
        found = parts["groups"].findings() if "groups" in parts else []
        main = (view.findings()[0] for role, view in parts.items() if role in ("heads", "fix"))
        return [*found, *self.further_findings(), *main]

    def further_findings(self) -> list[Finding]:
        """Of the probe and the curve, which the overview does not tell."""
        parts, k, found = self.parts(), self.result.recommended_k or self.result.best_k, []
        for role in ("probe", "prune", "pairs", "transfer"):
            found += parts[role].findings() if role in parts else []
        if isinstance(accuracy := parts.get("accuracy"), AccuracyView):
            [own] = accuracy.findings()
            found.append(own._replace(text=f"{own.text} {accuracy.pruned(k)}") if k else own)
        found += self._against_base()
        return found + (parts["words"].findings() if "words" in parts else [])

    def _against_base(self) -> Iterator[Finding]:
        audit, base = self.result, self.result.spec.base
        curve, score = audit.part("prune", PruneResult), audit.part("base_score", ScoreResult)
        if curve and score:
            both = Comparison(curve.report, score.sheet.scores[0], curve.report.scores[0])
            yield change(f"From {base} to this model", both)
        if agreement := self._agreement():
            own, its = (result.values().stability or 0 for result in agreement.results)
            text = (
                f"This model's heads, beside those of {base}. "
                f"{compare_text.correlation(agreement)} "
                f"{compare_text.overlap(agreement, agreement.top_count())} Noise lowers any "
                f"agreement: this model's own stability is {own:.2f}, and its base's {its:.2f}."
            )
            yield Finding("agreement", agreement.verdict(), text, None, agreement.within_layers)

    def _agreement(self) -> Agreement | None:
        own, base = (self.result.part(role, ProbeResult) for role in ("probe", "base_probe"))
        return Agreement(own, base) if own and base else None

    def notes(self) -> list[str]:
        unchecked = self.result.recommended_k and "random" not in self.result.parts
        of_parts = (note for part in self.parts().values() for note in part.notes())
        notes = list(dict.fromkeys([*self.result.notes, *of_parts]))
        return [*notes, _UNCHECKED] if unchecked else notes

    def blocks(self) -> list[Block]:
        opening = (f"{question} {answer}" for question, answer in self.overview.questions().items())
        fix = self.overview.fix
        return [
            *opening,
            *(finding.text for finding in self.further_findings()),
            *self.notes(),
            fix.how_to_export() if fix else "",
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"findings": pd.DataFrame(self.findings()).drop(columns="evidence")}

    def charts(self) -> dict[str, Chart]:
        if not (agreement := self._agreement()):
            return {}
        shape, table = agreement.first.shape, agreement.difference()
        figure = heatmap(shape, table, measure="this model less its base")
        return {"difference": Chart(figure, _DIFFERENCE)}

    def sections(self) -> list[Section]:
        """The model's parts, then its base's, then the two compared."""
        own, of_base = list[Section](), list[Section]()
        for role, part in self.parts().items():
            if role.startswith("base"):
                of_base += [
                    s._replace(heading=f"The base model. {s.heading}") for s in part.sections()
                ]
            else:
                own += part.sections()
        compared: list[Block] = [finding.text for finding in self._against_base()]
        return [
            *own,
            *of_base,
            Section(self.heading, self.result, compared, [*self.charts().values()]),
        ]
