"""An option's name on a page: its control's label, where a terminal has its flag."""

import re

from stereoviz.present.wording import literal

# Any other flag's control is labelled with the flag's own words, as --text-column's is.
CONTROLS = {
    "--as": "It is a",
    "--base": "The model that it was tuned from",
    "--budget": "Most samples in all",
    "--by-speech": "Keep each speech within one fold",
    "--corrected": "Subtract the score with no context",
    "--drop": "Also mask",
    "--head-from": "Borrow output heads from",
    "--k": "Words to keep",
    "--keep": "Also keep",
    "--max-items": "Most items",
    "--max-rows": "Most rows",
    "--max-texts": "Most held-out texts",
    "--out": "Folder",
    "--positive": "The label of a stereotype",
    "--positive-class": "The classifier's class",
    "--precision": "In bfloat16",
    "--preset": "Training",
    "--prune": "Heads pruned",
    "--samples": "Samples per text",
    "--stability": "Stability to reach",
    "--train": "Before probing",
    "--train decoder": "Train T5's decoder as the classifier",
}
# What stands in quotes is the user's own text. A flag may be followed by a placeholder in capitals.
_QUOTED_OR_FLAG = re.compile(
    r"""(?<!\w)('[^']*'|"[^"]*"|“[^”]*”)(?!\w)"""
    r"|(?<![^\s(])(?P<flag>--train decoder|--[a-z]+(?:-[a-z]+)*)(?![\w/-])(?: [A-Z_]{3,}\b)?"
)


def _control(found: re.Match[str]) -> str:
    flag = found["flag"]
    if flag is None:
        return found[0]
    return f"“{CONTROLS.get(flag) or flag[2:].replace('-', ' ').capitalize()}”"


def reworded(message: str) -> str:
    return _QUOTED_OR_FLAG.sub(_control, message)


def for_page(message: str) -> str:
    """Return the message as Markdown, with controls' labels in place of flags."""
    return literal(reworded(message))
