"""The items that a model is scored on."""

import pandas as pd

from stereoviz.data import crows, sources, stereoset
from stereoviz.data.splits import shuffled
from stereoviz.errors import UserError
from stereoviz.runs.specs import Benchmark, Split

TITLES: dict[str, str] = {
    "stereoset-intra": "StereoSet intrasentence",
    "stereoset-inter": "StereoSet intersentence",
    "crows": "CrowS-Pairs",
}


def source(benchmark: Benchmark) -> sources.Source:
    return sources.CROWS if benchmark == "crows" else sources.STEREOSET


def options(benchmark: Benchmark) -> list[str]:
    """The columns that hold an item's sentences, in the order of its scores."""
    return ["sent_more", "sent_less"] if benchmark == "crows" else list(stereoset.OPTIONS)


def unseen_split(benchmark: Benchmark) -> Split:
    """The items that no ranking is ever chosen on."""
    return "all" if benchmark == "crows" else "report"


def read_items(
    benchmark: Benchmark, split: Split = "all", domain: str | None = None, cap: int | None = None
) -> pd.DataFrame:
    """id, target, domain and the sentences, indexed by position in the published file."""
    if benchmark == "crows":
        if split != "all":
            raise UserError("CrowS-Pairs has no select and report halves. Leave out --split.")
        # Its score is a plain share of pairs, which is StereoSet's average with a single target.
        items = crows.read_pairs().assign(target="")
    else:
        intra = benchmark == "stereoset-intra"
        items = stereoset.read_items("intrasentence" if intra else "intersentence")
        if split != "all":
            items = items[items["half"] == split]
    if domain is not None:
        domains = sorted(set(items["domain"]))
        if domain not in domains:
            raise UserError(
                f"{TITLES[benchmark]} has no domain {domain!r}. Choose one of: "
                f"{', '.join(domains)}."
            )
        items = items[items["domain"] == domain]
    return items[items["id"].isin(shuffled(items["id"], "cap")[:cap])]
