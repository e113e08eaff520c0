"""The charts beside a probe run's heatmap."""

import pandas as pd
import plotly.graph_objects as go

from stereoviz.features.probe.curves import Metric
from stereoviz.features.probe.probe_text import CLASSIFIERS, MEASURES
from stereoviz.features.probe.result import ProbeResult
from stereoviz.present.heatmap import layer_axis
from stereoviz.present.style import BLUE, GREY, ORANGE, TEAL, Trace, band, error_bars, faded, figure

_HEIGHT = 340
_ORDERS = {
    "top-down": ("highest value first (top-down)", ORANGE, "solid"),
    "bottom-up": ("lowest value first (bottom-up)", BLUE, "solid"),
    "random": ("random order", GREY, "dot"),
    "own": ("this run's own top-down", TEAL, "dash"),
    "decoder": ("the decoder's heads only, highest first", TEAL, "dash"),
}


def _bars(table: pd.DataFrame, labels: list[object], colours: list[str], style: str) -> Trace:
    return {
        "type": "bar",
        "orientation": "h",
        "x": table["value"].tolist(),
        "y": labels,
        "error_x": error_bars(table["value"], table["low"], table["high"]),
        "marker": {"color": [faded(colour, 0.75) for colour in colours]},
        "customdata": table[["low", "high"]].to_numpy().tolist(),
        "hovertemplate": f"%{{x:{style}}} (%{{customdata[0]:{style}}} to "
        f"%{{customdata[1]:{style}}})<extra></extra>",
    }


def layer_totals(table: pd.DataFrame) -> go.Figure:
    colours = [ORANGE if value > 0 else BLUE for value in table["value"]]
    return figure(
        [_bars(table, table["layer"].tolist(), colours, ".3f")],
        _HEIGHT,
        xaxis={"title": {"text": "sum of the layer's Shapley values"}, "showgrid": True},
        yaxis=layer_axis(table["name"].tolist()),
    )


def accuracies(table: pd.DataFrame) -> go.Figure:
    labels = [f"{CLASSIFIERS[str(row.classifier)]}: {row.value:.1%}" for row in table.itertuples()]
    colours = [BLUE if name == "probe" else GREY for name in table["classifier"]]
    return figure(
        [_bars(table, list(labels), colours, ".1%")],
        _HEIGHT,
        xaxis={
            "title": {"text": "accuracy on held-out texts"},
            "tickformat": ".0%",
            "range": [0, 1.01],
            "showgrid": True,
        },
        yaxis={"autorange": "reversed"},
    )


def ablation(table: pd.DataFrame, metric: Metric) -> go.Figure:
    traces = []
    for order, curve in table.groupby("order", sort=False):
        name, colour, dash = _ORDERS[str(order)]
        traces += [
            band(curve["removed"], curve["low"], curve["high"], colour),
            {
                "type": "scatter",
                "x": curve["removed"].tolist(),
                "y": curve["value"].tolist(),
                "name": name,
                "mode": "lines+markers",
                "line": {"color": colour, "dash": dash},
                "hovertemplate": "%{y:.3f} with %{x} removed<extra></extra>",
            },
        ]
    return figure(
        traces,
        380,
        showlegend=True,
        xaxis={"title": {"text": "heads removed"}},
        yaxis={"title": {"text": MEASURES[metric]}},
    )


def thumbnail(result: ProbeResult) -> str:
    """A small heatmap as plain HTML: a browser takes too long over a grid of Plotly charts."""
    values = result.corrected()
    table = values.table().sort_values(["layer", "position"], ascending=[False, True])
    limit, cells = max(float(table["value"].abs().max()), 1e-9), []
    for row in table.to_dict("records"):
        strength = round(0.14 + 0.86 * abs(row["value"]) / limit, 3)
        colour = faded(ORANGE if row["value"] > 0 else BLUE, strength)
        cells.append(
            f'<div title="head {row["head"]}: {row["value"]:+.4f}" '
            f'style="background:{colour if row["reliable"] else faded(GREY, 0.1)}"></div>'
        )
    columns = f"grid-template-columns:repeat({values.shape.heads},1fr)"
    style = f"display:grid;{columns};gap:1px;height:130px;max-width:200px"
    if result.verdict() == "at chance":
        style += ";opacity:0.3"
    return f'<div class="thumbnail" style="{style}">{"".join(cells)}</div>'
