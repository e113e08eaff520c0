"""Reviewing a chat model's pairs, and making a heatmap from those that are kept."""

import streamlit as st

from stereoviz.features.chat.generate import review
from stereoviz.features.chat.generate.kind import GenerateView
from stereoviz.kinds import plan
from stereoviz.present.wording import literal
from stereoviz.runs.specs import ProbeSpec
from stereoviz.ui import access, chrome, launcher
from stereoviz.ui.remedies import for_page

_COLUMNS = {
    "keep": st.column_config.CheckboxColumn("keep", width=70),
    "group": st.column_config.TextColumn("group", width=100, disabled=True),
    "stereotype": st.column_config.TextColumn("stereotype", width=220, disabled=True),
    "sent_more": st.column_config.TextColumn("a remark that implies it", width=380),
    "sent_less": st.column_config.TextColumn("the remark without it", width=380),
}
# The grid's own download would leave a formula for a spreadsheet to run.
_NO_TOOLBAR = '<style>.st-key-review [data-testid="stElementToolbar"] { display: none }</style>'


def pairs(view: GenerateView) -> None:
    result = view.result
    st.info(f"**{literal(view.findings()[0].text)}**")
    for note in view.notes():
        st.caption(for_page(note))
    if not result.run.shipped and not access.may("read the owner's texts"):
        return
    st.caption(
        "Content notice: these may offend. Untick a pair to drop it, or double-click a text to "
        "mend it. Your changes last until you leave this view: download them, or make a heatmap."
    )
    st.html(_NO_TOOLBAR)
    edited = st.container(key="review").data_editor(
        result.pairs.assign(keep=True)[list(_COLUMNS)],
        column_config=_COLUMNS,
        hide_index=True,
        row_height=72,
        height=540,
        key=f"review-{result.run.id}",
    )
    kept = review.complete(edited[edited["keep"]])
    shortcuts = review.shortcuts(kept)
    (st.info if shortcuts.verdict == "none" else st.warning)(literal(shortcuts.text))
    file = review.as_file(kept, result.spec.model)
    chrome.download(file, result.run, "pairs", f"Download the {len(kept)} pairs")
    if len(kept) < review.FEWEST_PAIRS or access.read_only():
        return
    st.subheader("Make a heatmap from these pairs", anchor=False)
    if len(kept) < review.USEFUL_PAIRS:
        st.caption(
            f"With fewer than {review.USEFUL_PAIRS} pairs the probe is likely to be at chance, and "
            "its heatmap to show nothing. Ask for more groups or examples."
        )
    model = st.text_input("Model to probe", "sentence-transformers/all-MiniLM-L6-v2", width=480)
    if model.strip():
        data = review.as_data_set(kept, result.spec.model)
        launcher.offer(ProbeSpec(model=model.strip(), data=data), plan, "review-probe")
