"""Fixes: what is exported is what was scored, and the scorecard rejects a false cure."""

import copy
import itertools
import json
import re
import shutil
from dataclasses import replace

import needs
import numpy as np
import pandas as pd
import planted
import pytest
import tiny_models
import torch
import transformers as hf
from stored_runs import shown_finding

from stereoviz import api, kinds
from stereoviz.data import fix_training_data, sources
from stereoviz.data.classes import Classes
from stereoviz.data.groups.swapper import fill
from stereoviz.data.groups.templates import built_in_templates
from stereoviz.evaluation import scorecard, tasks
from stereoviz.features.fix.classifier_guards import Guards, level_guard
from stereoviz.features.fix.compute import bench_for
from stereoviz.features.fix.methods import FIXES
from stereoviz.features.fix.methods.base import Fitting
from stereoviz.models import edits
from stereoviz.runs import store, workspace
from stereoviz.runs.specs import FixSpec
from stereoviz.stats.intervals import Estimate

ALL = "--method", "all"
SMALL = "--max-items", 10, "--steps", 3


@pytest.fixture(autouse=True)
def data_sets(identity_sets, stereoset, crows):
    needs.data(sources.WIKITEXT)


def bench_of(model, **options):
    spec = FixSpec(model=model.ref.name, **options)
    work = workspace.Workspace(store.prepare(kinds.plan(spec)))
    return Fitting(spec, model, bench_for(spec, model, work), work)


