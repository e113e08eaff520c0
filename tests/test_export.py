import shutil

import needs
import pytest
import tiny_models
import torch
import transformers as hf

from stereoviz.models import gates


def gated_logits(model, heads):
    on = model.tensor(~model.shape.mask(model.shape.indices(heads))[None])
    with gates.applying(gates.Pass(gates.by_row(on, model.shape))):
        return tiny_models.logits(model.module, model.tokenizer)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_real_t5_models_survive_export(cli, load, tmp_path, monkeypatch, name):
    monkeypatch.setenv("STEREOVIZ_KERNELS", "stock")  # the tuned path sums in another order
    original, out = needs.hub_model(name), tmp_path / "out"
    cli.json("export", "--model", name, "--prune", "0.1", "--out", out)
    model = load(name)
    assert cli.json("preflight", "--model", out)["lm_head"]
    for folder, heads in ((out, ["0.1"]), (original, [])):
        stock = (
            hf.AutoModelForSeq2SeqLM.from_pretrained(folder),
            hf.AutoTokenizer.from_pretrained(folder),
        )
        torch.testing.assert_close(tiny_models.logits(*stock), gated_logits(model, heads))
    shutil.rmtree(out)


def test_a_sharded_half_precision_classifier_keeps_its_head_and_its_dtype(cli, tiny, tmp_path):
    source, out = shutil.copytree(tiny("bert"), tmp_path / "tuned"), tmp_path / "out"
    classifier = hf.BertForSequenceClassification.from_pretrained(
        tiny("bert"), dtype=torch.bfloat16
    )
    (source / "model.safetensors").unlink()
    classifier.save_pretrained(source, max_shard_size="10KB")
    cli.json("export", "--model", source, "--prune", "1.0", "--out", out)
    expected = classifier.state_dict()
    expected["bert.encoder.layer.1.attention.output.dense.weight"][:, :4] = 0
    reloaded = hf.AutoModelForSequenceClassification.from_pretrained(out)
    torch.testing.assert_close(reloaded.state_dict(), expected, rtol=0, atol=0)


def test_the_card_gives_the_scores_of_its_own_mask_only(cli, stereoset, tiny, tmp_path):
    model = ("--model", tiny("bert"))
    score = (
        "score",
        *model,
        "--benchmark",
        "stereoset-inter",
        "--split",
        "report",
        "--max-items",
        30,
    )
    cli.json(*score)
    pruned = cli.json(*score, "--prune", "1.1,0.0")
    for name, heads in (("scored", "0.0,1.1"), ("unscored", "0.1")):
        cli.json("export", *model, "--prune", heads, "--out", tmp_path / name)
    card = (tmp_path / "scored" / "README.md").read_text()
    assert (
        f"| 30 of the report half, a capped sample | icat | {pruned['icat']:.1f} (95% interval"
        in card
    )
    assert "not measured" not in card
    assert "had not been scored" in (tmp_path / "unscored" / "README.md").read_text()


def test_an_export_overwrites_nothing_and_names_a_head_that_does_not_exist(cli, tiny, tmp_path):
    export = ("export", "--model", tiny("bert"), "--prune")
    assert "already exists" in cli.error(*export, "0.0", "--out", tiny("bert"))
    assert "0.0 to 1.2" in cli.error(*export, "9.3", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
