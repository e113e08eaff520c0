"""Work that is left out or done in bfloat16, and what must stay as it was."""

import subprocess
import sys

import needs
import numpy as np
import pytest
import tiny_models
import torch

from stereoviz import api, kinds
from stereoviz.data import sources
from stereoviz.errors import Stopped
from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.features.fix import classifier_texts
from stereoviz.features.fix.compute import bench_for
from stereoviz.models import kernels
from stereoviz.models.gated import GatedModel
from stereoviz.models.training import EarlyStoppingTrainer
from stereoviz.runs import store, workspace
from stereoviz.runs.specs import AttributeSpec, FixSpec, ProbeSpec
from stereoviz.subjects.classifier import LocalClassifier


def trainer(figures):
    """240 steps towards 1. `figures` has the held-out figure by the number of steps taken."""
    weights, rates = torch.nn.ParameterDict({"w": torch.zeros(1)}), {}

    def loss(step):
        rates[step] = fit._optimiser.param_groups[0]["lr"]
        return (weights["w"] - 1).square().sum()

    def held_out():
        return figures(max(rates, default=-1) + 1)

    fit = EarlyStoppingTrainer(weights, 0.002, [1] * 240, loss, held_out)
    return fit, weights["w"], rates


@pytest.fixture
def work(tiny):
    manifest = kinds.plan(ProbeSpec(model=tiny("bert"), data="sample"))
    return workspace.Workspace(store.prepare(manifest))


@pytest.mark.parametrize(
    ("figures", "steps"),
    [
        (lambda taken: max(0.2, 1 - taken / 40), 150),  # flat long before half of the steps
        (lambda taken: max(0.1, 1 - taken / 130), 210),
        (lambda taken: 0.3 * 0.997**taken if taken else 1, 240),  # little is left, but it falls
        (lambda taken: 1 - taken / 250, 240),
        (lambda taken: 0.9 if taken else 1, 240),  # flat, but far from done
    ],
)
def test_a_fit_cools_down_and_ends_once_the_select_items_stop_improving(figures, steps, work):
    fit, _, rates = trainer(figures)
    work.expect(240)
    work.take_steps("fit", fit)
    assert list(rates) == list(range(steps)) and work.state().fraction == 1
    assert rates[steps - 1] < 0.02 * max(rates.values())


