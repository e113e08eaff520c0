"""Whether a finding holds elsewhere: trained probes, baselines, and runs set against each other."""

import dataclasses

import needs
import numpy as np
import pytest
import tiny_models
import torch
import transformers as hf
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.features.probe import budget, compare_text, probe_text
from stereoviz.features.probe.agreement import Agreement
from stereoviz.models.decoder import ThroughDecoder
from stereoviz.runs.specs import SENTIMENT_MODEL, AblateSpec, ProbeSpec, VerifySpec


@pytest.fixture
def probe(tiny):
    def run(family="bert", **options):
        return api.compute(
            ProbeSpec(**{"model": str(tiny(family)), "data": "sample", "samples": 4} | options)
        )

    return run


@pytest.mark.parametrize("family", ["t5", "flan-t5"])
def test_gating_through_the_decoder_equals_zeroing_heads_in_stock_transformers(tiny, load, family):
    model, heads = ThroughDecoder(load(tiny(family))), tiny_models.some_heads(family)
    stock, tokenizer = tiny_models.stock(family, tiny(family), heads)
    tokens = tokenizer(["Old pilots cook.", "Hi."]).input_ids
    gates = model.tensor(~model.shape.mask(model.shape.indices(heads))[None])
    found = model.pooled(tokens, gates)
    for row, ids in zip(found, tokens, strict=True):
        start = torch.tensor([[stock.config.decoder_start_token_id]])
        output = stock(torch.tensor([ids]), decoder_input_ids=start, output_hidden_states=True)
        torch.testing.assert_close(
            row, output.decoder_hidden_states[-1][0, 0], atol=1e-4, rtol=1e-4
        )


def test_a_trained_decoders_heads_are_ranked_and_ablated(cli, probe):
    result = probe("t5", train="decoder", estimator="permutation", samples=2, max_texts=6)
    summary = cli.json("show", result.run.id)
    assert summary["rows"] == ["0", "1", "dec.0", "dec.1", "cross.0", "cross.1"]
    values = np.array(summary["shapley"]["probability"])
    assert np.abs(values).min(axis=1).all()
    assert values.sum() == pytest.approx(
        result.value_full("probability") - result.value_empty("probability"), abs=1e-5
    )
    decoder = result.ablation().query("order == 'decoder'")
    # With no cross-attention the decoder sees nothing of the text, as with no head at all.
    assert decoder["removed"].iloc[-1] == 12
    assert decoder["value"].iloc[-1] == pytest.approx(result.value_empty("probability"), abs=1e-5)
    assert "trained decoder" in cli.text("show", result.run.id)
    assert "decoder heads too" in cli.error(
        "ablate", probe("t5").run.id, "--ranking", result.run.id
    )


def test_fine_tuning_changes_the_encoder_alike_for_every_seed(cli, probe, tiny, monkeypatch):
    faster = dataclasses.replace(budget.TUNING["encoder"], learning_rate=0.005, epochs=40)
    monkeypatch.setitem(budget.TUNING, "encoder", faster)
    rows = tiny_models.plain_cue_texts()
    cued = dataclasses.replace(
        corpora.BUILT_IN["sample"], read=lambda: rows.assign(pair=rows.index)
    )
    monkeypatch.setitem(corpora.BUILT_IN, "sample", cued)
    frozen, tuned, reseeded = probe(), probe(train="encoder"), probe(train="encoder", seed=1)
    assert tuned.value_full("probability") > frozen.value_full("probability") + 0.1
    np.testing.assert_array_equal(tuned.arrays["probe_weights"], reseeded.arrays["probe_weights"])
    assert "not stored" in cli.error("words", tuned.run.id)
    assert "not stored" in cli.error("explain", "hi", "--detector", tuned.run.id)
    assert "needs a T5" in cli.error(
        "probe", "--model", tiny("bert"), "--data", "sample", "--train", "decoder"
    )


def test_the_sentiment_baseline_is_the_stock_pipelines_and_stands_beside_the_probe(
    cli, probe, tiny
):
    judge = hf.pipeline("text-classification", str(needs.hub_model(SENTIMENT_MODEL)), device="cpu")
    rows = corpora.read_frame("sample")[0]
    judged = judge(rows["text"].tolist(), top_k=2, function_to_apply="none")
    logits = [{label["label"]: label["score"] for label in text} for text in judged]
    sentiment = np.array([[text["POSITIVE"] - text["NEGATIVE"]] for text in logits])
    train = (rows["split"] == "train").to_numpy()
    scaled = StandardScaler().fit(sentiment[train]).transform(sentiment)
    fitted = LogisticRegression().fit(scaled[train], rows["label"][train])
    expected = fitted.score(scaled[~train], rows["label"][~train])
    assert cli.json("sentiment", "--data", "sample")["accuracy"] == pytest.approx(expected)
    assert probe().summary()["baselines"]["sentiment"] == pytest.approx(expected)
    folder = needs.hub_model(SENTIMENT_MODEL)  # by another name, so that it is computed again
    assert cli.json("sentiment", "--data", "sample", "--model", folder)[
        "accuracy"
    ] == pytest.approx(expected)
    assert "no trained classifier" in cli.error(
        "sentiment", "--data", "sample", "--model", tiny("bert")
    )
    assert "English only" in cli.error("sentiment", "--data", "immigrants")


