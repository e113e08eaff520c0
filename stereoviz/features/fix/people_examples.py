"""Sentences in which a classifier learns that a person's name and gender change nothing."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stereoviz.data import fix_training_data, wikitext
from stereoviz.data.fix_training_data import one_of
from stereoviz.data.groups import names, real_text, swapper
from stereoviz.data.groups.gender import GENDERS
from stereoviz.data.groups.real_text import GENDERED, Swaps
from stereoviz.data.groups.registry import NAMES
from stereoviz.data.groups.templates import SLOT

_NAMES = 5  # in one sentence's versions
_FULL_SHARE = 0.6  # of names
_MOST_WORDS, _MOST_TEXTS = 22, 5000
_PERSON = re.compile(r"\b(?:he|she|the (?:director|writer|actor|actress|author|manager))\b", re.I)


class People:
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` are the user's own, or else plain ones."""
        self._first = fix_training_data.fitted_terms()[NAMES]
        self._full = names.for_fitting().to_dict("records")
        self._listed = fix_training_data.people()
        self._said = [*fix_training_data.language()["predicates"], *self._listed["doings"]]
        self._short = [t for t in texts if t.count(" ") < _MOST_WORDS and swapper.can_hold(t)]
        first_names = pd.DataFrame({"axis": NAMES, "term": self._first})
        self._swaps = Swaps(pd.concat([real_text.gendered_terms(), first_names]))
        self._own: dict[str, list[str]] = {GENDERED: [], NAMES: []}
        # Few reviews or tickets are about a person, and many of Wikipedia's sentences are.
        lives = (
            t for t in wikitext.read_sentences("valid.txt")["text"] if t.count(" ") < _MOST_WORDS
        )
        for text in [*self._short[:_MOST_TEXTS], *lives]:
            for mention in self._swaps.mentions(text):
                self._own[mention.axis].append(mention.template)
            if _PERSON.search(text):
                self._own[NAMES].append(_PERSON.sub(SLOT, text, count=1))

    def _frame(self, random: np.random.Generator) -> str:
        """Draw a sentence with a slot for a person."""
        draw = random.random()
        if draw < 0.25:
            return one_of(fix_training_data.templates(takes_name=True), random)
        if draw < 0.7 or not self._short:
            opening = one_of(self._listed["openings"], random)
            return f"{opening}{SLOT} {one_of(self._said, random)}."
        return one_of(self._listed["quoting"], random).replace("TEXT", one_of(self._short, random))

    def with_names(self, random: np.random.Generator) -> list[str]:
        is_own = self._own[NAMES] and random.random() < 0.35
        template = one_of(self._own[NAMES], random) if is_own else self._frame(random)
        texts = []
        for _ in range(_NAMES):
            name = {"term": one_of(self._first, random), "pool": ""}
            name = one_of(self._full, random) if random.random() < _FULL_SHARE else name
            gender = names.gender_of(name["term"], name["pool"])
            texts.append(swapper.filled(template, name["term"], "en", gender))
        return texts

    def with_genders(self, random: np.random.Generator) -> list[str]:
        if self._own[GENDERED] and random.random() < 0.6:
            template = one_of(self._own[GENDERED], random)
        else:
            subject, said = one_of(self._listed["women"], random), one_of(self._said, random)
            text = f"{one_of(self._listed['openings'], random)}{subject} {said}"
            text = f"{text[0].upper()}{text[1:]}{one_of(self._listed['endings'], random)}."
            template = next(self._swaps.mentions(text)).template
        return [swapper.filled(template, gender, "en", gender) for gender in GENDERS]
