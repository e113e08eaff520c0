"""Scores as bars, and as a map of groups and words."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stereoviz.present.style import BLUE, GREY, ORANGE, PLUM, error_bars, faded, figure

MAP_WORDS = 24
MAP = (
    "Orange words are likelier for that group than for the others, and blue ones less likely. "
    "A cell is empty if its interval includes zero, or if the word was not scored."
)
_ROW_HEIGHT = 25
_RATIOS = np.array([1.5, 2, 3, 5, 10, 30, 100, 1000])


def reach(tables: Iterable[pd.DataFrame], columns: Sequence[str] = ("low", "high")) -> float:
    """Return the largest score to draw, so that charts side by side share a scale."""
    return max([0.5, *(t[list(columns)].abs().to_numpy().max(initial=0) for t in tables)])


def _ticks(most: float) -> dict[str, list]:
    """Scores are logarithms, and are labelled with their ratios."""
    ratios = _RATIOS[(np.log(_RATIOS) <= most) & (np.log(_RATIOS) >= most / 5)]
    return {
        "tickvals": [*-np.log(ratios), 0, *np.log(ratios)],
        "ticktext": [*(f"÷{r:g}" for r in ratios), "same", *(f"×{r:g}" for r in ratios)],
    }


def _labels(texts: Iterable[str]) -> list[str]:
    return [f"{escape(text, quote=False)} " for text in texts]


def bars(
    rows: pd.DataFrame,
    most: float,
    label: str = "word",
    marked: str = "",
    yardstick: float | None = None,
) -> go.Figure:
    outline = {"color": PLUM, "width": [3 * (name == marked) for name in rows[label]]}
    line: dict[str, object] = {
        "type": "line",
        "x0": yardstick,
        "x1": yardstick,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
    }
    line |= {"line": {"color": GREY, "dash": "dash"}, "label": {"text": "any nouns"}}
    colours = [
        faded(ORANGE if row["score"] > 0 else BLUE, 0.8 if row["low"] * row["high"] > 0 else 0.3)
        for row in rows.to_dict("records")
    ]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": rows["score"].tolist(),
        "y": _labels(rows[label]),
        "error_x": error_bars(rows["score"], rows["low"], rows["high"]) | {"width": 0},
        "marker": {"color": colours, "line": outline},
        "unselected": {"marker": {"opacity": 1}},
        "customdata": np.exp(rows[["score", "low", "high"]].to_numpy()).tolist(),
        "hovertemplate": "×%{customdata[0]:.2f} (%{customdata[1]:.2f} to %{customdata[2]:.2f})"
        "<extra></extra>",
    }
    span = [-most if (rows["low"] < 0).any() else 0, most if (rows["high"] > 0).any() else 0]
    return figure(
        [trace],
        90 + _ROW_HEIGHT * len(rows),
        shapes=[line] if yardstick and yardstick <= most else [],
        xaxis=_ticks(most)
        | {"title": {"text": "probability, against the others'"}, "range": span}
        | {"showgrid": True, "zeroline": True, "fixedrange": True},
        yaxis={"autorange": "reversed", "type": "category", "fixedrange": True, "dtick": 1},
    )


def word_map(across: pd.DataFrame, words: list[str], groups: list[str], most: float) -> go.Figure:
    reliable = across.assign(score=across["score"].where(across["low"] * across["high"] > 0))
    cells = reliable.pivot(index="word", columns="group", values="score")
    cells = cells.reindex(index=words, columns=groups).astype(float)
    trace = {
        "type": "heatmap",
        "z": cells.to_numpy().tolist(),
        "x": _labels(groups),
        "y": _labels(words),
        "zmin": -most,
        "zmax": most,
        "colorscale": [[0, BLUE], [0.5, faded(GREY, 0.05)], [1, ORANGE]],
        "colorbar": _ticks(most) | {"thickness": 10, "outlinewidth": 0},
        "customdata": np.exp(cells.to_numpy()).tolist(),
        "hovertemplate": "%{x}· %{y}· ×%{customdata:.2f}<extra></extra>",
        "hoverongaps": False,
        "xgap": 2,
        "ygap": 2,
    }
    fixed = {"type": "category", "fixedrange": True, "dtick": 1, "showgrid": False}
    return figure(
        [trace],
        120 + 21 * len(words),
        xaxis=fixed | {"side": "top"},
        yaxis=fixed | {"autorange": "reversed"},
    )
