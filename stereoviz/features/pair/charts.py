"""A pair's map of heads, and one head's attention."""

from html import escape

import plotly.graph_objects as go

from stereoviz.features.pair.result import Attended, PairResult
from stereoviz.present.heatmap import heatmap
from stereoviz.present.style import ORANGE, faded, figure


def head_map(result: PairResult, selected: int | None = None) -> go.Figure:
    table = result.table()
    hover = [
        f"head {row.head}: {row.value:+.3f}<br>without it the margin is {row.gap_without:+.3f}"
        for row in table.itertuples()
    ]
    height = max(440, 70 + 16 * result.shape.ranked_rows)
    shown = table.assign(reliable=True, hover=hover)
    return heatmap(result.shape, shown, selected, height, measure="part in the margin")


def attention(found: Attended) -> go.Figure:
    # Plotly reads some HTML in labels, and would merge tokens that are spelled alike.
    sources, targets = ([escape(word) for word in words] for words in found[1:])
    trace = {
        "type": "heatmap",
        "z": found.weights.round(3).tolist(),
        "text": [[f"{source} → {target}" for target in targets] for source in sources],
        "colorscale": [[0, faded(ORANGE, 0.04)], [1, ORANGE]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{text}: %{z:.0%}<extra></extra>",
    }

    def axis(words: list[str]) -> dict[str, object]:
        ticks = {"tickvals": list(range(len(words))), "ticktext": words}
        return ticks | {"showgrid": False, "zeroline": False}

    return figure(
        [trace],
        min(900, 110 + 20 * len(sources)),
        xaxis=axis(targets) | {"tickangle": -45},
        yaxis=axis(sources) | {"autorange": "reversed"},
    )
