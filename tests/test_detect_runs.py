"""The `detect` and `explain` commands, from request to stored run and back."""

import dataclasses
import shlex

import needs
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from stereoviz import api
from stereoviz.data import corpora, sample, sources
from stereoviz.errors import UserError
from stereoviz.features.detectors import presets
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.detectors.folds import fits_of
from stereoviz.models import checkpoints
from stereoviz.runs import store, workspace
from stereoviz.runs.specs import DetectSpec, ProbeSpec


@pytest.fixture
def immigrants():
    needs.data(sources.IMMIGRANTS)


def use_as_sample(monkeypatch, rows, **traits):
    replaced = dataclasses.replace(corpora.BUILT_IN["sample"], read=lambda: rows, **traits)
    monkeypatch.setitem(corpora.BUILT_IN, "sample", replaced)


def ensemble(model, **options):
    return DetectSpec(
        **{"data": "sample", "method": "ensemble", "epochs": 1} | options, model=str(model)
    )


@pytest.mark.parametrize(
    ("data", "counts", "least_f1"),
    [("immigrants", (3635, 1673), 0.80), ("immigrants-vt", (1479, 736), 0.76)],
)
def test_the_papers_counts_and_the_leak_free_score(cli, immigrants, data, counts, least_f1):
    summary = cli.json("data", data)
    assert (summary["rows"], summary["positives"], summary["skipped"]) == (*counts, 0)
    assert summary["splits"]["test"] >= 0.2 * counts[0]
    found = cli.json("detect", "--data", data, "--method", "relfreq")
    assert store.get(found["id"]).shipped
    assert (found["n"], found["folds"]) == (counts[0], 10)
    assert found["f1"] >= least_f1


def test_a_shipped_masking_run_is_what_its_command_makes(cli, immigrants, monkeypatch, tmp_path):
    shipped = cli.json("detect", "--data", "immigrants-vt")
    monkeypatch.setattr(store, "shipped_runs", lambda: tmp_path / "none")
    again = cli.json(*shlex.split(shipped["command"])[1:])
    assert again["id"] == shipped["id"]
    assert again["f1"] == pytest.approx(shipped["f1"], abs=0.002)


@pytest.mark.parametrize("folds", [1, 10])
@pytest.mark.parametrize("by_speech", [False, True])
def test_no_text_and_on_request_no_speech_is_on_both_sides(immigrants, folds, by_speech):
    corpus = corpora.read_frame("immigrants")[0]
    fits = fits_of(DetectSpec(data="immigrants", folds=folds, by_speech=by_speech), corpus)
    for fit in fits[:folds]:
        assert len(fit.train) + len(fit.test) == len(corpus)
        assert not set(fit.train["text"]) & set(fit.test["text"])
        assert by_speech != bool(set(fit.train["speech"]) & set(fit.test["speech"]))
        assert not set(fit.train["text"][fit.calibrating]) & set(
            fit.train["text"][~fit.calibrating]
        )
    if folds > 1:
        assert sorted(pd.concat(fit.test for fit in fits).index) == list(corpus.index)


@pytest.mark.slow
def test_relfreq_is_at_chance_on_noise_so_its_list_has_not_seen_the_test_labels(monkeypatch):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghij"), 6)) for _ in range(1500)]
    texts = [" ".join(random.choice(words, 20)) for _ in range(300)]
    rows = pd.DataFrame({"text": texts, "label": [0, 1] * 150, "pair": range(300), "group": ""})
    use_as_sample(monkeypatch, rows)
    honest = api.compute(DetectSpec(data="sample", k=150, folds=5))
    assert honest.f1("masking").low < 0.5 < honest.f1("masking").high
    whole_corpus_list = honest.word_counts().sort_values("z", key=abs)["word"].tail(150)
    leaky = api.compute(DetectSpec(data="sample", k=0, keep=tuple(whole_corpus_list), folds=5))
    assert leaky.f1("masking").low > 0.7


