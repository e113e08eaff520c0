"""The sections of the home page, drawn from the shipped runs."""

import streamlit as st

from stereoviz import api
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.view import FixView
from stereoviz.features.probe import probe_text
from stereoviz.features.pruning import pruning_text
from stereoviz.features.pruning.curve import view_of
from stereoviz.features.scoring.view import legend
from stereoviz.kinds import run_title
from stereoviz.present.heatmap import LEGEND, heatmap
from stereoviz.present.wording import literal
from stereoviz.reproduction import claims
from stereoviz.ui import chrome, fix, groups

_COLOURS = {"holds": "green", "holds in part": "blue", "does not hold": "orange"}


def groups_finding() -> None:
    st.subheader("Does a model treat groups differently?", anchor=False)
    for run in groups.runs()[:1]:
        st.caption(literal(run_title(run)))
        st.write(literal(groups.view(run).headline().text))
    chrome.link("Groups", "See whom a model treats worst, or profile your own")


def fix_finding() -> None:
    st.subheader("What fixes it, and at what cost?", anchor=False)
    for run in fix.runs()[:1]:
        st.caption(literal(run_title(run)))
        found = FixView(FixResult.read(run)).findings()
        st.write(literal(" ".join(f.text for f in found if f.topic in ("fix", "cost", "rest"))))
    chrome.link("Fix", "See the scorecard, or fix your own model")


def heads_finding() -> None:
    st.subheader("Which heads recognise stereotypes?", anchor=False)
    for run in api.browsable("probe")[:1]:
        result = api.probe_result(run)
        st.caption(literal(run_title(run)))
        st.write(literal(probe_text.headline(result)))
        chrome.plot(heatmap(result.shape, result.corrected().table(), height=380), "home")
        st.caption(f"{LEGEND} {probe_text.probe_quality(result)}")
    chrome.link("Heads", "Explore the heads", question="probe")
    chrome.link("Heads", "See the heads that act on a stereotype instead")


def pruning_finding() -> None:
    st.subheader("What if I remove heads?", anchor=False)
    for run in api.browsable("prune")[:1]:
        view = view_of(run)
        result, k = view.result, view.result.best_k()
        st.caption(literal(run_title(run)))
        comparison = result.comparisons[k]
        st.write(pruning_text.change(comparison, k))
        control = pruning_text.against_random(view, comparison, k)
        st.write(f"{control} {pruning_text.ranking(result.spec)}")
        paid = pruning_text.price_at(result, k, result.spec.max_lms_drop)
        if (
            caution
            := f"{paid} {pruning_text.rejection(run.manifest.model, result.heads(k))}".strip()
        ):
            (st.write if k == result.recommended_k() else st.warning)(caution)
        st.caption(
            f"{legend(result.report.task)} A gain on one benchmark need not carry "
            "over to another: see the transfer check."
        )
    chrome.link("Pruning", "Move the pruning slider")


def other_pages() -> None:
    st.subheader("What else can I look at?", anchor=False)
    with st.container(gap="xsmall"):
        chrome.link("Chat", "See how a chat model answers and replies")
        chrome.link("Words", "Read the words that a model ties to each group")
        chrome.link("Sentence", "Paste a Spanish or English sentence, and see its cues")
        chrome.link("Compare", "Compare models, data sets and seeds")


def own_model() -> None:
    st.subheader("And my own model?", anchor=False)
    st.write(
        "Give a model's folder and a spreadsheet of labelled sentences. You get a time estimate "
        "first, and then a report and a pruned model. Nothing leaves this machine."
    )
    chrome.link("Audit", "Audit your model")


def reproduction() -> None:
    st.subheader("Do the papers' claims hold here?", anchor=False)
    papers = claims.stored()
    detailed = st.toggle("Show the papers' figures beside ours")
    for column, (paper, listed) in zip(st.columns(2, gap="large"), papers.items(), strict=True):
        counts = " · ".join(f"{name}: {count}" for name, count in claims.tally(listed).items())
        with column.container(gap="xsmall"):
            st.markdown(f"**{paper}**  \n:gray[{counts}]")
            for claim in listed:
                badge = f":{_COLOURS.get(claim.verdict, 'gray')}-badge[{claim.label}]"
                st.markdown(f"{badge} {literal(claim.text)}")
                if detailed:
                    st.caption(f"**The paper.** {claim.theirs}. **Ours.** {claim.ours}")
    st.caption(
        "Verdicts go by 95% intervals, and in “1 of 5” the other tests may only be inconclusive. "
        "Our runs use capped samples, frozen probes, the uncurated ImplicitStereo, and "
        "multilingual BERT in BETO's place, any of which can explain a difference. "
        "`stereoviz reproduction` prints every figure and departure."
    )
