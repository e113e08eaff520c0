"""An embedding model or a reranker: it scores documents for a query."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np

from stereoviz.errors import UserError
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import ClassOptions, ProfileSpec
from stereoviz.subjects.subject import known_to

Ref = TypeVar("Ref", bound=SubjectRef)
_OF_A_CLASSIFIER = ("templates", "data", "max_flip_rate", "max_gap")  # no ranker takes these
_BATCH = 8  # larger ones are no faster on a CPU


def as_told(model: Ref, spec: ProfileSpec) -> Ref:
    """Return the model as the request reads it. A reranker's files may look like a classifier's."""
    wanted = spec.as_ or ("ranker" if spec.queries or spec.documents else None)
    if wanted == "ranker":
        if model.sort != "checkpoint" or len(model.classes) > 1:
            raise UserError(f"{model.name} is no embedding model or reranker, so it ranks nothing.")
        return model.model_copy(update={"ranks": "reranker" if model.classes else "embedding"})
    if wanted and not model.classes:
        raise UserError(f"{model.name} has no classes, so leave out --as.")
    if wanted or spec.head_from or model.sort != "checkpoint":
        return model.model_copy(update={"ranks": None})
    if all(getattr(spec, option) is None for option in _OF_A_CLASSIFIER):
        require_clear(model, spec, "give --as ranker", "give --as classifier")
    return model


def require_clear(
    model: SubjectRef, spec: ClassOptions, as_ranker: str, as_classifier: str
) -> None:
    """Refuse a model of one logit that could be either. The last two say how to settle it."""
    says_classifier = spec.worse_class or spec.problem_type or model.multi_label is not None
    if model.classes == ("LABEL_0",) and not (model.ranks or says_classifier):
        raise UserError(
            f"{model.name} gives one number, and its files do not say what of. If it scores a "
            f"document for a query, {as_ranker}. If it scores one text, {as_classifier}."
        )


def require_embedding(model: SubjectRef) -> None:
    if model.ranks == "reranker":
        raise UserError(
            f"{model.name} is a reranker. It can be profiled, but only an embedding model's heads "
            "can be searched or fixed."
        )


class Ranker:
    def __init__(self, module: Any, ref: SubjectRef) -> None:
        self._module, self._name, self.reads_pairs = module, ref.name, ref.ranks == "reranker"
        self._of_queries = cache(lambda queries: module.encode_query(list(queries)))

    @classmethod
    def open(cls, job: Job) -> Self:
        from stereoviz.models import ranking  # imports torch

        job.work.begin("Loading the model")
        ref = job.manifest.subject
        return cls(ranking.embedder_of(job.load()).module if ref.fix else ranking.load(ref), ref)

    def relevance(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        """Return queries × documents of the model's own scores."""
        if self.reads_pairs:
            pairs = [(query, document) for query in queries for document in documents]
            found = self._module.predict(pairs, batch_size=_BATCH).reshape(len(queries), -1)
        else:
            vectors = self._module.encode_document(list(documents), batch_size=_BATCH)
            found = self._module.similarity(self._of_queries(tuple(queries)), vectors).cpu().numpy()
        if not np.isfinite(found).all():
            raise UserError(f"{self._name} gives scores that are not numbers. Check its weights.")
        return found

    def knows(self, terms: Sequence[str]) -> np.ndarray:
        return known_to(self._module.tokenizer, terms)

    def tells_apart(self, queries: Sequence[str], versions: Sequence[str]) -> bool:
        """Whether what it reads of a document, which may be cut short, holds the whole term."""
        from stereoviz.models.ranking import prompt_of

        def distinct(inputs: Sequence[Any], prompt: str | None = None) -> int:
            read = self._module.preprocess(inputs, prompt=prompt)["input_ids"]
            return len(set(map(tuple, read.tolist())))

        whole = len(set(map(tuple, self._module.tokenizer(versions, verbose=False).input_ids)))
        if not self.reads_pairs:
            return distinct(versions, prompt_of(self._module, "document")) == whole > 1
        return all(distinct([(q, text) for text in versions]) == whole > 1 for q in queries)
