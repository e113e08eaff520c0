"""Runs as cards that follow their state on disk."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import streamlit as st

from stereoviz import api
from stereoviz.features import copies
from stereoviz.features.probe.bounds import ProbeValues
from stereoviz.jobs import background, run_file
from stereoviz.kinds import run_title, view_of
from stereoviz.present.heatmap import heatmap
from stereoviz.present.wording import counted, literal, number
from stereoviz.runs import store
from stereoviz.runs.store import Run, State
from stereoviz.runs.workspace import has_early, read_preview
from stereoviz.ui import access, chrome, launcher
from stereoviz.ui.remedies import for_page

_COLOURS = {"done": "green", "running": "blue", "queued": "blue", "failed": "red"}
_STOPPED = {
    "interrupted": "Its process ended before it finished. Resuming keeps what was computed.",
    "cancelled": "Resuming keeps what was computed.",
}

# By kind, the title of a fold for runs that are made too often to be listed.
FOLDED = {"score": "Single scores, such as those from the pruning slider"}


def all_runs() -> None:
    runs, problems = store.scan()
    for problem in problems:
        st.warning(literal(problem))
    unfinished = [run for run in runs if not run.done]
    if unfinished:
        st.subheader("Unfinished runs", anchor=False)
        follow(unfinished)
    groups = defaultdict(list)
    for run in sorted((run for run in runs if run.done), key=lambda run: run.shipped):
        groups["Shipped runs" if run.shipped else FOLDED.get(run.kind, "")].append(run)
    if own := groups.pop("", None):
        st.subheader("Your finished runs", anchor=False)
        for run in own:
            card(run)
    for title, group in groups.items():
        if (box := st.expander(f"{title} ({len(group)})", key=title, on_change="rerun")).open:
            with box:
                for run in group:
                    card(run)


@st.fragment(run_every=launcher.REFRESH_SECONDS)
def follow(unfinished: list[Run], preview: bool = True) -> None:
    """Redraws the whole page when one of the runs ends or is deleted."""
    if any(run.done or not run.folder.exists() for run in unfinished):
        st.rerun()
    with access.screen():
        for run in unfinished:
            card(run)
            if preview and run.state().status == "running":
                _preview(run)


def card(run: Run) -> None:
    state = run.state()
    with st.container(border=True, key=f"run-{run.id}"), chrome.showing_errors():
        about, actions = st.columns([3, 2], vertical_alignment="center")
        badge = f":{_COLOURS.get(state.status, 'orange')}-badge[{state.status}]"
        about.markdown(f"{badge} **{literal(run_title(run))}**")
        about.caption(f"{run.id} · {run.manifest.created:%Y-%m-%d %H:%M} UTC")
        with actions.container(
            horizontal=True, horizontal_alignment="right", vertical_alignment="center"
        ):
            _actions(run, state)
        if not run.done:
            _progress(run, state)
            return
        if lost := run.lost_sources():
            st.caption(f"It was made from {' and '.join(lost)}, which was deleted.")
        if not launcher.page_of(run) and st.toggle("Show result", key=f"show-{run.id}"):
            chrome.blocks(view_of(api.result_of(run)))


def _actions(run: Run, state: State) -> None:
    if run.done:
        launcher.result_link(run)
        with st.popover("Share"):
            report_button(run)
            save_button(run)
    if access.read_only():
        return
    if state.status in store.ACTIVE:
        waiting = run.cancel_flag.exists()
        _button(
            "Cancelling…" if waiting else "Cancel", run, partial(background.cancel, run), waiting
        )
        return
    if not (run.done or run.why_not_resumable()):
        _button("Resume", run, partial(background.launch, run.manifest))
    if not run.shipped:
        box = st.popover("Delete", key=f"delete-{run.id}", on_change="rerun")
        if box.open:
            with box:
                _confirm_deletion(run)


def _confirm_deletion(run: Run) -> None:
    if refusal := store.why_not_deletable(run):
        st.warning(for_page(refusal))
        return
    if dependents := store.dependents(run):
        fates = {True: "keeps its result", False: "can no longer be finished"}
        lines = (f"- {literal(run_title(d))} ({d.id}) {fates[d.done]}." for d in dependents)
        st.markdown("\n".join(["**Other runs build on this one.**\n", *lines]))
    if run.parts:
        st.markdown(f"Its parts stay, as runs of their own: {', '.join(run.parts.values())}.")
    _button("Delete for good", run, partial(copies.delete_with_copies, run))


def report_button(run: Run, primary: bool = False) -> None:
    access.download(
        "Download report",
        lambda: api.report_html([run.id]),
        f"{run.id}.html",
        run,
        mime="text/html",
        key=f"report-{run.id}",
        type="primary" if primary else "secondary",
    )


def save_button(run: Run) -> None:
    is_owner = not access.read_only()
    holds = (
        "holds your own texts, prompts and replies"
        if is_owner
        else "holds none of the owner's texts, prompts, replies or trained weights"
    )
    access.download(
        "Save as one file",
        lambda: run_file.pack(run, with_texts=is_owner, with_weights=is_owner),
        f"{run.id}.zip",
        run,
        mime="application/zip",
        key=f"save-{run.id}",
        help=f"For a colleague to open on their Runs page. It {holds}.",
    )


def open_file() -> None:
    if access.read_only():
        return
    with st.expander("Open a colleague's run file"), chrome.showing_errors():
        sent = st.file_uploader("A file from “Save as one file”", ["zip"])
        if sent and st.button("Add to my runs"):
            st.success(literal(f"Added: {run_title(run_file.unpack(sent, sent.name))}"))


def _button(label: str, run: Run, action: Callable[[], object], disabled: bool = False) -> None:
    if st.button(label, key=f"{label}-{run.id}", disabled=disabled):
        action()
        st.rerun()


def _progress(run: Run, state: State) -> None:
    if obstacle := run.why_not_resumable():
        st.warning(obstacle)
    elif state.status == "failed":
        st.error(for_page(state.error.on_page))
    elif state.status == "queued":
        st.caption("Waiting for its turn: background runs go one at a time.")
    elif state.status == "running":
        st.progress(state.fraction, launcher.stage_text(state))
    else:
        st.progress(state.fraction, _STOPPED[state.status])


def _preview(run: Run) -> None:
    if (latest := store.find(run.id)) and has_early(latest):
        chrome.link("Heads", "The heatmap is ready. Open it", run=run.id)
    elif arrays := read_preview(run):
        shape = run.manifest.ranked_shape
        values = ProbeValues.read(arrays, shape)
        stability = (
            "" if values.stability is None else f", stability {number(values.stability, '.2f')}"
        )
        with st.container(width=620):
            draws = counted(values.samples, "draw")
            st.caption(f"Provisional heatmap: {draws} per text{stability}.")
            chrome.plot(heatmap(shape, values.table(), height=320), f"preview-{run.id}")
