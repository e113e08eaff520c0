"""Where a model runs, and how large its batches can be there."""

import logging
import os
import threading
from functools import cache

import torch

from stereoviz.errors import UserError
from stereoviz.runs.manifest import ModelRef

# On a CPU, larger batches only fall out of the cache.
_CPU_TOKENS_PER_THREAD = 512
_MOST_CPU_TOKENS = 2048
_MOST_GPU_TOKENS = 65_536
_SHARE_OF_FREE_MEMORY = 0.5


def choose_device() -> torch.device:
    chosen = os.environ.get("STEREOVIZ_DEVICE")
    # MPS can abort the process when two threads call it at once. So it serves only the main
    # thread, where commands and background runs compute, and a page's threads use the CPU.
    may_use_mps = threading.current_thread() is threading.main_thread()
    if chosen:
        if chosen.startswith("mps") and not may_use_mps:
            return torch.device("cpu")
        if _fault(chosen):
            raise UserError(
                f"STEREOVIZ_DEVICE={chosen} cannot be used here. Unset it, or set it to cpu."
            )
        return torch.empty(0, device=chosen).device
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": may_use_mps and torch.backends.mps.is_available(),
    }
    for name in filter(present.get, present):
        if not (fault := _fault(name)):
            return torch.device(name)
        _warn_once(f"Warning: the GPU cannot be used ({fault}), so the model runs on the CPU.")
    return torch.device("cpu")


def _fault(device: str) -> str:
    """Why the device cannot compute. A card counts as available though torch has no code for it."""
    try:
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return ""


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _free_bytes(device: torch.device) -> int | None:
    """Return a GPU's free memory, or None for another device."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return None


def require_room(device: torch.device, needed_bytes: float, name: str) -> None:
    """Refuses the model `name` before it is moved to a GPU that cannot hold it."""
    if device.type in ("cuda", "mps"):
        getattr(torch, device.type).empty_cache()  # or an earlier model's memory counts as used
    free = _free_bytes(device)
    if free is not None and needed_bytes > free:
        raise UserError(
            f"{name} needs at least {needed_bytes / 1e9:.1f} GB of the GPU's memory, and "
            f"{max(0, free) / 1e9:.1f} GB is free. Close what else uses it, or set "
            "STEREOVIZ_DEVICE=cpu."
        )


def batch_tokens(model: ModelRef, device: torch.device) -> int:
    """Return the most tokens for one batch. The model must already be on the device."""
    free = _free_bytes(device)
    if free is None:
        return min(_CPU_TOKENS_PER_THREAD * max(2, torch.get_num_threads()), _MOST_CPU_TOKENS)
    fitting = int(_SHARE_OF_FREE_MEMORY * free / model.bytes_per_token)
    return max(1, min(fitting, _MOST_GPU_TOKENS))
