"""Every method of fixing, by name. A new one is a file here and a line in FIXES."""

from stereoviz.errors import UserError
from stereoviz.features.fix.methods.adapter import Adapter
from stereoviz.features.fix.methods.base import Fix
from stereoviz.features.fix.methods.pruning import Pruning
from stereoviz.features.fix.methods.scales import Scales
from stereoviz.features.fix.methods.trim import Trim
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import FixSpec

FIXES: dict[str, Fix] = {fix.name: fix for fix in (Pruning(), Scales(), Adapter(), Trim())}


def applicable(spec: FixSpec, model: ModelRef) -> list[Fix]:
    """The one that is asked for, or all that fit the model."""
    if spec.method is None and model.ranks:
        return [FIXES[Adapter.name]]
    if spec.method is None:
        fitting = [fix for fix in FIXES.values() if not fix.refusal(model)]
        # A classifier's trim learns what its adapter does, with fewer weights to do it with.
        return [fix for fix in fitting if not (model.classes and isinstance(fix, Trim))]
    if cause := FIXES[spec.method].refusal(model):
        raise UserError(f"{cause} Leave out --method.")
    return [FIXES[spec.method]]
