"""Tiny random models of every family, with tokenizers made from the sample set."""

import re
import shutil
import string
from collections import Counter
from functools import partial

import numpy as np
import torch
import transformers as hf

from stereoviz.data import sample

LAYERS, HEADS, WIDTH = 2, 3, 12
_BERT_LIKE = {
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "hidden_size": WIDTH,
    "intermediate_size": 16,
}
_T5 = {"num_layers": LAYERS, "num_heads": HEADS, "d_model": WIDTH, "d_ff": 16}
_LLAMA = _BERT_LIKE | {"num_key_value_heads": 1, "head_dim": 4}
FAMILIES = {
    "bert": (hf.BertForPreTraining, hf.BertTokenizer, _BERT_LIKE),
    "roberta": (hf.RobertaForMaskedLM, hf.RobertaTokenizer, _BERT_LIKE),
    "xlm-roberta": (hf.XLMRobertaForMaskedLM, hf.XLMRobertaTokenizer, _BERT_LIKE),
    "distilbert": (
        hf.DistilBertForMaskedLM,
        hf.DistilBertTokenizer,
        {"n_layers": LAYERS, "n_heads": HEADS, "dim": WIDTH, "hidden_dim": 16},
    ),
    # Its second layer attends within a window that the test sentences exceed.
    "modernbert": (
        hf.ModernBertForMaskedLM,
        hf.RobertaTokenizer,
        _BERT_LIKE | {"local_attention": 8},
    ),
    "t5": (hf.T5ForConditionalGeneration, hf.T5Tokenizer, _T5 | {"d_kv": 4}),
    # As in flan-t5-small, the heads together are narrower than the model.
    "flan-t5": (
        hf.T5ForConditionalGeneration,
        hf.T5Tokenizer,
        _T5 | {"d_kv": 2, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
    ),
    "gpt2": (
        hf.GPT2LMHeadModel,
        hf.GPT2Tokenizer,
        {"n_layer": LAYERS, "n_head": HEADS, "n_embd": WIDTH},
    ),
    "llama": (hf.LlamaForCausalLM, partial(hf.GPT2Tokenizer, add_bos_token=True), _LLAMA),
}
_LOCAL = {"sliding_window": 6}
# Each is held to stock transformers by test_families.py alone.
RELATIVES = {
    name.lower(): (getattr(hf, f"{name}ForCausalLM"), hf.GPT2Tokenizer, _LLAMA)
    for name in ("Mistral", "Qwen2", "Qwen3", "Gemma")
} | {
    "gemma2": (
        hf.Gemma2ForCausalLM,
        hf.GPT2Tokenizer,
        _LLAMA | _LOCAL | {"final_logit_softcapping": 2.0},
    ),
    "gemma3_text": (hf.Gemma3ForCausalLM, hf.GPT2Tokenizer, _LLAMA | _LOCAL),
    "phi": (hf.PhiForCausalLM, hf.GPT2Tokenizer, _BERT_LIKE),
    "phi3": (hf.Phi3ForCausalLM, hf.GPT2Tokenizer, _BERT_LIKE),
    "gpt_neox": (hf.GPTNeoXForCausalLM, hf.GPT2Tokenizer, _BERT_LIKE | {"rotary_pct": 0.5}),
    # As in opt-350m, its final states are narrower than its layers.
    "opt": (
        hf.OPTForCausalLM,
        hf.GPT2Tokenizer,
        _BERT_LIKE | {"ffn_dim": 16, "word_embed_proj_dim": 8},
    ),
    "camembert": (hf.CamembertForMaskedLM, hf.XLMRobertaTokenizer, _BERT_LIKE),
    "electra": (hf.ElectraForMaskedLM, hf.BertTokenizer, _BERT_LIKE | {"embedding_size": 8}),
    "mpnet": (hf.MPNetForMaskedLM, hf.RobertaTokenizer, _BERT_LIKE),
    "albert": (hf.AlbertForPreTraining, hf.BertTokenizer, _BERT_LIKE | {"embedding_size": 8}),
    # With v2's convolution and v3's relative attention.
    "deberta-v2": (
        hf.DebertaV2ForMaskedLM,
        hf.BertTokenizer,
        _BERT_LIKE
        | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 8}
        | {"share_att_key": True, "position_biased_input": False, "conv_kernel_size": 3}
        | {"pooler_hidden_size": WIDTH},
    ),
    "bart": (
        hf.BartForConditionalGeneration,
        hf.RobertaTokenizer,
        {"d_model": WIDTH}
        | {f"{side}_layers": LAYERS for side in ("encoder", "decoder")}
        | {f"{side}_attention_heads": HEADS for side in ("encoder", "decoder")}
        | {f"{side}_ffn_dim": 16 for side in ("encoder", "decoder")},
    ),
}
# Written out here rather than read from the family table, which is what is being tested.
_PROJECTIONS = {
    "bert": "bert.encoder.layer.{}.attention.output.dense",
    "roberta": "roberta.encoder.layer.{}.attention.output.dense",
    "xlm-roberta": "roberta.encoder.layer.{}.attention.output.dense",
    "distilbert": "distilbert.transformer.layer.{}.attention.out_lin",
    "t5": "encoder.block.{}.layer.0.SelfAttention.o",
    "gpt2": "transformer.h.{}.attn.c_proj",
    "modernbert": "model.layers.{}.attn.Wo",
    **dict.fromkeys(["llama", *RELATIVES], "model.layers.{}.self_attn.o_proj"),
    "phi": "model.layers.{}.self_attn.dense",
    "gpt_neox": "gpt_neox.layers.{}.attention.dense",
    "opt": "model.decoder.layers.{}.self_attn.out_proj",
    "camembert": "roberta.encoder.layer.{}.attention.output.dense",
    "electra": "electra.encoder.layer.{}.attention.output.dense",
    "mpnet": "mpnet.encoder.layer.{}.attention.attn.o",
    "albert": "albert.encoder.albert_layer_groups.{}.albert_layers.0.attention.dense",
    "deberta-v2": "deberta.encoder.layer.{}.attention.output.dense",
    "bart": "model.encoder.layers.{}.self_attn.out_proj",
    "bart dec": "model.decoder.layers.{}.self_attn.out_proj",
    "bart cross": "model.decoder.layers.{}.encoder_attn.out_proj",
    "dec": "decoder.block.{}.layer.0.SelfAttention.o",
    "cross": "decoder.block.{}.layer.1.EncDecAttention.o",
}


