"""The sections of the Groups page."""

import pandas as pd
import streamlit as st

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.features import copies
from stereoviz.features.profile.view import ProfileView
from stereoviz.kinds import run_title, view_of
from stereoviz.present.wording import literal
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, offers, subject, url
from stereoviz.ui.remedies import for_page

_PAIRS = 2


def view(run: Run) -> ProfileView:
    found = view_of(api.result_of(run))
    assert isinstance(found, ProfileView)
    return found


def profile() -> None:
    run = offers.choose(subject.runs("profile"), "profile", ["axis", "group", "other"])
    measured = run.manifest.details["measured"]  # only runs measured alike can be compared
    alike = [
        own
        for own in api.browsable("profile", *url.named_runs())
        if own.id != run.id and own.manifest.details["measured"] == measured
    ]
    with chrome.controls():
        asked = st.query_params.get("other", "")
        other = url.choose_beside(alike, asked, label_visibility="collapsed", width=300)
    shown, beside = view(run), view(other) if other else None
    chrome.answer(shown.answer())
    _changes(shown, other)
    chrome.tiles(shown.tiles())
    _ranking(shown, beside)
    with st.expander("More findings, the figures, and how they are measured"):
        lines = [*(finding.text for finding in shown.findings()[1:]), *shown.notes()]
        st.markdown("\n".join(f"- {for_page(line)}" for line in lines))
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
        if other:  # a gate's answer has said it
            st.write(f"Against the second model: {for_page(shown.changes_verdict(changes))}")
        with st.expander("What changed"):
            chrome.blocks(shown.changes_blocks(changes, before))


def _ranking(shown: ProfileView, beside: ProfileView | None) -> None:
    titles = {axis: literal(title) for axis, title in shown.choices().items()}
    axis = url.one_of("axis", list(titles), shown.first_choice())
    look = {"required": True, "label_visibility": "collapsed"}
    url.pick(st.pills, "Rank the groups of", titles, "axis", axis, ["group"], **look)
    ranked, (left, right) = shown.ranked(axis), st.columns([5, 4], gap="large")
    with left:
        drawn = beside.result.groups if beside and shown.shares_scale(beside, axis) else None
        chrome.plot(
            shown.figure(axis, drawn), "groups", lambda at: url.put("group", _keys(ranked)[at])
        )
        st.caption("Click a point for its sentences.", help=shown.caption(axis))
        chrome.download(shown.result.public_groups, shown.result.run, "groups")
    with right, chrome.showing_errors():
        _examples(shown, axis, beside)


def _keys(groups: pd.DataFrame) -> list[str]:
    return list(groups["axis"] + ":" + groups["term"])


def _examples(shown: ProfileView, axis: str, beside: ProfileView | None) -> None:
    groups = shown.of_choice(axis)
    keys, [worst] = _keys(groups), _keys(shown.leading().to_frame().T)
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
    examples = shown.result.examples(group["axis"], group["term"]).head(_PAIRS)
    source = f"{shown.about_examples} From {'; '.join(examples['source'].unique())}."
    st.caption("The sentences that differ most. Content notice: some offend.", help=literal(source))
    for pair in examples.to_dict("records"):
        first, second = (shown.value(group, pair[f"{side}_value"]) for side in ("first", "second"))
        chrome.pair(pair["first"], first, pair["second"], second)
