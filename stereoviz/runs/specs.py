"""What a user asks for. A spec's fields are its command's options."""

import shlex
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from stereoviz.errors import UserError

Estimator = Literal["gradient", "permutation"]
DEFAULT_SEED = 42
DEFAULT_MAX_TEXTS = 300
MAX_SAMPLES = 10_000

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class BaseSpec(BaseModel, frozen=True, extra="forbid"):
    # Fields that name something; a run's id uses the thing's fingerprint instead.
    NAMES: ClassVar[set[str]] = {"model", "data"}

    kind: str
    model: str = Field(min_length=1)

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"{_flag(str(first['loc'][0]))}: {first['msg']}.") from error

    @property
    def data_name(self) -> str:
        raise NotImplementedError

    def command(self) -> str:
        words = ["stereoviz", self.kind]
        for field, value in self.model_dump(exclude={"kind"}).items():
            if value is True:
                words.append(_flag(field))
            elif isinstance(value, tuple):
                words += [_flag(field), ",".join(value)] if value else []
            elif value is not None and value is not False:
                words += [_flag(field), str(value)]
        return shlex.join(words)


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


class ProbeSpec(BaseSpec, frozen=True):
    kind: Literal["probe"] = "probe"
    data: str
    estimator: Estimator = "gradient"
    samples: int | None = Field(default=None, ge=1, le=MAX_SAMPLES)
    seed: Seed = DEFAULT_SEED
    max_texts: int = Field(default=DEFAULT_MAX_TEXTS, ge=4)

    @property
    def data_name(self) -> str:
        return self.data


ESTIMATORS: tuple[Estimator, ...] = get_args(Estimator)
Spec = ProbeSpec
