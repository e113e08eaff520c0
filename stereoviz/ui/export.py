"""Writing a pruned checkpoint from a page."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from stereoviz import api, locations
from stereoviz.features.pruning import pruning_text
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import ModelRef
from stereoviz.ui import access, chrome


def form(model: ModelRef, heads: Sequence[str]) -> None:
    st.write(
        "Write a checkpoint that stock transformers loads, with its tokenizer, its output heads "
        f"and a card that names this mask and its measured scores. {pruning_text.NO_SMALLER}"
    )
    if access.may("export a model"):
        name = f"{Path(model.name).name}-pruned-{len(heads)}"
        out = st.text_input("Folder", str(locations.home() / "exports" / name))
        if st.button("Export", type="primary", disabled=not out.strip()):
            with chrome.showing_errors():
                with st.spinner("Writing the checkpoint…"):
                    written = api.export(model, heads, Path(out.strip()))
                st.success(f"Wrote {literal(str(written))}")
    st.caption("The mask, for `--prune`:")
    st.code(",".join(heads), language=None, wrap_lines=True)
