"""What the benchmarks share: a stored probe run's game, its draws, and a stopwatch."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from stereoviz import api, locations
from stereoviz.data import corpora
from stereoviz.data.splits import whole_pairs
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import load
from stereoviz.probing.head_game import Board, HeadGame
from stereoviz.probing.sampling import ESTIMATORS
from stereoviz.runs.files import read_arrays, write_arrays
from stereoviz.runs.specs import DEFAULT_SEED, Estimator, ProbeSpec

BERT = "bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
Output = TypeVar("Output")


@dataclass(frozen=True)
class Played:
    run: str
    model: GatedModel
    board: Board

    @property
    def game(self) -> HeadGame:
        return HeadGame(self.model, self.board)


def implicit_game(model_name: str, max_texts: int) -> Played:
    """On the held-out ImplicitStereo texts that `probe --max-texts` would take."""
    run = api.compute(ProbeSpec(model=model_name, data="implicit")).run
    model = load(run.manifest.model)
    board = Board.of_run(run.arrays(), model, corpora.read_frame("implicit")[0])
    return Played(run.id, model, board.part(whole_pairs(board.pairs, max_texts)))


def stored_draws(
    played: Played, estimator: Estimator, count: int, step: int, seed: int = DEFAULT_SEED
) -> np.ndarray:
    """draws × metrics × heads, averaged over the texts. Each `step` draws are kept on disk."""
    texts, parts = played.board.texts, []
    for first in range(0, count, step):
        name = f"{played.run}-{len(texts)}-{estimator}-{seed}-{first}-{step}.safetensors"
        path = locations.home() / "benchmarks" / name
        if not path.exists():
            gains = ESTIMATORS[estimator](played.game, texts, range(first, first + step), seed)
            write_arrays(path, {"gains": gains})
        parts.append(read_arrays(path)["gains"].mean(axis=0))
    return np.concatenate(parts)


def timed(work: Callable[[], Output]) -> tuple[Output, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started
