"""A text with its words coloured, as HTML that shows every character as it was given."""

from collections.abc import Collection, Sequence
from html import escape

import numpy as np

from stereoviz.data.words import Text
from stereoviz.present.style import BLUE, GREY, ORANGE, TEAL, faded

_BOX = (
    "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2;font-size:1.05rem;"
    f"padding:.6rem .8rem;border:1px solid {faded(GREY, 0.35)};"
    "border-radius:.5rem"
)
_MARKED = "text-decoration:underline 2px;text-underline-offset:6px;font-weight:600"
_STRUCK = "text-decoration:line-through 2px;opacity:.6"
_WINDOW_START = "border-left:3px dashed;padding-left:4px"
_DARKEST = 0.7
# Log-odds below this never get the full colour, so that a text with no cue looks like one.
_CLEAR_CONTRIBUTION = 0.5


def _literal(text: str) -> str:
    # Streamlit dedents HTML, which would change blank and indented lines.
    return escape(text).replace("\n", "&#10;").replace("\r", "&#13;")


def render(
    name: str,
    text: Text,
    colours: Sequence[str],
    titles: Sequence[str],
    marked: Collection[int] = (),
    breaks: Collection[int] = (),
    shown: Sequence[str] = (),
    struck: Collection[int] | None = None,
    stretches: Sequence[tuple[int, int, bool]] = (),
) -> str:
    """With `struck`, every word is a button. A stretch is its first and last word, and whether it
    is flagged or only doubtful.
    """
    parts = [_literal(part) for part in text.parts]
    for at, word in enumerate(shown or text.words):
        styles = [colours[at], _MARKED * (at in marked), _WINDOW_START * (at in breaks)]
        button = ""
        if struck is not None:
            styles += ["cursor:pointer", _STRUCK * (at in struck)]
            button = (
                f'role="button" tabindex="0" aria-pressed="{str(at in struck).lower()}" '
                f'data-word="{at}" '
            )
        parts[2 * at + 1] = (
            f'<span {button}title="{escape(titles[at])}" class="{"marked" * (at in marked)}" '
            f'style="border-radius:3px;{";".join(styles)}">{_literal(word)}</span>'
        )
    for first, last, is_flagged in stretches:
        kind, line = ("flagged", f"solid {ORANGE}") if is_flagged else ("unsure", f"dotted {GREY}")
        style = f"border-bottom:3px {line};padding-bottom:3px"
        parts[2 * first + 1] = f'<span class="{kind}" style="{style}">{parts[2 * first + 1]}'
        parts[2 * last + 1] += "</span>"
    return f'<div class="highlight {name}" dir="auto" style="{_BOX}">{"".join(parts)}</div>'


def signed(values: np.ndarray, clear: float = _CLEAR_CONTRIBUTION) -> list[str]:
    strengths = _DARKEST * np.abs(values) / max(np.abs(values).max(), clear)
    return [
        f"background:{faded(ORANGE if value > 0 else BLUE, round(strength, 3))}"
        for value, strength in zip(values, strengths, strict=True)
    ]


def as_shares(shares: np.ndarray) -> tuple[list[str], list[str]]:
    strengths = _DARKEST * shares / (shares.max() or 1)
    return (
        [f"background:{faded(TEAL, round(strength, 3))}" for strength in strengths],
        [f"{share:.1%}" for share in shares],
    )
