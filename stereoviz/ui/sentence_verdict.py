"""The top of the Sentence page: the verdict, and the words that made it."""

import streamlit as st

from stereoviz.data.words import Text
from stereoviz.features.detectors import behaviour, cue_text, documents, highlights
from stereoviz.features.detectors.behaviour import BehaviourView
from stereoviz.features.detectors.catalogue import data_of
from stereoviz.features.detectors.documents import Document
from stereoviz.features.detectors.result import DetectResult, Member
from stereoviz.present.view import Answer
from stereoviz.present.wording import literal
from stereoviz.ui import chrome, clickable

_STRUCK = "sentence-struck"
_MEMBERS: dict[str, Member] = {"ensemble": "ensemble", "masking": "masking"}


def show(document: Document) -> None:
    judged = document.judgement
    said = f"{cue_text.headline(document)} {cue_text.top_cues(document)}".strip()
    is_flagged = judged.leaning.positive
    chrome.answer(Answer("unsure" if judged.doubt else "bad" if is_flagged else "good", said))
    if note := cue_text.language_warning(document):
        st.warning(note)
    _cues(document)


@st.fragment
def _cues(document: Document) -> None:
    text = document.text
    if st.session_state.get(_STRUCK, (None,))[0] != text:
        st.session_state[_STRUCK] = text, set()
    struck: set[int] = st.session_state[_STRUCK][1]

    def toggle(word: int) -> None:
        struck.symmetric_difference_update({word} & set(range(len(text.words))))

    clickable.words(highlights.cues(document, struck), "sentence-cues", toggle)
    if struck:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{literal(_without(document, text, sorted(struck)))}**")
            st.button("Put the words back", on_click=struck.clear, type="tertiary")
    meaning = "The stronger a word's colour, the more the verdict loses without it."
    st.caption(
        "Coloured words matter most. Click one to strike it out.",
        help=f"{meaning} {literal(cue_text.judge(document))}",
    )


def _without(document: Document, text: Text, words: list[int]) -> str:
    rest = text.without(words)
    after = documents.read([rest], document.panel)[0] if rest.words else None
    return cue_text.struck(document, after, text.pick(words))


def record(document: Document) -> None:
    judged = document.judgement
    run = document.panel.run_of(judged.by)
    with st.expander("How far can this verdict be trusted?"):
        st.write(literal(f"{cue_text.judge(document)} {cue_text.scope(run)}"))
        if run.kind == "detect":
            member = _MEMBERS.get(judged.by, "transformer")
            st.write(literal(cue_text.track_record(DetectResult.read(run), member, judged.leaning)))
        if not data_of(run).has_speeches and (tested := behaviour.of_detector(run)):
            chrome.blocks(BehaviourView(tested))
