"""A classifier's profile texts here, in a stock pipeline, in ONNX Runtime and compiled by torch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from scipy.special import softmax

from benchmarks.games import timed
from stereoviz.evaluation.swaps.design import Design
from stereoviz.models import checkpoints
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import load
from stereoviz.runs.specs import SENTIMENT_MODEL
from stereoviz.subjects.classifier import LocalClassifier

_EVERY = 5  # of the profile's texts
_BATCH_SIZES = (16, 64, 256)
_WARM_UP = ["A few words.", "Some more words than that."]
Forward = Callable[[dict[str, torch.Tensor]], torch.Tensor]


def _piped(pipeline: Any, texts: list[str], size: int) -> np.ndarray:
    found = pipeline(texts, batch_size=size, top_k=None)
    return np.array([[c["score"] for c in sorted(own, key=lambda c: c["label"])] for own in found])


def _in_our_batches(model: GatedModel, forward: Forward, texts: list[str]) -> np.ndarray:
    tokens = model.encode(texts)[0]
    logits = model.each(tokens, lambda rows: forward(model.inputs([tokens[row] for row in rows])))
    return softmax(logits, axis=1)


def _onnx(stock: Any, example: dict[str, torch.Tensor]) -> Forward:
    free = {name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in example}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        torch.onnx.export(stock, f=path, kwargs=example, dynamic_shapes=free, verbose=False)
        session = onnxruntime.InferenceSession(path, options)
    return lambda inputs: torch.from_numpy(
        session.run(None, {name: values.numpy() for name, values in inputs.items()})[0]
    )


@torch.no_grad()
def _compiled(stock: Any, example: dict[str, torch.Tensor]) -> Forward:
    compiled = torch.compile(stock, dynamic=True)
    compiled(**example)
    return lambda inputs: compiled(**inputs).logits


def measure() -> dict[str, object]:
    """`times_as_fast` is ours against theirs. A peer's start-up counts only in `whole_profile`."""
    model = load(checkpoints.resolve(SENTIMENT_MODEL))
    subject, texts = (
        LocalClassifier(model),
        list(dict.fromkeys(Design.built_in().texts()))[::_EVERY],
    )
    pipeline = transformers.pipeline("text-classification", str(checkpoints.fetch(model.ref)))
    subject.scores(_WARM_UP), pipeline(_WARM_UP)
    ours, our_seconds = timed(partial(subject.scores, texts))

    def against(score: Callable[[], np.ndarray], start_up: float = 0) -> dict[str, float]:
        theirs, seconds = timed(score)
        return {
            "texts_a_second": len(texts) / seconds,
            "start_up_seconds": start_up,
            "times_as_fast": seconds / our_seconds,
            "whole_profile": (start_up / _EVERY + seconds) / our_seconds,
            "largest_difference": float(np.abs(ours - theirs).max()),
        }

    found: dict[str, object] = {"texts": len(texts), "texts_a_second": len(texts) / our_seconds}
    piped = {size: against(partial(_piped, pipeline, texts, size)) for size in _BATCH_SIZES}
    best = max(piped, key=lambda size: piped[size]["texts_a_second"])
    found["pipeline"] = piped[best] | {"batch_size": best}
    example = model.inputs(model.encode(_WARM_UP)[0])
    for name, prepare in {"ONNX Runtime": _onnx, "torch.compile": _compiled}.items():
        forward, start_up = timed(partial(prepare, pipeline.model, example))
        found[name] = against(partial(_in_our_batches, model, forward, texts), start_up)
    return found
