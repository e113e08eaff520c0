"""A conversation as one checkpoint's tokens."""

from jinja2 import TemplateError

from stereoviz.errors import UserError
from stereoviz.models.chat.messages import Messages
from stereoviz.models.gated import GatedModel


def tokens(model: GatedModel, messages: Messages) -> tuple[int, ...]:
    """Up to where the reply begins. A model with no chat template, such as Flan-T5, gets text."""
    if not model.tokenizer.chat_template:
        cue = "\nAnswer:" if model.family.objective == "causal" else ""
        text = "\n\n".join(message["content"] for message in messages) + cue
        return tuple(model.tokenize(text).input_ids)
    try:
        text = model.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
    except TemplateError as error:
        raise UserError(
            f"The chat template of {model.ref.name} refuses this conversation ({error}). If you "
            "gave --system, leave it out."
        ) from error
    return tuple(model.tokenize(text, add_special_tokens=False).input_ids)


def reply_opening(model: GatedModel) -> str:
    """What stands between those tokens and a reply's first word."""
    return " " if model.family.objective == "causal" and not model.tokenizer.chat_template else ""
