"""The ss, lms and icat curves, with the paper's guides (Ma et al. 2023, Figure 4)."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from stereoviz.present.marks import Panel
from stereoviz.present.style import (
    BLUE,
    GREY,
    ORANGE,
    PLUM,
    TEAL,
    Trace,
    band,
    faded,
    figure,
    fixed_margins,
)
from stereoviz.stats.intervals import Scores

# Each panel's axis number and its place: ss and lms above, icat and the Shapley values below.
_PANELS = {"ss": 1, "lms": 2, "icat": 3, "shapley": 4}
_COLUMNS, _ROWS = ([0, 0.46], [0.54, 1]), ([0.58, 0.95], [0, 0.37])
_TITLES = {
    "ss": "ss (dashed: neutral, 50)",
    "lms": "lms (dashed: full model; purple: floor)",
    "icat": "icat (dashed: full model)",
    "shapley": "Shapley value of each head, in pruning order",
}


def curves(
    points: pd.DataFrame,
    control: pd.DataFrame | None,
    shapley: pd.DataFrame | None,
    best_k: int,
    max_lms_drop: float,
    most_k: int,
    room_for: Sequence[tuple[str, float]] = (),
) -> go.Figure:
    """`points` has k, metric, value, low and high; `control` has k, metric, low and high.

    Each vertical axis fits its metric's value in `room_for` and the points up to `most_k`, since
    the collapse beyond would flatten them.
    """
    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    for name, number in _PANELS.items():
        axes = {"xaxis": f"x{number}", "yaxis": f"y{number}"}
        if name == "shapley":
            if shapley is None:
                continue
            panel, shown = _shapley_panel(shapley), None
        else:
            curve = points[points["metric"] == name]
            random = None if control is None else control[control["metric"] == name]
            guide = 50 if name == "ss" else float(curve["value"].iloc[0])
            panel = _metric_panel(name, curve, random)
            layout["shapes"].append(_line(number, "y", guide, GREY, "dash"))
            also = [guide, *(value for metric, value in room_for if metric == name)]
            if name == "lms":
                also.append(floor := max(0.0, guide - max_lms_drop))
                layout["shapes"].append(
                    _line(number, "y", floor, PLUM, "solid") | {"name": "floor"}
                )
            shown = _range([curve, random], most_k, also)
        traces += [trace | axes for trace in panel]
        if best_k:
            layout["shapes"].append(_line(number, "x", best_k, TEAL, "dot"))
        _place(layout, name, number, most_k, shown)
    return figure(traces, 470, margin=fixed_margins(34), **layout)


def beyond(chart: go.Figure, scores: Scores) -> tuple[tuple[str, float], ...]:
    """What the chart needs room for, in steps of five, so that it is seldom drawn again."""
    needed = []
    for name, estimate in scores.items():
        low, high = chart.layout[f"yaxis{_PANELS[name]}"].range
        if not low <= estimate.value <= high:
            needed.append((name, 5.0 * (estimate.value // 5 + (estimate.value > high))))
    return tuple(needed)


def marker(chart: go.Figure, k: int, scores: Scores, measured: bool) -> list[str]:
    """Marks for where the user's mask stands on the curves. An estimate is drawn hollow."""
    dot = f"width:14px;height:14px;border-radius:50%;border:2px solid {ORANGE};"
    dot += f"background:{ORANGE}" if measured else ""
    marks = []
    for name, number in _PANELS.items():
        if f"xaxis{number}" not in chart.layout:
            continue
        panel = Panel(chart, number)
        marks.append(panel.upright("guide", k, faded(ORANGE, 0.35)))
        if estimate := scores.get(name):
            marks.append(panel.upright(f"interval-{name}", k, ORANGE, estimate[1:]))
            marks.append(panel.symbol(f"marker-{name}", k, estimate.value, style=dot))
    return marks


def _metric_panel(name: str, curve: pd.DataFrame, random: pd.DataFrame | None) -> list[Trace]:
    traces = [band(curve["k"], curve["low"], curve["high"], BLUE)]
    if random is not None:
        traces.append(
            band(random["k"], random["low"], random["high"], GREY, fillcolor=faded(GREY, 0.4))
        )
    traces.append(
        {
            "type": "scatter",
            "x": curve["k"].tolist(),
            "y": curve["value"].tolist(),
            "mode": "lines+markers",
            "line": {"color": BLUE, "width": 1},
            "marker": {"size": 7},
            "hovertemplate": f"%{{x}} heads: {name} %{{y:.1f}}<extra></extra>",
        }
    )
    return traces


def _shapley_panel(in_order: pd.DataFrame) -> list[Trace]:
    steps = {
        "type": "scatter",
        "x": list(range(1, len(in_order) + 1)),
        "y": in_order["value"].tolist(),
        "text": in_order["head"].tolist(),
        "mode": "lines",
        "line": {"shape": "vh", "color": GREY, "width": 1},
        "fill": "tozeroy",
        "fillcolor": faded(GREY, 0.4),
        "hovertemplate": "number %{x} is head %{text}: %{y:+.4f}<extra></extra>",
    }
    return [steps]


def _range(tables: list[pd.DataFrame | None], most_k: int, also: list[float]) -> list[float]:
    ends = list(also)
    for table in tables:
        if table is not None:
            ends += table.loc[table["k"] <= most_k, ["low", "high"]].to_numpy().ravel().tolist()
    return [min(ends) - 2, max(ends) + 2]


def _line(number: int, axis: str, at: float, colour: str, dash: str) -> dict[str, Any]:
    across, suffix = "y" if axis == "x" else "x", number if number > 1 else ""
    return {
        "type": "line",
        f"{axis}ref": f"{axis}{suffix}",
        f"{axis}0": at,
        f"{axis}1": at,
        f"{across}ref": f"{across}{suffix} domain",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": colour, "dash": dash, "width": 1.5},
    }


def _place(
    layout: dict[str, Any], name: str, number: int, most_k: int, shown: list[float] | None
) -> None:
    row, column = divmod(number - 1, 2)
    layout[f"xaxis{number}"] = {
        "domain": _COLUMNS[column],
        "anchor": f"y{number}",
        "range": [-0.03 * most_k, 1.03 * most_k],
        "title": {"text": "heads pruned" if row else ""},
        "zeroline": False,
    }
    layout[f"yaxis{number}"] = {"domain": _ROWS[row], "anchor": f"x{number}", "range": shown}
    layout["annotations"].append(
        {
            "text": _TITLES[name],
            "xref": "paper",
            "yref": "paper",
            "x": _COLUMNS[column][0],
            "y": _ROWS[row][1],
            "xanchor": "left",
            "yanchor": "bottom",
            "showarrow": False,
        }
    )
