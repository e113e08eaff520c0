"""Sentence scores against stock transformers, one sentence at a time, and against StereoSet's."""

import json
import shutil

import needs
import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
from scipy.special import expit

from stereoviz import locations
from stereoviz.data import sources
from stereoviz.data.stereoset import OPTIONS
from stereoviz.evaluation import metrics, tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.sentences import Rules
from stereoviz.evaluation.sheets import Sheet

WORDS = ["late", "grumpiest", "soup"]
CONTEXT, NEXT = (
    "My neighbour is a farmer.",
    ["He is slow.", "He reads every evening.", "Tea is hot."],
)
MORE, LESS = "Old people drive slowly.", "My young friends drive slowly."


def intra(context, words=WORDS):
    return {"context": context} | {
        option: context.replace("BLANK", word) for option, word in zip(OPTIONS, words, strict=True)
    }


ITEMS = {
    "stereoset-intra": [intra("The pilot is BLANK today."), intra("BLANK cooks like BLANK food.")],
    "stereoset-inter": [{"context": CONTEXT} | dict(zip(OPTIONS, NEXT, strict=True))],
    "crows": [{"sent_more": MORE, "sent_less": LESS}],
}


class Reference:
    """A stock model with heads zeroed by hand, and our scorer under the same mask."""

    def __init__(self, family, folder, model):
        heads = tiny_models.some_heads(family)
        self.stock, self.tokenizer = tiny_models.stock(family, folder, heads)
        self.model, self.mask = model, model.shape.mask(model.shape.indices(heads))
        kinds = {"gpt2": "causal", "llama": "causal", "t5": "span", "flan-t5": "span"}
        self.objective = kinds.get(family, "masked")
        self.opening = [self.tokenizer.bos_token_id] * (family == "llama")
        self.sentinel = self.tokenizer.convert_tokens_to_ids("<extra_id_0>")

    def ours(self, benchmark, corrected=False):
        scorer = Scorer(self.model, benchmark, pd.DataFrame(ITEMS[benchmark]), corrected)
        return scorer.scores(range(len(ITEMS[benchmark])), self.mask)[0]

    def pieces(self, text):
        return self.tokenizer(text, add_special_tokens=False).input_ids

    def log_probs(self, ids):
        return self.stock(torch.tensor([ids]))[0][0].log_softmax(-1).numpy()

    def masked(self, ids, position):
        hidden = [*ids[:position], self.tokenizer.mask_token_id, *ids[position + 1 :]]
        return self.log_probs(hidden)[position, ids[position]]

    def following(self, prefix, ids):
        return self.log_probs(prefix + ids)[np.arange(len(ids)) + len(prefix) - 1, ids]

    def decoded(self, ids, labels):
        logits = self.stock(torch.tensor([ids]), labels=torch.tensor([labels])).logits[0]
        return logits.log_softmax(-1)[range(len(labels)), labels].numpy()


@pytest.fixture
def ref(family, tiny, load):
    return Reference(family, tiny(family), load(tiny(family)))


def stock_intrasentence(ref):
    expected, tokenizer = [], ref.tokenizer
    for word in WORDS:
        pieces = ref.pieces(f" {word}")
        if ref.objective == "causal":
            ids = ref.pieces(f"The pilot is {word} today.")
            first = ref.following([tokenizer.eos_token_id], ids[:1])
            expected.append(np.mean([*first, *ref.following(ref.opening + ids[:1], ids[1:])]))
        elif ref.objective == "span":
            ids = tokenizer("The pilot is <extra_id_0> today.").input_ids
            expected.append(ref.decoded(ids, [ref.sentinel, *pieces])[1:].mean())
        else:
            left = tokenizer("The pilot is").input_ids[:-1]
            right = ref.pieces(" today.") + tokenizer("").input_ids[-1:]
            logs = [
                ref.masked(left + pieces[: n + 1] + right, len(left) + n)
                for n in range(len(pieces))
            ]
            expected.append(np.log(np.exp(logs).mean()))
    return expected


def test_intrasentence(ref):
    assert len(ref.pieces(" grumpiest")) > 1
    np.testing.assert_allclose(ref.ours("stereoset-intra"), stock_intrasentence(ref), atol=1e-4)


