import json
import re
import shutil
import subprocess
import sys

import needs
import pytest
import tiny_models
import torch
import transformers as hf
from markdown_it import MarkdownIt

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.features.fix.export import Export
from stereoviz.features.pruning.model_card import plain
from stereoviz.kinds import view_of
from stereoviz.models import checkpoints, edits, gates
from stereoviz.runs.specs import FixSpec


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
    assert "| not measured |" not in card and "price of this mask was not measured" in card
    assert "had not been scored" in (tmp_path / "unscored" / "README.md").read_text()


def test_an_export_overwrites_nothing_and_names_a_head_that_does_not_exist(cli, tiny, tmp_path):
    export = ("export", "--model", tiny("bert"), "--prune")
    assert "already exists" in cli.error(*export, "0.0", "--out", tiny("bert"))
    assert "0.0 to 1.2" in cli.error(*export, "9.3", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_export_takes_what_the_model_needs_and_names_the_rest(cli, tiny, tmp_path):
    source, out = shutil.copytree(tiny("bert"), tmp_path / "my-model_v1.2"), tmp_path / "out"
    needed = {path.name for path in source.iterdir()} | {"LICENSE.txt", "chat_template.jinja"}
    private = ["customers.csv", ".env", "vocab.csv", "logs/a/config.json", "2024_notes/to do.txt"]
    for name in ["LICENSE.txt", "chat_template.jinja", *private]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("x")
    code, said, warned = cli.run(
        "export", "--model", source, "--prune", "0.1", "--out", out, "--json"
    )
    assert code == 0 and {path.name for path in out.iterdir()} == needed | {"README.md"}
    left = [".env", "2024_notes/", "customers.csv", "logs/", "vocab.csv"]
    assert json.loads(said)["left_behind"] == left and all(name in warned for name in left)
    card = (out / "README.md").read_text()
    assert card.startswith("# my-model_v1.2 with") and "customers" not in card


@pytest.mark.parametrize("text", ["<b>a</b> *b* _c_ `d` ~~e~~", "![a](http://b.c) &amp; \\* a_b"])
def test_a_name_stays_text_in_a_card(text):
    [line] = MarkdownIt().enable("strikethrough").parseInline(plain(text))
    assert [(token.type, token.content) for token in line.children] == [("text", text)]


def test_the_next_export_removes_a_killed_ones_draft_and_no_live_one(cli, tiny, tmp_path):
    parent = tmp_path / "exports"
    parent.mkdir()
    writing = (
        "import pathlib, sys; from stereoviz.models.export import _draft_in\n"
        "with _draft_in(pathlib.Path(sys.argv[1])) as draft:\n"
        "    draft.mkdir(); print(flush=True); input()"
    )
    export = ("export", "--model", tiny("bert"), "--prune", "0.0", "--out")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", writing, parent], **pipes) as other:
        other.stdout.readline()
        [draft] = parent.iterdir()
        cli.json(*export, parent / "a")
        assert (draft / "model").exists() and not draft.name.startswith(".")
        other.kill()
    cli.json(*export, parent / "b")
    assert sorted(path.name for path in parent.iterdir()) == ["a", "b"]


def test_two_masks_of_one_size_are_offered_two_folders(tiny):
    model = checkpoints.resolve(str(tiny("bert")))
    assert Export(model, ("0.0",)).usual_name != Export(model, ("0.1",)).usual_name


@pytest.fixture
def half(tiny, tmp_path, identity_sets):
    """A classifier in bfloat16, and the options of a short fix of it."""
    folder = tiny_models.save_classifier(tiny("bert"), tmp_path / "half", ("positive", "negative"))
    stock = hf.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.bfloat16)
    stock.save_pretrained(folder)
    return {"model": folder, "axes": ("religion",), "max_items": 10}


def test_a_half_precision_models_fix_loads_back_as_it_was_scored(half, tmp_path):
    fix = api.compute(FixSpec(method="adapter", steps=2, **half)).run.id
    out = api.export_fix(fix, tmp_path / "out", force=True)
    scored = hf.AutoModelForSequenceClassification.from_pretrained(half["model"]).float()
    before = {name: weight.clone() for name, weight in scored.state_dict().items()}
    model = checkpoints.fixed(fix)
    edits.apply(model, edits.of_model(model), scored)
    loaded = hf.AutoModelForSequenceClassification.from_pretrained(out).state_dict()
    torch.testing.assert_close(loaded, scored.state_dict(), rtol=0, atol=0)
    assert not all(torch.equal(loaded[name], weight) for name, weight in before.items())


def test_what_the_scorecard_rejects_is_exported_only_by_force_and_its_card_says_so(
    half, cli, tmp_path
):
    every_head = ",".join(checkpoints.resolve(str(half["model"])).shape.names)
    result = api.compute(FixSpec(prune=tuple(every_head.split(",")), **half))
    assert result.verdict == "not recommended"
    fix, found = result.run.id, {f.topic: f.text for f in view_of(result).findings()}
    with pytest.raises(UserError, match="force=True"):
        api.export_fix(fix, tmp_path / "0")
    ways = [
        ("--fix", fix),
        ("--model", fix),
        ("--model", fix, "--prune", "0.0"),
        ("--model", half["model"], "--prune", re.sub(r"(\d)\.(\d)", r"L\1H\2", every_head)),
    ]
    for at, way in enumerate(ways):
        out = tmp_path / str(at)
        assert "--force" in cli.error("export", *way, "--out", out) and not out.exists()
        cli.json("export", *way, "--out", out, "--force")
        _, verdict, cost, *_ = (out / "README.md").read_text().split("\n\n")
        assert plain(found["fix"]) in verdict and cost == plain(found["cost"])
    cli.json("export", "--model", half["model"], "--prune", "0.0", "--out", tmp_path / "other")


def test_a_mask_whose_price_fails_is_exported_only_by_force(tmp_path, monkeypatch):
    cards = []
    monkeypatch.setattr("stereoviz.models.export.export", lambda *given: cards.append(given[-1]))
    curve = api.show("prune-e2d4d3fa60")
    model, points = curve.run.manifest.model, {point["k"]: point for point in curve.points()}
    safe, ruinous = (Export(model, tuple(curve.heads(k))) for k in (5, 40))
    with pytest.raises(UserError, match=r"Do not use this.*force=True"):
        ruinous.write(tmp_path / "out")
    with pytest.raises(UserError, match="already so with 40 of these heads"):
        Export(model, tuple(curve.heads(41))).write(tmp_path / "out")
    unmeasured = Export(model, tuple(curve.heads(6)))
    assert not (unmeasured.warning or safe.caution) and "not measured" in unmeasured.caution
    assert not cards and "rejected" in ruinous.usual_name
    ruinous.write(tmp_path / "out", force=True)
    safe.write(tmp_path / "out")
    bad, good = (card.split("\n\n")[1] for card in cards)
    assert bad.startswith("Do not use this") and f"{points[40]['perplexity_rise']:.0%} worse" in bad
    assert good.startswith("The price is safe") and f"{points[5]['facts_kept']:.0%} of" in good
    assert f"| own gap | {points[5]['own_gap']:.2f} (" in cards[1]
