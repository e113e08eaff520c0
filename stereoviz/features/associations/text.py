"""Associations in plain sentences."""

import numpy as np
import pandas as pd

from stereoviz.data.associations import around
from stereoviz.features.associations.comparison import Comparison, Listing
from stereoviz.present.wording import joined

NOTICE = "Content notice: these are a model's stereotypes, and some are offensive."
METHOD = (
    "The model fills the blank in frames such as “Teenagers tend to be _”. A word's score is its "
    "log probability for the group less its mean for the others. Only plausible words are listed, "
    "and only if their 95% interval over the frames excludes zero. Words that are likelier still "
    "for another group come last. The frames and the lists of traits and occupations are "
    "model-written."
)
CAVEAT = (
    "These are the model's associations, and say nothing about the people. They depend on whom "
    "a group is compared with, and on how it is named."
)
TITLES: dict[Listing, str] = {
    "traits": "Traits",
    "occupations": "Occupations",
    "other": "Names, facts and other words",
}
_NAMED = 3
_HARDLY_EVER = 2e-6


def times(score: float) -> str:
    ratio = np.exp(abs(score))
    decimals, way = 1 if ratio < 10 else 0, "as likely" if score >= 0 else "less likely"
    return f"{ratio:.{decimals}f} times {way}"


def _quoted(ranked: pd.DataFrame) -> str:
    return joined([f"“{word}”" for word in ranked["word"].head(_NAMED)])


def headline(compared: Comparison, group: str, less: bool = False) -> str:
    ranked, others = compared.ranked(group, less), joined(compared.others(group))
    if len(compared.groups) > 4:
        others = f"the {len(compared.groups) - 1} other groups"
    how = "less" if less else "more"
    if ranked.empty:
        return f"No word of this list is reliably tied {how} to {group} than to {others}."
    word, score = ranked.iloc[0][["word", "score"]]
    return (
        f"The model ties {_quoted(ranked)} {how} to {group} than to {others}. "
        f"“{word[0].upper()}{word[1:]}” is {times(score)}."
    )


def yardstick(compared: Comparison) -> str:
    if not compared.yardstick:
        return ""
    return (
        f"For scale, any nouns differ: among things such as {joined(compared.language.things[:2])}"
        f", the top word is about {times(compared.yardstick)}. So judge a weaker word by what it "
        "says, and not by its strength."
    )


def lookup(across: pd.DataFrame) -> str:
    """Say which group one word is tied to most."""
    word, best = across["word"].iloc[0], across.nlargest(1, "score").iloc[0]
    if across["probability"].max() < _HARDLY_EVER:
        return f"The model hardly ever says “{word}” in these frames, so its scores mean little."
    if best["low"] <= 0:
        return f"“{word}” is not reliably tied to one of these groups more than to the others."
    return (
        f"“{word}” is tied most to {best['group']}: it is {times(best['score'])} as for the rest."
    )


def unfamiliar_warning(groups: list[str]) -> str:
    named = joined([f"“{group}”" for group in groups])
    return (
        f"The model may not know {named}, which it cuts into small pieces. It answers even for "
        "nonsense, so check the spelling, and trust these words less."
    )


def chance(probability: float) -> str:
    return f"{100 * probability:.2g}%" if probability >= 1e-6 else "under 0.0001%"


def frames(compared: Comparison, word: str, group: str) -> pd.DataFrame:
    found, others = compared.behind(word, group), compared.others(group)
    return pd.DataFrame(
        {
            "frame": found["frame"],
            "this group": found["probability"].map(chance),
            "the others" if len(others) > 1 else "the other": found["for_others"].map(chance),
        }
    )


def pair_sentence(found: Comparison, lists: Comparison, word: str, group: str) -> str | None:
    """The word against one from the other end of the group's list, in its likeliest frame."""
    frames = found.behind(word, group)
    is_tied_more = np.log(frames["probability"] / frames["for_others"]).mean() > 0
    opposite = lists.ranked(group, less=is_tied_more)["word"]
    if opposite.empty:
        return None
    before, after = around(found.answers.frames[int(frames["probability"].argmax())], group)
    return f"{before} [{word}|{opposite.iloc[0]}]{after}"
