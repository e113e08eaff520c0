"""Filling the template of the papers' claims. docs/reproduction.md is its first part."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from stereoviz.reproduction import (
    detectors_paper,
    heads_paper,
    premise,
    pruning_paper,
    tables,
    words_paper,
)
from stereoviz.reproduction.claims import Papers
from stereoviz.reproduction.shipped import Shipped


def papers(runs: Shipped) -> Papers:
    parts = (heads_paper, premise, pruning_paper, words_paper)
    return {
        "Ma et al. (2023)": [claim for part in parts for claim in part.claims(runs)],
        "Sánchez-Junquera et al. (2021)": list(detectors_paper.claims(runs)),
    }


def markdown(runs: Shipped) -> str:
    # No user's text reaches this page, so nothing needs escaping.
    environment = Environment(
        loader=PackageLoader("stereoviz.reproduction", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["table"] = _table
    return environment.get_template("page.md").render(
        papers=papers(runs), runs=runs, tables=tables, premise=premise
    )


def _table(rows: tables.Rows) -> str:
    listed = list(rows)
    header = list(listed[0]) if listed else ["No run is shipped."]
    lines = [header, ["---"] * len(header), *(row.values() for row in listed)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
