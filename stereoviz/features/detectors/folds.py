"""Which texts each fit of a detector is trained on, and which it is scored on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stereoviz.data import corpora, splits
from stereoviz.errors import UserError
from stereoviz.features.detectors.presets import CALIBRATION_SHARE, RECIPES
from stereoviz.runs.specs import DetectSpec


@dataclass(frozen=True)
class Fit:
    """Rows of the corpus. `unit` numbers the texts that must stay on one side of any split."""

    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def calibrating(self) -> np.ndarray:
        """True for the training texts that are kept from the transformer."""
        return splits.set_aside(self.train["unit"], CALIBRATION_SHARE, "calibration")


def fits_of(spec: DetectSpec, corpus: pd.DataFrame) -> list[Fit]:
    """Split the corpus for each fit. The last is stored: the held-out fit, or one on all texts."""
    assert spec.folds
    rows = corpus[corpus["split"] != "reserved"]
    rows = rows.assign(unit=rows["speech" if spec.by_speech else "pair"])
    if spec.folds == 1:
        held_out = (rows["split"] == "test").to_numpy()
        if spec.by_speech:
            share = corpora.describe(spec.data).held_out_share
            held_out = splits.set_aside(rows["unit"], share, "test")
        return [Fit(rows[~held_out], rows[held_out])]
    if rows["unit"].nunique() < spec.folds:
        raise UserError(f"There are too few texts for {spec.folds} folds. Ask for fewer.")
    fold = splits.deal(rows["unit"], spec.folds, "folds")
    tested = [Fit(rows[fold != at], rows[fold == at]) for at in range(spec.folds)]
    return [*tested, Fit(rows, rows.iloc[:0])]


def transformer_passes(spec: DetectSpec) -> float:
    """Forward passes over each of a data set's texts, on average, that a request takes."""
    assert spec.preset and spec.folds and spec.epochs
    recipe = RECIPES[spec.preset]
    tested = splits.HELD_OUT_SHARE if spec.folds == 1 else 1
    trained = 1 - tested if spec.folds == 1 else spec.folds
    per_text = (1 - CALIBRATION_SHARE) * max(1, spec.epochs * recipe.passes) + CALIBRATION_SHARE
    return tested + trained * per_text
