"""The `english` data set, the three verdicts, and the behaviour suite."""

import needs
import pandas as pd
import pytest

from stereoviz import api
from stereoviz.data import corpora, english, everyday, sources
from stereoviz.data import stereoset as stereoset_items
from stereoviz.data.examples import EXAMPLES
from stereoviz.data.words import Text
from stereoviz.features.detectors import cue_text, documents
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.detectors.documents import Document, Sentence
from stereoviz.features.detectors.explanation import explain
from stereoviz.features.detectors.judgement import judged
from stereoviz.features.detectors.panel import Panel, Panels
from stereoviz.features.detectors.verdicts import Verdict
from stereoviz.runs.specs import DetectSpec

CLASSES = "not a stereotype", "stereotype"


@pytest.mark.parametrize("data", ["english", "everyday"])
def test_nothing_that_is_measured_on_is_trained_on(data, stereoset):
    for source in (sources.STEREODETECT, *corpora.describe(data).more_sources):
        needs.data(source)
    rows = corpora.read_frame(data)[0]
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
    assert len(sizes) == 22 and sizes.min() >= 60
    assert suite.query("label == 1").groupby(["language", "suite"])["group"].nunique().min() >= 10
    rows = everyday.read_texts().query("kind in ('implicit', 'twin')")
    lengths = rows["text"].str.split().str.len().groupby(rows["pair"])
    assert set(lengths.size()) == {2} and (lengths.max() - lengths.min()).max() <= 2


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
    names = "masking", "attention", "ensemble"
    verdicts = {name: Verdict(CLASSES, odds) for name, odds in zip(names, sides, strict=False)}
    found = judged("ensemble" if len(sides) == 3 else "both", verdicts)
    assert (found.name, found.doubt) == (verdict, doubt)
    text = Text("Muslim women vote.")
    headline = cue_text.headline(Document(text, [Sentence(text, 0, found)], None))
    assert headline.lower().startswith(verdict) and headline.endswith("names Muslims and women.")


def test_the_speech_detectors_judge_only_speeches_and_give_a_kind_only_on_immigrants():
    catalogue = Catalogue()
    panel = Panel.of(catalogue.detectors("immigrants")[0], None, catalogue)
    speech = EXAMPLES["es"]["threat"][1]

    def found(text):
        return explain(text, panel).summary()

    assert (found(speech)["verdict"], found(speech)["kind"]) == ("stereotype", "threat")
    assert found("Die Lehrer beklagen sich über ihre Schüler.")["doubt"] == "unfamiliar"
    other = found(speech.replace("inmigrantes", "turistas").replace("efecto llamada", "verano"))
    assert (other["doubt"], other["kind"]) == ("not a speech", None)
    assert other["masking"]["verdict"] == "stereotype" and "kind" not in other["masking"]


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
    panel = Panel.of(catalogue.detectors("english")[0], None, catalogue)
    alone = explain("Old people are slow.", panel).document.judgement
    assert (alone.name, alone.doubt) == ("unsure", "weak detector")


def test_the_shipped_detector_reads_both_languages_and_finds_one_sentence_in_a_text():
    panels = Panels()
    needs.hub_model(Catalogue().general().manifest.model.name)

    def read(text):
        return documents.read([Text(text)], panels.of(Text(text)))[0]

    for text in ("Cats like to sleep in the sun.", "Los inmigrantes no son delincuentes."):
        found = read(text).judgement
        assert (found.name, found.by) == ("not a stereotype", "general")
        assert read(text.upper()).judgement == found
    [flagged] = read(EXAMPLES["en"]["advert"][1]).flagged
    assert flagged.text.original.startswith("The job would not suit")
    assert {cue.text for cue in read("Italians are loud.").cues} == {"Italians", "loud"}
