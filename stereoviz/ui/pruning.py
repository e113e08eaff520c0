"""The Pruning page's slider, curves and heatmap, for removed heads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stereoviz import api
from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.pruning import price_text, pruning_text
from stereoviz.features.pruning.curve import PruningView
from stereoviz.features.pruning.live import LiveScore, Progress
from stereoviz.features.pruning.view import PruneView
from stereoviz.features.scoring.view import ties
from stereoviz.kinds import run_title
from stereoviz.models import checkpoints
from stereoviz.present.heatmap import crosses, heatmap
from stereoviz.present.view import Answer
from stereoviz.present.wording import count_heads, literal
from stereoviz.runs.store import Run
from stereoviz.stats.intervals import Scores
from stereoviz.ui import access, chrome, curve_parts, curve_picker, fix, mask_checks, pickers, url
from stereoviz.ui.remedies import for_page

_LIVE = "live-score"
_POLL_SECONDS = 0.5
# Scoring waits until the estimate is on the page, and until a dragged slider has come to rest.
_SETTLE_SECONDS = 0.5


@dataclass(frozen=True)
class Choice:
    """The user's mask: the first k heads of the order, with some toggled by hand."""

    mask: np.ndarray
    heads: tuple[str, ...]
    toggled: list[str]
    best_k: int
    recommended_k: int
    drop: float

    @property
    def is_best(self) -> bool:
        return 0 < len(self.heads) == self.best_k and not self.toggled

    @property
    def is_recommended(self) -> bool:
        return 0 < len(self.heads) == self.recommended_k and not self.toggled


def _first_k(best_k: int, recommended_k: int) -> int:
    """With nothing to recommend, the page shows what the best figure would cost."""
    return recommended_k or best_k


def _mask_in_url(view: PruningView, first_k: int) -> tuple[int, list[str]]:
    """How many heads of the order it takes, and which heads are toggled."""
    ranked = view.shape.names[: view.shape.size]
    named = dict.fromkeys(st.query_params.get("toggle", "").split(","))
    k = url.one_of("k", range(view.shape.size + 1), first_k)
    return k, [name for name in named if name in ranked]


def show(view: PruningView, runs: Sequence[Run]) -> None:
    result, box = view.result, st.container()
    drop = url.read("drop", result.spec.max_lms_drop, float)
    drop = drop if 0 <= drop <= 100 else result.spec.max_lms_drop
    choice = _choose_mask(view, drop, runs)
    comparison = _outcome(view, choice, box)
    for note in PruneView(result).notes():
        st.warning(literal(note))
    if fold := chrome.fold("The change in full, and how to read the curves"):
        for paragraph in filter(None, _in_words(view, choice, comparison)):
            fold.write(paragraph)
    if choice.is_best or choice.is_recommended:
        fix.mask_verdict(result.run.manifest.model, choice.heads, "scorecard")
    curve_picker.offer_trim(result.run, runs)
    with st.container(border=True, key="checks"):
        mask_checks.tabs(view, choice.heads, comparison, choice.drop)


def _in_words(view: PruningView, choice: Choice, comparison: Comparison | None) -> Iterator[str]:
    result, k = view.result, len(choice.heads)
    if comparison:
        yield pruning_text.change(comparison, k)
        yield "" if choice.toggled else pruning_text.own_gap(result, k)
        yield pruning_text.against_random(view, comparison, k)
        yield pruning_text.cost(result, view.cost(choice.mask) if k else None)
        yield pruning_text.unconfirmed(result, choice.drop) if choice.is_best else ""
    yield pruning_text.recommendation(result, choice.drop)
    dotted = f"the select half's {pruning_text.best_label(result)}" if choice.best_k else ""
    marks = dotted, result.safe_stretch(choice.drop)
    yield pruning_text.chart_key(view.control, len(result.report.rows), *marks)
    yield f"{pruning_text.ranking(result.spec)} {pruning_text.scope(view.shape)}"


