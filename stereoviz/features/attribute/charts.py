"""Each head's part in the bias against its part in what the model should keep."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stereoviz.present.style import BLUE, GREY, ORANGE, TEAL, faded, figure

_LABELLED = 5


def bias_against_cost(
    table: pd.DataFrame, cost: str, selected: int | None = None, named: Sequence[str] = ()
) -> go.Figure:
    """A clicked point's index is its head's index. The `named` heads are coloured as on the map."""
    adds = (table["low"] > 0) | table["head"].isin(named)
    colours = np.select([table["safe"], adds], [TEAL, ORANGE], faded(GREY, 0.5))
    trace = {
        "type": "scatter",
        "x": table["value"].tolist(),
        "y": table["cost"].tolist(),
        "mode": "markers+text",
        "text": table["head"].where(table["rank"] <= _LABELLED, "").tolist(),
        # Heads of neighbouring ranks often lie side by side.
        "textposition": np.where(table["rank"] % 2, "top center", "bottom center").tolist(),
        "cliponaxis": False,
        "marker": {
            "color": colours.tolist(),
            "symbol": np.where(table["safe"], "diamond", "circle").tolist(),
            "size": np.where(adds, 10, 6).tolist(),
            "line": {"color": BLUE, "width": [3 * (at == selected) for at in range(len(table))]},
        },
        "hovertext": [
            f"head {row.head}<br>bias {row.value:+.4f}<br>{cost} {row.cost:+.4f}"
            for row in table.itertuples()
        ],
        "hoverinfo": "text",
    }
    return figure(
        [trace],
        330,
        xaxis={"title": {"text": "part in the bias"}, "zerolinecolor": GREY},
        yaxis={"title": {"text": f"part in {cost}"}, "zerolinecolor": GREY},
        hovermode="closest",
    )
