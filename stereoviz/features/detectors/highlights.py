"""One text's cues as coloured words."""

from collections.abc import Collection

import numpy as np

from stereoviz.data.words import Text
from stereoviz.features.detectors.documents import Document
from stereoviz.features.detectors.verdicts import AttentionCues, MaskingCues
from stereoviz.present.highlight import as_shares, render, signed
from stereoviz.present.style import GREY
from stereoviz.present.wording import number

_CLEAR_CUE = 1.5  # so that a text with no strong cue never gets the full colour


def _log_odds(values: np.ndarray) -> list[str]:
    return [f"{number(value, '+.2f')} log-odds" for value in values]


def cues(document: Document, struck: Collection[int]) -> str:
    """The verdict's own cues, and of several sentences, those that are flagged or in doubt."""
    text, weights = document.text, np.zeros(len(document.text.words))
    starts = [start for start, _ in text.spans]
    for cue in document.cues:
        weights[slice(*np.searchsorted(starts, [cue.start, cue.end]))] = cue.weight
    stretches = []
    for sentence in document.sentences if len(document.sentences) > 1 else ():
        found = sentence.judgement
        if found.leaning.positive and found.doubt != "unfamiliar":
            first, stop = np.searchsorted(starts, [sentence.start, sentence.end])
            stretches.append((int(first), int(stop) - 1, found.is_flagged))
    towards = 1 if document.judgement.leaning.positive else -1
    titles = [
        title if weight else "" for title, weight in zip(_log_odds(weights), weights, strict=True)
    ]
    # By their roots, since the group's name would outshine what is said of it.
    colours = signed(towards * np.sqrt(weights), _CLEAR_CUE)
    return render("cues", text, colours, titles, struck=struck, stretches=stretches)


def masked(cues: MaskingCues, agreed: Collection[int]) -> str:
    colours, titles, shown = signed(cues.weights), _log_odds(cues.weights), list(cues.text.words)
    for at in np.flatnonzero(~cues.kept):
        colours[at], titles[at] = f"color:{GREY}", f"masked: {shown[at]}"
        shown[at] = "*" * len(cues.text.keys[at])
    return render("masking", cues.text, colours, titles, agreed, shown=shown)


def attended(cues: AttentionCues, agreed: Collection[int]) -> str:
    return render("attention", cues.text, *as_shares(cues.weights), agreed, cues.attention.breaks)


def linked(cues: AttentionCues, word: int) -> str:
    shares = cues.attention.links_of(word)
    return render("links", cues.text, *as_shares(shares), [word], cues.attention.breaks)


def shap(text: Text, values: np.ndarray) -> str:
    return render("shap", text, signed(values), _log_odds(values))
