"""Which library multiplies matrices on this machine's CPU.

Stock torch sends float32 products to MKL, which on AMD processors reaches less than half the rate
of the oneDNN in the same wheel. Elsewhere the gain may be nil, so a short trial decides. The
operators are private to torch, and the trial also guards against their change. The public route,
through `to_mkldnn()`, copies every input and output and is about a tenth slower.
"""

import os
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from stereoviz.errors import UserError

_WORTHWHILE = 1.25  # a trial's noise alone can give a tenth, and oneDNN takes more memory
_AS_FAST = 0.9
_WORTH_ROUNDING = 1.5  # only the products get faster, and their inputs must be converted
NARROWEST = 128  # on smaller matrices the call costs more than the product
_TRIAL_TOKENS, _TRIAL_INPUTS, _TRIAL_OUTPUTS = 256, 768, 1536
_TRIAL_ROUNDS = 6
_TOLERANCE = {torch.float32: 1e-5, torch.bfloat16: 2e-2}  # as a share of the largest output
_USUAL_TOKENS = 1024


class Trial(NamedTuple):
    """Operations a second. oneDNN's rate is 0 where it is missing or gives other results."""

    stock: float
    onednn: float


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight.T + bias through oneDNN, with no gradient. The weight may be `packed`."""
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")


def packed(weight: Tensor) -> Tensor:
    """A copy in the order that oneDNN reads, which saves it reordering at every product."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _USUAL_TOKENS)


def allowed() -> bool:
    chosen = os.environ.get("STEREOVIZ_KERNELS") or "auto"
    if chosen not in ("auto", "stock"):
        raise UserError(f"STEREOVIZ_KERNELS must be auto or stock, not {chosen!r}.")
    return chosen == "auto"


def is_tuned(device: torch.device, width: int) -> bool:
    """Whether a model of this width takes the tuned path on this device."""
    return allowed() and device.type == "cpu" and width >= NARROWEST


def onednn_wins(dtype: torch.dtype = torch.float32) -> bool:
    found = trial(dtype)
    # Stock bfloat16 already goes through oneDNN, but converts the weights at every pass.
    return found.onednn > found.stock * (_WORTHWHILE if dtype == torch.float32 else _AS_FAST)


def rate(precision: str | None) -> float:
    """Operations a second, of the products that a model loaded now would use on the CPU."""
    dtype = torch.bfloat16 if precision else torch.float32
    return trial(dtype).onednn if allowed() and onednn_wins(dtype) else trial(dtype).stock


def bfloat16_pays() -> bool:
    return _has_bfloat16() and rate("bfloat16") > _WORTH_ROUNDING * rate(None)


def _has_bfloat16() -> bool:
    """Without oneDNN's there is no gain, and the trial alone would take half a second."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def describe(device: torch.device, width: int) -> str:
    """Say which products a model uses, for a run's manifest."""
    if not is_tuned(device, width):
        return "stock"
    if not onednn_wins():
        return "tuned, with stock products since oneDNN was no faster in its trial"
    found = trial(torch.float32)
    return f"oneDNN, {found.onednn / found.stock:.1f} times as fast as stock in its trial"


@cache
@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def trial(dtype: torch.dtype) -> Trial:
    random = torch.Generator().manual_seed(0)  # the global one seeds training
    shapes = (_TRIAL_TOKENS, _TRIAL_INPUTS), (_TRIAL_OUTPUTS, _TRIAL_INPUTS), (_TRIAL_OUTPUTS,)
    x, weight, bias = (torch.randn(shape, generator=random).to(dtype) for shape in shapes)
    routes: list[Callable[[], Tensor]] = [lambda: torch.nn.functional.linear(x, weight, bias)]
    exact = torch.nn.functional.linear(x.double(), weight.double(), bias.double())
    try:
        ready = packed(weight)
        errors = [
            (product(x, form, bias) - exact).abs().max()
            for form in (ready, weight, weight.T.contiguous().T)
        ]
        if all(error <= _TOLERANCE[dtype] * exact.abs().max() for error in errors):
            routes.append(lambda: product(x, ready, bias))
    except (AttributeError, RuntimeError, TypeError):
        pass  # no oneDNN in this build, no such operator, or no instructions for this dtype
    # They take turns and the best round counts, so that other programs disturb both alike.
    rounds = [[_seconds(route) for route in routes] for _ in range(_TRIAL_ROUNDS)]
    rates = [2 * x.numel() * len(weight) / min(times) for times in zip(*rounds, strict=True)]
    return Trial(rates[0], rates[1] if len(rates) > 1 else 0.0)


def _seconds(work: Callable[[], Tensor]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Float32Attention(TorchFunctionMode):
    """On a CPU, the backward pass of torch's attention takes five times as long in bfloat16."""

    def __torch_function__(
        self, function: Any, _types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if function is not torch.nn.functional.scaled_dot_product_attention:
            return function(*arguments, **options or {})
        with torch.autocast("cpu", enabled=False):
            named = {name: _widened(value) for name, value in (options or {}).items()}
            return function(*map(_widened, arguments), **named)


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
