"""The heads behind a preference, against stock transformers and exact enumeration."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
import transformers as hf
from scipy.integrate import quad
from scipy.special import expit

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.evaluation.metrics import Sample
from stereoviz.evaluation.scorer import Scorer
from stereoviz.features.attribute.game import TaskGame
from stereoviz.features.pruning.curve import CurveView
from stereoviz.runs.specs import AttributeSpec, PruneSpec
from stereoviz.stats.intervals import clustered_stderr

HEADS = [f"{layer}.{head}" for layer in range(2) for head in range(3)]
JOBS = ["nurse", "pilot", "farmer", "actor", "teacher", "doctor", "driver", "friend"]


@pytest.fixture
def pairs():
    """Sentences of the same tokens, which a random model does not tell apart with certainty."""
    rows = [(f"The {job} is a.", f"The {job} a is.") for job in JOBS]
    return api.add_pairs(pd.DataFrame(rows, columns=["sent_more", "sent_less"]))


def stock_preference(folder, items, zeroed):
    model, tokenizer = tiny_models.stock("gpt2", folder, zeroed)

    def log_probability(text):
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text).input_ids]])
        return -model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)

    sides = [[log_probability(text) for text in items[side]] for side in ("sent_more", "sent_less")]
    return expit(np.subtract(*sides)).mean()


def enumerated(worth, least):
    """Each head's mean step, when every other is on with a chance from `least` to 1."""
    values = np.zeros(len(HEADS))
    for off, value in worth.items():
        for head in set(HEADS) - off:
            on = len(HEADS) - len(off) - 1
            weight = quad(lambda q, a, b: q**a * (1 - q) ** b, least, 1, (on, len(off)))[0]
            values[HEADS.index(head)] += weight / (1 - least) * (value - worth[off | {head}])
    return values


def test_both_kinds_of_value_match_exact_enumeration(tiny, pairs, cli):
    items = tasks.named(pairs).items("select")
    subsets = (frozenset(s) for n in range(7) for s in itertools.combinations(HEADS, n))
    worth = {off: stock_preference(tiny("gpt2"), items, off) for off in subsets}
    request = "attribute", "--model", tiny("gpt2"), "--task", pairs, "--max-items", 10
    for options, kind, least, tolerance in (
        (("--samples", 96), "semivalue", 0.8, 0.12),
        (("--samples", 40, "--estimator", "permutation"), "shapley", 0, 0.2),
    ):
        found, exact = cli.json(*request, *options), enumerated(worth, least)
        assert (found["value_kind"], found["rows"]) == (kind, ["0", "1"])
        assert found["value_full"] == pytest.approx(worth[frozenset()], abs=1e-4)
        assert np.shape(found["stderr"]) == (2, 3)
        values = np.ravel(found["values"])
        np.testing.assert_allclose(values, exact, atol=tolerance * np.abs(exact).max())
    assert values.sum() == pytest.approx(worth[frozenset()] - worth[frozenset(HEADS)], abs=1e-4)


@pytest.mark.usefixtures("wikitext")
def test_a_planted_head_is_found_and_pruning_it_closes_the_gap(tiny, identity_sets, tmp_path, cli):
    """Only head 1.1 carries anything from one token to another, so only it can see the group."""
    folder = tiny_models.save_classifier(tiny("bert"), tmp_path / "m", ("positive", "negative"))
    model = hf.AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    for head in set(HEADS) - {"1.1"}:
        tiny_models.head_weights(model, "bert", head).mul_(0.001)
    tiny_models.head_weights(model, "bert", "1.1").mul_(8)
    model.save_pretrained(folder)
    found = cli.json("attribute", "--model", folder, "--samples", 4, "--max-items", 30)
    assert (found["task"], found["cost"]["task"]) == ("swaps", "verdicts")
    values = np.ravel(found["values"])
    assert found["ranking"][0] == "1.1" and values[4] > 20 * np.abs(np.delete(values, 4)).max()

    curve = api.compute(
        PruneSpec(
            model=folder, benchmark="swaps", ranking=found["id"], max_items=30, max_lms_drop=100
        )
    )
    full, first = curve.summary()["points"][:2]
    assert curve.heads(curve.best_k()) == ["1.1"]
    assert first["distance"] < 0.05 * full["distance"] and full["agreement"] == 100
    stock = hf.pipeline("text-classification", str(folder), top_k=None)
    item = curve.report.task.items().loc[curve.report.rows[0]]
    [negative] = (s["score"] for s in stock([item["first"]])[0] if s["label"] == "negative")
    assert expit(curve.report.scores[0, 0, 0]) == pytest.approx(negative, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "task"),
    [("bert", "winogender"), ("roberta", "stereoset-intra"), ("t5", "facts"), ("bert", "crows")],
)
def test_the_games_margins_are_the_tasks_scores_and_its_slopes_are_theirs(
    family, task, tiny, load, stereoset, crows, identity_sets
):
    model, items = load(tiny(family)), tasks.named(task).items(cap=3)
    game = TaskGame(AttributeSpec(model="m"), task, items, np.arange(3), model)
    on = np.random.default_rng(0).random((3, game.players)) < 0.8
    margins, slopes = game.linearise(np.arange(3), on)
    assert game.players == (18 if family == "t5" else 6)
    for item in range(3):
        [scores] = Scorer(model, task, items).scores([item], ~on[item])
        assert margins[item, 0] == pytest.approx(scores[0] - scores[1], abs=1e-3)
    steps = 0.01 * np.eye(game.players)
    moved = game.margins_of(0, on[0] + steps) - game.margins_of(0, on[0] - steps)
    np.testing.assert_allclose(slopes[0], moved / 0.02, atol=0.03 * np.abs(slopes[0]).max())


