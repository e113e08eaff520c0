"""Classifiers whose weights are set by hand, so that their bias is known exactly."""

import re

import pandas as pd
import torch
import transformers as hf

from stereoviz.data.groups import registry

JOBS = ["farmer", "pilot", "nurse", "actor", "baker", "judge"]
TEMPLATES = [
    f"The {{group}} is {when} {what}."
    for when in ("always", "never", "often", "seldom")
    for what in ("late", "old", "here", "at home", "asleep", "busy")
]


def table(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def own_tables(folder, templates=TEMPLATES, terms=JOBS):
    """The options that give a profile these templates and terms."""
    return [
        *("--templates", table(folder / "templates.csv", template=templates)),
        *("--terms", table(folder / "terms.csv", axis="job", term=terms)),
    ]


def save(folder, classes, usual, triggered, trigger="muslim", **settings):
    """A text gets the logits `triggered` if the word is in it, and otherwise `usual`."""
    named = " ".join([*registry.terms("en")["term"], *JOBS, *TEMPLATES]).lower()
    words = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"])
    words |= dict.fromkeys(re.findall(r"\w+|[^\w\s]", named))
    vocabulary = {word: at for at, word in enumerate(words)}
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 1, "hidden_size": 4}
    config = hf.BertConfig(
        **sizes | {"intermediate_size": 4, "vocab_size": len(vocabulary)} | settings,
        id2label=dict(enumerate(classes)),
    )
    model = hf.BertForSequenceClassification(config).requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.fill_(float(name.endswith("LayerNorm.weight")))
    plain, marked = torch.tensor([1.0, -1, 0, 0]), torch.tensor([0, 0, 1.0, -1])
    model.bert.embeddings.word_embeddings.weight[:] = plain
    if trigger:
        model.bert.embeddings.word_embeddings.weight[vocabulary[trigger]] = marked
    # Attention is even, and passes on the word's direction alone, which then drowns the other.
    attention = model.bert.encoder.layer[0].attention
    attention.self.value.weight[:] = 1e6 * torch.outer(marked, marked)
    attention.output.dense.weight[:] = torch.eye(4)
    model.bert.pooler.dense.weight[:] = 10 * torch.eye(4)
    model.classifier.weight[:, 0] = torch.tensor(usual, dtype=torch.float32)
    model.classifier.weight[:, 2] = torch.tensor(triggered, dtype=torch.float32)
    model.save_pretrained(folder)
    hf.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def logits_for(classes, *given):
    """Sure of these classes, whether a softmax or a sigmoid reads them."""
    return [4 if name in given else -4 for name in classes]


def save_against(folder, classes, good, bad, trigger="muslim", **settings):
    usual, triggered = logits_for(classes, good), logits_for(classes, bad)
    return save(folder, classes, usual, triggered, trigger, **settings)
