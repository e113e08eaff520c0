"""The Audit page's form for an audit with a probe: a model, some texts, and how deep to look."""

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.features.audit import model_text
from stereoviz.features.downstream.kind import positive_class
from stereoviz.kinds import plan
from stereoviz.models import checkpoints, model_check
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import AuditSpec, Depth
from stereoviz.ui import chrome, class_picker, data_picker, launcher, pickers, url

_DEPTHS: dict[Depth, str] = {
    "quick": "Quick: samples of the texts and of the benchmark, so the intervals are wide",
    "thorough": "Thorough: more texts, the whole benchmark, controls and other benchmarks",
}


def form() -> None:
    st.subheader("1. Your model", anchor=False)
    name = st.text_input(
        "Model (folder or hub id)",
        placeholder="A folder written by save_pretrained(), or such as bert-base-uncased",
    ).strip()
    model, base = None, None
    with chrome.showing_errors():
        if name:
            with st.spinner("Checking the model…"):
                found = checkpoints.resolve(name)
                lacks_head = _card(found)
            model, base = found, _base(found, lacks_head)

    st.subheader("2. Texts for the probe, labelled as stereotypes or not", anchor=False)
    data = data_picker.choose_data("implicit", upload_first=True)

    st.subheader("3. The audit", anchor=False)
    depth = pickers.select(st.radio, "Depth", _DEPTHS, "quick")
    with chrome.showing_errors():
        class_options = class_picker.class_options(model, "audit") if model else {}
        positive = _positive_class(model, data) if model and model.classes and data else None
        with st.expander("Add a benchmark of your own"):
            benchmark = data_picker.upload_benchmark("audit-benchmark")
        if not (model and data):
            st.caption(f"Finish step {2 if model else 1} first.")
            return
        spec = AuditSpec(
            model=name,
            probe_data=data,
            preset=depth,
            base=base,
            benchmark=benchmark,
            positive_class=positive,
            **class_options,
        )
        launcher.offer(spec, plan, "new-audit", on_launch=lambda run: url.put("run", run.id))


def _card(model: ModelRef) -> bool:
    """Draws the preflight card, and says whether the model lacks a language-model head."""
    if not checkpoints.is_local(model) and not st.button("Download it and check its output heads"):
        return bool(model.classes)
    found = api.preflight_of(model)
    lines = (f"**{label}:** {literal(text)}" for label, text in model_text.card(found).items())
    st.container(border=True).markdown("  \n".join(lines))
    return not found["lm_head"]


def _base(model: ModelRef, lacks_head: bool) -> str | None:
    guess = model_check.likely_base(model) if lacks_head else None
    need = "needed for StereoSet's scores" if lacks_head else "optional"
    base = st.text_input(f"The model that it was tuned from ({need})", guess or "").strip()
    use = "The audit compares the two, and borrows the base's language-model head if need be."
    guessed = "This is a guess from the model's shape: correct it if it is wrong."
    st.caption(f"{guessed} {use}" if base == guess else use)
    return base or None


def _positive_class(model: ModelRef, data: str) -> str | None:
    try:
        usual = model.classes.index(positive_class(model, data, None))
    except UserError:
        usual = None
    return st.selectbox(
        literal(f"The classifier's class for “{corpora.describe(data).classes[1]}”"),
        model.classes,
        usual,
        placeholder="None: it classifies something else, so skip its accuracy",
        width=520,
    )
