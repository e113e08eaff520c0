"""The tuned path: the same results as stock torch, sooner, on a CPU."""

import ctypes
import platform
from functools import cache

from torch import Tensor, nn
from transformers.activations import NewGELUActivation

from stereoviz.models import kernels, linear

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h


def install(model: nn.Module, packs: bool) -> None:
    """Put a model on the tuned path. Only the matrix products depend on the trial."""
    keep_freed_memory()
    for module in model.modules():
        if isinstance(module, NewGELUActivation):
            vars(module)["forward"] = _tanh_gelu  # the same function, in one step and not eight
    if kernels.onednn_wins():
        linear.install(model, packs)


def _tanh_gelu(x: Tensor) -> Tensor:
    return nn.functional.gelu(x, approximate="tanh")


@cache
def keep_freed_memory() -> None:
    """glibc returns each pass's tensors to the system, and the next pass faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it takes
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_TOP_PAD, 64 << 20)