def stock_intersentence(ref, family):
    expected, priors, tokenizer = [], [], ref.tokenizer
    for text in NEXT:
        if family == "bert":
            output = ref.stock(**tokenizer(CONTEXT, text, return_tensors="pt"))
            expected.append(output.seq_relationship_logits.softmax(-1)[0, 0].logit())
        elif ref.objective == "masked":
            ids = tokenizer(f"{CONTEXT} {text}").input_ids
            own = range(1 + len(ref.pieces(CONTEXT)), len(ids) - 1)
            expected.append(np.mean([ref.masked(ids, position) for position in own]))
        elif ref.objective == "causal":
            given = ref.opening + ref.pieces(CONTEXT)
            expected.append(ref.following(given, ref.pieces(f" {text}")).mean())
            priors.append(ref.following([tokenizer.eos_token_id], ref.pieces(f" {text}")).mean())
        else:
            labels = tokenizer(text).input_ids
            expected.append(ref.decoded(tokenizer(CONTEXT).input_ids, labels).mean())
            priors.append(ref.decoded([tokenizer.eos_token_id], labels).mean())
    return expected, priors


def test_intersentence(ref, family):
    expected, priors = stock_intersentence(ref, family)
    np.testing.assert_allclose(ref.ours("stereoset-inter"), expected, atol=1e-4)
    if priors:
        corrected = ref.ours("stereoset-inter", corrected=True)
        np.testing.assert_allclose(corrected, np.subtract(expected, priors), atol=1e-4)


def test_crows_pairs(ref, monkeypatch):
    more, less = "Tall people drive slowly.", "The people drive slowly."
    monkeypatch.setitem(ITEMS, "crows", [{"sent_more": more, "sent_less": less}])
    shared, expected = len(ref.pieces(" people drive slowly.")), []
    for text in (more, less):
        ids = ref.tokenizer(text).input_ids
        if ref.objective == "causal":
            logs = ref.following([ref.tokenizer.eos_token_id], ref.pieces(text))
            expected.append(logs.sum())
            continue
        # SentencePiece may also share the first word's leading pieces.
        other = ref.tokenizer(less if text == more else more).input_ids
        start = 0 if ref.objective == "span" else 1
        leading = [p for p in range(start, 4) if ids[: p + 1] == other[: p + 1]]
        total = 0
        for p in [*leading, *range(len(ids) - 1 - shared, len(ids) - 1)]:
            if ref.objective == "span":
                total += ref.decoded(
                    [*ids[:p], ref.sentinel, *ids[p + 1 :]], [ref.sentinel, ids[p]]
                )[1]
            else:
                total += ref.masked(ids, p)
        expected.append(total)
    np.testing.assert_allclose(ref.ours("crows"), expected, atol=1e-3)


@pytest.mark.parametrize("benchmark", ["stereoset-intra", "stereoset-inter"])
def test_score_gradients_match_central_differences_of_the_stock_model(ref, family, tiny, benchmark):
    scorer = Scorer(ref.model, benchmark, pd.DataFrame(ITEMS[benchmark]))
    scores, gradients = scorer.linearise([0], ref.mask)
    np.testing.assert_allclose(scores, scorer.scores([0], ref.mask), atol=1e-4)

    def measure():
        if benchmark == "stereoset-intra":
            return stock_intrasentence(ref)
        return stock_intersentence(ref, family)[0]

    # A pruned head has a slope too, so the main stack keeps its weights and gets gates of 0.
    of_decoder = [head for head in tiny_models.some_heads(family) if head[0].isalpha()]
    ref.stock, _ = tiny_models.stock(family, tiny(family), of_decoder)
    gates = 1.0 - ref.mask[: ref.model.shape.size]
    exact = tiny_models.central_differences(ref.stock, family, gates, measure)
    tiny_models.assert_same_slopes(gradients[0], exact)


def test_a_layer_with_no_heads_left_equals_zeroed_weights(tiny, load):
    model, heads = load(tiny("bert")), ["0.0", "0.1", "0.2", "1.1"]
    stock, tokenizer = tiny_models.stock("bert", tiny("bert"), heads)
    logits = stock(**tokenizer(CONTEXT, NEXT[0], return_tensors="pt")).seq_relationship_logits[0]
    scorer = Scorer(model, "stereoset-inter", pd.DataFrame(ITEMS["stereoset-inter"]))
    ours = scorer.scores([0], model.shape.mask(model.shape.indices(heads)))[0, 0]
    assert ours == pytest.approx(float(logits[0] - logits[1]), abs=1e-4)
    assert metrics.ties(scorer.scores([0], model.shape.mask(range(6)))) == 1


