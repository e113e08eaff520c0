"""The Audit page's view of a finished audit."""

import streamlit as st

from stereoviz.features.audit.result import AuditResult
from stereoviz.features.audit.view import AuditView
from stereoviz.features.downstream.accuracy_result import AccuracyResult
from stereoviz.features.downstream.view import AccuracyView
from stereoviz.features.pruning import price_text, pruning_text, spacing
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.scoring.view import legend
from stereoviz.present.wording import count_heads
from stereoviz.ui import chrome, export, fix, launcher, pickers, run_list, subject, url
from stereoviz.ui.remedies import for_page


def stored() -> bool:
    """Draws the audits so far, and says whether there are any."""
    runs = [run for run in subject.current().runs if run.kind == "audit"]
    if unfinished := [run for run in runs if not run.done]:
        run_list.follow(unfinished)
    with chrome.showing_errors():
        finished = [run for run in runs if run.done]
        _finished(AuditResult.read(url.choose_run(finished, [], "Audit")))
    return bool(runs)


def _finished(audit: AuditResult) -> None:
    view = AuditView(audit)
    chrome.answer(view.overview.answer())
    left, right = st.columns([3, 2], gap="large")
    with left:
        for question, answer in list(view.overview.questions().items())[1:]:
            st.markdown(f"**{question}** {for_page(answer)}")
        for finding in view.further_findings():
            st.markdown(for_page(finding.text))
        for note in view.notes():
            st.caption(for_page(note))
        if curve := audit.part("prune", PruneResult):
            st.caption(legend(curve.report.task))
    with right:
        with st.container(horizontal=True):
            run_list.report_button(audit.run, primary=True)
            run_list.save_button(audit.run)
        with st.container(horizontal=True):
            for role in ("groups", "heads", "fix", "associations", "probe", "prune", "words"):
                if role in audit.parts:
                    launcher.result_link(audit.parts[role].run)
        if audit.order:
            with st.container(border=True):
                _export(audit)
    chrome.provenance(audit.run)


def _export(audit: AuditResult) -> None:
    model, best = audit.run.manifest.model, audit.recommended_k or audit.best_k
    points = spacing.curve_points(model.shape.size)[1:]
    st.subheader("A pruned model", anchor=False)
    standing = "recommended" if audit.recommended_k else "best icat"
    titles = {k: f"{count_heads(k)} ({standing})" if k == best else count_heads(k) for k in points}
    k = pickers.kept(st.selectbox, "Heads to remove", titles, audit.run.id, best or points[0])
    if not audit.recommended_k:
        st.warning("This audit recommends no pruning.")
    if curve := audit.part("prune", PruneResult):
        paid = price_text.price_at(curve, k, curve.spec.max_lms_drop) or price_text.UNPRICED
        st.caption(f"{pruning_text.change(curve.comparisons[k], k)} {paid}")
    else:
        st.caption("Heads go by Shapley value. What that does to stereotypes was not measured.")
    if accuracy := audit.part("accuracy", AccuracyResult):
        st.caption(AccuracyView(accuracy).pruned(k))
    if k == best:
        fix.mask_verdict(model, audit.order[:k], "scorecard")
    export.form(model, audit.order[:k])
