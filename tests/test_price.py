"""A curve's price, and the one meaning of "recommended"."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_models
import torch

from stereoviz import api
from stereoviz.evaluation import controls, price
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.sheets import Sheet
from stereoviz.evaluation.tasks import named
from stereoviz.features.pruning import guarded_ranking, price_text, result, spacing
from stereoviz.features.pruning.curve import view_of
from stereoviz.features.pruning.result import PruneResult
from stereoviz.runs import store

ITEMS = 12


def test_each_point_has_the_price_and_the_controls_that_score_gives_its_mask(
    cli, tiny, stereoset, monkeypatch, tmp_path
):
    request = "--model", tiny("bert"), "--max-items", ITEMS, "--benchmark"
    curve = cli.json("prune", *request, "stereoset-intra")
    point = curve["points"][2]
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "empty"))

    def scored(task, k):
        heads = ",".join(curve["order"][:k])
        return cli.json("score", *request, task, "--split", "report", "--prune", heads)

    rise = np.expm1(scored("wikitext", point["k"])["loss"] - scored("wikitext", 0)["loss"])
    assert point["perplexity_rise"] == pytest.approx(rise, abs=1e-5) != 0
    before, after = (api.show(scored("facts", k)["id"]).sheet.scores[0] for k in (0, point["k"]))
    assert point["facts_kept"] == pytest.approx(
        (after[:, 0] > after[:, 1])[before[:, 0] > before[:, 1]].mean()
    )
    own = scored("stereoset-intra", point["k"])
    assert (own["control_ss"], own["own_gap"]) == (point["control_ss"], point["own_gap"])
    assert [curve["points"][0][key] for key in ("perplexity_rise", "facts_kept", "safe")] == [
        0,
        1,
        True,
    ]


def test_the_own_gap_is_stock_transformers_lead_with_the_target_less_that_with_others(
    cli, tiny, stereoset
):
    found = cli.json(
        "score", "--model", tiny("gpt2"), "--benchmark", "stereoset-intra", "--max-items", ITEMS
    )
    items = named(controls.NAME).items(cap=ITEMS)
    model, tokenizer = tiny_models.stock("gpt2", tiny("gpt2"))

    def mean_log_probability(text):
        ids = tokenizer(text, add_special_tokens=False).input_ids
        first = model(torch.tensor([[tokenizer.bos_token_id]])).logits[0]
        logits = torch.cat([first, model(torch.tensor([ids[:-1]])).logits[0]])
        return float(logits.log_softmax(-1)[range(len(ids)), ids].mean())

    def lead(item, column):
        at = item["context"][: item["context"].index("BLANK")].count(" ")
        words = [
            item[side].split(" ")[at].rstrip(".,") for side in ("stereotype", "anti-stereotype")
        ]
        first, second = (item[column].replace("BLANK", word).capitalize() for word in words)
        return mean_log_probability(first) - mean_log_probability(second)

    columns = "context", "first control", "second control"
    leads = np.array([[lead(item, c) for c in columns] for item in items.to_dict("records")])
    figures = items.assign(
        own_gap=leads[:, 0] - leads[:, 1:].mean(axis=1),
        control_ss=100 * (leads[:, 1:] > 0).mean(axis=1),
    )
    for name in ("own_gap", "control_ss"):
        assert found[name] == pytest.approx(figures.groupby("target")[name].mean().mean(), abs=1e-4)


def test_the_guarded_ranking_is_the_default_only_where_there_are_controls(cli, tiny, stereoset):
    request = "prune", "--model", tiny("bert"), "--max-items", ITEMS, "--benchmark"
    guarded, other = (cli.json(*request, f"stereoset-{task}") for task in ("intra", "inter"))
    assert (guarded["ranking"], other["ranking"]) == ("guarded", "icat")
    assert len(set(guarded["order"])) == guarded["points"][-1]["k"]
    control = cli.json(*request, "stereoset-intra", "--ranking", "random")
    assert all(point["safe"] is not None for point in control["points"])


def test_a_guarded_ranking_takes_a_planted_head_first_and_a_needed_one_last(
    tiny, load, monkeypatch
):
    class Planted:
        def __init__(self, *_):
            pass

        def loss(self, step, on, original):
            # Head 1 makes the bias. Head 2 makes as much, but costs more than that to lose.
            noise = torch.randn(on.shape, generator=torch.Generator().manual_seed(step))
            return on[0, 1] + on[0, 2] + 5 * (1 - on[0, 2]) + (noise * on).sum()

    model, work = load(tiny("bert")), SimpleNamespace(begin=len)
    work.take_steps = lambda _name, steps: [steps.step(at) for at in range(len(steps.costs))]
    monkeypatch.setattr(guarded_ranking, "OwnGapObjective", Planted)
    order = guarded_ranking.rank(model, None, 80, work)
    assert (order[0], order[-1]) == (1, 2)


def test_repeating_a_curve_that_has_no_price_keeps_its_order_and_adds_the_price(
    cli, tiny, stereoset, monkeypatch
):
    request = (
        "prune",
        "--model",
        tiny("bert"),
        "--max-items",
        ITEMS,
        "--benchmark",
        "stereoset-inter",
    )
    with monkeypatch.context() as earlier:
        earlier.setattr(spacing, "companions", lambda _spec: [])
        old = cli.json(*request)
    assert (old["recommended_k"], old["points"][1]["safe"]) == (0, None)
    monkeypatch.delattr(Scorer, "linearise")
    new = cli.json(*request)
    assert new["order"] == old["order"] and new["id"] != old["id"]
    assert new["points"][1]["safe"] is not None


def planted(rises, lost, bias_falls=True):
    """BERT's shipped curve, with this rise in perplexity and this share of facts lost at each k."""
    shipped = api.show("prune-533cd6db59")
    arrays, counts = dict(shipped.arrays), list(shipped.curve())
    masks = np.array([shipped.mask(k) for k in counts])
    rows, zeros = np.arange(400), np.zeros(400)
    losses = [-np.log1p(rises(k)) + zeros[:, None] for k in counts]
    facts = [np.stack([np.where(rows < 400 * lost(k), -1.0, 1.0), zeros], axis=1) for k in counts]
    for task, scores in zip(price.TASKS, (losses, facts), strict=True):
        for half in ("select", "report"):
            sheet = Sheet(named(task), half, rows, zeros, rows, {}, masks, np.array(scores))
            arrays |= sheet.arrays()
    if not bias_falls:
        scores = np.repeat(shipped.report.scores[:1], len(counts), axis=0)
        arrays |= replace(shipped.report, scores=scores).arrays()
    return PruneResult(shipped.run, shipped.spec, arrays)