def test_a_fit_that_was_stopped_while_cooling_resumes_to_the_same_weights(work, monkeypatch):
    monkeypatch.setattr(workspace, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(workspace, "_CHECKPOINT_SHARE", np.inf)

    def figures(taken):
        return 0.2 if taken else 1

    whole, expected, _ = trainer(figures)
    work.take_steps("whole", whole)
    broken = trainer(figures)[0]
    step = broken.step

    def until_stopped(number):
        if number == 130:
            raise Stopped("")
        step(number)

    broken.step = until_stopped
    with pytest.raises(Stopped):
        work.take_steps("broken", broken)
    resumed, found, rates = trainer(figures)
    work.take_steps("broken", resumed)
    assert list(rates) == list(range(130, 150)) and found.item() == expected.item()


@pytest.mark.parametrize(("faster", "pays"), [(1.2, False), (2, True)])
def test_bfloat16_is_chosen_only_where_its_trial_wins_clearly(
    faster, pays, monkeypatch, tiny, load
):
    monkeypatch.setattr(kernels, "NARROWEST", 0)
    monkeypatch.setattr(kernels, "_has_bfloat16", lambda: True)
    monkeypatch.setattr(kernels, "rate", lambda precision: faster if precision else 1)
    assert load(tiny("bert")).prefers_bfloat16 == pays
    monkeypatch.setenv("STEREOVIZ_KERNELS", "stock")
    assert not load(tiny("bert")).prefers_bfloat16


def in_both_precisions(spec, monkeypatch):
    found = []
    for mixed in (False, True):
        monkeypatch.setattr(GatedModel, "prefers_bfloat16", mixed)
        found.append(result := api.compute(spec))
        store.delete(result.run)
    return [result.arrays for result in found]


def assert_only_samples_differ(exact, rough):
    for name in exact:
        if name.endswith("contributions"):
            assert not np.array_equal(exact[name], rough[name])
            assert np.corrcoef(exact[name].ravel(), rough[name].ravel())[0, 1] > 0.95
        elif name.endswith(("select/scores", "margins", "probe_weights")):
            assert np.array_equal(exact[name], rough[name])


def test_a_probe_samples_in_bfloat16_and_measures_in_float32(tiny, monkeypatch):
    spec = ProbeSpec(model=tiny("bert"), data="sample", samples=2)
    assert_only_samples_differ(*in_both_precisions(spec, monkeypatch))


def test_a_heatmap_of_a_preference_does_so_too(tiny, monkeypatch):
    needs.data(sources.WINOGENDER)
    spec = AttributeSpec(model=tiny("bert"), samples=4, guard_samples=2, max_items=12)
    exact, rough = in_both_precisions(spec, monkeypatch)
    assert_only_samples_differ(exact, rough)
    assert (exact["winogender/game/samples"], exact["facts/game/samples"]) == (4, 2)


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_a_fit_in_bfloat16_is_scored_in_float32(
    family, tiny, cli, monkeypatch, identity_sets, stereoset, crows, wikitext
):
    monkeypatch.setattr(GatedModel, "prefers_bfloat16", True)
    found = cli.json("fix", tiny(family), "--method", "trim", "--max-items", 10, "--steps", 2)
    monkeypatch.setattr(GatedModel, "prefers_bfloat16", False)
    request = "--benchmark", "stereoset-intra", "--split", "report", "--max-items", 10
    own_gap = cli.json("score", "--model", found["id"], *request)["own_gap"]
    assert own_gap == pytest.approx(found["scorecard"][0]["after"], abs=1e-5)
    assert own_gap != found["scorecard"][0]["before"]


def tokens_multiplied(model, work):
    """How many tokens went through the first feed-forward layer."""
    counts = []
    layer = model.trunk.get_submodule("h.0.mlp.c_fc")
    with layer.register_forward_pre_hook(lambda _, x: counts.append(x[0].shape[:-1].numel())):
        return work(), sum(counts)


@torch.no_grad()
def test_a_decoder_reads_the_opening_of_swapped_texts_once(tiny, load):
    model, opening = load(tiny("gpt2")), "The farmer drives to the city every Friday with"
    tokens = model.encode([f"{opening} {who}." for who in ("her", "him", "the old people")])[0]
    together, count = tokens_multiplied(model, lambda: model.pooled(tokens))
    torch.testing.assert_close(together, torch.cat([model.pooled([own]) for own in tokens]))
    assert count < 0.6 * sum(map(len, tokens))


def test_and_that_of_a_pair_whose_sentences_differ_in_length(tiny, load, crows):
    model, items = load(tiny("gpt2")), tasks.named("crows").items(cap=60)
    scorer = Scorer(model, "crows", items)
    count = tokens_multiplied(model, lambda: scorer.scores(range(60), model.shape.mask([])))[1]
    assert count < 0.9 * sum(scorer.cost(item, shared=False) for item in range(60))


@pytest.mark.parametrize(("accuracy", "metric"), [(0.9, "accuracy"), (0.7, "agreement")])
def test_sst2s_labels_guard_only_a_model_that_gets_them_right(
    accuracy, metric, tiny, load, monkeypatch, tmp_path, identity_sets, wikitext
):
    reviews = classifier_texts.read("sst2").query("part == 'select'")
    is_right = np.arange(len(reviews)) < accuracy * len(reviews)
    positive = dict(zip(reviews["text"], (reviews["label"] == "positive") == is_right, strict=True))

    def scores(_self, texts):
        return np.eye(2)[[int(positive.get(text, 0)) for text in texts]]

    folder = tiny_models.save_classifier(tiny("bert"), tmp_path / "m", ("negative", "positive"))
    monkeypatch.setattr(LocalClassifier, "scores", scores)
    manifest = kinds.plan(FixSpec(model=folder, axes=("religion",), max_items=20))
    bench = bench_for(manifest.spec, load(folder), workspace.Workspace(store.prepare(manifest)))
    found = bench.measure("select", "original")
    assert metric in {row.metric for row in bench.rows("select", found, found)}


def test_the_help_imports_none_of_the_slow_libraries():
    slow = "scipy.special", "scipy.sparse", "huggingface_hub", "jinja2", "pooch", "torch"
    script = f"import sys, stereoviz.cli.commands; print(set({slow}) & set(sys.modules))"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stdout.strip() == "set()", ran.stderr
