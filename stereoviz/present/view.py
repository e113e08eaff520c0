"""A result as values that the command line, the pages and the report can each show."""

from typing import Generic, Literal, NamedTuple, TypeVar

import pandas as pd
import plotly.graph_objects as go

from stereoviz.present.wording import with_range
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


class Answer(NamedTuple):
    """What a page opens with: a sentence or two, with few figures."""

    tone: Literal["good", "bad", "unsure"]
    text: str


class Tile(NamedTuple):
    """A large figure."""

    label: str
    value: str
    note: str = ""  # in small type, such as its interval
    meaning: str = ""

    @classmethod
    def of(cls, label: str, estimate: Estimate, style: str, meaning: str = "") -> "Tile":
        value, interval = with_range(estimate, style).split(" ", 1)
        return cls(label, value, interval, meaning)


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
