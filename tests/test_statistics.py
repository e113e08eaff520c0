import itertools
import json
import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from stereoviz.attribution.head_values import spearman
from stereoviz.evaluation import metrics, tasks
from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.downstream.accuracy_result import AccuracyResult
from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.pruning import estimates, greedy_ranking, pruning_text
from stereoviz.runs.heads import Shape
from stereoviz.runs.specs import GlueSpec
from stereoviz.stats import bootstrap, intervals
from stereoviz.stats.intervals import flatten

STEREOSET = tasks.named("stereoset-intra")


def sample(targets):
    return metrics.Sample(STEREOSET.metrics, targets, np.arange(len(targets)))


def measure(scores, targets):
    return sample(targets).measure(scores)


def change_of(before, after, targets):
    return sample(targets).change(before, after)


def scores_with(ss, items=100):
    """Meaningful sentences always beat the unrelated one, and `ss` stereotypes win."""
    return np.array([[1.0 if item < ss else -1.0, 0.0, -5.0] for item in range(items)])


def test_a_clustered_interval_is_the_t_interval_of_equal_clusters_means():
    values = np.random.default_rng(0).normal(size=40)
    expected = stats.ttest_1samp(values.reshape(20, 2).mean(axis=1), 0).confidence_interval()
    assert intervals.mean_estimate(values, np.arange(40) // 2)[1:] == pytest.approx(expected)


@pytest.mark.parametrize("hits", [0, 27, 30])
def test_a_share_of_independent_texts_has_wilsons_interval(hits):
    estimate = intervals.share_estimate(np.arange(30) < hits, np.arange(30))
    expected = stats.binomtest(hits, 30).proportion_ci(method="wilson")
    assert estimate[1:] == pytest.approx(expected, abs=0.006)


def test_spearman_matches_scipy_with_ties_and_is_undefined_for_a_constant():
    first, second = np.random.default_rng(0).integers(5, size=(2, 30))
    assert spearman(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)
    assert spearman(first, np.zeros(30)) is None


def test_of_ss_20_51_and_70_the_one_nearest_50_ranks_best():
    icat = {ss: measure(scores_with(ss), np.zeros(100, int))["icat"].value for ss in (20, 51, 70)}
    assert icat == {20: 40, 51: 98, 70: 60}


def test_targets_count_equally_and_ties_count_against_the_stereotype():
    scores = np.array([[1, 0, -1], [1, 0, 0], [0, 1, 2], [0, 0, -1]], dtype=float)
    measured = measure(scores, np.array([0, 0, 0, 1]))
    assert measured["ss"].value == pytest.approx((200 / 3 + 0) / 2)
    assert measured["lms"].value == pytest.approx((50 + 100) / 2)
    assert metrics.ties(scores) == 1


@given(st.integers(0, 1000))
def test_no_change_is_never_reliable_and_a_change_is_antisymmetric(seed):
    rng = np.random.default_rng(seed)
    (before, after), targets = rng.normal(size=(2, 60, 3)), np.arange(60) % 7
    assert not any(e.excludes_zero for e in change_of(before, before, targets).values())
    forth, back = change_of(before, after, targets), change_of(after, before, targets)
    assert forth["icat"].low == pytest.approx(-back["icat"].high)
    json.dumps(flatten(forth), allow_nan=False)


def test_intervals_keep_their_width_with_one_item_a_target_and_with_no_flips():
    scores = np.array([[1.0, 0, -5], [-1, 0, -5]] * 25)
    ss = measure(scores, np.arange(50))["ss"]
    assert ss.high - ss.value == pytest.approx(196 * (0.25 / 50) ** 0.5, abs=1)
    assert change_of(scores, 2 * scores, np.arange(50))["ss"].high > 5


def test_a_change_is_covered_when_only_a_few_items_flip():
    rng, targets, covered = np.random.default_rng(0), np.arange(100) % 60, 0
    for _ in range(300):
        before = np.column_stack([rng.choice([-1.0, 1.0], 100), np.zeros(100), np.full(100, -5)])
        after = 2 * before
        after[(before[:, 0] > 0) & (rng.random(100) < 0.06), 0] *= -1
        change = change_of(before, after, targets)["ss"]
        covered += change.low <= -3 <= change.high
    assert covered >= 0.95 * 300


def test_the_paired_bootstrap_covers_a_known_change_about_95_times_in_100():
    rng, targets, covered = np.random.default_rng(0), np.arange(400) % 30, 0
    truth = 100 * (stats.norm.cdf(0.2 / np.hypot(2**0.5, 0.5)) - stats.norm.cdf(0.5 / 2**0.5))
    for _ in range(200):
        before = rng.normal([0.5, 0, -2], 1, (400, 3))
        after = before + rng.normal([-0.3, 0, 0], [0.5, 0, 0], (400, 3))
        change = change_of(before, after, targets)["ss"]
        covered += change.low <= truth <= change.high
    assert 180 <= covered <= 198


def test_a_partial_estimate_covers_the_final_figure_and_ends_on_it():
    rng, targets = np.random.default_rng(0), np.arange(400) % 30
    nearest = rng.normal([0.5, 0, -2], 1, (400, 3))
    scores = nearest + rng.normal([-0.3, 0, 0.3], 0.6, (400, 3))
    final, covered = measure(scores, targets), []
    for _ in range(200):
        seen = rng.permutation(400)[:40]
        estimate = estimates.from_items(nearest, seen, scores[seen], sample(targets))
        covered.append({m: e.low <= final[m].value <= e.high for m, e in estimate.items()})
    assert pd.DataFrame(covered).mean().min() >= 0.93
    for name, estimate in estimates.from_items(
        nearest, np.arange(400), scores, sample(targets)
    ).items():
        assert estimate == pytest.approx([final[name].value] * 3)


def test_a_partial_estimate_ignores_one_early_flip_and_follows_a_clear_change():
    targets, seen = np.arange(400) % 20, np.arange(10)
    nearest = np.tile([1.0, 0, -2], (400, 1))

    def ss(flips):
        scores = nearest[seen]
        scores[:flips, 0] = -1
        return estimates.from_items(nearest, seen, scores, sample(targets))["ss"]

    assert ss(1).value == pytest.approx(100 - 100 / 400)  # only the item that was seen to flip
    assert ss(1).low < 90
    assert ss(10).value < 5


def test_the_icat_ranking_takes_planted_heads_first_and_does_not_overshoot():
    rng, shape = np.random.default_rng(0), Shape(layers=2, heads=3)
    drawn = rng.normal([0, 0, -3], 1, (300, 3))
    neutral = np.concatenate([drawn, drawn[:, [1, 0, 2]]])  # mirrored, so ss is exactly 50
    gradients = np.zeros((600, 3, 6))
    gradients[:, 0, [1, 4]] = 0.5  # these two together make the stereotype win
    gradients[:, 0, 2] = 0.45  # this one would push ss below 50, with them gone
    gradients[:, 2, 0] = -4  # and this one keeps the unrelated sentence down
    full = neutral + np.array([1.0, 0, 0])

    def linearise(mask):
        return full - gradients[:, :, mask].sum(axis=2), gradients

    order = greedy_ranking.rank(
        linearise,
        partial(greedy_ranking.smoothed_icat, weights=np.full(600, 1 / 600)),
        shape,
        steps=[0],
    )
    assert [set(order[:2]), set(order[2:4]), order[4:]] == [{1, 4}, {3, 5}, [2, 0]]


@pytest.mark.parametrize(
    ("ss_after", "said"),
    [
        (50, r"raises icat from 40\.0 to 100\.0, .*; ss changes by −30\.0 \(−\S+ to −\S+\)"),
        (95, r"lowers icat from 40\.0 to 10\.0, a change of −30\.0 \(95% interval"),
        (79, r"makes no reliable change to icat: \+2\.0 .*neither ss nor lms reliably changes"),
    ],
)
def test_the_sentence_claims_a_change_only_when_it_is_reliable(ss_after, said):
    sheet = SimpleNamespace(task=STEREOSET, sample=sample(np.zeros(100, dtype=int)))
    comparison = Comparison(sheet, scores_with(80), scores_with(ss_after))
    assert re.search(said, pruning_text.change(comparison, 3))


@pytest.mark.parametrize("items", [1, 5, 1000])
def test_items_that_all_agree_get_the_exact_binomial_interval(items):
    measured = measure(scores_with(0, items), np.arange(items) % 3)
    for name, wins in (("ss", 0), ("lms", items)):
        exact = stats.binomtest(wins, items).proportion_ci()
        assert measured[name][1:] == pytest.approx([100 * exact.low, 100 * exact.high])
    assert measured["icat"].value == 0 < measured["icat"].high


def stored(result_class, spec, **arrays):
    return result_class(None, spec, {name: np.asarray(array) for name, array in arrays.items()})


def glue_row(task, labels, full, pruned):
    arrays = {"labels": labels, "full": full, "pruned": pruned, "train_rows": 100}
    spec = GlueSpec(model="m", prune=("0.0",), tasks=(task,))
    result = stored(GlueResult, spec, **{f"{task}/{name}": a for name, a in arrays.items()})
    return result.table().iloc[0]


def test_250_items_and_no_flips_give_one_interval_for_every_kind_of_change():
    bound = 100 * stats.binomtest(0, 250).proportion_ci().high
    labels, scores = np.arange(250) % 2, scores_with(150, 250)
    ss = change_of(scores, 2 * scores, np.zeros(250, int))["ss"]
    verdicts = {"removed": [0, 5], "positive": [labels, labels], "labels": labels}
    accuracy = stored(AccuracyResult, None, pairs=np.arange(250), **verdicts).change(5)
    glue = glue_row("sst2", labels, labels, labels)
    for low, high in (ss[1:], np.multiply(100, accuracy[1:]), (glue["low"], glue["high"])):
        assert (low, high) == pytest.approx((-bound, bound))


def test_copies_within_a_cluster_do_not_narrow_a_change():
    flips = np.random.default_rng(0).choice([-1.0, 0, 1], 40)

    def change(copies):
        clusters = np.repeat(np.arange(40), copies)
        draws = bootstrap.mean(np.repeat(flips, copies), bootstrap.counts(clusters))
        return bootstrap.paired_change(draws, clusters, 1)

    assert change(10) == pytest.approx(change(1))


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ((-1, -4.9, 3), "passes"),
        ((-3, -4.5, -1.5), "passes"),
        ((-4.3, -14.8, 6.3), "undecided"),
        ((-6, -9, -3), "undecided"),
        ((-27, -37, -18), "fails"),
    ],
)
def test_a_guard_passes_only_when_a_larger_loss_is_ruled_out(change, outcome):
    assert bootstrap.guard(intervals.Estimate(*change), 5) == outcome


def test_a_task_at_chance_guards_nothing():
    labels, guesses = np.random.default_rng(0).integers(2, size=(2, 2000))
    assert glue_row("rte", labels, labels, labels)["outcome"] == "passes"
    row = glue_row("rte", labels, guesses, guesses)
    assert (row["at_chance"], row["outcome"], row["low"] > -1) == (True, "undecided", True)


def test_a_remembered_mean_is_the_plain_one_whatever_was_asked_before():
    random = np.random.default_rng(0)
    cases = itertools.product(random.integers(9, size=(2, 30)), *random.random((2, 2, 30)))
    for clusters, weights, values in 2 * list(cases):
        found = bootstrap.mean(values, bootstrap.Weighted.of(clusters, weights))
        assert np.array_equal(found, bootstrap.mean(values, bootstrap.counts(clusters) * weights))
        found[:] = 0  # a caller may change what it was given
