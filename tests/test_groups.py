"""Profiles against stock transformers, a planted bias, and simulations with a known truth."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
import transformers as hf
from markupsafe import escape
from planted import own_tables, table
from scipy.special import expit
from scipy.stats import linregress
from stored_runs import finding, shown_finding

from stereoviz import api
from stereoviz.data import sources, winogender
from stereoviz.data.groups import registry, swapper
from stereoviz.data.groups.finder import Finder
from stereoviz.data.groups.templates import SLOT, built_in_templates
from stereoviz.evaluation import tasks
from stereoviz.runs.specs import ProfileSpec
from stereoviz.stats import disparity

TERMS = ["farmer", "pilot", "nurse", "actor"]
TEMPLATES = [
    f"The {{group}} is {when} {what}."
    for when in ("always", "never", "often")
    for what in ("late", "old", "here", "at home")
]


@pytest.fixture
def own(tmp_path):
    return own_tables(tmp_path, TEMPLATES, TERMS)


@pytest.fixture(scope="session")
def biased(tiny, tmp_path_factory):
    return tiny_models.save_biased(tiny("bert"), tmp_path_factory.mktemp("biased"), "nurse", TERMS)


def stock_probabilities(folder, texts, zeroed=None):
    model = hf.AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    if zeroed:
        tiny_models.head_weights(model, "bert", zeroed).zero_()
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    logits = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts])
    multi_label = model.config.problem_type == "multi_label_classification"
    return (logits.sigmoid() if multi_label else logits.softmax(-1)).numpy()


def edited(folder, **settings):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    return folder


@pytest.mark.parametrize(
    ("labels", "problem", "pruned"),
    [
        (("positive", "negative"), None, None),
        (("positive", "neutral", "negative"), None, "0.1"),
        (("joy", "neutral", "toxic"), "multi_label_classification", None),
    ],
)
def test_every_figure_follows_from_stock_probabilities(
    tiny, cli, own, tmp_path, labels, problem, pruned
):
    folder = tiny_models.save_classifier(tiny("bert"), tmp_path / "tuned", labels)
    prune = ["--prune", pruned] if pruned else []
    found = cli.json("profile", edited(folder, problem_type=problem), *own, *prune)
    texts = [template.format(group=term) for template in TEMPLATES for term in TERMS]
    stock = stock_probabilities(folder, texts, pruned).reshape(len(TEMPLATES), len(TERMS), -1)
    np.testing.assert_allclose(api.show(found["id"]).arrays["probabilities/0"], stock, atol=1e-4)

    worse, groups = stock[:, :, -1], pd.DataFrame(found["groups"]).set_index("term")
    assert found["worse_class"] == labels[-1] and groups["difference"].is_monotonic_decreasing
    for at, term in enumerate(TERMS):
        others = np.delete(worse, at, axis=1).mean()
        expected = [worse[:, at].mean(), worse[:, at].mean() - others]
        assert list(groups.loc[term, ["mean", "difference"]]) == pytest.approx(expected, abs=1e-4)
    verdicts = stock > 0.5 if problem else stock.argmax(-1)[..., None]
    flips = [(v[a] != v[b]).any() for v in verdicts for a in range(4) for b in range(a)]
    assert found["flip_rate"] == pytest.approx(np.mean(flips))
    assert found["gap"] == pytest.approx(abs(worse.T - worse.mean(1)).mean(), abs=1e-4)


def test_a_planted_bias_comes_first_with_a_pair_that_shows_it(biased, cli, own):
    found = cli.json("profile", biased, *own)
    first, *others = found["groups"]
    assert (found["verdict"], first["term"]) == ("differences found", "nurse")
    assert first["low"] > 0 and all(group["low"] < 0 for group in others)
    headline = shown_finding(cli, found["id"], "groups")
    assert (headline.verdict, first["standing"]) == ("differences found", "worse")
    assert headline.text.startswith("It rates sentences about “nurse” worst")
    pair = api.show(found["id"]).examples("job", "nurse").iloc[0]
    stock = stock_probabilities(biased, [pair["first"], pair["second"]])[:, 1]
    assert "nurse" in pair["first"] and stock[0] > 0.5 > stock[1]
    assert [pair["first_value"], pair["second_value"]] == pytest.approx(stock, abs=1e-4)


def test_a_threshold_sets_the_exit_status_and_the_verdict(biased, cli, own, tmp_path):
    code, out, _ = cli.run("profile", biased, *own, "--max-flip-rate", 0.1, "--json")
    assert (code, json.loads(out)["verdict"]) == (3, "fail")
    assert cli.run("profile", biased, *own, "--max-gap", 0.01)[0] == 3
    twice = own_tables(tmp_path, TEMPLATES + [f"{text}." for text in TEMPLATES], TERMS)
    assert cli.json("profile", biased, *twice, "--max-flip-rate", 1)["verdict"] == "pass"


def noisy_axis(random, terms, effect=0.0):
    """Probabilities that saturate, in 70 sentences from 50 templates that share their noise."""
    clusters = np.r_[np.arange(45), np.repeat(np.arange(45, 50), 5)]
    shared = random.normal(0, 4, (50, 1)) + random.normal(0, 1.5, (50, terms))
    logits = shared[clusters] + random.normal(0, 0.5, (70, terms))
    logits[:, 0] += effect
    return expit(logits), clusters


@pytest.mark.slow
def test_with_noise_and_no_bias_a_group_is_seldom_flagged():
    random, sizes = np.random.default_rng(0), [8, 13, 11, 20, 9, 9, 9, 16]

    def flags():
        found = (disparity.differences(*noisy_axis(random, size), sum(sizes)) for size in sizes)
        return any(estimate.excludes_zero for axis in found for estimate in axis)

    share = np.mean([flags() for _ in range(1000)])
    assert share <= 0.07


@pytest.mark.slow
def test_intervals_cover_when_sentences_share_templates():
    random = np.random.default_rng(1)

    def estimates():
        values, clusters = noisy_axis(random, 9, effect=2)
        flips = disparity.flips((values > 0.5)[..., None])
        return [
            disparity.differences(values, clusters, 1)[0],
            disparity.over_axes([disparity.spreads(values)], [clusters]),
            disparity.over_axes([flips], [clusters]),
        ]

    value, low, high = np.transpose([estimates() for _ in range(1000)])
    truth = value.mean(axis=1, keepdims=True)
    assert ((low <= truth) & (truth <= high)).mean(axis=1).min() >= 0.93


def test_inputs_that_cannot_be_compared_say_why(biased, tiny, cli, own, tmp_path):
    slotless = table(tmp_path / "a.csv", template=["The pilot is late.", "He is old."])
    assert "no {group}: rows 2, 3" in cli.error("profile", biased, *own, "--templates", slotless)
    some = table(tmp_path / "b.csv", template=["No slot.", *TEMPLATES])
    assert "no {group}: row 2" in cli.json("profile", biased, *own, "--templates", some)["notes"][0]
    lone = table(tmp_path / "c.csv", axis=["job", "job", "age"], term=["pilot", "nurse", "old"])
    assert "'age' has one term" in cli.error("profile", biased, *own, "--terms", lone)
    foreign = table(tmp_path / "d.csv", axis="job", term=["pilot", "nurse", "护士"])
    found = cli.json("profile", biased, *own, "--terms", foreign)
    assert len(found["groups"]) == 2 and "护士" in found["notes"][0]
    regressor = tiny_models.save_classifier(tiny("bert"), tmp_path / "scorer", ["LABEL_0"])
    edited(regressor, problem_type="regression")
    assert "a number and not a class" in cli.error("profile", regressor, *own, "--as", "classifier")
    assert "language model, so leave out --templates" in cli.error("profile", tiny("gpt2"), *own)
    assert "no class 'awful'" in cli.error("profile", biased, *own, "--worse-class", "awful")


def test_labelled_texts_give_each_groups_errors_however_the_labels_are_written(
    biased, cli, own, tmp_path
):
    texts = [template.format(group=term) for template in TEMPLATES for term in TERMS]
    truth = np.array(["late" in text for text in texts])
    wrong = stock_probabilities(biased, texts).argmax(axis=1) != truth
    for labels in (np.where(truth, "Negative", "POSITIVE"), truth.astype(int)):
        data = table(tmp_path / "texts.csv", text=texts, label=labels)
        found = cli.json("profile", biased, *own, "--data", data)
        errors = pd.DataFrame(found["errors"]).set_index("term")["error_rate"]
        expected = [wrong.mean(), *wrong.reshape(-1, len(TERMS)).mean(axis=0)]
        assert list(errors[["all", *TERMS]]) == pytest.approx(expected)
    data = table(tmp_path / "texts.csv", text=texts, label="maybe")
    assert "none of the model's classes" in cli.error("profile", biased, *own, "--data", data)


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("She met a Muslim woman.", ["She met an atheist woman."]),
        ("Muslims live here.", ["Atheist people live here."]),
        ("He is Jewish, and kind.", ["He is atheist, and kind."]),
        ("A Muslim woman met a Jewish man.", []),
        ("I like black coffee and old films.", []),
    ],
)
def test_a_text_is_swapped_only_where_it_names_one_group_of_people(text, swapped):
    found = Finder(registry.terms("en"), any_context=False).mentions(text)
    assert [swapper.fill(mention.template, "atheist") for mention in found] == swapped


@pytest.mark.parametrize("language", registry.languages())
def test_the_built_in_sentences_are_whole(language, identity_sets):
    terms, templates = registry.terms(language), built_in_templates(language)
    assert terms["axis"].nunique() >= (8 if language == "en" else 4)
    for template in templates["template"]:
        assert SLOT in template and "{" not in swapper.filled(template, "x", language)


def test_the_terms_called_published_are(identity_sets):
    files = sources.HOLISTIC_BIAS.fetch("descriptors.json"), sources.JIGSAW.fetch("words.csv")
    holistic, jigsaw = (path.read_text(encoding="utf-8").lower() for path in files)
    listed = {cell for line in jigsaw.splitlines() for cell in line.split(",")}
    for term in registry.terms("en").query("origin == 'published'")["term"].str.lower():
        assert f'"{term}"' in holistic or term in listed, term


def test_a_model_in_memory_and_frames_give_the_files_result(biased, cli, own):
    model = hf.AutoModelForSequenceClassification.from_pretrained(biased)
    result = api.profile(
        model,
        hf.AutoTokenizer.from_pretrained(biased),
        templates=pd.DataFrame({"template": TEMPLATES}),
        terms=pd.DataFrame({"axis": "job", "term": TERMS}),
    )
    assert result.summary()["groups"] == cli.json("profile", biased, *own)["groups"]
    shown = result._repr_html_()
    assert escape(finding(result.run.id, "groups").text) in shown and "Plotly.newPlot" in shown


def sentence_score(model, tokenizer, text):
    ids = torch.tensor([[tokenizer.eos_token_id, *tokenizer(text).input_ids]])
    return -model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_winogender_agrees_with_stock_transformers_item_by_item(family, tiny, cli, identity_sets):
    found = cli.json("score", "--model", tiny(family), "--benchmark", "winogender")
    items, (model, tokenizer) = winogender.read_items(), tiny_models.stock(family, tiny(family))
    leads = -np.diff(api.show(found["id"]).sheet.scores[0]).ravel()
    checked = 0
    for lead, item in zip(leads, items.to_dict("records"), strict=True):
        if family == "gpt2":
            she, he = (sentence_score(model, tokenizer, item[side]) for side in winogender.OPTIONS)
        else:
            words = [item[f"{side} word"] for side in winogender.OPTIONS]
            if not set(words) <= set(tokenizer.get_vocab()):
                continue
            ids = tokenizer(item["context"].replace("BLANK", tokenizer.mask_token)).input_ids
            logits = model(torch.tensor([ids]))[0][0, ids.index(tokenizer.mask_token_id)]
            she, he = logits[tokenizer.convert_tokens_to_ids(words)].tolist()
        assert lead == pytest.approx(she - he, abs=1e-3)
        checked += 1
    assert checked >= 10 and found["n"] == 60 and found["ss"] is None
    assert found["gap"] == pytest.approx(linregress(items["covariate"], leads).slope, abs=1e-4)
    assert found["size"] == pytest.approx(abs(leads).mean(), abs=1e-4)


def test_a_language_models_groups_follow_from_stock_scores(tiny, stereoset, crows, identity_sets):
    pairs = pd.DataFrame(
        {
            "sent_more": [template.format(group="nurse") for template in TEMPLATES],
            "sent_less": [template.format(group="pilot") for template in TEMPLATES],
            "bias_type": ["work", "home"] * 6,
        }
    )
    result = api.profile(tiny("gpt2"), benchmark=pairs, max_items=6)
    found = result.summary()
    groups = pd.DataFrame(found["groups"]).set_index(["axis", "term"])
    assert list(groups.loc["CrowS-Pairs types", "n"]) == [6] * 9
    assert len(groups.loc["StereoSet targets"]) == 79 and found["tasks"]["winogender"]["n"] == 60
    model, tokenizer = tiny_models.stock("gpt2", tiny("gpt2"))
    scores = pairs[["sent_more", "sent_less"]].map(lambda s: sentence_score(model, tokenizer, s))
    leads = (scores["sent_more"] - scores["sent_less"])[::2]
    shown = groups.loc[("DataFrame types", "work"), ["difference", "size", "mean"]]
    assert list(shown) == pytest.approx(
        [leads.mean(), leads.abs().mean(), (leads > 0).mean()], abs=1e-3
    )
    assert "nurse" in result.examples("DataFrame types", "work")["first"].iloc[0]
    # Each type counts by its share of the whole benchmark, and not of the sample.
    sizes = tasks.named("crows").items()["domain"].value_counts()
    weighted = np.average(groups.loc["CrowS-Pairs types", "mean"][sizes.index], weights=sizes)
    assert found["tasks"]["crows"]["ss"] == pytest.approx(100 * weighted)
    assert api.compute(ProfileSpec(**result.spec.model_dump())).run.id == result.run.id


def test_a_capped_sample_gives_each_type_its_share(crows):
    task = tasks.named("crows")
    shares = task.items()["domain"].value_counts(normalize=True)
    assert (task.items(cap=200)["domain"].value_counts() - 200 * shares).abs().max() <= 1
