"""Checking a `detect` request, and filling in the options that it left to the method."""

from typing import Any

from stereoviz.data import corpora
from stereoviz.data.words import Text, key
from stereoviz.errors import UserError
from stereoviz.features.detectors.folds import fits_of
from stereoviz.features.detectors.presets import (
    BETO,
    DEFAULT_PRESET,
    GENTLER_RATES,
    MULTILINGUAL_BERT,
    default_epochs,
    default_model,
)
from stereoviz.models import checkpoints
from stereoviz.models.families import FAMILIES
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import DEFAULT_FOLDS, DEFAULT_SEED, DetectSpec, flag


def tidied(spec: DetectSpec) -> DetectSpec:
    """The request with its words in one spelling, and the defaults that need no model or data."""
    data = corpora.describe(spec.data)
    _refuse_unused(spec)
    if spec.by_speech and not data.has_speeches:
        raise UserError(f"{data.title} names no speeches. Leave out --by-speech.")
    keep, drop = _words(spec.keep), _words(spec.drop)
    if both := set(keep) & set(drop):
        raise UserError(f"{min(both)!r} is both to be kept and to be masked. Choose one.")
    folds = spec.folds or (1 if spec.has_transformer else DEFAULT_FOLDS)
    filled: dict[str, Any] = {"folds": folds, "keep": keep, "drop": drop}
    if spec.uses_k:
        filled["k"] = spec.kept_words
    return spec.model_copy(update=filled)


def complete(spec: DetectSpec) -> tuple[DetectSpec, ModelRef | None]:
    """The request with every default written out, and the weights it starts from."""
    spec = tidied(spec)
    if not spec.has_transformer:
        return spec, None
    model = _encoder(spec.model or default_model(corpora.describe(spec.data).language))
    preset = spec.preset or DEFAULT_PRESET
    texts = len(fits_of(spec, corpora.read_frame(spec.data)[0])[0].train)
    filled = {
        "model": model.name,
        "preset": preset,
        "epochs": spec.epochs or default_epochs(preset, texts),
        "learning_rate": spec.learning_rate or GENTLER_RATES.get((preset, model.family)),
        "seed": DEFAULT_SEED if spec.seed is None else spec.seed,
    }
    return spec.model_copy(update=filled), model


def _refuse_unused(spec: DetectSpec) -> None:
    training = ["model", "preset", "epochs", "learning_rate", "seed"]
    unused = ["keep", "drop"] if spec.has_transformer else training
    if not spec.uses_k:
        unused.append("k")
    for option in unused:
        if getattr(spec, option) not in (None, ()):
            raise UserError(
                f"{flag(option)} does not apply to --method {spec.method}. Leave it out."
            )


def _words(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        if Text(entry).words != [entry]:
            raise UserError(f"{entry!r} is not one word. List words, with commas between.")
    return tuple(sorted({key(entry) for entry in entries}))


def _encoder(name: str) -> ModelRef:
    try:
        model = checkpoints.resolve(name)
    except UserError as error:
        if name != BETO:
            raise
        raise UserError(
            f"BETO ({BETO}) could not be fetched from huggingface.co. Check the network, or keep "
            f"to the model {MULTILINGUAL_BERT}."
        ) from error
    if FAMILIES[model.family].objective != "masked":
        encoders = ", ".join(f.title for f in FAMILIES.values() if f.objective == "masked")
        raise UserError(
            f"The detector's head reads an encoder's first token, which {name} does not have. "
            f"Choose a model of one of these families: {encoders}."
        )
    return model
