"""What a fix needs from a type of model: something to learn, and a way to be judged."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, runtime_checkable

from stereoviz.evaluation.scorecard import Row, Standing, Worse
from stereoviz.runs.files import Arrays

if TYPE_CHECKING:
    from torch import Tensor

Half = Literal["select", "report"]
ORIGINAL = "original"  # the name under which the unchanged model is measured
Lesson = Literal["sentences", "own gap"]  # what a language model is fitted to
Original = Callable[[], AbstractContextManager[object]]  # within it the model is as it was


class Bias(NamedTuple):
    task: str
    metric: str
    before: float
    after: float

    @classmethod
    def of(cls, row: Row) -> "Bias":
        return cls(row.task, row.metric, abs(row.before), abs(row.after))


class Objective(Protocol):
    pace: float  # a factor on a method's learning rate

    def loss(self, step: int, on: "Tensor", original: Original) -> "Tensor":
        """Under these gates. A step's batch depends only on its number and the seed."""


@runtime_checkable
class Watched(Protocol):
    """An objective whose progress is cheap enough to check while it is fitted."""

    def bias_left(self, on: "Tensor") -> float:
        """On select items, which the fit never sees."""


class Bench(Protocol):
    bias_task: str  # that heads are ranked on
    standing: str  # what `standings` measures

    def objective(self, lesson: Lesson) -> Objective: ...

    def tokens(self, half: Half) -> float: ...

    def measure(self, half: Half, name: str) -> Arrays:
        """The outputs of the model as it now is. `name` tells its shards from other states'."""

    def rows(self, half: Half, before: Arrays, after: Arrays) -> list[Row]:
        """The first is the bias that it leads with."""

    def bias(self, rows: list[Row]) -> Bias:
        """The one figure that methods and strengths are chosen by, from the select half's rows."""

    def worse(self, before: Arrays, after: Arrays) -> list[Worse]:
        """On the report half."""

    def standings(self, before: Arrays, after: Arrays) -> list[Standing]:
        """Every group's there, the worst treated by the original model first."""
