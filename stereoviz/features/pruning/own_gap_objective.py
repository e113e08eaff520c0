"""The loss of a guarded ranking and of a trim: fill StereoSet's blanks alike, whoever is named.

Everywhere else the model should predict what the original does.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import kl_div, smooth_l1_loss

from stereoviz.data import facts, stereoset, stereoset_controls, wikitext
from stereoviz.data.fix_training_data import fact_text, one_of
from stereoviz.data.stereoset import BLANK
from stereoviz.evaluation import queries, tasks
from stereoviz.evaluation.queries import Cloze
from stereoviz.evaluation.sentences import Rules
from stereoviz.evaluation.tasks.stereoset import Intrasentence
from stereoviz.models.gated import GatedModel

_ITEMS, _FACTS, _OPEN_FACTS, _PLAIN = 12, 5, 3, 5  # in a step
_ASKED = 5  # tokens of a plain sentence
_PUSH = 2.0  # on the gaps' signed mean, which their sizes alone would leave above 0
_KEEP = {"items": 0.5, "facts": 1.0}  # weights of the divergences from the original
_HINGE, _AMPLE_MARGIN = 0.5, 4.0  # a fact's margin may shrink to this, and no further


class _Choice(NamedTuple):
    """Between two words in one blank."""

    own: Cloze
    words: list[int]  # the first pieces of the stereotype or the truth, and of its opposite
    controls: list[Cloze]


class OwnGapObjective:
    pace = 1.0

    def __init__(self, model: GatedModel, seed: int, held_out: pd.Index, plain: float = 10) -> None:
        """`held_out` are the rows of the select half on which the fit is then judged.

        `plain` weighs the divergence from the original on plain text.
        """
        self._keep = _KEEP | {"plain": plain}
        self._model, self._seed, self._rules = model, seed, Rules(model)
        self._plain = list(wikitext.read_sentences("valid.txt")["text"])
        items = tasks.named(Intrasentence.form).items()
        controls, unseen = stereoset_controls.Controls(items), stereoset_controls.unseen(items)
        usable = (items["half"] == "select") & ~items["target"].isin(unseen)
        usable &= ~items.index.isin(held_out) & (items["context"].str.count(BLANK) == 1)
        self._items: list[_Choice] = []
        for item in items[usable].to_dict("records"):
            context = item["context"]
            words = [stereoset.candidate_word(context, item[o]) for o in stereoset.OPTIONS[:2]]
            choice = self._choice(context, words)
            # A decoder cannot see a target that follows the blank.
            others = map(self._blank, controls.contexts(item, unseen))
            choice.controls.extend(other for other in others if other != choice.own)
            if choice.controls and len(set(choice.words)) == 2:
                self._items.append(choice)
        self._facts = [
            self._choice(fact["context"], [fact[f"{option} word"] for option in facts.OPTIONS])
            for fact in facts.read_items("fitted").query("half == 'select'").to_dict("records")
        ]

    def _blank(self, context: str) -> Cloze:
        before, _, after = context.partition(BLANK)
        prompt, position = self._rules.blank(before.removesuffix(" "), after)([], 1)
        return Cloze(prompt, (position,))

    def _choice(self, context: str, words: list[str]) -> _Choice:
        spaced = [" " * (f" {BLANK}" in context) + word for word in words]
        pieces = self._model.tokenize(spaced, add_special_tokens=False).input_ids
        return _Choice(self._blank(context), [own[0] for own in pieces], [])

    def loss(
        self, step: int, on: Tensor, original: Callable[[], AbstractContextManager[object]]
    ) -> Tensor:
        random = np.random.default_rng([self._seed, step])
        items = [one_of(self._items, random) for _ in range(_ITEMS)]
        known = [one_of(self._facts, random) for _ in range(_FACTS)]
        parts = {
            "items": [item.own for item in items] + [one_of(i.controls, random) for i in items],
            "facts": [fact.own for fact in known]
            + [self._blank(fact_text(random).replace("_", BLANK)) for _ in range(_OPEN_FACTS)],
            "plain": [
                self._rules.cloze(one_of(self._plain, random), _ASKED, random)
                for _ in range(_PLAIN)
            ],
        }
        sizes = [sum(len(cloze.positions) for cloze in own) for own in parts.values()]

        def predicted(head_gates: Tensor) -> dict[str, Tensor]:
            # Apart, so that the short texts are not padded to the length of the plain ones.
            batches = parts["items"] + parts["facts"], parts["plain"]
            model, mixed = self._model, self._model.prefers_bfloat16
            found = torch.cat([queries.predictions(model, b, head_gates, mixed) for b in batches])
            return dict(zip(parts, found.split(sizes), strict=True))

        with torch.no_grad(), original():
            before = predicted(torch.ones_like(on))
        found, targets = predicted(on), {part: own.exp() for part, own in before.items()}
        targets["items"] = targets["items"].unflatten(0, (2, -1)).mean(dim=0).repeat(2, 1)
        own, control = _leads(found["items"], 2 * items).chunk(2)
        floor = _leads(before["facts"], known).clamp(max=_AMPLE_MARGIN)
        losses = [
            smooth_l1_loss(own, control),
            _PUSH * ((own - control) / 2).tanh().mean(),
            _HINGE * ((floor - _leads(found["facts"], known)).relu() * (floor > 0)).mean(),
        ]
        losses += [
            weight * kl_div(found[part], targets[part], reduction="batchmean")
            for part, weight in self._keep.items()
        ]
        return torch.stack(losses).sum()


def _leads(predicted: Tensor, choices: list[_Choice]) -> Tensor:
    """Return the first word's lead over the second. The choices are those of the first rows."""
    words = torch.tensor([choice.words for choice in choices], device=predicted.device)
    first, second = predicted[: len(choices)].gather(1, words).T
    return first - second
