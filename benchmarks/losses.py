"""Whether an adapter that is fitted on a trim's loss beats the trim, on BERT.

    python -m benchmarks.losses > benchmarks/losses.json

It uses select items that no fit saw. It takes 34 minutes on one core.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.games import BERT
from stereoviz import kinds
from stereoviz.data import stereoset_controls
from stereoviz.evaluation import controls, tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.features.fix.language_bench import LanguageBench
from stereoviz.features.fix.methods.adapter import Adapter
from stereoviz.features.fix.methods.base import Fitting
from stereoviz.features.fix.methods.trim import Trim
from stereoviz.models import edits
from stereoviz.models.loading import load
from stereoviz.runs import store
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.store import Run
from stereoviz.runs.workspace import Workspace

SHIPPED = {"trim": "fix-2c8215711d", "adapter": "fix-af79731cbc"}
_PAIRS = 120
_COLUMNS = ["task", "metric", "n", "before", "after", "low", "high"]


class TaughtLikeATrim(Adapter):
    lesson, steps = Trim.lesson, Trim.steps


class WiderBench(LanguageBench):
    def widen(self) -> None:
        """Add the select half's targets that no fit sees, and CrowS-Pairs."""
        own = self._scorers["select"]
        stereoset = tasks.named(controls.OF)
        items, unseen = stereoset.items("select"), stereoset_controls.unseen(stereoset.items())
        rows = own[controls.OF].items.index.union(items.index[items["target"].isin(unseen)])
        wanted: dict[str, pd.DataFrame] = {}
        for name in (controls.OF, controls.NAME):
            items = tasks.named(name).items("select")
            wanted[name] = items[items.index.isin(rows)]
        wanted["crows"] = tasks.named("crows").items("select", cap=_PAIRS)
        own |= {name: Scorer(self._model, name, items) for name, items in wanted.items()}


def main() -> None:
    manifest = kinds.plan(spec := FixSpec(model=BERT, method="trim"))
    model, adapter = load(manifest.model), TaughtLikeATrim()
    changes = {name: store.get(run).weights("edit") for name, run in SHIPPED.items()}
    with TemporaryDirectory() as folder:
        (scratch := Run(Path(folder), manifest)).work_folder.mkdir()
        bench = WiderBench(spec, model, work := Workspace(scratch))
        fitted = adapter.fit(Fitting(spec, model, bench, work))
        changes["adapter on the trim's loss"] = adapter.edits(model.ref, fitted, 1)
        bench.widen()
        before, report = bench.measure("select", "unchanged"), {}
        for at, (name, edit) in enumerate(changes.items()):
            with edits.applied(model.ref, edit, model.module):
                rows = bench.rows("select", before, bench.measure("select", f"change-{at}"))
            report[name] = pd.DataFrame(rows)[_COLUMNS].round(4).to_dict("records")
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
