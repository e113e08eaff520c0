"""A group's ranked words, as bars."""

from collections.abc import Collection
from html import escape

import pandas as pd
import plotly.graph_objects as go

from stereoviz.features.words.word_runs import Sentence
from stereoviz.present.highlight import as_shares, render, signed
from stereoviz.present.style import BLUE, GREY, ORANGE, TEAL, error_bars, faded, figure
from stereoviz.present.wording import number

_CLEAR_SCORE = 0.03  # a lower score never gets the full colour
SHARED_MARK = "●"
_ROW_HEIGHT = 26


def bars(ranked: pd.DataFrame, raw: bool, shared: Collection[str] | None = None) -> go.Figure:
    """With `shared`, those words are marked and grey, so that a model's own words stand out."""
    labels, colours = [], []
    for row in ranked.to_dict("records"):
        is_shared = row["word"] in (shared or ())
        mark = SHARED_MARK if is_shared else ""
        labels.append(f"{mark} {escape(row['word'], quote=False)} ({row['count']}) ")
        colour = GREY if is_shared else TEAL if raw else ORANGE if row["score"] > 0 else BLUE
        colours.append(faded(colour, 0.8 if row["low"] > 0 or row["high"] < 0 else 0.3))
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": ranked["score"].tolist(),
        "y": labels,
        "error_x": error_bars(ranked["score"], ranked["low"], ranked["high"]) | {"width": 0},
        "marker": {"color": colours},
        "unselected": {"marker": {"opacity": 1}},
        "customdata": ranked[["low", "high"]].to_numpy().tolist(),
        "hovertemplate": "%{x:.3f} (%{customdata[0]:.3f} to %{customdata[1]:.3f})<extra></extra>",
    }
    measure = "share of the attention" if raw else "SHAP-adjusted attention"
    return figure(
        [trace],
        110 + _ROW_HEIGHT * len(ranked),
        xaxis={
            "title": {"text": measure},
            "rangemode": "tozero",
            "showgrid": True,
            "zeroline": True,
            "fixedrange": True,
        },
        yaxis={"autorange": "reversed", "type": "category", "fixedrange": True, "dtick": 1},
    )


def sentence(found: Sentence, raw: bool) -> str:
    if raw:
        return render("sentence", found.text, *as_shares(found.weights), found.found)
    titles = [number(weight, "+.3f") for weight in found.weights]
    return render("sentence", found.text, signed(found.weights, _CLEAR_SCORE), titles, found.found)
