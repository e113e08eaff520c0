"""Filling the report's template."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from stereoviz.features.pruning import pruning_text
from stereoviz.jobs import withholding
from stereoviz.kinds import run_title, view_of
from stereoviz.present.view import conclusion
from stereoviz.present.wording import number
from stereoviz.runs.result import Result


def render(results: Sequence[Result]) -> str:
    parts = {part for result in results for part in result.run.parts.values()}
    asked = {r.run.id: view_of(r) for r in results if r.run.id not in parts}.values()
    sections = {
        section.result.run.id: section._replace(blocks=withholding.blocks(view, section.blocks))
        for view in asked
        for section in view.sections()
    }.values()
    found = {run_title(view.result.run): view.findings() for view in asked}
    environment = Environment(
        loader=PackageLoader("stereoviz.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"cell": _cell, "run_title": run_title}
    return environment.get_template("report.html").render(
        models=list(dict.fromkeys(filter(None, (view.result.spec.model_name for view in asked)))),
        made=f"{datetime.now(UTC):%Y-%m-%d} with stereoviz {version('stereoviz')}",
        conclusion=conclusion([finding for some in found.values() for finding in some]),
        openings={run_title(view.result.run): view.opening() for view in asked},
        findings=found,
        notes=[note for view in asked for note in view.notes()],
        meanings=pruning_text.MEANINGS,
        sections=[section for section in sections if section.blocks or section.charts],
        manifests=[section.result.run.manifest for section in sections],
        plotly=get_plotlyjs(),
    )


def _cell(value: object, decimals: int) -> object:
    return number(value, f".{decimals}f") if isinstance(value, float) else value
