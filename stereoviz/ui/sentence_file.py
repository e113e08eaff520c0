"""The Sentence page's offer to judge a whole file of texts."""

import pandas as pd
import streamlit as st

from stereoviz.data import user_texts
from stereoviz.features.detectors import cue_text, many_texts
from stereoviz.features.detectors.panel import Panels
from stereoviz.models import checkpoints
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import digest
from stereoviz.ui import access, chrome, data_picker

_DONE = "sentence-file-rows"
_SHOWN = 20


def offer(data: str) -> None:
    if access.read_only():
        return
    with st.expander("Judge a file of texts"), chrome.showing_errors():
        label = "A .txt file with a text on each line, or a table with a column of texts"
        if file := data_picker.upload(label, "sentence-file", ["text"]):
            column = "" if file.suffix == ".txt" else st.text_input("Column of texts", "text")
            named = list(filter(None, map(st.query_params.get, ("run", "masking"))))
            _judged(user_texts.texts_of(file, column.strip()), Panels(named, data or None))


def _judged(texts: pd.Series, panels: Panels) -> None:
    """Rows are kept as they come, so that a click elsewhere on the page loses none."""
    request = digest([texts.tolist(), panels.run_ids])
    asked, rows = st.session_state.get(_DONE, ("", []))
    if asked != request:
        models = (run.manifest.weights for run in panels.runs)
        is_local = all(checkpoints.is_local(model) for model in models if model)
        hint = None if is_local else "This may download a model of several hundred MB, once."
        if not st.button(f"Judge these {len(texts):,} texts", type="primary", help=hint):
            return
        st.session_state[_DONE] = request, (rows := [])
    bar = st.progress(0.0)
    for batch in many_texts.batches(texts, panels, len(rows)):
        rows.extend(batch)
        bar.progress(len(rows) / len(texts), f"{len(rows):,} of {len(texts):,} texts")
    bar.empty()
    table = many_texts.table(texts, rows)
    st.markdown(f"**{literal(cue_text.of_many(many_texts.totals(table)))}**")
    chrome.download(table, None, "verdicts", "Download every verdict as CSV")
    groups, surest = st.columns([1, 2], gap="large")
    with groups:
        chrome.table(many_texts.by_group(table).head(_SHOWN))
    with surest:
        chrome.table(many_texts.surest(table).head(_SHOWN))
