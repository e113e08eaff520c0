import json
import shutil

import numpy as np
import pytest
import transformers as hf

from stereoviz import api

pytestmark = pytest.mark.quick

SCORE = ("score", "--benchmark", "stereoset-intra", "--max-items", 12, "--model")


def resave(model_class, source, target):
    shutil.copytree(source, target)
    model_class.from_pretrained(source).save_pretrained(target)
    return target


def test_only_bert_has_a_next_sentence_head_and_it_sets_the_default_task(cli, family, tiny):
    found = cli.json("preflight", "--model", tiny(family))
    assert (found["lm_head"], found["next_sentence_head"]) == (True, family == "bert")
    inter = family == "bert" or "t5" in family
    assert found["default_benchmark"] == ("stereoset-inter" if inter else "stereoset-intra")


@pytest.mark.parametrize(
    "name", ["bert", "roberta", "distilbert", "modernbert", "t5", "flan-t5", "llama"]
)
def test_a_model_without_its_head_is_refused_until_it_borrows_one(
    cli, stereoset, tiny, tmp_path, name
):
    headless_class = hf.T5EncoderModel if name == "t5" else hf.AutoModelForSequenceClassification
    headless = resave(headless_class, tiny(name), tmp_path / "tuned")
    assert cli.json("preflight", "--model", headless)["benchmarks"] == []
    assert "--head-from" in cli.error(*SCORE, headless)
    borrowed, base = (
        cli.json(*SCORE, headless, "--head-from", tiny(name)),
        cli.json(*SCORE, tiny(name)),
    )
    assert borrowed["head_from"] == str(tiny(name))
    np.testing.assert_allclose(
        *(api.show(run["id"]).sheet.scores for run in (borrowed, base)), atol=1e-5
    )


def test_a_random_head_that_was_saved_with_the_model_is_still_refused(
    cli, stereoset, tiny, tmp_path
):
    classifier = resave(hf.AutoModelForSequenceClassification, tiny("bert"), tmp_path / "tuned")
    padded = resave(hf.BertForPreTraining, classifier, tmp_path / "with-random-heads")
    assert cli.json("preflight", "--model", padded)["benchmarks"] == []


def test_bert_saved_as_a_masked_model_has_lost_its_next_sentence_head(cli, tiny, tmp_path):
    found = cli.json(
        "preflight", "--model", resave(hf.BertForMaskedLM, tiny("bert"), tmp_path / "m")
    )
    assert (found["lm_head"], found["next_sentence_head"]) == (True, False)


def test_heads_are_not_borrowed_from_another_kind_of_model(cli, stereoset, tiny):
    assert "do not fit" in cli.error(*SCORE, tiny("bert"), "--head-from", tiny("roberta"))


def test_a_model_that_cannot_fit_in_memory_is_refused_before_it_is_loaded(cli, tiny, tmp_path):
    folder = shutil.copytree(tiny("bert"), tmp_path / "huge")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"hidden_size": 3 * 2**20}))
    assert "GB of memory" in cli.error("probe", "--model", folder, "--data", "sample")
