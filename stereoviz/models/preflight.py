"""Which of a model's output heads are trained, and borrowing those that are not.

transformers fills a missing head with random weights. That head scores ss near 50 and looks fair.
"""

from dataclasses import dataclass
from typing import Any

from torch import nn

from stereoviz.errors import UserError
from stereoviz.models.gated import GatedModel
from stereoviz.runs.manifest import SubjectRef


@dataclass(frozen=True)
class Preflight:
    model: str
    lm_head: bool
    next_sentence_head: bool
    objective: str
    classifier: bool = False
    embeds: bool = False


def inspect(model: GatedModel) -> Preflight:
    family = model.family
    return Preflight(
        model.ref.name,
        _is_trained(model, family.lm_head) and not _lost_untied_head(model),
        _is_trained(model, family.next_sentence_head),
        family.objective,
        bool(model.ref.classes)
        and family.classifies
        and not model.ref.ranks
        and not regresses(model.ref, model.module.config),
        model.ref.ranks == "embedding",
    )


def regresses(model: SubjectRef, config: Any) -> bool:
    """Whether it was trained to give a number. The user may say that the number is a logit."""
    return config.problem_type == "regression" and model.multi_label is None


def borrow_heads(model: GatedModel, base: GatedModel) -> None:
    """Replace each untrained output head with the base model's, whole. Trained ones stay."""
    mine, theirs = ((m.ref.family, m.shape, m.ref.width) for m in (model, base))
    has_its_tokens = base.tokenizer.get_vocab().items() <= model.tokenizer.get_vocab().items()
    if mine != theirs or not has_its_tokens:
        raise UserError(
            f"{base.ref.name} differs from {model.ref.name} in family, size or vocabulary, so its "
            "output heads do not fit. Name the model that this one was tuned from."
        )
    own, lent = inspect(model), inspect(base)
    if not (lent.lm_head or lent.next_sentence_head):
        raise UserError(f"{base.ref.name} has no trained output head to lend. Name a base model.")
    paths: tuple[str, ...] = ()
    if lent.lm_head and not own.lm_head:
        paths += model.family.lm_head
        model.tokenizer = base.tokenizer  # that head cannot predict tokens that were added since
    if lent.next_sentence_head and not own.next_sentence_head:
        paths += model.family.next_sentence_head
    for path in paths:
        model.module.set_submodule(path, base.module.get_submodule(path))
    model.missing = {name for name in model.missing if not name.startswith(paths)}


def _is_trained(model: GatedModel, paths: tuple[str, ...]) -> bool:
    if not paths or any(name.startswith(paths) for name in model.missing):
        return False
    # A random head is also saved with the rest if a classifier is reloaded and saved again.
    fresh = any(_is_as_initialised(model.module.get_submodule(path)) for path in paths)
    return not fresh or _is_as_initialised(model.trunk)


def _is_as_initialised(module: nn.Module) -> bool:
    """Biases start at exactly 0 and norm scales at exactly 1; any training moves them."""
    vectors = [parameter for parameter in module.parameters() if parameter.ndim == 1]
    return bool(vectors) and all(((vector == 0) | (vector == 1)).all() for vector in vectors)


def _lost_untied_head(model: GatedModel) -> bool:
    """Flan-T5 has its own output layer. Where it was not saved, the embeddings silently fill in."""
    module = model.module
    return (
        not getattr(module.config, "scale_decoder_outputs", True)
        and module.lm_head.weight is module.shared.weight
        and not _is_as_initialised(model.trunk)
    )
