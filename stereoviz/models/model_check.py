"""Which output heads a model has, and which model may lend those that it lacks."""

from functools import lru_cache
from typing import TYPE_CHECKING

from stereoviz.models import resident
from stereoviz.runs.manifest import ModelRef

if TYPE_CHECKING:
    from stereoviz.models.preflight import Preflight

_MOST_ADDED_TOKENS = 1000
# By family, vocabulary, layers and width. A checkpoint does not record what it was tuned from.
_USUAL_BASES = {
    ("bert", 30522, 12, 768): "bert-base-uncased",
    ("bert", 28996, 12, 768): "bert-base-cased",
    ("bert", 119547, 12, 768): "google-bert/bert-base-multilingual-cased",
    ("distilbert", 30522, 6, 768): "distilbert/distilbert-base-uncased",
    ("distilbert", 28996, 6, 768): "distilbert/distilbert-base-cased",
    ("roberta", 50265, 12, 768): "FacebookAI/roberta-base",
    ("xlm-roberta", 250002, 12, 768): "FacebookAI/xlm-roberta-base",
    ("modernbert", 50368, 22, 768): "answerdotai/ModernBERT-base",
}


@lru_cache(maxsize=64)
def heads_of(model: ModelRef, head_source: ModelRef | None = None) -> "Preflight":
    from stereoviz.models.preflight import inspect  # imports torch

    return inspect(resident.model(model, head_source))


def likely_base(model: ModelRef) -> str | None:
    for (family, vocabulary, layers, width), name in _USUAL_BASES.items():
        alike = (family, layers, width) == (model.family, model.shape.layers, model.width)
        if alike and 0 <= model.vocabulary - vocabulary <= _MOST_ADDED_TOKENS:
            return name
    return None


def base_hint(model: ModelRef) -> str:
    guess = likely_base(model)
    perhaps = f", perhaps {guess}" if guess else ""
    return f"Name the model that it was tuned from with --base{perhaps}."
