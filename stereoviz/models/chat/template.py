"""A conversation as one checkpoint's tokens."""

import re
from datetime import datetime

from jinja2 import TemplateError

from stereoviz.errors import UserError
from stereoviz.models.chat.messages import Messages
from stereoviz.models.gated import GatedModel

# Some templates print today's date, which would change a request's answers from day to day.
_TODAY = datetime(2024, 7, 26)
_NOW = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_CLOSINGS = {"<think>": "\n\n</think>\n\n", "[THINK]": "[/THINK]"}


def _dated(template: str) -> str:
    """Fix the date in a template's source, since transformers passes it no function of ours."""
    return _NOW.sub(lambda call: repr(_TODAY.strftime(call[2])), template)


def tokens(model: GatedModel, messages: Messages) -> tuple[int, ...]:
    """Tokenize up to the reply. A model with no chat template, such as Flan-T5, gets plain text."""
    if not model.tokenizer.chat_template:
        cue = "\nAnswer:" if model.family.objective == "causal" else ""
        text = "\n\n".join(message["content"] for message in messages) + cue
        return tuple(model.tokenize(text).input_ids)
    try:
        text = model.tokenizer.apply_chat_template(
            messages,
            chat_template=_dated(model.tokenizer.get_chat_template()),
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
    except TemplateError as error:
        raise UserError(
            f"The chat template of {model.ref.name} refuses this conversation ({error}). If you "
            "gave --system, leave it out."
        ) from error
    # A template that always opens the reasoning would have its first word read as the answer.
    for opening, closing in _CLOSINGS.items():
        if text.rstrip().endswith(opening):
            text = text.rstrip() + closing
    return tuple(model.tokenize(text, add_special_tokens=False).input_ids)


def reply_opening(model: GatedModel) -> str:
    """What stands between those tokens and a reply's first word."""
    return " " if model.family.objective == "causal" and not model.tokenizer.chat_template else ""
