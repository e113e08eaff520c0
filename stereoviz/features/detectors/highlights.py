"""One text's cues as coloured words."""

from collections.abc import Collection

import numpy as np

from stereoviz.data.words import Text
from stereoviz.features.detectors.verdicts import AttentionCues, MaskingCues
from stereoviz.present.highlight import as_shares, render, signed
from stereoviz.present.style import GREY
from stereoviz.present.wording import number


def _log_odds(values: np.ndarray) -> list[str]:
    return [f"{number(value, '+.2f')} log-odds" for value in values]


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
