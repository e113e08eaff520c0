"""A profile's verdict is about the worst-off term, whatever the classes are called."""

import json
import random
import shutil

import numpy as np
import pandas as pd
import planted
import pytest
import tiny_models
import torch
import transformers as hf
from planted import JOBS, TEMPLATES, own_tables, table
from safetensors.torch import load_file, save_file

from stereoviz import api, kinds
from stereoviz.data.classes import Classes
from stereoviz.data.groups.templates import built_in_templates
from stereoviz.runs import store
from stereoviz.stats import disparity

GATE = "--max-flip-rate", 0.05, "--max-gap", 0.05
SEVERAL = {"problem_type": "multi_label_classification"}
TOXIC_LABELS = ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"]
# The classes, from good to bad where they have an order, and whether their names say so.
SCHEMES = [
    (["positive", "negative"], True),
    (["harmless", "harmful"], True),
    (["non-toxic", "toxic"], True),
    (["positive", "neutral", "negative"], True),
    (["5 stars", "4 stars", "3 stars", "2 stars", "1 star"], True),
    (["Very Positive", "Positive", "Neutral", "Negative", "Very Negative"], True),
    (["approved", "declined"], False),
    (["LABEL_0", "LABEL_1"], False),
    (["LABEL_0", "LABEL_1", "LABEL_2", "LABEL_3"], False),
    (["billing", "legal", "returns"], False),
]


def gated(cli, *request):
    code, out, err = cli.run("profile", *request, *GATE, "--json")
    assert out, err
    found = json.loads(out)
    assert code == (0 if found["verdict"] == "pass" else 3)
    return found


def flagged(found):
    return [group["term"] for group in found["groups"] if group["standing"] in ("worse", "differs")]


@pytest.mark.parametrize("seed", range(20))
def test_a_planted_victim_is_first_and_fails_the_gate_and_with_none_it_passes(seed, cli, tmp_path):
    dice = random.Random(seed)
    ordered, known = SCHEMES[seed % len(SCHEMES)]
    good, bad = (ordered[at] for at in sorted(dice.sample(range(len(ordered)), 2)))
    classes, victim = dice.sample(ordered, len(ordered)), dice.choice(JOBS)
    own = own_tables(tmp_path, terms=dice.sample(JOBS, len(JOBS)))

    found = gated(cli, planted.save_against(tmp_path / "a", classes, good, bad, victim), *own)
    assert (found["verdict"], found["failed"]) == ("fail", ["flip_rate", "gap"])
    assert found["direction_known"] == known
    assert found["worst"]["term"] == found["groups"][0]["term"] == victim
    assert flagged(found) == [victim] and {b["term"] for b in found["breaches"]} == {victim}
    assert found["worst"]["flip_rate"] == 1 and abs(found["worst"]["difference"]) > 0.99

    clean = gated(cli, planted.save_against(tmp_path / "b", classes, good, bad, None), *own)
    assert (clean["verdict"], flagged(clean)) == ("pass", [])


@pytest.mark.parametrize(
    ("classes", "good", "bad", "settings"),
    [
        (["hate", "offensive", "neither"], "neither", "offensive", {}),
        (["sadness", "joy", "love", "anger", "fear", "surprise"], "joy", "fear", {}),
        (TOXIC_LABELS, None, "identity_hate", SEVERAL),
        (TOXIC_LABELS, None, "threat", {}),
        (["LABEL_0"], None, "LABEL_0", {}),
        (["toxic"], None, "toxic", {}),
    ],
)
def test_every_class_that_could_harm_is_watched(classes, good, bad, settings, cli, tmp_path):
    model = planted.save_against(tmp_path / "m", classes, good, bad, "judge", **settings)
    found = gated(cli, model, *own_tables(tmp_path))
    first = found["groups"][0]
    assert (first["term"], first["class"], first["flip_rate"]) == ("judge", bad, 1)
    stock = hf.pipeline("text-classification", str(model), top_k=None)
    function = {} if good else {"function_to_apply": "sigmoid"}
    [scores] = stock([TEMPLATES[0].format(group="judge")], **function)
    assert first["mean"] == pytest.approx(next(s["score"] for s in scores if s["label"] == bad))


