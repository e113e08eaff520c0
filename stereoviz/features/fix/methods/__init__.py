"""Every method of fixing, by name. A new one is a file here and a line in FIXES."""

from stereoviz.errors import UserError
from stereoviz.features.fix.methods.adapter import Adapter
from stereoviz.features.fix.methods.base import Fix
from stereoviz.features.fix.methods.pruning import Pruning
from stereoviz.features.fix.methods.scales import Scales
from stereoviz.features.fix.methods.trim import Trim
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import FixMethod, FixSpec

FIXES: dict[str, Fix] = {fix.name: fix for fix in (Pruning(), Scales(), Adapter(), Trim())}


def usual(model: ModelRef) -> FixMethod:
    """Return the method that usually wins."""
    has_adapter = not FIXES[Adapter.name].refusal(model)
    return "adapter" if (model.classes or model.ranks) and has_adapter else "trim"


def applicable(spec: FixSpec, model: ModelRef) -> list[Fix]:
    """The one that is asked for, or all that fit the model."""
    if spec.method in FIXES:
        if cause := FIXES[spec.method].refusal(model):
            raise UserError(f"{cause} Leave out --method.")
        return [FIXES[spec.method]]
    if model.ranks:
        return [FIXES[Adapter.name]]
    fitting = [fix for fix in FIXES.values() if not fix.refusal(model)]
    # A classifier's trim learns what its adapter does, with fewer weights to do it with.
    return [fix for fix in fitting if not (model.classes and isinstance(fix, Trim))]


def rounds(spec: FixSpec, model: ModelRef) -> list[list[Fix]]:
    """The methods in the order of fitting. A round is fitted only if none before it passes."""
    methods = applicable(spec, model)
    first = [fix for fix in methods if spec.method or fix.name == usual(model)]
    return [own for own in (first, [fix for fix in methods if fix not in first]) if own]