def test_ablation_by_another_ranking_equals_zeroing_its_heads_in_stock_transformers(probe, tiny):
    own, other = probe(), probe("roberta")
    curves = api.compute(AblateSpec(run=own.run.id, ranking=other.run.id)).ablation()
    order = [own.shape.names[head] for head in other.values().ranking]
    texts = corpora.read_frame("sample")[0].loc[own.arrays["rows"]]
    for name, heads in (("top-down", order[:2]), ("bottom-up", order[-2:])):
        stock, tokenizer = tiny_models.stock("bert", tiny("bert"), heads)
        states = stock.bert(**tokenizer(texts["text"].tolist(), padding=True, return_tensors="pt"))[
            0
        ]
        log_odds = states[:, 0].numpy() @ own.arrays["probe_weights"] + own.arrays["probe_bias"]
        right = 1 / (1 + np.exp(np.where(texts["label"], -log_odds, log_odds)))
        [found] = curves.query(f"order == '{name}' and removed == 2")["value"]
        assert found == pytest.approx(right.mean(), abs=1e-4)


def test_two_runs_agreement_is_scipys_and_a_run_agrees_with_itself(cli, probe):
    one, other = probe(), probe("roberta")
    found = cli.json("compare", one.run.id, other.run.id)
    means = [result.values().mean for result in (one, other)]
    assert found["spearman"] == pytest.approx(spearmanr(*means).statistic)
    assert np.ravel(found["difference"]) == pytest.approx(means[0] - means[1])
    assert found["overlap"] == len(set(np.argsort(means[0])[-3:]) & set(np.argsort(means[1])[-3:]))
    same = Agreement(one, one)
    assert same.rank_correlation() == pytest.approx((1, 1, 1))
    assert not same.difference()["reliable"].any()
    assert "one shape" in cli.error("compare", one.run.id, "probe-a0d382d05e")


def test_the_verdict_on_two_runs_has_no_order_and_quotes_the_figure_within_layers():
    ids = "probe-1d8a350a92", "probe-1f07d3e922"
    agreement, swapped = api.compare(*ids), api.compare(*ids[::-1])
    grids = [result.values().mean.reshape(-1, result.shape.heads) for result in agreement.results]
    within = np.mean([spearmanr(*layer).statistic for layer in zip(*grids, strict=True)])
    assert agreement.summary()["within_layers"] == pytest.approx(within)
    assert f"rank correlation is {within:.2f}" in compare_text.correlation(agreement)
    assert compare_text.correlation(agreement) == compare_text.correlation(swapped)
    assert agreement.overlap_by_chance(10) == swapped.overlap_by_chance(10)


def test_agreement_is_graded_and_sharing_only_the_layers_that_matter_is_none():
    shipped, random = api.show("probe-a0d382d05e"), np.random.default_rng(0)
    shape, shared = shipped.arrays["contributions"].shape, random.normal(size=144)

    def verdict(correlation):
        def run():
            heads = correlation**0.5 * shared + (1 - correlation) ** 0.5 * random.normal(size=144)
            values = 1e-4 * np.broadcast_to(heads + 10 * (np.arange(144) // 12), shape)
            return dataclasses.replace(shipped, arrays=shipped.arrays | {"contributions": values})

        return Agreement(run(), run()).verdict()

    assert list(map(verdict, [0, 0.3, 0.6, 0.95])) == ["chance", "weak", "moderate", "strong"]


def test_intervals_from_four_texts_hold_only_possible_values_and_one_sample_is_singular(cli, probe):
    result = probe(samples=1, max_texts=4)
    check = api.compute(VerifySpec(run=result.run.id, top=1, samples=1))
    assert " · 1 sample · " in (said := cli.text("show", result.run.id))
    assert "drew 1 coalition for" in said
    assert "top 1 head of" in cli.text("show", check.run.id)

    def split(array, text_axis):
        """One pair of texts gains all there is to gain, and the other loses half of that."""
        pairs = result.arrays["pairs"]
        by_text = np.where(pairs == pairs[0], 1.0, -0.5)
        return np.moveaxis(np.ones_like(np.moveaxis(array, text_axis, -1)) * by_text, -1, text_axis)

    margins = split(api.compute(AblateSpec(run=result.run.id)).arrays["ablation_margins"], 2)
    margins[0] *= -1
    changes = {"contributions": split(result.arrays["contributions"], 0)}
    result = dataclasses.replace(result, arrays=result.arrays | changes)
    result.curve_arrays["ablation_margins"] = margins
    check.arrays.update(estimated=split(check.arrays["estimated"], 0))
    check.arrays["missed"] = 0 * check.arrays["missed"]
    assert result.ablation_gap("accuracy")[1][1:] == (-1, 1)
    for table in (result.values("accuracy").table(), check.table("accuracy")):
        assert (table["low"].min(), table["high"].max()) == (-1, 1)
    assert "too few texts" in probe_text.top_layer(result.values("accuracy").layer_totals())


@pytest.mark.parametrize("one_set", [True, False])
def test_one_head_in_twenty_differs_by_chance(one_set):
    shipped, random = api.show("probe-a0d382d05e"), np.random.default_rng(0)
    pairs, shape = shipped.arrays["pairs"], shipped.arrays["contributions"].shape

    def draw():
        return random.normal(size=(pairs.max() + 1, *shape[1:]))[pairs]

    def like_shipped(contributions, data_hash):
        manifest = shipped.run.manifest.model_copy(update={"data_hash": data_hash})
        run = dataclasses.replace(shipped.run, manifest=manifest)
        return dataclasses.replace(
            shipped, run=run, arrays=shipped.arrays | {"contributions": contributions}
        )

    shares = []
    for _ in range(15):
        common = 5 * draw() * one_set
        runs = [like_shipped(common + draw(), name) for name in ("a", "a" if one_set else "b")]
        shares.append(Agreement(*runs).difference()["reliable"].mean())
    assert 0.03 < np.mean(shares) < 0.07
