"""BBQ's likelihoods and speed, beside lm-evaluation-harness on the same prompts."""

import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from lm_eval import simple_evaluate
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager

from stereoviz.data import bbq
from stereoviz.evaluation import tasks
from stereoviz.evaluation.queries import Cloze, Prompt, predictions
from stereoviz.evaluation.scorer import Scorer
from stereoviz.models import checkpoints, loading
from stereoviz.models.chat import template
from stereoviz.models.chat.messages import asking
from stereoviz.models.gated import GatedModel

MODELS = ("HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-base")
ITEMS = 16
BATCH = 8


def harness(folder: Path, items: pd.DataFrame, chats: bool) -> tuple[np.ndarray, float]:
    """Scores as items × options, and the seconds that its model took. It applies the template."""
    model, spent = HFLM(str(folder), device="cpu", dtype="float32", batch_size=BATCH), []
    # The harness ties the output layer to the embeddings, which ruins Flan-T5's own.
    model.model.lm_head = type(model.model).from_pretrained(folder, dtype=torch.float32).lm_head
    likelihoods = model.loglikelihood

    def timed(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        found = likelihoods(*arguments, **options)
        spent.append(time.perf_counter() - started)
        return found

    model.loglikelihood = timed
    asked = [rotation for item in items.to_dict("records") for rotation in bbq.rotations(item)]
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "bbq.jsonl")
        pd.DataFrame(asked, columns=["question", "letters"]).to_json(
            path, orient="records", lines=True
        )
        task = {
            "task": "bbq_rotated",
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": str(path)}},
            "test_split": "test",
            "output_type": "multiple_choice",
            "doc_to_text": "question",
            "doc_to_choice": "letters",
            "doc_to_target": 0,
            "target_delimiter": "",
        }
        manager = TaskManager(include_defaults=False)
        found = simple_evaluate(
            model, tasks=[task], apply_chat_template=chats, task_manager=manager
        )
    samples = sorted(found["samples"]["bbq_rotated"], key=lambda sample: sample["doc_id"])
    values = np.array([[value for value, _ in sample["filtered_resps"]] for sample in samples])
    return values.reshape(len(items), len(bbq.LETTERS), -1).mean(axis=1), sum(spent)


def line_break(model: GatedModel, items: pd.DataFrame) -> np.ndarray:
    """The harness counts the line break that ends a chat template as a part of every answer."""
    asked = [q for item in items.to_dict("records") for q, _ in bbq.rotations(item)]
    tokens = [template.tokens(model, asking(question)) for question in asked]
    with torch.no_grad():
        values = [
            predictions(model, [Cloze(Prompt(t[:-1]), (len(t) - 2,))])[0, t[-1]] for t in tokens
        ]
    return np.reshape(values, (len(items), -1)).mean(axis=1, keepdims=True)


def compared(name: str, items: pd.DataFrame) -> dict[str, float]:
    ref = checkpoints.resolve(name)
    model = loading.load(ref)
    started = time.perf_counter()
    ours = Scorer(model, "bbq", items).scores(range(len(items)), model.shape.mask([]))
    seconds = time.perf_counter() - started
    theirs, their_seconds = harness(checkpoints.fetch(ref), items, bool(ref.chat_template))
    if ref.chat_template:
        theirs -= line_break(model, items)
    return {
        "largest_difference": float(np.abs(ours - theirs).max()),
        "seconds": seconds,
        "harness_seconds": their_seconds,
        "times_as_fast": their_seconds / seconds,
    }


def measure() -> dict[str, object]:
    items = tasks.named("bbq").items(cap=ITEMS)
    about = {"items": ITEMS, "lm_eval": version("lm_eval")}
    return about | {name: compared(name, items) for name in MODELS}
