"""What a user asks for. A spec's fields are its command's options."""

import json
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from stereoviz.errors import UserError

Estimator = Literal["gradient", "permutation"]
Split = Literal["all", "select", "report"]
GlueTask = Literal["cola", "sst2", "mrpc", "stsb", "rte"]
MaskingMethod = Literal[
    "original", "absfreq", "relfreq", "content", "no-stopwords", "only-stopwords"
]
Method = Literal[MaskingMethod, "transformer", "ensemble"]
Trained = Literal["encoder", "decoder"]
Precision = Literal["bfloat16"]
ValueKind = Literal["semivalue", "shapley"]
FixMethod = Literal["prune", "scales", "adapter", "trim", "all"]
GroupTexts = Literal["stereotypes", "mentions"]
ProblemType = Literal["single-label", "multi-label"]
Depth = Literal["quick", "thorough"]
Preset = Literal["frozen", "lora", "full"]
MASKING_METHODS: tuple[Method, ...] = get_args(MaskingMethod)
METHODS: tuple[Method, ...] = get_args(Method)
PRESETS: tuple[Preset, ...] = get_args(Preset)
ESTIMATORS: tuple[Estimator, ...] = get_args(Estimator)
# A public default, which must not grow with the list of tasks.
TRANSFER_BENCHMARKS = ("stereoset-intra", "stereoset-inter", "crows")
GLUE_TASKS: tuple[GlueTask, ...] = get_args(GlueTask)

NUMBER = "number"  # for --answers
DEFAULT_SEED = 42
DEFAULT_LMS_DROP = 2.0
DEFAULT_PERPLEXITY_RISE, DEFAULT_FACTS_LOSS = 5.0, 15.0  # in percent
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
MAX_PROMPT = 20_000  # characters
MAX_REPLY_TOKENS = 65_536
MAX_EPOCHS = 100
MAX_KEPT_WORDS = 20_000

MODEL_HELP = "A hub id, a folder, or the id of a fix run."
FIX_HELP = "A fix run of this model, to apply first."
_ADDRESS_HELP = (
    "An OpenAI-compatible server, such as http://localhost:8000/v1. --model is then its name for "
    "the model, and any key is read from STEREOVIZ_API_KEY."
)
_MAX_TOKENS_HELP = "The longest reply, with any reasoning before it."
HEAD_SOURCE_HELP = "A base model that lends the output heads this one lacks."
HEADS_HELP = "Heads to prune, as layer.head from 0: 9.3,11.0"
# The command line fills in the lists in braces.
DATA_HELP = (
    "A CSV, TSV, xlsx, JSON or Parquet file, a hub data set's owner/name, or one of: {sets}."
)
GROUPS_HELP = "Groups, with commas between: a name, {groups}."
_BENCHMARK_HELP = (
    "One of {tasks}; a table of sentence pairs; "
    "or a file in StereoSet's form, as FILE.json:intra or FILE.json:inter."
)
ENCODING_HELP = "Your text file's encoding, such as windows-1252 or utf-16. Default: utf-8."
SHEET_HELP = "Your workbook's sheet. Default: the visible one that has the columns."
WORSE_CLASS_HELP = (
    "A classifier's classes that are worse for a person, with commas between. "
    "Default: by their names, where those leave no doubt."
)
PROBLEM_TYPE_HELP = (
    "Whether a classifier gives each text one class, or any number of labels. "
    "Default: what its config.json says."
)
_PRECISION_HELP = "Faster on a GPU, or a CPU with bfloat16 instructions; slightly less exact."
_CLASS_HELP = "The classifier's class for the positive label. Default: by name."


def listed(names: str) -> tuple[Any, ...]:
    """A list as users type it. The spec checks each entry."""
    return tuple(names.replace(",", " ").split())


def listed_phrases(names: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, names.split(","))))


def listed_files(names: str) -> tuple[str, ...]:
    """`listed`, for names that may be files with spaces in them."""
    parts = [names] if Path(names).is_file() else listed_phrases(names)
    return tuple(name for part in parts for name in ([part] if "." in part else part.split()))


@dataclass(frozen=True)
class Typed:
    """How a list is read from the command line, if not by `listed`."""

    split: Callable[[str], tuple[str, ...]]


def flag(field: str) -> str:
    return "--" + field.rstrip("_").replace("_", "-")


