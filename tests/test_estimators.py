from functools import partial
from itertools import product
from math import comb

import numpy as np
import pytest
import tiny_models
import torch
from hypothesis import given
from hypothesis import strategies as st

from stereoviz.attribution import gradient, permutation
from stereoviz.attribution.exact import exact_contributions
from stereoviz.features.probe.ablation import removal_turns
from stereoviz.features.probe.curves import METRICS, PAYOFFS
from stereoviz.features.probe.game import Board, HeadGame
from stereoviz.features.probe.probe import Probe, choose_strength, fit_probe, regression

TEXTS = np.arange(4)


def exact_values(game, texts):
    """Shapley's formula over every coalition: metrics × players."""
    n = game.players
    coalitions = np.array(list(product([False, True], repeat=n)))
    margins = np.array([game.margins_of(text, coalitions) for text in texts])
    weights = np.array(
        [
            [1 / comb(n - 1, s.sum() - 1) if on else -1 / comb(n - 1, s.sum()) for on in s]
            for s in coalitions
        ]
    )
    return np.array(
        [PAYOFFS[metric].of_margins(margins).mean(axis=0) @ weights / n for metric in METRICS]
    )


class LinearGame:
    """Its margins are linear in the gates, so a gradient is no approximation."""

    players = 5
    payoffs = PAYOFFS
    pairs = np.array([0, 0, 1, 1])
    slopes = np.random.default_rng(1).normal(size=(4, 5)) * [1, 1, 1, 2, 0]

    def margins(self, texts, coalitions):
        return (self.slopes[texts] * coalitions).sum(axis=1) - 0.3

    def margins_of(self, text, coalitions):
        return self.margins(np.full(len(coalitions), text), coalitions)

    def linearise(self, texts, coalitions):
        return self.margins(texts, coalitions), self.slopes[texts]


def board_of(model):
    texts = ["Men never ask.", "The man asked.", "Actors are all so vain.", "An actor came in."]
    probe = Probe(np.random.default_rng(0).normal(size=model.ref.width), 0.0)
    return Board(probe, model.encode(texts)[0], np.array([1, 0, 1, 0]), np.array([0, 0, 1, 1]))


@pytest.fixture
def game(tiny, load):
    model = load(tiny("bert"))
    return HeadGame(model, board_of(model))


def test_permutations_converge_to_exact_enumeration_on_a_tiny_model(game):
    draws = permutation.contributions(game, TEXTS, range(300), seed=0).mean(axis=0)
    exact, stderr = exact_values(game, TEXTS), draws.std(axis=0) / len(draws) ** 0.5
    assert np.all(np.abs(draws.mean(axis=0) - exact) <= 4 * stderr + 1e-6)
    assert np.abs(exact[0]).max() > 10 * np.median(stderr[0])


def test_switching_heads_in_sampled_coalitions_converges_to_exact_enumeration(game):
    heads = np.array([4, 0, 3])
    draws = np.mean([exact_contributions(game, t, heads, range(300), 0) for t in TEXTS], axis=0)
    exact, stderr = exact_values(game, TEXTS)[:, heads], draws.std(axis=0) / len(draws) ** 0.5
    assert np.all(np.abs(draws.mean(axis=0) - exact) <= 4 * stderr + 1e-6)
    assert np.abs(exact[0]).max() > 10 * np.median(stderr[0])


def test_every_permutation_sums_to_the_gain_from_no_heads_to_all(game):
    sums = permutation.contributions(game, TEXTS, range(3), seed=0).sum(axis=-1)
    ends = [game.linearise(TEXTS, np.full((4, game.players), on))[0] for on in (True, False)]
    gains = np.array(
        [
            PAYOFFS[metric].of_margins(ends[0]) - PAYOFFS[metric].of_margins(ends[1])
            for metric in METRICS
        ]
    ).T
    np.testing.assert_allclose(sums, np.stack([gains] * 3, axis=1), atol=1e-5)


