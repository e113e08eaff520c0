"""The reproduction page and the dashboard's summary say what the shipped runs hold."""

from pathlib import Path

import needs
import numpy as np
import pytest

from stereoviz import api
from stereoviz.data import sources
from stereoviz.features.associations.result import AssociationsResult
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.words.groups import paper_groups
from stereoviz.kinds import plan
from stereoviz.reproduction import claims
from stereoviz.reproduction.heads_paper import upper_share, without_noise
from stereoviz.reproduction.shipped import PAPER_MODELS, Shipped, ranking_of
from stereoviz.runs import store
from stereoviz.stats.intervals import Estimate

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_page_and_the_summary_are_up_to_date(cli):
    page, _tables = cli.text("reproduction").split("\n# The runs behind these claims\n")
    assert page == (ROOT / "docs" / "reproduction.md").read_text()
    stored = {paper: list(map(dict, listed)) for paper, listed in claims.stored().items()}
    assert cli.json("reproduction") == stored


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([], "not tested"),
        ([(1, 2), (3, 4)], "holds"),
        ([(1, 2), (-1, 1)], "holds in part"),
        ([(1, 2), (-2, -1)], "holds in part"),
        ([(-2, -1), (-1, 1)], "does not hold"),
        ([(-1, 3), (0, 1)], "inconclusive"),
    ],
)
def test_a_verdict_follows_the_intervals(intervals, verdict):
    estimates = [Estimate((low + high) / 2, low, high) for low, high in intervals]
    assert claims.verdict([claims.above(estimate, 0) for estimate in estimates]) == verdict


def test_the_upper_layers_share_has_the_bootstraps_interval():
    probe = api.probe_result(api.browsable("probe")[0])
    values = probe.corrected()
    by_pair = np.array([values.contributions[values.pairs == p].sum(0) for p in set(values.pairs)])
    drawn = np.random.default_rng(0).choice(by_pair, (2000, len(by_pair))).sum(axis=1)
    shares = drawn[:, 8 * 12 :].sum(axis=1) / drawn.sum(axis=1)
    expected = np.quantile(shares, [0.5, 0.025, 0.975])
    assert upper_share(probe)[0] == pytest.approx(expected, abs=0.01)


def test_two_seeds_of_one_game_agree_fully_once_their_noise_is_taken_out():
    options = {"model": "sentence-transformers/all-MiniLM-L6-v2", "data": "implicit"}
    seeds = Shipped().all(ProbeResult, train=None, samples=None, **options)
    assert without_noise(*seeds).value == pytest.approx(1, abs=0.015)


def test_the_papers_grid_is_shipped():
    runs = Shipped()
    assert len(runs.heatmaps()) == 24
    for model in PAPER_MODELS:
        rankings = {ranking_of(curve) for curve in runs.all(PruneResult, model=model)}
        assert rankings == {"icat", "Shapley", "random"}
        assert set(runs.words(model).groups) >= set(paper_groups())
        assert len(runs.all(AssociationsResult, model=model)) == 1


def test_a_shipped_run_made_again_matches(monkeypatch, tmp_path):
    needs.data(sources.IMPLICIT)
    [shipped] = Shipped().all(DetectResult, data="implicit")
    monkeypatch.setattr(store, "shipped_runs", lambda: tmp_path / "none")
    assert store.find(plan(shipped.spec).id) is None
    again = api.compute(shipped.spec)
    assert again.run.id == shipped.run.id
    for name, array in shipped.arrays.items():
        np.testing.assert_allclose(again.arrays[name], array, atol=1e-3)
