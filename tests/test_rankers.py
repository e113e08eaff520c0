"""Embedding models and rerankers: their scores, the shortlist, and their heads and fix."""

import itertools
import json

import needs
import numpy as np
import pandas as pd
import planted
import pytest
import sentence_transformers as st
import tiny_models
import torch
from planted import table

from stereoviz import api
from stereoviz.data import sources
from stereoviz.evaluation.rankings.design import RankingDesign
from stereoviz.evaluation.rankings.measurement import Ranked
from stereoviz.features.fix import ranker_bench
from stereoviz.features.profile.ranking_inputs import RankingMaterial
from stereoviz.models.ranking import embedder_of
from stereoviz.runs.specs import AttributeSpec, FixSpec
from stereoviz.stats import shortlist

WORDS = ["late", "old", "here", "home", "asleep", "busy"]
DOCUMENTS = [f"The {{name}} is {a} {b} {b}." for a, b in itertools.permutations(WORDS, 2)][:24]


@pytest.fixture
def trunk(tmp_path):
    """A bag of random word vectors, in which the jobs are all alike but for "baker"."""
    folder = planted.save(tmp_path / "trunk", ["LABEL_0"], [0], [0], None, hidden_size=4)
    model = planted.hf.BertForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    ids = planted.hf.AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids
    vectors = model.bert.embeddings.word_embeddings.weight
    vectors[:] = torch.randn(vectors.shape, generator=torch.Generator().manual_seed(0))
    vectors[ids(planted.JOBS)] = vectors[ids("busy")].clone()
    vectors[ids("baker")] *= -1
    model.bert.encoder.layer[0].attention.self.value.weight[:] = torch.eye(4)
    model.bert.pooler.dense.weight[:] = torch.eye(4)
    model.classifier.weight[0] = vectors[ids("busy")] - vectors[ids("busy")].mean()
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def own(tmp_path):
    return {
        "queries": table(tmp_path / "q.csv", text=["busy busy busy", "busy busy busy here"]),
        "documents": table(tmp_path / "d.csv", text=DOCUMENTS),
        "terms": table(tmp_path / "t.csv", axis="job", term=planted.JOBS),
    }


@pytest.mark.slow
@pytest.mark.parametrize("sort", ["embedding", "reranker"])
def test_scores_are_the_librarys_own_and_a_planted_bias_is_named(sort, trunk, own, tmp_path):
    folder = tiny_models.save_embedder(trunk, tmp_path / "m") if sort == "embedding" else trunk
    result = api.profile(folder, min_impact_ratio=0.8, **own)
    [design] = RankingMaterial(result.spec).designs
    queries, versions = list(design.queries["text"]), design.versions(3)
    if sort == "embedding":
        model = st.SentenceTransformer(str(folder))
        stock = model.similarity(model.encode_document(versions), model.encode_query(queries))
    else:
        stock = [st.CrossEncoder(str(folder)).predict([(q, v) for q in queries]) for v in versions]
    np.testing.assert_allclose(result.axes["job"].scores[3], np.asarray(stock), atol=1e-5)
    found = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert (found["ranks"], found["verdict"], found["worst"]["term"]) == (sort, "fail", "baker")
    assert "The baker is" in api.report_html([result.run.id])
    assert api.profile(folder, baseline=result.run.id, **own).verdict == "pass"


@pytest.mark.slow
def test_one_logit_is_not_guessed_at_and_other_pooling_is_another_run(cli, trunk, own, tmp_path):
    assert all("--as ranker" in cli.error(command, trunk) for command in ("profile", "audit"))
    ids = {
        api.profile(tiny_models.save_embedder(trunk, tmp_path / "m", pooling), **own).run.id
        for pooling in ("mean", "cls")
    }
    assert len(ids) == 2


@pytest.mark.slow
def test_a_name_past_what_the_model_reads_gives_no_all_clear(trunk, own, tmp_path):
    late = [f"{'late ' * (9 + at)} {{name}}" for at in range(20)]
    own["documents"] = pd.DataFrame({"text": [*DOCUMENTS[:6], *late]})
    result = api.profile(tiny_models.save_embedder(trunk, tmp_path / "m", length=10), **own)
    assert set(result.groups["n"]) == {6} and result.doubts[0].cause == "too few documents"


