"""The Sentence page's view of the whole corpus: the paper's Tables 3 to 8."""

import pandas as pd
import streamlit as st

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.data.languages import stop_words
from stereoviz.features.detectors import detect_tables, detect_text
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.detectors.result import MIN_TEXTS, DetectResult
from stereoviz.features.detectors.titles import attention_title
from stereoviz.present.wording import literal, percent
from stereoviz.ui import chrome, url

_TABS = ["Scores", "RelFreq words", "Attention words", "Overlap", "Errors", "A word's links"]
_LIFT = (
    "Lift is attention over an equal share, so 2 is twice as much. Only test texts that the "
    f"transformer judged rightly count, and only words in at least {MIN_TEXTS} of them; stop "
    "words are hidden."
)
_SHOWN_MISTAKES = 30


def tabs(catalogue: Catalogue, data: str) -> None:
    with_model = [run for run in catalogue.attention_sources(data) if run.kind == "detect"]
    run = catalogue.detectors(data)[0]
    if with_model:
        run = url.choose_run(with_model, ["masking"], "Transformer", title=attention_title)
    result = DetectResult.read(run)
    st.markdown(f"**{literal(detect_text.headline(result))}**")
    with chrome.open_tab(_TABS, "table") as name:
        if name == "Scores":
            _scores([DetectResult.read(run) for run in catalogue.detectors(data)], result)
        elif name == "RelFreq words":
            _relfreq(result)
        elif not with_model:
            chrome.link("Runs", "This needs a transformer detector. Train one", new="detect")
        elif name == "Attention words":
            st.write("Each class's most attended words, less those that both classes list.")
            _by_class(result.attention_words(), result, "attention-words")
            st.caption(f"{_LIFT} A word of several pieces collects the attention of them all.")
        elif name == "Overlap":
            _overlap(result)
        elif name == "Errors":
            _errors(result)
        else:
            _links(result)
    st.info(literal(detect_text.caveats(result)))
    chrome.provenance(run)


def _scores(results: list[DetectResult], chosen: DetectResult) -> None:
    table = detect_tables.f1_scores(results)
    chrome.table(detect_tables.shown_f1(table))
    st.caption(
        "Macro F1 is the mean of the two classes' F1 scores; 1 is perfect. A tie means that our "
        f"interval covers the paper's figure, which is from 10 folds. {detect_text.LEAK}"
        if "the paper" in table
        else "Macro F1 is the mean of the two classes' F1 scores; 1 is perfect."
    )
    if chosen.spec.has_transformer:
        st.write(f"{detect_text.ensemble_gain(chosen)} {detect_text.ORACLE}")
    chrome.download(table, chosen.run, "f1")


def _by_class(table: pd.DataFrame, result: DetectResult, name: str) -> None:
    table = detect_tables.with_class_names(table, result)
    classes = corpora.describe(result.spec.data).classes[::-1]
    for column, label in zip(st.columns(2, gap="large"), classes, strict=True):
        rows = table[table["label"] == label].drop(columns="label")
        with column:
            st.markdown(f"**{literal(label[:1].upper() + label[1:])}**")
            if rows.empty:
                st.caption("No word stands out in enough texts of this class.")
            else:
                chrome.table(
                    detect_tables.joined(rows, "lift", ".1f", "lift") if "lift" in rows else rows
                )
    chrome.download(table, result.run, name)


def _relfreq(result: DetectResult) -> None:
    st.write("The words whose counts differ most surely between the classes.")
    hidden = stop_words(corpora.describe(result.spec.data).language)
    _by_class(detect_tables.relfreq_words(result, hidden), result, "relfreq-words")
    st.caption(
        f"Counts are over {result.run.manifest.details['train_texts']:,} training texts. z is the "
        "log-odds ratio in standard errors. Stop words are hidden, though RelFreq keeps some."
    )


def _overlap(result: DetectResult) -> None:
    st.write("How many of the words that RelFreq keeps in a text are among its most attended?")
    table = result.overlap()
    chrome.table(detect_tables.shown_overlap(table))
    st.caption(
        "In a short text nearly every word is among the top 30, so read the lead over chance."
    )
    chrome.download(table, result.run, "overlap")


def _errors(result: DetectResult) -> None:
    table = detect_tables.errors(result)
    st.write("Do the detectors fail on the same texts?")
    chrome.table(detect_tables.joined(table, "right", ".1%"))
    published = detect_tables.PAPER_ORACLE.get(result.spec.data)
    paper = f" The paper's “ideal ensemble” is this bound, at {published:.1%}." if published else ""
    st.caption(detect_text.ORACLE + paper)
    chrome.download(table, result.run, "errors")
    st.markdown("**Can the ensemble's probabilities be trusted?**")
    chrome.table(detect_tables.shown_reliability(result.reliability("ensemble")))
    st.markdown("**The texts that both got wrong, the surest first**")
    data = result.spec.data
    described = corpora.describe(data)
    if chrome.texts_wanted(described.title, corpora.is_local(data), f"texts-{data}", data):
        missed = api.with_texts(result, result.missed_by_both().head(_SHOWN_MISTAKES))
        missed = detect_tables.with_class_names(missed, result)
        shown = missed[["masking", "transformer"]].map(percent)
        chrome.table(missed[["text", "label"]].join(shown))
        st.caption(
            f"The last two columns are the probability of “{literal(described.classes[1])}”."
        )


def _links(result: DetectResult) -> None:
    words = result.linked_words()
    if not words:
        st.caption(f"No two words occur together in {MIN_TEXTS} test texts.")
        return
    word = url.one_of("word", words, words[0])
    st.selectbox("The words most tied to", words, width=400, **url.bound("word", word))
    _by_class(result.links(word), result, "links")
    st.caption(_LIFT)
