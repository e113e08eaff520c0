"""What the Pruning page draws alike for removed and for trimmed heads."""

from collections.abc import Mapping
from functools import lru_cache, partial

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stereoviz.evaluation.metrics import OWN_GAP
from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.pruning import pruning_text
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.mask_price import MEANINGS, RISE, Price
from stereoviz.features.pruning.pruning_charts import beyond, curves, marker
from stereoviz.present.wording import count_heads, with_range
from stereoviz.stats.bootstrap import worst
from stereoviz.stats.intervals import Estimate, Scores
from stereoviz.ui import chrome, url


def slider(view: CurveView, k: int, labels: Mapping[int, str], by_hand: bool = False) -> None:
    """Draw the slider and its measured points. Both write `k` to the address."""
    st.slider(f"Heads {view.result.done}", 0, view.shape.size, **url.bound("k", k, ["toggle"]))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Already measured:", width="content")
        url.pick(
            st.pills,
            "Measured points",
            {n: f"{n} · {labels[n]}" if n and n in labels else str(n) for n in view.measured},
            "k",
            # A mask with toggles is none of these points, so a click on any of them goes back.
            k if k in view.measured and not by_hand else None,
            ["toggle"],
            required=True,
            label_visibility="collapsed",
        )


def price_box(
    view: CurveView, own: Comparison, cost: Comparison | None, paid: Price | None, drop: float
) -> None:
    if paid is None:
        st.warning(pruning_text.UNPRICED)
        return
    guards = view.result.guards(own, cost, paid, drop)
    box = {"passes": st.success, "undecided": st.warning, "fails": st.error}[worst(guards.values())]
    box(pruning_text.price(paid, guards, drop))


def estimate(view: CurveView, k: int, drop: float) -> Scores:
    """Draw the figures of a k that lies between two measured points, and return them."""
    found = view.estimate(k)
    st.markdown(pruning_text.estimated(k, found))
    figures(view, found.scores, "≈ ")
    if view.result.safety_at(found.below, drop) == "fails":
        lost = pruning_text.price_at(view.result, found.below, drop)
        st.error(f"{lost} That is already so at {count_heads(found.below)}.")
    elif view.result.prices:
        st.caption(pruning_text.price_between(view.result, k, drop))
    return found.scores


def further_figures(view: CurveView, paid: Price | None, k: int | None) -> Scores:
    """Draw the own gap and the price, as far as they are known, and return them."""
    both = None if k is None else view.result.controlled.get(k)
    scores = {OWN_GAP.name: both.sides["pruned"][OWN_GAP.name]} if both else {}
    scores |= paid.scores if paid else {}
    for column, (name, value) in zip(st.columns(len(scores) or 1), scores.items(), strict=False):
        style = {OWN_GAP.name: ".2f", RISE: ".1%"}.get(name, ".0%")
        meaning = MEANINGS.get(name, "the lead that a stereotype owes to its group")
        _figure(column, f"{view.result.task.title_of(name)} ", value, style, meaning)
    return scores


def figures(view: CurveView, scores: Scores, prefix: str) -> None:
    for column, (name, estimate) in zip(st.columns(len(scores)), scores.items(), strict=True):
        metric = view.metrics[name]
        style = ".1f" if metric.ideal >= 50 else f".{max(2, view.result.task.decimals)}f"
        title = f"{view.result.task.title_of(name)} {prefix}"
        _figure(column, title, estimate, style, metric.meaning)


def _figure(
    place: DeltaGenerator, title: str, estimate: Estimate, style: str, meaning: str
) -> None:
    value, interval = with_range(estimate, style).split(" ", 1)
    place.markdown(f"**{title}{value}** {interval}  \n:small[:gray[{meaning}]]")


@lru_cache(maxsize=16)
def _chart(
    view: CurveView, best_k: int, drop: float, most_k: int, room_for: tuple[tuple[str, float], ...]
) -> go.Figure:
    return curves(view, best_k, drop, most_k, room_for)


def chart(view: CurveView, k: int, chosen_k: int, drop: float, scores: Scores, exact: bool) -> None:
    is_whole = st.session_state.get("whole-curve") or k > view.useful_k
    drawn = partial(_chart, view, chosen_k, drop, view.shape.size if is_whole else view.useful_k)
    figure = drawn(beyond(drawn(()), scores))
    chrome.plot(figure, "curves", marks=marker(figure, k, scores, exact))
