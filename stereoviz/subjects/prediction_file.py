"""Any system at all, as the file of predictions that a user got from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from stereoviz.data import amounts, labels, predictions, tables, user_tables
from stereoviz.data.classes import Classes
from stereoviz.data.tables import Table
from stereoviz.data.user_files import File
from stereoviz.errors import UserError
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef, digest
from stereoviz.runs.specs import NUMBER, ProfileSpec, Spec
from stereoviz.subjects.subject import SUMS_WITHIN, Subject


def numbered(texts: Sequence[str]) -> pd.DataFrame:
    """Return id and text. The ids start with a tag of the whole list, to tell lists apart."""
    tag = f"t{digest(list(texts))[:6]}"
    return pd.DataFrame({"id": [f"{tag}-{at + 1}" for at in range(len(texts))], "text": texts})


def held(file: File | Table, spec: ProfileSpec) -> str:
    """Read the file, and return the name of its copy."""
    if spec.answers and labels.plain(spec.answers) != NUMBER:
        raise UserError("A file's classes are its own predictions, so leave out --answers.")
    table = file if isinstance(file, Table) else tables.read(file, predictions.COLUMNS)
    rows = predictions.rows_of(table, bool(spec.answers), spec.worse_class)
    options = spec.model_dump(include={"encoding", "sheet"}, exclude_none=True)
    source, numbers = getattr(file, "name", ""), rows.index.tolist()
    about = user_tables.About(title=table.title, source=source, options=options, numbers=numbers)
    copy = user_tables.Copy("predictions", about, rows.reset_index(drop=True))
    return (copy if source else copy.without_file()).hold()


class PredictionFile(Subject):
    def __init__(self, ref: SubjectRef) -> None:
        self.classes, self._copy = Classes.of(ref), ref.revision
        self._outputs = pd.DataFrame()

    @classmethod
    def resolve(cls, spec: Spec) -> SubjectRef | None:
        if not (isinstance(spec, ProfileSpec) and (name := spec.predictions)):
            return None
        if not user_tables.is_name(name):
            name = held(File.at(Path(name), spec), spec)
        outputs = predictions.outputs_of(name).dropna()
        are_amounts = list(outputs) == [predictions.AMOUNT]
        adds_up = np.allclose(outputs.sum(axis=1), 1, atol=SUMS_WITHIN)
        return SubjectRef(
            name=spec.model or user_tables.about(name).title,
            revision=name,
            classes=amounts.SIDES if are_amounts else tuple(map(str, outputs)),
            multi_label=not (are_amounts or adds_up),
            gives_amounts=are_amounts,
        )

    @classmethod
    def open(cls, job: Job) -> Self:
        return cls(job.manifest.subject)

    def prepare(self, texts: Sequence[str]) -> None:
        outputs = predictions.outputs_of(self._copy).reindex(numbered(texts)["id"])
        self._outputs = outputs.set_axis(list(texts))

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        return self._outputs.loc[list(texts)].to_numpy(float)

    def why_unanswered(self) -> str:
        return "Add a prediction to each row of the file."