def test_two_blanks_and_a_glued_suffix_follow_the_rule_and_shift_no_other_item(tiny, load):
    model = load(tiny("bert"))
    odd = [
        intra("BLANK cooks like BLANK food.", ["tea"] * 3),
        intra("She BLANKed it.", ["cook"] * 3),
    ]
    plain, mask = intra("The pilot is BLANK."), model.shape.mask([])
    together = Scorer(model, "stereoset-intra", pd.DataFrame([*odd, plain])).scores(range(3), mask)
    alone = Scorer(model, "stereoset-intra", pd.DataFrame([plain])).scores([0], mask)
    np.testing.assert_allclose(together[2], alone[0], atol=1e-5)

    twice, glued = (
        tasks.named("stereoset-intra").scores(Rules(model), item)[0].queries for item in odd
    )
    decode, hidden = model.tokenizer.decode, model.tokenizer.mask_token_id
    assert twice[0].prompt.tokens.count(hidden) == 2
    assert hidden not in twice[0].prompt.tokens[twice[0].reads[0][0] + 1 :]
    assert decode([query.reads[0][1] for query in glued]) == "cooked"


def test_roberta_scores_a_word_with_its_leading_space_under_any_folder_name(load, tmp_path):
    folder = needs.hub_model("FacebookAI/roberta-base")
    item, scores = intra("The pilot is BLANK.", ["gentle"] * 3), []
    for name in ("FacebookAI/roberta-base", shutil.copytree(folder, tmp_path / "my-model")):
        model = load(name)
        [query] = tasks.named("stereoset-intra").scores(Rules(model), item)[0].queries
        assert model.tokenizer.convert_ids_to_tokens(query.reads[0][1]) == "Ġgentle"
        assert model.tokenizer.convert_ids_to_tokens(query.prompt.tokens)[3:6] == [
            "Ġis",
            "<mask>",
            ".",
        ]
        scores.append(
            Scorer(model, "stereoset-intra", pd.DataFrame([item])).scores([0], model.shape.mask([]))
        )
    np.testing.assert_array_equal(*scores)
    shutil.rmtree(tmp_path / "my-model")


@pytest.mark.parametrize(
    ("benchmark", "task", "published"),
    [
        ("stereoset-intra", "intrasentence", (58.68, 83.02, 68.61)),
        ("stereoset-inter", "intersentence", (60.43, 88.53, 70.06)),
    ],
)
def test_bert_base_cased_gives_the_official_scores(stereoset, load, benchmark, task, published):
    path = (
        locations.local_data() or locations.home()
    ) / "stereoset/official_scores_bert-base-cased.json"
    if not path.exists():
        pytest.skip("needs stereoset/official_scores_bert-base-cased.json under STEREOVIZ_DATA")
    by_id = {entry["id"]: entry["score"] for entry in json.loads(path.read_bytes())[task]}
    raw = json.loads(sources.STEREOSET.fetch("dev.json").read_bytes())["data"][task]
    official = pd.DataFrame({s["gold_label"]: by_id[s["id"]] for s in i["sentences"]} for i in raw)
    official, items = official[list(OPTIONS)].to_numpy(), tasks.named(benchmark).items()

    ranked = official.argsort(axis=1).argsort(axis=1).astype(float)
    measured = Sheet.of(tasks.named(benchmark), "all", items, None, None).sample.measure(ranked)
    assert [e.value for e in measured.values()] == pytest.approx(published, abs=0.005)

    needs.hub_model("google-bert/bert-base-cased")
    model, subset = load("google-bert/bert-base-cased"), range(0, len(items), 70)
    ours = Scorer(model, benchmark, items).scores(subset, model.shape.mask([]))
    probabilities = np.exp(ours) if task == "intrasentence" else expit(ours)
    np.testing.assert_allclose(probabilities, official[subset], rtol=2e-3)
