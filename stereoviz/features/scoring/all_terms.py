"""A score on identity swaps takes its flip rate from every term, as a profile does.

The task's own items pair off the terms once in each template, which keeps a curve or a heatmap
cheap. They would only estimate that figure.
"""

from dataclasses import replace

import pandas as pd

from stereoviz.data.classes import Classes
from stereoviz.evaluation import tasks
from stereoviz.evaluation.swaps.design import Design
from stereoviz.evaluation.swaps.measurement import Measurement
from stereoviz.runs.files import Arrays, prefixed, within
from stereoviz.runs.result import Result
from stereoviz.runs.specs import ScoreSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects.subject import Subject

_PREFIX = "all terms"


def design_of(spec: ScoreSpec) -> Design:
    """The templates of the request's half and axis. With a cap, only those of its items."""
    design = Design.built_in(half=spec.split)
    items = tasks.named("swaps").items(spec.split, spec.domain, spec.max_items)
    keys = {"axis": "domain"} | ({"cluster": "cluster"} if spec.max_items else {})
    used = pd.MultiIndex.from_frame(items[list(keys.values())])
    return design.only(pd.MultiIndex.from_frame(design.sentences[list(keys)]).isin(used))


def scored(spec: ScoreSpec, subject: Subject, work: Workspace) -> Arrays:
    design = design_of(spec).readable_by(subject)[0]
    clusters = design.sentences[["axis"]].assign(cluster=design.sentences["cluster"].factorize()[0])
    stored = replace(design, sentences=clusters).arrays()
    return prefixed(_PREFIX, design.scored(subject, work) | stored)


def measurements(result: Result) -> dict[str, Measurement]:
    """For all items and for each axis. Empty if the run scored only the task's own items."""
    if not (arrays := within(_PREFIX, result.arrays)):
        return {}
    axes, classes = Design.read(arrays).axes(arrays), Classes.of(result.run.manifest.subject)
    parts = {"all": axes} | {axis.name: [axis] for axis in axes}
    return {name: Measurement(own, classes) for name, own in parts.items()}
