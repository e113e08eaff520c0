"""The Heads page's view of the heads behind a model's own preference."""

import streamlit as st

from stereoviz import api
from stereoviz.features.attribute import charts, premise, text
from stereoviz.features.attribute.result import AttributeResult
from stereoviz.features.attribute.view import AttributeView
from stereoviz.kinds import plan_pinned, run_title
from stereoviz.present.wording import literal
from stereoviz.runs.specs import PruneSpec
from stereoviz.runs.store import Run
from stereoviz.ui import chrome, launcher, pickers, url
from stereoviz.ui.remedies import for_page


def section(run: Run) -> None:
    result = AttributeResult.read(run)
    view, names = AttributeView(result), result.shape.names
    head = names.index(url.one_of("head", names, names[result.own.values.ranking[0]]))
    chrome.answer(view.answer())
    chrome.tiles(view.tiles())
    if warning := text.instability(result):
        st.caption(for_page(warning))

    def choose(at: int) -> None:
        url.put("run", run.id)
        url.put("head", names[at])

    left, right = st.columns(2, gap="large")
    with left:
        chrome.plot(view.heatmap(head), "preference", choose)
        st.caption("A dot marks a head whose own part is uncertain.")
        chrome.download(result.table, run, "heads")
    with right:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            picked = pickers.steady(
                "attributed-head", names[head], lambda n: choose(names.index(n))
            )
            meaning = f"{text.legend(result)} {text.safety(result) if result.cost else ''}"
            st.selectbox("Head (layer.head), or click one", names, help=meaning, **picked)
            if head < result.run.manifest.model.shape.size:  # the slider has no decoder's heads
                chrome.link("Pruning", "Send it to the slider", k="0", toggle=names[head])
        st.write(text.head_meaning(result, result.table.iloc[head]))
        if result.cost:
            figure = charts.bias_against_cost(
                result.table, text.cost_subject(result), head, view.named()
            )
            chrome.plot(figure, "safety", choose)
    _pruning(result)
    with st.expander("The findings in full, the top heads, and how they are measured"):
        for line in [*(finding.text for finding in view.findings()), *view.notes()]:
            st.write(for_page(line))
        _premise(view)
        st.write(f"{text.method(result)} {text.legend(result)}")
        chrome.table(*view.top_table())
        for name, removal in result.removals.items():
            st.caption(f"On the report half, without {', '.join(removal.heads)}:")
            chrome.table(*view.removal_table(name))
        st.caption(view.legends())
    chrome.provenance(run)


def _pruning(result: AttributeResult) -> None:
    run, spec = result.run, result.spec
    curves = [found for found in api.browsable("prune") if run.id in found.builds_on]
    for curve in curves:
        chrome.link("Pruning", "Prune in this order", run=curve.id)
    if curves or result.task.role != "bias":
        return
    with st.expander("Prune in this order"), chrome.showing_errors():
        same = spec.model_dump(
            include={"model", "head_from", "corrected", "max_items", "precision", "problem_type"}
        )
        request = PruneSpec(benchmark=result.task.name, ranking=run.id, **same)
        weights = run.manifest.model, run.manifest.head_source
        launcher.offer(request, lambda wanted: plan_pinned(wanted, *weights), "prune-in-order")


def _premise(view: AttributeView) -> None:
    if probe := premise.probe_for(view.result, api.browsable("probe")):
        st.subheader("Are these the heads that recognise stereotypes?", anchor=False)
        st.write(view.premise(api.probe_result(probe)))
        chrome.link("Heads", f"Open the probe's heatmap: {literal(run_title(probe))}", run=probe.id)
