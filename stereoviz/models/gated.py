"""A loaded model whose heads can be gated."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stereoviz.errors import UserError
from stereoviz.models import distinct, gates, kernels
from stereoviz.models.batching import Batcher, Tokens, attention_mask, pad
from stereoviz.models.devices import batch_tokens
from stereoviz.models.families import FAMILIES
from stereoviz.runs.manifest import ModelRef

MAX_TOKENS = 256
_SMALL_BATCH_TOKENS = 450
_RELATIVE_CONTEXT = 2048  # T5 has no last position


def token_mean(states: Tensor, present: Tensor) -> Tensor:
    return (states * present[:, :, None]).sum(dim=1) / present.sum(dim=1, keepdim=True)


class GatedModel:
    """Gates are batch × heads tensors (one row serves a whole batch), indexed as in `Shape`."""

    def __init__(self, ref: ModelRef, module: Any, tokenizer: Any, missing: set[str]) -> None:
        self.ref = ref
        self.shape = ref.shape
        self.family = FAMILIES[ref.family]
        self.module = module
        self.trunk = module.get_submodule(self.family.trunk)
        self.tokenizer = tokenizer
        self.missing = missing  # parameters that the checkpoint lacked, and so are random
        self.device: torch.device = module.device
        self.batcher = Batcher(batch_tokens(ref, self.device))
        positions = getattr(module.config, "max_position_embeddings", None)
        usable = positions - self.family.position_offset if positions else MAX_TOKENS
        self.max_tokens: int = min(usable, MAX_TOKENS)
        self.context_tokens: int = usable if positions else _RELATIVE_CONTEXT  # of a chat
        self.state_width: int = getattr(module.config, "word_embed_proj_dim", ref.width)
        self.attached: dict[type, Any] = {}  # what is built on it, and worth keeping
        self._tokenizer_lock = threading.Lock()
        embedded = module.config.vocab_size
        self._unembedded = {at for at in tokenizer.added_tokens_decoder if at >= embedded}
        gates.install(module, self.family, self.shape)

    def tokenize(self, *texts: Any, **options: Any) -> Any:
        # A tokenizer keeps its truncation setting between calls, so threads must take turns.
        with self._tokenizer_lock:
            encoded = self.tokenizer(*texts, verbose=False, **options)
        if self._unembedded:
            ids = encoded.input_ids
            self._require_embedded([ids] if isinstance(texts[0], str) else ids)
        return encoded

    def _require_embedded(self, sequences: Sequence[Tokens]) -> None:
        if found := self._unembedded.intersection(chain.from_iterable(sequences)):
            token = self.tokenizer.convert_ids_to_tokens(min(found))
            raise UserError(
                f"A text holds {token!r}, which is in the tokenizer of {self.ref.name} but has no "
                "embedding in the model. Take it out of the text, or give a checkpoint whose "
                "embeddings were resized for it."
            )

    def encode(self, texts: Sequence[str]) -> tuple[list[Tokens], int]:
        """Token ids, and how many texts were cut to `max_tokens`."""
        cut = sum(len(ids) > self.max_tokens for ids in self.tokenize(list(texts)).input_ids)
        encoded = self.tokenize(list(texts), truncation=True, max_length=self.max_tokens)
        return encoded.input_ids, cut

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    @cached_property
    def prefers_bfloat16(self) -> bool:
        """For sampling and fitting, whose noise is far above its rounding. Never for a score."""
        return kernels.is_tuned(self.device, self.ref.width) and kernels.bfloat16_pays()

    @contextmanager
    def precision(self, mixed: bool) -> Iterator[None]:
        """While entered with `mixed`, the linear layers multiply in bfloat16."""
        widens = mixed and self.device.type == "cpu" and kernels.allowed()
        with (
            torch.autocast(self.device.type, torch.bfloat16, enabled=mixed),
            kernels.Float32Attention() if widens else nullcontext(),
        ):
            yield

    def report_attention(self) -> None:
        """Switch to eager attention, which reports weights. For good: a thread may be mid-pass."""
        for part in self.module.modules():  # T5's stacks each have a config of their own
            if hasattr(part, "set_attn_implementation"):
                part.set_attn_implementation("eager")

    def inputs(
        self, sequences: Sequence[Tokens], segments: Sequence[Tokens] = ()
    ) -> dict[str, Tensor]:
        types = {"token_type_ids": pad(segments, 0, self.device)} if any(segments) else {}
        # Padding is masked, so any id serves where a tokenizer has none for it.
        return types | {
            "input_ids": pad(sequences, self.tokenizer.pad_token_id or 0, self.device),
            "attention_mask": attention_mask(sequences, self.device),
        }

    def states(self, inputs: dict[str, Tensor], settings: gates.Pass) -> Tensor:
        """Final states: batch × tokens × width, or batch × width at the pass's positions."""
        with gates.applying(settings):
            states = self.trunk(**inputs, use_cache=False).last_hidden_state
        if settings.positions is None:
            return states
        if self.family.token_wise_from:
            return states[:, 0]
        return gates.at_positions(states, settings.positions)

    def pooled(self, sequences: Sequence[Tokens], head_gates: Tensor | None = None) -> Tensor:
        """One vector a text: the first token's state, the mean for T5, the last for decoders."""
        inputs = self.inputs(sequences)
        layer_gates = [] if head_gates is None else gates.by_row(head_gates, self.shape)
        shared = self.distinct_tokens(sequences, head_gates)
        return self._pool(inputs, inputs["attention_mask"], layer_gates, shared=shared)

    def distinct_tokens(
        self, sequences: Sequence[Tokens], head_gates: Tensor | None
    ) -> distinct.Distinct | None:
        """All but the padding. Under one row of gates, a decoder reads a shared opening once."""
        shares = self.family.objective == "causal" and (head_gates is None or len(head_gates) == 1)
        rows = [0 if shares else row for row in range(len(sequences))]
        return distinct.find(sequences, rows, self.device)

    @torch.no_grad()
    def each(self, sequences: Sequence[Tokens], read: Callable[[np.ndarray], Tensor]) -> np.ndarray:
        """A row for each sequence. `read` gets the positions of one batch at a time."""
        return self.in_batches(sequences, read, self.batcher).float().cpu().numpy()

    def in_batches(
        self,
        sequences: Sequence[Tokens],
        read: Callable[[np.ndarray], Tensor],
        batcher: Batcher | None = None,
    ) -> Tensor:
        """`each` with gradients. By default batches are small, so that a few texts pad little."""
        batcher = batcher or Batcher(_SMALL_BATCH_TOKENS)
        rows, outputs = zip(*batcher.map([len(tokens) for tokens in sequences], read), strict=True)
        return torch.cat(outputs)[torch.tensor(np.argsort(np.concatenate(rows)))]

    def pooled_states(self, sequences: Sequence[Tokens]) -> np.ndarray:
        """Return one vector a text, with every head on."""
        return self.each(sequences, lambda rows: self.pooled([sequences[row] for row in rows]))

    def attending(self, tokens: Tokens, heads: Sequence[int]) -> tuple[Tensor, Tensor]:
        """One text's pooled state, and these heads' attention as heads × from × to.

        The trunk must be set to eager attention.
        """
        output = self.trunk(**self.inputs([tokens]), use_cache=False, output_attentions=True)
        states = output.last_hidden_state
        if self.family.objective == "span":
            pooled = states.mean(dim=1)
        else:
            pooled = states[:, -1 if self.family.objective == "causal" else 0]
        # A shared head attends once at every depth.
        by_use = torch.cat(output.attentions, dim=1)[0].unflatten(0, (self.ref.repeats, -1))
        return pooled, by_use[:, list(heads)].mean(dim=0)

    def pooled_under_each(self, tokens: Tokens, coalitions: np.ndarray) -> Tensor:
        """One text under many coalitions. Those that agree up to a layer share the work below."""
        if self.family.shares_layers:
            return self.pooled([tokens] * len(coalitions), self.tensor(coalitions))
        layer_gates, parents, row_of = self.branches(coalitions)
        inputs = {"input_ids": torch.tensor([tokens], device=self.device)}
        present = torch.ones(len(parents[-1]), len(tokens), dtype=torch.long, device=self.device)
        return self._pool(inputs, present, layer_gates, parents)[row_of]

    def branches(self, coalitions: np.ndarray) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """A pass's gates and parents for one text, and the last layer's row for each coalition."""
        layer_gates, parents = [], []
        row_of = np.zeros(len(coalitions), dtype=np.int64)
        for end in range(self.shape.heads, self.shape.size + 1, self.shape.heads):
            prefixes, first, inverse = np.unique(
                coalitions[:, :end], axis=0, return_index=True, return_inverse=True
            )
            layer_gates.append(self.tensor(prefixes[:, -self.shape.heads :]))
            parents.append(torch.tensor(row_of[first], device=self.device))
            row_of = inverse
        return layer_gates, parents, torch.tensor(row_of, device=self.device)

    def _pool(
        self,
        inputs: dict[str, Tensor],
        present: Tensor,
        layer_gates: Sequence[Tensor],
        parents: Sequence[Tensor] | None = None,
        shared: distinct.Distinct | None = None,
    ) -> Tensor:
        if self.family.objective == "span":
            return token_mean(self.states(inputs, gates.Pass(layer_gates, parents)), present)
        lengths = present.sum(dim=1)
        positions = lengths - 1 if self.family.objective == "causal" else torch.zeros_like(lengths)
        return self.states(inputs, gates.Pass(layer_gates, parents, positions, distinct=shared))
