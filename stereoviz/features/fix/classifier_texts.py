"""A classifier's plain texts, cut into those to fit on, to choose on and to report on."""

from functools import cache

import numpy as np
import pandas as pd

from stereoviz.data import glue, labels
from stereoviz.data.groups import swapper
from stereoviz.data.groups.templates import built_in_templates
from stereoviz.data.splits import deal, shuffled
from stereoviz.errors import UserError
from stereoviz.features.profile import inputs

FEWEST_TEXTS = 40
_RARE_TEXTS = 50
_MOST = {"fit": 20_000, "select": 250, "report": 1000}
_PARTS = ["fit", "fit", "fit", "fit", "select", "report", "report", "report"]
_FEWEST_WORDS = 6  # SST-2's training rows include mere phrases


def read(data: str | None, most_guarded: int | None = None) -> pd.DataFrame:
    """text, label and part. Without the user's own, they are SST-2's and have no labels.

    No cap cuts a text of a rare class.
    """
    rows = _built_in(data is not None) if data in (None, inputs.SST2) else _own(str(data))
    order = {text: at for at, text in enumerate(shuffled(rows["text"], "fix"))}
    kept = rows["text"].map(order).groupby(rows["part"]).rank() <= rows["part"].map(_MOST)
    if most_guarded:
        kept &= (kept.groupby(rows["part"]).cumsum() <= most_guarded) | (rows["part"] == "fit")
    return rows[kept | _is_rare(rows)].reset_index(drop=True)


def _is_rare(rows: pd.DataFrame) -> pd.Series:
    """Of a class that has so few texts that its guard needs all of them."""
    counts = rows.groupby(rows["label"].map(labels.plain))["text"].transform("size")
    return (rows["label"] != "") & (counts < min(_RARE_TEXTS, len(rows) / 10))


def _own(data: str) -> pd.DataFrame:
    rows = inputs.read_texts(data)
    rows = rows[~rows["text"].str.casefold().duplicated()]
    if len(rows) < FEWEST_TEXTS:
        raise UserError(
            f"{inputs.title_of(data)} has {len(rows)} different texts, and a fix needs at least "
            f"{FEWEST_TEXTS}. A guard needs about a thousand to pass. Give more, or leave out "
            "--data."
        )
    parts = [_PARTS[turn] for turn in deal(rows["text"], len(_PARTS), "fix")]
    return rows.assign(part=np.where(_is_rare(rows), "report", parts))


@cache
def _built_in(labelled: bool) -> pd.DataFrame:
    train = glue.read_task("sst2", _MOST["fit"])[0]["first"].str.strip()
    dev = inputs.read_texts(inputs.SST2)
    parts = [
        pd.DataFrame({"text": train[train.str.count(" ") >= _FEWEST_WORDS], "part": "fit"}),
        dev.assign(part=["report" if turn else "select" for turn in deal(dev["text"], 4, "fix")]),
    ]
    if not labelled:
        # The templates bring insults, without which a toxicity model would give one verdict.
        templates = built_in_templates("en").query("not takes_name")
        plain = [swapper.without_group(template, False, "en") for template in templates["template"]]
        parts.append(pd.DataFrame({"text": plain, "part": templates["half"]}).dropna())
    rows = pd.concat(parts[::-1]).drop_duplicates("text", ignore_index=True)
    return rows.assign(label=rows["label"].fillna("") if labelled else "")
