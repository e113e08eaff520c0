"""The Fix page, and a mask's scorecard for the pages that offer one."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from stereoviz import api
from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.downstream.view import GlueView
from stereoviz.features.fix import charts, text
from stereoviz.features.fix.methods import FIXES
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.view import FixView
from stereoviz.features.profile import inputs
from stereoviz.features.pruning.result import scorecard_of
from stereoviz.kinds import plan, plan_pinned
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import FixSpec, ProfileSpec
from stereoviz.runs.store import Run
from stereoviz.ui import (
    access,
    chrome,
    class_picker,
    data_picker,
    export,
    launcher,
    offers,
    pickers,
    subject,
    url,
)

_TOLERANCES = {
    "max_accuracy_drop": "Accuracy (points)",
    "max_lms_drop": "lms (points)",
    "max_perplexity_rise": "Perplexity (%)",
    "max_facts_loss": "Facts (%)",
}


def stored() -> None:
    def place(run: Run) -> tuple[bool, float]:
        is_recommended = run.manifest.details["verdict"] == "recommended"
        return not is_recommended, -run.manifest.created.timestamp()

    runs = sorted(subject.runs("fix"), key=place)
    result = FixResult.read(offers.choose(runs, "fix", ["method", "strength"]))
    view = FixView(result)
    chrome.answer(view.answer())
    for finding in view.findings():
        if finding.verdict == "some":  # groups that it treats worse
            st.warning(literal(finding.text))
    chrome.tiles(text.tiles(result))
    left, right = st.columns([3, 2], gap="large")
    if result.standings:
        with left:
            table, caption = text.standings(result)
            title = "**The groups that stood out most**, on the scorecard's own items and terms"
            st.markdown(title, help=literal(caption))
            if note := text.beyond_a_fix(result):
                st.caption(note)
            chrome.chart(charts.before_and_after(result), table, result.run, "groups")
    with st.expander("The whole scorecard", expanded=not result.standings):
        for finding in view.findings():
            if finding.topic in ("fix", "bias", "rest", "fit", "worse"):
                st.write(literal(finding.text))
        chrome.table(text.table(result.rows))
        st.caption(f"{text.legend(result.rows)} {text.METHOD}")
        chrome.download(view.tables()["scorecard"], result.run, "scorecard")
    is_previewed = any(name in st.query_params for name in ("method", "strength"))
    with st.expander("Would another method or strength do better?", is_previewed):
        as_scored = _strengths(result)
    with right:
        _use(result, as_scored)
    chrome.provenance(result.run)


def _strengths(result: FixResult) -> bool:
    """Returns whether the chosen method and strength are those of the scorecard."""
    st.caption("A preview. Only the change on the scorecard is stored, and can be exported.")
    points = result.points
    titles = {method: FIXES[method].title for method in points["method"]}
    method = url.one_of("method", list(titles), result.method)
    own = points[points["method"] == method].set_index("strength", drop=False)
    usual = result.kept["strength"] if method == result.method else own.index[-1]
    strength = url.one_of("strength", list(own.index), usual)
    first, second = st.columns([3, 2], gap="medium")
    url.pick(first.pills, "Method", titles, "method", method, ["strength"], required=True)
    if len(own) > 1:
        second.select_slider(
            "Strength",
            list(own.index),
            format_func="{:.0%}".format,
            **url.bound("strength", strength),
        )
    chosen = own.loc[strength]
    st.write(literal(text.point(result, chosen)))
    chrome.chart(charts.tradeoff(result, chosen), points, result.run, "strengths")
    st.caption(f"{charts.CAPTION} {literal(text.others(result))}")
    return (method, strength) == (result.method, result.kept["strength"])


def _use(result: FixResult, as_scored: bool) -> None:
    run = result.run
    if not as_scored:
        st.subheader("A preview", anchor=False)
        st.info(
            "This method or strength is not the one on the scorecard. It is not stored, so it "
            "cannot be tried or exported."
        )
        label = "Back to the scorecard's change"
        st.button(label, on_click=url.put, args=("method", "", ["strength"]))
        return
    title = "The fixed model" if result.verdict == "recommended" else "The rejected change"
    st.subheader(title, anchor=False)
    st.caption(literal(text.fitted_on(result)))
    if not run.manifest.model.ranks:
        chrome.link("Sentence", "Try a sentence, before and after", view="pair", model=run.id)
    _before_and_after(run)
    if not (run.manifest.model.classes or run.manifest.model.ranks):
        _words(run)
    export.folder_form(run.manifest.model.with_fix(run.id))
    st.caption(f"Commands take {run.id} in place of a model.")


def _sides(run: Run, kind: str) -> list[Run | None]:
    """A run of this kind on the original, and one on the fixed model."""
    model, found = run.manifest.model, api.browsable(kind)
    return [
        next((own for own in found if own.manifest.subject.revision == wanted), None)
        for wanted in (model.revision, model.with_fix(run.id).revision)
    ]


def _words(run: Run) -> None:
    before, after = _sides(run, "associations")
    if before and after:
        chrome.link("Words", "See its words, beside the original's", run=before.id, other=after.id)
    elif not access.read_only():
        chrome.link("Words", "Ask it for each group's words", model=run.id)


def _before_and_after(run: Run) -> None:
    before, after = _sides(run, "profile")
    if after:
        beside = {"other": before.id} if before else {}
        chrome.link("Groups", "See its groups, beside the original's", run=after.id, **beside)
        st.caption("That includes items it was fitted on, and so flatters it.")
    elif not access.read_only():
        with st.expander("Profile its groups"), chrome.showing_errors():
            launcher.offer(ProfileSpec(model=run.id), plan, "profile-fixed")


def form() -> None:
    known = subject.current()
    if access.read_only() or not known.takes("fix"):
        return
    if not (fold := chrome.fold("Fit another fix, with your own texts or limits")):
        return
    with fold, chrome.showing_errors():
        methods = {"": "The usual one, or else the others", "all": "The best of all"}
        methods |= {key: fix.title for key, fix in FIXES.items()}
        method = pickers.kept(st.selectbox, "Method to fit", methods, "fix-method", "", width=320)
        name, model, data = known.name, known.ref, None
        classifies, class_options = bool(model.classes), class_picker.class_options(model, "fix")
        label = "Your texts, to guard its own task: a column `text`, and `label` if you have one"
        if classifies and (
            file := data_picker.optional_upload(label, "fix-data", ["text", "label"])
        ):
            data = inputs.texts(file, ProfileSpec(model=name, **data_picker.typed_columns("fix")))
            st.caption(literal(inputs.described(data)))
        fields = list(_TOLERANCES)[:1] if classifies or model.ranks else list(_TOLERANCES)[1:]
        allowed = {
            field: column.number_input(
                f"Allowed loss: {_TOLERANCES[field]}",
                0.1,
                100.0,
                FixSpec.model_fields[field].default,
                0.5,
            )
            for field, column in zip(fields, st.columns(3), strict=False)
        }
        spec = FixSpec(model=name, method=method or None, data=data, **allowed | class_options)
        launcher.offer(
            spec, plan, "new-fix", lambda run: url.put("run", run.id, ["method", "strength"])
        )


def mask_verdict(model: ModelRef, heads: Sequence[str], key: str) -> None:
    """Whether the scorecard confirms a curve's best mask."""
    if run := scorecard_of(model, heads):
        verdict = FixResult.read(run).verdict
        chrome.link("Fix", f"Open the scorecard of these heads: {verdict}", run=run.id)
        return
    for check in api.checks_of("glue", heads, model):
        is_own = check.done and check.manifest.model.revision == model.revision
        if is_own and (losses := GlueView(GlueResult.read(check)).losses()):
            st.warning(f"Checked on GLUE, a set of ordinary language tasks. {losses}")
    with (
        st.expander("The scorecard has not been run on these heads, so their full cost is unknown"),
        chrome.showing_errors(),
    ):
        spec = FixSpec(model=model.name, prune=tuple(heads))
        launcher.offer(spec, partial(plan_pinned, model=model, head_source=None), key)
