"""Pruning: a slider over heads that are removed or trimmed, and the evidence for one setting."""

import streamlit as st

from stereoviz.features.fix.trim_curve import trim_view
from stereoviz.features.pruning import pruning_text
from stereoviz.features.pruning.curve import view_of
from stereoviz.features.pruning.view import PruneView
from stereoviz.present.wording import literal
from stereoviz.ui import chrome, curve_picker, fix, mask_checks, pruning, trimming

with chrome.page("Pruning", "What if I remove or trim these heads?"):
    if runs := curve_picker.offered():
        run_column, floor_column = st.columns([4, 1])
        with run_column:
            run = curve_picker.choose(runs)
        curve_picker.switches(run, runs)
        if run.kind == "fix" and (trimmed := trim_view(run)):
            trimming.show(trimmed)
        else:
            view = view_of(run)
            with floor_column:
                drop = pruning.choose_drop(view)
            for note in PruneView(view.result).notes():
                st.warning(literal(note))
            st.write(pruning_text.recommendation(view.result, drop))
            choice = pruning.choose_mask(view, drop)
            comparison = pruning.outcome(view, choice)
            if choice.is_best:
                fix.mask_verdict(run.manifest.model, choice.heads, "scorecard")
            curve_picker.offer_trim(run, runs)
            mask_checks.tabs(view, choice.heads, comparison)
        chrome.provenance(run)
    else:
        chrome.link("Runs", "There are no pruning curves yet. Launch some", new="prune")