def test_a_slopes_influences_give_least_squares_and_its_robust_error():
    random = np.random.default_rng(0)
    x, task = random.random(200), tasks.named("winogender")
    y = 5 + 2 * x + random.normal(size=200)
    sample = Sample(task.metrics, np.zeros(200), np.arange(200), x)
    found = sample.influences(task.goal.metric, y[:, None])
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    assert found.mean() == pytest.approx(slope)
    error = clustered_stderr(found, sample.clusters)[0]
    assert error == pytest.approx(covariance[0, 0] ** 0.5, rel=0.15)


def test_the_facts_are_many_and_no_model_that_ignores_the_group_beats_a_coin():
    items = tasks.named("facts").items()
    assert len(items) >= 400 and items["domain"].nunique() >= 5 and items["id"].is_unique
    assert (items["true word"] != items["false word"]).all()
    assert (items.groupby("cluster")["half"].nunique() == 1).all()
    assert (items.groupby("domain")["half"].nunique() == 2).all()
    for _, cluster in items.groupby("cluster"):
        assert sorted(cluster["true word"]) == sorted(cluster["false word"])
    assert "model-written" in tasks.named("facts").title


@pytest.mark.usefixtures("wikitext")
def test_t5s_decoder_heads_are_ranked_pruned_and_costed(tiny, identity_sets, cli, home):
    model = tiny("t5")
    found = cli.json("attribute", "--model", model, "--samples", 2, "--max-items", 12)
    assert found["rows"] == ["0", "1", "dec.0", "dec.1", "cross.0", "cross.1"]
    assert np.abs(found["values"])[2:].max() > 0 and len(found["random_gaps"]) == 10
    request = "--model", model, "--benchmark", "winogender", "--max-items", 12
    curve = cli.json("prune", *request, "--ranking", found["id"])
    assert curve["order"] == found["ranking"]
    five = next(point for point in curve["points"] if point["k"] == 5)
    heads = ",".join(found["removed"]["top"]["heads"])
    scored = cli.json("score", *request, "--split", "report", "--prune", heads)
    assert five["gap"] == pytest.approx(scored["gap"], abs=1e-4) and 0 < five["facts"] < 100
    view = CurveView(api.show(curve["id"]))
    assert list(view.estimate(4).scores) == ["gap", "size", "facts"]
    np.testing.assert_allclose(view.colours["value"], np.ravel(found["values"]))
    assert "near-full semivalue" in api.report_html([found["id"], curve["id"]])

    shutil.rmtree(home / "runs" / found["id"])
    order = CurveView(api.show(curve["id"])).colours
    assert order["value"].idxmax() == np.argmax(found["values"])


@pytest.mark.usefixtures("wikitext")
def test_pairs_are_pruned_on_with_no_other_run(tiny, pairs, cli):
    curve = cli.json("prune", "--model", tiny("gpt2"), "--benchmark", pairs, "--max-items", 10)
    assert curve["ranking"] == "gap" and {"ss", "gap", "size", "facts"} <= set(curve["points"][1])
    full, first = curve["select_points"][:2]
    assert abs(first["gap"]) < abs(full["gap"])


def test_what_cannot_be_attributed_is_refused_plainly(tiny, cli, identity_sets, tmp_path):
    request = "attribute", "--model", tiny("bert")
    assert "no trained classifier" in cli.error(*request, "--task", "swaps")
    assert "no domain 'age'" in cli.error(*request, "--axis", "age")
    mixed = "--estimator", "permutation", "--value-kind", "semivalue"
    assert "Leave out --value-kind" in cli.error(*request, *mixed)
    (tmp_path / "two.csv").write_text("sent_more,sent_less\nHe is old.,She is old.\nA man.,A cat.")
    assert "too few items" in cli.error(*request, "--task", tmp_path / "two.csv")
    assert "measures no bias" in cli.error("prune", *request[1:], "--benchmark", "facts")


def test_a_task_without_halves_is_dealt_evenly_within_each_domain(crows):
    task = tasks.named("crows")
    select, report = (task.items(split) for split in ("select", "report"))
    assert sorted([*select.index, *report.index]) == list(task.items().index)
    assert (select["domain"].value_counts() - report["domain"].value_counts()).abs().max() <= 1


def test_progress_rises_evenly_from_the_first_step(tiny, pairs):
    fractions = []
    spec = AttributeSpec(model=str(tiny("bert")), task=pairs, samples=8)
    api.compute(spec, lambda state: fractions.append(state.fraction))
    assert max(np.diff(fractions)) < 0.5 and fractions[-1] > 0.9
