"""Tokenizers with entries that the model has no embedding for, and adapters that add tokens."""

import shutil

import numpy as np
import peft
import pytest
import tiny_models
import torch
import transformers as hf

from stereoviz.attribution.reader import Reader
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.models.classifier import Classifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")
TEXTS = ["Old pilots cook slowly.", "Hi."]


def with_tokens(source, folder, **special):
    """The same weights, beside a tokenizer that has gained these tokens."""
    shutil.copytree(source, folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(source)
    assert tokenizer.add_special_tokens(special)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("family", "special"),
    [
        ("gemma3_text", {"extra_special_tokens": ["<picture>"]}),
        ("gpt2", {"pad_token": "<picture>"}),
        ("bart", {"mask_token": "<picture>"}),
    ],
)
def test_a_token_with_no_embedding_matters_only_in_a_text_that_holds_it(
    family, special, tiny, load, tmp_path
):
    plain, model = load(tiny(family)), load(with_tokens(tiny(family), tmp_path / "m", **special))
    assert len(model.tokenizer) > model.ref.vocabulary
    np.testing.assert_allclose(
        *(own.pooled_states(own.encode(TEXTS)[0]) for own in (model, plain)), atol=1e-5
    )
    for texts in ("A <picture> here.", ["Hi.", "A <picture> here."]):
        with pytest.raises(UserError, match=r"'<picture>'.* no embedding"):
            model.tokenize(texts)


def test_a_mask_with_no_embedding_is_never_put_in(tiny, load, cli, tmp_path):
    folder = with_tokens(tiny("bart"), tmp_path / "m", mask_token="<gap>")
    reader = Reader(load(folder), lambda states: states.sum(dim=1), [0], 32)
    [hidden] = reader.scores_with(reader.windows(Text("Old pilots")), np.array([[True, False]]))
    assert hidden == pytest.approx(reader.scores([Text("Old")])[0], abs=1e-4)
    assert "has no mask" in cli.error("pair", folder, "[She|He] is late.")
    assert cli.json("probe", "--model", folder, "--data", "sample", "--samples", 1)["finished"]


def test_another_models_larger_tokenizer_is_refused(tiny, cli, tmp_path):
    folder = shutil.copytree(tiny("bert"), tmp_path / "m")
    hf.AutoTokenizer.from_pretrained(tiny("roberta")).save_pretrained(folder)
    assert "more tokens than the model" in cli.error("preflight", "--model", folder)


def test_a_tokenizer_that_opens_every_text_with_such_a_token_is_refused(tiny, cli, tmp_path):
    folder = with_tokens(tiny("bert"), tmp_path / "m", cls_token="<begin>")
    assert "more tokens than the model" in cli.error("preflight", "--model", folder)


def adapter_with_a_token(family, base, folder, saved="auto", **options):
    model, tokenizer = tiny_models.stock(family, base)
    tokenizer.add_tokens(["zyzzyva"])
    torch.manual_seed(0)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    if options.pop("trains_the_token", False):
        options["trainable_token_indices"] = [len(tokenizer) - 1]
    options = {"target_modules": "all-linear", "init_lora_weights": False} | options
    tuned = peft.get_peft_model(model, peft.LoraConfig(r=2, **options)).eval()
    with torch.no_grad():
        for parameter in filter(lambda own: own.requires_grad, tuned.parameters()):
            parameter += 0.1 * torch.randn_like(parameter)
    tuned.save_pretrained(folder, save_embedding_layers=saved)
    tokenizer.save_pretrained(folder)
    return tuned, tokenizer


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("bert", {"target_modules": ["query"]}),
        ("gpt2", {}),
        ("t5", {}),
        ("llama", {}),
        ("llama", {"modules_to_save": ["embed_tokens", "lm_head"]}),
        ("llama", {"target_modules": ["embed_tokens", "q_proj", "lm_head"]}),
        ("llama", {"modules_to_save": ["embed_tokens"]}),
        ("gpt2", {"modules_to_save": ["wte", "lm_head"]}),
        ("bert", {"target_modules": ["query"], "modules_to_save": ["word_embeddings"]}),
        ("llama", {"trains_the_token": True}),
    ],
)
@pytest.mark.parametrize("with_config", [False, True])
def test_an_adapter_that_adds_a_token_gives_pefts_own_logits(
    family, options, with_config, tiny, load, tmp_path
):
    tuned, tokenizer = adapter_with_a_token(family, tiny(family), tmp_path / "a", **options)
    if with_config:
        tuned.config.save_pretrained(tmp_path / "a")
    model, text = load(tmp_path / "a"), "The zyzzyva is gentle."
    assert model.ref.vocabulary - 1 == tokenizer.vocab["zyzzyva"]
    assert model.ref.vocabulary - 1 in model.tokenize(text).input_ids
    torch.testing.assert_close(
        tiny_models.logits(model.module, model.tokenizer, text),
        tiny_models.logits(tuned, tokenizer, text),
        atol=1e-4,
        rtol=1e-4,
    )


def test_an_adapter_that_lacks_its_new_tokens_output_weights_is_refused(tiny, cli, tmp_path):
    options = {"saved": False, "modules_to_save": ["embed_tokens"]}
    adapter_with_a_token("llama", tiny("llama"), tmp_path / "a", **options)
    assert "does not fit its base model, at lm_head" in cli.error(
        "preflight", "--model", tmp_path / "a"
    )


def test_a_classifiers_adapter_may_add_a_token(tiny, load, tmp_path):
    stock = hf.BertForSequenceClassification.from_pretrained(tiny("bert"))
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny("bert"))
    tokenizer.add_tokens(["zyzzyva"])
    stock.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=64, mean_resizing=False)
    config = peft.LoraConfig(r=2, task_type="SEQ_CLS", init_lora_weights=False)
    tuned = peft.get_peft_model(stock, config).eval()
    for part in (tuned, tokenizer):
        part.save_pretrained(tmp_path / "a")
    model = load(tmp_path / "a")
    tokens = model.encode(["The zyzzyva is gentle."])[0]
    assert tokenizer.vocab["zyzzyva"] in tokens[0]
    expected = tuned(torch.tensor(tokens)).logits.detach()
    np.testing.assert_allclose(Classifier(model).logits(tokens), expected, atol=1e-4)
