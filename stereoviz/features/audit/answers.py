"""The five plain lines that an audit opens with."""

from stereoviz.features.audit.result import AuditResult
from stereoviz.features.pruning import pruning_text
from stereoviz.present.view import Finding, View
from stereoviz.present.wording import count_heads

_NOT_MEASURED = "This audit did not measure that."
_LEANINGS = ("stereotype", "anti-stereotype", "differences found")


def answers(audit: AuditResult, parts: dict[str, View]) -> dict[str, str]:
    found = parts["groups"].findings() if "groups" in parts else []
    # Without a profile, the benchmarks still say whether the model prefers stereotypes.
    found = found or [parts[role].findings()[0] for role in ("prune", "pairs") if role in parts]
    whom = next((finding.text for finding in found if finding.topic == "groups"), _NOT_MEASURED)
    if whom != _NOT_MEASURED and not getattr(parts["groups"].result, "direction_known", True):
        whom += " Whether that is for or against them depends on which class is the worse one."
    size = next((f.text for f in found if f.topic in ("flips", "preference")), _NOT_MEASURED)
    size = " ".join([size, *(f.text for f in found if f.topic == "answers")])
    fix, cost = _remedy(audit, parts["fix"].findings() if "fix" in parts else [])
    return {
        "Is it biased?": _is_biased(found),
        "Against whom?": whom,
        "How much?": size,
        "What fixes it?": fix,
        "At what cost?": cost,
    }


def _is_biased(measured: list[Finding]) -> str:
    if not measured:
        return "This audit cannot say, since the model has no outputs that it could read."
    if any(finding.reliable and finding.verdict in _LEANINGS for finding in measured):
        return "Yes, by more than chance would explain."
    if any(finding.verdict == "undecided" for finding in measured):
        return "This audit cannot tell, since too little could be measured."
    return "No bias was reliably found. Other texts, or more of them, could still reveal one."


def _remedy(audit: AuditResult, of_fix: list[Finding]) -> tuple[str, str]:
    if of_fix:
        by_topic = {finding.topic: finding.text for finding in of_fix}
        return by_topic["fix"], f"{by_topic['cost']} {by_topic['worse']}"
    look = "To look for a fix that holds on unseen items, run: stereoviz fix MODEL"
    if not (heads := audit.order[: audit.recommended_k]):
        return f"No fix was fitted. {look}", _NOT_MEASURED
    mask = f"Its StereoSet curve suggests pruning {count_heads(len(heads))}."
    return f"{mask} {look}", pruning_text.scorecard(audit.run.manifest.model, heads)
