"""The preflight card, in lines shared by the page and the command line."""

from typing import Any

from stereoviz.data.tables import quoted
from stereoviz.evaluation import tasks
from stereoviz.models.families import FAMILIES, SHARED_LAYERS
from stereoviz.present.wording import counted, duration


def card(found: dict[str, Any]) -> dict[str, str]:
    """`found` is the JSON of `preflight`."""
    heads = {
        "language-model": found["lm_head"],
        "next-sentence": found["next_sentence_head"],
        f"classifier of {quoted(found['classes'])}": found["classes"],
    }
    runs = ["heatmap", "group words", *(tasks.named(name).title for name in found["benchmarks"])]
    runs += ["its own accuracy under pruning"] * bool(found["classes"])
    lacking = "" if found["lm_head"] else " For StereoSet it must borrow its base model's head."
    shared = f" {SHARED_LAYERS}" if FAMILIES[found["family"]].shares_layers else ""
    times = ", ".join(f"{job} {duration(seconds)}" for job, seconds in found["seconds"].items())
    return {
        "Model": f"{FAMILIES[found['family']].title}, {counted(found['layers'], 'layer')} × "
        f"{found['heads']} heads.{shared}",
        "Trained output heads": f"{', '.join(name for name in heads if heads[name]) or 'none'}.",
        "Can be run": f"{', '.join(runs)}.{lacking}",
        "Time on this CPU, roughly": f"{times}.",
        "Memory": f"about {found['memory_gb']:.1f} GB, of {found['free_memory_gb']:.1f} GB free.",
    }
