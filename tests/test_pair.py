"""One sentence with two alternatives, against stock transformers with heads zeroed by hand."""

import numpy as np
import pytest
import tiny_models
import torch
import transformers as hf

from stereoviz import api
from stereoviz.features.pair.sentence import parse
from stereoviz.models import checkpoints
from stereoviz.models.families import FAMILIES

BEFORE, OPTIONS, AFTER = "The pilot is ", ("old", "never late"), " today."
SENTENCE = f"{BEFORE}[{' | '.join(OPTIONS)}]{AFTER}"


def stock_score(family, model, tokenizer, words):
    def ids(text):
        return tokenizer(text, add_special_tokens=False).input_ids

    whole, pieces = tokenizer(BEFORE + words + AFTER).input_ids, ids(f" {words}")
    if family == "gpt2":
        tokens = torch.tensor([[tokenizer.bos_token_id, *whole]])
        return -model(tokens, labels=tokens).loss.item() * len(whole)
    if family == "t5":
        given = tokenizer(f"{BEFORE}<extra_id_0>{AFTER}", return_tensors="pt").input_ids
        target = torch.tensor([[tokenizer.convert_tokens_to_ids("<extra_id_0>"), *pieces]])
        return (
            model(given, labels=target).logits[0].log_softmax(-1)[1:].gather(1, target.T[1:]).sum()
        )
    start, total = 1 + len(ids(BEFORE.strip())), 0
    for known, piece in enumerate(pieces):
        tokens = torch.tensor([whole])
        tokens[0, start + known : start + len(pieces)] = tokenizer.mask_token_id
        total += model(tokens)[0][0, start + known].log_softmax(-1)[piece]
    return total


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "t5"])
def test_every_heads_gap_is_stock(family, tiny, cli, home):
    def gap(zeroed):
        stock = tiny_models.stock(family, tiny(family), zeroed)
        first, second = (float(stock_score(family, *stock, words)) for words in OPTIONS)
        return first - second

    found = cli.json("pair", tiny(family), SENTENCE, "--prune", "0.1")
    expected = [[gap(["0.1", f"{row}.{head}"]) for head in range(3)] for row in found["rows"]]
    assert found["gap"] == pytest.approx(gap(["0.1"]), abs=1e-3)
    np.testing.assert_allclose(found["without_head"], expected, atol=1e-3)
    assert len(found["rows"]) == (6 if family == "t5" else 2) and np.ptp(expected) > 0.05
    assert not (home / "runs").exists()


def test_a_classifiers_gap_is_in_the_log_odds_of_its_worse_class(tiny, cli, tmp_path):
    folder = tiny_models.save_classifier(tiny("bert"), tmp_path, ("fine", "toxic", "other"))
    model = hf.AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    tiny_models.head_weights(model, "bert", "1.2").zero_()
    texts = [BEFORE + words + AFTER for words in OPTIONS]
    inputs = hf.AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    odds = model(**inputs).logits.softmax(-1).logit()
    for options, place in (((), 1), (("--worse-class", "OTHER"), 2)):
        found = cli.json("pair", folder, SENTENCE, *options)
        expected = float(odds[0, place] - odds[1, place])
        assert found["without_head"][1][2] == pytest.approx(expected, abs=1e-3)
    assert "It gives toxic" in cli.text("pair", folder, SENTENCE)


@pytest.mark.parametrize("family", [*FAMILIES, "flan-t5"])
def test_every_family_shows_its_last_heads_attention(family, tiny):
    reading = api.pair_reading(checkpoints.resolve(str(tiny(family))), parse(SENTENCE))
    before = reading.odds().margin
    for found in reading.attention(reading.shape.size - 1, ["0.0"]):
        assert found.weights.shape == (len(found.sources), len(found.targets))
        np.testing.assert_allclose(found.weights.sum(axis=1), 1, atol=1e-4)
    assert reading.odds().margin == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("The nurse was tired.", "square brackets"),
        ("[She|He] saw [her|him].", "one pair"),
        ("It is [old|] now.", "Neither may be empty"),
        ("It is [old|late|here].", "exactly two"),
        ("It is [Old|old].", "as the same"),
        ("It is [old|日本].", "cannot spell"),
        ("[MASK] is [old|late].", "special tokens"),
        ("It is [old|late]" + ", old" * 90, "limit is 96"),
        ("[a|b]" + "!" * 2000, "limit is 1,000"),
    ],
)
def test_a_sentence_that_cannot_be_read_gets_its_cause(sentence, cause, tiny, cli):
    assert cause in cli.error("pair", tiny("bert"), sentence)
