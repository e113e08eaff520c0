"""Model-written everyday sentences: some to train a detector on, and a suite to test it with."""

from importlib.resources import files

import pandas as pd

STEREOTYPE_KINDS = ("plain", "implicit")


def _read(name: str) -> pd.DataFrame:
    with (files("stereoviz.data") / name).open("rb") as file:
        rows = pd.read_csv(file, sep="\t", keep_default_na=False)
    return rows.assign(label=rows["kind"].isin(STEREOTYPE_KINDS).astype(int))


def read_texts(name: str = "everyday") -> pd.DataFrame:
    """A stereotype is followed by its denial or its harmless twin, which is its pair."""
    rows = _read(f"{name}.tsv")
    return rows.assign(pair=(~rows["kind"].isin(["denial", "twin"])).cumsum())


def read_suite() -> pd.DataFrame:
    """language, suite, kind, group, text and label. No detector is trained on it."""
    return _read("suite.tsv")
