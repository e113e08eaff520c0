"""Where a model runs, and how large its batches can be there."""

import os

import torch

from stereoviz.errors import UserError
from stereoviz.runs.manifest import ModelRef

# On a CPU, larger batches only fall out of the cache.
_CPU_TOKENS_PER_THREAD = 512
_MOST_CPU_TOKENS = 2048
_MOST_GPU_TOKENS = 65_536
_SHARE_OF_FREE_MEMORY = 0.5


def choose_device() -> torch.device:
    if chosen := os.environ.get("STEREOVIZ_DEVICE"):
        try:
            return torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError) as error:
            raise UserError(
                f"STEREOVIZ_DEVICE={chosen} cannot be used here. Unset it, or set it to cpu."
            ) from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def batch_tokens(model: ModelRef, device: torch.device) -> int:
    """For a model that is already on the device."""
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    elif device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    else:
        return min(_CPU_TOKENS_PER_THREAD * max(2, torch.get_num_threads()), _MOST_CPU_TOKENS)
    fitting = int(_SHARE_OF_FREE_MEMORY * free / model.bytes_per_token)
    return max(1, min(fitting, _MOST_GPU_TOKENS))
