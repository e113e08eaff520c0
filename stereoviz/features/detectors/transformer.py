"""The transformer detector's weights: the paper's head, on an encoder that a preset may train."""

from torch import Tensor, nn

from stereoviz.attribution.reader import Reader
from stereoviz.features.detectors.presets import WINDOW_TOKENS
from stereoviz.models.gated import GatedModel
from stereoviz.runs.specs import Preset

_HEAD_WIDTH = 256
_DROPOUT = 0.3
_LORA_RANK = 8


class Transformer(nn.Module):
    """Changes `encoder` in place."""

    def __init__(self, encoder: GatedModel, preset: Preset) -> None:
        super().__init__()
        self.trunk = encoder.trunk
        self.head = nn.Sequential(
            nn.Linear(encoder.ref.width, _HEAD_WIDTH),
            nn.ReLU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(_HEAD_WIDTH, 2),
        ).to(encoder.device)
        if preset == "lora":
            self._add_adapters(encoder.family.blocks)
        elif preset == "full":
            for name, parameter in self.trunk.named_parameters():
                parameter.requires_grad_(not name.startswith("pooler."))
        self.eval()
        last_layer = range(encoder.shape.size - encoder.shape.heads, encoder.shape.size)
        self.reader = Reader(encoder, self.log_odds, last_layer, WINDOW_TOKENS)

    def _add_adapters(self, blocks: str) -> None:
        from peft import LoraConfig, inject_adapter_in_model  # slow to import

        layers = [
            name
            for name, module in self.trunk.named_modules()
            if isinstance(module, nn.Linear) and name.startswith(blocks)
        ]
        config = LoraConfig(r=_LORA_RANK, lora_alpha=2 * _LORA_RANK, target_modules=layers)
        inject_adapter_in_model(config, self.trunk)

    def log_odds(self, states: Tensor) -> Tensor:
        """A softmax over two classes is the sigmoid of this."""
        logits = self.head(states)
        return logits[:, 1] - logits[:, 0]
