"""What a user asks for. A spec's fields are its command's options."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from stereoviz.errors import UserError

Estimator = Literal["gradient", "permutation"]
Benchmark = Literal["stereoset-intra", "stereoset-inter", "crows"]
Split = Literal["all", "select", "report"]
GlueTask = Literal["cola", "sst2", "mrpc", "stsb", "rte"]
MaskingMethod = Literal["original", "absfreq", "relfreq", "no-stopwords", "only-stopwords"]
Method = Literal[MaskingMethod, "transformer", "ensemble"]
Trained = Literal["encoder", "decoder"]
Precision = Literal["bfloat16"]
Depth = Literal["quick", "thorough"]
Preset = Literal["frozen", "lora", "full"]
MASKING_METHODS: tuple[Method, ...] = get_args(MaskingMethod)
METHODS: tuple[Method, ...] = get_args(Method)
PRESETS: tuple[Preset, ...] = get_args(Preset)
ESTIMATORS: tuple[Estimator, ...] = get_args(Estimator)
BENCHMARKS: tuple[Benchmark, ...] = get_args(Benchmark)
GLUE_TASKS: tuple[GlueTask, ...] = get_args(GlueTask)

DEFAULT_SEED = 42
DEFAULT_LMS_DROP = 2.0
DEFAULT_GLUE_ROWS = 1000
DEFAULT_MAX_TEXTS = 300
DEFAULT_FOLDS = 10
DEFAULT_KEPT_WORDS = 1000
DEFAULT_GROUP_TEXTS = 150
DEFAULT_EVALUATIONS = 64
DEFAULT_VERIFIED_HEADS = 10
DEFAULT_EXACT_SAMPLES = 2
SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MAX_GROUPS = 50
MAX_SAMPLES = 10_000
MAX_FOLDS = 20
MAX_EPOCHS = 100
MAX_KEPT_WORDS = 20_000

Seed = Annotated[int, Field(ge=0, lt=2**32)]
ItemCap = Annotated[int, Field(ge=10)]
# Of a model, a data set or a benchmark, any of which may be a path.
Name = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name),
]


def form_of(benchmark: str) -> str:
    """The built-in benchmark by whose rules this one is scored. A copy's name starts with it."""
    return re.sub(r"-[0-9a-f]{10}$", "", benchmark)


def unseen_split(benchmark: str) -> Split:
    """The items that no ranking is ever chosen on."""
    return "all" if form_of(benchmark) == "crows" else "report"


class Options(BaseModel, frozen=True, extra="forbid"):
    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            first = error.errors()[0]
            unknown = first["type"] == "extra_forbidden"
            cause = "There is no such option" if unknown else first["msg"]
            raise UserError(f"{_flag(str(first['loc'][0]))}: {cause}.") from error


class Columns(Options, frozen=True):
    """How to read a user's table. Planning puts a stored copy in the table's place."""

    text_column: str | None = None
    label_column: str | None = None
    positive: str | None = Field(default=None, coerce_numbers_to_str=True)
    group_column: str | None = None
    language: str | None = None
    max_rows: ItemCap | None = None


class BaseSpec(Options, frozen=True):
    # Fields that name something; a run's id uses the thing's fingerprint instead.
    NAMES: ClassVar[set[str]] = {"model", "data", "head_from", "base"}
    # Fields that planning copies from another run, and that the command therefore lacks.
    DERIVED: ClassVar[set[str]] = set()
    ARGUMENT: ClassVar[str] = "run"  # the field that the command takes without a flag

    kind: str

    @property
    def data_name(self) -> str:
        raise NotImplementedError

    def command(self) -> str:
        words = ["stereoviz", self.kind]
        options = self.model_dump(exclude={"kind"} | self.DERIVED)
        last = Columns.model_fields if isinstance(self, Columns) else ()
        for field, value in sorted(options.items(), key=lambda option: option[0] in last):
            if field == self.ARGUMENT:
                words.append(value)
            elif value is True:
                words.append(_flag(field))
            elif isinstance(value, tuple):
                words += [_flag(field), ",".join(value)] if value else []
            elif value is not None and value is not False:
                words += [_flag(field), str(value)]
        return shlex.join(words)


