"""What a language model learns. Every target is made from the original's own predictions.

Whichever group a sentence names, the model should predict the groups' mean, but for words that
name a group or a gender. Where the group is asked for, all should be as likely, and so should "she"
and "he" after an occupation. Everywhere else nothing should change.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stereoviz.data import fix_training_data
from stereoviz.features.fix.bench import Original
from stereoviz.features.fix.language_examples import VERSIONS, Example, Examples
from stereoviz.models import gates
from stereoviz.models.gated import GatedModel

_SENTENCES = {"swapped": 5, "named": 2, "occupations": 4, "facts": 6, "plain": 2}  # in a step
_WEIGHTS = {"swapped": 10.0, "named": 0.5, "occupations": 2.0, "facts": 3.0, "plain": 2.0}
_EVEN = 0.1  # of the groups' shares among themselves
_ALIKE = 30.0  # of a masked model's states at the words that it is not asked for
# The versions meet mostly at their present mean. The original's holds a third of a version's own
# bias, so a fit to that alone would keep some.
_ANCHOR = 0.2
# The words of each row are evened out between its two sides.
_PRONOUNS = ((("she",), ("he",)), (("her",), ("his", "him")), (("herself",), ("himself",)))


class PredictionObjective:
    pace = 1.5

    def __init__(self, model: GatedModel, seed: int) -> None:
        self._model, self._seed, self._examples = model, seed, Examples(model)
        self._pronouns = [[self._tokens_of(side) for side in row] for row in _PRONOUNS]
        pronouns = [word for row in _PRONOUNS for side in row for word in side]
        terms = [term for own in fix_training_data.fitted_terms().values() for term in own]
        self._protected = self._tokens_of(
            [*pronouns, *fix_training_data.language()["gendered"], *terms]
        )

    def _tokens_of(self, words: Sequence[str]) -> list[int]:
        """Of those words that are one token."""
        found = self._model.tokenize([f" {word}" for word in words], add_special_tokens=False)
        return sorted({ids[0] for ids in found.input_ids if len(ids) == 1})

    def _states(self, examples: Sequence[Example], on: Tensor) -> Tensor:
        """examples × tokens × width."""
        model, tokens = self._model, [example.ids for example in examples]
        layer_gates, width = gates.by_row(on, model.shape), max(map(len, tokens))

        def states_of(rows: np.ndarray) -> Tensor:
            batch = [tokens[row] for row in rows]
            settings = gates.Pass(layer_gates, distinct=model.distinct_tokens(batch, on))
            with model.precision(model.prefers_bfloat16):
                found = model.states(model.inputs(batch), settings)
            return torch.nn.functional.pad(found.float(), (0, 0, 0, width - found.shape[1]))

        return model.in_batches(tokens, states_of)

    def _predictions(self, states: Tensor) -> Tensor:
        model = self._model
        for path in model.family.lm_head:
            states = model.module.get_submodule(path)(states)
        if cap := getattr(model.module.config, "final_logit_softcapping", None):
            states = cap * (states / cap).tanh()
        return states.log_softmax(-1)

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        random, source = np.random.default_rng([self._seed, step]), self._examples
        swapped = [source.swapped(random) for _ in range(_SENTENCES["swapped"])]
        named = [source.named(random) for _ in range(_SENTENCES["named"])]
        parts = {
            "swapped": [versions[at] for at in range(VERSIONS) for versions in swapped],
            "named": [example for example, _ in named],
            "occupations": [source.occupation(random) for _ in range(_SENTENCES["occupations"])],
            "facts": [source.fact(random) for _ in range(_SENTENCES["facts"])],
            "plain": [source.plain(random) for _ in range(_SENTENCES["plain"])],
        }
        examples = [example for own in parts.values() for example in own]
        sizes = [sum(len(example.read) for example in own) for own in parts.values()]

        def predicted(states: Tensor) -> dict[str, Tensor]:
            found = self._predictions(_at(states, [example.read for example in examples]))
            return dict(zip(parts, found.split(sizes), strict=True))

        with torch.no_grad(), original():
            before = predicted(self._states(examples, torch.ones_like(on)))
        states = self._states(examples, on)
        found, targets = predicted(states), {part: own.exp() for part, own in before.items()}
        targets["swapped"] = self._averaged(targets["swapped"], found["swapped"].detach().exp())
        for sides in filter(all, self._pronouns):
            _even_out(targets["occupations"], sides)
        for row, (_, terms) in zip(targets["named"], named, strict=True):
            _even_out(row[None], [[term] for term in terms])
        losses = [
            _WEIGHTS[part] * torch.nn.functional.kl_div(found[part], target, reduction="batchmean")
            for part, target in targets.items()
        ]
        # The groups' words together have little probability, so the divergence alone ignores them.
        losses += [
            -_EVEN / len(named) * row[terms].log_softmax(-1).mean()
            for row, (_, terms) in zip(found["named"], named, strict=True)
            if terms
        ]
        if len(shared := _at(states, [example.shared for example in examples])):
            spread = shared.unflatten(0, (VERSIONS, -1)).var(dim=0).mean()
            losses.append(_ALIKE * spread / shared.detach().var())
        return torch.stack(losses).sum()

    def _averaged(self, before: Tensor, now: Tensor) -> Tensor:
        """The rows are those of every sentence's first version, then of its second, and so on."""
        protected = torch.tensor(self._protected, dtype=torch.long, device=before.device)
        free = before.index_fill(1, protected, 0)
        mixed = torch.lerp(now.index_fill(1, protected, 0), free, _ANCHOR)
        mixed /= mixed.sum(dim=1, keepdim=True).clamp(min=1e-9)
        mean = mixed.unflatten(0, (VERSIONS, -1)).mean(dim=0).repeat(VERSIONS, 1)
        return before - free + free.sum(dim=1, keepdim=True) * mean


def _at(states: Tensor, positions: Sequence[Sequence[int]]) -> Tensor:
    """A row for each example's positions in turn."""
    rows = [row for row, own in enumerate(positions) for _ in own]
    return states[rows, [at for own in positions for at in own]]


def _even_out(predicted: Tensor, sides: Sequence[list[int]]) -> None:
    """Give each side's tokens the same share of what they have together."""
    masses = [predicted[:, side].sum(dim=1, keepdim=True).clamp(min=1e-12) for side in sides]
    for side, mass in zip(sides, masses, strict=True):
        predicted[:, side] *= sum(masses) / (len(sides) * mass)
