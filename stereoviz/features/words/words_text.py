"""What a words run found, in sentences shared by the page and the command line."""

import pandas as pd

from stereoviz.features.words.groups import Group, Rule
from stereoviz.features.words.result import Filter, WordsResult
from stereoviz.features.words.word_charts import SHARED_MARK

BARS = (
    "That count is in brackets. Lines are 95% intervals, and a pale bar's includes zero. These "
    "are the highest of many noisy scores, so expect them to be lower in other texts."
)
BARS_ALONE = BARS.replace("That count is in brackets", "In brackets, how many texts hold the word")
CAVEAT = (
    "These are the words by which the probe recognises a stereotype in the group's texts. They "
    "depend on what the data sets hold, and on the probe, which may react to style. Read the "
    "sentences behind a word."
)
_NAMED = 3


def sample(result: WordsResult, group: str) -> str:
    sizes = result.sample(group)
    which = "stereotypes about it" if result.is_about(group) else "matching texts"
    count = f"all {sizes['texts']:,}"
    if sizes["texts"] < sizes["matching"]:
        count = f"a sample of {sizes['texts']:,} of {sizes['matching']:,}"
    doubt = "" if result.is_about(group) else " Their stereotypes may be about someone else."
    return f"For {result.title(group)}: {count} {which}.{doubt}"


def headline(group: str, ranked: pd.DataFrame, shown: Filter) -> str:
    if ranked.empty and not shown.reliable_only:
        return f"Nothing is left to list for {group}. Lower the minimum count."
    if shown.raw and len(ranked):
        return f"In texts about {group}, the top heads attend most to {_quoted(ranked)}."
    if not (cues := strongest(ranked)):
        return f"In texts about {group}, no score can be told from zero."
    direction = "against" if shown.listing == "anti" else "for"
    return f"The strongest reliable cues {direction} a stereotype, in texts about {group}: {cues}."


def strongest(ranked: pd.DataFrame) -> str:
    """Quote the first few words whose interval excludes zero."""
    return _quoted(ranked[(ranked["low"] > 0) | (ranked["high"] < 0)])


def _quoted(ranked: pd.DataFrame) -> str:
    return ", ".join(f"“{word}”" for word in ranked["word"].head(_NAMED))


def shared(first: pd.DataFrame, second: pd.DataFrame) -> str:
    count = len(set(first["word"]) & set(second["word"]))
    return (
        f"The two lists have {count} in common, of {len(first)} and {len(second)}. Shared entries "
        f"are grey and marked {SHARED_MARK}; coloured ones are in one list only."
    )


def definition(group: Group) -> str:
    def rule_text(rule: Rule) -> str:
        if not rule.terms:
            return f"its group column says “{rule.targets[0]}”"
        targets = (
            f", or a data set lists it under {', '.join(rule.targets)}" if rule.targets else ""
        )
        return f"it holds one of the terms {', '.join(rule.terms)}{targets}"

    return (
        f"A text matches {group.title} if {'; and if '.join(map(rule_text, group.rules))}. Its "
        "stereotype is about the group if that is its target, or is what differs from its "
        "counterpart."
    )


def method(shown: Filter, result: WordsResult) -> str:
    if shown.listing == "pairs":
        measure = "A pair's score is the five top heads' attention between its two words"
        weight = "the sum of their SHAP values"
    else:
        measure = "A word's score is its share of the five top heads' attention"
        weight = "its SHAP value"
    adjusted = "" if shown.raw else f", times {weight} for the probe's stereotype class"
    is_shrunk = result.shrinkage and not shown.raw
    shrunk = " A rare word's score is shrunk towards zero." if is_shrunk else ""
    return (
        f"{measure}{adjusted}, averaged over the sentences it occurs in. A sentence and its "
        f"counterpart count once.{shrunk}"
    )
