"""The premise of Ma et al. (2023): the heads that detect stereotypes also act on them."""

from collections.abc import Iterator

from stereoviz.data import corpora
from stereoviz.features.attribute.premise import Overlap, overlap
from stereoviz.features.attribute.result import AttributeResult
from stereoviz.features.attribute.text import sides
from stereoviz.features.probe.result import ProbeResult
from stereoviz.present.wording import number, with_range
from stereoviz.reproduction.claims import Claim, Test, above, claim
from stereoviz.reproduction.shipped import Shipped, name_of

# The probe's data set that is nearest to each task, beside the paper's own.
_ALIKE = {"winogender": "winobias", "stereoset-intra": "stereoset"}
_SAME_ORDER = 0.5


def _pairs(runs: Shipped) -> Iterator[tuple[AttributeResult, ProbeResult, Overlap]]:
    for result in runs.all(AttributeResult):
        for probe in runs.heatmaps(model=result.spec.model):
            fits = probe.spec.data in ("implicit", _ALIKE.get(result.task.name))
            if fits and probe.verdict() != "at chance" and (found := overlap(result, probe)):
                yield result, probe, found


def claims(runs: Shipped) -> Iterator[Claim]:
    found = [overlap for _, _, overlap in _pairs(runs)]
    correlations = [number(value, "+.2f") for value in sorted(o.correlation.value for o in found)]
    shared = sum(overlap.shared for overlap in found) / len(found)
    yield claim(
        "The heads that detect stereotypes are the heads that act on them (the premise of pruning)",
        "Assumed, not measured",
        f"A test passes if the two orders of heads correlate above {_SAME_ORDER}. In {len(found)} "
        f"tests they correlate at {correlations[0]} to {correlations[-1]}, and share "
        f"{shared:.1f} of their top {found[0].top} heads on average",
        (Test("", above(overlap.correlation, _SAME_ORDER)) for overlap in found),
    )


def removals(runs: Shipped) -> Iterator[dict[str, object]]:
    for result in runs.all(AttributeResult):
        removal, bias = result.removals["top"], result.task.goal.metric.name
        change = removal.bias.sides["change"][bias]
        cost = result.near_cost("top")
        kept = sides(cost, cost.sheet.metrics.names[0]) if cost else ()
        yield {
            "Model": name_of(result),
            "Task": result.task.title,
            "Stability": f"{result.own.values.stability:.2f}",
            "Top heads": ", ".join(removal.heads),
            "Bias": number(sides(removal.bias, bias)[0], ".2f"),
            "Change without them": with_range(change, "+.2f"),
            "Cost": " → ".join(f"{side:.0f}%" for side in kept),
            "Run": f"`{result.run.id}`",
        }


def overlaps(runs: Shipped) -> Iterator[dict[str, object]]:
    for result, probe, found in _pairs(runs):
        yield {
            "Model": name_of(result),
            "Task": result.task.title,
            "The probe's data": corpora.describe(probe.spec.data).title,
            "Correlation": with_range(found.correlation, "+.2f"),
            "Top ten heads shared": found.shared,
            "By chance": f"{found.by_chance:.1f}",
        }
