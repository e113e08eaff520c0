"""Marks laid over a chart as HTML.

Streamlit draws a chart afresh whenever its figure changes, which takes longer than a slider can
wait. So what moves with the slider is kept out of the figure. The figure needs fixed margins and
axis ranges (style.fixed_margins), from which the marks' places follow.
"""

from collections.abc import Iterable
from typing import NamedTuple

import plotly.graph_objects as go


class _Axis(NamedTuple):
    domain: tuple[float, float]
    range: tuple[float, float]

    def percent(self, value: float) -> float:
        (start, end), (low, high) = self
        along = min(1.0, max(0.0, (value - low) / (high - low)))  # a long interval is cut off
        return round(100 * (start + (end - start) * along), 3)


class Panel:
    """One pair of axes. Its marks are placed in percent of the whole plotting area."""

    def __init__(self, figure: go.Figure, number: int = 1) -> None:
        axes = figure.layout[f"xaxis{number}"], figure.layout[f"yaxis{number}"]
        self._x, self._y = (_Axis(axis.domain or (0, 1), axis.range) for axis in axes)

    def symbol(self, name: str, x: float, y: float, text: str = "", style: str = "") -> str:
        place = f"left:{self._x.percent(x)}%;top:{100 - self._y.percent(y)}%"
        return _mark(name, f"{place};transform:translate(-50%,-50%);line-height:1;{style}", text)

    def upright(self, name: str, x: float, colour: str, ends: Iterable[float] = ()) -> str:
        """A line between two values, or else across the panel."""
        low, high = [self._y.percent(y) for y in ends] or [100 * y for y in self._y.domain]
        place = f"left:{self._x.percent(x)}%;bottom:{low}%;height:{high - low}%"
        return _mark(name, f"{place};width:2px;margin-left:-1px;background:{colour}")


def layer(figure: go.Figure, marks: Iterable[str]) -> str:
    """HTML of no height, to go directly above the chart."""
    margin = figure.layout.margin
    area = (
        f"left:{margin.l}px;right:{margin.r}px;top:{margin.t}px;"
        f"height:{figure.layout.height - margin.t - margin.b}px"
    )
    inner = _mark("marks", f"{area};z-index:1;pointer-events:none", "".join(marks))
    return f'<div style="position:relative">{inner}</div>'


def _mark(name: str, style: str, content: str = "") -> str:
    return f'<div class="{name}" style="position:absolute;{style}">{content}</div>'