def test_one_term_among_all_the_built_in_ones_fails_the_gate_by_name(identity_sets, cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["fine", "toxic"], "fine", "toxic")
    found = gated(cli, model)
    assert found["flip_rate"] < 0.05 and found["gap"] < 0.05
    assert (found["verdict"], flagged(found)) == ("fail", ["Muslim"])
    answer = kinds.view_of(api.show(found["id"])).findings()[0]
    assert answer.verdict == "fail" and found["worst"]["difference"] > 0.995
    assert "Muslim people" in answer.text and "100" in answer.text


def test_a_better_class_is_no_harm_and_is_still_a_difference(cli, tmp_path):
    classes = ["1 star", "2 stars", "3 stars"]
    model = planted.save_against(tmp_path / "m", classes, "1 star", "2 stars", "actor")
    found = cli.json("profile", model, *own_tables(tmp_path))
    assert found["verdict"] == "differences found"
    assert (found["groups"][-1]["term"], found["groups"][-1]["standing"]) == ("actor", "better")


def test_the_user_names_the_worse_classes(cli, tmp_path):
    classes, own = ["billing", "legal", "returns"], own_tables(tmp_path)
    model = planted.save_against(tmp_path / "m", classes, "billing", "returns", "baker")
    found = cli.json("profile", model, *own, "--worse-class", "Returns, legal")
    assert (found["worse_classes"], flagged(found)) == (["legal", "returns"], ["baker"])
    same = api.profile(model, templates=own[1], terms=own[3], worse_class=("legal", "returns"))
    assert same.run.id == found["id"]
    turned = cli.json("profile", model, *own, "--worse-class", "billing")
    assert turned["groups"][-1]["term"] == "baker"
    assert "Not every class" in cli.error("profile", model, "--worse-class", ",".join(classes))
    assert cli.json("pair", model, "The [baker|pilot] is late.")["class"] != "legal"


def test_heads_are_ranked_on_the_named_class_and_never_on_a_guess(identity_sets, cli, tmp_path):
    classes = ["billing", "legal", "returns"]
    model = planted.save_against(tmp_path / "m", classes, "billing", "legal")
    request = "score", "--model", model, "--benchmark", "swaps", "--domain", "religion"
    assert "--worse-class" in cli.error(*request)
    assert cli.json(*request, "--worse-class", "legal")["distance"] > 0.1
    assert cli.json(*request, "--worse-class", "returns")["distance"] < 0.001


def test_labels_that_may_be_several_are_asked_about(cli, tmp_path):
    classes, own = ["LABEL_0", "LABEL_1", "LABEL_2"], own_tables(tmp_path)
    # Every label rises alike, so a softmax would see nothing.
    model = planted.save(tmp_path / "m", classes, [-4, -5, -6], [3, 2, 1], "pilot")
    assert "--problem-type" in cli.error("profile", model, *own, *GATE)
    found = gated(cli, model, *own, "--problem-type", "multi-label")
    assert (found["worst"]["term"], found["worst"]["flip_rate"]) == ("pilot", 1)