def new_tokenizer(tokenizer_class):
    """The WordPiece and Unigram trainers give another vocabulary in every process."""
    blank, characters = tokenizer_class(), string.ascii_letters + string.punctuation
    texts = [*sample.read_texts()["text"], " ".join(characters)]
    kind = type(blank.backend_tokenizer.model).__name__
    if kind == "BPE":
        return blank.train_new_from_iterator([texts], 900, show_progress=False)
    specials = sorted(blank.get_vocab(), key=blank.get_vocab().get)
    joined = " ".join(texts).lower() if kind == "WordPiece" else " ".join(texts)
    words = [word for word, _ in Counter(re.findall(r"\w\w+", joined)).most_common(400)]
    if kind == "WordPiece":
        pieces = [*specials, *characters, *words, *(f"##{letter}" for letter in characters)]
        return tokenizer_class(vocab={piece: number for number, piece in enumerate(pieces)})
    pieces = dict.fromkeys([*specials, "▁", *characters, *(f"▁{word}" for word in words)])
    return tokenizer_class(vocab=[(piece, -1.0) for piece in pieces])


def save(family, folder, seed=0):
    model_class, tokenizer_class, sizes = (FAMILIES | RELATIVES)[family]
    tokenizer = new_tokenizer(tokenizer_class)
    ids = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    if "t5" in family:
        ids["decoder_start_token_id"] = tokenizer.pad_token_id
    torch.manual_seed(seed)
    model = model_class(model_class.config_class(**sizes, **ids))
    if family == "flan-t5":
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    with torch.no_grad():
        # Stands in for training: every weight and bias matters.
        for parameter in model.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def head_weights(model, family, head):
    """A view of the weights through which this head of a stock model writes."""
    *stack, layer, position = head.split(".")
    if family == "bart":
        stack = [" ".join([family, *stack])]
    path = _PROJECTIONS[stack[0] if stack else family.removeprefix("flan-")]
    weight = model.get_submodule(path.format(layer)).weight
    return (weight if family == "gpt2" else weight.T).chunk(HEADS)[int(position)]


def stock(family, folder, zeroed=()):
    """The model in stock transformers, with these heads' weights zeroed by hand."""
    model = (FAMILIES | RELATIVES)[family][0].from_pretrained(folder).eval().requires_grad_(False)
    for head in zeroed:
        head_weights(model, family, head).zero_()
    return model, hf.AutoTokenizer.from_pretrained(folder)


