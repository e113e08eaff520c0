"""Bias against cost, with a curve for each method."""

from html import escape

import pandas as pd
import plotly.graph_objects as go

from stereoviz.features.fix import text
from stereoviz.features.fix.methods import FIXES
from stereoviz.features.fix.result import FixResult
from stereoviz.present.style import BLUE, GREY, ORANGE, PLUM, TEAL, Trace, figure

CAPTION = (
    "Each curve starts at the original model and follows one method as its strength grows. Lower "
    "left is better, and the dashed line is the allowed loss. They rest on few items, and so "
    "can zigzag."
)
_LOOKS = ((BLUE, "square"), (PLUM, "diamond"), (TEAL, "circle"), (GREY, "triangle-up"))


def before_and_after(result: FixResult) -> go.Figure:
    """The groups that the original treated worst."""
    groups = result.standings
    traces: list[Trace] = [
        {
            "type": "bar",
            "orientation": "h",
            "name": side,
            "x": [getattr(group, side) for group in groups],
            "y": [escape(group.group, quote=False) for group in groups],
            "marker": {"color": colour},
            "hovertemplate": "%{y}: %{x:+.2f}<extra></extra>",
        }
        for side, colour in (("before", ORANGE), ("after", BLUE))
    ]
    return figure(
        traces,
        110 + 36 * len(groups),
        showlegend=True,
        xaxis={"title": {"text": "how much worse it is treated; 0 is neutral"}, "automargin": True},
        yaxis={"autorange": "reversed", "automargin": True, "type": "category"},
    )


def tradeoff(result: FixResult, marked: pd.Series) -> go.Figure:
    task, metric, original = result.chosen_by
    traces: list[Trace] = []
    for turn, (method, fix) in enumerate(FIXES.items()):
        own, (colour, symbol) = (
            result.points[result.points["method"] == method],
            _LOOKS[turn % len(_LOOKS)],
        )
        if len(own):
            traces.append(
                {
                    "type": "scatter",
                    "name": fix.title,
                    "x": [0, *own["cost"]],
                    "y": [original, *own["bias"]],
                    "text": ["the original model", *own["description"]],
                    "mode": "lines+markers",
                    "line": {"color": colour, "width": 1.5},
                    "marker": {"symbol": symbol, "size": 8},
                    "cliponaxis": False,
                    "hovertemplate": "%{text}<br>bias %{y:.3f}, cost %{x:.0%}<extra></extra>",
                }
            )
    ring = {"size": 20, "symbol": "circle-open", "color": ORANGE, "line": {"width": 3}}
    traces.append(
        {
            "type": "scatter",
            "x": [marked["cost"]],
            "y": [marked["bias"]],
            "mode": "markers",
            "marker": ring,
        }
        | {"showlegend": False, "hoverinfo": "skip"}
    )
    limit = {"type": "line", "x0": 1, "x1": 1, "yref": "paper", "y0": 0, "y1": 1}
    return figure(
        traces,
        380,
        showlegend=True,
        shapes=[
            limit | {"line": {"color": GREY, "dash": "dash"}, "label": {"text": "allowed loss"}}
        ],
        xaxis={"title": {"text": "cost, as a share of the allowed loss"}, "tickformat": ".0%"},
        yaxis={
            "title": {"text": f"{text.metric_title(metric, task)} on {text.task_title(task)}"},
            "rangemode": "tozero",
        },
    )
