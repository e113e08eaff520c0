"""The forms that train a detector: on the Runs page, with an edited word list, and with BETO."""

from typing import Any

import streamlit as st

from stereoviz.data import corpora
from stereoviz.features.detectors import detect_text, requests
from stereoviz.features.detectors.catalogue import Catalogue, spec_of
from stereoviz.features.detectors.detectors import masking_detector
from stereoviz.features.detectors.kind import retraining_seconds
from stereoviz.features.detectors.presets import (
    BETO,
    DEFAULT_PRESET,
    MULTILINGUAL_BERT,
    RECIPES,
    default_model,
)
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.detectors.titles import METHODS
from stereoviz.jobs import background
from stereoviz.kinds import plan
from stereoviz.present.wording import counted, duration, literal
from stereoviz.runs import specs, store
from stereoviz.runs.specs import DetectSpec, Method, Preset
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, data_picker, launcher, pickers, run_list, url

_PRESET_HELP = (
    "A frozen encoder is quickest, but its attention knows nothing of the task. LoRA trains small "
    "adapters. Full fine-tuning is the paper's, and stores a whole model."
)


def form(upload_first: bool = False) -> DetectSpec | None:
    method = _method(st.columns(2)[0], specs.METHODS, "relfreq")
    if (data := data_picker.choose_data("immigrants", upload_first)) is None:
        return None
    described, options = corpora.describe(data), dict[str, Any]()
    spec = DetectSpec(data=data, method=method)
    if spec.has_transformer:
        model_column, preset_column = st.columns(2)
        options["model"] = model_column.text_input(
            "Model (hub id or folder)",
            default_model(described.language),
            help=f"An encoder such as BERT. For example: {MULTILINGUAL_BERT}",
        ).strip()
        with preset_column:
            options["preset"] = _preset()
    else:
        options = _word_list(spec)
    with st.expander("Options"):
        first, second = st.columns(2, vertical_alignment="bottom")
        folds = first.number_input(
            "Folds (1 tests on a held-out fifth)",
            1,
            specs.MAX_FOLDS,
            1 if spec.has_transformer else specs.DEFAULT_FOLDS,
        )
        by_speech = described.has_speeches and second.checkbox("Keep each speech within one fold")
    return DetectSpec(data=data, method=method, folds=folds, by_speech=by_speech, **options)


def own_offer() -> None:
    """Once it is launched, the page turns to the user's texts."""
    if access.read_only():
        return
    box = st.expander("Train a detector on your own file", key="own-detector", on_change="rerun")
    if not box.open:
        return

    def turn_to(run: Run) -> None:
        url.put("data", spec_of(run).data, ["run", "masking", "example"])

    with box, chrome.showing_errors():
        if spec := form(upload_first=True):
            launcher.offer(spec, plan, "own-detector-run", turn_to)


def _method(where: Any, methods: tuple[Method, ...], default: Method) -> Method:
    return where.selectbox(
        "Method",
        methods,
        methods.index(default),
        METHODS.__getitem__,
        help="AbsFreq keeps the most frequent words, and RelFreq those that differ most between "
        "the classes. Every other word becomes asterisks.",
    )


def _preset() -> Preset:
    titles = {preset: RECIPES[preset].title for preset in specs.PRESETS}
    return pickers.select(st.selectbox, "Training", titles, DEFAULT_PRESET, help=_PRESET_HELP)


def _word_list(start: DetectSpec) -> dict[str, Any]:
    first, second, third = st.columns([1, 2, 2])
    k = first.number_input(
        "Words to keep (k)",
        0,
        specs.MAX_KEPT_WORDS,
        start.kept_words,
        100,
        disabled=not start.uses_k,
    )
    keep = second.text_input("Also keep", ", ".join(start.keep), placeholder="word, word")
    drop = third.text_input("Also mask", ", ".join(start.drop), placeholder="word, word")
    return {
        "k": k if start.uses_k else None,
        "keep": specs.listed(keep),
        "drop": specs.listed(drop),
    }


def word_list_editor(run: Run) -> None:
    current, mask = spec_of(run), masking_detector(run.id).linear.mask
    which = "masks" if mask.inverted else "keeps"
    with st.expander(f"The {counted(len(mask.listed), 'word')} that this detector {which}"):
        st.text(" ".join(sorted(mask.listed)))
    st.write("Another list needs another detector. It is trained and tested like this one.")
    method = _method(st, specs.MASKING_METHODS, current.masking_method)
    edits = _word_list(current.model_copy(update={"method": method}))
    shared = current.model_dump(include={"data", "folds", "by_speech"})
    spec = requests.tidied(DetectSpec(method=method, **shared, **edits))
    runs = [other for other in store.scan()[0] if other.manifest.spec == spec]
    if spec.masking_settings == current.masking_settings:
        st.caption("This is the list in use. Change it to train another detector.")
    elif not runs:
        launcher.offer(spec, plan, "word-list")
    elif not runs[0].done:
        run_list.follow(runs)
    else:
        st.success(literal(detect_text.headline(DetectResult.read(runs[0]))))
        if st.button("Use this detector", type="primary"):
            url.put("masking", runs[0].id)
            st.rerun()


def beto_offer(catalogue: Catalogue, data: str) -> None:
    """Offered while another model stands in for BETO, which then takes over as the default."""
    if access.read_only():
        return
    detectors = store.scan("detect")[0]
    if training := [run for run in detectors if not run.done and spec_of(run).model == BETO]:
        run_list.follow(training)
        return
    sources = catalogue.attention_sources(data)
    if corpora.describe(data).language != "es" or not sources:
        return
    stand_in = sources[0]
    if stand_in.kind != "detect" or stand_in.manifest.model.name == BETO:
        return
    tasks = [stand_in, *filter(None, [catalogue.follow_up(stand_in, with_model=True)])]
    box = st.expander("Train with BETO", key="beto", on_change="rerun")
    if not box.open:
        return
    with box, chrome.showing_errors():
        st.write(
            f"The paper uses BETO, a Spanish BERT; {literal(stand_in.manifest.model.name)} stands "
            "in for it here. Once trained, BETO becomes this page's default."
        )
        preset = _preset()
        seconds = sum(retraining_seconds(run.manifest, preset) for run in tasks)
        both = " for both tasks" if len(tasks) > 1 else ""
        st.info(
            f"About {duration(seconds)} on this CPU{both}, after the model and the data are "
            "downloaded. It runs in the background, so you can close this tab."
        )
        if st.button("Launch training", type="primary"):
            with st.spinner("Launching…"):
                for run in tasks:
                    spec = DetectSpec(data=spec_of(run).data, method="ensemble", preset=preset)
                    background.launch(plan(spec))
            st.rerun()
