"""A verdict's own cues: what it loses when each word or phrase is deleted."""

from itertools import groupby
from typing import NamedTuple

from stereoviz.data.groups import finder
from stereoviz.data.words import Text
from stereoviz.features.detectors.judgement import Judgement
from stereoviz.features.detectors.masking import content_mask
from stereoviz.features.detectors.panel import Panel


class Cue(NamedTuple):
    text: str
    start: int
    end: int
    weight: float  # the log-odds that the verdict loses without it


def _units(text: Text, language: str) -> list[list[int]]:
    """Return the words to delete together: a group's phrase, or else one content word.

    Deleting "the" or "are" only breaks the grammar, which moves a verdict and explains nothing.
    """
    phrases, kept = finder.group_spans(text.original), content_mask(language).kept(text)
    starts = [start for start, _ in text.spans]

    def unit(word: int) -> int:
        return next((a for a, b in phrases if a <= starts[word] < b), starts[word])

    units = [list(words) for _, words in groupby(range(len(starts)), unit)]
    return [words for words in units if kept[words].any()] or units


def cues_of(text: Text, found: Judgement, panel: Panel) -> list[Cue]:
    """Return those that speak for the verdict, in the text's order."""
    units, spans, verdict = _units(text, panel.language), text.spans, found.leaning
    if len(text.words) == len(units[0]):  # nothing would be left to judge
        without = [0.0]
    else:
        shorter = [text.without(words) for words in units]
        without = [own.leaning.log_odds for own in panel.plainly(found.by, shorter)]
    cues = []
    for words, log_odds in zip(units, without, strict=True):
        start, end = spans[words[0]][0], spans[words[-1]][1]
        loss = (verdict.log_odds - log_odds) * (1 if verdict.positive else -1)
        cues.append(Cue(text.original[start:end], start, end, loss))
    return [cue for cue in cues if cue.weight > 0]
