"""A classifier whose heads cannot be gated, run as transformers runs it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

from stereoviz.data.classes import Classes
from stereoviz.errors import UserError
from stereoviz.models import devices, memory
from stereoviz.models.batching import Batcher, Tokens
from stereoviz.models.gated import MAX_TOKENS
from stereoviz.models.loading import load_tokenizer, pretrained, require_finite
from stereoviz.models.preflight import regresses
from stereoviz.runs.manifest import SubjectRef

_BATCH_TOKENS = 1024
_UNUSABLE_POSITIONS = 2  # at most, as in RoBERTa's relatives


class StockClassifier:
    def __init__(self, ref: SubjectRef) -> None:
        memory.require_bytes(4 * ref.stack_weights, ref.name)
        module, report = pretrained(transformers.AutoModelForSequenceClassification, ref)
        if missing := report["missing_keys"]:
            raise UserError(
                f"{ref.name} lacks weights of its classifier, such as {min(missing)}. Save the "
                "whole model with save_pretrained()."
            )
        require_finite(module, ref.name)
        self.ref, self.classes = ref, Classes.of(ref)
        self.regresses = regresses(ref, module.config)
        self.tokenizer = load_tokenizer(ref, module)
        self._module = module.eval().to(devices.choose_device())
        positions = getattr(module.config, "max_position_embeddings", 0) - _UNUSABLE_POSITIONS
        self.max_tokens: int = min(positions, MAX_TOKENS) if positions > 0 else MAX_TOKENS

    def tokenize(self, *texts: Any, **options: Any) -> Any:
        return self.tokenizer(*texts, verbose=False, **options)

    @torch.no_grad()
    def logits(self, tokens: Sequence[Tokens]) -> np.ndarray:
        """texts × classes. Texts of one length go together, since families differ in padding."""
        device, lengths = self._module.device, np.array(list(map(len, tokens)))
        # Without a padding id, a decoder's classifier takes one text at a time.
        batched = getattr(self._module.config, "pad_token_id", None) is not None
        batcher = Batcher(_BATCH_TOKENS if batched else 1)
        found = np.empty((len(tokens), len(self.classes.names)), dtype=np.float32)
        for length in set(lengths):
            alike = np.flatnonzero(lengths == length)
            ids = torch.tensor([tokens[at] for at in alike.tolist()], device=device)
            for rows, logits in batcher.map([length] * len(alike), partial(self._forward, ids)):
                found[alike[rows]] = logits
        return found

    def _forward(self, ids: torch.Tensor, rows: np.ndarray) -> np.ndarray:
        output = self._module(input_ids=ids[rows], attention_mask=torch.ones_like(ids[rows]))
        return output.logits.cpu().numpy()
