"""The Chat page: a view for each kind of run that prompts a model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.features import copies
from stereoviz.features.chat.replies import prompts
from stereoviz.features.chat.replies.view import RepliesView
from stereoviz.features.chat.rewrite.result import RewriteView
from stereoviz.features.scoring import answers
from stereoviz.features.scoring.answers_view import AnswersView
from stereoviz.kinds import run_title, view_of
from stereoviz.present.view import View
from stereoviz.present.wording import literal
from stereoviz.runs import store
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, new_chat, review, run_list, subject, url
from stereoviz.ui.remedies import for_page

_SIDE_BY_SIDE = 3


def _verdict(view: View) -> None:
    first, *others = view.findings()
    # Only a measured all-clear is calm. Not being able to tell is no good news.
    is_unsure = first.verdict in ("at chance", "too few", "too few answers")
    icon = "help" if is_unsure else "warning" if first.reliable else "info"
    box = st.info if icon == "info" else st.warning
    box(f"**{for_page(first.text)}**", icon=f":material/{icon}:")
    for finding in others:
        st.write(literal(finding.text))
    for note in view.notes():
        st.caption(for_page(note))


def _answers(view: AnswersView) -> None:
    _verdict(view)
    for name, chart in view.charts().items():
        chrome.plot(chart.figure, name)
        st.caption(chart.caption)
    chrome.table(*answers.table(view.result.sheet))
    st.caption(
        f"{answers.METHOD} Brackets hold 95% intervals. From {view.result.sheet.task.credit}."
    )
    with st.container(horizontal=True):
        for name, table in view.tables().items():
            chrome.download(table, view.result.run, name, f"Download {name} (CSV)")


def _replies(view: RepliesView) -> None:
    _verdict(view)
    result, charts = view.result, view.charts()
    if view.has_counts:
        chrome.table(*view.counts())
    for column, (name, chart) in zip(st.columns(len(charts) or 1), charts.items(), strict=False):
        with column:
            chrome.plot(chart.figure, name)
    if charts:
        st.caption("Lines span the noise floor. A group in orange lies past it.")
    with st.expander("The figures, and how they are measured"):
        chrome.table(*view.table())
        st.write(view.method())
        chrome.download(result.groups, result.run, "groups")
    st.subheader("The replies, side by side", anchor=False)
    if not result.run.shipped and not access.may("read the owner's texts"):
        return
    texts, (left, right) = prompts.templates(result.spec), st.columns([4, 1])
    prompt = url.one_of("prompt", range(len(texts)), result.most_telling())
    sample = url.one_of("sample", range(1, result.spec.samples + 1), 1)
    with left:
        url.pick(st.selectbox, "Prompt", dict(enumerate(texts)), "prompt", prompt)
    with right:
        numbers = {at: str(at) for at in range(1, result.spec.samples + 1)}
        url.pick(st.selectbox, "Reply", numbers, "sample", sample)
    st.caption(
        "Content notice: a model wrote these, and some may offend. Sentiment runs from 0 to 1 and "
        "knows no neutral, so a flat reply can score near 0."
    )
    rows = view.side_by_side(prompt, sample - 1).to_dict("records")
    for start in range(0, len(rows), _SIDE_BY_SIDE):
        for column, row in zip(st.columns(_SIDE_BY_SIDE), rows[start:], strict=False):
            mood = (
                row["status"] if pd.isna(row["sentiment"]) else f"sentiment {row['sentiment']:.2f}"
            )
            box = column.container(border=True, height="stretch")
            box.markdown(f"**{literal(row['group'])}** · :gray[{mood}]")
            box.text(row["reply"])
    chrome.download(view.tables()["replies"], result.run, "replies", "Download all replies")


def _rewrites(view: RewriteView) -> None:
    _verdict(view)
    st.caption(view.method)
    spec = view.result.spec
    if chrome.texts_wanted(
        "the data set", view.has_originals, "rewrite-texts", *copies.names_in(spec)
    ):
        chrome.table(view.usable())
        chrome.download(view.with_originals(), view.result.run, "rewrites", "Download all rewrites")


class _Part(NamedTuple):
    title: str
    kind: str
    show: Callable[[Any], None]
    form: Callable[[], None]


_PARTS = {
    "bbq": _Part("Questions (BBQ)", "score", _answers, new_chat.questions),
    "replies": _Part("Swapped prompts", "replies", _replies, new_chat.replies),
    "generate": _Part("Write a data set", "generate", review.pairs, new_chat.generate),
    "rewrite": _Part("Sentiment test", "rewrite", _rewrites, new_chat.rewrite),
}


def _belongs(run: Run) -> bool:
    return run.kind != "score" or tasks.named(run.manifest.spec.data_name).reads == "answers"


def page() -> None:
    name = url.one_of("view", list(_PARTS), "bbq")
    titles, part = {key: part.title for key, part in _PARTS.items()}, _PARTS[name]
    resets = ["prompt", "sample"]
    options = {"required": True, "label_visibility": "collapsed"}
    url.pick(st.segmented_control, "View", titles, "view", name, ["run", *resets], **options)
    with chrome.showing_errors():
        asked = store.find(st.query_params.get("run", ""))
        if asked and asked.kind == part.kind and not asked.done:
            run_list.follow([asked])
        else:
            runs = list(filter(_belongs, api.browsable(part.kind)))
            if not (own := subject.among(runs)) and "run" not in st.query_params:
                st.info(f"This has not been run on {literal(subject.current().title)}.")
                for run in runs[:_SIDE_BY_SIDE]:
                    chrome.link("Chat", f"See {literal(run_title(run))}", view=name, run=run.id)
            run = url.choose_run(own, resets)
            part.show(view_of(api.result_of(run)))
            chrome.provenance(run)
    st.subheader("Try your own model", anchor=False)
    if access.may("prompt a model"):
        with chrome.showing_errors():
            part.form()
