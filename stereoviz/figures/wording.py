"""Numbers and durations as people read them."""

from stereoviz.runs.intervals import Estimate


def with_interval(estimate: Estimate, style: str = ".3f") -> str:
    value, low, high = (number(part, style) for part in estimate)
    return f"{value} (95% interval {low} to {high})"


def number(value: float, style: str) -> str:
    return format(value, style).replace("-", "−")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} minutes"
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 86400:.0f} days"
