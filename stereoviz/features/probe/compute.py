"""The `probe` and `ablate` runs, from texts to stored arrays."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.attribution.head_values import HeadValues
from stereoviz.attribution.sampling import Sampling
from stereoviz.data.splits import whole_pairs
from stereoviz.features.kind import Computed
from stereoviz.features.probe import budget, continuation
from stereoviz.features.probe.ablation import ablate, decoder_turns, end_points, removal_turns
from stereoviz.features.probe.game import Board, HeadGame
from stereoviz.features.probe.probe import Probe, baseline_predictions, fit_probe
from stereoviz.features.probe.related import finished_probe, probe_spec
from stereoviz.features.probe.tuning import tune
from stereoviz.models.batching import Tokens
from stereoviz.models.decoder import ThroughDecoder
from stereoviz.models.gated import GatedModel
from stereoviz.models.job import Job
from stereoviz.runs.executors import InProcess
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import AblateSpec, ProbeSpec
from stereoviz.runs.workspace import Workspace

_OF_THE_FIT = ("probe_", "held_out_", "correct_")


def run_probe(spec: ProbeSpec, corpus: pd.DataFrame, job: Job) -> Computed:
    manifest, model, work = job.manifest, job.load(), job.work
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

    earlier = continuation.head_start(manifest)
    known = earlier.arrays() if earlier else None
    reused = int(known["samples"]) if known else 0

    train = np.flatnonzero(used["split"] == "train")
    fitting_cost = all_lengths[train].sum() * budget.tuning_passes(spec) + all_lengths.sum()
    game_cost = lengths.sum() * budget.most_passes(spec, len(played), model.shape.size, reused)
    work.expect(game_cost + (0 if known else fitting_cost))
    if known:
        fit = {name: array for name, array in known.items() if name.startswith(_OF_THE_FIT)}
    else:
        fit = _read_and_fit(spec, model, used, tokens, work)
    board = Board(Probe.read(fit), tokens, labels, pairs).part(played)

    texts = {
        "rows": used.index.to_numpy()[played],
        "labels": labels[played],
        "pairs": pairs[played],
    }
    seconds_before = work.seconds
    mixed = bool(spec.precision) or (spec.estimator == "gradient" and model.prefers_bfloat16)
    game = partial(HeadGame, mixed_precision=mixed)
    sampling = Sampling(
        lambda part: partial(game, board=board.part(part)),
        lengths * budget.passes_per_draw(spec, model.shape.size),
        spec.estimator,
        budget.limits(spec, len(played)),
        spec.seed,
    )
    ablation_cost = lengths.sum() * budget.passes_after_sampling(spec, model.shape.size)
    for estimate in sampling.rounds(work, known, ablation_cost):
        work.publish_preview(estimate | texts)
    details: dict[str, Any] = {
        "train_texts": len(train),
        "cut_texts": cut_texts,
        "max_tokens": model.max_tokens,
        "sampling_seconds": work.seconds - seconds_before,
        "sampled_in": "bfloat16" if mixed else "float32",
    }
    if earlier:
        details |= {"continues": earlier.id, "reused_samples": reused}

    ends = end_points(board, model.shape.size, work)
    if not spec.train:  # its ablation curves can be computed later, if anyone asks for them
        return fit | texts | estimate | ends, details

    turns = removal_turns(estimate["contributions"][:, 0], texts["pairs"], spec.seed)
    decoder_heads = model.shape.size - model.ref.shape.size
    if decoder_heads:
        turns = np.array([*turns, decoder_turns(turns[0], model.ref.shape.size)])
        texts["decoder_heads"] = np.array(decoder_heads)
    heatmap = fit | texts | estimate
    work.publish_early(heatmap | ends, details)
    work.begin(f"The heatmap of {manifest.id} can be read. Removing heads in order")
    return heatmap | ablate(board, turns, ends, work, decoder_heads), details


def _read_and_fit(
    spec: ProbeSpec, model: GatedModel, texts: pd.DataFrame, tokens: list[Tokens], work: Workspace
) -> Arrays:
    head = None
    if spec.train:
        train = np.flatnonzero(texts["split"] == "train")
        labels = texts["label"].to_numpy()[train]
        head = tune(model, spec.train, [tokens[text] for text in train], labels, work)
    work.begin("Reading the texts")
    lengths = np.array([len(row) for row in tokens])
    states = work.spread(
        "states", lengths, lambda part: partial(_states, [tokens[text] for text in part])
    )["states"]
    work.begin("Fitting the probe")
    return work.shard("probe", 0, lambda: _fit(texts, states, head))


def run_ablate(
    spec: AblateSpec, model: GatedModel, corpus: pd.DataFrame, work: Workspace
) -> Arrays:
    """One run's probe and texts, with heads removed in its own order or another's (Figure 3)."""
    own, other = (finished_probe(run).arrays() for run in (spec.run, spec.ranking))
    board, heads = Board.of_run(own, model, corpus), model.shape.size
    if spec.ranking == spec.run:
        seed = probe_spec(finished_probe(spec.run)).seed
        turns = removal_turns(own["contributions"][:, 0], own["pairs"], seed)
    else:
        ranking = HeadValues.read(other, model.shape).ranking
        top_down = np.tile(np.argsort(ranking), (len(board.texts), 1))
        turns = np.array([top_down, heads - 1 - top_down])
    work.expect(board.lengths.sum() * budget.ablation_passes(heads, len(turns)))
    ends = end_points(board, heads, work)
    work.begin("Removing heads in order")
    return {"pairs": own["pairs"]} | ablate(board, turns, ends, work)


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
