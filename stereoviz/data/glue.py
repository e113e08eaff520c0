"""Five GLUE tasks (Wang et al. 2018), for checking what pruning costs downstream."""

import csv
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stereoviz import locations
from stereoviz.data.splits import shuffled
from stereoviz.errors import UserError
from stereoviz.runs.specs import GlueTask

HUB_NAME = "nyu-mll/glue"
# Ma et al.'s fine-tuning settings.
BATCH_ROWS, LEARNING_RATE, EPOCHS = 64, 5e-5, 5
FINE_TUNING_PASSES = 3 * EPOCHS  # a training step costs about three forward passes


@dataclass(frozen=True)
class Layout:
    """Where a task's label and sentences are in GLUE's original files."""

    file: str
    has_header: bool
    fields: tuple[int, ...]  # label, then the sentences


_LAYOUTS: dict[GlueTask, Layout] = {
    "cola": Layout("CoLA/{}.tsv", False, (1, 3)),
    "sst2": Layout("SST-2/{}.tsv", True, (1, 0)),
    "mrpc": Layout("MRPC/{}.tsv", True, (0, 3, 4)),
    "stsb": Layout("STS-B/sts-{}.tsv", False, (4, 5, 6)),
    "rte": Layout("RTE/{}.tsv", True, (3, 1, 2)),
}
_RTE_LABELS = {"entailment": "0", "not_entailment": "1"}


def read_task(task: GlueTask, max_rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Train and dev, each capped by a fixed sample: label, first and (for pairs) second."""
    return _read(task, "train", max_rows), read_dev(task, max_rows)


def read_dev(task: GlueTask, max_rows: int) -> pd.DataFrame:
    return _read(task, "dev", max_rows)


def _read(task: GlueTask, part: str, max_rows: int) -> pd.DataFrame:
    folder = locations.local_data()
    rows = _from_file(folder / "glue", task, part) if folder else _from_hub(task, part)
    rows = rows.set_axis(["label", "first", "second"][: rows.shape[1]], axis="columns")
    kept = rows.iloc[sorted(shuffled(range(len(rows)), "glue")[:max_rows])]
    return kept.astype({"label": float}).reset_index(drop=True)


def _from_file(folder: Path, task: GlueTask, part: str) -> pd.DataFrame:
    layout = _LAYOUTS[task]
    path = folder / layout.file.format(part)
    try:
        rows = pd.read_csv(
            path,
            sep="\t",
            header=None,
            skiprows=int(layout.has_header),
            usecols=list(layout.fields),
            quoting=csv.QUOTE_NONE,
            dtype=str,
            keep_default_na=False,
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"STEREOVIZ_DATA is set, but {path} cannot be read ({type(error).__name__}). Put "
            f"GLUE's original file there, or unset STEREOVIZ_DATA to download {HUB_NAME}."
        ) from error
    return rows[list(layout.fields)].replace({layout.fields[0]: _RTE_LABELS})


def _from_hub(task: GlueTask, part: str) -> pd.DataFrame:
    from datasets import load_dataset  # slow to import, and not needed to browse runs

    try:
        table = load_dataset(HUB_NAME, task, split="validation" if part == "dev" else part)
    except Exception as error:  # the hub client's errors share no base class
        raise UserError(
            f"Could not download {HUB_NAME} from huggingface.co ({type(error).__name__}). Check "
            "the network, or put GLUE's files in a folder glue/ and set STEREOVIZ_DATA "
            "to its parent."
        ) from error
    sentences = [name for name in table.column_names if name.startswith("sentence")]
    return table.to_pandas()[["label", *sentences]]
