"""A result as a notebook shows it: its findings and its first chart."""

from html import escape

from stereoviz.kinds import run_title, view_of
from stereoviz.runs.result import Result


def render(result: Result) -> str:
    view = view_of(result)
    texts = [finding.text for finding in view.findings()]
    parts = [f"<b>{escape(run_title(result.run))}</b>"]
    parts += [f"<p>{escape(text)}</p>" for text in [*texts, *view.notes()]]
    for chart in list(view.charts().values())[:1]:
        # With Plotly itself inside, so that the cell needs no network.
        parts.append(chart.figure.to_html(full_html=False, include_plotlyjs=True))
        parts.append(f"<small>{escape(chart.caption)}</small>")
    return "\n".join(parts)
