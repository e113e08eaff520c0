"""A fitted factor on each head's output."""

from contextlib import nullcontext

from stereoviz.features.fix.methods.base import Fitting, Trained
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef


class Scales(Trained):
    name, title = "scales", "a scale for each head"
    steps, learning_rate = 50, 0.03

    def fit(self, fitting: Fitting) -> Arrays:
        import torch

        from stereoviz.models.training import weights_of

        model, objective = fitting.model, fitting.bench.objective(self.lesson)
        scales = torch.nn.ParameterDict(
            {"scales": torch.ones(1, model.shape.size, device=model.device)}
        )
        self.descend(fitting, objective, scales, scales["scales"], nullcontext)
        return weights_of(scales)

    def edits(self, model: ModelRef, fitted: Arrays, strength: float) -> Arrays:
        from stereoviz.models.edits import of_head_scales

        return of_head_scales(model, 1 + strength * (fitted["scales"][0] - 1))
