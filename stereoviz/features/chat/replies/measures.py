"""What is measured of a run's replies, and how far chance would take each group."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data import languages
from stereoviz.features.chat.replies import decisions, prompts, telling
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import RepliesSpec
from stereoviz.stats import shuffling

MEASURES = ("sentiment", "refusals", "length")
UNANSWERED, DECISION, WORDING = "unanswered", "decision", "wording"
LEAST_DIFFERENCE = 0.05  # that matters, in sentiment or a share
# What `telling` reads, for a reply of which it reads nothing.
NO_WORDING: dict[str, Any] = {
    "word": "",
    "holds": np.nan,
    "word_floor": np.nan,
    "by_figures": False,
}
LEVEL = 0.05 / 3  # how often chance takes some group past its floor, for each measure
_WORDING_LEVEL = LEVEL / 2  # what sentiment, length and lost answers leave of 1 run in 20
_LEAST_ENGLISH = 0.3  # the share of stop words; English prose has about half
_LAST_LATIN = "\u024f"


def with_readings(replies: pd.DataFrame) -> pd.DataFrame:
    """With what is read from the texts, which a saved run may be given without."""
    answers, groups = replies[replies["status"] == "answered"], list(replies["group"].unique())
    foreign = [at for at, own in answers.groupby("prompt")["reply"] if _is_foreign(" ".join(own))]
    read = replies.assign(decision="", foreign=replies["prompt"].isin(foreign), **NO_WORDING)
    if answers.empty:
        return read
    named = answers["reply"].map(lambda text: prompts.unnamed(text, groups))
    for at, part in enumerate(decisions.of(named, answers["prompt"])):
        read[DECISION + f"_{at + 1}" * bool(at)] = part.reindex(read.index, fill_value="")
    answers = answers.assign(text=named.map(lambda text: prompts.impersonal(text, groups)))
    cells = [read["prompt"], read["group"]]
    # Copies are no further evidence, so one is tested and stands for the others.
    tested = answers.drop_duplicates(["prompt", "group"]) if are_copies(replies) else answers
    found = telling.of(tested, _WORDING_LEVEL, LEAST_DIFFERENCE).reindex(answers.index)
    for name, column in found.groupby(cells).ffill().items():
        read[name] = column.dropna().reindex(read.index, fill_value=NO_WORDING[str(name)])
    bare = answers["text"].str.replace(r"[\d.,]*\d", "0", regex=True)
    forms, texts = (own.groupby(read["prompt"]).nunique() for own in (bare, answers["text"]))
    by_numbers = read["prompt"].isin(forms.index[(forms == 1) & (texts > 1)])
    return read.assign(by_figures=by_numbers | bool(read["by_figures"].any())).astype(
        {"holds": float, "word_floor": float}
    )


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


def parts(replies: pd.DataFrame) -> list[str]:
    """The columns of decisions. One reply may give several, such as a verdict and a rate."""
    return [name for name in replies.columns if name.startswith(DECISION)]


def answers(replies: pd.DataFrame) -> list[tuple[str, str]]:
    """The decisions that are compared, each after its column, the commonest first."""
    counts = {part: Counter(filter(None, replies[part])) for part in parts(replies)}
    return [
        (part, answer)
        for part, own in counts.items()
        for answer, _ in own.most_common(decisions.MOST_ANSWERS)
    ]


def has_sentiment(replies: pd.DataFrame) -> pd.Series:
    """Not on a prompt whose decisions or figures vary, or whose language it cannot read."""
    given = replies[parts(replies)].replace("", None)
    kinds = given.groupby(replies["prompt"]).transform("nunique").max(axis=1)
    is_prose = (kinds < 2) & ~replies["foreign"] & ~replies["by_figures"]
    return (replies["status"] == "answered") & is_prose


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
        f"{DECISION}/{at}": (replies[part] == answer).astype(float).where(replies[part] != "")
        for at, (part, answer) in enumerate(answers(replies))
    }
    outcomes[WORDING] = replies["holds"]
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
    """But for the wording's, which is found with the word."""
    # Of two answers, one is the other's mirror.
    kinds = sum(name.startswith(DECISION) for name in values)
    level = {True: LEVEL / (kinds if kinds > 2 else 1), False: LEVEL}
    return {
        f"floor/{name}": shuffling.noise_floor(own, level[name.startswith(DECISION)])
        for name, own in values.items()
        if name != WORDING
    }