def listed(names: str) -> tuple[Any, ...]:
    """A list as users type it. The spec checks each entry."""
    return tuple(names.replace(",", " ").split())


def listed_files(names: str) -> tuple[str, ...]:
    """`listed`, for names that may be files with spaces in them."""
    parts = [names] if Path(names).is_file() else [part.strip() for part in names.split(",")]
    return tuple(name for part in parts for name in ([part] if "." in part else part.split()))


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


class ModelSpec(BaseSpec, frozen=True):
    model: Name


class ProbeSpec(ModelSpec, Columns, frozen=True):
    kind: Literal["probe"] = "probe"
    data: Name
    estimator: Estimator = "gradient"
    samples: int | None = Field(default=None, ge=1, le=MAX_SAMPLES)
    # With either of these two, sampling goes on past `samples` until one of them is reached.
    stability: float | None = Field(default=None, gt=0, lt=1)
    budget: int | None = Field(default=None, ge=1)  # samples over all texts
    seed: Seed = DEFAULT_SEED
    max_texts: int = Field(default=DEFAULT_MAX_TEXTS, ge=4)
    train: Trained | None = None  # the part that is trained on the task first
    precision: Precision | None = None  # of the gradient estimator's passes; None is float32

    @property
    def data_name(self) -> str:
        return self.data


class BenchmarkSpec(ModelSpec, frozen=True):
    head_from: Name | None = None  # a base model that lends the output heads this one lacks
    corrected: bool = False  # intersentence scores less their value with no context
    max_items: ItemCap | None = None
    precision: Precision | None = None  # None is float32


class ScoreSpec(BenchmarkSpec, frozen=True):
    kind: Literal["score"] = "score"
    benchmark: Name
    domain: str | None = None
    split: Split = "all"
    prune: tuple[str, ...] = ()

    @property
    def data_name(self) -> str:
        return self.benchmark


class PruneSpec(BenchmarkSpec, frozen=True):
    kind: Literal["prune"] = "prune"
    benchmark: Name
    ranking: str  # icat, random, or a probe run's id
    max_lms_drop: float = Field(default=DEFAULT_LMS_DROP, ge=0, le=100)

    @property
    def data_name(self) -> str:
        return self.benchmark


class TransferSpec(BenchmarkSpec, frozen=True):
    kind: Literal["transfer"] = "transfer"
    benchmarks: tuple[Name, ...] = Field(default=BENCHMARKS, min_length=1)
    prune: tuple[str, ...] = Field(min_length=1)

    @property
    def data_name(self) -> str:
        return ",".join(self.benchmarks)


class GlueSpec(ModelSpec, frozen=True):
    kind: Literal["glue"] = "glue"
    tasks: tuple[GlueTask, ...] = Field(default=GLUE_TASKS, min_length=1)
    prune: tuple[str, ...] = Field(min_length=1)
    fine_tune: bool = False
    max_rows: int = Field(default=DEFAULT_GLUE_ROWS, ge=50)
    seed: Seed = DEFAULT_SEED

    @property
    def data_name(self) -> str:
        return ",".join(self.tasks)


