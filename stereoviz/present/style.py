"""Colours and layout shared by all figures. They read on light and dark, and without red–green."""

from typing import Any

import plotly.graph_objects as go

BLUE, ORANGE, GREY, TEAL, PLUM = "#2f80c8", "#e06a10", "#8a8f98", "#12a085", "#b5469c"
Trace = dict[str, Any]
NO_PREFIXES = {"exponentformat": "none"}  # or Plotly writes 0.00001 as 10μ


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def figure(traces: list[Trace], height: int, **layout: Any) -> go.Figure:
    defaults = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "showlegend": False,
        "dragmode": False,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    for axis in {"xaxis", "yaxis"} & layout.keys():
        layout[axis] = NO_PREFIXES | layout[axis]
    return go.Figure(traces, defaults | layout)


def fixed_margins(left: int, right: int = 10) -> dict[str, Any]:
    """Margins that Plotly does not widen to fit labels, so that marks can be laid on top."""
    return {"l": left, "r": right, "t": 10, "b": 50, "autoexpand": False}


def band(x: Any, low: Any, high: Any, colour: str, **options: Any) -> Trace:
    return {
        "type": "scatter",
        "x": [*x, *list(x)[::-1]],
        "y": [*low, *list(high)[::-1]],
        "mode": "none",
        "fill": "toself",
        "fillcolor": faded(colour, 0.18),
        "hoverinfo": "skip",
        "showlegend": False,
    } | options


def error_bars(value: Any, low: Any, high: Any) -> dict[str, Any]:
    return {
        "array": [top - middle for middle, top in zip(value, high, strict=True)],
        "arrayminus": [middle - bottom for middle, bottom in zip(value, low, strict=True)],
        "color": GREY,
        "thickness": 1.5,
    }
