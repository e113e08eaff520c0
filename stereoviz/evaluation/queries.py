"""Questions put to a model, and their answers as log probabilities."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from stereoviz.models import distinct, gates
from stereoviz.models.batching import pad
from stereoviz.models.classifier import classifier_of
from stereoviz.models.gated import GatedModel
from stereoviz.models.ranking import embedder_of


class Prompt(NamedTuple):
    tokens: tuple[int, ...]
    segments: tuple[int, ...] = ()  # given only to ask the next-sentence head
    decoder_tokens: tuple[int, ...] = ()  # T5's, after its start token
    classified: bool = False  # whether it is put to the checkpoint's classifier
    # How many first tokens it shares with an item's other prompts, which a decoder reads once.
    stem: int = 0
    document: str = ""  # its text, if it is embedded by the model's own pooling and prompt

    @property
    def length(self) -> int:
        return len(self.tokens) + len(self.decoder_tokens)


class Query(NamedTuple):
    """Its answer is the summed log probability of each token at its position.

    A masked model is read at one position per prompt. A next-sentence prompt has no reads: its
    answer is the log-odds that the second sentence follows. A classifier's prompt has one read,
    whose token is a class: its answer is that class's log-odds. So has a document's, whose token is
    a query's place: its answer is their similarity.
    """

    prompt: Prompt
    reads: tuple[tuple[int, int], ...] = ()
    against: tuple[tuple[int, int], ...] = ()  # reads that are subtracted


class Cloze(NamedTuple):
    """A prompt, and the positions whose whole predictions are wanted."""

    prompt: Prompt
    positions: tuple[int, ...]


def answer(
    model: GatedModel, rows: Sequence[Sequence[Query]], head_gates: Tensor, mixed: bool = False
) -> Tensor:
    """One batch. The queries of a row share its prompt; their answers come back in order.

    With `mixed`, all but the output heads run in bfloat16.
    """
    prompts = [queries[0].prompt for queries in rows]
    if prompts[0].classified or prompts[0].document:
        with model.precision(mixed):
            if prompts[0].document:
                odds = embedder_of(model).similarities([p.document for p in prompts], head_gates)
            else:
                odds = classifier_of(model).log_odds([p.tokens for p in prompts], head_gates)
        return torch.stack([odds[row, q.reads[0][1]] for row, qs in enumerate(rows) for q in qs])

    inputs = model.inputs([p.tokens for p in prompts], [p.segments for p in prompts])
    layer_gates = gates.by_row(head_gates, model.shape)
    if prompts[0].segments:
        first = torch.zeros(len(rows), dtype=torch.long, device=model.device)
        with model.precision(mixed):
            states = model.states(inputs, gates.skipping(layer_gates, model.family, first))
        logits = _apply(model, model.family.next_sentence_head, states[:, None].float())
        return (logits[:, 0] - logits[:, 1])[[row for row, qs in enumerate(rows) for _ in qs]]

    queries = [(row, query) for row, row_queries in enumerate(rows) for query in row_queries]
    owner, row, sign, position, token = torch.tensor(
        [
            (n, row, sign, *read)
            for n, (row, query) in enumerate(queries)
            for sign, reads in ((1, query.reads), (-1, query.against))
            for read in reads
        ],
        device=model.device,
    ).T
    if model.family.objective == "masked":
        masked = torch.tensor([qs[0].reads[0][0] for qs in rows], device=model.device)
        with model.precision(mixed):
            if _branches(model, prompts, head_gates):
                states = _branched_states(model, prompts[0], head_gates, masked)
            else:
                states = model.states(inputs, gates.skipping(layer_gates, model.family, masked))
        picked = _apply(model, model.family.lm_head, states.float()).log_softmax(-1)[row, token]
    else:
        with model.precision(mixed):
            logits, place = _next_token_logits(model, prompts, inputs, layer_gates, (row, position))
        picked = logits.log_softmax(-1)[place, token]
    return picked.new_zeros(len(queries)).index_add(0, owner, sign * picked)


def predictions(
    model: GatedModel,
    clozes: Sequence[Cloze],
    head_gates: Tensor | None = None,
    mixed: bool = False,
) -> Tensor:
    """Return the log probability of every token, with a row for each position that is read."""
    if head_gates is None:
        head_gates = model.tensor(~model.shape.mask([])[None])
    prompts = [cloze.prompt for cloze in clozes]
    texts, layer_gates = [p.tokens for p in prompts], gates.by_row(head_gates, model.shape)
    reads = [(row, at) for row, cloze in enumerate(clozes) for at in cloze.positions]
    row, position = torch.tensor(reads, device=model.device).T
    inputs = model.inputs(texts)
    if model.family.objective != "masked":
        with model.precision(mixed):
            logits, place = _next_token_logits(model, prompts, inputs, layer_gates, (row, position))
        return logits.log_softmax(-1)[place]
    settings = gates.Pass(layer_gates, distinct=distinct.find(texts, texts, model.device))
    with model.precision(mixed):
        if len(reads) == len(clozes):
            states = model.states(inputs, replace(settings, positions=position))
        else:
            states = model.states(inputs, settings)[row, position]
    return _apply(model, model.family.lm_head, states.float()).log_softmax(-1)


def _branches(model: GatedModel, prompts: Sequence[Prompt], head_gates: Tensor) -> bool:
    """One prompt under many gates: rows that agree up to a layer can share the work below it."""
    is_fixed = len(head_gates) > 1 and not head_gates.requires_grad
    return is_fixed and len(set(prompts)) == 1 and not model.family.shares_layers


def _branched_states(
    model: GatedModel, prompt: Prompt, head_gates: Tensor, masked: Tensor
) -> Tensor:
    layer_gates, parents, row_of = model.branches(head_gates.cpu().numpy())
    inputs = {"input_ids": torch.tensor([prompt.tokens], device=model.device)}
    return model.states(inputs, gates.Pass(layer_gates, parents, masked[: len(parents[-1])]))[
        row_of
    ]


def _next_token_logits(
    model: GatedModel,
    prompts: Sequence[Prompt],
    inputs: dict[str, Tensor],
    layer_gates: Sequence[Tensor],
    reads: tuple[Tensor, Tensor],
) -> tuple[Tensor, Tensor]:
    """Return logits, and their row for each read. Reads of one state share a row."""
    texts, device = [prompt.tokens for prompt in prompts], model.device
    alike: Sequence[Hashable]
    if len(layer_gates[0]) > 1:
        alike = range(len(texts))  # each row has gates of its own
    else:
        alike = texts if model.family.objective == "span" else [None] * len(texts)
    own = predicting = distinct.find(texts, alike, device)
    of_decoder = None
    if model.family.objective == "span":
        start = model.module.config.decoder_start_token_id
        decoded = [(start, *prompt.decoder_tokens) for prompt in prompts]
        inputs = inputs | {"decoder_input_ids": pad(decoded, start, device)}
        of_decoder = predicting = distinct.find(decoded, alike, device)
    place = torch.arange(len(reads[0]), device=device)
    if predicting:
        reads, place = predicting.among(*reads)
    settings = gates.Pass(layer_gates, distinct=own, decoder_distinct=of_decoder, predicting=reads)
    with gates.applying(settings):
        return model.module(**inputs, use_cache=False).logits, place


def _apply(model: GatedModel, paths: tuple[str, ...], states: Tensor) -> Tensor:
    for path in paths:
        states = model.module.get_submodule(path)(states)
    return states
