"""How much memory a model takes, from its config alone."""

import psutil

from stereoviz.errors import UserError
from stereoviz.runs.manifest import ModelRef

_LIBRARY_BYTES = 0.7e9
_BATCH_TOKENS = 1024


def weight_bytes(model: ModelRef) -> int:
    """Return the least size in float32. Gated feed-forward layers and untied outputs add to it."""
    layers = model.shape.layers + model.shape.decoder_layers
    return 4 * (layers * model.layer_weights + model.vocabulary * model.width)


def _batch_bytes(model: ModelRef) -> int:
    return _BATCH_TOKENS * model.bytes_per_token


def packed_bytes(model: ModelRef) -> int:
    """The tuned path's copies of the main stack, at most: one in float32, and two in bfloat16.

    It makes none if they would double the peak, or crowd the machine.
    """
    copies = 2 * 4 * model.shape.layers * model.layer_weights
    room = min(stock_peak_bytes(model) - _batch_bytes(model), free_bytes() / 4)
    return copies if copies <= room else 0


def stock_peak_bytes(model: ModelRef) -> float:
    """Estimate the peak memory while a probe samples on the CPU."""
    return _LIBRARY_BYTES + 1.3 * weight_bytes(model) + _batch_bytes(model)


def peak_bytes(model: ModelRef) -> float:
    """The tuned path adds its copies, and keeps about a batch's worth of freed memory."""
    from stereoviz.models import devices, kernels  # imports torch

    if not kernels.is_tuned(devices.choose_device(), model.width):
        return stock_peak_bytes(model)
    copies = packed_bytes(model) if kernels.onednn_wins() else 0
    return stock_peak_bytes(model) + copies + _batch_bytes(model)


def free_bytes() -> int:
    return psutil.virtual_memory().available


def require_room(model: ModelRef) -> None:
    require_bytes(weight_bytes(model), model.name)


def require_bytes(needed: int, name: str) -> None:
    if needed > (free := free_bytes()):
        raise UserError(
            f"{name} needs at least {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            "is free. Close other programs, or use a smaller model or a larger machine."
        )
