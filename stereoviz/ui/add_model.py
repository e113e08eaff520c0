"""“Add a model”: the way in for a hub id, a folder, an endpoint or a file of predictions."""

from collections.abc import Callable

import streamlit as st

from stereoviz.features.audit import known_models
from stereoviz.features.profile import inputs
from stereoviz.kinds import plan
from stereoviz.models.families import FAMILIES
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import AuditSpec, ProfileSpec, Spec
from stereoviz.runs.store import Run
from stereoviz.subjects import sorts
from stereoviz.ui import access, class_picker, data_picker, launcher, new_profile, url


def form() -> None:
    if not access.may("add a model"):
        return
    ways: dict[str, Callable[[], Spec | None]] = {
        "A folder or hub id": _of_checkpoint,
        "A chat model's decisions": new_profile.of_decisions,
        "Any system, by file": new_profile.of_file,
    }
    way = st.segmented_control("What it is", list(ways), default=next(iter(ways)), required=True)
    if spec := ways[way]():
        launcher.offer(spec, plan, "add-model", on_launch=_open, at_once=True)


def _open(run: Run) -> None:
    models = known_models.known().values()
    key = next(own.key for own in models if run.id in (other.id for other in own.runs))
    url.put("subject", key, ["add"])


def _of_checkpoint() -> Spec | None:
    name = st.text_input(
        "Model (folder or hub id)",
        placeholder="A folder written by save_pretrained(), or such as distilbert/distilgpt2",
        help="A classifier, a language model, an embedding model or a reranker. Press Enter.",
    ).strip()
    if not name:
        return None
    with st.spinner("Checking the model…"):
        model = sorts.resolve(ProfileSpec(model=name))
    has_heads = isinstance(model, ModelRef) and (
        not model.classes or FAMILIES[model.family].classifies
    )
    if not has_heads or model.classes == ("LABEL_0",):
        return new_profile.of_checkpoint(ProfileSpec(model=name))
    options = class_picker.class_options(model, "add")
    label = "Your own texts, if you have some: a column `text`, and perhaps `label`"
    if model.classes and (
        file := data_picker.optional_upload(label, "add-data", ["text", "label"])
    ):
        options["data"] = inputs.texts(file, ProfileSpec(**data_picker.typed_columns("add")))
        st.caption(literal(inputs.described(options["data"])))
    st.caption("The audit finds whom it treats worst, where that comes from, and a fix.")
    return AuditSpec(model=name, **options)
