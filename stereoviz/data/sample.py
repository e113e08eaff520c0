"""A small, mild, model-written set, for trying a run without a download."""

from importlib.resources import files

import pandas as pd


def read_texts() -> pd.DataFrame:
    with (files("stereoviz.data") / "sample.tsv").open("rb") as file:
        pairs = pd.read_csv(file, sep="\t")
    return pd.DataFrame(
        {"text": pair[column], "label": label, "pair": number, "group": pair["group"]}
        for number, pair in enumerate(pairs.to_dict("records"))
        for column, label in (("stereotype", 1), ("neutral", 0))
    )