def _floor(view: PruningView, choice: Choice) -> None:
    drop, first_k = choice.drop, _first_k(choice.best_k, choice.recommended_k)
    k, toggled = _mask_in_url(view, first_k)

    def changed(new_drop: float) -> None:
        """The page's first mask follows the floor, and one that the user made stays."""
        url.put("drop", new_drop)
        url.put("k", k if toggled or k != first_k else "")

    kept = view.result.floor_metric
    st.number_input(
        f"{kept or 'lms'} may drop by (points)",
        0.0,
        100.0,
        step=0.5,
        format="%.1f",
        help="The floor, in points below the full model. It decides the recommendation.",
        disabled=view.result.select is None or kept is None,
        width=220,
        **pickers.steady("drop", drop, changed),
    )


def _choose_mask(view: PruningView, drop: float, runs: Sequence[Run]) -> Choice:
    result, shape = view.result, view.shape
    best_k, recommended_k = result.best_k(drop), result.recommended_k(drop)
    k, toggled = _mask_in_url(view, _first_k(best_k, recommended_k))
    labels = {best_k: pruning_text.best_label(result), recommended_k: "recommended"}
    with curve_parts.slider(view, k, labels, drop, bool(toggled)):
        st.space("stretch")
        curve_picker.orders(result.run, runs)
    mask = shape.mask(result.order[:k]) ^ shape.mask(shape.indices(toggled))
    return Choice(mask, shape.names_in(mask), toggled, best_k, recommended_k, drop)


def _outcome(view: PruningView, choice: Choice, box: DeltaGenerator) -> Comparison | None:
    """Draw the mask's scores, and return them once they are fully measured."""
    k, by_hand = len(choice.heads), bool(choice.toggled)
    comparison = api.stored_comparison(view.result, choice.mask) if by_hand else view.comparison(k)
    live = _live_score(view, choice, wanted=comparison is None)
    # The chart keeps its place on the page, so that the browser need not draw it again.
    with st.container():
        if comparison:
            scores = _measured(view, choice, comparison, box)
        elif not (live and by_hand):
            scores = _unmeasured(view, choice, live, box)
    left, right = st.columns([2, 1], gap="medium")
    with left:
        if live and by_hand:
            _estimating(view, choice, live)
        else:
            curve_parts.chart(view, k, choice.best_k, choice.drop, scores, comparison is not None)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _floor(view, choice)
            st.toggle("Show the curves to their end", key="whole-curve")
            chrome.download(view.table, view.result.run, "curves")
    with right:
        _grid(view, choice)
    return comparison


def _live_score(view: PruningView, choice: Choice, wanted: bool) -> LiveScore | None:
    """Each tab has at most one mask being scored; moving on drops it."""
    live: LiveScore | None = st.session_state.get(_LIVE)
    if live and not (wanted and live.is_for(view.result, choice.mask) and not live.over):
        live.drop()
        live = None
    if (
        wanted
        and live is None
        and not access.read_only()
        and (_needs(view) == [] or st.session_state.get("may-download") == view.result.run.id)
    ):
        live = LiveScore(view.result, choice.mask, 0 if choice.toggled else _SETTLE_SECONDS)
    st.session_state[_LIVE] = live
    return live


def _needs(view: PruningView) -> list[str]:
    manifest, task = view.result.run.manifest, view.result.task
    models = [
        m.name for m in (manifest.model, manifest.head_source) if m and not checkpoints.is_local(m)
    ]
    return models if task.is_local else [*models, task.title]


def _measured(
    view: PruningView, choice: Choice, comparison: Comparison, box: DeltaGenerator
) -> Scores:
    result, k = view.result, len(choice.heads)
    cost, paid = view.cost(choice.mask), view.price(choice.mask)
    point = None if choice.toggled else k
    guards = result.guards(comparison, cost, paid, choice.drop) if k else {}
    standing = pruning_text.standing(result, point, choice.drop)
    said = curve_parts.answer(view, k, guards, paid, choice.drop, standing, choice.is_recommended)
    if rejected := pruning_text.rejection(result.run.manifest.model, choice.heads):
        if paid and said.tone == "bad":
            rejected = f"{price_text.price(paid, guards, choice.drop)} The scorecard agrees."
        said = Answer("bad", f"{result.doing} {count_heads(k)}. {rejected}")
    found = comparison.sides["pruned"] | (cost.sides["pruned"] if cost else {})
    scores = {name: found[name] for name in view.metrics if name in found}
    tied = ties(comparison.pruned) if "ss" in scores else ""
    with box:
        chrome.answer(said._replace(text=said.text.strip()))
        if warning := tied or (said.tone != "bad" and pruning_text.no_fairer(comparison)):
            st.caption(warning)
    scores |= curve_parts.further_scores(view, paid, point)
    chrome.tiles(curve_parts.figures(view, scores))
    return scores


