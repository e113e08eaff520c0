"""The one model that the dashboard, an audit or a cluster's worker keeps in memory."""

import gc
import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from stereoviz.runs.manifest import Manifest, ModelRef

if TYPE_CHECKING:
    from stereoviz.models.gated import GatedModel

_loading = threading.Lock()


def model(weights: ModelRef, head_source: ModelRef | None) -> "GatedModel":
    with _loading:
        return _load(weights, head_source)


def model_for(manifest: Manifest) -> "GatedModel":
    return model(manifest.model, manifest.head_source)


def release() -> None:
    _load.cache_clear()
    gc.collect()


@lru_cache(maxsize=1)
def _load(weights: ModelRef, head_source: ModelRef | None) -> "GatedModel":
    from stereoviz.models.loading import load_with_heads  # imports torch

    # A model's hooks refer back to it, so only a collection frees the one before.
    release()
    return load_with_heads(weights, head_source)
