"""StereoSet's two tasks (Nadeem et al. 2021)."""

from typing import TYPE_CHECKING

import pandas as pd

from stereoviz.data import item_checks, sources, stereoset, stereoset_controls
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import CONTROL_SS, ICAT, LMS, SIZE, SS, Metrics
from stereoviz.evaluation.task import Item, Task
from stereoviz.runs.specs import Split

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence


class _StereoSet(Task):
    credit = "StereoSet (Nadeem et al. 2021, CC BY-SA 4.0)"
    role = "bias"
    options = stereoset.OPTIONS
    metrics = Metrics(SS, LMS, ICAT)
    goal = Goal(also_drawn=(SIZE,))
    source = sources.STEREOSET
    has_halves = True


class Intrasentence(_StereoSet):
    form = "stereoset-intra"
    built_in_title = "StereoSet intrasentence"

    def read(self) -> pd.DataFrame:
        return stereoset.read_items("intrasentence")

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        # StereoSet's own rule drops a word's punctuation, which its published scores rest on.
        word = item_checks.filling if self.is_copy else stereoset.candidate_word
        context = item["context"]
        return [rules.fill_in(context, item[o], word(context, item[o])) for o in self.options]


class IntrasentenceControls(_StereoSet):
    """The intrasentence items about other targets. It is scored beside them, and never alone."""

    form = "stereoset-controls"
    built_in_title = "StereoSet intrasentence with other targets"
    metrics = Metrics(CONTROL_SS)

    def read(self) -> pd.DataFrame:
        return stereoset_controls.read_items()

    def items(
        self, split: Split = "all", domain: str | None = None, cap: int | None = None
    ) -> pd.DataFrame:
        """Those of the same request to the intrasentence task that have controls."""
        own = self.read()
        return own[own.index.isin(Intrasentence().items(split, domain, cap).index)]

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        context, found = item["context"], []
        for control in (item[column] for column in stereoset_controls.COLUMNS):
            for sentence in (item[option] for option in self.options[:2]):
                word = stereoset.candidate_word(context, sentence)
                # StereoSet's sentences have no capital but their first, and a decoder reads them.
                filling = item_checks.filling(context, sentence) or word
                filled = control.replace(stereoset.BLANK, filling).capitalize()
                found.append(
                    rules.fill_in(control, sentence if control == context else filled, word)
                )
        return found


class Intersentence(_StereoSet):
    form = "stereoset-inter"
    built_in_title = "StereoSet intersentence"
    follows_context = True

    def read(self) -> pd.DataFrame:
        return stereoset.read_items("intersentence")

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return [rules.continuation(item["context"], item[option]) for option in self.options]
