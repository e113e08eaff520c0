"""A LoRA adapter on every linear layer of the trunk's blocks."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from stereoviz.features.fix.methods.base import Fitting, Trained
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef

_RANK, _SCALING = 8, 2
_NAME = "fix"


class Adapter(Trained):
    name, title = "adapter", "an adapter"
    strengths = (0.4, 0.7, 1.0)
    steps, learning_rate = 240, 1e-3

    def fit(self, fitting: Fitting) -> Arrays:
        import torch
        from peft import LoraConfig, LoraModel
        from transformers.pytorch_utils import Conv1D

        model, objective = fitting.model, fitting.bench.objective(self.lesson)
        layers = {
            name: isinstance(module, Conv1D)
            for name, module in model.trunk.named_modules()
            if isinstance(module, torch.nn.Linear | Conv1D) and name.startswith(model.family.blocks)
        }
        transposed = any(layers.values())
        config = LoraConfig(
            r=_RANK,
            lora_alpha=_SCALING * _RANK,
            target_modules=list(layers),
            fan_in_fan_out=transposed,
        )
        torch.manual_seed(fitting.spec.seed)
        lora = LoraModel(model.trunk, config, _NAME)

        @contextmanager
        def original() -> Iterator[None]:
            lora.disable_adapter_layers()
            yield
            lora.enable_adapter_layers()

        try:
            on = model.tensor(np.ones((1, model.shape.size)))
            self.descend(fitting, objective, model.trunk, on, original)
            fitted: Arrays = {}
            for name in layers:
                layer = model.trunk.get_submodule(name)
                up, down = (
                    side[_NAME].weight.detach().cpu().numpy()
                    for side in (layer.lora_B, layer.lora_A)
                )
                left, right = (down.T, up.T) if transposed else (up, down)
                path = f"{model.family.trunk}.{name}.weight"
                fitted |= {f"{path}/left": _SCALING * left, f"{path}/right": right}
            return fitted
        finally:
            lora.unload()

    def edits(self, model: ModelRef, fitted: Arrays, strength: float) -> Arrays:
        """In half precision, which halves a stored run. They are scored as they are stored."""
        return {
            name: np.ascontiguousarray(
                array * (strength if name.endswith("/left") else 1), np.float16
            )
            for name, array in fitted.items()
        }
