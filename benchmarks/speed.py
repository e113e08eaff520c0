"""The gradient estimator against Captum, plain passes and the machine's own arithmetic.

    python -m benchmarks.speed > benchmarks/speed.json

It takes about 7 minutes on two quiet cores. Every ratio is between timings of this one run.
"""

import json
from functools import partial

import numpy as np
import torch
import transformers
from captum.attr import ShapleyValueSampling
from torch import Tensor

from benchmarks.games import BERT, Played, implicit_game, timed
from stereoviz.models import checkpoints
from stereoviz.probing import gradient
from stereoviz.probing.head_game import Board
from stereoviz.runs.head_values import METRICS
from stereoviz.runs.specs import DEFAULT_MAX_TEXTS, DEFAULT_SEED

TEXTS, PERMUTATIONS, DRAWS = 8, 4, 48
PASS_TEXTS, PASS_DRAWS = 60, 4
_RESAMPLES = 2000


def captum_draws(played: Played, pair: Board) -> np.ndarray:
    """permutations × heads.

    Captum gets its best case: our own fast forward pass, full batches, and one pair at a time,
    which pads least and gives each pair its own permutations.
    """
    model, heads = played.model, played.model.shape.size
    weights, signs = model.tensor(pair.probe.weights), model.tensor(2 * pair.labels - 1)

    def worth(gates: Tensor, texts: Tensor) -> Tensor:
        states = torch.empty(len(texts), len(weights))
        for text, tokens in enumerate(pair.tokens):  # apart, so that nothing is padded
            rows = texts == text
            states[rows] = model.pooled([tokens] * int(rows.sum()), gates[rows])
        return torch.sigmoid((states @ weights + pair.probe.bias) * signs[texts])

    attribute = partial(
        ShapleyValueSampling(worth).attribute,
        torch.ones(len(pair.tokens), heads),
        baselines=0.0,
        additional_forward_args=(torch.tensor(pair.texts),),
        feature_mask=torch.arange(heads)[None],
        n_samples=1,
        perturbations_per_eval=model.batcher.tokens // int(pair.lengths.max()),
    )
    return np.array([attribute().sum(dim=0).numpy() for _ in range(PERMUTATIONS)])


def our_draws(played: Played, pairs: list[np.ndarray]) -> list[np.ndarray]:
    gains = gradient.contributions(played.game, played.board.texts, range(DRAWS), DEFAULT_SEED)
    return [gains[texts, :, METRICS.index("probability")].sum(axis=0) for texts in pairs]


def against_captum(played: Played) -> dict[str, object]:
    board = played.board
    pairs = [np.flatnonzero(board.pairs == pair) for pair in np.unique(board.pairs)]
    torch.manual_seed(DEFAULT_SEED)
    theirs, their_seconds = timed(lambda: [captum_draws(played, board.part(p)) for p in pairs])
    ours, our_seconds = timed(lambda: our_draws(played, pairs))

    def terms(draws: list[np.ndarray]) -> np.ndarray:
        """pairs × draws. Their mean is a pair's variance, summed over the heads."""
        stacked = np.array(draws)
        squares = ((stacked - stacked.mean(axis=1, keepdims=True)) ** 2).sum(axis=2)
        return squares * stacked.shape[1] / (stacked.shape[1] - 1)

    def resampled(draws: list[np.ndarray]) -> np.ndarray:
        return random.choice(terms(draws).ravel(), (_RESAMPLES, terms(draws).size)).mean(axis=1)

    random = np.random.default_rng(DEFAULT_SEED)
    slower = (their_seconds / PERMUTATIONS) / (our_seconds / DRAWS)
    return {
        "texts": len(board.texts),
        "captum": {
            "samples": PERMUTATIONS,
            "seconds": their_seconds,
            "variance": float(terms(theirs).mean()),
            "sum": float(np.sum(theirs) / PERMUTATIONS / len(board.texts)),
        },
        "gradient": {
            "samples": DRAWS,
            "seconds": our_seconds,
            "variance": float(terms(ours).mean()),
            "sum": float(np.sum(ours) / DRAWS / len(board.texts)),
        },
        "speed_up": float(slower * terms(theirs).mean() / terms(ours).mean()),
        "speed_up_interval": np.quantile(
            slower * resampled(theirs) / resampled(ours), [0.025, 0.975]
        ).tolist(),
    }


@torch.no_grad()
def plain_pass(stock: torch.nn.Module, board: Board) -> None:
    """Texts of one length go together, so nothing is padded."""
    for length in np.unique(board.lengths):
        stock(torch.tensor([tokens for tokens in board.tokens if len(tokens) == length]))


def against_the_machine(played: Played) -> dict[str, object]:
    ref, board = played.model.ref, played.board
    stock = transformers.AutoModel.from_pretrained(checkpoints.fetch(ref)).eval()
    plain = timed(lambda: plain_pass(stock, board))[1]
    part = board.texts[:PASS_TEXTS]
    seconds = timed(lambda: gradient.contributions(played.game, part, range(PASS_DRAWS), 0))[1]
    tokens_per_second = PASS_DRAWS * board.lengths[part].sum() / seconds

    shapes = (2048, ref.width), (ref.width, ref.feed_forward_width)
    left, right = (torch.randn(shape) for shape in shapes)
    operations = 2 * left.numel() * ref.feed_forward_width
    matmul_rate = operations / min(timed(lambda: left @ right)[1] for _ in range(20))
    # Forward and backward each multiply by every weight once, and the last layer's feed-forward
    # part and output projection see one token only.
    weights = ref.layer_weights * (ref.shape.layers - 1) + 3 * ref.width**2
    return {
        "plain_pass_seconds": plain,
        "plain_passes_per_sample": board.lengths.sum() / tokens_per_second / plain,
        "tokens_per_second": tokens_per_second,
        "matmul_gflops": matmul_rate / 1e9,
        "share_of_matmul_rate": 4 * weights * tokens_per_second / matmul_rate,
    }


def main() -> None:
    report = {
        "threads": torch.get_num_threads(),
        "machine": against_the_machine(implicit_game(BERT, DEFAULT_MAX_TEXTS)),
        "captum": against_captum(implicit_game(BERT, TEXTS)),
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
