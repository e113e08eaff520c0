"""Sampling's stopping rule, going on from a finished run, and reading a heatmap early."""

import numpy as np
import pytest
import tiny_models
from dashboard import query, settle, unfold
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.attribution import gradient
from stereoviz.errors import Stopped
from stereoviz.runs import store
from stereoviz.runs.specs import ProbeSpec


@pytest.fixture
def probe(tiny):
    data = api.add_data(tiny_models.plain_cue_texts())
    return lambda watcher=None, **options: api.compute(
        ProbeSpec(model=str(tiny("bert")), data=data, **options), watcher
    )


@pytest.fixture
def draws_made(monkeypatch):
    made, coalition = set(), gradient.coalition

    def noting(players, seed, pair, draw, least):
        made.add(draw)
        return coalition(players, seed, pair, draw, least)

    monkeypatch.setattr(gradient, "coalition", noting)
    return made


@pytest.mark.parametrize("first", [1, 5, 8])
def test_more_samples_reuse_the_earlier_ones_and_give_the_same_result(first, probe, draws_made):
    at_once = probe(samples=14)
    store.delete(at_once.run)
    earlier = probe(samples=first)
    draws_made.clear()
    continued = probe(samples=14)
    assert draws_made == set(range(first, 14))
    assert continued.run.manifest.details["continues"] == earlier.run.id
    for name, array in at_once.arrays.items():
        np.testing.assert_allclose(continued.arrays[name], array, atol=1e-5, err_msg=name)


def test_a_run_that_went_past_the_stopping_point_is_not_reused(probe):
    alone = probe(stability=0.01)
    store.delete(alone.run)
    probe(samples=40)
    probe(samples=4, seed=1)
    again = probe(stability=0.01)
    assert again.values().samples == alone.values().samples == 8
    assert "continues" not in again.run.manifest.details


def test_the_budget_counts_samples_over_all_texts_and_samples_are_the_fewest(probe):
    assert probe(samples=16, stability=0.01).values().samples == 16
    texts = probe(samples=1).texts
    assert probe(budget=3 * texts).values().samples == 3


def test_ablation_curves_wait_until_they_are_asked_for(probe, cli, tmp_path):
    run = probe(samples=2).run
    before = cli.json("show", run.id)
    assert before["ablation"]["probability"] == []
    assert "ablation" not in api.figures(api.show(run.id))
    assert f"stereoviz ablate {run.id}" in cli.text("show", run.id)

    curves = cli.json("ablate", run.id)
    after = cli.json("show", run.id)
    assert after == before | {"ablation": curves["ablation"]}
    points = after["ablation"]["probability"]
    assert {point["order"] for point in points} == {"top-down", "bottom-up", "random"}
    assert len({point["removed"] for point in points}) > 2
    assert points[0]["value"] == pytest.approx(before["value_full"]["probability"])

    saved = cli.json("save", run.id, "--out", tmp_path / "run.zip")["out"]
    for made in (curves["id"], run.id):
        store.delete(store.get(made))
    assert cli.json("open", saved)["ablation"] == curves["ablation"]


def test_the_page_offers_the_ablation_curves(probe, visit):
    page = visit(f"Heads?run={probe(samples=2).run.id}")
    expect(page.get_by_text("computed when you ask")).to_be_visible()
    page.locator(".st-key-ablate-estimate").get_by_role("button").click()
    page.get_by_role("button", name="Launch run").click()
    expect(page.get_by_text("Exact passes with the frozen probe")).to_be_visible()


def stopped_at_the_curves(probe):
    """A trained model is not stored, so its curves are a part of its run."""

    def cancel(state):
        if "can be read" in state.stage:
            [run] = api.early_heatmaps()
            run.cancel_flag.touch()

    with pytest.raises(Stopped):
        probe(cancel, samples=2, train="encoder")
    return api.early_heatmaps()[0]


def test_the_heatmap_is_read_before_its_curves_and_does_not_change(probe, cli):
    run = stopped_at_the_curves(probe)
    assert "has no result yet" in cli.error("show", run.id)
    assert "not computed yet" in cli.text("show", run.id, "--early")
    early, final = cli.json("show", run.id, "--early"), cli.json("resume", run.id)
    assert (early["finished"], final["finished"]) == (False, True)
    for key in ("shapley", "stderr", "value_full", "value_empty", "probe_accuracy"):
        assert early[key] == final[key]


def test_the_page_shows_an_early_heatmap_and_continues_an_unstable_one(probe, visit):
    run = stopped_at_the_curves(probe)
    page = visit(f"Heads?run={run.id}")
    expect(page.get_by_text("The heatmap is final.")).to_be_visible()
    expect(page.get_by_text("Shapley value of head")).to_be_visible()

    store.delete(run)
    unstable = probe(samples=1)
    page = visit(f"Heads?run={unstable.run.id}")
    expect(page.get_by_text("This ranking is not stable")).to_be_visible()
    unfold(page, "Continue sampling")
    page.get_by_role("button", name="Estimate time").first.click()
    page.get_by_role("button", name="Launch run").click()
    page.get_by_role("link", name="Open it continued").click()
    expect(page.get_by_text("Open it continued")).to_have_count(0)
    settle(page)
    details = store.get(query(page)["run"]).manifest.details
    assert (details["continues"], details["reused_samples"]) == (unstable.run.id, 1)
