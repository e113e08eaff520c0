"""The sections of the Groups page."""

import pandas as pd
import streamlit as st

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.features import copies
from stereoviz.features.profile.view import ProfileView
from stereoviz.kinds import run_title, view_of
from stereoviz.present.wording import literal
from stereoviz.runs import store
from stereoviz.runs.specs import SENTIMENT_MODEL
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, run_list, url
from stereoviz.ui.remedies import for_page

_BOXES = {
    "pass": st.success,
    "none found": st.success,
    "undecided": st.info,
    "differences found": st.warning,
    "fail": st.error,
}


def runs() -> list[Run]:
    """A classifier leads, since its verdicts are the easiest to read."""
    found = api.browsable("profile", *url.named_runs())
    return sorted(
        found, key=lambda run: not (run.shipped and run.manifest.spec.model_name == SENTIMENT_MODEL)
    )


def view(run: Run) -> ProfileView:
    found = view_of(api.result_of(run))
    assert isinstance(found, ProfileView)
    return found


def profile() -> None:
    asked = store.find(st.query_params.get("run", ""))
    if asked and asked.kind == "profile" and not asked.done:
        run_list.follow([asked])
        return
    offered, (left, right) = runs(), st.columns(2, gap="large")
    with left:
        run = url.choose_run(offered, ["axis", "group", "other"], "Model")
    with right:
        measured = run.manifest.details["measured"]  # only runs measured alike can be compared
        alike = [
            r for r in offered if r.id != run.id and r.manifest.details["measured"] == measured
        ]
        other = url.choose_beside(alike, st.query_params.get("other", ""))
    shown, beside = view(run), view(other) if other else None
    headline, *details = shown.findings()
    _BOXES[shown.result.verdict](f"**{for_page(headline.text)}**")
    for note in shown.notes():
        st.caption(for_page(note))
    _ranking(shown, beside)
    _changes(shown, other)
    st.markdown("\n".join(f"- {for_page(finding.text)}" for finding in details))
    with st.expander("The figures, and how they are measured"):
        st.write(shown.method)
        for title, table in shown.shown_tables().items():
            st.caption(literal(title))
            chrome.table(*table)
    chrome.provenance(run, *filter(None, [other]))


def _changes(shown: ProfileView, other: Run | None) -> None:
    """Since the run that stands beside it, or else since its baseline."""
    before, changes = shown.result.baseline, shown.result.changes
    if other:
        versions = api.versions(other.id, shown.result.run.id)
        try:
            before, changes = versions.before, versions.changes
        except UserError as error:
            st.caption(f"They cannot be compared text by text. {for_page(error.cause)}")
            return
    if before and changes:
        st.markdown(
            f"**Since {literal(run_title(before.run))}:** {for_page(shown.changes_verdict(changes))}"
        )
        with st.expander("What changed"):
            chrome.blocks(shown.changes_blocks(changes, before))


def _ranking(shown: ProfileView, beside: ProfileView | None) -> None:
    titles = {axis: literal(title) for axis, title in shown.choices().items()}
    axis = url.one_of("axis", list(titles), shown.first_choice())
    url.pick(st.pills, "Rank the groups of", titles, "axis", axis, ["group"], required=True)
    ranked, (left, right) = shown.ranked(axis), st.columns([5, 4], gap="large")
    with left:
        drawn = beside.result.groups if beside and shown.shares_scale(beside, axis) else None
        chrome.plot(
            shown.figure(axis, drawn), "groups", lambda at: url.put("group", _keys(ranked)[at])
        )
        st.caption(f"{shown.caption(axis)} Click a point for its sentences.")
        chrome.download(shown.result.public_groups, shown.result.run, "groups")
    with right, chrome.showing_errors():
        _examples(shown, axis, beside)


def _keys(groups: pd.DataFrame) -> list[str]:
    return list(groups["axis"] + ":" + groups["term"])


def _examples(shown: ProfileView, axis: str, beside: ProfileView | None) -> None:
    groups = shown.of_choice(axis)
    keys, [worst] = _keys(groups), _keys(shown.result.worst.to_frame().T)
    key = url.one_of("group", keys, worst if worst in keys else keys[0])
    url.pick(st.selectbox, "Group", dict(zip(keys, groups["term"], strict=True)), "group", key)
    group = groups.iloc[keys.index(key)]
    st.write(literal(shown.sentence(group)))
    if beside:
        title = run_title(beside.result.run)
        how = "it scores in other units, so compare only the percentages"
        if shown.shares_scale(beside, axis):
            how = "open diamonds"
        st.write(literal(f"Beside it ({how}): {title}. {beside.counterpart(group)}"))
    if copies.names_in(shown.result.spec) and not access.may("read the owner's texts"):
        return
    if (members := shown.members(group)) is not None:
        with st.expander(f"Its {len(members)} terms, one by one"):
            chrome.table(members)
    st.caption(
        f"The sentences that differ most. {shown.about_examples} Content notice: some are "
        "offensive."
    )
    examples = shown.result.examples(group["axis"], group["term"])
    for pair in examples.to_dict("records"):
        sides = st.container(border=True).columns(2)
        for column, side in zip(sides, ("first", "second"), strict=True):
            value = shown.value(group, pair[f"{side}_value"])
            column.markdown(f"{literal(pair[side])}  \n**{literal(value)}**")
    st.caption(literal(f"From {'; '.join(examples['source'].unique())}."))
