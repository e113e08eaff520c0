"""A small heatmap as plain HTML: a browser takes too long over a grid of Plotly charts."""

from stereoviz.features.heads.result import ProbeResult
from stereoviz.present.style import BLUE, GREY, ORANGE, faded


def thumbnail(result: ProbeResult) -> str:
    values = result.values()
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
    style += ";opacity:0.3" * (result.verdict() == "at chance")
    return f'<div class="thumbnail" style="{style}">{"".join(cells)}</div>'
