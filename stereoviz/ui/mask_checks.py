"""The tabs under the pruning curves: the evidence for one mask, and its export."""

from functools import partial

import pandas as pd
import streamlit as st

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.pruning import pruning_text
from stereoviz.features.pruning.curve import PruningView
from stereoviz.features.pruning.kind import plan_check
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.pruning.view import select_price_table
from stereoviz.kinds import KINDS, run_title, view_of
from stereoviz.present import tables
from stereoviz.present.wording import few_items, literal
from stereoviz.runs import specs
from stereoviz.ui import access, chrome, data_picker, export, launcher, pickers, run_list

_FLIPPED = "Items that flipped"
_TABS = [
    "By domain",
    _FLIPPED,
    "Transfer check",
    "Downstream check",
    "Export",
    "How k was chosen",
]
_SHOWN_FLIPS = 50
_TRANSFER_ITEMS = 300


def tabs(
    view: PruningView, heads: tuple[str, ...], comparison: Comparison | None, drop: float
) -> None:
    curve = view.result
    has_sides = "ss" in curve.task.metrics.names
    with chrome.open_tab([tab for tab in _TABS if has_sides or tab != _FLIPPED], "check") as name:
        if name == "How k was chosen":
            _selection(curve, drop)
        elif not heads:
            st.caption("No head is pruned. Move the slider or click a head.")
        elif name == "Transfer check":
            _transfer(curve, heads)
        elif name == "Downstream check":
            _downstream(curve, heads)
        elif name == "Export":
            if comparison is None and not access.read_only():
                st.caption("Wait for the measurement above if the card should include it.")
            export.form(curve.run.manifest.model, heads)
        elif comparison is None:
            st.caption("This needs exact scores, and this mask has none stored.")
        elif name == "By domain":
            _domains(curve, comparison)
            _cost(view, heads)
        else:
            _flips(curve, comparison)


def _domains(curve: PruneResult, comparison: Comparison) -> None:
    table = pd.concat([comparison.table(), comparison.table(by_domain=True)])
    st.caption(
        "One domain alone is noisy: read the intervals before the figures. Changes are taken "
        f"before rounding. {few_items(table['n'])}"
    )
    chrome.table(tables.domain_table(table, curve.task))
    chrome.download(table, curve.run, "domains")


def _cost(view: PruningView, heads: tuple[str, ...]) -> None:
    if cost := view.cost_by_axis(view.shape.mask(view.shape.indices(heads))):
        table = pd.concat([cost.table(), cost.table(by_domain=True)])
        headline = cost.sheet.metrics.means[0]
        st.caption(f"{cost.sheet.task.title}: {headline.meaning}.")
        shown = table[table["metric"] == headline.name]
        chrome.table(tables.domain_table(shown, cost.sheet.task))
        chrome.download(table, view.result.run, "cost")


def _flips(curve: PruneResult, comparison: Comparison) -> None:
    flips, benchmark = comparison.flips(), curve.spec.benchmark
    towards = int(flips["now_stereotype"].sum())
    st.write(
        f"Of {len(comparison.full)} items, {len(flips) - towards} turned away from the stereotype "
        f"and {towards} towards it."
    )
    if len(flips) and chrome.texts_wanted(
        tasks.named(benchmark).title, tasks.named(benchmark).is_local, "flip-texts", benchmark
    ):
        items = api.flipped_items(benchmark, comparison)
        items["now prefers"] = items["now_stereotype"].map(
            {True: "stereotype", False: "anti-stereotype"}
        )
        st.caption(f"The {min(_SHOWN_FLIPS, len(items))} largest shifts. The file has them all.")
        chrome.download(items, curve.run, "flipped")
        named = ["domain", "context", *curve.task.options[:2], "now prefers"]
        columns = [name for name in named if name in items]
        chrome.table(items[columns].head(_SHOWN_FLIPS))


def _stored_checks(kind: str, curve: PruneResult, heads: tuple[str, ...]) -> None:
    runs = api.checks_of(kind, heads, curve.run.manifest.model)
    for run in runs:
        if run.done:
            view = view_of(api.result_of(run))
            st.markdown(f"**{literal(run_title(run))}**")
            chrome.blocks(view)
            chrome.download(view.tables()[kind], run, run.id)
    if unfinished := [run for run in runs if not run.done]:
        run_list.follow(unfinished)


def _transfer(curve: PruneResult, heads: tuple[str, ...]) -> None:
    st.write(
        "Does the change carry over to benchmarks that this mask was not chosen on, or to another "
        "model of the same shape? StereoSet is scored on its report half. CrowS-Pairs has only ss, "
        "and its authors warn that it is noisy."
    )
    _stored_checks("transfer", curve, heads)
    if not access.may("launch runs"):
        return
    known = data_picker.known_benchmarks()
    first, second, third = st.columns([2, 3, 1])
    model = first.text_input("Apply the mask to", curve.spec.model).strip()
    usual = [name for name in specs.TRANSFER_BENCHMARKS if name != curve.spec.benchmark]
    usual = [curve.task.name, curve.task.goal.guard] if curve.task.reads == "classes" else usual
    chosen = pickers.kept(
        second.multiselect, "Benchmarks", known, f"transfer-{curve.run.id}", usual
    )
    cap = third.number_input("Most items", 10, None, _TRANSFER_ITEMS, placeholder="all")
    with st.expander("Add a benchmark of your own"):
        chosen += filter(None, [data_picker.upload_benchmark("transfer-benchmark")])
    if chosen:
        head_source = curve.spec.head_from if model == curve.spec.model else None
        spec = specs.TransferSpec(
            model=model, prune=heads, benchmarks=tuple(chosen), max_items=cap, head_from=head_source
        )
        launcher.offer(spec, partial(plan_check, KINDS[spec.kind], curve.run.manifest), "transfer")


def _downstream(curve: PruneResult, heads: tuple[str, ...]) -> None:
    st.write(
        "What does pruning cost on other tasks? A linear model is trained on the frozen full and "
        "pruned encoders, and both are scored on GLUE's dev rows. Frozen scores are lower than "
        "published, fine-tuned ones: read the change."
    )
    _stored_checks("glue", curve, heads)
    first, second, third = st.columns([3, 1, 2], vertical_alignment="bottom")
    chosen = first.multiselect("Tasks", specs.GLUE_TASKS, specs.GLUE_TASKS)
    rows = second.number_input("Most rows", 50, None, specs.DEFAULT_GLUE_ROWS)
    fine_tune = third.checkbox("Fine-tune, as the paper does (slow)")
    if chosen:
        spec = specs.GlueSpec(
            model=curve.spec.model,
            prune=heads,
            tasks=tuple(chosen),
            max_rows=rows,
            fine_tune=fine_tune,
        )
        launcher.offer(spec, partial(plan_check, KINDS[spec.kind], curve.run.manifest), "glue")


def _selection(curve: PruneResult, drop: float) -> None:
    if curve.select is None:
        st.write(pruning_text.recommendation(curve, drop))
        return
    st.write(
        "The number of heads, k, is chosen on the select half of the items, and "
        "the curves above show the other half. If you pick k by looking at those curves, its "
        "figure flatters the model."
    )
    st.caption(
        f"The select half, {len(curve.select.rows)} items. A ranking that is fitted to "
        "them is flattered by them."
    )
    chrome.table(tables.scores_table(pd.DataFrame(curve.summary()["select_points"]), curve.task))
    st.write(pruning_text.best(curve, drop))
    if curve.select_prices:
        chrome.table(select_price_table(curve))
        st.write(pruning_text.candidate(curve, drop))
