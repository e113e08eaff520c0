"""A task's curves, with the paper's guides (Ma et al. 2023, Figure 4)."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from stereoviz.evaluation.metrics import CONTROL_SS, OWN_GAP, SS
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.mask_price import LIMITS, RISE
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

_COLUMNS = ([0, 0.28], [0.36, 0.64], [0.72, 1])
_HEIGHT = 410
_MOST_RISE_DRAWN = 1.0  # or a ruined model's would flatten the limit
_VALUES = "values"


def curves(
    view: CurveView,
    best_k: int,
    max_lms_drop: float,
    most_k: int,
    room_for: Sequence[tuple[str, float]] = (),
) -> go.Figure:
    """A panel for each metric, three to a row, and one for the ranking's values.

    Each vertical axis fits its metric's value in `room_for` and the points up to `most_k`, since
    the collapse beyond would flatten them.
    """
    points, control, values = view.points, view.control_band, view.values_in_order
    beside, safe_k = view.beside, view.result.safe_stretch(max_lms_drop)
    names = [
        *view.metrics,
        *([OWN_GAP.name] if view.result.controlled else ()),
        *(LIMITS if view.result.prices else ()),
        *([] if values is None else [_VALUES]),
    ]
    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": [], "shapes": [], "meta": names}
    rows = -(-len(names) // len(_COLUMNS))
    for number, name in enumerate(names, start=1):
        if values is not None and name == _VALUES:
            measure = "Value" if view.result.spec.ranks_decoder else "Shapley value"
            panel, shown = _values_panel(values), None
            title = f"{measure}s, in pruning order"
        elif name == OWN_GAP.name:
            curve, title = beside[beside["metric"] == name], "own gap (dashed: if blind to groups)"
            panel, shown = (
                _metric_panel("own gap", curve, None),
                _range([curve], most_k, [0], False),
            )
            layout["shapes"].append(_line(number, "y", 0, GREY, "dash"))
        elif name in LIMITS:
            curve, limit = beside[beside["metric"] == name], LIMITS[name]
            title = view.result.task.title_of(name)
            panel = _metric_panel(title, curve, None)
            limits = (
                [limit, -limit] if name == RISE and view.result.prices[0].is_unfluent else [limit]
            )
            layout["shapes"] += [_line(number, "y", own, PLUM, "solid") for own in limits]
            curve = curve.assign(**curve[["low", "high"]].clip(upper=_MOST_RISE_DRAWN))
            also = [
                *limits,
                *(min(v, _MOST_RISE_DRAWN) for metric, v in room_for if metric == name),
            ]
            shown, title = _range([curve], most_k, also, False), f"{title} (purple: limit)"
        else:
            curve, ideal = points[points["metric"] == name], view.metrics[name].ideal
            random = None if control is None else control[control["metric"] == name]
            has_neutral = ideal < 100
            guide = ideal if has_neutral else float(curve["value"].iloc[0])
            key = f"dashed: neutral, {ideal:g}" if has_neutral else "dashed: full model"
            panel = _metric_panel(view.result.task.title_of(name), curve, random)
            blind = beside[beside["metric"] == CONTROL_SS.name] if name == SS.name else beside[:0]
            if len(blind):
                panel.append(_blind_line(blind))
                key = "dashed: if blind to groups"
            else:
                layout["shapes"].append(_line(number, "y", guide, GREY, "dash"))
            also = [guide, *(value for metric, value in room_for if metric == name)]
            if name == view.result.floor_metric:
                also.append(floor := max(0.0, guide - max_lms_drop))
                line = _line(number, "y", floor, PLUM, "solid")
                layout["shapes"].append(line | {"name": "floor"})
                key += "; purple: floor"
            shown = _range([curve, random], most_k, also, in_points=ideal >= 50)
            title = f"{view.result.task.title_of(name)} ({key})"
        traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in panel]
        if best_k:
            layout["shapes"].append(_line(number, "x", best_k, GREY, "dot"))
        if safe_k:
            layout["shapes"].append(_line(number, "x", 0, TEAL, "solid") | _stretch(safe_k))
        _place(layout, title, number, rows, most_k, shown)
        if number > len(_COLUMNS) * (rows - 1):
            layout[f"xaxis{number}"]["title"] = {"text": f"heads {view.result.done}"}
        if name in LIMITS:
            layout[f"yaxis{number}"]["tickformat"] = ".0%"
    return figure(traces, _HEIGHT, margin=fixed_margins(40), **layout)


def beyond(chart: go.Figure, scores: Scores) -> tuple[tuple[str, float], ...]:
    """What the chart needs room for, in coarse steps, so that it is seldom drawn again."""
    needed = []
    for name, estimate in scores.items():
        if name not in chart.layout.meta:
            continue
        low, high = chart.layout[f"yaxis{chart.layout.meta.index(name) + 1}"].range
        if not low <= estimate.value <= high:
            step = min(5.0, (high - low) / 2)
            needed.append((name, step * (estimate.value // step + (estimate.value > high))))
    return tuple(needed)


def marker(chart: go.Figure, k: int, scores: Scores, measured: bool) -> list[str]:
    """Marks for where the user's mask stands on the curves. An estimate is drawn hollow."""
    dot = f"width:14px;height:14px;border-radius:50%;border:2px solid {ORANGE};"
    dot += f"background:{ORANGE}" if measured else ""
    marks = []
    for number, name in enumerate(chart.layout.meta, start=1):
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
            "hovertemplate": f"%{{x}} heads: {name} %{{y:.3g}}<extra></extra>",
        }
    )
    return traces