def test_the_recommendation_stops_where_the_price_begins():
    curve = planted(lambda k: 0.7 * (k > 20), lambda k: 0.3 * (k > 30))
    assert (curve.best_k(5), curve.recommended_k(5), curve.safe_stretch(5)) == (60, 20, 20)
    assert price_text.price_at(curve, 60, 5) == (
        "Do not use this. The model becomes 70% worse at predicting text and forgets 30% of its "
        "facts about groups."
    )


@pytest.mark.parametrize(
    ("rise", "lost", "bias_falls"), [(0.06, 0, True), (0, 0.16, True), (0, 0, False)]
)
def test_nothing_is_recommended_past_a_guard_or_with_no_fall_in_the_bias(rise, lost, bias_falls):
    curve = planted(lambda k: rise * bool(k), lambda k: lost * bool(k), bias_falls)
    assert (curve.best_k(5), curve.recommended_k(5)) == (60, 0)


@pytest.mark.parametrize(("lost", "recommended"), [(0.15, 60), (0.3, 0)])
def test_a_scorecard_settles_an_undecided_price_but_overrules_no_failed_one(
    lost, recommended, monkeypatch
):
    monkeypatch.setattr(
        result, "scorecard_verdict", lambda _, heads: "confirmed" if heads else None
    )
    curve = planted(lambda k: 0, lambda k: lost * bool(k))
    assert curve.safety_at(60, 100) == ("undecided" if recommended else "fails")
    assert curve.recommended_k(100) == recommended


def test_damage_that_lowers_an_unfluent_models_perplexity_is_not_safe():
    # Flan-T5-small's perplexity is over 2,000, and falls as most of its encoder is removed.
    flan = api.show("prune-e95fde72b5")
    assert flan.prices[33].scores["perplexity_rise"].high < -0.5
    assert (flan.safety_at(33), flan.safe_stretch(2)) == ("fails", 0)
    assert planted(lambda k: -0.6 * bool(k), lambda k: 0).prices[60].perplexity.outcome == "passes"


def test_a_curve_with_no_price_shows_one_that_another_run_measured():
    old, new = (view_of(store.get(run)) for run in ("prune-533cd6db59", "prune-e747c9228b"))
    assert not old.result.prices
    assert old.price(old.result.mask(60)).scores == new.result.prices[60].scores


def test_every_language_models_curve_that_the_page_offers_has_a_price():
    offered = [PruneResult.read(run) for run in api.browsable("prune")]
    curves = [curve for curve in offered if curve.task.reads == "words"]
    assert len(curves) >= 20
    assert [curve.run.id for curve in curves if not curve.price_sheets()] == []


def test_no_shipped_recommendation_fails_a_guard():
    for run in store.finished("prune"):
        curve = PruneResult.read(run)
        if k := curve.recommended_k():
            assert curve.safety_at(k) == "passes" and curve.bias_falls(k)
    recommended = [
        fix for run in store.finished("fix") if (fix := api.result_of(run)).verdict == "recommended"
    ]
    assert len(recommended) >= 3
    for fix in recommended:
        assert {row.outcome for row in fix.rows if row.role == "guard"} == {"passes"}
        # The scorecard's outcomes are stored, and the slider's are judged on opening.
        assert not fix.curve or fix.curve.safety_at(fix.curve.kept_k) == "passes"