def test_gate_gradients_match_central_differences_of_the_stock_model(family, tiny, load):
    model, (stock, _) = load(tiny(family)), tiny_models.stock(family, tiny(family))
    board, trunk = board_of(model), stock.encoder if "t5" in family else stock.base_model

    def margin(text):
        states = trunk(torch.tensor([board.tokens[text]])).last_hidden_state[0].numpy()
        pooled = states.mean(axis=0) if "t5" in family else states[-(family in ("gpt2", "llama"))]
        return (2 * board.labels[text] - 1) * pooled @ board.probe.weights

    # Each text has gates of its own: all on, two coalitions, and some in between.
    gates = np.array([[1] * 6, [1, 0, 1, 0, 1, 0], [0, 0, 0, 1, 1, 0], np.linspace(0.2, 0.9, 6)])
    exact = [
        tiny_models.central_differences(stock, family, gates[text], partial(margin, text))
        for text in TEXTS
    ]
    slopes = HeadGame(model, board).linearise(TEXTS, gates)[1]
    tiny_models.assert_same_slopes(slopes, np.array(exact))


@pytest.mark.parametrize("estimator", [gradient, permutation])
def test_estimators_are_unbiased_on_a_linear_game_and_give_a_null_head_nothing(estimator):
    values = estimator.contributions(LinearGame(), TEXTS, range(2000), seed=0).mean(axis=(0, 1))
    np.testing.assert_allclose(values, exact_values(LinearGame(), TEXTS), atol=0.015)
    assert not values[:, -1].any()


def test_a_draw_on_a_cliff_counts_for_no_more_than_the_cap():
    class Cliff(LinearGame):
        players = 40

        def linearise(self, texts, coalitions):
            return np.full(len(texts), 0.1), np.where(coalitions, 50.0, -50.0)

    draws = gradient.contributions(Cliff(), TEXTS, range(4), seed=0)[:, :, 0]
    np.testing.assert_allclose(np.linalg.norm(draws, axis=-1), PAYOFFS["probability"].largest_draw)


@pytest.mark.parametrize("estimator", [gradient, permutation])
@given(seed=st.integers(0, 2**32 - 2))
def test_a_draw_depends_on_its_seed_and_not_on_how_the_work_is_cut(estimator, seed):
    whole = estimator.contributions(LinearGame(), TEXTS, range(8), seed)
    part = estimator.contributions(LinearGame(), TEXTS[1:3], range(4, 8), seed)
    np.testing.assert_array_equal(part, whole[1:3, 4:])
    assert (whole != estimator.contributions(LinearGame(), TEXTS, range(8), seed + 1)).any()


def test_each_half_of_the_draws_covers_all_coalition_sizes_evenly():
    shares = np.array([gradient.coalition(20_000, 0, 0, draw).mean() for draw in range(16)])
    for half in (shares[::2], shares[1::2]):
        np.testing.assert_allclose(np.diff(np.sort(half)), 1 / 8, atol=0.02)


def test_a_text_is_never_ablated_by_a_ranking_that_saw_its_pair():
    pairs = np.repeat(np.arange(10), 2)
    contributions = np.random.default_rng(0).normal(size=(20, 6))
    before = removal_turns(contributions, pairs, seed=0)
    contributions[:2, before[0, 0].argmax()] = 1e6
    after = removal_turns(contributions, pairs, seed=0)
    np.testing.assert_array_equal(after[:, :2], before[:, :2])
    assert (after[0, :, before[0, 0].argmax()] == 0).sum() == 10
    np.testing.assert_array_equal(after[0] + after[1], 5)


def test_the_probe_is_the_fitted_pipeline_on_unscaled_states():
    rng = np.random.default_rng(0)
    states, pairs = rng.normal(3, [1, 10, 0.1], (100, 3)), np.arange(100) // 2
    labels = (states[:, 0] + rng.normal(size=100) > 3).astype(int)
    probe = fit_probe(states, labels, pairs)
    pipeline = regression(choose_strength(states, labels, pairs)).fit(states, labels)
    np.testing.assert_allclose(
        states @ probe.weights + probe.bias, pipeline.decision_function(states)
    )
