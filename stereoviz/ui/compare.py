"""The views of the Compare page."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.features.probe import compare_text, probe_charts, probe_text, related
from stereoviz.features.probe.agreement import DEFAULT_TOP, Agreement
from stereoviz.features.probe.checks import AblateResult
from stereoviz.features.probe.kind import model_title
from stereoviz.features.probe.probe_charts import thumbnail
from stereoviz.features.probe.related import is_frozen_probe, probe_spec
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.words.groups import PAPER_SETS
from stereoviz.kinds import plan, plan_pinned, run_title
from stereoviz.present.heatmap import heatmap
from stereoviz.present.wording import agreeing, literal
from stereoviz.runs import specs, store
from stereoviz.runs.store import Run
from stereoviz.ui import chrome, heads, launcher, papers, pickers, run_list, subject, url

_VIEWS = {
    "grid": "Models and data sets",
    "pair": "Two runs",
    "ablation": "Ablation by another ranking",
    "stability": "Seeds and sample sizes",
    "papers": "The papers' claims",
}
_MOST_OWN_SETS = 3  # the latest, so that the grid fits the page


def views(runs: list[Run]) -> None:
    view = url.choose_view("View", _VIEWS, "view")
    if view == "papers":
        papers.reproduction()
        return
    if view != "grid":  # which shows every model
        own = subject.among(runs)
        runs = own + [run for run in runs if run not in own]
    {"grid": _grid, "pair": _pair, "ablation": _ablation, "stability": _stability}[view](runs)
    waiting = [run for run in store.scan()[0] if run.kind in ("probe", "ablate") and not run.done]
    if waiting:
        st.subheader("Unfinished runs", anchor=False)
        run_list.follow(waiting)


def _offer_probe(like: Run, key: str, **changes: Any) -> None:
    """Offer a probe run that is `like` with these changes, on exactly the same weights."""
    usual: dict[str, Any] = {"stability": None, "budget": None}
    spec = specs.ProbeSpec(**probe_spec(like).model_dump() | usual | changes)
    launcher.offer(spec, lambda asked: plan_pinned(asked, like.manifest.model, None), key)


def _grid(runs: list[Run]) -> None:
    rows = related.grid(runs)
    probed = {data for cells in rows.values() for data in cells}
    sets = [name for name in corpora.BUILT_IN if name in probed or name in PAPER_SETS]
    own = [run for run in runs if corpora.is_own(probe_spec(run).data)]
    sets += list(dict.fromkeys(probe_spec(run).data for run in own))[:_MOST_OWN_SETS]
    results = {run.id: api.probe_result(run) for cells in rows.values() for run in cells.values()}
    st.markdown(f"**{compare_text.grid_headline(list(results.values()))}**")
    st.caption(
        "Each heatmap has its own colour scale, with the first layer at the bottom. Orange heads "
        "help the probe, blue ones hinder it, and grey ones cannot be told from zero. A faded "
        "map's probe is at chance."
    )
    for column, data in zip(st.columns(len(sets) + 1)[1:], sets, strict=True):
        column.markdown(f"**{literal(corpora.describe(data).title)}**")
    for cells in rows.values():
        first = next(iter(cells.values()))
        title, *columns = st.columns(len(sets) + 1)
        title.markdown(literal(model_title(first)))
        for column, data in zip(columns, sets, strict=True):
            with column:
                if data in cells:
                    _cell(results[cells[data].id])
                else:
                    _missing_cell(first, data)
    chrome.link("Runs", "Add another model")


def _cell(result: ProbeResult) -> None:
    with st.container(gap="xsmall"):
        st.html(thumbnail(result))
        st.caption(compare_text.cell(result))
        chrome.link("Heads", "Open", run=result.run.id)


def _missing_cell(like: Run, data: str) -> None:
    key = f"missing-{like.id}-{data}"
    if (box := st.popover("Not computed", key=key, on_change="rerun")).open:
        with box:
            st.write(literal(f"{model_title(like)} on {corpora.describe(data).title}"))
            _offer_probe(like, f"{key}-offer", data=data, samples=None)


def _choose_two(
    runs: Sequence[Run], others: Sequence[Run], labels: tuple[str, str]
) -> tuple[Run, Run | None]:
    left, right = st.columns(2)
    with left:
        run = url.choose_run(runs, ["other"], labels[0])
    alike = related.comparable(run, others)
    if not alike:
        if asked := st.query_params.get("other"):
            url.explain_absence(asked)
        st.info("No other run has this shape. Compute the same model on another data set.")
        own = probe_spec(run).data
        titles = {name: corpora.describe(name).title for name in corpora.BUILT_IN if name != own}
        start = "crows" if "crows" in titles else next(iter(titles))
        data = pickers.select(st.selectbox, "Data", titles, start, width=400)
        _offer_probe(run, "other-data", data=data, samples=None)
        return run, None
    with right:
        return run, url.choose_run(alike, [], labels[1], "other")


def _pair(runs: list[Run]) -> None:
    run, other = _choose_two(runs, runs, ("First run", "Second run, of the same shape"))
    if other is None:
        return
    metric_column, top_column, _ = st.columns([1, 1, 2])
    with metric_column:
        metric = heads.choose_metric()
    agreement = Agreement(api.probe_result(run), api.probe_result(other), metric)
    shape = agreement.first.shape
    top = url.one_of("top", range(1, shape.size // 2 + 1), agreement.top_count(DEFAULT_TOP))
    top_column.number_input(
        "Top heads to compare", 1, max(1, shape.size // 2), **url.bound("top", top)
    )
    st.markdown(f"**{compare_text.correlation(agreement)}** {compare_text.overlap(agreement, top)}")
    if agreement.shares_draws:
        chrome.link("Compare", "Repeat it with another seed", view="stability", run=run.id)
    difference = agreement.difference()
    tables = {
        "First": agreement.corrected[0].table(),
        "Second": agreement.corrected[1].table(),
        "First less second": difference,
    }
    columns = st.columns(3)
    for column, (title, table) in zip(columns, tables.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            chrome.plot(
                heatmap(shape, table, height=360, measure=""), title.lower().replace(" ", "-")
            )
    for column, result in zip(columns, agreement.results, strict=False):
        column.caption(compare_text.strongest(result, metric))
    differing = int(difference["reliable"].sum())
    differ = agreeing(differing, "differs", "differ")
    st.caption(
        f"{differing} of {shape.size} heads {differ} reliably; about 1 in 20 "
        "would by chance. Dotted heads cannot be told from zero, and each map has its own scale. "
        "A more confident probe has larger values throughout."
    )
    st.info(compare_text.limits(agreement))
    chrome.download(difference, run, f"less-{other.id}")


def _ablation(runs: list[Run]) -> None:
    frozen = [run for run in runs if is_frozen_probe(run)]
    if not frozen:
        chrome.link("Runs", "This needs a heatmap of a frozen model. Launch one")
        return
    # Opens on a pair that has its curves.
    made = [run.manifest.spec.model_dump() for run in store.finished("ablate")]
    made = [spec for spec in made if spec["ranking"] != spec["run"]]
    frozen.sort(key=lambda run: run.id not in {spec["run"] for spec in made})
    rankings = sorted(runs, key=lambda run: run.id not in {spec["ranking"] for spec in made})
    run, other = _choose_two(
        frozen, rankings, ("Measure the probe of", "Remove heads in the order of")
    )
    if other is None:
        return
    stored = related.ablation(run, other)
    if stored is None:
        st.write(
            "This pair is not computed yet. If the same heads matter in both, the other run's top "
            "heads will hurt this probe."
        )
        launcher.offer(specs.AblateSpec(run=run.id, ranking=other.id), plan, "ablate")
    elif stored.done:
        result, own = AblateResult.read(stored), api.probe_result(run)
        st.markdown(f"**{probe_text.ablation(result)}**")
        if own.verdict() == "at chance":
            st.warning(probe_text.probe_quality(own))
        curves = result.ablation()
        if own.has_curves:
            curves = compare_text.borrowed_ablation(own.ablation(), curves)
        chrome.chart(probe_charts.ablation(curves, "probability"), curves, stored, "borrowed")
        same_texts = run.manifest.data_hash == other.manifest.data_hash
        seen = (
            " That ranking was made on these same texts, which flatters it." if same_texts else ""
        )
        st.caption(
            f"Exact passes over {own.texts} held-out texts. Top-down and bottom-up follow "
            f"{literal(run_title(other))}.{seen} Bands are 95% intervals."
        )
        chrome.provenance(stored)


def _stability(runs: list[Run]) -> None:
    repeated = sorted(runs, key=lambda run: not any(related.is_repeat(run, o) for o in runs))
    run = url.choose_run(repeated, ["other"])
    result = api.probe_result(run)
    others = [api.probe_result(other) for other in runs if related.is_repeat(run, other)]
    st.markdown(f"**{compare_text.repeats_headline(result, others)}**")
    table = compare_text.repeats(result, others)
    chrome.table(table)
    st.caption(
        "Own stability compares two halves of one run's draws, so it understates the whole run's. "
        "Runs with one seed share their first draws, and agree more than independent ones would."
    )
    chrome.download(table, run, "repeats")
    with st.container(border=True):
        st.markdown("**Repeat it with another seed or sample size**")
        taken = {other.spec.seed for other in (result, *others)}
        unused = next((seed for seed in related.PAPER_SEEDS if seed not in taken), max(taken) + 1)
        seed_column, samples_column, _ = st.columns(3)
        seed = seed_column.number_input("Seed", 0, 2**32 - 1, unused % 2**32)
        samples = samples_column.number_input(
            "Samples per text", 1, specs.MAX_SAMPLES, result.values().samples
        )
        _offer_probe(run, "repeat", seed=seed, samples=samples)