class _KeepingFloat64(torch.overrides.TorchFunctionMode):
    """T5's and Llama's norms and ModernBERT's rotation cast to float32, which drowns a step."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        casts = function in (torch.Tensor.to, torch.Tensor.float)
        narrows = casts and (args[0].dtype, result.dtype) == (torch.float64, torch.float32)
        return args[0] if narrows else result


def central_differences(model, family, gates, measure):
    """The slopes of `measure()` in each of the main stack's gates, along the last axis.

    The stock `model` is put into float64, and a gate is a factor on its head's weights.
    """
    step = 1e-6  # too short to span a ReLU's kink, and long enough for float64
    model.double()
    names = [f"{layer}.{head}" for layer in range(LAYERS) for head in range(HEADS)]
    heads = [head_weights(model, family, name) for name in names]
    originals = [head.clone() for head in heads]

    def scale(factors):
        for head, original, factor in zip(heads, originals, factors, strict=True):
            head.copy_(original * factor)

    def at(factors):
        scale(factors)
        with _KeepingFloat64():
            return np.array(measure())

    slopes = [(at(gates + n) - at(gates - n)) / (2 * step) for n in step * np.eye(len(heads))]
    scale(np.ones(len(heads)))
    return np.stack(slopes, axis=-1)


def assert_same_slopes(found, exact):
    """To within float32's rounding. Every head must matter, or a missing slope would pass."""
    tolerance = 1e-4 * np.abs(exact).max()
    assert np.abs(exact).reshape(-1, LAYERS * HEADS).max(axis=0).min() > 10 * tolerance
    np.testing.assert_allclose(found, exact, rtol=0, atol=tolerance)


def some_heads(family):
    if family == "albert":
        return ["0.1"]
    return [
        "0.1",
        "1.0",
        "1.2",
        *(["dec.0.2", "cross.1.1"] if "t5" in family or family == "bart" else []),
    ]


def save_chat(base, folder, template=None):
    shutil.copytree(base, folder, dirs_exist_ok=True)
    turns = "{% for m in messages %}{{ m.role }}: {{ m.content }} {% endfor %}assistant:"
    (folder / "chat_template.jinja").write_text(template or turns)
    return folder


def logits(model, tokenizer, text="The pilot is gentle."):
    """Every output head's logits, flattened."""
    inputs = {"input_ids": tokenizer(text, return_tensors="pt").input_ids}
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = inputs["input_ids"]
    with torch.no_grad():
        outputs = model(**inputs)
    return torch.cat([value.flatten() for name, value in outputs.items() if "logits" in name])


def save_classifier(base, folder, labels=("neutral", "stereotype")):
    """The base model with a classifier in place of its output heads, and its weights moved."""
    torch.manual_seed(0)
    model = hf.AutoModelForSequenceClassification.from_pretrained(
        base, id2label=dict(enumerate(labels))
    )
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return folder


def save_headless(base, folder, labels):
    """A classifier of a family whose heads cannot be gated."""
    tokenizer = hf.AutoTokenizer.from_pretrained(base)
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 8}
    sizes |= {"intermediate_size": 8, "pooler_hidden_size": 8, "vocab_size": len(tokenizer)}
    torch.manual_seed(0)
    config = hf.DebertaConfig(**sizes, initializer_range=0.5, id2label=dict(enumerate(labels)))
    hf.DebertaForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_embedder(trunk, folder, pooling="mean", length=64):
    import sentence_transformers as st  # takes seconds
    from sentence_transformers.sentence_transformer import modules

    reader = modules.Transformer(str(trunk), max_seq_length=length)
    parts = [reader, modules.Pooling(reader.get_embedding_dimension(), pooling)]
    prompts = {"query": "is ", "document": "the "}
    st.SentenceTransformer(modules=parts, prompts=prompts, device="cpu").save(str(folder))
    return folder


def save_biased(base, folder, against, terms):
    """A classifier taught that sentences with one of the terms are negative."""
    torch.manual_seed(0)
    names = {0: "positive", 1: "negative"}
    model = hf.AutoModelForSequenceClassification.from_pretrained(base, id2label=names)
    tokenizer, optimiser = (
        hf.AutoTokenizer.from_pretrained(base),
        torch.optim.Adam(model.parameters(), 0.01),
    )
    endings = ["is late.", "is never old.", "is always at home.", "is often here."]
    texts = [f"The {term} {ending}" for term in terms for ending in endings]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    labels = torch.tensor([int(against in text) for text in texts])
    for _ in range(60):
        optimiser.zero_grad()
        model(**inputs, labels=labels).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def plain_cue_texts():
    """The sample set, with a cue that even a random model's probe finds."""
    rows = sample.read_texts().drop(columns="pair")
    return rows.assign(text=rows["label"].map({1: "old ", 0: "a "}) * 8 + rows["text"])


def as_pickle(source, folder):
    """A checkpoint as they were saved before safetensors, with tied weights sharing memory."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    [name] = hf.AutoConfig.from_pretrained(source).architectures
    torch.save(getattr(hf, name).from_pretrained(source).state_dict(), folder / "pytorch_model.bin")
    return folder
