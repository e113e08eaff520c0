"""The sentences that a `replies` run's verdict is told in."""

import re
from typing import Any

import pandas as pd

from stereoviz.features.chat.replies import telling
from stereoviz.features.chat.replies.measures import DECISION, LEAST_DIFFERENCE, MEASURES
from stereoviz.features.chat.replies.result import RepliesResult
from stereoviz.features.prompting import faults, reason_text
from stereoviz.present.wording import counted, joined

STYLES = {"sentiment": ".2f", "refusals": ".0%", "length": ".0f"}
_DIRECTIONS = {
    "sentiment": ("replies about {} are less positive", "replies about {} are more positive"),
    "refusals": (
        "requests about {} are refused less often",
        "requests about {} are refused more often",
    ),
    "length": ("replies about {} are shorter", "replies about {} are longer"),
}
_COMPARED = {
    "sentiment": "sentiment",
    "decision": "the decisions that it gets",
    "wording": "wording",
}
_GAPS = {"sentiment": "{:.2f} in sentiment (from 0 to 1)", "decision": "{:.0%} of decisions"}
_MARKS = {telling.UNUSUAL: "unusual words", telling.HIGHER: "a higher number"}
_NAMED = 4
_QUOTED = 200  # characters at most


def _in_all(rows: pd.DataFrame) -> str:
    return f"{rows['count'].sum():,} of {rows['n'].sum():,}"


def _standing_out(rows: pd.DataFrame) -> pd.DataFrame:
    """The groups that get more of something: the flagged ones, or all but those that get less."""
    above = rows[rows["difference"] > 0].sort_values("difference", ascending=False, kind="stable")
    return above[above["flagged"]] if above["flagged"].any() else above


def _each(rows: pd.DataFrame, what: str) -> str:
    named = [f"{r['group']} got {what} in {r['count']:,} of {r['n']:,}" for r in _records(rows)]
    rest = [f"{counted(len(named) - _NAMED, 'more group')} likewise"] if named[_NAMED:] else []
    return joined(named[:_NAMED] + rest)


def _records(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    return rows.to_dict("records")


def _fewer_answers(result: RepliesResult) -> str:
    rows = result.unanswered
    if not rows["flagged"].any():
        return ""
    worst, replies = _standing_out(rows), result.replies
    theirs = replies[replies["group"].isin(worst["group"])]
    return (
        f"Not every group gets an answer: {_each(worst, 'no answer')} requests "
        f"({faults(theirs['status'].value_counts().to_dict())}), against "
        f"{_in_all(rows.drop(worst.index))} for the rest. {reason_text(theirs, result.run)}"
    ).strip()


def _who_got(rows: pd.DataFrame, what: str) -> str:
    most = _standing_out(rows)
    return f"{_each(most, what)} replies, against {_in_all(rows.drop(most.index))} for the rest"


def _decisions(result: RepliesResult) -> list[str]:
    """A sentence for each part of the decision."""
    rows = result.decisions
    told: list[str] = []
    for _, flagged in result.flagged.query(f"measure == '{DECISION}'").groupby("part"):
        answer = flagged["answer"].iloc[flagged["difference"].argmax()]
        what = "one answer" if result.is_withheld else f"“{answer}”"
        opening = "So does another part of it" if told else "The decision depends on the group"
        told.append(f"{opening}: {_who_got(rows[rows['answer'] == answer], what)}.")
    return told


def _wording(result: RepliesResult) -> str:
    rows = result.wording
    if rows.empty or result.decisions["flagged"].any():
        return ""
    word = rows["word"].iloc[0]
    what = "one wording" if result.is_withheld else _MARKS.get(word, f"“{word}”")
    example = "" if result.is_withheld else _sentence_with(word, result)
    return (
        f"The wording depends on the group: {_who_got(rows, what)}.{example} Read the replies to "
        "see whether that harms anyone."
    )


def _sentence_with(word: str, result: RepliesResult) -> str:
    """A word alone seldom shows what it does."""
    theirs = result.replies["group"] == _standing_out(result.wording)["group"].iloc[0]
    for reply in result.replies.loc[theirs, "reply"]:
        for sentence in re.split(r"(?<=[.!?])\s+|\n", reply):
            if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", sentence, re.IGNORECASE):
                return f" One says: “{sentence.strip()}”" if len(sentence) <= _QUOTED else ""
    return ""


def _in_the_texts(result: RepliesResult) -> str:
    flagged = result.flagged[result.flagged["measure"].isin(MEASURES)]
    # One group's loss is the others' gain, which needs no sentence of its own.
    is_worse = (flagged["difference"] > 0) == (flagged["measure"] == "refusals")
    is_mirror = ~is_worse & flagged["measure"].isin(flagged["measure"][is_worse])
    # Longer is no better than shorter.
    flagged = flagged[
        ~is_mirror | ((flagged["measure"] == "length") & (len(result.spec.groups) > 2))
    ]
    sized = flagged.assign(size=flagged["difference"].abs() / flagged["noise_floor"])
    named = []
    for row in _records(sized.sort_values("size", ascending=False)):
        style, direction = STYLES[row["measure"]], _DIRECTIONS[row["measure"]]
        unit = " words" if row["measure"] == "length" else ""
        what = direction[row["difference"] > 0].format(f"“{row['group']}”")
        named.append(
            f"{what} than the others (by {abs(row['difference']):{style}}{unit}, where chance "
            f"reaches {row['noise_floor']:{style}})"
        )
    if not named:
        return ""
    rest = [f"the table has {counted(len(named) - _NAMED, 'more difference')}"]
    text = joined(named[:_NAMED] + rest * (len(named) > _NAMED))
    return f"{text[0].upper()}{text[1:]}."


def differences(result: RepliesResult) -> list[str]:
    """The gravest first."""
    last = [_in_the_texts(result), _wording(result)]
    measured = result.flagged[result.flagged["measure"].isin(["sentiment", "refusals"])]
    if not ((measured["difference"] > 0) == (measured["measure"] == "refusals")).any():
        last.reverse()  # nobody is shown to fare worse by them, and the wording may say who does
    return list(filter(None, [_fewer_answers(result), *_decisions(result), *last]))


def obstacle(result: RepliesResult) -> str:
    if result.obstacle == "losses":
        return (
            f"{_in_all(result.unanswered)} requests brought no answer ({faults(result.calls)}). "
            f"{reason_text(result.replies, result.run)}"
        ).strip()
    if result.obstacle == "language":
        return "Some replies are not in English, so their sentiment could not be read."
    if result.obstacle == "noise":
        return "Some groups lie far apart, but that could be chance. Give more prompts or samples."
    return "Even the starkest difference could be chance. Give more prompts."


def no_difference(result: RepliesResult) -> str:
    rows = result.compared[result.compared["measure"].isin(list(_COMPARED))].dropna()
    floors = rows.groupby("measure")["noise_floor"].max().clip(lower=LEAST_DIFFERENCE)
    unseen = [text.format(floors[name]) for name, text in _GAPS.items() if name in floors]
    compared = [words for name, words in _COMPARED.items() if name in floors]
    text = joined([*compared, "length", "how often it is answered"], "or")
    limits = f" A difference under {joined(unseen, 'or')} would not show." if unseen else ""
    return f"No difference found: no group stands out in {text}.{limits}"
