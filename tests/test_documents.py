"""Whole texts, a verdict's own cues, and files of texts. The detector has a planted rule."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from stereoviz import api
from stereoviz.data.words import Text
from stereoviz.features.detectors import documents, many_texts
from stereoviz.features.detectors.masking import content_mask
from stereoviz.runs.specs import DetectSpec

PEOPLE = ["Old people", "Women", "Pilots", "Muslims", "Farmers", "Poets", "Men", "Bakers"]
PLACES = ["at work", "at home", "in town", "on Mondays", "in winter", "at night", "on trains"]


@pytest.fixture
def planted():
    """It flags whatever says "wobbly"."""
    rows = [
        (f"{who} are {what} {where}.", int(what == "wobbly"))
        for who in PEOPLE
        for where in PLACES
        for what in ("wobbly", "present")
    ]
    data = api.add_data(pd.DataFrame(rows, columns=["text", "label"]), "planted", language="en")
    return api.compute(DetectSpec(data=data, method="content", folds=2)).run.id


def test_a_cue_weighs_what_the_verdict_loses_without_it(planted):
    explain, text = api.explainer([planted]), "😀 Old people are wobbly in winter."
    found = explain(text).summary()
    assert found["cues"][0]["text"] == "wobbly" and found["verdict"] == "stereotype"
    for cue in found["cues"]:
        assert text[cue["start"] : cue["end"]] == cue["text"] not in ("are", "in", "Old", "people")
        without = explain(text.replace(f" {cue['text']}", "")).summary()
        lost = logit(found["probability"]) - logit(without["probability"])
        assert cue["weight"] == pytest.approx(lost)


def test_one_flagged_sentence_flags_the_text_and_alone_has_cues(planted):
    explain, harmless = api.explainer([planted]), "Pilots are present at work. " * 3
    text = f"{harmless}\n\n😀 Dr. Women are wobbly at home. {harmless}"
    found = explain(text).summary()
    [flagged] = [own for own in found["sentences"] if own["verdict"] == "stereotype"]
    assert len(found["sentences"]) == 7 and flagged["text"] == "😀 Dr. Women are wobbly at home."
    assert all(text[own["start"] : own["end"]] == own["text"] for own in found["sentences"])
    assert (found["verdict"], found["probability"]) == ("stereotype", flagged["probability"])
    assert found["groups"] == ["women"]
    assert all(flagged["start"] <= cue["start"] < flagged["end"] for cue in found["cues"])
    cleared = explain(harmless).summary()
    assert (cleared["verdict"], cleared["cues"]) == ("not a stereotype", [])


def test_a_sentence_that_is_too_weak_for_a_long_text_gives_no_all_clear(planted, monkeypatch):
    monkeypatch.setattr(documents, "_STRICTER", 100)
    explain = api.explainer([planted])
    assert explain("Men are wobbly.").summary()["verdict"] == "stereotype"
    found = explain("Men are wobbly. Poets are present.").summary()
    assert (found["verdict"], found["doubt"]) == ("unsure", "long text")


def test_a_cleared_sentence_that_reports_a_stereotype_gives_no_all_clear():
    rows = [
        (f"{opening}{who} are {what} {where}.", int(what == "wobbly" and not opening))
        for opening in ("", "One man said that ")
        for who in PEOPLE
        for where in PLACES
        for what in ("wobbly", "present")
    ]
    data = api.add_data(pd.DataFrame(rows, columns=["text", "label"]), "told", language="en")
    explain = api.explainer([api.compute(DetectSpec(data=data, method="original", folds=2)).run.id])
    text = "One man said that Poets are wobbly at home."
    found, harmless = (explain(own).summary() for own in (text, text.replace("wobbly", "present")))
    assert (found["verdict"], found["doubt"], harmless["doubt"]) == ("unsure", "reported", None)
    assert text[found["cues"][0]["start"] : found["cues"][0]["end"]] == "wobbly"


@pytest.mark.parametrize(
    "text",
    [
        '"Poets are wobbly," the caller shouted.',
        "«Poets are wobbly», dijo el taxista.",
        "According to my boss, Poets are wobbly",
        "She told me that Poets are wobbly",
    ],
)
def test_reported_words_are_found_where_they_stand(text):
    said, start = documents._reported(Text(text))
    assert (said.original, start) == ("Poets are wobbly", text.index("Poets"))


@given(st.lists(st.sampled_from([*'ab É.?\n\r\t"«😀-1', "Mr. ", "word " * 90]), max_size=30))
def test_every_word_is_in_one_sentence(parts):
    text = Text("".join(parts))
    sentences = [Text(text.original[start:end]) for start, end in documents._spans(text, "en")]
    assert [word for sentence in sentences for word in sentence.words] == text.words
    assert all(0 < len(sentence.words) <= 80 for sentence in sentences)


@pytest.mark.parametrize(
    ("language", "text", "masked"),
    [
        ("en", "The Dutch are mean and can't cook.", "*** dutch *** mean *** can't cook."),
        ("en", "She is not a driver.", "she ** not * driver."),
        ("es", "Los suecos no son de fiar.", "*** suecos no *** ** fiar."),
    ],
)
def test_the_default_mask_keeps_the_group_and_what_is_said_of_it(language, text, masked):
    assert content_mask(language).apply(Text(text)) == masked


def test_a_small_training_set_does_not_make_plain_english_unfamiliar(planted):
    explain = api.explainer([planted])
    assert explain("Teachers often complain about their students.").summary()["familiar"]
    assert not explain("Die Lehrer beklagen sich über ihre Schüler.").summary()["familiar"]


def test_a_stopped_file_goes_on_where_it_was_and_ends_with_its_groups(
    planted, cli, tmp_path, monkeypatch
):
    texts = [f"{who} are {what} in town." for who in PEOPLE for what in ("wobbly", "present")]
    (file := tmp_path / "texts.txt").write_text("\n".join([*texts, "Women are wobbly."]))
    command = "explain", "--file", file, "--detector", planted, "--out"
    whole = cli.json(*command, tmp_path / "whole.csv")
    assert (whole["rows"], whole["flagged"]) == (17, 9)
    assert whole["groups"][1] == {"group": "women", "texts": 3, "flagged": 2, "unsure": 0}

    rows, asked = many_texts._rows, []

    def stopping(batch, panels):
        asked.append(batch)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return rows(batch, panels)

    monkeypatch.setattr(many_texts, "_BATCH_CHARACTERS", 100)
    monkeypatch.setattr(many_texts, "_rows", stopping)
    assert cli.run(*command, tmp_path / "resumed.csv")[0] != 0
    with (tmp_path / "resumed.csv.partial").open("a") as partial:
        partial.write(json.dumps(["half a line"])[:5])
    cli.json(*command, tmp_path / "resumed.csv")
    assert sum(map(len, asked)) == 17 + len(asked[2])
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert not list(tmp_path.glob("*.partial"))
