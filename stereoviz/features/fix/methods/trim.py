"""Trimming: a head loses a few of its directions, and stays.

Its output x becomes x − U Uᵀ (x − mean), which folds into the output projection and its bias.
"""

import numpy as np

from stereoviz.features.fix.methods.base import Fitting, Trained, first_heads
from stereoviz.models.families import FAMILIES
from stereoviz.present.wording import count_heads
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef

_DIRECTIONS = 4
_PROBING_STEPS = 6  # whose batches give each head's mean, and after the fit its rank


class Trim(Trained):
    name, title = "trim", "trimming"
    steps, learning_rate = 160, 0.02
    lesson = "own gap"

    def refusal(self, model: ModelRef) -> str | None:
        return None

    def fit(self, fitting: Fitting) -> Arrays:
        import torch

        from stereoviz.models.trims import Trims

        model, objective = fitting.model, fitting.bench.objective(self.lesson)
        on, steps = model.tensor(np.ones((1, model.shape.size))), self.step_count(fitting.spec)
        trims = Trims(model, _DIRECTIONS, fitting.spec.seed)

        def loss(step: int) -> "torch.Tensor":
            return objective.loss(step, on, trims.lifted)

        probing = range(steps, steps + min(steps, _PROBING_STEPS))
        with trims.installed():
            with torch.no_grad(), trims.centring():
                for step in probing:
                    loss(step)
            self.descend(fitting, objective, trims, on, trims.lifted)
            order = trims.strongest_first(loss, probing)
        return trims.arrays() | {"order": order}

    def edits(self, model: ModelRef, fitted: Arrays, strength: float) -> Arrays:
        family, shape, edit = FAMILIES[model.family], model.shape, Arrays()
        trimmed = shape.mask(first_heads(fitted, strength)).reshape(-1, shape.heads)
        for layer, path in enumerate(family.projections(shape)[: shape.layers]):
            if not len(heads := np.flatnonzero(trimmed[layer])):
                continue
            # A row for each direction: what it reads of all the heads, and what it then writes.
            reads = np.einsum(
                "hdr,hg->hrgd", fitted["directions"][layer, heads], np.eye(shape.heads)[heads]
            )
            reads = reads.reshape(len(heads) * reads.shape[1], -1)
            writes = np.concatenate(fitted["written"][layer, heads])
            left, right = (-writes.T, reads) if family.heads_axis else (-reads.T, writes)
            edit |= {f"{path}.weight/left": left, f"{path}.weight/right": right}
            if fitted["means"].any():
                shift = reads @ fitted["means"][layer].ravel() @ writes
                edit |= {f"{path}.bias/left": shift[:, None], f"{path}.bias/right": np.ones(1)}
        # In half precision, which halves a stored run. They are scored as they are stored.
        return {name: np.ascontiguousarray(array, np.float16) for name, array in edit.items()}

    def describe(self, model: ModelRef, fitted: Arrays, strength: float) -> str:
        count, (width, directions) = (
            len(first_heads(fitted, strength)),
            fitted["directions"].shape[2:],
        )
        which = "every head" if count == len(fitted["order"]) else f"{count_heads(count)}, each"
        return f"trimming {which} by {directions} of its {width} directions"
