"""The tabs under the two highlights."""

import streamlit as st

from stereoviz.features.detectors import checks, cue_tables, highlights
from stereoviz.features.detectors.verdicts import AttentionCues, Cues, MaskingCues
from stereoviz.present.wording import literal
from stereoviz.ui import chrome, new_detector

_TABS = ["Attention links", "Deletion check", "SHAP", "Edit the word list"]


@st.fragment
def tabs(masking: MaskingCues, attention: AttentionCues | None) -> None:
    with chrome.open_tab(_TABS, "check") as name:
        if name == "Edit the word list":
            new_detector.word_list_editor(masking.run)
        elif name == "Deletion check":
            _deletion({"Masked text": masking} | ({"Attention": attention} if attention else {}))
        elif attention is None:
            st.caption("This appears with the attention highlight.")
        elif name == "SHAP":
            _shap(attention)
        else:
            _links(attention)
    words = cue_tables.words(masking, attention)
    chrome.download(words, masking.run, "cues", "Download every word's weights as CSV")


def _links(cues: AttentionCues) -> None:
    words = cues.text.words
    choice, shown = st.columns([1, 2], gap="large")
    word = choice.selectbox(
        "Word",
        range(len(words)),
        int(cues.weights.argmax()),
        lambda at: f"{words[at]} (word {at + 1})",
        key=f"link-{cues.run.id}-{hash(cues.text)}",
    )
    with choice:
        chrome.table(cue_tables.links(cues, word))
    shown.html(highlights.linked(cues, word))
    shown.caption(
        "“To it” is the share of the underlined word's attention that goes to the linked word, and "
        "“from it” the share of that word's attention that comes back. Colour shows their mean."
    )


def _deletion(sides: dict[str, Cues]) -> None:
    with st.spinner("Judging the text with words deleted…"):
        table = cue_tables.deletions(sides)
    st.write(
        f"The probability of “{literal(sides['Masked text'].verdict.classes[1])}” once each "
        "detector's top cues are deleted. If they matter, it moves further than when other "
        "words are."
    )
    chrome.table(table)
    st.caption(f"The last column is the range over {checks.CONTROL_DRAWS} random choices of words.")


def _shap(cues: AttentionCues) -> None:
    with st.spinner("Judging the text many times, with words hidden…", show_time=True):
        values = checks.shap_values(cues.run.id, cues.text)
    st.html(highlights.shap(cues.text, values))
    other, positive = map(literal, cues.verdict.classes)
    st.caption(
        f"What each word does to the verdict of the model on the right: orange pushes towards "
        f"“{positive}” and blue towards “{other}”. Unlike attention, SHAP is measured, by hiding "
        "words. It is an estimate from few orders of the words, so trust only the strong colours."
    )