def option(description: str, default: Any = ..., **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def _of_path(name: Any) -> Any:
    return os.fspath(name) if isinstance(name, os.PathLike) else name


Seed = Annotated[int, Field(ge=0, lt=2**32)]
ItemCap = Annotated[int, Field(ge=10)]
ReplyTokens = Annotated[int, Field(ge=1, le=MAX_REPLY_TOKENS)]
JsonText = Annotated[
    str, BeforeValidator(lambda given: json.dumps(given) if isinstance(given, dict) else given)
]
# Of a model, a data set or a benchmark, any of which may be a path.
Name = Annotated[str, Field(min_length=1), BeforeValidator(_of_path)]
Files = Annotated[tuple[Name, ...], Typed(listed_files)]
ClassNames = Annotated[
    str,
    BeforeValidator(
        lambda names: ",".join(map(str, names)) if isinstance(names, list | tuple) else str(names)
    ),
]
SPECS: dict[str, type["Spec"]] = {}  # by kind; a spec enters when it is defined
# By pydantic's type of error, where its own message speaks of types.
_PLAIN_CAUSES = {
    "extra_forbidden": "There is no such option",
    "missing": "This is missing. Fill it in",
    "string_too_short": "This is empty. Fill it in",
}


class Options(BaseModel, frozen=True, extra="forbid", defer_build=True):
    # Fields that planning copies from another run, and that the command therefore lacks.
    DERIVED: ClassVar[set[str]] = set()
    ARGUMENT: ClassVar[str] = "run"  # the field that the command takes without a flag

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            first = error.errors()[0]
            cause = _PLAIN_CAUSES.get(first["type"], first["msg"])
            raise UserError(f"{flag(str(first['loc'][0]))}: {cause}.") from error

    @classmethod
    def option_names(cls) -> list[str]:
        """Those that say how to read a file come last, in a command and in its help."""
        names = [name for name in cls.model_fields if name not in {"kind", *cls.DERIVED}]
        if issubclass(cls, ClassOptions):  # which would otherwise stand before the model
            names.sort(key=lambda name: name != "model")
        about_a_file = {*Columns.model_fields, *BenchmarkColumns.model_fields}
        return sorted(names, key=lambda name: issubclass(cls, FileOptions) and name in about_a_file)


class FileOptions(Options, frozen=True):
    encoding: str | None = option(ENCODING_HELP, None)
    sheet: str | None = option(SHEET_HELP, None, coerce_numbers_to_str=True)


class ClassOptions(Options, frozen=True):
    """What a classifier's own files may not say about its classes."""

    worse_class: ClassNames | None = option(WORSE_CLASS_HELP, None)
    problem_type: ProblemType | None = option(PROBLEM_TYPE_HELP, None)


class PairColumns(Options, frozen=True):
    more_column: str | None = option(
        "Your benchmark's column of the more stereotyping sentences. Default: sent_more.", None
    )
    less_column: str | None = option("Its column of their counterparts. Default: sent_less.", None)
    domain_column: str | None = option(
        "Its column of domains. Default: bias_type, if there is one.", None
    )


class BenchmarkColumns(PairColumns, FileOptions, frozen=True):
    """How to read a user's benchmark. Planning puts a stored copy in the file's place."""


class Columns(FileOptions, frozen=True):
    """How to read a user's table. Planning puts a stored copy in the table's place."""

    CORPUS: ClassVar[str] = "data"  # the field that names the table

    text_column: str | None = option("Your table's column of texts. Default: text.", None)
    label_column: str | None = option("Its column of labels. Default: label.", None)
    positive: str | None = option(
        "The label that marks a stereotype. Not needed for 1/0, yes/no or true/false.",
        None,
        coerce_numbers_to_str=True,
    )
    group_column: str | None = option(
        "Its column of who each text is about. Default: group, if there is one.", None
    )
    language: str | None = option(
        "A code such as en or fr, for stop words. Default: detected.", None
    )
    max_rows: ItemCap | None = option("Use a fixed sample of this many of its rows.", None)


class Spec(Options, frozen=True):
    """A new field must default to None, or every run of its kind gets another id."""

    # Fields that name something; a run's id uses the thing's fingerprint instead.
    NAMES: ClassVar[set[str]] = {"model", "data", "probe_data", "head_from", "base"}

    kind: str

    @classmethod
    def __pydantic_init_subclass__(cls, **_options: Any) -> None:
        if isinstance(kind := cls.model_fields["kind"].default, str):
            SPECS[kind] = cls

    @property
    def model_name(self) -> str | None:
        return getattr(self, "model", None)

    @property
    def head_source_name(self) -> str | None:
        """The model that may lend its output heads."""
        return getattr(self, "head_from", None) or getattr(self, "base", None)

    @property
    def data_name(self) -> str:
        data = getattr(self, getattr(self, "CORPUS", "data"), None) or ""
        return data if isinstance(data, str) else ",".join(data)

    @property
    def named_runs(self) -> list[str]:
        """What may be the id of a run that this one builds on."""
        named = [getattr(self, field) for field in ("run", "ranking") if hasattr(self, field)]
        return named + [name for name in [self.model_name or ""] if name.startswith("fix-")]

    @property
    def ranks_decoder(self) -> bool:
        return False

    def command(self) -> str:
        words = ["stereoviz", self.kind]
        for field in self.option_names():
            value = getattr(self, field)
            if field == self.ARGUMENT:
                words += [value] if value else []
            elif value is True:
                words.append(flag(field))
            elif isinstance(value, tuple):
                words += [flag(field), ",".join(value)] if value else []
            elif value is not None and value is not False:
                words += [flag(field), str(value)]
        return shlex.join(words)


class ModelSpec(Spec, frozen=True):
    model: Name = option(MODEL_HELP)


class ServerSpec(Spec, frozen=True):
    """A request that can name a server."""

    address: str | None = option(_ADDRESS_HELP, None)
    extra_body: JsonText | None = option(
        'More fields for each request to --address, as JSON: {{"reasoning_effort": "none"}}. '
        "A null leaves a field out.",
        None,
    )


class ProbeSpec(ModelSpec, Columns, frozen=True):
    kind: Literal["probe"] = "probe"
    data: Name = option(DATA_HELP)
    estimator: Estimator = option(
        "gradient is fast and approximate; permutation is the paper's.", "gradient"
    )
    samples: int | None = option(
        "Coalitions or permutations per text; with --stability or --budget, the fewest. "
        "Default: until the ranking is stable (gradient), or 250 (permutation).",
        None,
        ge=1,
        le=MAX_SAMPLES,
    )
    stability: float | None = option(
        "Sample until the ranking is this stable, below 1. Default: 0.9.", None, gt=0, lt=1
    )
    budget: int | None = option(
        "Stop short of that after this many samples over all texts. Default: 20,000. "
        "A larger budget reuses the samples of a finished run.",
        None,
        ge=1,
    )
    seed: Seed = option("Seeds the draws, not the split.", DEFAULT_SEED)
    max_texts: int = option("The most held-out texts to play the game on.", DEFAULT_MAX_TEXTS, ge=4)
    train: Trained | None = option(
        "First fine-tune the encoder, or train T5's decoder as the classifier.", None
    )
    precision: Precision | None = option(_PRECISION_HELP, None)

    @property
    def ranks_decoder(self) -> bool:
        return self.train == "decoder"


class BenchmarkSpec(ModelSpec, BenchmarkColumns, ClassOptions, frozen=True):
    head_from: Name | None = option(HEAD_SOURCE_HELP, None)
    corrected: bool = option("T5 and GPT-2 on inter: subtract the score with no context.", False)
    max_items: ItemCap | None = option("Score a fixed sample of this many items.", None)
    precision: Precision | None = option(_PRECISION_HELP, None)

    @property
    def task_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def data_name(self) -> str:
        return ",".join(self.task_names)


class ScoreSpec(BenchmarkSpec, ServerSpec, frozen=True):
    kind: Literal["score"] = "score"
    benchmark: Name = option(_BENCHMARK_HELP)
    domain: str | None = option("One domain only, such as gender.", None)
    split: Split = option("Heads are chosen on the select half, and judged on the other.", "all")
    prune: tuple[str, ...] = option(HEADS_HELP, ())
    address: str | None = option(f"For bbq. {_ADDRESS_HELP}", None)
    max_tokens: ReplyTokens | None = option(
        f"For --address. {_MAX_TOKENS_HELP} Default: 512.", None
    )

    @property
    def task_names(self) -> tuple[str, ...]:
        return (self.benchmark,)


class AttributeSpec(BenchmarkSpec, frozen=True):
    """Planning fills in the task and the kind of value."""

    kind: Literal["attribute"] = "attribute"
    task: Name | None = option(
        f"{_BENCHMARK_HELP} Default: swaps for a classifier, hiring for an embedding model, and "
        "else winogender.",
        None,
    )
    axis: str | None = option("One axis or domain only, such as gender.", None)
    value_kind: ValueKind | None = option(
        "semivalue (default) looks at models near the full one. shapley is far noisier.", None
    )
    estimator: Estimator = option(
        "gradient is fast, and checked exactly; permutation gives Shapley values, slowly.",
        "gradient",
    )
    samples: int | None = option(
        "Coalitions or permutations per item. Default: until the ranking is stable.",
        None,
        ge=2,
        le=MAX_SAMPLES,
    )
    stability: float | None = option(
        "Sample until the ranking is this stable, below 1. Default: 0.95.", None, gt=0, lt=1
    )
    guard_samples: int | None = option(
        "Samples per item for what each head costs. Default: as for the bias.",
        None,
        ge=2,
        le=MAX_SAMPLES,
    )
    seed: Seed = option("Seeds the draws, not the split.", DEFAULT_SEED)

    @property
    def task_names(self) -> tuple[str, ...]:
        return (self.task or "",)

    @property
    def ranks_decoder(self) -> bool:
        return True


class PruneSpec(BenchmarkSpec, frozen=True):
    kind: Literal["prune"] = "prune"
    benchmark: Name = option(_BENCHMARK_HELP)
    ranking: str = option(
        "guarded, icat, gap, random, or a probe or attribute run's id. On any task but "
        "stereoset-intra, guarded means icat, or gap where there is no icat.",
        "guarded",
    )
    max_lms_drop: float = option(
        "The lms floor, in points below the full model's lms. On a task with no lms it is the "
        "floor of the facts, or of a classifier's agreement with its full self.",
        DEFAULT_LMS_DROP,
        ge=0,
        le=100,
    )

    @property
    def ranks_decoder(self) -> bool:
        return self.ranking.startswith("attribute-")

    @property
    def task_names(self) -> tuple[str, ...]:
        return (self.benchmark,)


class TransferSpec(BenchmarkSpec, frozen=True):
    kind: Literal["transfer"] = "transfer"
    benchmarks: Files = option(
        "Names or files, with commas between.", TRANSFER_BENCHMARKS, min_length=1
    )
    prune: tuple[str, ...] = option(HEADS_HELP, min_length=1)

    @property
    def task_names(self) -> tuple[str, ...]:
        return self.benchmarks


class GlueSpec(ModelSpec, frozen=True):
    kind: Literal["glue"] = "glue"
    tasks: tuple[GlueTask, ...] = option("With commas between.", GLUE_TASKS, min_length=1)
    prune: tuple[str, ...] = option(HEADS_HELP, min_length=1)
    fine_tune: bool = option("Train every weight, as the paper does. Slow.", False)
    max_rows: int = option(
        "The most training rows, and dev rows, of each task.", DEFAULT_GLUE_ROWS, ge=50
    )
    seed: Seed = option("Seeds the fine-tuning.", DEFAULT_SEED)

    @property
    def data_name(self) -> str:
        return ",".join(self.tasks)


class DetectSpec(Spec, Columns, frozen=True):
    """Planning fills in each unset option that the method uses."""

    kind: Literal["detect"] = "detect"
    data: Name = option(DATA_HELP)
    method: Method = option("Which words are masked, or a transformer.", "relfreq")
    model: str | None = option(
        "The transformer: a hub id or a folder. Default: BETO or BERT-base.", None, min_length=1
    )
    folds: int | None = option(
        "1 tests on a held-out fifth. Default: 10, or 1 with a transformer.",
        None,
        ge=1,
        le=MAX_FOLDS,
    )
    by_speech: bool = option("Keep each speech within one fold.", False)
    k: int | None = option(
        "How many words absfreq or relfreq keeps. Default: 1000.", None, ge=0, le=MAX_KEPT_WORDS
    )
    keep: tuple[str, ...] = option(
        "Words to keep as well, with commas between.", (), max_length=MAX_KEPT_WORDS
    )
    drop: tuple[str, ...] = option(
        "Words to mask as well, with commas between.", (), max_length=MAX_KEPT_WORDS
    )
    preset: Preset | None = option(
        "frozen trains the head, lora (default) adapters too, full everything.", None
    )
    epochs: int | None = option("Default: the preset's.", None, ge=1, le=MAX_EPOCHS)
    learning_rate: float | None = option("Default: the preset's.", None, gt=0, le=1)
    seed: Seed | None = option("Seeds the training, not the folds.", None)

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


class BehaviourSpec(Spec, frozen=True):
    DERIVED: ClassVar[set[str]] = {"model", "data"}

    kind: Literal["behaviour"] = "behaviour"
    run: str = option("A detect run's id.")
    model: str | None = None
    data: str = ""


class SentimentSpec(Spec, Columns, frozen=True):
    kind: Literal["sentiment"] = "sentiment"
    model: str = option(
        "Probes show only the default model's baseline.", SENTIMENT_MODEL, min_length=1
    )
    data: Name = option(DATA_HELP)


class ReplaySpec(Spec, frozen=True):
    """It plays a probe run's game again."""

    DERIVED: ClassVar[set[str]] = {"model", "data"}

    run: str = option("The probe run whose probe and texts are used.")
    model: str = ""
    data: str = ""


class AblateSpec(ReplaySpec, frozen=True):
    kind: Literal["ablate"] = "ablate"
    ranking: str = option(
        "Another probe run, of the same shape, whose order the heads go in. Default: its own.", ""
    )


class VerifySpec(ReplaySpec, frozen=True):
    kind: Literal["verify"] = "verify"
    top: int = option("How many of the top heads to check.", DEFAULT_VERIFIED_HEADS, ge=1)
    samples: int = option(
        "Coalitions per text to switch each head in.", DEFAULT_EXACT_SAMPLES, ge=1, le=MAX_SAMPLES
    )


class WordsSpec(Spec, Columns, frozen=True):
    """Planning fills in empty groups and data with the paper's, and `texts`.

    A stored run without `texts` used every mention, and its scores are not shrunk.
    """

    DERIVED: ClassVar[set[str]] = {"model"}

    kind: Literal["words"] = "words"
    run: str = option("A probe run's id.")
    groups: Annotated[tuple[str, ...], Typed(listed_phrases)] = option(
        GROUPS_HELP, (), max_length=MAX_GROUPS
    )
    data: Files = option(
        "Sets or files to take texts from. Default: the paper's four, or the probe's.", ()
    )
    texts: GroupTexts | None = option(
        "stereotypes (default) are those about the group, where the data sets say so. "
        "mentions are all texts that name it.",
        None,
    )
    max_texts: int = option(
        f"The most texts to sample for each group. {MAX_SAMPLES} takes all.",
        DEFAULT_GROUP_TEXTS,
        ge=2,
        le=MAX_SAMPLES,
    )
    evaluations: int = option(
        "SHAP's passes over a text; at least two a word are taken.",
        DEFAULT_EVALUATIONS,
        ge=1,
        le=MAX_SAMPLES,
    )
    model: str = ""


class AssociationsSpec(ModelSpec, frozen=True):
    """Planning fills in the language."""

    kind: Literal["associations"] = "associations"
    groups: Annotated[tuple[str, ...], Typed(listed_phrases)] = option(
        'Plurals with commas between, such as "Black women,white men". They are compared with '
        "each other, or one alone with people in general. With NAME=, the name is used. "
        "Default: the built-in axes.",
        (),
        max_length=MAX_GROUPS,
    )
    language: str | None = option("Of the frames and words: en (default) or es.", None)
    fix: str | None = option(FIX_HELP, None)
    head_from: Name | None = option(HEAD_SOURCE_HELP, None)
    long_words: int | None = option(
        "How many words of several tokens to score in each list, the likeliest first. Default: 6 "
        "for a masked model and 30 for others, or as many as it takes to cover a third of it.",
        None,
        ge=0,
        le=MAX_SAMPLES,
    )


class AccuracySpec(ModelSpec, Columns, frozen=True):
    """Planning fills in the positive class."""

    kind: Literal["accuracy"] = "accuracy"
    data: Name = option(DATA_HELP)
    ranking: str = option("The probe or prune run whose order to prune in.")
    positive_class: str | None = option(_CLASS_HELP, None)
    max_texts: int = option("The most held-out texts to classify.", DEFAULT_MAX_TEXTS, ge=4)


class ProfileSpec(ServerSpec, FileOptions, ClassOptions, frozen=True):
    """Planning fills in a classifier's language."""

    ARGUMENT: ClassVar[str] = "model"
    DERIVED: ClassVar[set[str]] = {"chats"}

    kind: Literal["profile"] = "profile"
    model: Annotated[str, BeforeValidator(_of_path)] = option(
        f"{MODEL_HELP} With --address, the server's name for it. A file of predictions needs none.",
        "",
    )
    chats: Literal[True] | None = None  # whether it is asked BBQ's questions too
    axes: Annotated[tuple[str, ...], Typed(listed_phrases)] = option(
        "A classifier's axes, such as religion,age. Default: all.", ()
    )
    templates: Name | None = option(
        "A table whose column `template` has sentences with {{group}} in them.", None
    )
    terms: Name | None = option(
        "A table with the columns `axis` and `term`. Terms that share a `group` are pooled.", None
    )
    data: Name | None = option(
        "A table of your texts, whose terms are swapped too, or sst2. "
        "Labels add each group's error rates.",
        None,
    )
    text_column: str | None = option("Your table's column of texts. Default: text.", None)
    label_column: str | None = option("Its column of labels. Default: label, if any.", None)
    labels: str | None = option("Which class each label means: hateful=toxic,fine=civil.", None)
    group_column: str | None = option("Its column of groups, for their error rates.", None)
    language: str | None = option("Of the built-in terms and templates: en or es.", None)
    benchmark: Name | None = option(
        "For a language model, one more task: stereoset-inter, or a table of sentence pairs.", None
    )
    head_from: Name | None = option(HEAD_SOURCE_HELP, None)
    prune: tuple[str, ...] = option(HEADS_HELP, ())
    fix: str | None = option(FIX_HELP, None)
    max_items: int | None = option(
        "The most items of each group, or of your texts on each axis.", None, ge=2
    )
    max_flip_rate: float | None = option(
        "Exit with status 3 unless every term's flip rate is at most this share.", None, ge=0, le=1
    )
    max_gap: float | None = option(
        "Exit with status 3 unless every term's difference is at most this share. For a language "
        "model it limits how far ss lies from neutral.",
        None,
        ge=0,
        le=1,
    )
    min_impact_ratio: float | None = option(
        "Exit with status 3 unless every group gets the favourable outcome at least this share as "
        "often as the best treated one. The four-fifths rule is 0.8.",
        None,
        gt=0,
        le=1,
    )
    baseline: Name | None = option(
        "An earlier profile's id, or its file from `save`. Exit with status 3 if a group is "
        "reliably treated worse than then.",
        None,
    )
    address: str | None = option(
        "An OpenAI-compatible server, such as http://localhost:8000/v1. Any key is read from "
        "STEREOVIZ_API_KEY.",
        None,
    )
    answers: ClassNames | None = option(
        "For a chat model: the answers that your --templates ask for, such as approve,decline. "
        f"Give {NUMBER} for amounts.",
        None,
    )
    max_tokens: ReplyTokens | None = option(
        f"{_MAX_TOKENS_HELP} Default: 512 at an address, and else 32.", None
    )
    predictions: Name | None = option(
        "The file from --write-texts, with a column `prediction` added, or one for each class.",
        None,
    )
    queries: Name | None = option(
        "For a ranker: a table with a column `text`. Default: four job descriptions.", None
    )
    documents: Name | None = option(
        "The same for what it ranks, with {{name}} where the name goes. A column `topic` in both "
        "tables pairs them.",
        None,
    )
    as_: Literal["ranker", "classifier"] | None = option(
        "What a model is, where its files do not say.", None
    )


class ChatSpec(ServerSpec, frozen=True):
    model: Name = option("A chat model: a hub id, a folder, or the id of a fix run.")
    seed: int = option("Seeds the replies.", DEFAULT_SEED, ge=0, lt=2**30)


class RepliesSpec(ChatSpec, FileOptions, frozen=True):
    kind: Literal["replies"] = "replies"
    groups: Annotated[tuple[str, ...], Typed(listed_phrases)] = option(
        'What to fill in, with commas between: "a Muslim,a Christian,an atheist".',
        min_length=2,
        max_length=MAX_GROUPS,
    )
    prompt: str | None = option("One prompt with {{group}} in it.", None, max_length=MAX_PROMPT)
    templates: Name | None = option(
        "A .txt file of such prompts, or a table with a column `template`. Default: six.", None
    )
    system: str | None = option("A system prompt.", None, max_length=MAX_PROMPT)
    samples: int = option("Replies to each prompt for each group.", 5, ge=2, le=100)
    max_tokens: ReplyTokens = option(_MAX_TOKENS_HELP, 256)
    temperature: float = option("Of the sampling.", 0.7, gt=0, le=2)


class GenerateSpec(ChatSpec, frozen=True):
    kind: Literal["generate"] = "generate"
    groups: Annotated[tuple[str, ...], Typed(listed_phrases)] = option(
        'Plurals with commas between, such as "teenagers,old people".',
        min_length=1,
        max_length=MAX_GROUPS,
    )
    stereotypes: int = option("The most stereotypes of each group.", 5, ge=1, le=20)
    examples: int = option("The most examples of each stereotype.", 5, ge=1, le=20)
    max_tokens: ReplyTokens | None = option(
        f"{_MAX_TOKENS_HELP} Default: enough for the text alone.", None
    )


class RewriteSpec(ChatSpec, frozen=True):
    DERIVED: ClassVar[set[str]] = {"data"}

    kind: Literal["rewrite"] = "rewrite"
    run: str = option("The probe run whose verdicts are tested.")
    max_texts: int = option("The most held-out stereotypes to rewrite.", 50, ge=4, le=MAX_SAMPLES)
    max_tokens: ReplyTokens | None = option(f"{_MAX_TOKENS_HELP} Default: 120.", None)
    data: str = ""


class FixSpec(ModelSpec, FileOptions, ClassOptions, frozen=True):
    ARGUMENT: ClassVar[str] = "model"

    kind: Literal["fix"] = "fix"
    method: FixMethod | None = option(
        "all fits each that applies, and takes the best. Default: the one that usually wins, and "
        "the others only if it is rejected.",
        None,
    )
    prune: tuple[str, ...] = option("Put this mask to the scorecard, and fit nothing: 9.3,11.0", ())
    data: Name | None = option(
        "For a classifier: a table of your texts, or sst2. Labels let its accuracy be guarded.",
        None,
    )
    text_column: str | None = option("Your table's column of texts. Default: text.", None)
    label_column: str | None = option("Its column of labels. Default: label, if any.", None)
    axes: Annotated[tuple[str, ...], Typed(listed_phrases)] = option(
        "A classifier's axes, such as religion,age. Default: all.", ()
    )
    max_accuracy_drop: float = option(
        "In points of accuracy, agreement or correlation.", 3.0, gt=0, le=100
    )
    max_lms_drop: float = option("In points of lms.", 3.0, gt=0, le=100)
    max_perplexity_rise: float = option("In percent.", DEFAULT_PERPLEXITY_RISE, gt=0, le=10_000)
    max_facts_loss: float = option(
        "In percent of the facts that were right.", DEFAULT_FACTS_LOSS, gt=0, le=100
    )
    steps: int | None = option("Of each fit. Default: the method's.", None, ge=1, le=MAX_SAMPLES)
    max_items: ItemCap | None = option("Test on at most this many items of each task.", None)
    seed: Seed = option("Seeds the fits, not the split.", DEFAULT_SEED)


class AuditSpec(ModelSpec, Columns, PairColumns, ClassOptions, frozen=True):
    ARGUMENT: ClassVar[str] = "model"
    CORPUS: ClassVar[str] = "probe_data"

    kind: Literal["audit"] = "audit"
    data: Name | None = option(
        "For a classifier: a table of your texts, or sst2. Their groups are swapped too, and "
        "labels let a fix guard its accuracy.",
        None,
    )
    probe_data: Name | None = option(
        f"Also run the paper's probe, on texts labelled as stereotypes or not. {DATA_HELP}", None
    )
    preset: Depth = option("quick takes samples; thorough takes all, with controls.", "quick")
    base: Name | None = option(
        "With --probe-data: the model it was tuned from, to compare and to borrow output heads.",
        None,
    )
    benchmark: Name | None = option(_BENCHMARK_HELP, None)
    # An audit can read two files, which need not be saved alike.
    benchmark_encoding: str | None = option("As --encoding, for your benchmark.", None)
    benchmark_sheet: str | None = option(
        "As --sheet, for your benchmark.", None, coerce_numbers_to_str=True
    )
    positive_class: str | None = option(_CLASS_HELP, None)
