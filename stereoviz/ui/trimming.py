"""The Pruning page's slider, curves and heatmap, for trimmed heads."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stereoviz.features.fix import text
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.trim_curve import TrimView
from stereoviz.features.pruning import price_text, pruning_text
from stereoviz.present.heatmap import crosses, heatmap
from stereoviz.present.wording import count_heads, literal
from stereoviz.stats.intervals import Scores
from stereoviz.ui import chrome, curve_parts, export, url


def show(view: TrimView) -> None:
    curve, result = view.result, FixResult.read(view.result.run)
    drop, is_recommended = curve.spec.max_lms_drop, result.verdict == "recommended"
    k, box = url.one_of("k", range(view.shape.size + 1), curve.kept_k), st.container()
    label = "recommended" if is_recommended else "on the scorecard"
    curve_parts.slider(view, k, {curve.kept_k: label}, drop)
    is_exact = k in curve.comparisons
    with st.container():
        scores = (
            _measured(view, result, k, box)
            if is_exact
            else curve_parts.estimate(view, k, drop, box)
        )
    left, right = st.columns([2, 1], gap="medium")
    with left:
        curve_parts.chart(view, k, curve.kept_k, drop, scores, is_exact)
        chrome.download(view.table, curve.run, "curves")
    with right:
        meaning = (
            "A trimmed head loses a few of its directions. The darker, the more its trim does."
        )
        st.markdown(f"**{count_heads(k)} trimmed (✕).**", help=meaning)
        figure = heatmap(
            view.shape, view.colours, height=curve_parts.grid_height(view), scale=False
        )
        chrome.plot(figure, "mask", marks=crosses(figure, view.shape, curve.mask(k)))
        chrome.link("Fix", "Open its scorecard", run=curve.run.id)
    for note in price_text.notes(curve):
        st.caption(note)
    if fold := chrome.fold("The change in full, and how to read the curves"):
        if is_exact:
            change = pruning_text.change(curve.comparisons[k], k, curve.doing)
            fold.write(f"{change} {pruning_text.own_gap(curve, k)}")
        marks = "the setting on the scorecard", curve.safe_stretch(drop)
        fold.write(pruning_text.chart_key(None, len(curve.report.rows), *marks))
        fold.write(literal(f"{text.headline(result).text} {text.fitted_on(result)}"))
    if k == curve.kept_k:
        with st.expander("Export this model"):
            export.folder_form(curve.run.manifest.model.with_fix(curve.run.id))
    else:
        st.caption(f"Only the scorecard's setting, {count_heads(curve.kept_k)}, can be exported.")


def _measured(view: TrimView, result: FixResult, k: int, box: DeltaGenerator) -> Scores:
    curve, drop = view.result, view.result.spec.max_lms_drop
    comparison, paid = curve.comparisons[k], curve.prices[k]
    is_recommended = result.verdict == "recommended"
    verdict = (
        f"The recommended number is {curve.kept_k}."
        if is_recommended
        else f"{'But this setting has no scorecard. ' if k else ''}No trim is recommended."
    )
    guards = curve.guards_at(k, drop) if k else {}
    said = curve_parts.answer(view, k, guards, paid, drop, verdict)
    with box:
        chrome.answer(text.answer(result) if k == curve.kept_k else said)
    scores = {name: comparison.sides["pruned"][name] for name in view.metrics}
    scores |= curve_parts.further_scores(view, paid, k)
    chrome.tiles(curve_parts.figures(view, scores))
    return scores
