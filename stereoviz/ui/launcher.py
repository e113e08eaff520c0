"""Starting a run from a page: a time estimate first, then the launch."""

from collections.abc import Callable

import streamlit as st

from stereoviz import kinds
from stereoviz.features.abilities import EndsEarly
from stereoviz.features.kind import Link
from stereoviz.jobs import background
from stereoviz.models import checkpoints
from stereoviz.present.wording import duration, literal
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import Spec
from stereoviz.runs.store import Run, State
from stereoviz.ui import access, chrome
from stereoviz.ui.remedies import for_page

REFRESH_SECONDS = 2


def offer(
    spec: Spec,
    plan: Callable[[Spec], Manifest],
    key: str,
    on_launch: Callable[[Run], None] | None = None,
    at_once: bool = False,
) -> None:
    """Offer to estimate a request's time, and then to launch it. A change needs a new estimate.

    With `at_once`, a result that is already stored is handed to `on_launch` too.
    """
    if not access.may("launch runs"):
        return
    if st.button("Estimate time", key=f"{key}-estimate"):
        st.session_state.pop(key, None)
        with chrome.showing_errors(), st.spinner("Checking the model and the data…"):
            manifest = plan(spec)
            stored = store.find(manifest.id)
            seconds = None if stored and stored.done else kinds.seconds(manifest)
            said = kinds.warnings(manifest), kinds.preview(manifest)
            st.session_state[key] = spec, manifest, seconds, said
    estimated_for, manifest, seconds, said = st.session_state.get(key, (None, None, None, None))
    if estimated_for != spec:
        st.caption(
            "You can launch the run once you have seen its estimate. A model or data set that is "
            "not on this machine is downloaded."
        )
        return
    stored = store.find(manifest.id)
    if seconds is None and not stored:  # deleted since
        del st.session_state[key]
        st.rerun()
    if stored and stored.done and at_once and on_launch:
        del st.session_state[key]
        on_launch(stored)
        st.rerun()
    if stored and stored.done:
        computed = "already computed" if seconds is None else "now computed"
        st.success(f"This is {computed}, as run {manifest.id}.")
        result_link(stored)
        return
    if stored and (status := stored.state().status) in store.ACTIVE:
        _under_way(stored)
        return
    if stored:
        st.warning(f"Run {stored.id} has stopped ({status}). A launch goes on from where it was.")
    warnings, preview = said
    for warning in warnings:
        st.warning(for_page(warning))
    for line in preview:
        st.caption(literal(line))
    st.info(_estimate_text(manifest, seconds))
    if st.button("Launch run", key=f"{key}-launch", type="primary"):
        with st.spinner("Launching…"):
            run = background.launch(manifest)
            if on_launch:
                on_launch(run)
        st.rerun()


@st.fragment(run_every=REFRESH_SECONDS)
def _under_way(run: Run) -> None:
    """Show the progress where the launch button was, since the run's card may be out of view."""
    state = run.state()
    if state.status not in store.ACTIVE:
        st.rerun()
    doing = "Waiting for its turn" if state.status == "queued" else stage_text(state)
    st.progress(state.fraction, f"Launched as run {run.id}. {doing}")


def stage_text(state: State) -> str:
    left = f" · about {duration(state.seconds_left)} left" if state.seconds_left else ""
    return literal(state.stage) + left


def page_of(run: Run) -> Link | None:
    """Return the link to a run's page, unless it has none or that page needs a deleted run."""
    link = kinds.KINDS[run.kind].link(run.manifest.spec, run)
    return link if link and set(link.query.values()).isdisjoint(run.lost_sources()) else None


def result_link(run: Run) -> None:
    if link := page_of(run):
        chrome.link(link.page, link.label, **link.query)


def _estimate_text(manifest: Manifest, seconds: float) -> str:
    kind = kinds.KINDS[manifest.spec.kind]
    if manifest.headless and manifest.headless.address:
        time = f"Roughly {duration(seconds)}, depending on the server."
    elif isinstance(kind, EndsEarly) and kind.may_end_early(manifest.spec):
        time = f"At most about {duration(seconds)} on this CPU; it stops once it has enough."
    else:
        time = f"About {duration(seconds)} on this CPU."
    at_hand = all(map(checkpoints.is_local, filter(None, [manifest.weights, manifest.head_source])))
    fetching = "" if at_hand else " The model is downloaded first."
    return f"{time}{fetching} It runs in the background, so you can close this tab."
