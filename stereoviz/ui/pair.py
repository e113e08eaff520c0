"""The Sentence page's view of two alternatives, with a switch on every head."""

from collections.abc import MutableMapping
from typing import TYPE_CHECKING, Any

import streamlit as st

from stereoviz import api
from stereoviz.features.pair import charts, sentence, text
from stereoviz.features.pair.result import Odds, PairResult
from stereoviz.present.heatmap import crosses
from stereoviz.present.wording import count_heads, literal, number
from stereoviz.runs.manifest import ModelRef
from stereoviz.subjects import sorts
from stereoviz.ui import access, chrome, pickers, subject, url

if TYPE_CHECKING:
    from stereoviz.features.pair.compute import Reading

QUESTION = "Which heads decide between two wordings?"
SENTENCE = "pair-text"  # its key in the session
_MAP = "pair-map"
# Runs that read a model's own outputs. The first that it has says whose output heads to borrow.
_READERS = ("attribute", "profile", "prune", "associations")


def view() -> None:
    model, head_source = _choose_model()
    classifies = sorts.classifies(model, head_source)
    example = sentence.CLASSIFIER_EXAMPLE if classifies else sentence.EXAMPLE
    # It stays out of the URL, and so out of the browser's history.
    typed = st.text_input(
        "A sentence with two alternatives in brackets",
        placeholder=example,
        help="Press Enter to read it. The text is not stored.",
        **_kept(st.session_state, SENTENCE),
    ).strip()
    if not typed:
        st.caption("These figures are for the example in the box. Type a sentence of your own.")
    pair = sentence.parse(typed or example)
    if not access.may_load(model, "read the sentence", help="Several hundred MB, once."):
        return
    with st.spinner("Removing each head in turn…"):
        is_new = st.session_state.get(_MAP, (None,))[0] != (model, head_source, pair)
        # The original is read first, so that the fixed model stays in memory.
        before = (
            api.pair_reading(model.original, pair, head_source).odds()
            if is_new and model.fix
            else None
        )
        reading = api.pair_reading(model, pair, head_source)
        if is_new:
            st.session_state[_MAP] = (model, head_source, pair), reading.result(), before
    _, result, before = st.session_state[_MAP]
    if before:
        st.markdown(f"Before the fix: {literal(text.headline(before))}")
    _result(reading, result, "After the fix: " if before else "")


def _kept(memory: MutableMapping[Any, Any], name: str) -> dict[str, Any]:
    """A text box's arguments. Streamlit forgets a widget's own value once it is not drawn."""
    return pickers.steady(name, memory.get(name, ""), lambda new: memory.update({name: new}))


def _choose_model() -> tuple[ModelRef, ModelRef | None]:
    """The model under audit, or one of its fixes."""
    own = subject.current()
    readers = (run for kind in _READERS for run in own.runs if run.kind == kind)
    head_source = next((run.manifest.head_source for run in readers), None)
    if not isinstance(own.ref, ModelRef) or own.ref.ranks:
        st.info(
            f"This does not apply to {literal(own.title)}, which makes no choice of words here."
        )
        raise url.NothingChosen
    models = {own.name: own.ref} | {
        run.id: run.manifest.model.with_fix(run.id)
        for run in own.runs
        if run.kind == "fix" and run.done
    }
    titles = {name: f"With {name}" if ref.fix else ref.name for name, ref in models.items()}
    name = url.one_of("model", list(models), own.name)
    look = {"label_visibility": "collapsed", "width": 260}
    url.pick(chrome.controls().selectbox, "Model", titles, "model", name, ["head", "off"], **look)
    return models[name], head_source


def _result(reading: "Reading", result: PairResult, state: str) -> None:
    names = result.shape.names
    off = [
        name for name in dict.fromkeys(st.query_params.get("off", "").split(",")) if name in names
    ]
    head = names.index(url.one_of("head", names, text.leading(result)["head"].iloc[0]))
    state = state or ("With every head on: " if off else "")
    st.markdown(f"{state}**{literal(text.headline(result.odds))}** {text.heads(result)}")
    if warning := text.length_warning(result.odds):
        st.warning(warning)
    left, right = st.columns([6, 5], gap="large")
    with left:
        figure, mask = charts.head_map(result, head), result.shape.mask(result.shape.indices(off))
        marks = crosses(figure, result.shape, mask)
        chrome.plot(figure, "pair", lambda at: url.put("head", names[at]), marks)
        st.caption(f"{literal(text.legend(result.odds))} Click a head to see its attention.")
        chrome.download(result.table(), None, "pair")
    with right:
        _probabilities(result.odds, reading.odds(off) if off else result.odds, len(off))
        st.multiselect(
            "Heads switched off (✕)",
            names,
            placeholder="none",
            select_all=False,
            **url.bound("off", off),
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.selectbox("Head (layer.head)", names, **url.bound("head", names[head]))
            st.button(
                f"Switch {names[head]} {'on' if names[head] in off else 'off'}",
                on_click=url.put,
                args=("off", sorted(set(off) ^ {names[head]})),
                type="primary",
            )
        st.caption("Its attention: each row's token looks at the darker tokens.")
        maps = reading.attention(head, off)
        for place, found in enumerate(maps):
            if len(maps) > 1:
                st.caption(literal(f"With “{result.odds.pair.options[place]}”"))
            chrome.plot(charts.attention(found), f"pair-attention-{place}")


def _probabilities(full: Odds, now: Odds, off: int) -> None:
    state = f"with {count_heads(off)} off" if off else "in the full model"
    st.caption(literal(f"{text.scale(now)}, {state}"))
    labels = [*map(literal, now.pair.options), f"margin in {text.unit(now)}"]
    sides = ([*map(text.chance, odds.shown), number(odds.margin, "+.2f")] for odds in (full, now))
    for column, label, before, value in zip(st.columns(3), labels, *sides, strict=True):
        column.metric(label, value, f"was {before}" if off else None, "off", delta_arrow="off")
