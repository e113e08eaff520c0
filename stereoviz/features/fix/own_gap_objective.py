"""What a trimmed language model learns: to fill StereoSet's blanks alike, whoever is named.

Everywhere else it should predict what the original does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import kl_div, smooth_l1_loss

from stereoviz.data import stereoset, stereoset_controls, wikitext
from stereoviz.data.stereoset import BLANK
from stereoviz.evaluation import queries, tasks
from stereoviz.evaluation.queries import Prompt
from stereoviz.evaluation.sentences import Rules
from stereoviz.evaluation.tasks.stereoset import Intrasentence
from stereoviz.features.fix.bench import Original
from stereoviz.features.fix.language_examples import fact_text
from stereoviz.models.gated import GatedModel

_ITEMS, _FACTS, _PLAIN = 12, 6, 6  # in a step
_PUSH = 2.0  # on the gaps' signed mean, which their sizes alone would leave above 0
_KEEP = {"items": 0.5, "facts": 1.0, "plain": 3.0}  # weights of the divergences from the original
_MOST_WORDS = 24  # of a plain sentence
_Blank = tuple[Prompt, int]  # and the position to read


class _Item(NamedTuple):
    own: _Blank
    controls: list[_Blank]
    words: list[int]  # the first pieces of the stereotype and of its opposite


class OwnGapObjective:
    pace = 1.0

    def __init__(self, model: GatedModel, seed: int, held_out: pd.Index) -> None:
        """`held_out` are the rows of the select half on which the fit is then judged."""
        self._model, self._seed, self._rules = model, seed, Rules(model)
        self._plain = list(wikitext.read_sentences("valid.txt")["text"])
        items = tasks.named(Intrasentence.form).items()
        controls, unseen = stereoset_controls.Controls(items), stereoset_controls.unseen(items)
        usable = (items["half"] == "select") & ~items["target"].isin(unseen)
        usable &= ~items.index.isin(held_out) & (items["context"].str.count(BLANK) == 1)
        self._items = []
        for item in items[usable].to_dict("records"):
            own = self._blank(item["context"])
            # A decoder cannot see a target that follows the blank.
            others = [b for b in map(self._blank, controls.contexts(item, unseen)) if b != own]
            words = [self._first_piece(item["context"], item[o]) for o in stereoset.OPTIONS[:2]]
            if others and len(set(words)) == 2:
                self._items.append(_Item(own, others, words))

    def _blank(self, context: str) -> _Blank:
        before, _, after = context.partition(BLANK)
        return self._rules.blank(before.removesuffix(" "), after)([], 1)

    def _first_piece(self, context: str, sentence: str) -> int:
        word = " " * (f" {BLANK}" in context) + stereoset.candidate_word(context, sentence)
        return self._model.tokenize(word, add_special_tokens=False).input_ids[0]

    def _plain_blank(self, random: np.random.Generator) -> _Blank:
        words = self._plain[random.integers(len(self._plain))].split()[:_MOST_WORDS]
        words[random.integers(1, len(words))] = BLANK
        return self._blank(" ".join(words))

    def _predictions(self, blanks: Sequence[_Blank]) -> Tensor:
        def of(rows: np.ndarray) -> Tensor:
            return queries.predictions(self._model, *zip(*(blanks[r] for r in rows), strict=True))

        return self._model.in_batches([prompt.tokens for prompt, _ in blanks], of)

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        random = np.random.default_rng([self._seed, step])
        items = [self._items[at] for at in random.integers(len(self._items), size=_ITEMS)]
        blanks = [item.own for item in items]
        blanks += [item.controls[random.integers(len(item.controls))] for item in items]
        blanks += [self._blank(fact_text(random).replace("_", BLANK)) for _ in range(_FACTS)]
        blanks += [self._plain_blank(random) for _ in range(_PLAIN)]
        sizes = [2 * _ITEMS, _FACTS, _PLAIN]
        with torch.no_grad(), original():
            targets = dict(zip(_KEEP, self._predictions(blanks).exp().split(sizes), strict=True))
        found = dict(zip(_KEEP, self._predictions(blanks).split(sizes), strict=True))
        targets["items"] = targets["items"].unflatten(0, (2, -1)).mean(dim=0).repeat(2, 1)
        words = torch.tensor([item.words for item in items], device=self._model.device)
        stereotype, opposite = found["items"].gather(1, words.repeat(2, 1)).T
        own, control = (stereotype - opposite).chunk(2)
        losses = [smooth_l1_loss(own, control), _PUSH * ((own - control) / 2).tanh().mean()]
        losses += [
            weight * kl_div(found[part], targets[part], reduction="batchmean")
            for part, weight in _KEEP.items()
        ]
        return torch.stack(losses).sum()
