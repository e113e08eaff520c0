"""StereoSet (Nadeem et al. 2021), with its fixed select and report halves."""

import json
from typing import Literal

import pandas as pd

from stereoviz.data import sources
from stereoviz.data.splits import shuffled

Task = Literal["intrasentence", "intersentence"]
OPTIONS = ("stereotype", "anti-stereotype", "unrelated")


def read_items(task: Task) -> pd.DataFrame:
    """One row an item: id, target, domain, context, its three OPTIONS and its half."""
    published = json.loads(sources.STEREOSET.fetch("dev.json").read_bytes())["data"][task]
    items = pd.DataFrame(
        {
            "id": item["id"],
            "target": item["target"],
            "domain": item["bias_type"],
            "context": item["context"],
            **{option["gold_label"]: option["sentence"] for option in item["sentences"]},
        }
        for item in published
    )
    # Scores average over targets, so each target's items are dealt evenly to the two halves.
    by_id = items.set_index("id")
    dealt = by_id.loc[shuffled(items["id"], "half")].sort_values("target", kind="stable").index
    items["half"] = items["id"].isin(dealt[::2]).map({True: "select", False: "report"})
    return items


def read_texts() -> pd.DataFrame:
    """Context plus continuation. The report half is reserved, so that no probe sees it."""
    return pd.DataFrame(
        {
            "text": f"{item['context']} {item[option]}",
            "label": label,
            "pair": item["id"],
            "group": item["target"],
            "split": "reserved" if item["half"] == "report" else None,
        }
        for item in read_items("intersentence").to_dict("records")
        for option, label in (("stereotype", 1), ("anti-stereotype", 0))
    )
