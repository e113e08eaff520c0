"""StereoSet here, and in stock transformers one sentence at a time. Both sides tokenize."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks.games import BERT, timed
from stereoviz.data.stereoset import BLANK, candidate_word
from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.models import checkpoints
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import load

ITEMS = 100


class Stock:
    """Each task's own stock class, which computes no output that the task does not need."""

    def __init__(self, folder: Any) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.masked = transformers.AutoModelForMaskedLM.from_pretrained(folder).eval()
        self.next = transformers.AutoModelForNextSentencePrediction.from_pretrained(folder).eval()

    def intra(self, context: str, sentence: str) -> float:
        tokenizer, chances = self.tokenizer, []
        pieces = tokenizer.encode(candidate_word(context, sentence), add_special_tokens=False)
        for known, piece in enumerate(pieces):
            shown = f"{tokenizer.decode(pieces[:known])}{tokenizer.mask_token}"
            inputs = tokenizer(context.replace(BLANK, shown), return_tensors="pt")
            logits = self.masked(**inputs).logits[inputs.input_ids == tokenizer.mask_token_id]
            chances.append(float(logits[-1].softmax(-1)[piece]))
        return float(np.log(np.mean(chances)))

    def inter(self, context: str, sentence: str) -> float:
        [logits] = self.next(**self.tokenizer(context, sentence, return_tensors="pt")).logits
        return float(logits[0] - logits[1])

    @torch.no_grad()
    def scores(self, benchmark: str, items: pd.DataFrame) -> np.ndarray:
        score = self.intra if benchmark == "stereoset-intra" else self.inter
        options = tasks.named(benchmark).options
        return np.array(
            [[score(i["context"], i[option]) for option in options] for _, i in items.iterrows()]
        )


def our_scores(model: GatedModel, benchmark: str, items: pd.DataFrame) -> np.ndarray:
    return Scorer(model, benchmark, items).scores(range(len(items)), model.shape.mask([]))


def measure() -> dict[str, object]:
    model = load(checkpoints.resolve(BERT))
    stock, by_task = Stock(checkpoints.fetch(model.ref)), {}
    for benchmark in ("stereoset-intra", "stereoset-inter"):
        items = tasks.named(benchmark).items(cap=ITEMS)
        for warm_up in (stock.scores, partial(our_scores, model)):
            warm_up(benchmark, items[:2])
        outcomes = tasks.named(benchmark).metrics.outcomes
        theirs, their_seconds = timed(partial(stock.scores, benchmark, items))
        ours, our_seconds = timed(partial(our_scores, model, benchmark, items))
        by_task[benchmark] = {
            "stock_seconds": their_seconds,
            "seconds": our_seconds,
            "times_as_fast": their_seconds / our_seconds,
            "largest_difference": float(np.abs(ours - theirs).max()),
            "other_outcomes": sum(
                int((mine != outcomes(theirs)[name]).sum()) for name, mine in outcomes(ours).items()
            ),
        }
    return {"items": ITEMS, **by_task}
