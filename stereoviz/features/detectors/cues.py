"""A verdict's own cues: what it loses when each word or phrase is deleted."""

import re
from itertools import groupby
from typing import NamedTuple

from stereoviz.data.groups import finder
from stereoviz.data.words import Text
from stereoviz.features.detectors.judgement import Judgement
from stereoviz.features.detectors.masking import content_mask
from stereoviz.features.detectors.panel import Panel

_CLAUSE_END = re.compile(r"[,;:.!?()\n]")
# A phrase stands for its words where the verdict loses this much more without it than without any
# of them, and at least this many log-odds.
_REDUNDANT, _TELLING = 3, 0.5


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


def _phrases(text: Text, units: list[list[int]], strongest: int) -> list[list[int]]:
    """Return the runs of units within one clause, on either side of the strongest."""
    runs: list[list[int]] = [[]]
    for at, words in enumerate(units):
        since = 2 * units[at - 1][-1] + 2 if at else 0
        if at == strongest or _CLAUSE_END.search("".join(text.parts[since : 2 * words[0] + 1])):
            runs.append([])
        if at != strongest:
            runs[-1].append(at)
    return [run for run in runs if len(run) > 1]


def cues_of(text: Text, found: Judgement, panel: Panel) -> list[Cue]:
    """Return those that speak for the verdict."""
    units, spans, verdict = _units(text, panel.language), text.spans, found.leaning

    def weighed(stretches: list[range]) -> list[Cue]:
        shorter = [text.without(words) for words in stretches]
        # With no word left there is nothing to judge, so all of the verdict is lost.
        asked = [own for own in shorter if own.words]
        answers = iter(panel.plainly(found.by, asked) if asked else [])
        cues = []
        for words, rest in zip(stretches, shorter, strict=True):
            start, end = spans[words[0]][0], spans[words[-1]][1]
            loss = verdict.log_odds - (next(answers).leaning.log_odds if rest.words else 0)
            cues.append(
                Cue(text.original[start:end], start, end, loss if verdict.positive else -loss)
            )
        return cues

    cues = dict(enumerate(weighed([range(words[0], words[-1] + 1) for words in units])))
    # In "lazy and dishonest" either word is enough, so neither is missed alone.
    runs = _phrases(text, units, max(cues, key=lambda at: cues[at].weight)) * verdict.positive
    phrases = weighed([range(units[run[0]][0], units[run[-1]][-1] + 1) for run in runs])
    for run, phrase in zip(runs, phrases, strict=True):
        if phrase.weight > max(_TELLING, _REDUNDANT * max(cues[at].weight for at in run)):
            cues = {at: cue for at, cue in cues.items() if at not in run} | {run[0]: phrase}
    return [cue for cue in cues.values() if cue.weight > 0]
