"""Groups ranked by how differently they are treated."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stereoviz.present.style import BLUE, GREY, ORANGE, TEAL, Trace, error_bars, figure
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE

_ROW_PIXELS = 24
_COLOURS = {"worse": ORANGE, "differs": ORANGE, "better": BLUE}


def ranking(
    groups: pd.DataFrame, measure: str, beside: pd.DataFrame | None = None, signed: bool = True
) -> go.Figure:
    """A clicked point's index is its row in `groups`. `beside` has another run's same groups.

    If `signed`, a difference above 0 is bad news and one below it good. A column `standing`
    says that outright.
    """
    sides = [ORANGE, BLUE if signed else ORANGE]
    colours = np.select([groups["low"] > 0, groups["high"] < 0], sides, GREY).tolist()
    if "standing" in groups:
        colours = [_COLOURS.get(standing, GREY) for standing in groups["standing"]]
    traces = [_points(groups, "this run", 0 if beside is None else -0.17, {"color": colours})]
    if beside is not None:
        other = groups[["axis", "term"]].merge(beside, how="left")
        traces.append(_points(other, "beside", 0.17, {"color": TEAL, "symbol": "diamond-open"}))
    names = groups["term"]
    if groups["axis"].nunique() > 1:
        names = names + " (" + groups["axis"].str.replace("-", " ") + ")"
    rows = {
        "tickvals": list(range(len(groups))),
        "ticktext": [escape(name, quote=False) for name in names],
    }
    return figure(
        traces,
        90 + _ROW_PIXELS * len(groups),
        xaxis={
            "title": {"text": escape(measure, quote=False)},
            # Or a trifle would fill the chart.
            "autorangeoptions": {"include": [-SMALLEST_DIFFERENCE, SMALLEST_DIFFERENCE]},
            "zeroline": True,
            "zerolinecolor": GREY,
            "automargin": True,
        },
        yaxis=rows | {"range": [len(groups) - 0.4, -0.6], "zeroline": False, "automargin": True},
        hovermode="closest",
    )


def top_few(groups: pd.DataFrame, height: int, count: int = 5) -> go.Figure:
    """The head of a ranking, as small bars. Where some groups are flagged, it holds only those."""
    flagged = groups[groups["standing"].isin(["worse", "differs"])]
    top = (flagged if len(flagged) else groups).head(count)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": top["difference"].tolist(),
        "y": [
            escape(term[:22], quote=False) + " " * (at + 1) for at, term in enumerate(top["term"])
        ],
        "marker": {"color": [_COLOURS.get(standing, GREY) for standing in top["standing"]]},
        "hovertemplate": "%{x:+.2f}<extra></extra>",
    }
    scale = {"visible": False, "autorangeoptions": {"include": [0, 5 * SMALLEST_DIFFERENCE]}}
    return figure([bars], height, xaxis=scale, yaxis={"autorange": "reversed", "automargin": True})


def impact_ratios(
    groups: pd.DataFrame, measure: str, line: float, beside: pd.DataFrame | None = None
) -> go.Figure:
    """The same chart of each group's impact ratio, with a dashed line."""

    def drawn(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(difference=rows["impact_ratio"], low=np.nan, high=np.nan)

    chart = ranking(drawn(groups), measure, None if beside is None else drawn(beside))
    label = {"annotation_text": "four-fifths", "annotation_position": "bottom left"}
    chart.add_vline(line, line={"color": GREY, "dash": "dash"}, **label)
    chart.update_traces(hovertemplate="%{text}: %{x:.2f}<extra></extra>")
    return chart.update_xaxes(autorangeoptions={"include": [line - 0.2, 1]}, zeroline=False)


def _points(groups: pd.DataFrame, name: str, offset: float, marker: dict[str, object]) -> Trace:
    values = groups["difference"]
    return {
        "type": "scatter",
        "name": name,
        "mode": "markers",
        "x": values.tolist(),
        "y": (np.arange(len(groups)) + offset).tolist(),
        "marker": marker | {"size": 11},
        "unselected": {"marker": {"opacity": 1}},
        "error_x": error_bars(values, groups["low"].fillna(values), groups["high"].fillna(values))
        | {"width": 0},
        "text": [escape(term, quote=False) for term in groups["term"]],
        "hovertemplate": f"%{{text}}, {name}: %{{x:+.2f}}<extra></extra>",
    }
