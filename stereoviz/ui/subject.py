"""The one model that the dashboard is about. The address holds it as `subject`."""

from collections.abc import Sequence

import streamlit as st

from stereoviz import api
from stereoviz.features.audit import known_models
from stereoviz.features.audit.known_models import DEFAULT, KnownModel
from stereoviz.present.wording import literal
from stereoviz.runs.store import Run
from stereoviz.ui import pickers, url

_CURRENT = "subject-now"
# These name a view, which suits any model.
_KEPT = ("subject", "view", "question", "new", "example", "data")


def choose(page: str) -> None:
    """Settle which model it is, and draw its picker. A run in the address decides.

    The runs of the Sentence page are detectors, so there `model` decides.
    """
    known, params = known_models.known(), st.query_params
    is_of_detectors = page == "Sentence"
    named = params.get("model" if is_of_detectors else "run")
    # A switch between views clears the run, and its model stays. Any other goes with "Back".
    key = params.get("subject") or url.unlisted().get("of-run") or DEFAULT
    # A fix's id names the model that was fixed, and also the one that it made.
    owners = [model.key for model in known.values() if _has(model, named, is_of_detectors)]
    if owners and key not in owners:
        key = owners[0]
    url.unlisted().update({"subject": key, "of-run": key if owners else None})
    if "subject" in params or (key != DEFAULT and not named):
        url.put("subject", key)
    st.session_state[_CURRENT] = known.get(key)

    def switch(new: str) -> None:
        stale = [name for name in params if name not in _KEPT]
        keeps = ("run", "masking") if is_of_detectors else ()
        url.put("subject", new, [name for name in stale if name not in keeps])

    pickers.draw(
        st.selectbox,
        "Model under audit",
        {model.key: model.title for model in known.values()},
        "subject",
        key if key in known else None,
        switch,
        label_visibility="collapsed",
        placeholder="Pick a model",
        width=270,
    )


def _has(model: KnownModel, named: str | None, by_name: bool) -> bool:
    names = (model.key, model.name) if by_name else ()
    return named in (*names, *(run.id for run in model.runs))


def query() -> dict[str, str]:
    """What a link to another page must hold."""
    key = url.unlisted().get("subject", DEFAULT)
    return {} if key == DEFAULT else {"subject": key}


def current() -> KnownModel:
    if (model := st.session_state[_CURRENT]) is None:
        name = literal(url.unlisted()["subject"])
        st.warning(f"{name} has no runs on this machine. Pick another model, or add it.")
        raise url.NothingChosen
    return model


def among(runs: Sequence[Run]) -> list[Run]:
    own = {run.id for run in current().runs}
    return [run for run in runs if run.id in own]


def runs(kind: str) -> list[Run]:
    """Its finished runs of this kind, as a page offers them."""
    return among(api.browsable(kind, *url.named_runs()))
