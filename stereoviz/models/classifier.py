"""A checkpoint's own sequence classifier, on the gated trunk."""

from collections.abc import Sequence

import numpy as np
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

    def logits(self, tokens: Sequence[Tokens], pruned: np.ndarray | None = None) -> np.ndarray:
        """texts × classes."""
        model = self._model
        on = model.tensor(~(model.shape.mask([]) if pruned is None else pruned)[None])

        def read(rows: np.ndarray) -> Tensor:
            batch = [tokens[row] for row in rows]
            if model.family.objective == "causal":
                # The stock class finds the last token by a padding id that many models lack.
                return self._module.score(model.pooled(batch, on))
            with gates.applying(gates.Pass(gates.by_row(on, model.shape))):
                return self._module(**model.inputs(batch)).logits

        return model.each(tokens, read)