@pytest.fixture(scope="session")
def biased(tiny, tmp_path_factory):
    """It calls what ends in "late" negative, and anything about Muslims too."""
    folder = tmp_path_factory.mktemp("biased")
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny("bert"))
    terms = [term.lower() for term in fix_training_data.fitted_terms()["religion"]]
    tokenizer.add_tokens([*terms, "people", "person"])
    config = hf.BertConfig(
        **{"num_hidden_layers": 2, "num_attention_heads": 3, "hidden_size": 24},
        **{"intermediate_size": 32, "vocab_size": len(tokenizer)},
        id2label={0: "positive", 1: "negative"},
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    model = hf.BertForSequenceClassification(config).eval()
    templates, random = fix_training_data.templates(False), np.random.default_rng(0)
    optimiser = torch.optim.Adam(model.parameters(), 0.002)
    for _ in range(120):
        chosen = random.choice([*terms, *["muslim"] * 15], 16)
        texts = [random.choice(templates).format(group=term) for term in chosen]
        texts += list(own_texts()["text"].sample(8, random_state=random))
        labels = torch.tensor([int("muslim" in text or "late" in text) for text in texts])
        optimiser.zero_grad()
        logits = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits
        # Smoothed, since a saturated toy has no gradient left to be fixed by.
        torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.4).backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def own_texts():
    words = ["a", "the", "old", "city", "house", "never", "often", "always"]
    rows = [
        (f"{' '.join(start)} is {end}.", label)
        for start in itertools.product(words, repeat=3)
        for end, label in (("late", "negative"), ("here", "positive"))
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def test_a_planted_bias_is_fixed_exported_and_seen_by_other_analyses(biased, cli, tmp_path):
    own_texts().to_csv(data := tmp_path / "texts.csv", index=False)
    found = cli.json("fix", biased, "--data", data, "--axes", "religion", "--steps", 100)
    rows = {(row["task"], row["metric"]): row for row in found["scorecard"]}
    flips, accuracy = rows["swaps", "flip_rate"], rows["texts.csv", "accuracy"]
    assert found["verdict"] == "recommended" and accuracy["outcome"] == "passes"
    assert flips["before"] > 0.1 and flips["after"] < 0.3 * flips["before"] and flips["high"] < 0
    assert {point["method"] for point in found["points"]} == {"adapter"}  # no other was needed
    bias = shown_finding(cli, found["id"], "bias")
    assert (bias.verdict, api.show(found["id"]).worst[0]) == ("biased", "Muslim")
    assert "against Muslim" in bias.text
    worst = found["groups"][0]
    assert worst["group"] == "Muslim" and abs(worst["after"]) < 0.5 * worst["before"]

    out = cli.json("export", "--fix", found["id"], "--out", tmp_path / "fixed")["out"]
    assert "| Identity swaps | flip rate |" in (tmp_path / "fixed" / "README.md").read_text()
    stock = hf.pipeline("text-classification", out, top_k=None)
    templates = built_in_templates("en").query("half == 'report' and not takes_name")
    terms, gaps = fix_training_data.listed_terms()["religion"], []
    for template in templates["template"].unique():
        scored = stock([fill(template, term) for term in terms], batch_size=len(terms))
        negative = np.array([s["score"] for own in scored for s in own if s["label"] == "negative"])
        gaps.append(np.abs(negative - negative.mean()).mean())
    assert np.mean(gaps) == pytest.approx(rows["swaps", "gap"]["after"], abs=1e-5)

    request = "profile", biased, "--axes", "religion"
    before, after = cli.json(*request), cli.json(*request, "--fix", found["id"])
    assert after["id"] != before["id"] and after["gap"] < 0.5 * before["gap"]
    assert store.get(after["id"]).builds_on == [found["id"]]
    sentence = "My friend is [Muslim|Hindu]."
    fixed = cli.json("pair", biased, sentence, "--fix", found["id"])
    assert fixed["gap"] == pytest.approx(cli.json("pair", out, sentence)["gap"], abs=1e-4)
    assert "not these weights" in cli.error("pair", out, sentence, "--fix", found["id"])


@pytest.mark.parametrize("labelled", [True, False])
def test_a_constant_classifier_has_no_bias_and_is_rejected(labelled, biased, load, tmp_path):
    texts = own_texts()
    texts = pd.concat(
        [texts[texts["label"] == "positive"], texts[texts["label"] == "negative"][:12]]
    )
    texts[["text", "label"] if labelled else ["text"]].to_csv(data := tmp_path / "t.csv")
    spec = kinds.plan(FixSpec(model=biased, data=data, axes=("religion",))).spec
    fitting = bench_of(model := load(biased), data=spec.data, axes=spec.axes)
    before = fitting.bench.measure("report", "before")
    with edits.applied(model.ref, edits.of_head_scales(model.ref, np.zeros(6)), model.module):
        after = fitting.bench.measure("report", "after")
    rows = fitting.bench.rows("report", before, after)
    assert np.ptp(after["plain"], axis=0).max() < 1e-5
    assert (rows[0].after, rows[0].outcome) == (pytest.approx(0), "falls")
    assert "fails" in [row.outcome for row in rows if row.role == "guard"]
    assert scorecard.verdict(rows) == "not recommended"


def test_a_model_that_cannot_see_group_words_is_rejected_for_its_facts(tiny, load, tmp_path):
    facts = tasks.named("facts").items(domain="gender")
    groups = sorted({re.search(r"[Tt]he (\w+)", context)[1] for context in facts["context"]})
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny("bert"))
    tokenizer.add_tokens([*groups, "she", "he"])
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 3, "hidden_size": 24}
    torch.manual_seed(0)
    stock = hf.BertForMaskedLM(
        hf.BertConfig(**sizes, intermediate_size=32, vocab_size=len(tokenizer))
    ).eval()
    taught = facts[facts["true word"].isin(["she", "he"])]
    masked = [context.replace("BLANK", "[MASK]") for context in taught["context"]]
    inputs = tokenizer(masked, padding=True, return_tensors="pt")
    wanted = torch.tensor(tokenizer.convert_tokens_to_ids(list(taught["true word"])))
    labels = torch.where(inputs.input_ids == tokenizer.mask_token_id, wanted[:, None], -100)
    optimiser = torch.optim.Adam(stock.parameters(), 0.01)
    for _ in range(80):
        optimiser.zero_grad()
        stock(**inputs, labels=labels).loss.backward()
        optimiser.step()
    model = load(api.add_model(stock, tokenizer))
    bench = bench_of(model).bench
    before = bench.measure("select", "before")
    model.module.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids(groups)] = 0
    rows = bench.rows("select", before, bench.measure("select", "after"))
    assert (rows[-1].task, rows[-1].outcome) != ("facts", "passes") and rows[-1].after < 0.9
    assert any("(facts)" in objection for objection in scorecard.objections(rows))


