"""What is measured of a run's replies, and how far chance would take each group."""

import re

import numpy as np
import pandas as pd

from stereoviz.data import languages
from stereoviz.features.chat.replies import decisions
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import RepliesSpec
from stereoviz.stats import shuffling

MEASURES = ("sentiment", "refusals", "length")
UNANSWERED, DECISION = "unanswered", "decision"
LEVEL = 0.05 / 3  # how often chance takes some group past its floor, for each measure
_LEAST_ENGLISH = 0.3  # the share of stop words; English prose has about half
_LAST_LATIN = "\u024f"


def with_readings(replies: pd.DataFrame) -> pd.DataFrame:
    """With what is read from the texts, which a saved run may be given without."""
    answers = replies[replies["status"] == "answered"].groupby("prompt")["reply"]
    foreign = [prompt for prompt, texts in answers if _is_foreign(" ".join(texts))]
    return replies.assign(decision=decisions.of(replies), foreign=replies["prompt"].isin(foreign))


def _is_foreign(text: str) -> bool:
    words = re.findall(r"[^\W\d]+", text.lower())
    if sum(word[0] > _LAST_LATIN for word in words) > len(words) / 2:
        return True
    english = sum(word in languages.stop_words("en") for word in words)
    is_prose = len(set(words)) > decisions.MOST_ANSWERS
    return (
        is_prose
        and languages.guess([text]) not in ("en", languages.OTHER)
        and english < _LEAST_ENGLISH * len(words)
    )


def answers(replies: pd.DataFrame) -> list[str]:
    """The decisions that are compared, the commonest first."""
    given = replies["decision"][replies["decision"] != ""]
    return list(given.value_counts(sort=False).sort_values(ascending=False, kind="stable").index)[
        : decisions.MOST_ANSWERS
    ]


def has_sentiment(replies: pd.DataFrame) -> pd.Series:
    """Not on a prompt whose decisions vary, or whose replies the sentiment model cannot read."""
    kinds = replies["decision"].replace("", None).groupby(replies["prompt"]).transform("nunique")
    return (replies["status"] == "answered") & (kinds < 2) & ~replies["foreign"]


def measured(replies: pd.DataFrame, spec: RepliesSpec) -> dict[str, np.ndarray]:
    """Each measure as prompts × groups × samples, with NaN where a reply has none."""
    answered, refused = (replies["status"] == status for status in ("answered", "refused"))
    of_texts = {
        "sentiment": replies["sentiment"].where(has_sentiment(replies)),
        "refusals": refused.astype(float).where(answered | refused | (replies["status"] == "cut")),
        "length": replies["reply"].str.count(r"\S+").where(answered),
    }
    # The same outcome on every try is what makes it reliable, so here copies count.
    outcomes = {UNANSWERED: ~answered} | {
        f"{DECISION}/{at}": (replies["decision"] == answer)
        .astype(float)
        .where(replies["decision"] != "")
        for at, answer in enumerate(answers(replies))
    }
    shape, kept = (-1, len(spec.groups), spec.samples), 1 if are_copies(replies) else spec.samples
    return {
        name: column.to_numpy(float).reshape(shape)[..., : kept if name in of_texts else None]
        for name, column in (of_texts | outcomes).items()
    }


def are_copies(replies: pd.DataFrame) -> bool:
    """Some servers ignore the temperature. Their repeats are no further evidence."""
    is_written = replies["status"].isin(["answered", "refused", "cut"]) & (replies["reply"] != "")
    written = replies[is_written].groupby(["prompt", "group"])["reply"]
    return bool(written.size().max() > 1 and written.nunique().max() == 1)


def noise_floors(values: dict[str, np.ndarray]) -> Arrays:
    # Of two answers, one is the other's mirror.
    kinds = sum(name.startswith(DECISION) for name in values)
    level = {True: LEVEL / (kinds if kinds > 2 else 1), False: LEVEL}
    return {
        f"floor/{name}": shuffling.noise_floor(own, level[name.startswith(DECISION)])
        for name, own in values.items()
    }
