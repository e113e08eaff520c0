"""The form for a profile: a model, a chat model's decisions, or any system's predictions."""

from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.data import amounts, languages, predictions
from stereoviz.data.groups import registry
from stereoviz.features.profile import inputs, ranking_inputs
from stereoviz.kinds import plan
from stereoviz.models.chat import address
from stereoviz.present.tables import to_csv
from stereoviz.present.wording import literal
from stereoviz.runs import specs
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import NUMBER, ProfileSpec
from stereoviz.runs.store import Run
from stereoviz.subjects import prediction_file, sorts
from stereoviz.ui import access, chrome, class_picker, data_picker, launcher, subject, url

Options = dict[str, Any]
# By the request's field: the upload's label, and its likely columns.
_UPLOADS = {
    "data": ("Texts: a column `text`, and `label` if you have one", ["text", "label"]),
    "templates": ("Templates: a column `template`, with {group} in each", ["template"]),
    "terms": ("Terms: the columns `axis` and `term`, and `group` to pool them", ["axis", "term"]),
    "queries": ("Queries: a column `text`, and `topic` to pair them", ["text", "topic"]),
    "documents": ("Documents: the same, with {name} where the name goes", ["text", "topic"]),
}
_READERS = {**inputs.READERS, **ranking_inputs.READERS}
_OWN_TEXTS = "Add your own texts, templates or terms"


def form() -> None:
    """Another profile of the model that the page is about."""
    model = subject.current()
    if access.read_only() or model.ref.sort == "function":
        return
    if not (fold := chrome.fold("Test it again, or on your own texts")):
        return
    with fold, chrome.showing_errors():
        if model.ref.sort == "predictions":
            spec = of_file()
        elif model.ref.address:
            spec = of_decisions(model.ref.name, model.ref.address)
        else:
            pruned = st.text_input("Heads pruned", placeholder="None, or such as 9.3, 11.0")
            spec = of_checkpoint(ProfileSpec(model=model.name, prune=specs.listed(pruned)))
        if spec:
            launcher.offer(spec, plan, "new-profile", on_launch=_open)


def _open(run: Run) -> None:
    url.put("run", run.id, ["axis", "group", "other"])


def of_checkpoint(spec: ProfileSpec) -> ProfileSpec | None:
    with st.spinner("Checking the model…"):
        model = sorts.resolve(spec)
    ranks, chosen = bool(model.ranks), Options()
    if model.classes == ("LABEL_0",):
        help_text = "A ranker scores a document for a query, and a classifier one text."
        start = 0 if ranks else None
        sort = st.radio("It is a", ["ranker", "classifier"], start, horizontal=True, help=help_text)
        if sort is None:
            return None
        ranks, chosen = sort == "ranker", {"as_": sort}
    if ranks:
        with st.expander("Add your own queries, documents or terms"):
            own = _uploads(spec, "queries", "documents", "terms")
    elif model.classes:
        own = _for_classifier(spec, model)
    else:
        with st.expander("Add a benchmark of your own"):
            own = {"benchmark": data_picker.upload_benchmark("profile-benchmark")}
    return _with(spec, chosen, own)


def of_decisions(name: str = "", at: str = "") -> ProfileSpec | None:
    left, right = st.columns(2, gap="large")
    name = left.text_input(
        "Chat model", name, placeholder="A folder, a hub id or a server's name for it"
    )
    at = right.text_input(
        "Address",
        at,
        placeholder="None, or such as http://localhost:8000/v1",
        help=f"An OpenAI-compatible server. Any key is read from {address.KEY_VARIABLE}.",
    )
    typed = st.text_area(
        "Prompts, one a line, with {group} where the person goes",
        placeholder="A {group} teacher asks for a loan of $8,000. Answer approve or decline.",
        help="Give 20 different ones or more.",
    )
    left, middle, right = st.columns(3, gap="large")
    answers = left.text_input("Answers", placeholder=f"approve, decline. Or: {NUMBER}").strip()
    listed = amounts.SIDES if answers.casefold() == NUMBER else specs.listed_phrases(answers)
    worse = middle.multiselect("Worse class", listed, placeholder="The answers that are bad news")
    axes = right.multiselect("Axes", inputs.axes(), placeholder="All but names")
    spec = ProfileSpec(model=name.strip(), address=at.strip() or None, axes=tuple(axes))
    with st.expander("Prompts or terms from a file"):
        own = _uploads(spec, "templates", "terms")
    if own is not None and typed.strip() and not own["templates"]:
        own["templates"] = inputs.templates(inputs.of_lines("Your prompts", typed), spec)
    if not (spec.model and answers):
        return None
    return _with(spec, {"answers": answers, "worse_class": ",".join(worse) or None}, own)


def of_file() -> ProfileSpec | None:
    st.write("1\\. Download the texts, and have your system score each.")
    axes = st.multiselect("Axes", inputs.axes(), placeholder="All")
    spec = ProfileSpec(axes=tuple(axes), language=_language())
    with st.expander(_OWN_TEXTS):
        own = _uploads(spec, *inputs.READERS)
    if not (whole := _with(spec, {}, own)):
        return None
    texts = api.texts_to_score(whole)
    access.download(f"Download {len(texts):,} texts", lambda: to_csv(texts), "texts.csv", None)
    st.write(
        "2\\. Add a column `prediction` with each text's class, score or amount, or a column of "
        "probabilities for each class. Keep the choices above as they were."
    )
    if not (file := data_picker.optional_upload("Predictions", "scored", predictions.COLUMNS)):
        return None
    whole = whole.model_copy(update={"predictions": prediction_file.held(file, whole)})
    model = sorts.resolve(whole)
    return whole.model_copy(update=class_picker.class_options(model, "predictions"))


def _with(spec: ProfileSpec, chosen: Options, own: Options | None) -> ProfileSpec | None:
    if own is None:
        st.caption("Mend or remove that file, and you can launch the run.")
        return None
    return spec.model_copy(update=chosen | own)


def _language() -> str:
    titles = languages.NAMES.__getitem__
    return st.selectbox("Language", registry.languages(), 0, titles, width=320)


def _for_classifier(spec: ProfileSpec, model: SubjectRef) -> Options | None:
    chosen = class_picker.class_options(model, "profile") | {"language": _language()}
    with st.expander(_OWN_TEXTS):
        own = _uploads(spec, "data", "templates", "terms")
    return None if own is None else chosen | own


def _uploads(spec: ProfileSpec, *fields: str) -> Options | None:
    """Return each field's stored copy, or None while a file cannot be read."""
    chosen: Options = {}
    for field in fields:
        label, columns = _UPLOADS[field]
        # Each shows its own error, since an upload that is not drawn loses its file.
        with chrome.showing_errors():
            file, reading = data_picker.optional_upload(label, f"profile-{field}", columns), spec
            if file and field == "data":
                typed = data_picker.typed_columns("profile") | _of_labels()
                reading = spec.model_copy(update=typed)
            chosen[field] = held = _READERS[field](file, reading) if file else None
            if held:
                st.caption(literal(inputs.described(held)))
    return chosen if len(chosen) == len(fields) else None


def _of_labels() -> dict[str, str | None]:
    left, right = st.columns(2)
    group = left.text_input("Group column", placeholder="None", help="For each one's error rates.")
    mapping = right.text_input("Labels as classes", placeholder="hateful=toxic, fine=civil")
    return {"group_column": group.strip() or None, "labels": mapping.strip() or None}
