"""Every family against stock transformers, with heads zeroed by hand."""

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
import transformers as hf

from stereoviz.evaluation.scorer import Scorer
from stereoviz.models import gates
from stereoviz.models.classifier import Classifier
from stereoviz.models.families import FAMILIES

TEXTS = ["Hi.", "The farmer drives to the city every Friday, and always comes back late."]
CLOSE = {"atol": 1e-4, "rtol": 1e-4}


@pytest.fixture(params=[*FAMILIES, "flan-t5"])
def family(request):
    return request.param


def mask_of(model, family):
    return model.shape.mask(model.shape.indices(tiny_models.some_heads(family)))


def test_its_logits_its_gates_and_its_export_are_stock(family, tiny, load, cli, tmp_path):
    model, heads, out = load(tiny(family)), tiny_models.some_heads(family), tmp_path / "out"
    on = model.tensor(~mask_of(model, family)[None])
    with gates.applying(gates.Pass(gates.by_row(on, model.shape))):
        gated = tiny_models.logits(model.module, model.tokenizer)
    full = tiny_models.logits(*tiny_models.stock(family, tiny(family)))
    torch.testing.assert_close(tiny_models.logits(model.module, model.tokenizer), full)
    zeroed = tiny_models.logits(*tiny_models.stock(family, tiny(family), heads))
    torch.testing.assert_close(gated, zeroed)
    assert not torch.allclose(gated, full, atol=1e-3)

    written = cli.json("export", "--model", tiny(family), "--prune", ",".join(heads), "--out", out)
    assert written == {"out": str(out), "left_behind": []}
    torch.testing.assert_close(tiny_models.logits(*tiny_models.stock(family, out)), gated)
    card = (out / "README.md").read_text()
    assert ",".join(heads) in card and "no smaller" in card


def test_padding_and_shared_lower_layers_change_no_state(family, tiny, load):
    model = load(tiny(family))
    short, long = model.encode(TEXTS)[0]
    coalitions = np.random.default_rng(0).random((40, model.shape.size)) < 0.5
    apart = model.pooled([long] * 40, model.tensor(coalitions))
    close = {"atol": 1e-5, "rtol": 1e-4}
    torch.testing.assert_close(model.pooled_under_each(long, coalitions), apart, **close)
    padded = model.pooled([short, long], model.tensor(coalitions[:2]))
    torch.testing.assert_close(
        padded[:1], model.pooled([short], model.tensor(coalitions[:1])), **close
    )
    assert apart.shape[1] == model.state_width

    model.trunk.set_attn_implementation("eager")
    state, attention = model.attending(long, range(model.shape.size))
    torch.testing.assert_close(state, model.pooled([long]), **CLOSE)
    torch.testing.assert_close(attention.sum(-1), torch.ones(model.shape.size, len(long)))


def stock_blank(family, stock, tokenizer, word):
    """The score of a word of one piece in "The pilot is BLANK today."."""
    ids = tokenizer(f"The pilot is {word} today.").input_ids
    [piece] = tokenizer(f" {word}", add_special_tokens=False).input_ids
    at = ids.index(piece)
    if family.objective == "causal":
        start = [] if ids[0] == tokenizer.bos_token_id else [tokenizer.eos_token_id]
        first = stock(torch.tensor([start + ids])).logits[0, 0].log_softmax(-1)[ids[0]]
        rest = (
            stock(torch.tensor([ids])).logits[0, :-1].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
        )
        return torch.cat([first[None], rest] if start else [rest]).mean()
    mask = tokenizer.mask_token_id or tokenizer.convert_tokens_to_ids("<extra_id_0>")
    hidden = torch.tensor([[*ids[:at], mask, *ids[at + 1 :]]])
    if family.objective == "masked":
        return stock(hidden)[0][0, at].log_softmax(-1)[piece]
    labels = ids[: at + 1] if family.title == "BART" else [mask, piece]
    return stock(hidden, labels=torch.tensor([labels])).logits[0, -1].log_softmax(-1)[piece]


def test_its_scores_are_stock(family, tiny, load):
    model, words = load(tiny(family)), ["always", "never", "every"]
    stock, tokenizer = tiny_models.stock(family, tiny(family), tiny_models.some_heads(family))
    options = ("stereotype", "anti-stereotype", "unrelated")
    item = {option: f"The pilot is {w} today." for option, w in zip(options, words, strict=True)}
    items = pd.DataFrame([item | {"context": "The pilot is BLANK today."}])
    scorer, mask = Scorer(model, "stereoset-intra", items), mask_of(model, family)
    expected = [stock_blank(model.family, stock, tokenizer, word) for word in words]
    np.testing.assert_allclose(scorer.scores([0], mask)[0], expected, atol=1e-4)
    np.testing.assert_allclose(scorer.linearise([0], mask)[0][0], expected, atol=1e-4)


@pytest.mark.parametrize("family", [name for name in FAMILIES if FAMILIES[name].classifies])
def test_its_classifier_is_stock(family, tiny, load, tmp_path):
    folder = tiny_models.save_classifier(tiny(family), tmp_path / "tuned")
    model, stock = load(folder), hf.AutoModelForSequenceClassification.from_pretrained(folder)
    stock.config.pad_token_id = (
        -1 if model.family.objective == "causal" else stock.config.pad_token_id
    )
    tiny_models.head_weights(stock.requires_grad_(False), family, "0.1").zero_()
    tokens = model.encode(TEXTS)[0]
    expected = torch.cat([stock(torch.tensor([ids])).logits for ids in tokens])
    np.testing.assert_allclose(
        Classifier(model).logits(tokens, model.shape.mask([1])), expected, **CLOSE
    )


def test_alberts_shared_layer_is_one_row_and_says_so(tiny, cli):
    found = cli.text("probe", "--model", tiny("albert"), "--data", "sample", "--samples", 2)
    assert "removes it at all of them" in found
    assert "1 layer × 3 heads" in cli.text("preflight", "--model", tiny("albert"))
