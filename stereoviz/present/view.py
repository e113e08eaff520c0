"""A result as values that the command line, the pages and the report can each show."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import pandas as pd
import plotly.graph_objects as go

from stereoviz.runs.result import Result
from stereoviz.stats.intervals import Estimate

R = TypeVar("R", bound=Result)


class Finding(NamedTuple):
    """Code reads the verdict, and people read the text that is made from it."""

    topic: str
    verdict: str | None
    text: str
    # Whether its interval rules out chance. None for what is only context, or a pointer.
    reliable: bool | None = None
    evidence: Estimate | None = None

    @property
    def standing(self) -> str:
        return {True: "reliable", False: "not reliable", None: "context"}[self.reliable]


class Table(NamedTuple):
    rows: pd.DataFrame
    decimals: int = 1


class Chart(NamedTuple):
    figure: go.Figure
    caption: str


Block = str | Table


class View(Generic[R]):
    """Nothing is computed until it is asked for."""

    heading = ""  # of its section in a report

    def __init__(self, result: R) -> None:
        self.result = result

    def findings(self) -> list[Finding]:
        raise NotImplementedError

    def blocks(self) -> list[Block]:
        """Paragraphs and tables. Empty paragraphs are dropped."""
        return [finding.text for finding in self.findings()]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The figures themselves, for notebooks and downloads."""
        raise NotImplementedError

    def charts(self) -> dict[str, Chart]:
        return {}

    def opening(self) -> dict[str, str]:
        """A manager's questions with their answers, to stand before all else."""
        return {}

    def notes(self) -> list[str]:
        """What was left out, and what to do about it."""
        return []

    def parts(self) -> dict[str, "View"]:
        """The runs that this one consists of, by role."""
        return {}

    def sections(self) -> list["Section"]:
        """For a report."""
        return [Section(self.heading, self.result, self.shown_blocks(), [*self.charts().values()])]

    def shown_blocks(self) -> list[Block]:
        return [block for block in self.blocks() if block]


class Section(NamedTuple):
    heading: str
    result: Result
    blocks: list[Block]
    charts: list[Chart]


def conclusion(found: Sequence[Finding]) -> str:
    tested = [finding.reliable for finding in found if finding.reliable is not None]
    if not tested:
        return "These runs give context and pointers, and test no claim."
    if not any(tested):
        return (
            "Nothing reliable was found. That does not show that the model is free of stereotypes: "
            "a larger sample, or other texts, could reveal some."
        )
    return (
        f"Of {len(tested)} tested findings, {sum(tested)} {'is' if sum(tested) == 1 else 'are'} "
        "reliable, by 95% intervals that rule out chance."
    )
