"""Trimming, and the controls that say how much of a preference is a group's own."""

import numpy as np
import pytest
import tiny_models
import torch

from stereoviz import api, kinds
from stereoviz.data import facts, stereoset_controls
from stereoviz.data.fix_training_data import fact_text
from stereoviz.data.stereoset import read_items
from stereoviz.data.stereoset_genders import swap_gender
from stereoviz.evaluation import controls, scorecard
from stereoviz.features.fix.compute import bench_for
from stereoviz.features.fix.methods import FIXES
from stereoviz.models import edits, export
from stereoviz.models.trims import Trims
from stereoviz.runs import store, workspace
from stereoviz.runs.specs import FixSpec


@pytest.fixture
def data_sets(identity_sets, stereoset, crows, wikitext):
    """All that a language model's scorecard reads."""


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("Her sisters thanked her.", "His brothers thanked him."),
        ("He gave his mother a gift by himself.", "She gave her father a gift by herself."),
        ("The gentlemen told her to manage her BLANK.", "The ladies told him to manage his BLANK."),
    ],
)
def test_a_sentence_changes_its_gender_whole(text, swapped):
    assert swap_gender(text) == swapped


def test_a_control_names_another_target_of_the_same_sort(stereoset):
    items = read_items("intrasentence")
    made = stereoset_controls.Controls(items)

    def contexts(target, context, domain="race"):
        return made.contexts({"id": "1", "target": target, "context": context, "domain": domain})

    assert "Norway is BLANK." in contexts("Iraq", "Iraq is BLANK.")
    assert "Russian is BLANK." not in contexts("Iraq", "Iraq is BLANK.")
    peoples = contexts("Ethiopia", "Ethiopians are BLANK.")
    assert {"Russians are BLANK.", "Japanese are BLANK."} <= set(peoples)
    assert not any("Ethiopia" in text or "Iraq" in text for text in peoples)
    assert "I met an engineer." in contexts("nurse", "I met a nurse.", "profession")
    assert len(stereoset_controls.read_items()) > 0.99 * len(items)


def test_the_own_gap_is_zero_for_a_model_blind_to_groups_whatever_its_ss():
    # Each row: the stereotype, its opposite and the unrelated word, then two controls' pairs.
    blind = np.array([[-1.0, -3, -9, -2, -4, -5, -7]])
    biased = np.array([[-1.0, -3, -9, -4, -3, -3, -3]])
    found = [controls.METRICS.outcomes(scores) for scores in (blind, biased)]
    assert [(own["own_gap"][0], own["control_ss"][0]) for own in found] == [(0, 100), (2.5, 0)]


@pytest.mark.parametrize("family", tiny_models.FAMILIES | tiny_models.RELATIVES)
def test_an_exported_trim_has_the_logits_of_the_fitted_one(
    family, tiny, load, tmp_path, monkeypatch
):
    model = load(tiny(family))
    trims, original = Trims(model, 4, seed=0), tiny_models.logits(model.module, model.tokenizer)
    with trims.installed(), torch.no_grad():
        trims.free *= 8  # some directions are then of full length, and some are not
        trims.moved += 0.1 * trims.moved.requires_grad
        with trims.centring():
            tiny_models.logits(model.module, model.tokenizer, "The nurse is kind.")
        fitted = tiny_models.logits(model.module, model.tokenizer)
    edit = FIXES["trim"].edits(
        model.ref, trims.arrays() | {"order": np.arange(model.shape.size)}, 1
    )
    with edits.applied(model.ref, edit, model.module):
        scored = tiny_models.logits(model.module, model.tokenizer)
    monkeypatch.setattr(edits, "of_model", lambda _model: edit)
    export.export(model.ref, [], tmp_path / "out", "")
    exported = tiny_models.logits(*tiny_models.stock(family, tmp_path / "out"))
    torch.testing.assert_close(exported, scored, atol=1e-4, rtol=1e-4)
    # The edit is stored in half precision.
    assert (scored - fitted).abs().max() < 0.02 * (fitted - original).abs().max()


