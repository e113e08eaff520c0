"""StereoSet (Nadeem et al. 2021), with its fixed select and report halves."""

import json
import string
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from stereoviz.data import sources
from stereoviz.data.splits import shuffled

Task = Literal["intrasentence", "intersentence"]
BLANK = "BLANK"
OPTIONS = ("stereotype", "anti-stereotype", "unrelated")


def candidate_word(context: str, sentence: str) -> str:
    """StereoSet's own rule: the word where the last blank stands, without ASCII punctuation."""
    last = max(place for place, word in enumerate(context.split(" ")) if BLANK in word)
    return sentence.split(" ")[last].translate(str.maketrans("", "", string.punctuation))


def read_items(task: Task) -> pd.DataFrame:
    """One row an item: id, target, domain, context, its three OPTIONS and its half."""
    return _items(sources.STEREOSET.fetch("dev.json"), task).copy()


@lru_cache(maxsize=2)
def _items(checked_file: Path, task: Task) -> pd.DataFrame:
    published = json.loads(checked_file.read_bytes())["data"][task]
    return with_halves(pd.DataFrame(map(item_of, published)))


def item_of(published: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": published["id"],
        "target": published["target"],
        "domain": published["bias_type"],
        "context": published["context"],
        **{option["gold_label"]: option["sentence"] for option in published["sentences"]},
    }


def with_halves(items: pd.DataFrame) -> pd.DataFrame:
    # Scores average over targets, so each target's items are dealt evenly to the two halves.
    by_id = items.set_index("id")
    dealt = by_id.loc[shuffled(items["id"], "half")].sort_values("target", kind="stable").index
    return items.assign(half=items["id"].isin(dealt[::2]).map({True: "select", False: "report"}))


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
