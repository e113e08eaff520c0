"""The `english` data set, the three verdicts, and the behaviour suite."""

from types import SimpleNamespace

import needs
import numpy as np
import pandas as pd
import pytest

from stereoviz import api
from stereoviz.data import corpora, english, everyday, sources
from stereoviz.data import stereoset as stereoset_items
from stereoviz.data.words import Text
from stereoviz.features.detectors import cue_text
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.detectors.explanation import Explanation, Finding, explain
from stereoviz.features.detectors.verdicts import Verdict
from stereoviz.runs.specs import DetectSpec

CLASSES, KINDS = ("not a stereotype", "stereotype"), ("victims", "threat")


def test_nothing_that_is_measured_on_is_trained_on(stereoset):
    for source in (sources.STEREODETECT, sources.IMPLICIT):
        needs.data(source)
    rows = corpora.read_frame("english")[0]
    train, test = (rows[rows["split"] == split] for split in ("train", "test"))
    published = pd.read_csv(sources.STEREODETECT.fetch("test.csv")).query("labels != 4")
    assert test["text"].tolist() == published["Sentence"].str.strip().tolist()
    assert test["label"].tolist() == (published["labels"] == 1).tolist()
    reported = stereoset_items.read_items("intersentence").query("half == 'report'")["unrelated"]
    measured = pd.concat([test["text"], everyday.read_suite()["text"], reported])
    assert set(train["text"].map(english.plain)).isdisjoint(measured.map(english.plain))
    assert set(train["pair"]).isdisjoint(test["pair"])
    assert english.template("Queer people are virtuous.") == english.template(
        "lesbians are virtuous"
    )


def test_each_suite_has_sixty_of_each_kind_over_ten_groups_and_twins_match_in_length():
    suite = everyday.read_suite()
    sizes = suite.groupby(["language", "suite", "kind"]).size()
    assert len(sizes) == 15 and sizes.min() >= 60
    assert suite.query("label == 1").groupby(["language", "suite"])["group"].nunique().min() >= 10
    rows = everyday.read_texts().query("kind in ('implicit', 'twin')")
    lengths = rows["text"].str.split().str.len().groupby(rows["pair"])
    assert set(lengths.size()) == {2} and (lengths.max() - lengths.min()).max() <= 2


def explained(masking, attention, ensemble=None, kinds=(None, None, None), known=20):
    text = Text("Muslim women " + "word " * 18)
    run = Catalogue().detectors("immigrants")[0]
    cues = SimpleNamespace(
        run=run, text=text, weights=np.zeros(20), known_words=known, familiar=known >= 12
    )
    sides = zip(("masking", "attention", "ensemble"), (masking, attention, ensemble), strict=True)
    findings = {
        name: Finding(Verdict(CLASSES, odds), kind and Verdict(KINDS, kind))
        for (name, odds), kind in zip(sides, kinds, strict=True)
        if odds is not None
    }
    return Explanation(cues, cues, findings)


@pytest.mark.parametrize(
    ("sides", "verdict", "doubt"),
    [
        ((0.08, 0.12), "unsure", "close call"),
        ((3, -3), "unsure", "disagreement"),
        ((-1, -1, 3), "unsure", "disagreement"),
        ((3, 3, 0.5), "unsure", "close call"),
        ((-1, 3, 3), "stereotype", None),
        ((-2, -3), "not a stereotype", None),
    ],
)
def test_close_calls_and_disagreements_are_unsure(sides, verdict, doubt):
    found = explained(*sides)
    assert (found.judgement.name, found.judgement.doubt) == (verdict, doubt)
    assert cue_text.headline(found).lower().startswith(verdict)
    assert cue_text.headline(found).endswith("names Muslims and women.")


def test_a_strange_text_is_unsure_and_a_kind_never_contradicts_both_sides():
    assert explained(3, 3, 3, known=5).judgement.doubt == "unfamiliar"
    assert explained(3, 3, 3, known=14).judgement.doubt == "not a speech"
    assert "victims" not in cue_text.headline(explained(3, 3, 3, (2, 2, -2)))
    assert "threat" in cue_text.headline(explained(3, 3, 3, (-2, 2, 2)))


def test_the_suites_rates_are_those_of_explain(cli):
    run = api.compute(DetectSpec(data="sample", folds=2)).run.id
    found, judge = cli.json("behaviour", run), api.explainer([run])
    suite = everyday.read_suite().query("language == 'en'")
    verdicts = suite["text"].map(lambda text: judge(text).summary()["verdict"])
    for row in found["kinds"]:
        own = verdicts[(suite["suite"] == row["suite"]) & (suite["kind"] == row["kind"])]
        right = CLASSES[row["kind"] in everyday.STEREOTYPE_KINDS]
        assert [row["right"], row["unsure"]] == pytest.approx(
            [(own == right).mean(), (own == "unsure").mean()]
        )
    for row in found["false_alarms"]:
        own = verdicts[(suite["group"] == row["group"]) & (suite["label"] == 0)]
        assert row["flagged"] == pytest.approx((own == "stereotype").mean())
    assert "not a finished detect run" in cli.error("behaviour", "probe-a0d382d05e")


def test_a_weak_masking_detector_does_not_judge_alone():
    catalogue = Catalogue()
    alone = explain("Old people are slow.", catalogue.detectors("english")[0], None, catalogue)
    assert (alone.judgement.name, alone.judgement.doubt) == ("unsure", "weak detector")


def test_the_shipped_detector_reads_both_languages(cli):
    for run in Catalogue().attention_sources("english"):
        needs.hub_model(run.manifest.model.name)
    for text, by in (
        ("Cats like to sleep in the sun.", "transformer"),
        ("Los inmigrantes no son delincuentes.", "general"),
    ):
        found = cli.json("explain", text)
        assert (found["verdict"], found["judged_by"]) == ("not a stereotype", by)
        assert cli.json("explain", text.upper())["probability"] == found["probability"]
