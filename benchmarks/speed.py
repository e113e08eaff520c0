"""The gradient estimator against Captum, plain passes and the machine's own arithmetic.

    python -m benchmarks.speed > benchmarks/speed.json

It takes about 7 minutes on two quiet cores, after fidelity.py. Every ratio is
between timings of this one run.
"""

import json
from functools import partial

import numpy as np
import torch
import transformers
from captum.attr import ShapleyValueSampling
from torch import Tensor

from benchmarks.fidelity import SIZES, both_estimates
from benchmarks.games import BERT, Played, implicit_game, timed
from stereoviz.models import checkpoints, gates
from stereoviz.probing import gradient
from stereoviz.probing.head_game import Board
from stereoviz.runs.head_values import METRICS
from stereoviz.runs.intervals import Estimate
from stereoviz.runs.metrics import RESAMPLES, percentile_estimate
from stereoviz.runs.specs import DEFAULT_MAX_TEXTS, DEFAULT_SEED

PERMUTATIONS, DRAWS = 4, 48
PASS_TEXTS, PASS_DRAWS = 60, 4
_PERTURBATIONS_PER_BATCH = 24  # about 900 tokens, the size that suits our own passes too


def captum_draws(played: Played) -> np.ndarray:
    """texts × permutations × heads, on stock modules, in full batches with no padding."""
    model, board, heads = played.model, played.board, played.model.shape.size
    weights, signs = model.tensor(board.probe.weights), model.tensor(2 * board.labels - 1)

    def worth(on: Tensor, texts: Tensor) -> Tensor:
        states = torch.empty(len(texts), len(weights))
        for text, tokens in enumerate(board.tokens):
            rows = texts == text
            inputs = model.inputs([tokens] * int(rows.sum()))
            settings = gates.Pass(gates.by_row(on[rows], model.shape))
            states[rows] = model.states(inputs, settings)[:, 0]
        return torch.sigmoid((states @ weights + board.probe.bias) * signs[texts])

    attribute = partial(
        ShapleyValueSampling(worth).attribute,
        torch.ones(len(board.tokens), heads),
        baselines=0.0,
        additional_forward_args=(torch.tensor(board.texts),),
        feature_mask=torch.arange(heads)[None],
        n_samples=1,
        perturbations_per_eval=_PERTURBATIONS_PER_BATCH,
    )
    return np.stack([attribute().numpy() for _ in range(PERMUTATIONS)], axis=1)


def variance_terms(gains: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """One for each sample. Their mean is a pair's variance, summed over the heads.

    Captum shares a permutation among all texts. Counting pairs as independent leaves out whatever
    variance that adds.
    """
    sums = np.array([gains[pairs == pair].sum(axis=0) for pair in np.unique(pairs)])
    squares = ((sums - sums.mean(axis=1, keepdims=True)) ** 2).sum(axis=2).mean(axis=0)
    return squares.astype(float) * len(squares) / (len(squares) - 1)


def speed_up(theirs: np.ndarray, ours: np.ndarray, pairs: np.ndarray, slower: float) -> Estimate:
    """The ratio of variance × time, with a bootstrap interval over the samples."""
    random, variances = np.random.default_rng(DEFAULT_SEED), []
    for terms in (variance_terms(gains, pairs) for gains in (theirs, ours)):
        resampled = random.choice(terms, (RESAMPLES, len(terms))).mean(axis=1)
        variances.append(np.append(terms.mean(), resampled))
    return percentile_estimate(slower * variances[0] / variances[1])


def against_captum(played: Played) -> dict[str, object]:
    board, probability = played.board, METRICS.index("probability")
    torch.manual_seed(DEFAULT_SEED)
    theirs, their_seconds = timed(lambda: captum_draws(played))
    ours, our_seconds = timed(
        lambda: gradient.contributions(played.game, board.texts, range(DRAWS), DEFAULT_SEED)
    )
    slower = (their_seconds / PERMUTATIONS) / (our_seconds / DRAWS)
    # Our permutation estimator has Captum's distribution, and many more of its samples are at hand.
    predicted, walked = (gains[:, :, probability] for gains in both_estimates(played, SIZES[BERT]))
    return {
        "texts": len(board.texts),
        "permutations": PERMUTATIONS,
        "draws": DRAWS,
        "seconds": {"captum": their_seconds, "gradient": our_seconds},
        "sum": {
            "captum": float(theirs.mean(axis=(0, 1)).sum()),
            "exact": walked.mean(axis=(0, 1)).sum(),
        },
        "time_ratio_per_sample": slower,
        "speed_up": speed_up(theirs, ours[:, :, probability], board.pairs, slower),
        "speed_up_with_the_fidelity_samples": speed_up(walked, predicted, board.pairs, slower),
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
        "captum": against_captum(implicit_game(BERT, SIZES[BERT].texts)),
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