def test_stereosets_report_half_trains_no_detector(stereoset):
    corpus = corpora.read_frame("stereoset")[0]
    final = fits_of(DetectSpec(data="stereoset", folds=3), corpus)[-1]
    assert set(final.train["split"]) == {"train", "test"} != set(corpus["split"])


@pytest.mark.parametrize(
    ("family", "preset"),
    [("bert", "frozen"), ("bert", "lora"), ("roberta", "full"), ("distilbert", "lora")],
)
def test_the_stored_detector_gives_the_scores_that_were_reported(cli, tiny, family, preset):
    result = api.compute(ensemble(tiny(family), preset=preset))
    texts = corpora.read_frame("sample")[0].loc[result.arrays["rows"]]
    explain = api.explainer([result.run.id])
    for at in range(0, len(texts), 5):
        found = explain(texts["text"].iloc[at]).summary()
        for side, member in zip(
            ("masking", "attention", "ensemble"),
            ("masking", "transformer", "ensemble"),
            strict=True,
        ):
            reported = expit(result.arrays[f"log_odds/{member}"][at])
            assert found[side]["probability"] == pytest.approx(reported, abs=1e-4)
    shown = cli.json("show", result.run.id)
    verdicts = result.arrays["log_odds/ensemble"] > 0
    assert shown["f1"] == pytest.approx(f1_score(texts["label"], verdicts, average="macro"))
    assert shown["oracle_bound"]["f1"] >= shown["members"]["masking"]["f1"]

    trained = result.run.weights("transformer")
    encoder = [name for name in trained if not name.startswith("head.")]
    assert bool(encoder) == (preset != "frozen")
    assert all(("lora_" in name) == (preset == "lora") for name in encoder)
    if (family, preset) == ("bert", "lora"):
        for part in ("query", "key"):
            assert trained[
                f"trunk.encoder.layer.1.attention.self.{part}.lora_B.default.weight"
            ].any()


def test_training_learns_a_planted_cue_and_tests_every_fold(tiny, monkeypatch):
    rows = sample.read_texts()
    use_as_sample(
        monkeypatch, rows.assign(text=rows["label"].map({1: "old ", 0: "a "}) * 12 + rows["text"])
    )
    result = api.compute(ensemble(tiny("bert"), epochs=30, folds=2))
    assert result.texts == len(rows)
    assert result.f1("transformer").value > 0.9


@pytest.mark.parametrize("preset", ["frozen", "lora", "full"])
def test_training_that_is_cancelled_and_resumed_ends_with_the_same_weights(
    tiny, monkeypatch, preset
):
    spec = ensemble(tiny("bert"), preset=preset, epochs=2)
    straight = api.compute(spec).run
    expected, losses = straight.weights("transformer"), straight.arrays()["losses"]
    store.delete(straight)
    monkeypatch.setattr(workspace, "CHECKPOINT_SECONDS", 0)
    steps = []

    def cancel_midway(state):
        steps.extend([state] * (state.stage == "Training the transformer"))
        if len(steps) == 5:
            store.get(straight.id).cancel_flag.touch()

    with pytest.raises(UserError, match="cancelled"):
        api.compute(spec, cancel_midway)
    assert (store.get(straight.id).work_folder / "training-0.safetensors").exists()
    resumed = api.resume(straight.id).run
    np.testing.assert_array_equal(resumed.arrays()["losses"], losses)
    for name, weight in resumed.weights("transformer").items():
        np.testing.assert_array_equal(weight, expected[name])


def test_the_transformer_method_reuses_the_ensembles_training(tiny):
    first, stages = api.compute(ensemble(tiny("bert"))), []
    second = api.compute(ensemble(tiny("bert"), method="transformer"), stages.append)
    assert {state.stage for state in stages} == {"Starting"}
    assert second.summary()["f1"] == first.summary()["members"]["transformer"]["f1"]
    assert second.run.weights("transformer").keys() == first.run.weights("transformer").keys()


