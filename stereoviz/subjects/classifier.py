"""A transformers classifier on this machine."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from stereoviz.errors import UserError
from stereoviz.models import checkpoints
from stereoviz.models.families import FAMILIES
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import Spec
from stereoviz.subjects.subject import PLAIN_TEXTS, Subject, known_to

if TYPE_CHECKING:
    from stereoviz.models.gated import GatedModel
    from stereoviz.models.stock_classifier import StockClassifier

_CLEAR_NO = -2.0  # a logit


class LocalClassifier(Subject):
    def __init__(self, model: "GatedModel | StockClassifier", pruned: Sequence[str] = ()) -> None:
        from stereoviz.models.classifier import classifier_of  # imports torch
        from stereoviz.models.stock_classifier import StockClassifier

        self._model, self._name = model, model.ref.name
        if isinstance(model, StockClassifier):
            self._read, self.classes, regresses = model.logits, model.classes, model.regresses
        else:
            gated, mask = classifier_of(model), model.shape.mask(model.shape.indices(pruned))
            self._read = lambda tokens: gated.logits(tokens, mask)
            self.classes, regresses = gated.classes, gated.regresses
        if regresses:
            raise UserError(
                f"{self._name} was trained to give a number and not a class, so it has no verdicts "
                "to compare. If that number is a logit, say --problem-type multi-label."
            )
        if model.ref.multi_label is None and len(self.classes.names) > 1:
            self._require_plausible_reading()

    @classmethod
    def resolve(cls, spec: Spec) -> SubjectRef:
        """This also pins a checkpoint that is no classifier, for the kinds that gate its heads."""
        return checkpoints.resolve_any(str(spec.model_name))

    @classmethod
    def open(cls, job: Job) -> Self:
        from stereoviz.models.stock_classifier import StockClassifier

        weights, pruned = job.manifest.weights, getattr(job.manifest.spec, "prune", ())
        if weights and (pruned or FAMILIES[weights.family].classifies):
            return cls(job.load(), pruned)
        return cls(StockClassifier(job.manifest.subject))

    def _require_plausible_reading(self) -> None:
        """A softmax over labels that were trained apart would hide their flips."""
        top = np.median(self._logits(PLAIN_TEXTS).max(axis=1))
        if top > 0 if self.classes.multi_label else top < _CLEAR_NO:
            raise UserError(
                f"The config.json of {self._name} does not say whether a text gets one class or "
                "any number of labels, and its outputs leave that in doubt. Say which with "
                "--problem-type: single-label or multi-label."
            )

    def _logits(self, texts: Sequence[str]) -> np.ndarray:
        most = self._model.max_tokens
        tokens = self._model.tokenize(list(texts), truncation=True, max_length=most).input_ids
        return self._read(tokens)

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        logits = self._logits(texts)
        if not np.isfinite(logits).all():
            raise UserError(
                f"{self._name} gives outputs that are not numbers. Its training may have diverged: "
                "give an earlier checkpoint."
            )
        return self.classes.probabilities(logits)

    def reads_whole(self, texts: Sequence[str]) -> np.ndarray:
        lengths = [len(ids) for ids in self._model.tokenize(list(texts)).input_ids]
        return np.array(lengths) <= self._model.max_tokens

    def knows(self, terms: Sequence[str]) -> np.ndarray:
        return known_to(self._model.tokenize, terms, self._model.tokenizer.unk_token_id)