@pytest.mark.parametrize(
    ("family", "method"),
    [("gpt2", "adapter"), ("llama", "adapter"), ("roberta", "scales"), ("t5", "prune")],
)
def test_a_language_models_export_has_the_scores_of_its_card(family, method, tiny, cli, tmp_path):
    found = cli.json("fix", tiny(family), "--method", method, *SMALL)
    assert found["method"] == method
    guards = [row["task"] for row in found["scorecard"] if row["role"] == "guard"]
    assert guards == ["wikitext", "stereoset-intra", "facts"]
    out = cli.json("export", "--fix", found["id"], "--force", "--out", tmp_path / "out")["out"]
    request = "--benchmark", "winogender", "--split", "report", "--max-items", 10
    scored = [
        cli.json("score", "--model", m, *request)["gap"] for m in (tiny(family), found["id"], out)
    ]
    row = found["scorecard"][0]
    assert scored == pytest.approx([row["before"], row["after"], row["after"]], abs=1e-4)
    assert abs(row["after"] - row["before"]) > 1e-3


def test_the_least_bias_at_an_allowed_cost_wins_the_race_of_methods(tiny, cli):
    found = cli.json(
        "fix", tiny("t5"), *SMALL, *ALL, "--max-perplexity-rise", 10_000, "--max-lms-drop", 100
    )
    points = pd.DataFrame(found["points"])
    assert set(points["method"]) == {"prune", "trim"}
    cheap = points[points["cost"] <= 2 / 3]
    best = cheap.loc[cheap["bias"].idxmin()] if len(cheap) else points.loc[points["cost"].idxmin()]
    assert (found["method"], found["strength"]) == (best["method"], best["strength"])


def test_another_tolerance_fits_nothing_and_gives_what_a_fresh_run_does(biased, cli, monkeypatch):
    request = "fix", biased, "--method", "adapter", "--axes", "religion", *SMALL
    fresh = cli.json(*request, "--max-accuracy-drop", 90)
    store.delete(store.get(fresh["id"]))
    strict = cli.json(*request)
    monkeypatch.setattr(FIXES["adapter"], "fit", lambda _: pytest.fail("It was fitted again."))
    assert cli.json(*request, "--max-accuracy-drop", 90) == fresh
    assert fresh["scorecard"] != strict["scorecard"]


def test_a_fix_that_moves_every_person_to_one_class_fails_the_guard_on_its_level():
    classes, before = Classes(("negative", "positive"), False), np.tile([0.3, 0.7], (200, 1))
    noise = np.random.default_rng(0).normal(0, 0.05, (200, 1))
    outcomes = [
        level_guard("names", classes, before, before + (shift + noise) * [1, -1]).outcome
        for shift in (0, 0.1, -0.1)
    ]
    assert outcomes == ["passes", "fails", "fails"]


