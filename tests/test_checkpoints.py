"""Checkpoints as people really have them."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import sentencepiece
import tiny_models
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from stereoviz import api
from stereoviz.data import sample
from stereoviz.errors import UserError
from stereoviz.models import checkpoints, resident
from stereoviz.models.classifier import Classifier
from stereoviz.runs.specs import AuditSpec, VerifySpec

pytestmark = pytest.mark.quick

SCORE = ("score", "--benchmark", "stereoset-intra", "--max-items", 12, "--model")


@pytest.fixture
def copy(tiny, tmp_path):
    return lambda family="bert": shutil.copytree(tiny(family), tmp_path / family)


def configured(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    return folder


def with_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    save_file(weights | change(weights), folder / "model.safetensors", {"format": "pt"})
    return folder


def logits_of(model):
    return tiny_models.logits(model.module, model.tokenizer)


def test_pickled_weights_load_and_export_as_safetensors(tiny, load, cli, tmp_path):
    folder, out = tiny_models.as_pickle(tiny("bert"), tmp_path / "old"), tmp_path / "out"
    torch.testing.assert_close(logits_of(load(folder)), logits_of(load(tiny("bert"))))
    before = (folder / "pytorch_model.bin").read_bytes()
    cli.json("export", "--model", folder, "--prune", "1.2", "--out", out)
    assert not list(out.glob("*.bin")) and (folder / "pytorch_model.bin").read_bytes() == before
    expected = tiny_models.logits(*tiny_models.stock("bert", tiny("bert"), ["1.2"]))
    torch.testing.assert_close(tiny_models.logits(*tiny_models.stock("bert", out)), expected)


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_of_more_than_weights_is_refused_and_not_run(tiny, cli, tmp_path):
    folder = tiny_models.as_pickle(tiny("bert"), tmp_path / "old")
    torch.save({"weight": Touching(tmp_path / "ran")}, folder / "pytorch_model.bin")
    assert "more than weights" in cli.error("preflight", "--model", folder)
    assert "more than weights" in cli.error(
        "export", "--model", folder, "--prune", "0.0", "--out", tmp_path / "out"
    )
    assert not (tmp_path / "ran").exists()


def tuned_by_lora(model, folder, **options):
    torch.manual_seed(0)
    config = peft.LoraConfig(
        r=2, target_modules=["query", "dense"], init_lora_weights=False, **options
    )
    tuned = peft.get_peft_model(model, config).eval()
    tuned.save_pretrained(folder)
    return tuned


@pytest.mark.parametrize("beside", [True, False])
def test_an_adapter_is_merged_scored_and_exported(
    beside, copy, tiny, load, cli, tmp_path, stereoset
):
    folder = copy() if beside else tmp_path / "adapter"
    tuned = tuned_by_lora(hf.BertForPreTraining.from_pretrained(tiny("bert")), folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny("bert"))
    expected = tiny_models.logits(tuned, tokenizer)
    torch.testing.assert_close(logits_of(load(folder)), expected, atol=1e-4, rtol=1e-4)
    base, ours = (api.show(cli.json(*SCORE, model)["id"]) for model in (tiny("bert"), folder))
    assert not np.allclose(base.sheet.scores, ours.sheet.scores, atol=1e-2)

    cli.json("export", "--model", folder, "--prune", "0.1", "--out", tmp_path / "out")
    assert not list((tmp_path / "out").glob("adapter*"))
    merged = tuned.merge_and_unload().requires_grad_(False)
    tiny_models.head_weights(merged, "bert", "0.1").zero_()
    exported = tiny_models.logits(*tiny_models.stock("bert", tmp_path / "out"))
    torch.testing.assert_close(exported, tiny_models.logits(merged, tokenizer))


def test_a_classifiers_adapter_brings_its_own_classes(tiny, load, tmp_path):
    stock = hf.BertForSequenceClassification.from_pretrained(tiny("bert"), num_labels=3)
    tuned = tuned_by_lora(stock, tmp_path / "adapter", task_type="SEQ_CLS")
    model = load(tmp_path / "adapter")
    tokens = model.encode(["The pilot is gentle."])[0]
    expected = tuned(torch.tensor(tokens)).logits.detach()
    assert len(model.ref.classes) == 3
    np.testing.assert_allclose(Classifier(model).logits(tokens), expected, atol=1e-4)


def test_an_adapter_that_fits_no_layer_or_has_no_base_is_refused(tiny, cli, tmp_path):
    folder = tmp_path / "adapter"
    tuned_by_lora(hf.BertForPreTraining.from_pretrained(tiny("bert")), folder)
    path = folder / "adapter_model.safetensors"
    save_file({f"other.{k}": w for k, w in load_file(path).items()}, path)
    assert "does not fit its base" in cli.error("preflight", "--model", folder)
    config = folder / "adapter_config.json"
    config.write_text(config.read_text().replace(str(tiny("bert")), "./gone"))
    assert "an adapter for ./gone" in cli.error("preflight", "--model", folder)


def test_a_trainers_folder_names_its_checkpoints(tiny, cli, tmp_path):
    for step in (500, 1000):
        shutil.copytree(tiny("bert"), tmp_path / "run" / f"checkpoint-{step}")
    assert "checkpoint-500, checkpoint-1000" in cli.error("preflight", "--model", tmp_path / "run")


def test_a_sentencepiece_only_tokenizer_works(copy, load):
    folder, written = copy("t5"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample.read_texts()["text"]), model_writer=written, vocab_size=200,
        pad_id=0, eos_id=1, unk_id=2, bos_id=-1, minloglevel=2,
    )  # fmt: skip
    for path in folder.glob("tokenizer*"):
        path.unlink()
    (folder / "spiece.model").write_bytes(written.getvalue())
    expected = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
    text = "The farmer is never late."
    assert load(folder).encode([text])[0] == [[*expected.encode(text), 1]]


def test_a_classifier_with_added_tokens_borrows_its_bases_head(tiny, cli, tmp_path, stereoset):
    folder, tokenizer = tmp_path / "tuned", hf.AutoTokenizer.from_pretrained(tiny("bert"))
    model = hf.BertForSequenceClassification.from_pretrained(tiny("bert"))
    tokenizer.add_tokens(["zyzzyva", "ing"])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    runs = cli.json(*SCORE, folder, "--head-from", tiny("bert")), cli.json(*SCORE, tiny("bert"))
    np.testing.assert_allclose(*(api.show(run["id"]).sheet.scores for run in runs), atol=1e-5)
    assert api.plan(AuditSpec(model=folder, base=tiny("bert"), probe_data="sample")).head_source


@pytest.mark.parametrize(
    "settings",
    [
        {"return_dict": False},
        {"attn_implementation": "flash_attention_2"},
        {"_attn_implementation": "flash_attention_2"},
    ],
)
def test_settings_of_how_to_run_a_model_change_nothing(settings, copy, tiny, load):
    model = load(configured(copy(), **settings))
    torch.testing.assert_close(logits_of(model), logits_of(load(tiny("bert"))))
    assert model.pooled(model.encode(["Hi."])[0]).shape == (1, tiny_models.WIDTH)


DISTANCES = "bert.encoder.layer.0.attention.self.distance_embedding.weight"
QUERY = "bert.encoder.layer.1.attention.self.query.weight"


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda f: configured(f, quantization_config={"quant_method": "gptq"}), "quantised"),
        (lambda f: with_weights(f, lambda w: {QUERY: w[QUERY] / 0}), "infinite or not numbers"),
        (lambda f: with_weights(f, lambda _: {DISTANCES: torch.ones(9, 4)}), "distance_embedding"),
    ],
)
def test_weights_that_cannot_be_trusted_are_refused(spoil, said, copy, cli):
    folder = spoil(copy())
    assert said in cli.error("preflight", "--model", folder)
    assert said in cli.error("probe", "--model", folder, "--data", "sample")


def test_retraining_in_place_is_seen_where_ctime_is_the_creation_time(copy, monkeypatch):
    folder, stat = copy(), Path.stat

    def as_on_windows(path, **options):
        found = stat(path, **options)
        return os.stat_result(found, {"st_ctime_ns": 1, "st_mtime_ns": found.st_mtime_ns})

    monkeypatch.setattr(Path, "stat", as_on_windows)
    first = checkpoints.resolve(str(folder)).revision
    with_weights(folder, lambda weights: {QUERY: weights[QUERY] + 1})
    assert checkpoints.resolve(str(folder)).revision != first


def test_a_path_in_quotes_is_understood(tiny):
    assert checkpoints.resolve(f'"{tiny("bert")}"') == checkpoints.resolve(str(tiny("bert")))


def test_an_audit_carries_on_from_a_folders_new_place(
    copy, tmp_path, small_audits, stereoset, crows, identity_sets
):
    folder, renamed, moved = copy(), tmp_path / "renamed", tmp_path / "elsewhere" / "moved"
    moved.parent.mkdir()

    def move(state):
        if state.stage.startswith("Checking the top heads") and folder.exists():
            folder.rename(renamed)
        elif state.stage.startswith("Pruning") and renamed.exists():
            renamed.rename(moved)
        resident.release()  # so that each part has to find the folder, as after a restart

    with pytest.raises(UserError, match="give its new place"):
        api.compute(AuditSpec(model=folder, probe_data="sample"), move)
    audit = api.compute(AuditSpec(model=moved, probe_data="sample"))
    assert audit.parts["probe"].run.manifest.model.folder == str(folder)
    assert api.compute(VerifySpec(run=audit.parts["probe"].run.id, top=1)).summary()["heads"]


def test_an_export_keeps_every_other_file_and_works_where_the_source_did(
    tiny, cli, tmp_path, monkeypatch
):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    source, out = tmp_path / "embedder", tmp_path / "out"
    stages = (
        modules.Transformer(str(tiny("bert"))),
        modules.Pooling(12, "max"),
        modules.Dense(12, 5),
    )
    original = SentenceTransformer(modules=list(stages), device="cpu")
    original.tokenizer.chat_template = "{% for m in messages %}<{{ m.content }}>{% endfor %}"
    original.save(str(source), create_model_card=False)
    for name in ("LICENSE", "README.md", "optimizer.pt", "model.onnx"):
        (source / name).write_text(name)

    replace = Path.replace

    def as_on_windows(path, target):
        if Path(target).is_dir():
            raise PermissionError
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    out.mkdir()
    cli.json("export", "--model", source, "--prune", "0.1", "--out", out)

    def names(folder):
        return {str(path.relative_to(folder)) for path in folder.rglob("*")}

    assert names(source) ^ names(out) == {"optimizer.pt", "model.onnx", "README.original.md"}
    chat = hf.AutoTokenizer.from_pretrained(out).apply_chat_template
    assert chat([{"role": "user", "content": "Hi"}], tokenize=False) == "<Hi>"
    projection = original[0].auto_model.encoder.layer[0].attention.output.dense
    projection.weight.data[:, 4:8] = 0
    exported = SentenceTransformer(str(out), device="cpu")
    np.testing.assert_allclose(exported.encode("Hi."), original.encode("Hi."), atol=1e-6)
