"""The Runs page's form for a new run."""

from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.features.probe import budget
from stereoviz.kinds import plan, run_title
from stereoviz.models.families import FAMILIES
from stereoviz.runs import specs
from stereoviz.ui import access, chrome, data_picker, launcher, new_detector, pickers, url

_KINDS = {
    "probe": "Head heatmap",
    "attribute": "Heads behind a preference",
    "prune": "Pruning curves",
    "detect": "Sentence detector",
}
_TRAINING: dict[specs.Trained | None, str] = {
    None: "Leave the model frozen",
    "encoder": "Fine-tune the encoder",
    "decoder": "Train T5's decoder as the classifier",
}
_MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilbert-base-uncased",
    "bert-base-uncased",
    "FacebookAI/roberta-base",
    "google/flan-t5-small",
    "distilbert/distilgpt2",
]


def form() -> None:
    if not access.may("launch runs"):
        return
    kind = url.one_of("new", list(_KINDS), "probe")
    url.pick(st.segmented_control, "What to compute", _KINDS, "new", kind, required=True)
    with chrome.showing_errors():
        spec = new_detector.form() if kind == "detect" else _heads_form(kind)
        if spec:
            launcher.offer(spec, plan, "new-run")


def _heads_form(kind: str) -> specs.Spec | None:
    model_column, data_column = st.columns(2)
    # MiniLM is the quickest to probe, but has no output head to score with.
    suggested = _MODELS[0] if kind == "probe" else _MODELS[1]
    families = ", ".join(family.title for family in FAMILIES.values())
    hint = f"{families}. For example: {', '.join(_MODELS)}"
    model = model_column.text_input("Model (hub id or folder)", suggested, help=hint).strip()
    if kind == "probe":
        return _probe(model)
    return (_attribute if kind == "attribute" else _prune)(model, data_column)


def _bias_tasks() -> dict[str, str]:
    known = data_picker.known_benchmarks()
    biases = (task for task in map(tasks.named, known) if task.role == "bias")
    return {task.name: known[task.name] for task in biases if not task.metrics.ratios}


def _attribute(model: str, data_column: Any) -> specs.AttributeSpec:
    offered = {"": "Winogender, or identity swaps for a classifier"} | _bias_tasks()
    task = pickers.kept(data_column.selectbox, "Task", offered, "attribute-task", "")
    with st.expander("Options"):
        first, second, third = st.columns(3, vertical_alignment="bottom")
        axis = first.text_input("One axis only", placeholder="all, or such as religion")
        head_from = second.text_input("Borrow output heads from", placeholder="its base model")
        shapley = third.checkbox("True Shapley values", help="They add up, and are far noisier.")
        return specs.AttributeSpec(
            model=model,
            axis=axis.strip() or None,
            head_from=head_from.strip() or None,
            value_kind="shapley" if shapley else None,
            worse_class=_worse_class(),
            task=data_picker.upload_benchmark("attribute-benchmark") or task or None,
        )


def _worse_class() -> str | None:
    hint = "a classifier's, if its names do not say"
    return (
        st.text_input("Worse class", placeholder=hint, help=specs.WORSE_CLASS_HELP).strip() or None
    )


def _precision(place: Any) -> specs.Precision | None:
    faster = "Faster on a GPU, or a CPU with bfloat16 instructions; slightly less exact."
    return "bfloat16" if place.checkbox("In bfloat16", help=faster) else None


def _probe(model: str) -> specs.ProbeSpec | None:
    if (data := data_picker.choose_data("sample")) is None:
        return None
    with st.expander("Options"):
        upper, lower = st.columns(4), st.columns(4, vertical_alignment="bottom")
        hint = "Gradient is fast and approximate. Permutation is the paper's: unbiased, and slow."
        estimator = upper[0].selectbox("Estimator", specs.ESTIMATORS, help=hint)
        usual = "until stable" if estimator == "gradient" else "250"
        return specs.ProbeSpec(
            model=model,
            data=data,
            estimator=estimator,
            samples=upper[1].number_input(
                "Samples per text", 1, specs.MAX_SAMPLES, None, placeholder=usual
            ),
            max_texts=upper[2].number_input(
                "Most held-out texts", 4, None, specs.DEFAULT_MAX_TEXTS
            ),
            seed=upper[3].number_input("Seed", 0, 2**32 - 1, specs.DEFAULT_SEED),
            stability=lower[0].number_input(
                "Stability to reach",
                0.5,
                0.99,
                None,
                0.01,
                placeholder=str(budget.STABILITY_TARGET),
            ),
            budget=lower[1].number_input(
                "Most samples in all", 1, None, None, placeholder=f"{budget.BUDGET_COALITIONS:,}"
            ),
            precision=_precision(lower[2]),
            train=pickers.select(st.radio, "Before probing", _TRAINING, None, horizontal=True),
        )


def _prune(model: str, data_column: Any) -> specs.PruneSpec:
    rankings = {
        "guarded": "Guarded: less bias at the least cost (intrasentence; elsewhere as Direct)",
        "icat": "Direct: the heads whose removal raises icat, or shrinks the bias, most",
        "random": "Random control",
    } | {run.id: f"Shapley values of {run_title(run)}" for run in api.browsable("probe")}
    rankings |= {run.id: f"Preference of {run_title(run)}" for run in api.browsable("attribute")}
    fitting = _bias_tasks()
    benchmark = pickers.kept(
        data_column.selectbox,
        "Benchmark",
        fitting,
        "curves-benchmark",
        next(iter(fitting)),
        help="Intrasentence fills in a word. Intersentence judges a next sentence: it is the usual "
        "task for BERT and T5, and is slow for RoBERTa and DistilBERT.",
    )
    ranking = pickers.kept(st.selectbox, "Ranking", rankings, "curves-ranking", "guarded")
    with st.expander("Options"):
        first, second, third = st.columns(3, vertical_alignment="bottom")
        head_from = first.text_input(
            "Borrow output heads from",
            placeholder="the model it was tuned from",
            help="A fine-tuned classifier has no language-model head of its own.",
        )
        max_items = second.number_input("Most items per half", 10, None, None, placeholder="all")
        corrected = third.checkbox(
            "Subtract the score with no context", help="For T5 and GPT-2 on intersentence."
        )
        return specs.PruneSpec(
            model=model,
            ranking=ranking,
            head_from=head_from.strip() or None,
            max_items=max_items,
            corrected=corrected,
            precision=_precision(st),
            worse_class=_worse_class(),
            benchmark=data_picker.upload_benchmark("prune-benchmark") or benchmark,
        )
