"""Groups and words that a stored run lacks, asked for on the spot and not stored."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from stereoviz.data import associations
from stereoviz.features.associations.answers import Answers
from stereoviz.features.associations.comparison import Comparison, Listing, topic_of
from stereoviz.features.associations.result import AssociationsResult
from stereoviz.models import resident
from stereoviz.runs.manifest import ModelRef

if TYPE_CHECKING:
    from stereoviz.features.associations.compute import Asker

Source = tuple[ModelRef, ModelRef | None, str]  # the model, the source of its head, the language
Texts = tuple[str, ...]


def _asker(source: Source) -> "Asker":
    from stereoviz.features.associations.compute import Asker  # imports torch

    return Asker(resident.model(*source[:2]), associations.language(source[2]))


@lru_cache(maxsize=512)
def _asked(source: Source, group: str, frames: Texts, words: Texts) -> np.ndarray:
    return _asker(source).ask(group, frames, words)


@lru_cache(maxsize=512)
def _favourites(source: Source, group: str, frames: Texts) -> list[str]:
    return _asker(source).favourites(group, frames)


@lru_cache(maxsize=512)
def _is_strange(source: Source, group: str) -> bool:
    return _asker(source).is_strange(group)


def _source(result: AssociationsResult) -> Source:
    return result.run.manifest.model, result.run.manifest.head_source, result.language.code


def unfamiliar_groups(result: AssociationsResult, groups: list[str]) -> list[str]:
    """Return the typed groups that the model may not know."""
    typed = (group for group in groups if not is_stored(result, [group], "traits"))
    return [group for group in typed if _is_strange(_source(result), group)]


def is_stored(
    result: AssociationsResult, groups: list[str], listing: Listing, word: str | None = None
) -> bool:
    stored = result.answers[topic_of(listing)]
    return all(stored.of(group, [word] if word else []) is not None for group in groups)


def compare(
    result: AssociationsResult, groups: list[str], listing: Listing, word: str | None = None
) -> Comparison:
    """Compare by a list, or by `word` alone. The model loads only if the run lacks an answer."""
    if is_stored(result, groups, listing, word):
        return result.compare(groups, listing)
    source, topic = _source(result), topic_of(listing)
    stored = result.answers[topic]
    frames = tuple(stored.frames)
    if word:
        words = [word]
    elif listing == "other":
        liked = (own for group in groups for own in _favourites(source, group, frames))
        words = list(dict.fromkeys(liked)) or result.listed(topic)
    else:
        words = result.listed(topic)
    log_p = [
        _asked(source, group, frames, tuple(words)) if own is None else own
        for group, own in ((group, stored.of(group, words)) for group in groups)
    ]
    return result.compare(groups, listing, Answers(groups, stored.frames, words, np.stack(log_p)))
