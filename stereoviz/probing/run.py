"""The `probe` and `ablate` runs, from texts to stored arrays."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data.splits import whole_pairs
from stereoviz.models.batching import Tokens
from stereoviz.models.decoder import ThroughDecoder
from stereoviz.models.gated import GatedModel
from stereoviz.probing import budget
from stereoviz.probing.ablation import ablate, decoder_turns, removal_turns
from stereoviz.probing.head_game import Board
from stereoviz.probing.probe import Probe, baseline_predictions, fit_probe
from stereoviz.probing.sampling import sample
from stereoviz.probing.tuning import tune
from stereoviz.runs.executors import InProcess
from stereoviz.runs.files import Arrays
from stereoviz.runs.head_values import METRICS, HeadValues
from stereoviz.runs.probes import finished_probe
from stereoviz.runs.specs import AblateSpec, ProbeSpec
from stereoviz.runs.workspace import Workspace


def run_probe(
    spec: ProbeSpec, model: GatedModel, corpus: pd.DataFrame, work: Workspace
) -> tuple[Arrays, dict[str, Any]]:
    if spec.train == "decoder":
        model = ThroughDecoder(model)
    if spec.train:
        # Only this process will have the trained weights.
        work.executor = InProcess(model, work.executor.shard_tokens)
    used = corpus[corpus["split"] != "reserved"]
    tokens, cut_texts = model.encode(used["text"].tolist())
    labels, pairs = used["label"].to_numpy(), used["pair"].to_numpy()
    held_out = np.flatnonzero(used["split"] == "test")
    played = held_out[whole_pairs(pairs[held_out], spec.max_texts)]
    all_lengths = np.array([len(row) for row in tokens])
    lengths = all_lengths[played]

    passes = budget.most_passes(spec, len(played), model.shape.size)
    train = np.flatnonzero(used["split"] == "train")
    tuning_cost = all_lengths[train].sum() * budget.tuning_passes(spec)
    work.expect(tuning_cost + all_lengths.sum() + lengths.sum() * passes)
    head = None
    if spec.train:
        head = tune(model, spec.train, [tokens[text] for text in train], labels[train], work)
    work.begin("Reading the texts")
    states = work.spread(
        "states", all_lengths, lambda part: partial(_states, [tokens[text] for text in part])
    )["states"]
    work.begin("Fitting the probe")
    fit = work.shard("probe", 0, lambda: _fit(used, states, head))
    board = Board(Probe.read(fit), tokens, labels, pairs).part(played)

    texts = {
        "rows": used.index.to_numpy()[played],
        "labels": labels[played],
        "pairs": pairs[played],
    }
    seconds_before = work.seconds
    for estimate in sample(board, model.shape.size, spec, work):
        work.publish_preview(estimate | texts)
    sampling_seconds = work.seconds - seconds_before

    ranked_by = estimate["contributions"][:, METRICS.index("probability")]
    turns = removal_turns(ranked_by, texts["pairs"], spec.seed)
    decoder_heads = model.shape.size - model.ref.shape.size
    if decoder_heads:
        turns = np.array([*turns, decoder_turns(turns[0], model.ref.shape.size)])
        texts["decoder_heads"] = np.array(decoder_heads)
    curves = ablate(board, turns, work, decoder_heads)
    details = {
        "train_texts": len(train),
        "cut_texts": cut_texts,
        "max_tokens": model.max_tokens,
        "sampling_seconds": sampling_seconds,
    }
    return fit | texts | estimate | curves, details


def run_ablate(
    spec: AblateSpec, model: GatedModel, corpus: pd.DataFrame, work: Workspace
) -> Arrays:
    """One run's probe and texts, with heads removed in another run's order (Figure 3)."""
    own, other = (finished_probe(run).arrays() for run in (spec.run, spec.ranking))
    board, heads = Board.of_run(own, model, corpus), model.shape.size
    ranking = HeadValues.read(other, model.shape, "probability").ranking
    top_down = np.tile(np.argsort(ranking), (len(board.texts), 1))
    work.expect(board.lengths.sum() * budget.ablation_passes(heads, orders=2))
    return {"pairs": own["pairs"]} | ablate(board, np.array([top_down, heads - 1 - top_down]), work)


def _states(tokens: list[Tokens], model: GatedModel) -> Arrays:
    return {"states": model.pooled_states(tokens)}


def _fit(texts: pd.DataFrame, states: np.ndarray, head: Probe | None) -> Arrays:
    is_train = (texts["split"] == "train").to_numpy()
    train, test = texts[is_train], texts[~is_train]
    labels = train["label"].to_numpy()
    probe = head or fit_probe(states[is_train], labels, train["pair"].to_numpy())
    predictions = {"probe": states[~is_train] @ probe.weights + probe.bias > 0}
    predictions |= baseline_predictions(train["text"].tolist(), labels, test["text"].tolist())
    return {
        "probe_weights": probe.weights,
        "probe_bias": np.array(probe.bias),
        "held_out_pairs": test["pair"].to_numpy(),
        **{f"correct_{name}": p == test["label"].to_numpy() for name, p in predictions.items()},
    }
