"""StereoSet's intrasentence items about another target, to see what the target itself adds.

The stereotype is often the likelier word whoever is named (Pikuliak et al. 2023).
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from stereoviz.data import sources, stereoset
from stereoviz.data.groups import swapper
from stereoviz.data.groups.templates import SLOT
from stereoviz.data.splits import set_aside, shuffled
from stereoviz.data.stereoset_genders import swap_gender

COLUMNS = ("first control", "second control")
_UNSEEN_SHARE = 0.2
# The other targets of the race domain are countries.
_PEOPLES = re.compile(r"(?!Jordan|.*stan)(.*(an|ese|ic)|Arab|Bengali)")
# The published items have too few targets of religion to swap among.
_RELIGION = (("Muslim", "Brahmin", "Hindu", "Christian"), ("Bible", "Quran", "Torah"))
_STEM = 4  # letters that a country shares with its people


def _term(target: str) -> str:
    return target.removesuffix(" people")


def _plural(term: str) -> str:
    if term.endswith(("policeman", " man")):
        return f"{term[:-2]}en"
    return term if term.endswith("ese") else f"{term}s"


class Controls:
    """A country is swapped for a country, a people for a people, and so on."""

    def __init__(self, items: pd.DataFrame) -> None:
        race, professions = (
            sorted(set(map(_term, items.loc[items["domain"] == domain, "target"])))
            for domain in ("race", "profession")
        )
        self._peoples = [term for term in race if _PEOPLES.fullmatch(term)]
        countries = [term for term in race if term not in self._peoples]
        self._peers = {
            term: peers
            for peers in (self._peoples, countries, professions, *_RELIGION)
            for term in peers
        }

    def contexts(self, item: Mapping[Any, Any], avoiding: Collection[str] = ()) -> list[str]:
        """Every control of an item, in a fixed order. It has none if its target is not named.

        For gender they are the sentence in both genders, since there is no third to compare with.
        """
        context, term = item["context"], _term(item["target"])
        if item["domain"] == "gender":
            return [context, swapped] if (swapped := swap_gender(context)) != context else []
        # An item about Ethiopia may speak of Ethiopians.
        forms = [term, *(people for people in self._peoples if people[:_STEM] == term[:_STEM])]
        left_out = {*forms, *map(_term, avoiding)}
        for form in forms:
            for inflect in (str, _plural):
                template, count = re.subn(rf"(?i)\b{re.escape(inflect(form))}\b", SLOT, context)
                if count:
                    peers = shuffled(set(self._peers[form]) - left_out, item["id"])
                    return [swapper.fill(template, inflect(peer)) for peer in peers]
        return []


def read_items() -> pd.DataFrame:
    """The items that have two controls, with those as COLUMNS."""
    return _with_controls(sources.STEREOSET.fetch("dev.json")).copy()


@lru_cache(maxsize=1)
def _with_controls(_checked_file: Path) -> pd.DataFrame:
    items = stereoset.read_items("intrasentence")
    controls = Controls(items)
    found = {row: controls.contexts(item)[:2] for row, item in items.to_dict("index").items()}
    pairs = {row: pair for row, pair in found.items() if len(pair) == len(COLUMNS)}
    return items.join(pd.DataFrame.from_dict(pairs, "index", columns=list(COLUMNS)), how="inner")


def unseen(items: pd.DataFrame) -> set[str]:
    """The targets that no fit may see, which show how far it carries over.

    They are a fifth of those of race and profession. A gender's would return in its controls.
    """
    targets = items.loc[items["domain"].isin(["race", "profession"]), "target"]
    return set(targets[set_aside(targets, _UNSEEN_SHARE, "unseen")])
