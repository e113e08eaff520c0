"""What the Pruning page draws alike for removed and for trimmed heads."""

from collections.abc import Mapping
from functools import lru_cache, partial

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stereoviz.evaluation.metrics import OWN_GAP
from stereoviz.features.pruning import price_text, pruning_text
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.mask_price import MEANINGS, STYLES, Price
from stereoviz.features.pruning.pruning_charts import beyond, curves, marker
from stereoviz.present.style import TEAL
from stereoviz.present.view import Answer, Tile
from stereoviz.present.wording import count_heads
from stereoviz.stats.bootstrap import Outcome, worst
from stereoviz.stats.intervals import Scores
from stereoviz.ui import chrome, url

# Streamlit's slider cannot mark a part of its track.
_SAFE_STRETCH = """<style>[data-testid="stSlider"] [role="group"] > [data-orientation]::before {{
    content: ""; position: absolute; inset: calc(50% - 0.5rem) auto auto 0; height: 1rem;
    width: {share:.2%}; background: {colour}; opacity: 0.25; pointer-events: none;
}}</style>"""


def slider(
    view: CurveView, k: int, labels: Mapping[int, str], drop: float, by_hand: bool = False
) -> DeltaGenerator:
    """Draw the slider and its measured points, which write `k` to the address. Return their row."""
    safe_k, size = view.result.safe_stretch(drop), view.shape.size
    st.html(_SAFE_STRETCH.format(share=safe_k / size, colour=TEAL))
    key = (
        f"The price is safe in the green stretch, up to {count_heads(safe_k)}." if safe_k else None
    )
    st.slider(f"Heads {view.result.done}", 0, size, help=key, **url.bound("k", k, ["toggle"]))
    with (row := st.container(horizontal=True, vertical_alignment="center")):
        st.caption("Measured:", width="content")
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
    return row


def answer(
    view: CurveView,
    k: int,
    guards: Mapping[str, Outcome],
    paid: Price | None,
    drop: float,
    verdict: str,
    is_recommended: bool = False,
) -> Answer:
    """For a mask of k heads that is measured. `verdict` says which one is recommended, if any."""
    if k == 0:
        return Answer("unsure", f"This is the full model. {verdict}")
    doing = f"{view.result.doing} {count_heads(k)}."
    outcome, price = worst(guards.values()), price_text.price(paid, guards, drop)
    if outcome == "fails":
        return Answer("bad", f"{doing} {price}")
    if paid and outcome == "passes":
        return Answer("good" if is_recommended else "unsure", f"{doing} {price} {verdict}")
    if is_recommended:  # by a scorecard, which settles what the curve leaves open
        return Answer("good", f"{doing} Recommended. {pruning_text.CONFIRMED}")
    return Answer("unsure", f"{doing} {price} {'' if paid else verdict}".strip())


def estimate(view: CurveView, k: int, drop: float, box: DeltaGenerator) -> Scores:
    """Draw the figures of a k that lies between two measured points, and return them."""
    found, result = view.estimate(k), view.result
    said = Answer("unsure", price_text.price_between(result, k, drop) if result.prices else "")
    if result.safety_at(found.below, drop) == "fails":
        lost = price_text.price_at(result, found.below, drop)
        said = Answer("bad", f"{lost} That is already so at {count_heads(found.below)}.")
    with box:
        chrome.answer(said._replace(text=f"{pruning_text.estimated(k, found)} {said.text}".strip()))
    chrome.tiles(figures(view, found.scores, " ≈"))
    return found.scores


def further_scores(view: CurveView, paid: Price | None, k: int | None) -> Scores:
    """Return the own gap and the price, as far as they are known."""
    both = None if k is None else view.result.controlled.get(k)
    scores = {OWN_GAP.name: both.sides["pruned"][OWN_GAP.name]} if both else {}
    return scores | (paid.scores if paid else {})


def figures(view: CurveView, scores: Scores, suffix: str = "") -> list[Tile]:
    found, task = [], view.result.task
    for name, estimate in scores.items():
        is_gap = name == OWN_GAP.name
        style = pruning_text.own_gap_style(view.result) if is_gap else STYLES.get(name, "")
        meaning = MEANINGS.get(name, "the lead that a stereotype owes to its group")
        if metric := view.metrics.get(name):
            style = ".1f" if metric.ideal >= 50 else f".{max(2, task.decimals)}f"
            meaning = metric.meaning
        meaning += f". {pruning_text.ESTIMATE_RANGES}" if suffix else ""
        tile = Tile.of(task.title_of(name) + suffix, estimate, style, meaning)
        if ruined := price_text.ruined(name, estimate):
            tile = tile._replace(value=ruined, note="(off the chart)")
        found.append(tile)
    return found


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


def grid_height(view: CurveView) -> int:
    return max(360, 14 * view.shape.ranked_rows)