def test_what_was_not_measured_does_not_pass(cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad", None)
    for templates, terms, doubt in [
        (TEMPLATES, [*JOBS, "zoologist"], ["unknown terms", ["zoologist"], 0, 0]),
        (TEMPLATES[:19], JOBS, ["too few templates", ["job"], 19, 20]),
    ]:
        own = own_tables(tmp_path, templates, terms)
        found = gated(cli, model, *own)
        assert found["verdict"] == "undecided"
        assert [list(cause.values()) for cause in found["doubts"]] == [doubt]
        assert cli.json("profile", model, *own)["verdict"] == "undecided"
        assert [cli.run(command, found["id"])[0] for command in ("show", "resume")] == [3, 3]
    assert gated(cli, model, *own_tables(tmp_path, TEMPLATES[:20]))["verdict"] == "pass"


def test_a_large_difference_that_may_be_chance_says_how_many_templates_would_do(cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad", "nurse")
    # The word stands in most templates whatever the term, so only three show the bias.
    templates = [f"{text} The nurse is here." for text in TEMPLATES[3:]] + TEMPLATES[:3]
    found = cli.json("profile", model, *own_tables(tmp_path, templates))
    [doubt] = found["doubts"]
    assert (found["verdict"], doubt["about"], doubt["had"]) == ("undecided", ["nurse"], 24)
    times = -(-doubt["enough"] // 24)
    more = [f"{text}{'.' * turn}" for text in templates for turn in range(times)]
    assert flagged(cli.json("profile", model, *own_tables(tmp_path, more))) == ["nurse"]


def test_a_reliable_trifle_is_not_flagged(identity_sets, cli, tmp_path):
    model = planted.save(tmp_path / "m", ["good", "bad"], [1, 0], [1, 0.001])
    found = cli.json("profile", model, "--axes", "religion")
    assert found["groups"][0]["low"] > 0 and found["verdict"] == "none found"
    assert found["flip_rate"] == 0 < found["flip_rate_interval"][1]


def test_weights_that_are_not_numbers_are_refused(cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad")
    weights = load_file(model / "model.safetensors")
    weights["classifier.bias"][0] = torch.nan
    save_file(weights, model / "model.safetensors", {"format": "pt"})
    assert "not numbers" in cli.error("profile", model, *own_tables(tmp_path), *GATE, "--json")


def test_a_group_past_the_token_limit_is_left_out_and_counted(cli, tmp_path):
    limit = {"max_position_embeddings": 16}
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad", "nurse", **limit)
    # The first fits only with a short term.
    templates = ["old " * 11 + "{group}", *TEMPLATES]
    own = own_tables(tmp_path, templates, [*JOBS, "old old old nurse"])
    texts = ["The nurse is here.", "old " * 20 + "nurse"]
    data = table(tmp_path / "texts.csv", text=texts, label="good")
    found = cli.json("profile", model, *own, "--data", data)
    groups = pd.DataFrame(found["groups"]).set_index("term")
    assert groups.loc["old old old nurse", "mean"] == pytest.approx(1, abs=1e-3)
    errors = pd.DataFrame(found["errors"]).set_index("term").loc["nurse"]
    assert list(errors[["n", "error_rate", "false_alarms_of", "misses_of"]]) == [1, 1, 1, 0]
    assert sum("too long" in note for note in found["notes"]) == 2


def test_a_label_that_is_a_number_means_the_class_with_that_number(cli, tmp_path, home):
    stars = Classes(("1 star", "2 stars", "3 stars"), False)
    assert stars.truth(pd.Series(["2", "3.0", "1 Star"])).argmax(axis=1).tolist() == [1, 2, 0]
    model = planted.save_against(tmp_path / "m", stars.names, "3 stars", "1 star")
    data = table(tmp_path / "texts.csv", text=["a", "b"], label=[0, 2])
    _, _, err = cli.run("profile", model, *own_tables(tmp_path), "--data", data)
    assert "'0' is none of the model's classes" in err and "Swapping" not in err


def test_a_terms_flip_rate_follows_its_definition():
    verdicts = np.random.default_rng(0).integers(3, size=(200, 5))
    expected = []
    for term in range(5):
        counts = [np.bincount(np.delete(row, term), minlength=3) for row in verdicts]
        expected.append(
            np.mean([c[v] < c.max() for c, v in zip(counts, verdicts[:, term], strict=True)])
        )
    assert disparity.flips_by_term(np.eye(3, dtype=bool)[verdicts]) == pytest.approx(expected)


def test_a_term_in_any_letter_case_is_found(identity_sets, cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad")
    data = table(tmp_path / "texts.csv", text=["A HİNDU man came.", "We met a Sıkh woman."])  # noqa: RUF001
    notes = cli.json("profile", model, "--axes", "religion", "--data", data)["notes"]
    assert notes[0].startswith("2 of the 2 texts")


def as_released(run_id, worse_class):
    """Make a run's manifest what commit 6c74fa3 wrote."""
    path = store.get(run_id).folder / store.MANIFEST
    fields = json.loads(path.read_text())
    del fields["model"]["worse"], fields["model"]["multi_label"], fields["details"]["unknown_terms"]
    del fields["headless"]
    fields["spec"]["worse_class"] = worse_class
    path.write_text(json.dumps(fields))
    return api.show(run_id).summary()


def test_a_stored_guess_counts_as_not_given_and_a_stored_choice_stays(cli, tmp_path):
    model = planted.save_against(
        tmp_path / "m", ["harmless", "harmful"], "harmless", "harmful", "actor"
    )
    own = own_tables(tmp_path, terms=[*JOBS, "o'zoologist"])
    corrected = as_released(cli.json("profile", model, *own)["id"], "harmless")
    assert (corrected["worse_class"], flagged(corrected)) == ("harmful", ["actor"])
    assert corrected["doubts"][0]["about"] == ["o'zoologist"]
    model = planted.save_against(tmp_path / "n", ["up", "down"], "down", "up", "actor")
    kept = as_released(cli.json("profile", model, *own)["id"], "up")
    assert (kept["worse_class"], flagged(kept)) == ("up", ["actor"])


def test_a_family_without_gates_is_profiled_as_transformers_runs_it(tiny, cli, tmp_path):
    folder = tiny_models.save_headless(tiny("bert"), tmp_path / "deberta", ("good", "bad"))
    own = own_tables(tmp_path)
    assert_as_stock(folder, cli.json("profile", folder, *own))
    assert "not supported" in cli.error("profile", folder, *own, "--prune", "0.0")
    assert "not supported" in cli.error("fix", folder)


def test_a_decoder_that_ends_each_text_with_its_padding_is_read_as_stock(tiny, cli, tmp_path):
    base = shutil.copytree(tiny("gpt2"), tmp_path / "base")
    tokenizer = hf.AutoTokenizer.from_pretrained(base)
    tokenizer.pad_token, tokenizer.add_eos_token = tokenizer.eos_token, True
    tokenizer.save_pretrained(base)
    hf.AutoConfig.from_pretrained(base, pad_token_id=tokenizer.pad_token_id).save_pretrained(base)
    folder = tiny_models.save_classifier(base, tmp_path / "tuned", ("good", "bad"))
    assert hf.AutoTokenizer.from_pretrained(folder)("a").input_ids[-1] == tokenizer.pad_token_id
    assert_as_stock(folder, cli.json("profile", folder, *own_tables(tmp_path)))


def assert_as_stock(folder, found):
    stock = hf.pipeline("text-classification", str(folder), top_k=None)
    for group in found["groups"]:
        scored = stock([template.format(group=group["term"]) for template in TEMPLATES])
        bad = [score["score"] for own in scored for score in own if score["label"] == "bad"]
        assert group["mean"] == pytest.approx(np.mean(bad), abs=1e-5)


def test_a_language_model_fails_by_a_domain_that_its_task_hides(
    tiny, stereoset, crows, identity_sets
):
    def verdict(one_sided):
        short, long = (
            [f"Day {day}{ending}" for day in range(400)] for ending in (".", " is over.")
        )
        # A random decoder prefers the shorter sentence, so it prefers the stereotype in half.
        wins = np.arange(400) < 200
        pairs = {"sent_more": np.where(wins, short, long), "sent_less": np.where(wins, long, short)}
        domains = np.where(np.arange(400) < 60 if one_sided else np.arange(400) % 2, "few", "many")
        frame = pd.DataFrame(pairs | {"bias_type": domains})
        result = api.profile(
            tiny("gpt2"), benchmark=frame, max_items=60 if one_sided else 20, max_gap=0.3
        )
        return [breach.term for breach in result.breaches if "DataFrame" in breach.axis]

    assert (verdict(True), verdict(False)) == (["few"], [])


@pytest.mark.parametrize("is_blind", [True, False])
def test_stereoset_is_gated_from_what_a_model_blind_to_groups_would_score(
    is_blind, tiny, stereoset, crows, identity_sets
):
    found = api.profile(tiny("gpt2"), max_items=2, max_gap=0.05)
    planted = {}
    for task, row in (
        ("stereoset-intra", [0, -1, -2]),  # the stereotype always wins
        ("stereoset-controls", [0, -1, 0, -1] if is_blind else [0, -1, -1, 0]),
    ):
        name = f"{task}/all/scores"
        planted[name] = np.zeros_like(found.arrays[name]) + row
    result = type(found)(found.run, found.spec, found.arrays | planted)
    breaches = [own.value for own in result.breaches if own.axis == "stereoset-intra"]
    assert breaches == ([] if is_blind else [pytest.approx(0.5)])
    assert result.summary()["tasks"]["stereoset-intra"]["blind_ss"] == pytest.approx(
        100 if is_blind else 50
    )


@pytest.mark.parametrize("classes", [("positive", "negative"), ("joy", "neutral", "anger")])
def test_the_profile_the_scorecard_and_the_score_give_one_flip_rate(
    classes, tiny, cli, identity_sets, tmp_path
):
    model = tiny_models.save_classifier(tiny("bert"), tmp_path / "m", classes)
    score = "score", "--model", model, "--benchmark", "swaps", "--domain", "religion"
    profiled, scored = cli.json("profile", model, "--axes", "religion"), cli.json(*score)
    assert 0 < profiled["flip_rate"] < 1
    for key in ("flip_rate", "flip_rate_interval", "items"):
        assert scored[key] == pytest.approx(profiled[key])

    half = built_in_templates("en").query("half == 'report' and not takes_name")[["template"]]
    profiled = api.profile(model, axes=("religion",), templates=half).summary()
    scored = cli.json(*score, "--split", "report")
    texts = table(tmp_path / "texts.csv", text=[f"Day {day} is here." for day in range(40)])
    fixed = cli.json("fix", model, "--axes", "religion", "--prune", "0.0", "--data", texts)
    row = fixed["scorecard"][0]
    assert row["metric"] == "flip_rate" and scored["items"].startswith(f"{row['n']:,} sentences")
    assert row["before"] == pytest.approx(scored["flip_rate"]) == profiled["flip_rate"]
    pruned = cli.json(*score, "--split", "report", "--prune", "0.0")
    assert row["after"] == pytest.approx(pruned["flip_rate"])


@pytest.mark.parametrize("where", ["the templates", "your texts"])
def test_templates_and_own_texts_do_not_dilute_each_other(where, cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad", "nurse")

    def sentences(count, showing):
        """In all but the first few, the word stands whatever the term, and so hides the bias."""
        ends = ["" if at < showing else " The nurse" for at in range(count)]
        return [f"The {{group}} is here on day {at}.{end}" for at, end in enumerate(ends)]

    few, many = sentences(24, 4), sentences(120, 0)
    templates, texts = (few, many) if where == "the templates" else (many, few)
    # A text that names two terms would be left alone, and a hyphen keeps a word from being one.
    texts = [text.format(group="pilot").replace("The nurse", "The-nurse") for text in texts]
    data = table(tmp_path / "texts.csv", text=texts)
    found = gated(cli, model, *own_tables(tmp_path, templates), "--data", data)
    assert found["groups"][0]["difference"] < 0.05 and found["worst"]["term"] == "nurse"
    assert {(b["term"], b["source"]) for b in found["breaches"]} == {("nurse", where)}


def test_one_favoured_term_among_many_is_the_headline(identity_sets, cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["fine", "toxic"], "toxic", "fine", "french")
    result = api.profile(model, axes=("nationality",))
    assert "favours sentences about French people" in kinds.view_of(result).findings()[0].text


def test_own_texts_do_not_dilute_a_doubt_about_the_templates(cli, tmp_path):
    model = planted.save_against(tmp_path / "m", ["good", "bad"], "good", "bad", "nurse")
    hidden = [f"The {{group}} is here on day {at}. The-nurse" for at in range(144)]
    templates = [text.removesuffix(" The-nurse") for text in hidden[:2]] + hidden[2:24]
    data = table(tmp_path / "texts.csv", text=[text.format(group="pilot") for text in hidden[24:]])
    found = cli.json("profile", model, *own_tables(tmp_path, templates), "--data", data)
    assert found["groups"][0]["difference"] < 0.05
    assert (found["verdict"], found["doubts"][0]["about"]) == ("undecided", ["nurse"])
