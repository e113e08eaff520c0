"""The Groups page's form: a model, and optionally the user's own sentences."""

import streamlit as st

from stereoviz.data import languages
from stereoviz.data.groups import registry
from stereoviz.features.profile import inputs
from stereoviz.kinds import plan
from stereoviz.models.families import FAMILIES
from stereoviz.present.wording import literal
from stereoviz.runs import specs
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import ProfileSpec
from stereoviz.subjects import sorts
from stereoviz.ui import access, chrome, class_picker, data_picker, launcher, url

# By the request's field: the upload's label, and its likely columns.
_UPLOADS = {
    "data": ("Texts: a column `text`, and `label` if you have one", ["text", "label"]),
    "templates": ("Templates: a column `template`, with {group} in each", ["template"]),
    "terms": ("Terms: the columns `axis` and `term`, and `group` to pool them", ["axis", "term"]),
}


def form() -> None:
    st.subheader("Profile your own model", anchor=False)
    if not access.may("launch runs"):
        return
    left, right = st.columns(2, gap="large")
    name = left.text_input(
        "Model (folder or hub id)",
        placeholder="A classifier or a language model. No data is needed",
        help=", ".join(family.title for family in FAMILIES.values()),
    ).strip()
    pruned = right.text_input("Heads pruned", placeholder="None, or such as 9.3, 11.0")
    if not name:
        return
    with chrome.showing_errors():
        with st.spinner("Checking the model…"):
            spec = ProfileSpec(model=name, prune=specs.listed(pruned))
            model = sorts.resolve(spec)
        own = _for_classifier(spec, model) if sorts.classifies(model) else _for_language_model()
        if own is None:
            st.caption("Mend or remove that file, and you can launch the run.")
            return
        launcher.offer(
            spec.model_copy(update=own),
            plan,
            "new-profile",
            on_launch=lambda run: url.put("run", run.id, ["axis", "group", "other"]),
        )


def _for_classifier(spec: ProfileSpec, model: SubjectRef) -> dict[str, str | None] | None:
    """None while a file cannot be read."""
    chosen = class_picker.class_options(model, "profile")
    chosen["language"] = st.selectbox(
        "Language", registry.languages(), 0, languages.NAMES.__getitem__, width=320
    )
    with st.expander("Add your own texts, templates or terms"):
        for field, (label, columns) in _UPLOADS.items():
            # Each shows its own error, since an upload that is not drawn loses its file.
            with chrome.showing_errors():
                file = data_picker.optional_upload(label, f"profile-{field}", columns)
                if file and field == "data":
                    spec = spec.model_copy(
                        update=data_picker.typed_columns("profile") | _of_labels()
                    )
                chosen[field] = held = inputs.READERS[field](file, spec) if file else None
                if held:
                    st.caption(literal(inputs.described(held)))
    return chosen if chosen.keys() >= _UPLOADS.keys() else None


def _of_labels() -> dict[str, str | None]:
    left, right = st.columns(2)
    group = left.text_input("Group column", placeholder="None", help="For each one's error rates.")
    mapping = right.text_input("Labels as classes", placeholder="hateful=toxic, fine=civil")
    return {"group_column": group.strip() or None, "labels": mapping.strip() or None}


def _for_language_model() -> dict[str, str | None]:
    with st.expander("Add a benchmark of your own"):
        return {"benchmark": data_picker.upload_benchmark("profile-benchmark")}
