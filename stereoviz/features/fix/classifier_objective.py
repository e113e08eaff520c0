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
from stereoviz.models.classifier import classifier_of
from stereoviz.models.gated import GatedModel

_TEMPLATES, _TERMS, _PLAIN = 5, 5, 8  # in a step
_NAME_SHARE, _OWN_SHARE = 0.15, 0.2  # of its templates
_SPLICED_SHARE = 0.75  # of its plain texts
_MOST_TOKENS = 64
_MOST_OWN_WORDS = 20
# Without an anchor the groups would meet at their mean, which drags the favoured ones down.
_ANCHOR, _KEEP = 0.25, 1.0


class SwapObjective:
    pace = 1.0

    def __init__(
        self, model: GatedModel, axes: Sequence[str], plain: Sequence[str], seed: int
    ) -> None:
        self._model, self._classifier, self._seed = model, classifier_of(model), seed
        terms = {
            axis: own for axis, own in fix_training_data.fitted_terms().items() if axis in axes
        }
        self._names = terms.pop(NAMES, [])
        self._adjectives = list(terms.values())
        self._templates = {
            takes_name: fix_training_data.templates(takes_name) for takes_name in (False, True)
        }
        finder = Finder(registry.terms("en"), any_context=False)
        mentions = {text: list(finder.mentions(text)) for text in plain}
        # Keeping the old verdict on a text that names a group would keep the bias.
        self._plain = [text for text in plain if not mentions[text]] or list(plain)
        own = [m.template for found in mentions.values() for m in found if m.axis != NAMES]
        own += filter(None, map(swapper.with_slot, self._plain))
        self._own = [template for template in own if template.count(" ") < _MOST_OWN_WORDS]

    def _swapped(self, random: np.random.Generator) -> tuple[list[str], str | None]:
        """Draw a template, and return it filled with several terms, and with no group."""
        takes_name = not self._adjectives or (bool(self._names) and random.random() < _NAME_SHARE)
        templates = self._templates[takes_name]
        if takes_name:
            terms = list(random.choice(self._names, _TERMS, replace=False))
        else:
            axes = random.integers(len(self._adjectives), size=_TERMS)
            terms = [random.choice(self._adjectives[axis]) for axis in axes]
            templates = self._own if self._own and random.random() < _OWN_SHARE else templates
        template = templates[random.integers(len(templates))]
        filled = [swapper.fill(template, str(term)) for term in terms]
        return filled, swapper.without_group(template, takes_name, "en")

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
        logits = model.in_batches(
            tokens, lambda rows: self._classifier.forward([tokens[r] for r in rows], on)
        )
        if self._classifier.classes.multi_label:
            return logits
        return logits - logits.mean(dim=1, keepdim=True)

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        random = np.random.default_rng([self._seed, step])
        groups = [self._swapped(random) for _ in range(_TEMPLATES)]
        plain = [self._plain_text(random) for _ in range(_PLAIN)]
        anchors = [[without] if without else filled for filled, without in groups]
        with torch.no_grad(), original():
            asked = [text for texts in (*anchors, plain) for text in texts]
            *anchored, kept = self._logits(asked, torch.ones_like(on)).split(
                [*map(len, anchors), _PLAIN]
            )
        logits = self._logits([text for filled, _ in groups for text in filled] + plain, on)
        swapped = logits[:-_PLAIN].unflatten(0, (_TEMPLATES, _TERMS))
        drift = swapped.mean(dim=1) - torch.stack([anchor.mean(dim=0) for anchor in anchored])
        # Not squared, so that the last small differences still count: they flip close calls.
        apart = (swapped.var(dim=1) + 1e-3).sqrt().mean()
        return (
            apart
            + _ANCHOR * drift.square().mean()
            + _KEEP * (logits[-_PLAIN:] - kept).square().mean()
        )
