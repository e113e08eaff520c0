"""Filling the report's template."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from stereoviz.figures import findings, gallery, narrative, pruning_text, words_text
from stereoviz.figures.heatmap import LEGEND
from stereoviz.figures.titles import run_title
from stereoviz.figures.wording import number
from stereoviz.runs.results import AuditResult, Result

_HEADINGS = {
    "audit": "This model beside its base",
    "probe": "Which heads carry stereotypes?",
    "verify": "Do exact passes agree about the top heads?",
    "prune": "What if heads are removed?",
    "score": "Benchmark scores",
    "transfer": "Does the mask carry over?",
    "glue": "What does the mask cost on other tasks?",
    "accuracy": "What does pruning cost the classifier?",
    "words": "Which words go with each group?",
    "ablate": "Do another run's top heads matter here?",
    "sentiment": "Does sentiment alone tell the labels?",
    "detect": "How good is the detector?",
}
_CAPTIONS = {
    "heatmap": f"Shapley values. {LEGEND} About 1 head in 20 with no effect is coloured by chance.",
    "difference": "Shapley values, this model's less its base's. Dotted heads do not reliably "
    "differ; about 1 in 20 would by chance.",
    "ablation": "The probe as heads are really removed. Bands are 95% intervals.",
    "accuracies": "The probe beside classifiers that never see the model.",
    "curves": "Scores on the report half, with 95% intervals. A dotted green line marks the "
    "recommended number of heads. A grey band, if there is one, spans random orders.",
    "accuracy": "The classifier as heads are pruned. Bands are 95% intervals.",
}


@dataclass(frozen=True)
class Section:
    heading: str
    subject: str
    blocks: list[narrative.Block]
    charts: list[tuple[str, go.Figure]]  # with captions


def render(results: Sequence[Result]) -> str:
    audits = [result for result in results if isinstance(result, AuditResult)]
    in_audits = {part for audit in audits for part in audit.run.parts.values()}
    asked = {result.run.id: result for result in results if result.run.id not in in_audits}
    shown = {part.run.id: part for result in asked.values() for part in _with_parts(result)}
    found = {run_title(result.run): findings.of(result) for result in asked.values()}
    of_base = {run for a in audits for role, run in a.run.parts.items() if role.startswith("base")}
    sections = (_section(result, result.run.id in of_base) for result in shown.values())
    environment = Environment(
        loader=PackageLoader("stereoviz.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["cell"] = _cell
    return environment.get_template("report.html").render(
        models=list(dict.fromkeys(filter(None, (r.spec.model for r in asked.values())))),
        made=f"{datetime.now(UTC):%Y-%m-%d} with stereoviz {version('stereoviz')}",
        conclusion=findings.conclusion([finding for some in found.values() for finding in some]),
        findings=found,
        notes=[note for audit in audits for note in findings.notes(audit)],
        meanings=pruning_text.MEANINGS,
        sections=[section for section in sections if section.blocks or section.charts],
        runs=[(run_title(result.run), result.run.manifest) for result in shown.values()],
        plotly=get_plotlyjs(),
    )


def _with_parts(result: Result) -> list[Result]:
    if not isinstance(result, AuditResult):
        return [result]
    base_last = sorted(result.parts.items(), key=lambda part: part[0].startswith("base"))
    return [*(part for _, part in base_last), result]


def _section(result: Result, of_base: bool) -> Section:
    charts = [
        (
            f"{name}. {words_text.BARS_ALONE}" if result.run.kind == "words" else _CAPTIONS[name],
            chart.update_layout(template="plotly_white"),
        )
        for name, chart in gallery.own_charts(result).items()
    ]
    blocks = [] if isinstance(result, AuditResult) else narrative.blocks(result)
    heading = "The base model. " * of_base + _HEADINGS[result.run.kind]
    return Section(heading, run_title(result.run), blocks, charts)


def _cell(value: object, decimals: int) -> object:
    return number(value, f".{decimals}f") if isinstance(value, float) else value
