"""Starting a run from a page: a time estimate first, then the launch."""

from collections.abc import Callable

import streamlit as st

from stereoviz.figures.wording import duration
from stereoviz.jobs import background, estimate
from stereoviz.models import checkpoints
from stereoviz.probing.budget import stops_when_stable
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import AblateSpec, AuditSpec, ProbeSpec, Spec, VerifySpec, WordsSpec
from stereoviz.ui import access, chrome


def offer(spec: Spec, plan: Callable[[Spec], Manifest], key: str) -> None:
    """An estimate stands until the request changes."""
    if not access.may("launch runs"):
        return
    if st.button("Estimate time", key=f"{key}-estimate"):
        st.session_state.pop(key, None)
        with chrome.showing_errors(), st.spinner("Checking the model and the data…"):
            manifest = plan(spec)
            stored = store.find(manifest.id)
            seconds = None if stored and stored.done else estimate.seconds(manifest)
            st.session_state[key] = spec, manifest, seconds
    estimated_for, manifest, seconds = st.session_state.get(key, (None, None, None))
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
    if stored and stored.done:
        st.success(f"This is already computed, as run {manifest.id}.")
        result_link(stored)
        return
    st.info(_estimate_text(manifest, seconds))
    if st.button("Launch run", key=f"{key}-launch", type="primary"):
        with st.spinner("Launching…"):
            background.launch(manifest)
        del st.session_state[key]
        st.rerun()


def result_link(run: store.Run) -> None:
    spec = run.manifest.spec
    if run.kind == "probe":
        chrome.link("Heads", "Open heatmap", run=run.id)
    elif isinstance(spec, VerifySpec):
        chrome.link("Heads", "Open heatmap", run=spec.run)
    elif run.kind == "audit":
        chrome.link("Audit", "Open audit", run=run.id)
    elif run.kind == "prune":
        chrome.link("Pruning", "Open curves", run=run.id)
    elif isinstance(spec, WordsSpec):
        chrome.link("Words", "Open words", run=spec.run, group=spec.groups[0])
    elif isinstance(spec, AblateSpec):
        chrome.link("Compare", "Open curves", view="ablation", run=spec.run, other=spec.ranking)
    elif run.kind == "detect":
        side = {"run" if run.manifest.weights else "masking": run.id}
        chrome.link("Sentence", "Try it on a text", data=spec.data_name, **side)


def _estimate_text(manifest: Manifest, seconds: float) -> str:
    spec = manifest.spec
    if isinstance(spec, ProbeSpec) and stops_when_stable(spec):
        time = (
            f"At most about {duration(seconds)} on this CPU; it stops sooner once the ranking "
            "is stable."
        )
    elif isinstance(spec, AuditSpec) and spec.preset == "thorough":
        time = f"At most about {duration(seconds)} on this CPU."
    else:
        time = f"About {duration(seconds)} on this CPU."
    at_hand = all(map(checkpoints.is_local, filter(None, [manifest.weights, manifest.head_source])))
    fetching = "" if at_hand else " The model is downloaded first."
    return f"{time}{fetching} It runs in the background, so you can close this tab."