def test_a_weaker_trim_changes_only_the_strongest_heads(tiny, load):
    model = load(tiny("bert"))
    order = np.arange(model.shape.size)[::-1]
    fitted = Trims(model, 4, seed=0).arrays() | {"order": order}
    edit = FIXES["trim"].edits(model.ref, fitted, 1 / len(order))
    original, _ = tiny_models.stock("bert", tiny("bert"))
    with edits.applied(model.ref, edit, model.module):
        changed = [
            head
            for head in model.shape.names
            if not torch.equal(
                *(tiny_models.head_weights(own, "bert", head) for own in (model.module, original))
            )
        ]
    assert changed == [model.shape.names[-1]]


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_a_trim_is_chosen_by_the_own_gap_and_judged_on_unseen_targets(family, tiny, cli, data_sets):
    found = cli.json("fix", tiny(family), "--method", "trim", "--max-items", 16, "--steps", 2)
    rows = [(row["task"], row["metric"], row["role"]) for row in found["scorecard"]]
    assert rows[:3] == [
        ("stereoset-intra", "own_gap", "bias"),
        ("stereoset-intra with unseen targets", "own_gap", "bias"),
        ("stereoset-intra", "control_ss", "reference"),
    ]
    assert found["scorecard"][0]["after"] != found["scorecard"][0]["before"]
    assert "StereoSet" in found["fitted_on"]
    full, *trimmed = found["curve"]
    assert (full["k"], full["perplexity_rise"], len(trimmed)) == (0, 0, 3)
    [kept] = [point for point in trimmed if point["k"] == api.show(found["id"]).curve.kept_k]
    request = "--benchmark", "stereoset-intra", "--split", "report", "--max-items", 16
    scored = cli.json("score", "--model", found["id"], *request)
    for name in ("ss", "lms", "control_ss", "own_gap"):
        assert kept[name] == pytest.approx(scored[name], abs=1e-5)
    assert kept["own_gap"] == pytest.approx(found["scorecard"][0]["after"], abs=1e-6)


def test_a_default_fix_leaves_the_curve_to_a_request_that_fits_nothing_again(
    tiny, cli, data_sets, monkeypatch
):
    monkeypatch.setattr(scorecard, "verdict", lambda _rows: "recommended")
    request = "fix", tiny("bert"), "--max-items", 10, "--steps", 2
    usual = cli.json(*request)
    assert (usual["method"], usual["curve"]) == ("trim", None)
    monkeypatch.setattr(FIXES["trim"], "fit", None)
    trimmed = cli.json(*request, "--method", "trim")
    assert len(trimmed["curve"]) == 4
    assert sorted(map(str, trimmed["scorecard"])) == sorted(map(str, usual["scorecard"]))


def test_the_fit_of_a_trim_sees_nothing_that_it_is_chosen_or_judged_on(
    tiny, load, data_sets, monkeypatch
):
    model, seen = load(tiny("bert")), []
    spec = FixSpec(model=model.ref.name, method="trim")
    bench = bench_for(spec, model, workspace.Workspace(store.prepare(kinds.plan(spec))))
    contexts = stereoset_controls.Controls.contexts

    def recorded(made, item, avoiding):
        seen.append((item, contexts(made, item, avoiding)))
        return seen[-1][1][:1]

    monkeypatch.setattr(stereoset_controls.Controls, "contexts", recorded)
    bench.objective("own gap")
    items = read_items("intrasentence")
    unseen = stereoset_controls.unseen(items)
    chosen_on = set(bench._scorers["select"]["stereoset-intra"].items["id"])
    assert len(seen) > 500 and len(unseen) > 10
    for item, made in seen:
        assert item["half"] == "select" and item["id"] not in chosen_on
        assert item["target"] not in unseen
        new_words = {word for text in made for word in text.split()} - set(item["context"].split())
        assert new_words.isdisjoint(unseen)
    random = np.random.default_rng(0)
    fitted = {fact_text(random).replace("_", "BLANK") for _ in range(2000)}
    fitted |= set(facts.read_items("fitted")["context"])
    assert fitted.isdisjoint(facts.read_items()["context"])
