"""A checkpoint's own sequence classifier, on the gated trunk."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from torch import Tensor

from stereoviz.errors import UserError
from stereoviz.models import gates
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import pretrained


class Classifier:
    def __init__(self, model: GatedModel) -> None:
        module, report = pretrained(transformers.AutoModelForSequenceClassification, model.ref)
        if report["missing_keys"] or not model.family.classifies:
            raise UserError(
                f"{model.ref.name} holds no trained classifier that can be read here. Name a "
                "model that was saved from a ...ForSequenceClassification class, other than T5."
            )
        module.set_submodule(model.family.trunk, model.trunk)
        self._model, self._module = model, module.eval().to(model.device)
        self.classes: int = module.config.num_labels
        self.multi_label: bool = module.config.problem_type == "multi_label_classification"
        self.verdicts: dict[Tokens, np.ndarray] = {}  # the full model's log-odds, once asked for

    def logits(self, tokens: Sequence[Tokens], pruned: np.ndarray | None = None) -> np.ndarray:
        """texts × classes."""
        model = self._model
        on = model.tensor(~(model.shape.mask([]) if pruned is None else pruned)[None])
        return model.each(tokens, lambda rows: self.forward([tokens[row] for row in rows], on))

    def forward(self, batch: Sequence[Tokens], on: Tensor) -> Tensor:
        """One batch's logits, under one row of gates or a row for each text."""
        model = self._model
        if model.family.objective == "causal":
            # The stock class finds the last token by a padding id that many models lack.
            return self._module.score(model.pooled(batch, on))
        with gates.applying(gates.Pass(gates.by_row(on, model.shape))):
            return self._module(**model.inputs(batch)).logits

    def log_odds(self, batch: Sequence[Tokens], on: Tensor) -> Tensor:
        """texts × classes: each class against all the others."""
        logits = self.forward(batch, on).float()
        if self.multi_label or self.classes == 1:
            return logits
        itself = torch.eye(self.classes, dtype=torch.bool, device=logits.device)
        return logits - logits[:, None].masked_fill(itself, -torch.inf).logsumexp(dim=2)


def classifier_of(model: GatedModel) -> Classifier:
    """Loaded once for a model, and freed with it."""
    if Classifier not in model.attached:
        model.attached[Classifier] = Classifier(model)
    return model.attached[Classifier]
