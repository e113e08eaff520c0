"""The Pruning page's slider, curves and heatmap, for trimmed heads."""

import streamlit as st

from stereoviz.features.fix import text
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.trim_curve import TrimView
from stereoviz.features.pruning import pruning_text
from stereoviz.present.heatmap import crosses, heatmap
from stereoviz.present.wording import count_heads, literal
from stereoviz.stats.intervals import Scores
from stereoviz.ui import chrome, curve_parts, export, url


def show(view: TrimView) -> None:
    curve, result = view.result, FixResult.read(view.result.run)
    drop, is_recommended = curve.spec.max_lms_drop, result.verdict == "recommended"
    st.write(literal(text.headline(result).text))
    k = url.one_of("k", range(view.shape.size + 1), curve.kept_k)
    label = "recommended" if is_recommended else "on the scorecard"
    curve_parts.slider(view, k, {curve.kept_k: label})
    left, right = st.columns([5, 3], gap="large")
    with left:
        is_exact = k in curve.comparisons
        with st.container():
            scores = _measured(view, k) if is_exact else curve_parts.estimate(view, k, drop)
        curve_parts.chart(view, k, curve.kept_k, drop, scores, is_exact)
        marks = curve.kept_k, curve.safe_stretch(drop)
        st.caption(pruning_text.chart_key(None, len(curve.report.rows), *marks))
        chrome.download(view.table, curve.run, "curves")
    with right:
        st.markdown(f"**{count_heads(k)} trimmed (✕).**")
        height = max(420, 16 * view.shape.ranked_rows)
        figure = heatmap(view.shape, view.colours, height=height, scale=False)
        chrome.plot(figure, "mask", marks=crosses(figure, view.shape, curve.mask(k)))
        st.caption(
            "A trimmed head stays, and loses a few of its directions. The darker a head, the more "
            f"its trim does, and the earlier it comes. {text.fitted_on(result)}"
        )
        chrome.link("Fix", "Open its scorecard", run=curve.run.id)
    if k == curve.kept_k:
        with st.expander("Export this model"):
            export.folder_form(curve.run.manifest.model.with_fix(curve.run.id))
    else:
        st.caption(f"Only the scorecard's setting, {count_heads(curve.kept_k)}, can be exported.")


def _measured(view: TrimView, k: int) -> Scores:
    curve = view.result
    comparison, paid = curve.comparisons[k], curve.prices[k]
    if k:
        curve_parts.price_box(view, comparison, None, paid, curve.spec.max_lms_drop)
    change = pruning_text.change(comparison, k, curve.doing)
    st.markdown(f"**{change}** {pruning_text.own_gap(curve, k)}")
    scores = {name: comparison.sides["pruned"][name] for name in view.metrics}
    curve_parts.figures(view, scores, "")
    return scores | curve_parts.further_figures(view, paid, k)
