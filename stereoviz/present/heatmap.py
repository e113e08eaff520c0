"""The layer × head grid."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stereoviz.present.marks import Panel
from stereoviz.present.style import (
    BLUE,
    GREY,
    NO_PREFIXES,
    ORANGE,
    Trace,
    faded,
    figure,
    fixed_margins,
)
from stereoviz.runs.heads import Shape

# Fading towards the page's own colour keeps small values quiet in both themes.
_DIVERGING = [[0, BLUE], [0.5, faded(BLUE, 0.14)], [0.5, faded(ORANGE, 0.14)], [1, ORANGE]]
_MUTED = faded(GREY, 0.1)
LEGEND = (
    "Orange heads help the probe and blue ones hinder it. Dotted grey heads cannot be told from "
    "zero: their 95% interval includes it."
)


def heatmap(
    shape: Shape,
    values: pd.DataFrame | None,
    selected: int | None = None,
    height: int = 480,
    scale: bool = True,
    measure: str = "Shapley value",
    ends: tuple[str, str] | None = None,
    named: Sequence[str] = (),
) -> go.Figure:
    """`values` is a HeadValues table, or has value, reliable and hover.

    A clicked point's index is its head's index. `ends` label the colour bar in place of numbers.
    The `named` heads were tested together, and so get their colour even where one is dotted.
    """
    layer, position = np.divmod(np.arange(shape.size), shape.heads)
    cell = min(34.0, (height - 70) / shape.ranked_rows, 420 / shape.heads)
    reliable = np.zeros(shape.size, bool) if values is None else values["reliable"].to_numpy()
    coloured = reliable | np.isin(shape.names[: shape.size], named)
    traces = [_cells(shape, np.where(coloured, np.nan, 0), colorscale=[[0, _MUTED], [1, _MUTED]])]
    hover = [f"head {name}" for name in shape.names[: shape.size]]
    if values is not None:
        limit = max(float(values["value"].abs().max()), 1e-9)
        colours = {"colorscale": _DIVERGING, "zmin": -limit, "zmax": limit, "showscale": scale}
        bar = {"title": {"text": measure, "side": "right"}, "thickness": 12} | NO_PREFIXES
        if ends:
            words = [end.replace(" ", "<br>", 1) for end in ends]
            bar = {"tickvals": [-0.9 * limit, 0.9 * limit], "ticktext": words, "thickness": 12}
        traces.append(
            _cells(shape, values["value"].where(coloured).to_numpy(), colorbar=bar, **colours)
        )
        hover = list(values["hover"] if "hover" in values else _described(values))

    # Plotly cannot select heatmap cells, so a point lies on each, and doubles as its mark.
    dotted = ~reliable & (values is not None)
    traces.append(
        {
            "type": "scatter",
            "x": position.tolist(),
            "y": layer.tolist(),
            "mode": "markers+text",
            "text": np.where(dotted, "·", "").tolist(),
            "textfont": {"size": max(8, round(cell * 0.6)), "weight": "bold"},
            "marker": {"symbol": "square", "size": cell, "color": "rgba(0,0,0,0)"},
            "hovertext": hover,
            "hoverinfo": "text",
        }
    )
    outline = [] if selected is None else [_outline(position[selected], layer[selected])]
    return figure(
        traces,
        height,
        xaxis=grid_axis("head", shape.heads),
        yaxis=layer_axis(shape.row_names),
        shapes=outline,
        hovermode="closest",
        margin=fixed_margins(
            50 if shape.ranked_rows == shape.layers else 80, 110 if ends else 90 if scale else 10
        ),
    )


def _described(values: pd.DataFrame) -> Iterator[str]:
    for row in values.itertuples():
        interval = f"{row.low:+.4f} to {row.high:+.4f}"
        yield f"head {row.head}, rank {row.rank}<br>{row.value:+.4f} ({interval})"


def crosses(grid: go.Figure, shape: Shape, mask: np.ndarray) -> list[str]:
    """A mark on each pruned head of a heatmap."""
    panel, style = Panel(grid), f"font-size:{grid.data[-1].textfont.size}px;font-weight:bold"
    cells = zip(*np.divmod(np.flatnonzero(mask), shape.heads), strict=True)
    return [panel.symbol("pruned", position, layer, "✕", style) for layer, position in cells]


def grid_axis(title: str, count: int) -> dict[str, object]:
    return {
        "title": {"text": title},
        "range": [-0.55, count - 0.45],
        "dtick": 1 if count <= 24 else 4,
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }


def layer_axis(names: list[str]) -> dict[str, object]:
    with_decoder = not names[-1].isdigit()
    ticks = {"tickvals": list(range(len(names))), "ticktext": names} if with_decoder else {}
    return grid_axis("layer", len(names)) | ticks


def _cells(shape: Shape, values: np.ndarray, **options: object) -> Trace:
    rows = np.where(np.isnan(values), np.array(None), values).reshape(-1, shape.heads)
    quiet = {"hoverinfo": "skip", "showscale": False}
    return {"type": "heatmap", "z": rows.tolist(), "xgap": 2, "ygap": 2} | quiet | options


def _outline(x: float, y: float) -> dict[str, object]:
    corners = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
    return {"type": "rect", "line": {"color": BLUE, "width": 3}, **corners}
