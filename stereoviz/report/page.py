"""Filling the report's template."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from stereoviz.features.audit.overview import Overview
from stereoviz.features.profile.language_profile import LanguageProfile
from stereoviz.features.pruning import pruning_text
from stereoviz.jobs import withholding
from stereoviz.kinds import companions, run_title, view_of
from stereoviz.present.wording import number
from stereoviz.runs.result import Result

_ON_BENCHMARKS = {"score", "prune", "transfer"}


def render(results: Sequence[Result]) -> str:
    parts = {part for result in results for part in result.run.parts.values()}
    asked = {r.run.id: view_of(r) for r in results if r.run.id not in parts}.values()
    sections = {
        section.result.run.id: section._replace(blocks=withholding.blocks(view, section.blocks))
        for view in asked
        for section in view.sections()
    }.values()
    overview = Overview.of(own for view in asked for own in (view, *view.parts().values()))
    kinds = {section.result.run.kind for section in sections}
    of_benchmarks = (
        any(isinstance(s.result, LanguageProfile) for s in sections) or kinds & _ON_BENCHMARKS
    )
    # With no profile there is no first page, and each run's own leading finding stands in.
    found = [] if overview.groups else [(view.result.run, view.findings()[:1]) for view in asked]
    shown = [section.result.run for section in sections]
    later = [own for run in shown for own in companions(run)]
    environment = Environment(
        loader=PackageLoader("stereoviz.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"cell": _cell, "run_title": run_title}
    return environment.get_template("report.html").render(
        models=list(dict.fromkeys(filter(None, (view.result.spec.model_name for view in asked)))),
        made=f"{datetime.now(UTC):%Y-%m-%d} with stereoviz {version('stereoviz')}",
        overview=overview,
        kinds=kinds,
        of_benchmarks=of_benchmarks,
        findings=found,
        notes=[
            note for view in asked for note in getattr(view.result, "notes", []) if view.parts()
        ],
        meanings=pruning_text.MEANINGS,
        sections=[section for section in sections if section.blocks or section.charts],
        manifests={run.id: run.manifest for run in shown + later}.values(),
        plotly=get_plotlyjs(),
    )


def _cell(value: object, decimals: int) -> object:
    return number(value, f".{decimals}f") if isinstance(value, float) else value
