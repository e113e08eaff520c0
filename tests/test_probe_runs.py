import dataclasses
import json
import shlex
import shutil

import numpy as np
import pytest
import tiny_models
from stored_runs import shown_finding

from stereoviz import api
from stereoviz.data import corpora, sample
from stereoviz.features.probe import budget, probe_text
from stereoviz.features.probe.curves import PAYOFFS
from stereoviz.runs import store


@pytest.fixture
def probe(cli, tiny):
    return lambda *options, model=None: cli.json(
        "probe", "--model", model or tiny("bert"), "--data", "sample", *options
    )


def own_runs(cli):
    return [run for run in cli.json("runs") if not run["shipped"]]


def test_every_family_gives_a_heatmap_whose_exact_values_add_up(family, tiny, probe):
    result = probe(
        "--estimator", "permutation", "--samples", 2, "--max-texts", 6, model=tiny(family)
    )
    for metric in ("probability", "accuracy"):
        assert np.shape(result["shapley"][metric]) == np.shape(result["stderr"][metric]) == (2, 3)
        gain = result["value_full"][metric] - result["value_empty"][metric]
        assert np.sum(result["shapley"][metric]) == pytest.approx(gain, abs=1e-5)


def test_show_resume_and_the_stored_command_all_give_the_stored_run(cli, probe, tiny):
    result = probe("--samples", 3)
    assert result["value_full"]["accuracy"] == result["probe_accuracy"]
    assert cli.json("show", result["id"]) == cli.json("resume", result["id"]) == result
    assert cli.json(*shlex.split(result["command"])[1:]) == result
    assert probe_text.probe_quality(api.show(result["id"])) in cli.text("show", result["id"])
    [listed] = own_runs(cli)
    expected = {"kind": "probe", "model": str(tiny("bert")), "data": "sample", "status": "done"}
    assert listed.items() >= expected.items()


def test_seed_and_estimator_change_neither_the_probe_nor_the_texts(probe):
    options = [("--seed", 1), ("--seed", 2), ("--estimator", "permutation")]
    runs = [api.show(probe("--samples", 1, "--max-texts", 10, *o)["id"]).arrays for o in options]
    for other in runs[1:]:
        np.testing.assert_array_equal(other["rows"], runs[0]["rows"])
        np.testing.assert_array_equal(other["probe_weights"], runs[0]["probe_weights"])
        assert (other["contributions"] != runs[0]["contributions"]).any()
    assert len(runs[0]["rows"]) == 10


def test_sampling_stops_when_stable_or_at_its_budget(probe, monkeypatch):
    stable = probe()
    assert stable["stability"]["probability"] >= budget.STABILITY_TARGET
    assert probe("--samples", stable["samples"])["shapley"] == stable["shapley"]
    monkeypatch.setattr(budget, "STABILITY_TARGET", 1.01)
    monkeypatch.setattr(budget, "BUDGET_COALITIONS", 24 * 12)
    assert probe("--seed", 1)["samples"] == 12


def test_a_probe_of_labels_that_say_nothing_is_called_chance(cli, probe, monkeypatch):
    rows = sample.read_texts()
    twins = rows.assign(text=rows.groupby("pair")["text"].transform("first"))
    replaced = dataclasses.replace(corpora.BUILT_IN["sample"], read=lambda: twins)
    monkeypatch.setitem(corpora.BUILT_IN, "sample", replaced)
    result = probe("--samples", 1)
    assert (result["verdict"], result["stability"]["probability"]) == ("at chance", None)
    assert "at chance" in cli.text("show", result["id"])


def test_other_weights_under_the_same_name_are_another_run(probe, tmp_path):
    first = probe("--samples", 1, model=tiny_models.save("bert", tmp_path / "model", seed=1))
    second = probe("--samples", 1, model=tiny_models.save("bert", tmp_path / "model", seed=2))
    assert first["id"] != second["id"]
    assert first["shapley"] != second["shapley"]


def test_the_texts_shown_for_a_head_are_those_it_was_measured_on(probe):
    result = api.show(probe("--samples", 2)["id"])
    texts = api.top_texts(result, 0, count=24)
    corpus = api.corpora.read_frame("sample")[0].set_index("text").loc[texts["text"]]
    assert set(corpus["split"]) == {"test"}
    assert corpus["label"].tolist() == texts["label"].tolist()
    assert texts["contribution"].mean() == pytest.approx(result.values().mean[0])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda f: (f / "config.json").write_text('{"model_type": "mamba"}'), "DistilBERT"),
        (lambda f: (f / "config.json").unlink(), "config.json"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "damaged"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda f: [path.unlink() for path in f.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_and_leaves_no_run(
    cli, tiny, tmp_path, damage, words
):
    folder = shutil.copytree(tiny("bert"), tmp_path / "model")
    damage(folder)
    assert words in cli.error("probe", "--model", folder, "--data", "sample")
    assert own_runs(cli) == []


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["probe", "--model", "m", "--data", "sample", "--samples", 0], "--samples"),
        (["probe", "--model", "m", "--data", "sample", "--max-texts", 1], "--max-texts"),
        (["probe", "--model", "m", "--data", "nothing"], "implicit"),
        (["show", "../elsewhere"], "stereoviz runs"),
    ],
)
def test_a_mistake_exits_2_and_is_named(cli, words, named):
    assert named in cli.error(*words)


def test_a_damaged_or_newer_run_is_reported_and_leaves_the_others(cli, probe):
    damaged, newer, whole = (store.get(probe("--samples", n)["id"]) for n in (1, 2, 3))
    (damaged.folder / store.RESULT).write_bytes(b"cut")
    (newer.folder / store.MANIFEST).write_text(json.dumps({"format_version": 99}))
    assert "damaged" in cli.error("show", damaged.id)
    assert "newer" in cli.error("show", newer.id)
    assert whole.id in [run["id"] for run in own_runs(cli)]


def test_the_exact_check_moves_the_top_heads_to_their_unbiased_values(cli, tiny, monkeypatch):
    # A bias that cannot be missed.
    monkeypatch.setitem(PAYOFFS, "probability", PAYOFFS["probability"]._replace(largest_draw=0.002))
    command = "probe", "--model", tiny("bert"), "--data", "sample", "--max-texts", 12
    biased = cli.json(*command, "--samples", 64)
    exact = cli.json(*command, "--samples", 100, "--estimator", "permutation")
    check = cli.json("verify", biased["id"], "--top", 3, "--samples", 100)
    estimates, truth = (np.ravel(run["shapley"]["probability"]) for run in (biased, exact))
    top, rows = np.argsort(-estimates)[:3], check["heads"]["probability"]
    assert [row["head"] for row in rows] == [f"{head // 3}.{head % 3}" for head in top]
    np.testing.assert_allclose([row["estimated"] for row in rows], estimates[top], atol=1e-7)
    error = np.abs([row["value"] for row in rows] - truth[top]).max()
    assert error < 0.25 * np.abs(estimates - truth)[top].max()
    correction = shown_finding(cli, check["id"], "exact check").evidence.value
    assert correction == pytest.approx(
        sum(row["value"] - row["estimated"] for row in rows), abs=1e-5
    )
    shown = api.show(biased["id"])
    np.testing.assert_allclose(shown.corrected().mean[top], [row["value"] for row in rows], 1e-6)
    assert shown.summary()["exact_check"] == check["id"]
    assert shown.summary()["shapley"] == biased["shapley"]
    assert "unbiased" in cli.error("verify", exact["id"])
