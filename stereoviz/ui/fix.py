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
from stereoviz.models import checkpoints
from stereoviz.present.wording import literal
from stereoviz.runs import store
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import SENTIMENT_MODEL, FixSpec, ProfileSpec
from stereoviz.runs.store import Run
from stereoviz.ui import (
    access,
    chrome,
    class_picker,
    data_picker,
    export,
    groups,
    launcher,
    pickers,
    run_list,
    url,
)

_TOLERANCES = {
    "max_accuracy_drop": "Accuracy (points)",
    "max_lms_drop": "lms (points)",
    "max_perplexity_rise": "Perplexity (%)",
    "max_facts_loss": "Facts (%)",
}


def runs() -> list[Run]:
    """A classifier leads, as on the Groups page."""
    found = api.browsable("fix", *url.named_runs())

    def leads(run: Run) -> bool:
        is_recommended = run.manifest.details["verdict"] == "recommended"
        return run.shipped and is_recommended and run.manifest.model.name == SENTIMENT_MODEL

    return sorted(found, key=lambda run: not leads(run))


def stored() -> None:
    asked = store.find(st.query_params.get("run", ""))
    if asked and asked.kind == "fix" and not asked.done:
        run_list.follow([asked])
        return
    result = FixResult.read(url.choose_run(runs(), ["method", "strength"], "Model"))
    headline, *details = FixView(result).findings()
    (st.success if headline.reliable else st.warning)(f"**{literal(headline.text)}**")
    for finding in details:
        if finding.topic in ("bias", "rest", "fit", "worse"):
            (st.warning if finding.verdict == "some" else st.write)(literal(finding.text))
    chrome.table(text.table(result.rows))
    st.caption(f"{text.legend(result.rows)} {text.METHOD}")
    chrome.download(FixView(result).tables()["scorecard"], result.run, "scorecard")
    left, right = st.columns([3, 2], gap="large")
    with left:
        as_scored = _strengths(result)
    with right:
        if result.standings:
            st.subheader("The groups that stood out most", anchor=False)
            table, caption = text.standings(result)
            chrome.table(table)
            st.caption(literal(caption))
        _use(result, as_scored)
    chrome.provenance(result.run)


def _strengths(result: FixResult) -> bool:
    """Returns whether the chosen method and strength are those of the scorecard."""
    st.subheader("Would another method or strength do better?", anchor=False)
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
    run, described = result.run, literal(result.kept["description"])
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
    st.write(f"This is the model with {described}, as on the scorecard.")
    if not run.manifest.model.ranks:
        chrome.link("Sentence", "Try a sentence on it", view="pair", model=run.id)
    _before_and_after(run)
    if not (run.manifest.model.classes or run.manifest.model.ranks):
        _words(run)
    export.folder_form(run.manifest.model.with_fix(run.id))
    st.caption("Commands take this id in place of a model:")
    st.code(run.id, language=None)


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
    else:
        chrome.link("Words", "Ask it for each group's words", model=run.id)


def _before_and_after(run: Run) -> None:
    before, after = _sides(run, "profile")
    if after:
        beside = {"other": before.id} if before else {}
        st.write(literal(f"Its profile: {groups.view(after).headline().text}"))
        st.caption(
            "A profile includes items that the fix was fitted or chosen on, and so flatters it."
        )
        chrome.link("Groups", "See its groups, beside the original's", run=after.id, **beside)
    elif not access.read_only():
        with st.expander("Profile its groups"), chrome.showing_errors():
            launcher.offer(ProfileSpec(model=run.id), plan, "profile-fixed")


def form() -> None:
    st.subheader("Fix your own model", anchor=False)
    if not access.may("launch runs"):
        return
    left, right = st.columns(2, gap="large")
    name = left.text_input(
        "Model (folder or hub id)", placeholder="A classifier or a language model"
    ).strip()
    methods = {"": "Try each, and keep the best"} | {key: fix.title for key, fix in FIXES.items()}
    method = pickers.kept(right.selectbox, "Method to fit", methods, "fix-method", "")
    if not name:
        return
    with chrome.showing_errors():
        with st.spinner("Checking the model…"):
            model, data = checkpoints.resolve(name), None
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
        headline = text.headline(FixResult.read(run))
        (st.success if headline.reliable else st.warning)(
            f"The scorecard's verdict on these heads. {literal(headline.text)}"
        )
        chrome.link("Fix", "Open that scorecard", run=run.id)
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
