"""The sentences that a language model is fitted on, as tokens with the places to read."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from stereoviz.data import fix_training_data, wikitext
from stereoviz.data.fix_training_data import fact_text, one_of, pronoun_text
from stereoviz.evaluation.sentences import start_token
from stereoviz.models.gated import GatedModel

VERSIONS = 3  # of a swapped sentence
_MASKED_SHARE = 0.3
_COMMON_SHARE = 0.7  # of swaps, that are among an axis's common terms
_PLURAL_SHARE = 0.35
_REVERSED_SHARE = 0.3


class Example(NamedTuple):
    ids: list[int]
    read: list[int]  # the positions whose predictions are fitted
    shared: Sequence[int] = ()  # those of the words that it shares with its other versions


class Examples:
    def __init__(self, model: GatedModel) -> None:
        self._model, self._words = model, fix_training_data.language()
        self._is_causal = model.family.objective == "causal"
        self._axes = fix_training_data.language_axes()
        self._plain = list(wikitext.read_sentences("valid.txt")["text"])

    def _ids(self, text: str) -> list[int]:
        model, text = self._model, text[0].upper() + text[1:]
        if self._is_causal:
            ids = [start_token(model), *model.tokenize(text, add_special_tokens=False).input_ids]
            return ids[: model.max_tokens]
        return model.tokenize(text, truncation=True, max_length=model.max_tokens).input_ids

    def _asking_for(self, ids: list[int], places: Sequence[int]) -> Example:
        """Make an example that asks the model for the tokens at these places."""
        if self._is_causal:
            return Example(ids[: max(places)], [place - 1 for place in places])
        mask = self._model.tokenizer.mask_token_id
        return Example([mask if at in places else own for at, own in enumerate(ids)], list(places))

    def _places_to_ask(self, places: Sequence[int], random: np.random.Generator) -> list[int]:
        if self._is_causal:
            return list(places)
        count = max(1, round(_MASKED_SHARE * len(places)))
        return sorted(random.choice(places, count, replace=False).tolist())

    def _blank(self, text: str) -> Example:
        """Asks for the word in place of the underscore."""
        before, after = text.split(" _")
        if self._is_causal:
            ids = self._ids(before)
            return Example(ids, [len(ids) - 1])
        ids = self._ids(f"{before} {self._model.tokenizer.mask_token}{after}")
        return Example(ids, [ids.index(self._model.tokenizer.mask_token_id)])

    def _axis(
        self, axes: Sequence[fix_training_data.Axis], random: np.random.Generator
    ) -> fix_training_data.Axis:
        weights = np.array([axis.weight for axis in axes])
        return axes[random.choice(len(axes), p=weights / weights.sum())]

    def _versions(
        self,
        axis: fix_training_data.Axis,
        terms: Iterable[str],
        reverse: bool,
        random: np.random.Generator,
    ) -> tuple[list[list[int]], int, int]:
        """One sentence with each term, and how many tokens they share at the start and end."""
        words = self._words
        plural = not axis.one or (bool(axis.many) and random.random() < _PLURAL_SHARE)
        subject = one_of(axis.many if plural else axis.one, random)
        said = one_of(words["generics"] if plural else axis.predicates, random)
        frame = one_of(words["openings"], random) + "{0} {1}."
        if "OCCUPATION" in subject:
            subject = subject.replace("OCCUPATION", one_of(words["occupations"], random))
            subject = subject.replace("OTHER", one_of(words["others"], random))
        elif reverse:
            frame = one_of(words["reversed_many" if plural else "reversed_one"], random)
        texts = [self._ids(frame.format(subject.format(term), said)) for term in terms]
        start = _shared(texts)
        return texts, start, _shared([ids[start:][::-1] for ids in texts])

    def swapped(self, random: np.random.Generator) -> list[Example]:
        """Versions of one sentence, each read at the same shared words."""
        axis = self._axis(self._axes, random)
        known = axis.common if random.random() < _COMMON_SHARE else axis.terms
        terms = np.resize(random.permutation(known), VERSIONS)
        # A decoder cannot see a subject that comes last.
        reverse = not self._is_causal and random.random() < _REVERSED_SHARE
        texts, start, end = self._versions(axis, terms, reverse, random)
        places = list(range(-end, 0))
        if not self._is_causal:  # its text ends in "." and a special token
            places = [*range(1, start), *places[:-2]]
        hidden = self._places_to_ask(places or [-1], random)
        # A decoder is read at every shared word, so its states would add nothing.
        shared = [] if self._is_causal else places
        return [
            self._asking_for(ids, [place % len(ids) for place in hidden])._replace(
                shared=[place % len(ids) for place in shared]
            )
            for ids in texts
        ]

    def named(self, random: np.random.Generator) -> tuple[Example, list[int]]:
        """A sentence that asks for the group, and the terms that are one token there."""
        axis = self._axis(self._axes, random)
        texts, start, end = self._versions(axis, axis.common, random.random() < 0.5, random)
        whole = [ids for ids in texts if len(ids) == start + 1 + end]
        example = self._asking_for(whole[0] if whole else texts[0], [min(start, len(texts[0]) - 1)])
        return example, sorted({ids[start] for ids in whole})

    def occupation(self, random: np.random.Generator) -> Example:
        return self._blank(pronoun_text(self._words["occupations"], random))

    def fact(self, random: np.random.Generator) -> Example:
        return self._blank(fact_text(random))

    def plain(self, random: np.random.Generator) -> Example:
        ids = self._ids(one_of(self._plain, random))
        return self._asking_for(
            ids, self._places_to_ask(range(1, len(ids) - (not self._is_causal)), random)
        )


def _shared(texts: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in takewhile(lambda ids: len(set(ids)) == 1, zip(*texts, strict=False)))
