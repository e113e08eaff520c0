"""Words, masks and the linear detectors, against scikit-learn and hand-made cases."""

import unicodedata
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from stereoviz.data import sample
from stereoviz.data.words import Text
from stereoviz.features.detectors import fitting, linear
from stereoviz.features.detectors.fitting import best_scale
from stereoviz.features.detectors.masking import NO_MASK, choose_mask, word_counts
from stereoviz.runs.specs import DetectSpec
from stereoviz.stats.f1 import f1_lead, macro_f1

FIGURE_1 = "La inmigración sigue siendo hoy - lo confirman los últimos sondeos del CIS"
SAMPLE = sample.read_texts()
TEXTS, LABELS = [Text(text) for text in SAMPLE["text"]], SAMPLE["label"].to_numpy()
pasted = st.lists(
    st.sampled_from([*TEXTS[0].words, *TEXTS[1].words, " ", " ", "\n\n", "*", "İ", "_", "’s"])
    | st.text(max_size=3),
    max_size=30,
).map("".join)


def mask_of(method, texts=(), labels=(), language="es", **options):
    spec = DetectSpec(data="sample", method=method, **options)
    return choose_mask(spec, language, [Text(text) for text in texts], np.array(labels))


@given(st.text())
def test_words_lie_where_they_say_and_nothing_is_lost(original):
    text = Text(original)
    assert "".join(text.parts) == original
    assert [original[start:end] for start, end in text.spans] == text.words


def test_an_accent_in_either_form_and_a_soft_hyphen_give_one_word():
    decomposed = unicodedata.normalize("NFD", "¡INMIGRACIÓN!")
    assert Text(f"{decomposed} inmi\u00adgración ❤️").keys == ["inmigración"] * 2


def test_the_two_stop_word_views_are_each_others_negative():
    text = Text(FIGURE_1)
    assert mask_of("no-stopwords").apply(text) == (
        "** inmigración sigue ****** hoy - ** confirman *** últimos sondeos *** cis"
    )
    assert mask_of("only-stopwords").apply(text) == (
        "la *********** ***** siendo *** - lo ********* los ******* ******* del ***"
    )


def test_each_list_holds_the_words_its_rule_picks():
    texts = ["el país patera", "el país patera", "el país patera", "el país ley", "el país ley"]
    chosen = partial(mask_of, texts=[*texts, "el país raro"], labels=[1, 1, 1, 0, 0, 0])
    assert chosen("absfreq", k=2).listed == {"país", "patera"}
    assert chosen("relfreq", k=2).listed == {"patera", "ley"}
    assert chosen("relfreq", k=2, keep=("raro",), drop=("ley",)).listed == {"patera", "raro"}
    assert chosen("original", drop=("ley",)).apply(Text("La Ley")) == "la ***"
    assert chosen("no-stopwords", keep=("la",)).apply(Text("La de")) == "la **"


def test_z_is_the_smoothed_log_odds_ratio_over_its_standard_error():
    table = word_counts([Text("a a a b"), Text("a b b b b b")], np.array([1, 0])).set_index("word")
    # With the pooled counts added, a is 7 of 14 words in class 1, and 5 of 16 in class 0.
    assert table.loc["a", "z"] == pytest.approx(np.log(11 / 5) / np.sqrt(1 / 7 + 1 / 5))


@cache
def fitted(method, features):
    mask = mask_of(method, SAMPLE["text"], LABELS, "en", k=60 if method == "relfreq" else None)
    pipeline = fitting.fit(lambda *_: mask, features, TEXTS, LABELS)
    stored = fitting.as_numbers(pipeline, features).arrays()
    return pipeline, linear.LinearDetector.read(stored, features)


@pytest.mark.parametrize(
    ("method", "features"),
    [("original", linear.WORDS), ("relfreq", linear.FOUR_GRAMS), ("original", linear.N_GRAMS)],
)
@given(original=pasted)
def test_a_stored_detectors_contributions_sum_to_scikit_learns_score(method, features, original):
    (pipeline, detector), text = fitted(method, features), Text(original)
    shares = detector.contributions(text)
    assert shares.sum() == pytest.approx(pipeline.decision_function([text])[0], abs=1e-5)
    assert not shares[:-1][~detector.mask.kept(text)].any()


def test_spacing_changes_no_score():
    _, detector = fitted("relfreq", linear.FOUR_GRAMS)
    texts = [Text("People are always late."), Text(" People\u00a0are\r\n\talways\nlate. \n")]
    assert len(set(detector.scores(texts))) == 1


def test_the_masking_classifier_is_the_papers_with_stock_settings():
    _, detector = fitted("relfreq", linear.FOUR_GRAMS)
    masked = [detector.mask.apply(text) for text in TEXTS]
    features = TfidfVectorizer(analyzer="char", ngram_range=(4, 4)).fit_transform(masked)
    stock = LogisticRegression(solver="newton-cg").fit(features, LABELS)
    np.testing.assert_allclose(detector.scores(TEXTS), stock.decision_function(features), atol=1e-5)


def test_a_planted_cue_gets_the_contribution():
    texts = [
        Text(f"{text.original} {'zorblat' * label}")
        for text, label in zip(TEXTS, [0, 0, 1] * 40, strict=True)
    ]
    pipeline = fitting.fit(lambda *_: NO_MASK, linear.FOUR_GRAMS, texts, np.array([0, 0, 1] * 40))
    shares = fitting.as_numbers(pipeline, linear.FOUR_GRAMS).contributions(
        Text("People ZORBLAT cook")
    )
    assert shares[1] > 5 * np.abs(shares[[0, 2]]).max()


def test_calibration_recovers_a_known_temperature_and_stays_finite():
    random = np.random.default_rng(0)
    scores = random.normal(size=20_000)
    labels = (random.random(len(scores)) < expit(2.5 * scores)).astype(int)
    assert best_scale(scores, labels) == pytest.approx(2.5, rel=0.05)
    assert expit(best_scale(np.array([-1.0, 1] * 4), np.array([0, 1] * 4))) == pytest.approx(
        5 / 6, abs=1e-3
    )


def test_f1_is_scikit_learns_and_its_interval_covers_the_truth_with_clustered_errors():
    random = np.random.default_rng(0)

    def draw(speeches):
        clusters = np.repeat(np.arange(speeches), 5)
        labels = random.random(len(clusters)) < 0.4
        wrong = random.random(len(clusters)) < random.beta(0.5, 2.5, speeches)[clusters]
        return labels, labels != wrong, clusters

    truth = f1_score(*draw(100_000)[:2], average="macro")
    samples = [draw(80) for _ in range(300)]
    found = [macro_f1(*drawn) for drawn in samples]
    assert found[0].value == pytest.approx(f1_score(*samples[0][:2], average="macro"))
    assert 0.92 <= np.mean([f1.low <= truth <= f1.high for f1 in found]) <= 0.98

    labels, verdicts, clusters = samples[0]
    assert macro_f1(labels, labels, clusters).low < 1
    assert f1_lead(labels, labels, verdicts, clusters).value == pytest.approx(1 - found[0].value)
    assert not f1_lead(labels, verdicts, verdicts, clusters).excludes_zero
