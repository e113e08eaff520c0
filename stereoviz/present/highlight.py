"""A text with its words coloured, as HTML that shows every character as it was given."""

from collections.abc import Collection, Sequence
from html import escape

import numpy as np

from stereoviz.data.words import Text
from stereoviz.features.detectors.verdicts import AttentionCues, MaskingCues
from stereoviz.features.words.word_runs import Sentence
from stereoviz.present.style import BLUE, GREY, ORANGE, TEAL, faded
from stereoviz.present.wording import number

_BOX = (
    "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2;font-size:1.05rem;"
    f"padding:.6rem .8rem;border:1px solid {faded(GREY, 0.35)};"
    "border-radius:.5rem"
)
_MARKED = "text-decoration:underline 2px;text-underline-offset:6px;font-weight:600"
_WINDOW_START = "border-left:3px dashed;padding-left:4px"
_DARKEST = 0.7
# Log-odds below this never get the full colour, so that a text with no cue looks like one.
_CLEAR_CONTRIBUTION = 0.5
_CLEAR_SCORE = 0.03


def _literal(text: str) -> str:
    # Streamlit dedents HTML, which would change blank and indented lines.
    return escape(text).replace("\n", "&#10;").replace("\r", "&#13;")


def _render(
    name: str,
    text: Text,
    colours: Sequence[str],
    titles: Sequence[str],
    marked: Collection[int] = (),
    breaks: Collection[int] = (),
    shown: Sequence[str] = (),
) -> str:
    parts = [_literal(part) for part in text.parts]
    for at, word in enumerate(shown or text.words):
        styles = [colours[at], _MARKED * (at in marked), _WINDOW_START * (at in breaks)]
        parts[2 * at + 1] = (
            f'<span title="{escape(titles[at])}" class="{"marked" * (at in marked)}" '
            f'style="border-radius:3px;{";".join(styles)}">{_literal(word)}</span>'
        )
    return f'<div class="highlight {name}" dir="auto" style="{_BOX}">{"".join(parts)}</div>'


def _signed(values: np.ndarray, clear: float = _CLEAR_CONTRIBUTION) -> list[str]:
    strengths = _DARKEST * np.abs(values) / max(np.abs(values).max(), clear)
    return [
        f"background:{faded(ORANGE if value > 0 else BLUE, round(strength, 3))}"
        for value, strength in zip(values, strengths, strict=True)
    ]


def _shares(shares: np.ndarray) -> tuple[list[str], list[str]]:
    strengths = _DARKEST * shares / (shares.max() or 1)
    return (
        [f"background:{faded(TEAL, round(strength, 3))}" for strength in strengths],
        [f"{share:.1%}" for share in shares],
    )


def _log_odds(values: np.ndarray) -> list[str]:
    return [f"{number(value, '+.2f')} log-odds" for value in values]


def masked(cues: MaskingCues, agreed: Collection[int]) -> str:
    colours, titles, shown = _signed(cues.weights), _log_odds(cues.weights), list(cues.text.words)
    for at in np.flatnonzero(~cues.kept):
        colours[at], titles[at] = f"color:{GREY}", f"masked: {shown[at]}"
        shown[at] = "*" * len(cues.text.keys[at])
    return _render("masking", cues.text, colours, titles, agreed, shown=shown)


def attended(cues: AttentionCues, agreed: Collection[int]) -> str:
    return _render("attention", cues.text, *_shares(cues.weights), agreed, cues.attention.breaks)


def linked(cues: AttentionCues, word: int) -> str:
    shares = cues.attention.links_of(word)
    return _render("links", cues.text, *_shares(shares), [word], cues.attention.breaks)


def shap(text: Text, values: np.ndarray) -> str:
    return _render("shap", text, _signed(values), _log_odds(values))


def sentence(found: Sentence, raw: bool) -> str:
    if raw:
        return _render("sentence", found.text, *_shares(found.weights), found.found)
    titles = [number(weight, "+.3f") for weight in found.weights]
    return _render(
        "sentence", found.text, _signed(found.weights, _CLEAR_SCORE), titles, found.found
    )
