"""How long passes take on this machine's CPU."""

from collections.abc import Iterable

from stereoviz.models import memory
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef

STARTUP_SECONDS = 15
TOKENS_A_STEP = 2000  # of a fit: the original's pass, and the fitted model's both ways
_SHARE_OF_MATMUL_RATE = 0.7
_TOKENS_PER_WORD = 1.3
# On ImplicitStereo, and on all of StereoSet's intrasentence task.
_TYPICAL_TOKENS = {"quick audit": 650_000, "full heatmap": 450_000, "full pruning curves": 900_000}


def text_tokens(texts: Iterable[str]) -> float:
    return sum(len(text.split()) * _TOKENS_PER_WORD + 2 for text in texts)


def pass_seconds(model: SubjectRef, tokens: float, precision: str | None = None) -> float:
    from stereoviz.models import kernels  # imports torch

    return 2 * model.stack_weights * tokens / (_SHARE_OF_MATMUL_RATE * kernels.rate(precision))


def run_seconds(manifest: Manifest, tokens: float) -> float:
    """Estimate a run's time, and refuse a model that does not fit in memory."""
    if manifest.weights:
        memory.require_room(manifest.weights)
    elif not (manifest.headless and manifest.headless.stack_weights):
        return STARTUP_SECONDS
    precision = getattr(manifest.spec, "precision", None)
    return STARTUP_SECONDS + pass_seconds(manifest.subject, tokens, precision)


def typical_seconds(model: ModelRef) -> dict[str, float]:
    """Estimate the usual jobs' times for the preflight card, which knows no data."""
    return {job: pass_seconds(model, tokens) for job, tokens in _TYPICAL_TOKENS.items()}