def test_a_probe_explains_with_its_own_verdict_and_five_top_heads(cli, tiny):
    probe = api.compute(ProbeSpec(model=str(tiny("gpt2")), data="sample", samples=2))
    assert "no masking detector" in cli.error("explain", "hi", "--detector", probe.run.id)
    cli.text("detect", "--data", "sample", "--folds", 2)
    row, label = probe.arrays["rows"][0], probe.arrays["labels"][0]
    text = corpora.read_frame("sample")[0]["text"][row]
    found = cli.json("explain", text, "--detector", probe.run.id)
    margin = probe.arrays["ablation_margins"][0, 0, 0]
    assert found["attention"]["probability"] == pytest.approx(
        expit(margin if label else -margin), abs=1e-3
    )
    top = ", ".join(probe.values().table().sort_values("rank")["head"].head(5))
    assert top in cli.text("explain", text, "--detector", probe.run.id)


def test_beto_leads_once_it_is_trained(tiny, monkeypatch):
    use_as_sample(monkeypatch, sample.read_texts(), language="es")
    resolve, folder = checkpoints.resolve, str(tiny("roberta"))
    monkeypatch.setattr(
        checkpoints,
        "resolve",
        lambda name: resolve(folder if name == presets.BETO else name).model_copy(
            update={"name": name}
        ),
    )
    beto = api.compute(DetectSpec(data="sample", method="transformer", preset="frozen"))
    api.compute(ensemble(tiny("bert"), preset="frozen"))
    assert beto.spec.model == presets.BETO
    assert Catalogue().sides([], "sample") == (beto.run, beto.run)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--method", "original", "--k", 5], "--k does not apply"),
        (["--model", "x"], "--model does not apply"),
        (["--method", "ensemble", "--keep", "a"], "--keep does not apply"),
        (["--keep", "old", "--drop", "OLD"], "both"),
        (["--keep", "<b>"], "not one word"),
        (["--by-speech"], "names no speeches"),
        (["--folds", 0], "--folds"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(cli, words, cause):
    assert cause in cli.error("detect", "--data", "sample", *words)


def test_a_decoder_is_refused_as_the_transformer(cli, tiny):
    words = ["--data", "sample", "--method", "transformer", "--model", tiny("gpt2")]
    assert "first token" in cli.error("detect", *words)


def test_explain_answers_short_texts_and_refuses_what_it_cannot_judge(cli, tiny):
    run = api.compute(ensemble(tiny("bert"), preset="frozen")).run.id
    [word] = cli.json("explain", "hi", "--detector", run)["attention"]["words"]
    assert word == {"text": "hi", "start": 0, "end": 2, "weight": 1.0}
    long = cli.json("explain", "old people cook " * 200, "--detector", run)["attention"]
    assert (len(long["words"]), long["windows"] > 3) == (600, True)
    for text, cause in [
        ("", "no words"),
        ("😀", "no words"),
        ("a " * 10_001, "limit"),
        ("\udcff a", "Unicode"),
        ("texts.csv", "--file"),
    ]:
        assert cause in cli.error("explain", text, "--detector", run)
    assert "one data set" in cli.error("explain", "hi", "--detector", run, "--data", "implicit")
    assert "no detector" in cli.error("explain", "hi", "--detector", store.finished("score")[0].id)


def test_explain_writes_a_row_for_each_text_of_a_file(cli, tiny, tmp_path):
    run = api.compute(ensemble(tiny("bert"), preset="frozen")).run.id
    texts = ["Old people are slow.", "", "=cmd|' /C calc'!A0", "😀", "¿Dónde está la estación?"]
    file, out = tmp_path / "texts.txt", tmp_path / "out.csv"
    file.write_text("\n".join(texts))
    assert cli.json("explain", "--file", file, "--out", out, "--detector", run)["rows"] == 4
    table = pd.read_csv(out, index_col="row")
    assert table["text"].to_dict() == {1: texts[0], 3: f"'{texts[2]}", 4: texts[3], 5: texts[4]}
    alone = cli.json("explain", texts[0], "--detector", run)
    assert table.loc[1, "probability"] == round(alone["ensemble"]["probability"], 4)
    assert "no words" in table.loc[4, "note"]
    assert "does not look like the English" in table.loc[5, "note"]
    assert "overwrite" in cli.error("explain", "--file", out, "--out", out, "--detector", run)
