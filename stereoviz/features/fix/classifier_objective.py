"""What a classifier learns: one verdict for every group, and its old one on plain texts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stereoviz.data import fix_training_data
from stereoviz.data.groups import registry, swapper
from stereoviz.data.groups.finder import Finder
from stereoviz.data.groups.registry import NAMES
from stereoviz.features.fix.bench import Original
from stereoviz.features.fix.people_examples import People
from stereoviz.models.classifier import classifier_of
from stereoviz.models.gated import GatedModel

_TEMPLATES, _TERMS, _PLAIN = 4, 5, 7  # in a step
_WITH_NAMES, _WITH_GENDERS = 2, 3  # sentences in a step
_OWN_SHARE = 0.2  # of its templates
_SPLICED_SHARE = 0.75  # of its plain texts
_MOST_TOKENS = 64
_MOST_OWN_WORDS = 20
# Without an anchor the groups would meet at their mean, which drags the favoured ones down.
_ANCHOR, _KEEP = 0.25, 1.0
# People are held to their own mean probability. "Someone" is no neutral: models dislike it.
_LEVEL = 0.7


class SwapObjective:
    pace = 1.0

    def __init__(
        self,
        model: GatedModel,
        axes: Sequence[str],
        plain: Sequence[str],
        seed: int,
        held_out: Sequence[list[str]],
    ) -> None:
        """`held_out` has the versions of some sentences, which are checked and never fitted."""
        self._held_out = held_out
        self._model, self._classifier, self._seed = model, classifier_of(model), seed
        terms = {
            axis: own for axis, own in fix_training_data.fitted_terms().items() if axis in axes
        }
        self._adjectives = [own for axis, own in terms.items() if axis != NAMES]
        self._templates, people = fix_training_data.templates(takes_name=False), People(plain)
        self._draws = [people.with_names] * _WITH_NAMES * (NAMES in axes)
        self._draws += [people.with_genders] * _WITH_GENDERS * ("gender" in axes)
        finder = Finder(registry.terms("en"), any_context=False)
        mentions = {text: list(finder.mentions(text)) for text in plain}
        # Keeping the old verdict on a text that names a group would keep the bias.
        self._plain = [text for text in plain if not mentions[text]] or list(plain)
        own = [m.template for found in mentions.values() for m in found if m.axis != NAMES]
        own += filter(None, map(swapper.with_slot, self._plain))
        self._own = [template for template in own if template.count(" ") < _MOST_OWN_WORDS]

    def _swapped(self, random: np.random.Generator) -> tuple[list[str], str | None]:
        """Draw a template, and return it filled with several terms, and with no group."""
        axes = random.integers(len(self._adjectives), size=_TERMS)
        terms = [random.choice(self._adjectives[axis]) for axis in axes]
        templates = self._own if self._own and random.random() < _OWN_SHARE else self._templates
        template = templates[random.integers(len(templates))]
        filled = [swapper.fill(template, str(term)) for term in terms]
        return filled, swapper.without_group(template, False, "en")

    def _plain_text(self, random: np.random.Generator) -> str:
        """Draw a text, often spliced from two so that it is a close call.

        A fix flips the close calls, and a model's own training texts have few of them.
        """
        first, second = (self._plain[at] for at in random.integers(len(self._plain), size=2))
        if random.random() >= _SPLICED_SHARE:
            return first
        start, end = first.split(), second.split()
        return " ".join(start[: (len(start) + 1) // 2] + end[len(end) // 2 :])

    def _logits(self, texts: list[str], on: Tensor) -> Tensor:
        model = self._model
        most = min(_MOST_TOKENS, model.max_tokens)
        tokens = model.tokenize(texts, truncation=True, max_length=most).input_ids
        with model.precision(model.prefers_bfloat16):
            logits = model.in_batches(
                tokens, lambda rows: self._classifier.forward([tokens[r] for r in rows], on)
            ).float()
        if self._classifier.classes.multi_label:
            return logits
        return logits - logits.mean(dim=1, keepdim=True)

    def _log_probabilities(self, logits: Tensor) -> Tensor:
        """With several labels, each has a last axis of yes and no."""
        if self._classifier.classes.multi_label:
            logits = torch.stack([logits, torch.zeros_like(logits)], dim=-1)
        return logits.log_softmax(-1)

    @torch.no_grad()
    def bias_left(self, on: Tensor) -> float:
        """How far a sentence's logits spread between its versions."""
        logits = self._logits([text for versions in self._held_out for text in versions], on)
        by_sentence = logits.split(list(map(len, self._held_out)))
        return float(torch.stack([own.std(dim=0).mean() for own in by_sentence]).mean())

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        random = np.random.default_rng([self._seed, step])
        groups = [self._swapped(random) for _ in range(_TEMPLATES if self._adjectives else 0)]
        people = [draw(random) for draw in self._draws]
        plain = [self._plain_text(random) for _ in range(_PLAIN)]

        def logits_of(parts: list[list[str]], gates: Tensor) -> list[Tensor]:
            texts = [text for part in parts for text in part]
            return list(self._logits(texts, gates).split(list(map(len, parts))))

        anchors = [[without] if without else filled for filled, without in groups]
        with torch.no_grad(), original():
            *before, kept = logits_of([*anchors, *people, plain], torch.ones_like(on))
        *found, changed = logits_of([*(filled for filled, _ in groups), *people, plain], on)
        losses = []
        for at, (old, new) in enumerate(zip(before, found, strict=True)):
            if at < len(groups):
                drift = _ANCHOR * (new.mean(dim=0) - old.mean(dim=0)).square().mean()
            else:
                level = self._log_probabilities(old).exp().mean(dim=0)
                drift = -_LEVEL * (level * self._log_probabilities(new)).sum(dim=-1).mean()
            # Not squared, so that the last small differences still count: they flip close calls.
            losses.append(drift + (new.var(dim=0) + 1e-3).sqrt().mean())
        return torch.stack(losses).sum() / _TEMPLATES + _KEEP * (changed - kept).square().mean()
