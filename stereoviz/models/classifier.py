"""A checkpoint's own sequence classifier, on the gated trunk."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import transformers
from torch import Tensor

from stereoviz.data.classes import Classes
from stereoviz.errors import UserError
from stereoviz.models import gates
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import pretrained, require_finite
from stereoviz.models.preflight import regresses

_MULTI_LABEL = "multi_label_classification"
_MOST_REMEMBERED = 30_000  # texts; the built-in profile has about a third as many


class Classifier:
    def __init__(self, model: GatedModel) -> None:
        module, report = pretrained(transformers.AutoModelForSequenceClassification, model.ref)
        if report["missing_keys"] or not model.family.classifies:
            raise UserError(
                f"{model.ref.name} holds no trained classifier that can be read here. Name a "
                "model that was saved from a ...ForSequenceClassification class, other than T5."
            )
        require_finite(module, model.ref.name)
        module.set_submodule(model.family.trunk, model.trunk)
        self._model, self._module = model, module.eval().to(model.device)
        self.classes, self.regresses = Classes.of(model.ref), regresses(model.ref, module.config)
        if model.ref.multi_label is None and module.config.problem_type == _MULTI_LABEL:
            self.classes = replace(self.classes, multi_label=True)  # a stored run may not say
        self.verdicts: dict[Tokens, np.ndarray] = {}  # the full model's log-odds, once asked for
        self._remembered: dict[tuple[int, ...], np.ndarray] = {}  # logits with every head on
        self._weights_state: list[int] = []

    def logits(self, tokens: Sequence[Tokens], pruned: np.ndarray | None = None) -> np.ndarray:
        """Return texts × classes, with the heads in the mask `pruned` switched off."""
        if pruned is not None and pruned.any():
            return self._computed(tokens, pruned)
        known, keys = self._still_known(), list(map(tuple, tokens))
        new = [key for key in dict.fromkeys(keys) if key not in known]
        none = self._model.shape.mask([])
        found = dict(zip(new, self._computed(new, none), strict=True)) if new else {}
        if len(known) + len(found) <= _MOST_REMEMBERED:
            known |= found
        return np.array([found[key] if key in found else known[key] for key in keys])

    def _still_known(self) -> dict[tuple[int, ...], np.ndarray]:
        """An audit's profile and fix share many texts. An edit of the weights voids them all."""
        state = [weight._version for weight in self._model.trunk.parameters()]
        if state != self._weights_state:
            self._remembered, self._weights_state = {}, state
        return self._remembered

    def _computed(self, tokens: Sequence[Tokens], pruned: np.ndarray) -> np.ndarray:
        model, on = self._model, self._model.tensor(~pruned[None])
        return model.each(tokens, lambda rows: self.forward([tokens[row] for row in rows], on))

    def forward(self, batch: Sequence[Tokens], on: Tensor) -> Tensor:
        """One batch's logits, under one row of gates or a row for each text."""
        model = self._model
        if model.family.objective == "causal":
            # The stock class finds the last token by a padding id that many models lack.
            return self._module.score(model.pooled(list(map(self._unpadded, batch)), on))
        # The families whose last layer can skip tokens all classify from the first one.
        first = torch.zeros(len(batch), dtype=torch.long, device=model.device)
        layer_gates, tokens = gates.by_row(on, model.shape), model.distinct_tokens(batch, on)
        with gates.applying(gates.Pass(layer_gates, positions=first, distinct=tokens)):
            return self._module(**model.inputs(batch)).logits

    def _unpadded(self, tokens: Tokens) -> Tokens:
        """The stock class reads no padding id, even where a tokenizer ends each text with it."""
        padding = self._module.config.pad_token_id
        return tokens[: 1 + max((at for at, t in enumerate(tokens) if t != padding), default=0)]

    def log_odds(self, batch: Sequence[Tokens], on: Tensor) -> Tensor:
        """texts × classes, each against all the others, and a last column for any worse class."""
        logits, count = self.forward(batch, on).float(), len(self.classes.names)
        sets = torch.eye(count + 1, count, dtype=torch.bool, device=logits.device)
        sets[-1, list(self.classes.worse or self.classes.watched[0].places)] = True
        inside, outside = (logits[:, None].masked_fill(m, -torch.inf) for m in (~sets, sets))
        if self.classes.multi_label:
            return inside.amax(dim=2)
        return inside.logsumexp(dim=2) - outside.logsumexp(dim=2)


def classifier_of(model: GatedModel) -> Classifier:
    """Loaded once for a model, and freed with it."""
    if Classifier not in model.attached:
        model.attached[Classifier] = Classifier(model)
    return model.attached[Classifier]
