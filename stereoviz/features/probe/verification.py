"""The `verify` run: the exact check of a probe run's top heads."""

from functools import partial

import numpy as np
import pandas as pd

from stereoviz.attribution.exact import missed_contributions
from stereoviz.attribution.head_values import HeadValues
from stereoviz.features.probe import budget
from stereoviz.features.probe.game import Board, HeadGame
from stereoviz.features.probe.related import finished_probe, probe_spec
from stereoviz.models.gated import GatedModel
from stereoviz.present.wording import count_heads
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import VerifySpec
from stereoviz.runs.workspace import Workspace


def run_verify(
    spec: VerifySpec, model: GatedModel, corpus: pd.DataFrame, work: Workspace
) -> Arrays:
    probe = finished_probe(spec.run)
    arrays, seed = probe.arrays(), probe_spec(probe).seed
    board = Board.of_run(arrays, model, corpus)
    heads = HeadValues.read(arrays, model.shape).ranking[: spec.top]
    costs = board.lengths * budget.verification_passes(spec)
    work.expect(costs.sum())
    work.begin(f"Switching the top {count_heads(len(heads))}")
    draws = range(spec.samples)
    missed = work.spread(
        "missed", costs, lambda part: partial(_missed, board.part(part), heads, draws, seed)
    )
    return missed | {
        "heads": heads,
        "pairs": board.pairs,
        "estimated": arrays["contributions"][:, :, heads],
    }


def _missed(board: Board, heads: np.ndarray, draws: range, seed: int, model: GatedModel) -> Arrays:
    missed = missed_contributions(heads, HeadGame(model, board), board.texts, draws, seed)
    return {"missed": missed.mean(axis=1).astype(np.float32)}
