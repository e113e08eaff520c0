"""The Sentence page's view of one text: the masked text beside the attention highlight."""

from dataclasses import replace
from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora, languages
from stereoviz.data.examples import EXAMPLES
from stereoviz.features.detectors import behaviour, cue_text, highlights, verdicts
from stereoviz.features.detectors.behaviour import BehaviourView
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.detectors.explanation import Explanation, Finding, data_for, general_for
from stereoviz.features.detectors.result import DetectResult, Member
from stereoviz.features.detectors.titles import attention_title, masking_title
from stereoviz.features.detectors.verdicts import AttentionCues, MaskingCues
from stereoviz.features.probe import probe_text
from stereoviz.present.wording import literal, number
from stereoviz.runs import store
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, new_detector, pickers, run_list, sentence_checks, url

QUESTION = "What in this sentence is the cue?"
_VIEWS = {"text": "One text", "corpus": "The whole corpus", "pair": "A model's choice of words"}
_OF_DATA = ("run", "masking", "example", "word")  # parameters that suit one data set only
_PASTED = "sentence-pasted"


def view() -> str:
    return url.one_of("view", list(_VIEWS), "text")


def choose_view() -> str:
    options = {"required": True, "label_visibility": "collapsed"}
    pickers.draw(
        st.segmented_control, "Look at", _VIEWS, "sentence-view", view(), _switch, **options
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
    data_column, _ = st.columns(2, gap="large")
    label_text = "Detectors trained on"
    url.pick(
        data_column.selectbox, label_text, titles, "data", data, _OF_DATA, placeholder="Pick one"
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
    text_column.button("Find the cues", type="primary")
    url.pick(
        example_column.selectbox,
        "Or pick an example",
        {name: title for name, (title, _) in examples.items()},
        "example",
        example,
        placeholder="Your own text",
    )
    example_column.caption("The examples are model-written, and some state a stereotype.")
    return str(shown)


def text_view(catalogue: Catalogue, data: str) -> None:
    text = verdicts.checked(_ask_text(data))
    data = data or data_for(text, catalogue)
    warning, headline = st.empty(), st.empty()
    left, right = st.columns(2, gap="large")
    with right:
        st.subheader("Attention", anchor=False)
        source = None
        if sources := catalogue.attention_sources(data):
            source = url.choose_run(sources, ["masking"], "Model", title=attention_title)
    with left:
        st.subheader("Masked text", anchor=False)
        maskings = catalogue.maskings(data, source)
        masking_run = url.choose_run(maskings, [], "Word list", "masking", masking_title)
    left_slots, right_slots = _Slots(left), _Slots(right)

    # Each part is drawn as soon as it is known: masking, then attention, then victims or threat.
    masking = verdicts.masking_cues(masking_run.id, text)
    explanation = Explanation.of(masking, None, catalogue)
    general_run = general_for(masking, source, catalogue)
    left_slots.judges = right_slots.judges = general_run is None
    left_slots.fill(explanation.findings["masking"], highlights.masked(masking, []))
    with right_slots.highlight:
        attention = _attention(source, masking)
    if attention:
        shared = verdicts.agreed(masking, attention)
        right_slots.fill(Finding(attention.verdict), highlights.attended(attention, shared))
        left_slots.highlight.html(highlights.masked(masking, shared))
        underlined = " They are underlined." if shared else ""
        st.markdown(literal(cue_text.agreement(masking, attention)) + underlined)
        with headline, st.spinner("Finishing the verdict…"):
            explanation = Explanation.of(masking, attention, catalogue)
        right_slots.judge(explanation.findings["attention"])
        right_slots.note(_attention_notes(attention, explanation.findings["attention"]))
    left_slots.note(_masking_notes(masking, explanation.findings["masking"]))
    with headline.container(gap="xsmall"):
        if general_run:
            explanation = replace(explanation, general=_attention(general_run, masking, "verdict"))
        _headline(explanation, source)
        if attention and (note := cue_text.windows(attention)):
            st.warning(f"{note} A dashed bar marks where a window starts.")
    if note := cue_text.language_warning(explanation):
        warning.warning(note)
    with right:
        new_detector.beto_offer(catalogue, data)
    st.info(f"{cue_text.NOT_A_CAUSE} {literal(cue_text.scope(masking_run))}")
    sentence_checks.tabs(masking, attention)
    chrome.provenance(source or masking_run)


def _data_of_named_runs() -> list[str]:
    """A run that is picked keeps its data set, whatever the next text's language."""
    runs = filter(None, (store.find(st.query_params.get(name, "")) for name in ("run", "masking")))
    return [run.manifest.spec.data_name for run in runs]


def _headline(explanation: Explanation, source: Run | None) -> None:
    judged, attention = explanation.judgement, explanation.attention
    say = st.info if judged.doubt else st.warning if judged.leaning.positive else st.success
    say(f"**{literal(cue_text.headline(explanation))}**")
    notes = [cue_text.general_note(explanation)]
    if judged.by == "ensemble" and attention:
        notes.append(_record(attention.run, "ensemble", explanation.findings["ensemble"]))
    if judged.by == "transformer" and attention:
        notes.append(_record(attention.run, "transformer", explanation.findings["attention"]))
    if source and not attention:
        notes.append("Without the model the verdict is far less reliable.")
    tested = behaviour.of_detector(attention.run) if attention else None
    if tested:
        notes.append(BehaviourView(tested).findings()[0].text)
    st.caption(literal(" ".join(filter(None, notes))))
    if tested:
        with st.expander("Its record on everyday sentences, by kind and by group"):
            chrome.blocks(BehaviourView(tested))


class _Slots:
    judges = True  # false where another detector gives the verdict

    def __init__(self, column: Any) -> None:
        self.verdict, self.highlight, self.notes = column.empty(), column.empty(), column.empty()

    def fill(self, finding: Finding, html: str) -> None:
        self.judge(finding)
        self.highlight.html(html)

    def note(self, text: str) -> None:
        """Show a note under the verdict."""
        if self.judges:
            self.notes.caption(literal(text))

    def judge(self, finding: Finding) -> None:
        if self.judges:
            self.verdict.markdown(f"**{literal(cue_text.finding(finding))}**")


def _attention(
    source: Run | None, masking: MaskingCues, what: str = "attention"
) -> AttentionCues | None:
    """Return the attention cues, or draw what stands in their way and return None."""
    if source is None:
        chrome.link("Runs", "No model has been trained on these texts. Train one", new="detect")
        return None
    model = source.manifest.model
    if not access.may_load(model, f"show its {what}", help="Several hundred MB, once."):
        return None
    with chrome.showing_errors(), st.spinner(f"Loading {literal(model.name)}…"):
        return verdicts.attention_cues(source.id, masking.text)
    return None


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
    return f"{cue_text.attention_source(cues.run)}. Darker words receive more. {record}"
