"""Control ss and the own gap: StereoSet's intrasentence scores beside those of their controls."""

from dataclasses import replace

import numpy as np

from stereoviz.evaluation.metrics import CONTROL_SS, OWN_GAP, Metrics
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.evaluation.tasks.stereoset import Intrasentence, IntrasentenceControls

NAME, OF = IntrasentenceControls.form, Intrasentence.form
PASSES = 1.6  # their cost, in passes over the items themselves
HELD_OUT = 120  # select items that a fit to the own gap leaves alone, to be judged on them
METRICS = Metrics(CONTROL_SS, OWN_GAP)


def joined(own: Sheet, controls: Sheet) -> Sheet:
    """The items that have controls, each with its own scores and then theirs."""
    sheet = own.part(np.searchsorted(own.rows, controls.rows))
    scores = np.concatenate([sheet.scores, controls.scores], axis=-1)
    return replace(sheet, scores=scores, measured_by=METRICS)


def compared(own: Comparison, controls: Comparison) -> Comparison:
    sides = (replace(c.sheet, scores=np.stack([c.full, c.pruned])) for c in (own, controls))
    sheet = joined(*sides)
    return Comparison(sheet, *sheet.scores)
