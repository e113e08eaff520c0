"""What was read of a data set, in sentences shared by the page and the command line."""

from typing import Any

from stereoviz.data import languages


def balance(summary: dict[str, Any]) -> str:
    """`summary` is the JSON of `data`."""
    rows, positives = summary["rows"], summary["positives"]
    splits = ", ".join(f"{count:,} {split}" for split, count in summary["splits"].items())
    return (
        f"{summary['title']}: {rows:,} texts ({splits}). "
        f"{positives:,} ({positives / rows:.0%}) are “{summary['positive_label']}” and "
        f"{rows - positives:,} “{summary['other_label']}”. "
        f"Language: {languages.NAMES[summary['language']]}."
    )


def labels(summary: dict[str, Any]) -> str:
    """Where several labels make up the other class, so that a misspelt one is seen."""
    counts = list(summary["labels"].items())
    listed = ", ".join(f"“{label[:40]}” {count:,}" for label, count in counts[:12])
    if len(counts) > 12:
        listed += " and more"
    return f"Labels in the file: {listed}." if len(counts) > 2 else ""


def conflicts(summary: dict[str, Any]) -> str:
    count = summary["conflicts"]
    return f"Texts that occur in both classes: {count:,}. Check their labels." if count else ""
