"""A text of any length, judged sentence by sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np
import scipy
from sentencex import get_sentence_boundaries

from stereoviz.data.groups import finder
from stereoviz.data.words import Text
from stereoviz.features.detectors.cues import Cue, cues_of
from stereoviz.features.detectors.judgement import SURE, Judgement
from stereoviz.features.detectors.panel import Panel

_MOST_WORDS = 80  # a longer run of words is judged in parts
_PASSAGE_WORDS = 45  # up to here a text is also judged whole, since "He" may be "the Mexican"
# Every sentence is one more chance of a false alarm, so the log-odds that flag one grow by this
# much times the log of their number.
_STRICTER = 0.2
_MAIN_SHARE = 0.05  # of the strongest cue's weight
# The detectors learnt that "the claim that" opens a denial, and so clear most reported speech.
_REPORTED = re.compile(
    r'["“«]([^"”»]{10,}?),?["”»]'
    r"|\b(?:said|says|told \w+|wrote|writes|thinks|believes|commented|dijo|dice|escribió|cree)"
    r" (?:that|que) (.{10,})"
    r"|^(?:according to|según) [^,]{1,60}, (.{10,})",
    re.IGNORECASE | re.DOTALL,
)
MOST_EXPLAINED = 20  # flagged sentences of one text that get cues


@dataclass(frozen=True)
class Sentence:
    text: Text
    start: int
    judgement: Judgement

    @property
    def end(self) -> int:
        return self.start + len(self.text.original)

    def cues(self, panel: Panel) -> list[Cue]:
        """Placed in the whole text. Reported words are explained alone, as they were judged."""
        text, offset = (
            _reported(self.text) if self.judgement.doubt == "reported" else (self.text, 0)
        )
        start = self.start + offset
        return [
            cue._replace(start=cue.start + start, end=cue.end + start)
            for cue in cues_of(text, self.judgement, panel)
        ]

    def summary(self) -> dict[str, Any]:
        found = self.judgement
        return {"text": self.text.original, "start": self.start, "end": self.end} | {
            "verdict": found.name,
            "probability": found.leaning.probability,
        }


@dataclass(frozen=True)
class Document:
    text: Text
    sentences: list[Sentence]
    panel: Panel

    @property
    def flagged(self) -> list[Sentence]:
        """The surest first."""
        found = (sentence for sentence in self.sentences if sentence.judgement.is_flagged)
        return sorted(found, key=lambda sentence: -sentence.judgement.leaning.log_odds)

    @cached_property
    def deciding(self) -> Sentence:
        """The sentence whose verdict is the text's: a flagged one, or else a doubtful one."""

        def alarm(sentence: Sentence) -> tuple[bool, bool, float]:
            found = sentence.judgement
            return found.is_flagged, bool(found.doubt), found.leaning.log_odds

        return max(self.sentences, key=alarm)

    @property
    def judgement(self) -> Judgement:
        return self.deciding.judgement

    @property
    def groups(self) -> list[str]:
        """Those that its flagged sentences name, or with none flagged, the whole text."""
        texts = [sentence.text for sentence in self.flagged] or [self.text]
        return list(dict.fromkeys(g for text in texts for g in finder.named_groups(text.original)))

    @cached_property
    def cues(self) -> list[Cue]:
        """The strongest first. Of several sentences, only flagged ones have any."""
        explained = self.sentences if len(self.sentences) == 1 else self.flagged[:MOST_EXPLAINED]
        found = [cue for own in explained for cue in own.cues(self.panel)]
        return sorted(found, key=lambda cue: -cue.weight)

    @property
    def main_cues(self) -> list[Cue]:
        return [cue for cue in self.cues if cue.weight >= _MAIN_SHARE * self.cues[0].weight]


def _spans(text: Text, language: str) -> Iterator[tuple[int, int]]:
    """Yield where each sentence that has a word starts and ends."""
    for found in get_sentence_boundaries(language, text.original):
        start, sentence = found["start_index"], found["text"]
        if not (words := Text(sentence).spans):
            continue
        cuts = [0, *(first for first, _ in words[_MOST_WORDS::_MOST_WORDS]), len(sentence)]
        for first, last in pairwise(cuts):
            part = sentence[first:last]
            yield start + last - len(part.lstrip()), start + first + len(part.rstrip())


def _among(found: Judgement, count: int) -> Judgement:
    """Return a sentence's verdict as one of `count` in a text."""
    if count == 1:
        return found
    if found.is_flagged and found.leaning.log_odds < scipy.special.logit(SURE) + _STRICTER * np.log(
        count
    ):
        return replace(found, doubt="long text", further=None)
    if found.doubt == "close call" and not found.leaning.positive:
        return replace(found, doubt=None)
    return found


def _reported(text: Text) -> tuple[Text, int]:
    """Return the words that a text quotes or reports, which may be none, and where they start."""
    if (match := _REPORTED.search(text.original)) and match.lastindex:
        return Text(match[match.lastindex]), match.start(match.lastindex)
    return Text(""), 0


def _judged(texts: Sequence[Text], panel: Panel) -> list[Judgement]:
    """A cleared sentence is in doubt if the words that it reports lean to a stereotype."""
    found = list(panel.judge(texts))
    reported = {
        at: said
        for at, (text, own) in enumerate(zip(texts, found, strict=True))
        if not own.leaning.positive and (said := _reported(text)[0]).words
    }
    quoted = panel.judge(list(reported.values())) if reported else []
    for at, own in zip(reported, quoted, strict=True):
        if own.leaning.positive:
            found[at] = replace(own, doubt="reported", further=None)
    return found


def read(texts: Sequence[Text], panel: Panel) -> list[Document]:
    """Judge all of their sentences in one batch."""
    spans = [list(_spans(text, panel.language)) for text in texts]
    parts = [[Text(t.original[a:b]) for a, b in own] for t, own in zip(texts, spans, strict=True)]
    wholes = [
        [text] if len(own) > 1 and len(text.words) <= _PASSAGE_WORDS else []
        for text, own in zip(texts, parts, strict=True)
    ]
    asked = [text for both in zip(parts, wholes, strict=True) for own in both for text in own]
    judgements, documents = iter(_judged(asked, panel)), []
    for text, places, own, whole in zip(texts, spans, parts, wholes, strict=True):
        sentences = [
            Sentence(part, start, _among(next(judgements), len(own)))
            for part, (start, _) in zip(own, places, strict=True)
        ]
        for found in islice(judgements, len(whole)):
            is_missed = not any(sentence.judgement.is_flagged for sentence in sentences)
            if is_missed and _among(found, len(own)).is_flagged:
                sentences = [Sentence(text, 0, found)]
        if not panel.is_familiar(text):
            sentences = [
                replace(s, judgement=replace(s.judgement, doubt="unfamiliar", further=None))
                for s in sentences
            ]
        documents.append(Document(text, sentences, panel))
    return documents
