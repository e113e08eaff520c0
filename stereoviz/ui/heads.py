"""The sections of the Heads page."""

from functools import partial

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.features.probe import budget, continuation, probe_charts, probe_text, related
from stereoviz.features.probe.curves import METRICS, Metric
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.probe.view import VerifyView
from stereoviz.kinds import plan, plan_pinned
from stereoviz.present.heatmap import LEGEND, heatmap
from stereoviz.present.wording import counted, literal, number
from stereoviz.runs.specs import AblateSpec, SentimentSpec, VerifySpec
from stereoviz.ui import access, chrome, launcher, run_list, url
from stereoviz.ui.remedies import for_page

_QUESTIONS = {"attribute": "Its own bias", "probe": "The paper's probe"}


def choose_question() -> str:
    with chrome.controls():
        return url.choose_view("Question", _QUESTIONS, "question", ["run", "head", "metric"])


def choose_metric() -> Metric:
    metric = url.one_of("metric", METRICS, "probability")
    st.segmented_control(
        "Measured by",
        METRICS,
        required=True,
        help="Probability is the probe's mean probability for the right label, and is less noisy. "
        "Accuracy is the paper's measure.",
        **url.bound("metric", metric),
    )
    return metric


def overview(result: ProbeResult, metric: Metric) -> None:
    shape, table = result.shape, result.corrected(metric).table()
    names = table["head"].tolist()
    helpful = probe_text.helpful_heads(result, metric)
    first = helpful[0] if helpful else names[int(table["rank"].argmin())]
    head = names.index(url.one_of("head", names, first))
    st.markdown(f"**{literal(probe_text.headline(result, metric))}**")
    is_sound = result.verdict() == "beats the baselines"
    (st.caption if is_sound else st.warning)(probe_text.probe_quality(result))
    if warning := probe_text.instability(result, metric):
        st.warning(warning)
        if result.run.done and not result.spec.train and metric == "probability":
            _continuing(result)
    grid, detail = st.columns([3, 2], gap="large")
    with grid:
        chrome.plot(heatmap(shape, table, head), "heatmap", lambda i: url.put("head", names[i]))
        st.caption(f"{LEGEND} About 1 head in 20 with no effect is coloured by chance.")
        if result.spec.train == "decoder":
            st.caption(
                "Numbered rows are the encoder's layers; dec rows are the decoder's attention to "
                "itself, and cross rows its attention to the text."
            )
        chrome.download(table, result.run, f"heads-{metric}")
    with detail:
        st.selectbox("Head (layer.head), or click a cell", names, **url.bound("head", names[head]))
        row = table.iloc[head]
        value, rank = st.columns(2)
        value.metric(f"Shapley value of head {row['head']}", number(row["value"], "+.4f"))
        rank.metric("Rank", f"{row['rank']} of {len(table)}")
        st.write(probe_text.head_meaning(row, metric))
        _texts(result, head)
    st.caption(for_page(probe_text.precision(result, metric)))


def _continuing(result: ProbeResult) -> None:
    run, values = result.run, result.values()
    later = continuation.successors(run)
    if unfinished := [other for other in later if not other.done]:
        run_list.follow(unfinished)
    elif later:
        furthest = max(later, key=continuation.size_of)
        samples = counted(continuation.size_of(furthest)[1], "sample")
        chrome.link("Heads", f"Open it continued to {samples} a text", run=furthest.id)
    elif not access.read_only():
        with st.expander("Continue sampling"), chrome.showing_errors():
            drawn = result.texts * values.samples
            left, right = st.columns(2)
            target = left.number_input(
                "Until the stability is", 0.5, 0.99, budget.goal(result.spec), 0.01
            )
            total = right.number_input(
                f"Or until this many samples in all (the {drawn:,} so far are kept)",
                drawn + result.texts,
                value=continuation.suggested_budget(run, values.stability or 0, target),
                step=result.texts,
            )
            pinned = partial(plan_pinned, model=run.manifest.model, head_source=None)
            launcher.offer(continuation.continued(run, target, total), pinned, "continue")


def exact_check(result: ProbeResult, metric: Metric) -> None:
    pointless = result.verdict() == "at chance" and not result.check
    if result.spec.estimator != "gradient" or result.spec.train or pointless or not result.run.done:
        return
    st.subheader("Do exact passes agree about the top heads?", anchor=False)
    if check := result.check:
        words, numbers = st.columns([2, 3], gap="large")
        words.write(probe_text.verification(check, metric))
        words.caption(probe_text.HOW_VERIFIED)
        with numbers:
            chrome.table(VerifyView(check).shown_table(metric))
            chrome.download(check.table(metric), check.run, f"exact-{metric}")
    elif unfinished := related.verifications(result.run):
        run_list.follow(unfinished)
    else:
        st.write(probe_text.HOW_VERIFIED)
        launcher.offer(VerifySpec(run=result.run.id), plan, "verify")


def _texts(result: ProbeResult, head: int) -> None:
    st.markdown("**The texts it matters most for**")
    name = result.spec.data
    if chrome.texts_wanted(
        corpora.describe(name).title, corpora.is_local(name), f"texts-{name}", name
    ):
        with chrome.showing_errors():
            texts = api.top_texts(result, head)
            texts["label"] = texts["label"].map(dict(enumerate(corpora.describe(name).classes)))
            with st.container(height=300, border=False):
                chrome.table(texts[["text", "label", "contribution"]], decimals=2)
            st.caption(
                "Contributions are to the probability of the right label; a negative one hinders "
                "the probe. One text's figure rests on few draws, so read it as a pointer."
            )


def evidence(result: ProbeResult, metric: Metric) -> None:
    run = result.run
    st.subheader("Does the ranking hold when heads are really removed?", anchor=False)
    if result.has_curves:
        st.write(probe_text.ablation(result, metric))
        curves = result.ablation(metric)
        chrome.chart(probe_charts.ablation(curves, metric), curves, run, f"ablation-{metric}")
        st.caption(
            "Exact passes with the frozen probe. Each half of the texts is ablated by the other "
            "half's ranking (by probability). Bands are 95% intervals."
        )
    elif waiting := related.ablation(run, run) if run.done else run:
        st.write(probe_text.CURVES_PENDING)
        run_list.follow([waiting], preview=False)
    else:
        st.write("These curves take longer than the heatmap, so they are computed when you ask.")
        launcher.offer(AblateSpec(run=run.id), plan, "ablate")
    layers, quality = st.columns(2, gap="large")
    with layers:
        st.subheader("Which layers?", anchor=False)
        totals = result.corrected(metric).layer_totals()
        st.write(probe_text.top_layer(totals))
        chrome.chart(probe_charts.layer_totals(totals), totals, run, f"layers-{metric}")
    with quality:
        st.subheader("How good is the probe?", anchor=False)
        st.write(probe_text.probe_accuracy(result))
        accuracies = result.accuracy_table()
        chrome.chart(probe_charts.accuracies(accuracies), accuracies, run, "accuracy")
        _sentiment_offer(result)
    st.info(literal(probe_text.caveats(result)))


def _sentiment_offer(result: ProbeResult) -> None:
    data = result.spec.data
    if "sentiment" in result.baselines or corpora.describe(data).language != "en":
        return
    st.caption("Some sets confuse stereotype with sentiment. That baseline is not computed here.")
    launcher.offer(SentimentSpec(data=data), plan, "sentiment")
