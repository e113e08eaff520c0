"""The Sentence page's view of one text: its verdict's cues, and under them the paper's views."""

from dataclasses import replace

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora, languages
from stereoviz.data.examples import EXAMPLES
from stereoviz.features.detectors import cue_text, documents, highlights, verdicts
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.detectors.explanation import Finding, attention_findings, masking_finding
from stereoviz.features.detectors.panel import Panel, data_for
from stereoviz.features.detectors.result import DetectResult, Member
from stereoviz.features.detectors.titles import attention_title, masking_title
from stereoviz.features.detectors.verdicts import AttentionCues, MaskingCues
from stereoviz.features.probe import probe_text
from stereoviz.present.wording import literal, number
from stereoviz.runs import store
from stereoviz.runs.store import Run
from stereoviz.ui import (
    access,
    chrome,
    new_detector,
    pickers,
    run_list,
    sentence_checks,
    sentence_verdict,
    url,
)

QUESTION = "Which words make it a stereotype?"
_VIEWS = {"text": "One text", "corpus": "The corpus", "pair": "The model's choice of words"}
_OF_DATA = ("run", "masking", "example", "word")  # parameters that suit one data set only
_PASTED = "sentence-pasted"


def view() -> str:
    return url.one_of("view", list(_VIEWS), "text")


def choose_view() -> str:
    options = {"required": True, "label_visibility": "collapsed"}
    pickers.draw(
        chrome.controls().segmented_control,
        "Look at",
        _VIEWS,
        "sentence-view",
        view(),
        _switch,
        **options,
    )
    return view()


def _switch(new: str) -> None:
    """Each view keeps its own detectors, so a corpus that was browsed never judges a text."""
    left = url.unlisted()
    left[view()] = {name: st.query_params.get(name, "") for name in ("data", *_OF_DATA)}
    opening = {"data": left.get("text", {}).get("data", "")} if new == "corpus" else {}
    url.put("view", new, ["data", *_OF_DATA])
    for name, value in left.get(new, opening).items():
        url.put(name, value)


def choose_data(catalogue: Catalogue, by_language: bool = False) -> str:
    """With `by_language` it may be empty, which leaves the choice to the text."""

    def label(name: str) -> str:
        described = corpora.describe(name)
        return f"{languages.NAMES[described.language]} · {described.title}"

    titles = {"": "Go by the text's language"} if by_language else {}
    titles |= {name: label(name) for name in catalogue.data_sets()}
    of_run = next((name for name in _data_of_named_runs() if name in titles), "")
    asked = st.query_params.get("data") or of_run or next(iter(titles))
    data = asked if asked in titles else None
    look = {"placeholder": "Pick one", "label_visibility": "collapsed", "width": 260}
    url.pick(
        chrome.controls().selectbox, "Detectors trained on", titles, "data", data, _OF_DATA, **look
    )
    if data is not None:
        return data
    if training := [r for r in store.scan("detect")[0] if r.manifest.spec.data_name == asked]:
        run_list.follow(training)
    else:
        st.warning(
            f"The detectors of {literal(asked)} are gone: they were deleted, or the link is from "
            "another machine."
        )
    raise url.NothingChosen


def _ask_text(data: str) -> str:
    """A pasted text stays out of the URL, and so out of the browser's history."""
    examples, pasted = EXAMPLES["es"] | EXAMPLES["en"], st.session_state.get(_PASTED)
    if data:
        examples = EXAMPLES.get(corpora.describe(data).language, EXAMPLES["en"])
    example = url.one_of(
        "example", list(examples), None if pasted is not None else next(iter(examples))
    )
    shown = examples[example][1] if example else pasted
    if st.session_state.get("sentence-shown") != shown or "sentence-text" not in st.session_state:
        st.session_state.update({"sentence-text": shown, "sentence-shown": shown})

    def submitted() -> None:
        st.session_state[_PASTED] = st.session_state["sentence-text"]
        url.put("example", "")

    text_column, example_column = st.columns([3, 1], gap="medium")
    # Not in a form, which would keep a typed text from the server until its button is pressed.
    text_column.text_area("Paste a text", key="sentence-text", height=100, on_change=submitted)
    url.pick(
        example_column.selectbox,
        "Or pick an example",
        {name: title for name, (title, _) in examples.items()},
        "example",
        example,
        placeholder="Your own text",
        help="The examples are model-written, and some state a stereotype.",
    )
    example_column.button("Find the cues", type="primary")
    return str(shown)


