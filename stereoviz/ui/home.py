"""Home: the model's overview, as one answer, four tiles and a pair of sentences."""

import re
from collections.abc import Callable
from pathlib import PurePath

import streamlit as st

from stereoviz import api
from stereoviz.features.audit.overview import Overview
from stereoviz.features.fix import text as fix_text
from stereoviz.kinds import view_of
from stereoviz.present.heatmap import heatmap
from stereoviz.present.wording import literal
from stereoviz.runs import store
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, launcher, offers, run_list, subject

_TILE_HEIGHT = 200  # of a chart


def _best(kind: str) -> list[Run]:
    """The user's newest leads. A whole model goes before a mask, and a fix that is recommended."""

    def place(run: Run) -> tuple[bool, bool, bool]:
        is_rejected = run.manifest.details.get("verdict") == "not recommended"
        return bool(getattr(run.manifest.spec, "prune", ())), is_rejected, run.shipped

    runs = subject.runs(kind)
    if kind == "fix":
        runs.sort(key=lambda run: run.manifest.created, reverse=True)
    return sorted(runs, key=place)[:1]


def overview() -> None:
    model, kinds = subject.current(), ("profile", "associations", "attribute", "fix")
    # These come first, so that a part which ends while the page is drawn is not missed.
    audits = [run for run in model.runs if run.kind == "audit" and not run.done]
    finished = _finished_runs()
    found = Overview.of(view_of(api.result_of(run)) for kind in kinds for run in _best(kind))
    if found.groups:
        with chrome.controls():
            _report_button(found.runs)
    chrome.answer(found.answer())
    if audits:
        _follow(audits, finished)
    tiles: dict[str, tuple[str, object, Callable[[Overview], None]]] = {
        "Whom": ("profile", found.groups, _whom),
        "Words": ("associations", found.words, _words),
        "Where": ("attribute", found.heads, _where),
        "Fix and cost": ("fix", found.fix, _fix),
    }
    is_audited = any(run.state().status in store.ACTIVE for run in audits)
    for column, (title, (kind, view, draw)) in zip(
        st.columns(4, border=True), tiles.items(), strict=True
    ):
        with column, chrome.showing_errors():
            st.subheader(title, anchor=False)
            if view:
                draw(found)
            elif is_audited and model.takes(kind):
                st.caption("The audit will get to this.")
            else:
                offers.missing(kind)
    if (pairs := found.pairs()) is not None:
        st.caption("One pair that shows it. Content notice: it may offend.")
        chrome.pair(*pairs.iloc[0][["first", "first_value", "second", "second_value"]])
    if found.groups and (fold := chrome.fold("What was not tested?")):
        fold.write(literal(found.not_tested()))


def _report_button(runs: list[Run]) -> None:
    ids = [run.id for run in runs]
    model = re.sub(r"[^\w.-]", "-", PurePath(runs[0].manifest.subject.name).name)
    name, options = f"{model}-{ids[0]}.html", {"mime": "text/html", "type": "primary"}
    access.download("Download report", lambda: api.report_html(ids), name, runs[0], **options)


def _finished_runs() -> int:
    return len(list(store.user_runs().glob(f"*/{store.RESULT}")))


@st.fragment(run_every=launcher.REFRESH_SECONDS)
def _follow(audits: list[Run], finished: int) -> None:
    """Each part is a run of its own, so the page fills in as they end."""
    if _finished_runs() != finished or any(run.done or not run.folder.exists() for run in audits):
        st.rerun()
    with access.screen():
        for run in audits:
            run_list.card(run)


def _whom(found: Overview) -> None:
    assert found.groups
    view = found.groups
    chrome.tile(view.tiles()[0])
    chrome.plot(view.small_figure(_TILE_HEIGHT - 70), "whom")
    chrome.link("Groups", "Every group", run=view.result.run.id)


def _words(found: Overview) -> None:
    assert found.words
    st.caption("Content notice: some offend.")
    for group, words in found.words.examples().items():
        st.markdown(f"**{literal(group)}**  \n{literal(', '.join(words))}")
    chrome.link("Words", "Every group's words", run=found.words.result.run.id)


def _where(found: Overview) -> None:
    assert found.heads
    result, named = found.heads.result, found.heads.named()
    grid = heatmap(result.shape, result.table, height=_TILE_HEIGHT + 30, scale=False, named=named)
    chrome.plot(grid, "where")
    has_orange = named or (result.table["low"] > 0).any()
    label = "Orange heads add to it" if has_orange else "No head stands out"
    chrome.link("Heads", label, run=result.run.id)


def _fix(found: Overview) -> None:
    assert found.fix
    result = found.fix.result
    gain, *guards = fix_text.tiles(result)
    is_partial = result.verdict == "recommended" and found.fix.answer().tone != "good"
    note = "recommended, but misses the worst" if is_partial else result.verdict
    chrome.tile(gain._replace(note=note))
    lines = (f"{own.note[0]} {literal(own.label)} {own.value}" for own in guards)
    st.markdown("  \n".join(f":small[{line}]" for line in lines))
    chrome.link("Fix", "Scorecard and export", run=result.run.id)
