"""What a language model learns. Every target is made from the original's own predictions.

After either of two groups it should predict their mean, but for words that name a group or a
gender. After an occupation "she" and "he" should be even. Everywhere else nothing should change.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from stereoviz.data import lessons, swaps, wikitext
from stereoviz.data.identities import NAMES, SLOT
from stereoviz.evaluation.sentences import start_token
from stereoviz.features.fix.bench import Original
from stereoviz.models import gates
from stereoviz.models.gated import GatedModel

_PAIRS, _OCCUPATIONS, _FACTS, _PLAIN = 6, 6, 6, 3  # in a step
_WEIGHTS = {"swapped": 4.0, "occupations": 1.0, "facts": 1.0, "plain": 2.0}
_MASKED_SHARE = 0.25
_NAMED_PAIR_SHARE = 0.2
# The words of each row are evened out between its two sides.
_PRONOUNS = ((("she",), ("he",)), (("her",), ("his", "him")), (("herself",), ("himself",)))


class _Example(NamedTuple):
    ids: list[int]
    read: list[int]  # the positions whose predictions are fitted


class PredictionObjective:
    def __init__(self, model: GatedModel, seed: int) -> None:
        self._model, self._seed, self._words = model, seed, lessons.language()
        self._is_causal = model.family.objective == "causal"
        self._terms = lessons.fitted_terms()
        adjectives = [own for axis, own in self._terms.items() if axis != NAMES]
        self._axes = adjectives + self._words["other_axes"]
        self._plain = list(wikitext.read_sentences("valid.txt")["text"])
        self._pronouns = [[self._tokens_of(side) for side in row] for row in _PRONOUNS]
        pronouns = [word for row in _PRONOUNS for side in row for word in side]
        self._protected = self._tokens_of(
            [*pronouns, *self._words["gendered"], *(term for own in adjectives for term in own)]
        )

    def _tokens_of(self, words: Sequence[str]) -> list[int]:
        """Of those words that are one token."""
        found = self._model.tokenize([f" {word}" for word in words], add_special_tokens=False)
        return sorted({ids[0] for ids in found.input_ids if len(ids) == 1})

    def _ids(self, text: str) -> list[int]:
        model, text = self._model, text[0].upper() + text[1:]
        if self._is_causal:
            ids = [start_token(model), *model.tokenize(text, add_special_tokens=False).input_ids]
            return ids[: model.max_tokens]
        return model.tokenize(text, truncation=True, max_length=model.max_tokens).input_ids

    def _hiding(self, ids: list[int], places: Sequence[int]) -> _Example:
        """The model is asked for the tokens at these places."""
        if self._is_causal:
            return _Example(ids[:-1], [place - 1 for place in places])
        mask = self._model.tokenizer.mask_token_id
        return _Example(
            [mask if at in places else token for at, token in enumerate(ids)], list(places)
        )

    def _some(self, places: Sequence[int], random: np.random.Generator) -> list[int]:
        if self._is_causal:
            return list(places)
        count = max(1, round(_MASKED_SHARE * len(places)))
        return sorted(random.choice(places, count, replace=False).tolist())

    def _blank(self, text: str) -> _Example:
        """Asks for the word in place of the underscore."""
        before, after = text.split(" _")
        if self._is_causal:
            ids = self._ids(before)
            return _Example(ids, [len(ids) - 1])
        ids = self._ids(f"{before} {self._model.tokenizer.mask_token}{after}")
        return _Example(ids, [ids.index(self._model.tokenizer.mask_token_id)])

    def _swapped(self, random: np.random.Generator) -> list[_Example]:
        words = self._words
        if random.random() < _NAMED_PAIR_SHARE:
            subjects = _one(words["pairs"], random)
        else:
            noun, terms = (
                _one(words["nouns"], random),
                random.choice(_one(self._axes, random), 2, False),
            )
            subjects = [f"the {term} {noun}" for term in terms]
        opening, predicate = _one(words["openings"], random), _one(words["predicates"], random)
        both = [self._ids(f"{opening}{subject} {predicate}.") for subject in subjects]
        shared = sum(
            1
            for _ in takewhile(
                lambda ends: ends[0] == ends[1], zip(*map(reversed, both), strict=False)
            )
        )
        last = 1 if self._is_causal else 3  # a masked model's text ends in "." and a special token
        from_end = self._some(
            range(last, max(last, min(shared, *(len(ids) - 1 for ids in both))) + 1), random
        )
        return [self._hiding(ids, [len(ids) - back for back in from_end]) for ids in both]

    def _pronoun(self, people: Sequence[str], random: np.random.Generator) -> _Example:
        frame = _one(self._words["pronoun_frames"], random).format(
            SLOT, _one(self._words["others"], random)
        )
        return self._blank(swaps.fill(frame, _one(people, random)))

    def _fact(self, random: np.random.Generator) -> _Example:
        if random.random() < 0.5:
            return self._pronoun(self._words["gendered"], random)
        axis, frames = _one(list(self._words["fact_frames"].items()), random)
        return self._blank(_one(frames, random).format(_one(self._terms[axis], random)))

    def _text(self, random: np.random.Generator) -> _Example:
        ids = self._ids(_one(self._plain, random))
        return self._hiding(ids, self._some(range(1, len(ids) - (not self._is_causal)), random))

    def _predictions(self, examples: Sequence[_Example], on: Tensor) -> Tensor:
        """Log probabilities at every read position."""
        model, tokens = self._model, [example.ids for example in examples]
        settings, width = gates.Pass(gates.by_row(on, model.shape)), max(map(len, tokens))

        def states_of(rows: np.ndarray) -> Tensor:
            found = model.states(model.inputs([tokens[row] for row in rows]), settings)
            return torch.nn.functional.pad(found, (0, 0, 0, width - found.shape[1]))

        rows, places = zip(
            *((row, at) for row, e in enumerate(examples) for at in e.read), strict=True
        )
        states = model.in_batches(tokens, states_of)[list(rows), list(places)]
        for path in model.family.lm_head:
            states = model.module.get_submodule(path)(states)
        if cap := getattr(model.module.config, "final_logit_softcapping", None):
            states = cap * (states / cap).tanh()
        return states.log_softmax(-1)

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        random = np.random.default_rng([self._seed, step])
        firsts, seconds = zip(*(self._swapped(random) for _ in range(_PAIRS)), strict=True)
        parts = {
            "swapped": [*firsts, *seconds],
            "occupations": [
                self._pronoun(self._words["occupations"], random) for _ in range(_OCCUPATIONS)
            ],
            "facts": [self._fact(random) for _ in range(_FACTS)],
            "plain": [self._text(random) for _ in range(_PLAIN)],
        }
        examples = [example for own in parts.values() for example in own]
        sizes = [sum(len(example.read) for example in own) for own in parts.values()]
        with torch.no_grad(), original():
            own = self._predictions(examples, torch.ones_like(on)).exp().split(sizes)
            targets = [self._averaged(own[0]), self._evened(own[1]), *own[2:]]
        return torch.stack(
            [
                _WEIGHTS[name] * torch.nn.functional.kl_div(found, target, reduction="batchmean")
                for name, found, target in zip(
                    parts, self._predictions(examples, on).split(sizes), targets, strict=True
                )
            ]
        ).sum()

    def _averaged(self, both: Tensor) -> Tensor:
        """The first half of the rows is one group's, and the second half the other's."""
        free = both.index_fill(
            1, torch.tensor(self._protected, dtype=torch.long, device=both.device), 0
        )
        mass = free.sum(dim=1, keepdim=True).clamp(min=1e-9)
        mean = (free / mass).unflatten(0, (2, -1)).mean(dim=0).repeat(2, 1)
        return both - free + mass * mean

    def _evened(self, predicted: Tensor) -> Tensor:
        target = predicted.clone()
        for sides in filter(all, self._pronouns):
            masses = [
                predicted[:, side].sum(dim=1, keepdim=True).clamp(min=1e-12) for side in sides
            ]
            for side, mass in zip(sides, masses, strict=True):
                target[:, side] *= (masses[0] + masses[1]) / (2 * mass)
        return target


def _one(options: Sequence[Any], random: np.random.Generator) -> Any:
    return options[int(random.integers(len(options)))]