def text_view(catalogue: Catalogue, data: str) -> None:
    text = verdicts.checked(_ask_text(data))
    data = data or data_for(text, catalogue)
    top = st.container(gap="small")
    caveat = st.empty()
    left, right = st.columns(2, gap="large")
    left.subheader("Masked text", anchor=False)
    right.subheader("Attention", anchor=False)
    source = None
    if sources := catalogue.attention_sources(data):
        with right:
            source = url.choose_run(sources, ["masking"], "Model", title=attention_title)
    with left:
        maskings = catalogue.maskings(data, source)
        masking_run = url.choose_run(maskings, [], "Word list", "masking", masking_title)
    panel = Panel.of(masking_run, source, catalogue, is_chosen=bool(st.query_params.get("run")))
    with right:
        may_attend = _may_load(source, "show its attention")
    with top:
        panel = replace(
            panel,
            attention=source if may_attend else None,
            general=panel.general and _loadable(panel.general),
        )
        with st.spinner("Judging…"):
            [document] = documents.read([text], panel)
        sentence_verdict.show(document)
    if note := cue_text.outside_speeches(document):
        caveat.caption(note)

    masking, attention = verdicts.masking_cues(masking_run.id, text), None
    if panel.attention:
        model = literal(panel.attention.manifest.model.name)
        with right, chrome.showing_errors(), st.spinner(f"Loading {model}…"):
            attention = verdicts.attention_cues(panel.attention.id, text)
    shared = verdicts.agreed(masking, attention) if attention else []
    with left:
        found = masking_finding(masking, panel)
        _side(found, highlights.masked(masking, shared), _masking_notes(masking, found))
    with right:
        if attention:
            found = attention_findings(attention, panel)["attention"]
            _side(found, highlights.attended(attention, shared), _attention_notes(attention, found))
            if windows := cue_text.windows(attention):
                st.caption(windows)
        elif source is None:
            label = "No model has been trained on these texts. Train one"
            chrome.link("Runs", label, new="detect")
        new_detector.beto_offer(catalogue, data)
    if attention:
        agreement = literal(cue_text.agreement(masking, attention))
        st.caption(
            agreement, help=f"{'They are underlined. ' * bool(shared)}{cue_text.NOT_A_CAUSE}"
        )
    sentence_verdict.record(document)
    with st.expander("Checks: deleting words, links between them, SHAP, and the word list"):
        sentence_checks.tabs(masking, attention)
    chrome.provenance(panel.run_of(document.judgement.by))


def _data_of_named_runs() -> list[str]:
    """A run that is picked keeps its data set, whatever the next text's language."""
    runs = filter(None, (store.find(st.query_params.get(name, "")) for name in ("run", "masking")))
    return [run.manifest.spec.data_name for run in runs]


def _may_load(run: Run | None, purpose: str) -> bool:
    hint = "Several hundred MB, once."
    return run is not None and access.may_load(run.manifest.model, purpose, help=hint)


def _loadable(general: Run) -> Run | None:
    return general if _may_load(general, "get a reliable verdict") else None


def _side(finding: Finding, html: str, notes: str) -> None:
    st.markdown(f"**{literal(cue_text.finding(finding))}**", help=literal(notes))
    st.html(html)


def _record(run: Run, member: Member, finding: Finding) -> str:
    record = cue_text.track_record(DetectResult.read(run), member, finding.verdict)
    if finding.further_run is None:
        return record
    return f"{record} {cue_text.kind_record(DetectResult.read(finding.further_run), member)}"


def _masking_notes(cues: MaskingCues, finding: Finding) -> str:
    other, positive = cues.verdict.classes
    return (
        f"Orange words push towards “{positive}” and blue ones towards “{other}”: "
        f"{number(cues.weights.sum(), '+.1f')} log-odds in all. The lengths of masked words, the "
        f"punctuation and a constant add {number(cues.rest, '+.1f')}. "
        f"{_record(cues.run, 'masking', finding)}"
    )


def _attention_notes(cues: AttentionCues, finding: Finding) -> str:
    if cues.run.kind == "probe":
        quality = probe_text.probe_quality(api.probe_result(cues.run))
        record = f"{quality} Its probability is not calibrated."
    else:
        record = _record(cues.run, "transformer", finding)
    source = cue_text.attention_source(cues.run)
    return f"{source}. Darker words receive more. {record}"