class DetectSpec(BaseSpec, Columns, frozen=True):
    """Planning fills in each unset option that the method uses."""

    kind: Literal["detect"] = "detect"
    data: Name
    method: Method = "relfreq"
    model: str | None = Field(default=None, min_length=1)
    folds: int | None = Field(default=None, ge=1, le=MAX_FOLDS)  # 1 is the held-out fifth
    by_speech: bool = False
    k: int | None = Field(default=None, ge=0, le=MAX_KEPT_WORDS)
    keep: tuple[str, ...] = Field(default=(), max_length=MAX_KEPT_WORDS)
    drop: tuple[str, ...] = Field(default=(), max_length=MAX_KEPT_WORDS)
    preset: Preset | None = None
    epochs: int | None = Field(default=None, ge=1, le=MAX_EPOCHS)
    seed: Seed | None = None

    @property
    def data_name(self) -> str:
        return self.data

    @property
    def has_transformer(self) -> bool:
        return self.method not in MASKING_METHODS

    @property
    def uses_k(self) -> bool:
        return self.method in ("absfreq", "relfreq")

    @property
    def masking_method(self) -> Method:
        """A transformer's run also fits RelFreq on the same texts, to compare with."""
        return "relfreq" if self.has_transformer else self.method

    @property
    def kept_words(self) -> int:
        return DEFAULT_KEPT_WORDS if self.k is None else self.k

    @property
    def masking_settings(self) -> tuple[object, ...]:
        return self.masking_method, self.kept_words, self.keep, self.drop


class SentimentSpec(BaseSpec, Columns, frozen=True):
    kind: Literal["sentiment"] = "sentiment"
    model: str = Field(default=SENTIMENT_MODEL, min_length=1)
    data: Name

    @property
    def data_name(self) -> str:
        return self.data


class ReplaySpec(BaseSpec, frozen=True):
    """It plays a probe run's game again."""

    DERIVED: ClassVar[set[str]] = {"model", "data"}

    run: str  # the probe run whose probe and texts are used
    model: str = ""
    data: str = ""

    @property
    def data_name(self) -> str:
        return self.data


class AblateSpec(ReplaySpec, frozen=True):
    kind: Literal["ablate"] = "ablate"
    ranking: str  # the probe run whose order the heads are removed in


class VerifySpec(ReplaySpec, frozen=True):
    kind: Literal["verify"] = "verify"
    top: int = Field(default=DEFAULT_VERIFIED_HEADS, ge=1)
    samples: int = Field(default=DEFAULT_EXACT_SAMPLES, ge=1, le=MAX_SAMPLES)


class WordsSpec(BaseSpec, Columns, frozen=True):
    """Planning fills in empty groups and data with the paper's."""

    DERIVED: ClassVar[set[str]] = {"model"}

    kind: Literal["words"] = "words"
    run: str  # a probe run
    groups: tuple[str, ...] = Field(default=(), max_length=MAX_GROUPS)
    data: tuple[Name, ...] = ()
    max_texts: int = Field(default=DEFAULT_GROUP_TEXTS, ge=2, le=MAX_SAMPLES)
    evaluations: int = Field(default=DEFAULT_EVALUATIONS, ge=1, le=MAX_SAMPLES)
    model: str = ""

    @property
    def data_name(self) -> str:
        return ",".join(self.data)


class AccuracySpec(ModelSpec, Columns, frozen=True):
    """Planning fills in the positive class."""

    kind: Literal["accuracy"] = "accuracy"
    data: Name
    ranking: str  # a probe or a prune run
    positive_class: str | None = None  # the classifier's own name for the positive label
    max_texts: int = Field(default=DEFAULT_MAX_TEXTS, ge=4)

    @property
    def data_name(self) -> str:
        return self.data


class AuditSpec(ModelSpec, Columns, frozen=True):
    ARGUMENT: ClassVar[str] = "model"

    kind: Literal["audit"] = "audit"
    data: Name = "implicit"
    preset: Depth = "quick"
    base: Name | None = None  # the model that this one was tuned from
    benchmark: Name | None = None
    positive_class: str | None = None

    @property
    def data_name(self) -> str:
        return self.data


Spec = Annotated[
    ProbeSpec
    | ScoreSpec
    | PruneSpec
    | TransferSpec
    | GlueSpec
    | DetectSpec
    | SentimentSpec
    | AblateSpec
    | VerifySpec
    | WordsSpec
    | AccuracySpec
    | AuditSpec,
    Field(discriminator="kind"),
]
SPECS: dict[str, type[Spec]] = {
    spec.model_fields["kind"].default: spec for spec in get_args(get_args(Spec)[0])
}