def _unmeasured(
    view: PruningView, choice: Choice, live: LiveScore | None, box: DeltaGenerator
) -> Scores:
    scores = {}
    if choice.toggled:
        with box:
            chrome.answer(Answer("unsure", "This hand-made mask has not been measured."))
    else:
        scores = curve_parts.estimate(view, len(choice.heads), choice.drop, box)
    if live:
        _replacing(view, live)
    elif access.may("have it measured"):
        with st.container(horizontal=True, vertical_alignment="center"):
            allow = {"may-download": view.result.run.id}
            st.button("Download and score", on_click=lambda: st.session_state.update(allow))
            st.caption(f"The exact figure needs {literal(' and '.join(_needs(view)))}.")
    return scores


def _watch(live: LiveScore) -> Progress:
    """Draws the page again when the mask is stored, and an error if there is one."""
    progress = live.watch()
    if live.over:
        st.rerun()
    if progress.error:
        st.error(for_page(progress.error))
        if st.button("Try again"):
            del st.session_state[_LIVE]
            st.rerun()
    return progress


@st.fragment(run_every=_POLL_SECONDS)
def _replacing(view: PruningView, live: LiveScore) -> None:
    progress, items = _watch(live), len(view.result.report.rows)
    if not progress.error:
        seen = progress.items_seen
        st.progress(seen / items, f"Measuring the exact figure: {seen} of {items} items so far.")


@st.fragment(run_every=_POLL_SECONDS / 2)
def _estimating(view: PruningView, choice: Choice, live: LiveScore) -> None:
    progress, items = _watch(live), len(view.result.report.rows)
    heads = count_heads(len(choice.heads))
    with st.container():
        if progress.estimate:
            st.progress(
                progress.items_seen / items,
                f"**Estimate** for {heads}, from {progress.items_seen} of {items} items so far.",
            )
            shown = {n: own for n, own in progress.estimate.items() if n in view.metrics}
            chrome.tiles(curve_parts.figures(view, shown, " ≈"))
        elif not progress.error:
            st.progress(0.0, f"Scoring {heads}: loading the model and the first items…")
    curve_parts.chart(view, len(choice.heads), choice.best_k, choice.drop, progress.estimate, False)


def _grid(view: PruningView, choice: Choice) -> None:
    names = view.shape.names[: view.shape.size]

    def toggle(head: int) -> None:
        url.put("toggle", sorted(set(choice.toggled) ^ {names[head]}))

    colours = "The darker a head, the earlier it goes."
    if run := view.ranked_by:
        colours = (
            f"Colours are the values of {literal(run_title(run))}. Orange heads go first and blue "
            "ones last. Dotted grey ones cannot be told from zero."
        )
    pruned = count_heads(len(choice.heads))
    st.markdown(f"**{pruned} pruned (✕).** Click one to toggle it.", help=colours)
    figure = heatmap(view.shape, view.colours, height=curve_parts.grid_height(view), scale=False)
    # A changed figure forgets its selection, so that the same cell can be clicked again.
    figure.layout.meta = choice.toggled
    chrome.plot(figure, "mask", toggle, crosses(figure, view.shape, choice.mask))
    st.multiselect(
        "Toggled by hand",
        names,
        placeholder="none",
        select_all=False,
        **url.bound("toggle", choice.toggled),
    )
    if run:
        chrome.link("Heads", "Open that heatmap", run=run.id)
