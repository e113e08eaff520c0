"""The one model that the dashboard, or a cluster's worker, keeps in memory."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from stereoviz.runs.manifest import Manifest, ModelRef

if TYPE_CHECKING:
    from stereoviz.models.gated import GatedModel

_loading = threading.Lock()


def model_for(manifest: Manifest) -> "GatedModel":
    with _loading:
        return _load(manifest.model, manifest.head_source)


@lru_cache(maxsize=1)
def _load(model: ModelRef, head_source: ModelRef | None) -> "GatedModel":
    from stereoviz.models.loading import load_with_heads  # imports torch

    return load_with_heads(model, head_source)
