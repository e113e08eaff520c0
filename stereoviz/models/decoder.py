"""T5 or BART read through its decoder, so that the decoder's heads take part in a game."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stereoviz.models import gates
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel


class ThroughDecoder(GatedModel):
    """A text's pooled state is the decoder's at its first step."""

    def __init__(self, model: GatedModel) -> None:
        vars(self).update(vars(model))  # the same modules, whose gates are already installed
        self.shape = model.shape.with_decoder()

    def pooled(self, sequences: Sequence[Tokens], head_gates: Tensor | None = None) -> Tensor:
        inputs = self.inputs(sequences)
        start = torch.full_like(
            inputs["input_ids"][:, :1], self.module.config.decoder_start_token_id
        )
        settings = gates.Pass([] if head_gates is None else gates.by_row(head_gates, self.shape))
        encoded = self.states(inputs, settings)
        with gates.applying(settings):
            decoded = self.module.get_decoder()(
                input_ids=start,
                encoder_hidden_states=encoded,
                encoder_attention_mask=inputs["attention_mask"],
                use_cache=False,
            )
        return decoded.last_hidden_state[:, 0]

    def pooled_under_each(self, tokens: Tokens, coalitions: np.ndarray) -> Tensor:
        return self.pooled([tokens] * len(coalitions), self.tensor(coalitions))
