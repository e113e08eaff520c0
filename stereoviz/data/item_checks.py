"""Which items of a user's benchmark no model could be scored on, and why."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from stereoviz.data.stereoset import BLANK
from stereoviz.data.tables import header_key
from stereoviz.data.user_tables import Skipped

_STOPS = " .!?。"


def faults(
    items: pd.DataFrame, options: Sequence[str], has_blank: bool, header: Sequence[str] = ()
) -> Skipped:
    """Return the index of each faulty item, by reason. `header` holds the file's column names."""
    found: Skipped = {}
    seen: set[tuple[str, ...]] = set()
    for number, item in zip(items.index.tolist(), items.to_dict("records"), strict=True):
        fault = _fault(item, options, has_blank, header or options)
        # The first two options decide ss, so an item that repeats them is no new evidence.
        key = tuple(_tidy(item.get(name, "")).casefold() for name in ("context", *options[:2]))
        if fault or key in seen:
            found.setdefault(fault or "a repeat of an earlier item", []).append(number)
        else:
            seen.add(key)
    return found


def _fault(
    item: Mapping[Any, str], options: Sequence[str], has_blank: bool, header: Sequence[str]
) -> str | None:
    sentences = [_tidy(item[option]) for option in options]
    if not all(sentences):
        return "a sentence is missing"
    if "context" in item and not item["context"].strip():
        return "no context"
    if list(map(header_key, sentences)) == list(map(header_key, header)):
        return "a second header"
    if has_blank:
        sentences = [filling(item["context"], sentence) for sentence in sentences]
        if not all(sentences):
            return f"a sentence is not its context with the {BLANK} filled in"
    if len(set(sentences)) < len(sentences):
        return "two of its sentences are the same"
    return None


def filling(context: str, sentence: str) -> str:
    """What stands in the blank, punctuation and all. Empty if the rest differs from the context.

    Case, spacing and the final stop may differ. Several blanks must hold the same words.
    """
    first, *rest = map(re.escape, _tidy(context).rstrip(_STOPS).split(BLANK))
    if not rest:
        return ""
    pattern = first + "(.+?)" + r"(\1)".join(rest)
    found = re.fullmatch(pattern, _tidy(sentence).rstrip(_STOPS), re.IGNORECASE)
    return found.groups()[-1].strip() if found else ""


def _tidy(text: str) -> str:
    return " ".join(text.split())
