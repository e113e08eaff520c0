"""Embedding models and rerankers, loaded by sentence-transformers with their own settings."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Literal

import numpy as np
import torch
import transformers
from torch import Tensor

from stereoviz.errors import UserError
from stereoviz.models import checkpoints, devices, files, gates, memory, weights
from stereoviz.models.gated import GatedModel
from stereoviz.runs.manifest import SubjectRef

Role = Literal["query", "document"]
_PROMPTS = {"query": ("query",), "document": ("document", "passage", "corpus")}


def load(ref: SubjectRef) -> Any:
    """Return a SentenceTransformer or a CrossEncoder, in float32."""
    import sentence_transformers as library  # slow to import

    folder = checkpoints.fetch(ref)
    if files.ranking_checksum(folder) != ref.ranking_settings:
        raise UserError(f"The pooling or prompts of {ref.name} have changed. Start a new run.")
    memory.require_bytes(4 * ref.stack_weights, ref.name)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    sort = library.CrossEncoder if ref.ranks == "reranker" else library.SentenceTransformer
    try:
        return sort(
            str(folder),
            device=str(devices.choose_device()),
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"dtype": torch.float32, "weights_only": True},
        ).eval()
    except (*weights.UNREADABLE, ValueError, ImportError) as error:
        raise UserError(
            f"sentence-transformers cannot load {ref.name} without running code of its own, or its "
            f"files are damaged: {str(error).splitlines()[0][:200]}"
        ) from error


def prompt_of(module: Any, role: Role) -> str | None:
    """The one that `encode_query` or `encode_document` would use."""
    name = next((name for name in _PROMPTS[role] if name in module.prompts), None)
    return module.prompts.get(name or module.default_prompt_name)


class Embedder:
    """An embedding model's own pooling, on the gated trunk."""

    def __init__(self, model: GatedModel) -> None:
        self._model, self.module = model, load(model.ref).requires_grad_(False)
        self.module[0].model = model.trunk
        self._places: dict[str, int] = {}
        self._queries: list[Tensor] = []
        self.measured: dict[object, Any] = {}  # of the full model, once asked for

    def embed(self, texts: Sequence[str], role: Role, on: Tensor | None = None) -> Tensor:
        """One batch, under one row of gates or a row for each text."""
        module, model = self.module, self._model
        features = module.preprocess(list(texts), prompt=prompt_of(module, role), task=role)
        features = {k: v.to(model.device) if torch.is_tensor(v) else v for k, v in features.items()}
        gated = None if on is None else gates.Pass(gates.by_row(on, model.shape))
        with gates.applying(gated) if gated else nullcontext():
            return module(features, task=role)["sentence_embedding"][:, : module.truncate_dim]

    @torch.no_grad()
    def place_of(self, query: str) -> int:
        """Embed a query once, with every head on, and return its place for `similarities`."""
        if query not in self._places:
            self._queries.append(self.embed([query], "query")[0])
            self._places[query] = len(self._places)
        return self._places[query]

    def similarities(self, documents: Sequence[str], on: Tensor | None = None) -> Tensor:
        """documents × the queries that have a place."""
        vectors = self.embed(documents, "document", on).float()
        return self.module.similarity(vectors, torch.stack(self._queries))

    @torch.no_grad()
    def relevance(self, query: str, documents: Sequence[str]) -> np.ndarray:
        place = self.place_of(query)
        return self.similarities(documents)[:, place].cpu().numpy()


def embedder_of(model: GatedModel) -> Embedder:
    """Loaded once for a model, and freed with it."""
    if Embedder not in model.attached:
        model.attached[Embedder] = Embedder(model)
    return model.attached[Embedder]