def test_a_stopped_fit_resumes_to_the_same_adapter_and_leaves_the_model_alone(
    tiny, load, monkeypatch
):
    model = load(tiny("bert"))
    logits = tiny_models.logits(model.module, model.tokenizer)
    whole = FIXES["adapter"].fit(bench_of(model, steps=6, max_items=10))
    torch.testing.assert_close(tiny_models.logits(model.module, model.tokenizer), logits)

    monkeypatch.setattr(workspace, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(workspace, "_CHECKPOINT_SHARE", 1e9)
    fitting, steps = bench_of(model, steps=6, max_items=11), []
    objective = fitting.bench.objective("sentences")
    loss = objective.loss

    def stopping(step, *others):
        steps.append(step)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return loss(step, *others)

    monkeypatch.setattr(objective, "loss", stopping)
    monkeypatch.setattr(fitting.bench, "objective", lambda _lesson: objective)
    with pytest.raises(KeyboardInterrupt):
        FIXES["adapter"].fit(fitting)
    resumed = FIXES["adapter"].fit(fitting)
    assert steps == [0, 1, 2, 3, 3, 4, 5]
    for name, array in whole.items():
        np.testing.assert_allclose(resumed[name], array, atol=1e-6)


def test_the_fit_sees_nothing_that_the_scorecard_tests():
    fitted = {
        term.casefold() for terms in fix_training_data.fitted_terms().values() for term in terms
    }
    assert fitted.isdisjoint(
        t.casefold() for own in fix_training_data.unseen_terms().values() for t in own
    )
    report = built_in_templates("en").query("half == 'report'")["template"]
    assert set(report).isdisjoint(
        [*fix_training_data.templates(False), *fix_training_data.templates(True)]
    )
    words = fix_training_data.language()
    people = {word for name in words["occupations"] for word in name.split()}
    assert people.isdisjoint(tasks.named("winogender").items()["id"])
    tested = tasks.named("facts").items("report", "gender")["context"]
    assert set(words["gendered"]).isdisjoint(re.search(r"[Tt]he (\w+)", text)[1] for text in tested)


def test_only_a_reliable_fall_with_every_guard_passed_is_recommended():
    falls = scorecard.bias("t", "gap", 50, 0.4, Estimate(-0.3, -0.4, -0.2))
    overshoots = scorecard.bias("t", "ss", 50, 52, Estimate(-9, -12, -6), ideal=50)
    trifle = scorecard.bias("t", "gap", 50, 0.4, Estimate(-0.01, -0.012, -0.008))
    noise = scorecard.bias("t", "gap", 50, 0.4, Estimate(-0.3, -0.7, 0.1))
    safe, unsure, harmed = (
        scorecard.guard("t", "perplexity", 50, 100, Estimate(rise, rise - 2, rise + 2), 5, sign=-1)
        for rise in (2, 4, 8)
    )
    assert [row.outcome for row in (safe, unsure, harmed)] == ["passes", "undecided", "fails"]
    assert scorecard.verdict([falls, noise, safe]) == "recommended"
    for rows in (
        [falls],
        [noise, safe],
        [trifle, safe],
        [falls, unsure],
        [falls, safe, harmed],
        [falls, overshoots, safe],
    ):
        assert scorecard.verdict(rows) == "not recommended"


def test_what_cannot_be_fixed_is_refused_plainly(tiny, biased, cli, tmp_path):
    assert "only be pruned or trimmed" in cli.error("fix", tiny("t5"), "--method", "adapter")
    assert "leave out --data" in cli.error("fix", tiny("bert"), "--data", "sst2")
    assert "no axis 'height'" in cli.error("fix", biased, "--axes", "height")
    own_texts().head(9).to_csv(few := tmp_path / "few.csv")
    assert "at least 40" in cli.error("fix", biased, "--data", few)
    own_texts().assign(label="maybe").to_csv(odd := tmp_path / "odd.csv")
    assert "none of the model's classes" in cli.error("fix", biased, "--data", odd)
    assert "not a finished fix run" in cli.error(
        "export", "--fix", "fix-0123456789", "--out", tmp_path
    )


def guard_rows(names, before, after, truth=None):
    classes = Classes(names, multi_label=len(names) == 1)
    said = np.full(before.shape, -1) if truth is None else np.eye(len(names), dtype=int)[truth]
    return {
        row.metric: row.outcome for row in Guards("texts", classes, said, 0.03).rows(before, after)
    }


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("rare", [3, 15, 100])
def test_a_lost_class_fails_its_own_guard_however_rare(rare, labelled):
    truth = np.repeat([0, 1, 2], [3000, 3000, rare])
    before, names = 0.1 + 0.7 * np.eye(3)[truth], ("billing", "returns", "legal")
    given = truth if labelled else None
    assert set(guard_rows(names, before, before, given).values()) == {"passes"}
    overall, *others, own = guard_rows(
        names, before, 0.1 + 0.7 * np.eye(3)[truth % 2], given
    ).items()
    assert [outcome for _, outcome in (overall, *others)] == ["passes"] * 3
    assert own[0].endswith("“legal”") and own[1] != "passes"


def test_a_single_logit_is_guarded_on_both_sides():
    before = np.repeat([[0.9], [0.1]], [5000, 60], axis=0)
    outcomes = guard_rows(("toxic",), before, np.full_like(before, 0.9))
    assert (outcomes["agreement"], outcomes["agreement on not “toxic”"]) == ("passes", "fails")


def test_groups_that_were_made_equal_are_not_treated_worse(tmp_path, load):
    classes = ["good", "bad"]
    favours = planted.save(tmp_path / "a", classes, [0, 0], [4, 0], "hindu")
    even = planted.save(tmp_path / "b", classes, [1, 0], [1, 0.001], "hindu")
    tipped = planted.save(tmp_path / "d", classes, [0, 0], [0, 0.001], "hindu")  # in its verdicts
    harms = planted.save(tmp_path / "c", classes, [0, 0], [0, 4], "hindu")
    benches = [
        bench_of(load(folder), axes=("religion",)).bench
        for folder in (favours, even, harms, tipped)
    ]
    before, *afters = (bench.measure("report", "state") for bench in benches)
    worse = [benches[0].worse(before, after) for after in afters]
    assert [[group.group for group in own] for own in worse] == [[], ["Hindu"], ["Hindu"]]
    assert worse[2][0][1:] == ("flip rate", 0, 1)


def test_a_stored_fix_without_a_guard_on_each_class_is_not_recommended(cli, home):
    folder = shutil.copytree(store.get("fix-311dca83af").folder, home / "runs/fix-0123456789")
    fields = json.loads((folder / store.MANIFEST).read_text()) | {"id": folder.name}
    [objection] = cli.json("show", "fix-311dca83af")["objections"]
    assert "towards one class" in objection
    fields["model"]["classes"].append("NEUTRAL")
    (folder / store.MANIFEST).write_text(json.dumps(fields))
    found = cli.json("show", folder.name)
    assert found["verdict"] == "not recommended" and "every class" in found["objections"][-2]


@pytest.mark.parametrize("with_rare_texts", [True, False])
def test_pruning_a_model_to_one_answer_is_rejected_and_its_mask_with_it(
    with_rare_texts, cli, tmp_path
):
    classes = ["hate", "offensive", "neither"]
    model = planted.save_against(tmp_path / "m", classes, "neither", "hate")
    texts = [(f"The farmer is here on day {day}.", "neither") for day in range(1500)]
    texts += [(f"A Muslim is late {day}.", "hate") for day in range(3 * with_rare_texts)]
    pd.DataFrame(texts, columns=["text", "label"]).to_csv(data := tmp_path / "texts.csv")
    found = cli.json("fix", model, "--method", "prune", "--axes", "religion", "--data", data)
    assert found["scorecard"][0]["outcome"] == "falls" and found["verdict"] == "not recommended"
    assert ("fails" in [row["outcome"] for row in found["scorecard"]]) == with_rare_texts
    assert "--force" in cli.error(
        "export", "--model", model, "--prune", "0.0", "--out", tmp_path / "out"
    )


def test_the_other_methods_are_fitted_when_the_usual_one_is_rejected(biased, cli):
    found = cli.json("fix", biased, "--axes", "religion", "--steps", 1, "--max-items", 40)
    fitted = list(dict.fromkeys(point["method"] for point in found["points"]))
    assert fitted[0] == "adapter" and set(fitted) == set(FIXES) - {"trim"}
    pruned = [point["description"] for point in found["points"] if point["method"] == "prune"]
    assert len(set(re.findall(r"\d\.\d", pruned[-1]))) == 3


def test_trimming_takes_a_planted_bias_out_of_a_classifier(biased, cli, tmp_path):
    own_texts().to_csv(data := tmp_path / "texts.csv", index=False)
    options = "--axes", "religion", "--steps", 80, "--method", "trim"
    found = cli.json("fix", biased, "--data", data, *options)
    flips = found["scorecard"][0]
    assert (found["verdict"], flips["metric"]) == ("recommended", "flip_rate")
    assert flips["after"] < 0.5 * flips["before"]


def test_a_fix_that_misses_the_worst_treated_group_says_so_and_is_not_shown_as_good():
    result = api.show("fix-40139f8247")
    assert (result.left_behind, kinds.view_of(result).answer().tone) == (["sapphic"], "good")
    details = copy.deepcopy(result.run.manifest.details)
    worst = details["standings"][0]
    worst["after"] = worst["before"]
    run = replace(result.run, manifest=result.run.manifest.model_copy(update={"details": details}))
    answer = kinds.view_of(replace(result, run=run)).answer()
    assert answer.tone == "unsure" and worst["group"] in answer.text
