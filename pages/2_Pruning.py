"""Pruning: a slider over one ranking's heads, and the evidence for the chosen mask."""

import streamlit as st

from stereoviz import api
from stereoviz.features.pruning import pruning_text
from stereoviz.features.pruning.curve import view_of
from stereoviz.features.pruning.view import PruneView
from stereoviz.present.wording import literal
from stereoviz.ui import chrome, fix, mask_checks, pruning, url

with chrome.page("Pruning", "What if I remove these heads?"):
    if runs := api.browsable("prune", *url.named_runs()):
        run_column, floor_column = st.columns([4, 1])
        with run_column:
            view = view_of(url.choose_run(runs, resets=["k", "toggle", "drop"]))
        with floor_column:
            drop = pruning.choose_drop(view)
        for note in PruneView(view.result).notes():
            st.warning(literal(note))
        st.write(pruning_text.recommendation(view.result, drop))
        fix.better_than_pruning(view.result.run.manifest.model)
        choice = pruning.choose_mask(view, drop)
        comparison = pruning.outcome(view, choice)
        if choice.is_best:
            fix.mask_verdict(view.result.run.manifest.model, choice.heads, "scorecard")
        mask_checks.tabs(view, choice.heads, comparison)
        chrome.provenance(view.result.run)
    else:
        chrome.link("Runs", "There are no pruning curves yet. Launch some", new="prune")