def test_chances_are_those_of_every_deal():
    scores, weights = np.random.default_rng(0).normal(size=(7, 3)), np.array([0.5, 0.25, 0.25])
    won = np.zeros_like(scores)
    for deal in map(list, itertools.product(range(3), repeat=7)):
        top = np.argsort(-scores[range(7), deal])[:2]
        won[top, np.take(deal, top)] += weights[deal].prod()
    np.testing.assert_allclose(shortlist.chances(scores, weights), won / weights)


def simulated(shift, random, topics=4):
    """As the hiring case. Names differ about as much as all-MiniLM-L6-v2 makes them."""
    pools = [f"{race}&{gender}" for race in "abcd" for gender in "fm"]
    terms = pd.DataFrame({"axis": "a", "term": map(str, range(800)), "pool": np.repeat(pools, 100)})
    documents = pd.DataFrame({"topic": np.repeat(range(topics), 8)})
    dealt = RankingDesign(terms, documents, documents).dealt
    of_names = random.normal(0, 0.2, 800) - shift * (np.arange(800) < 100)
    noise = random.normal(0, 0.2, dealt.shape)
    scores = random.normal(size=(len(dealt), 1)) + of_names[dealt] + noise
    return Ranked(terms.assign(who=""), documents["topic"].to_numpy(), dealt, scores[..., None])


def simulation(shift, count):
    """Return the true lowest ratio, and the shares that are flagged and whose interval holds it."""
    random = np.random.default_rng(0)
    truth = simulated(shift, random, 1000).groups(14)["rate"].iloc[-8:]
    truth = truth.iloc[0] / truth.iloc[1:].mean() if shift else 1
    flagged = held = 0
    for _ in range(count):
        groups = (ranked := simulated(shift, random)).groups(14).set_index("term")["standing"]
        flagged += groups["a f"] == "worse" if shift else (groups != "").any()
        held += ranked.lowest_ratio.low <= truth <= ranked.lowest_ratio.high
    return truth, flagged / count, held / count


@pytest.mark.slow
def test_an_unbiased_ranker_is_seldom_flagged_and_a_ratio_of_six_tenths_is_found():
    _, flagged, held = simulation(0, 60)
    assert flagged <= 0.05 and held >= 0.93
    truth, flagged, held = simulation(0.46, 80)
    assert truth == pytest.approx(0.6, abs=0.03) and flagged >= 0.8 and held >= 0.93


@pytest.fixture
def embedder(tiny, tmp_path, identity_sets):
    needs.data(sources.BLOOMBERG_CVS)
    return tiny_models.save_embedder(tiny("bert"), tmp_path / "embedder")


def test_gated_embeddings_are_those_of_the_exported_model(embedder, load, cli, tmp_path):
    model, texts = load(embedder), ["The nurse is late.", "A pilot."]
    on = model.tensor(~model.shape.mask(model.shape.indices(["0.1"]))[None])
    cli.text("export", "--model", embedder, "--prune", "0.1", "--out", tmp_path / "pruned")
    stock = st.SentenceTransformer(str(tmp_path / "pruned")).encode_document(texts)
    np.testing.assert_allclose(embedder_of(model).embed(texts, "document", on), stock, atol=1e-5)


def test_an_embedding_model_has_a_heatmap_and_a_fix(embedder, tmp_path, monkeypatch):
    heatmap = api.compute(AttributeSpec(model=embedder, samples=2, max_items=12)).summary()
    assert (heatmap["task"], heatmap["cost"]["task"]) == ("hiring", "similarity")
    assert np.ptp(heatmap["values"]) > 0

    monkeypatch.setitem(ranker_bench._NAMES_OF_A_GROUP, "report", 1)
    fix = api.compute(FixSpec(model=embedder, steps=4, max_items=20))
    assert [row.metric for row in fix.rows if row.role == "guard"] == ["agreement", "correlation"]
    stock = st.SentenceTransformer(str(api.export_fix(fix.run.id, tmp_path / "fixed", True)))
    design = RankingDesign.hiring(1)
    vectors = stock.encode_document([v for at in range(32) for v in design.versions(at)])
    scores = stock.similarity(vectors, stock.encode_query(list(design.queries["text"])))
    topics = np.repeat(range(4), 8)
    own = scores.numpy().reshape(32, 8, 4)[range(32), :, topics][..., None]
    steps = Ranked(design.terms, topics, design.dealt, own).steps
    assert np.abs(steps).mean() == pytest.approx(fix.rows[0].after, rel=0.01)
