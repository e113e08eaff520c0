"""What the benchmarks share: a stored probe run's game, its draws, and a stopwatch."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from stereoviz import api, locations
from stereoviz.attribution.sampling import Estimator
from stereoviz.data import corpora
from stereoviz.data.splits import whole_pairs
from stereoviz.features.probe.game import Board, HeadGame
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import load
from stereoviz.runs.files import read_arrays, write_arrays
from stereoviz.runs.specs import DEFAULT_SEED, ProbeSpec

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
    played: Played, name: str, estimator: Estimator, draws: range, seed: int = DEFAULT_SEED
) -> np.ndarray:
    """texts × draws × metrics × heads. Each step of `draws` is kept on disk."""
    texts, parts = played.board.texts, []
    for first in draws:
        file = f"{played.run}-{len(texts)}-{name}-{seed}-{first}-{draws.step}.safetensors"
        path = locations.home() / "benchmarks" / file
        if not path.exists():
            gains = estimator(played.game, texts, range(first, first + draws.step), seed)
            write_arrays(path, {"gains": gains})
        parts.append(read_arrays(path)["gains"])
    return np.concatenate(parts, axis=1)


def timed(work: Callable[[], Output]) -> tuple[Output, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started