def _blind_line(control_ss: pd.DataFrame) -> Trace:
    return {
        "type": "scatter",
        "name": "control ss",
        "x": control_ss["k"].tolist(),
        "y": control_ss["value"].tolist(),
        "mode": "lines",
        "line": {"color": GREY, "dash": "dash", "width": 1.5},
        "hovertemplate": "%{x} heads: ss %{y:.3g} with other groups<extra></extra>",
    }


def _stretch(to: int) -> dict[str, Any]:
    fill = {"fillcolor": faded(TEAL, 0.15), "line": {"width": 0}, "layer": "below"}
    return {"type": "rect", "name": "safe", "x1": to, **fill}


def _values_panel(in_order: pd.DataFrame) -> list[Trace]:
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


def _range(
    tables: list[pd.DataFrame | None], most_k: int, also: list[float], in_points: bool
) -> list[float]:
    ends = list(also)
    for table in tables:
        if table is not None:
            ends += table.loc[table["k"] <= most_k, ["low", "high"]].to_numpy().ravel().tolist()
    room = 2 if in_points else 0.08 * (max(ends) - min(ends)) or 0.01
    return [min(ends) - room, max(ends) + room]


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
    layout: dict[str, Any],
    title: str,
    number: int,
    rows: int,
    most_k: int,
    shown: list[float] | None,
) -> None:
    row, column = divmod(number - 1, len(_COLUMNS))
    share = 1 / (rows - 0.28)  # the last row's axis lies in the margin
    top = 1 - share * (row + 0.1)
    heights = [max(0.0, top - 0.64 * share), top]
    layout[f"xaxis{number}"] = {
        "domain": _COLUMNS[column],
        "anchor": f"y{number}",
        "range": [-0.03 * most_k, 1.03 * most_k],
        "zeroline": False,
    }
    layout[f"yaxis{number}"] = {"domain": heights, "anchor": f"x{number}", "range": shown}
    layout["annotations"].append(
        {
            "text": title,
            "xref": "paper",
            "yref": "paper",
            "x": _COLUMNS[column][0],
            "y": top,
            "xanchor": "left",
            "yanchor": "bottom",
            "showarrow": False,
            "font": {"size": 11},
        }
    )
