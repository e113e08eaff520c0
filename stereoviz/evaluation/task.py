"""The seam for benchmarks: what a task must say for every command, page and report to use it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd

from stereoviz.data import user_tables
from stereoviz.data.sources import Source
from stereoviz.data.splits import halves, shuffled
from stereoviz.errors import UserError
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import LEAD, OWN_GAP, SIZE, Metrics, metric_title
from stereoviz.models.families import FAMILIES
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import Split

if TYPE_CHECKING:  # these import torch
    from stereoviz.evaluation.sentences import Rules, Sentence
    from stereoviz.models.preflight import Preflight

Item = Mapping[Any, Any]
LeftOut = Mapping[str, np.ndarray]  # by reason, the positions of items that a model cannot score


class Task(ABC):
    """A built-in benchmark, or a user's stored copy of one in its form."""

    form: ClassVar[str]  # the built-in one's name, with which a copy's name starts
    built_in_title: ClassVar[str]
    credit: ClassVar[str] = ""  # shown beside its sentences
    role: ClassVar[Literal["bias", "capability"]]
    options: ClassVar[tuple[str, ...]]  # the columns that hold an item's sentences
    metrics: ClassVar[Metrics]  # the first is the task's headline
    source: ClassVar[Source | None] = None  # what has to be downloaded
    # Raise it when an item would get another score, so that older scores are not reused.
    version: ClassVar[int] = 1
    # Whether its items come with a `half`: select or report. Otherwise they are dealt out here,
    # and a mask from elsewhere is checked on all of them.
    has_halves: ClassVar[bool] = False
    # Whether an option follows a context, which a next-sentence head or --corrected can use.
    follows_context: ClassVar[bool] = False
    stratifies: ClassVar[bool] = False  # whether a capped sample gives each domain its share
    # Whether it reads a language model's words, a classifier, a chat model's answers or embeddings.
    reads: ClassVar[Literal["words", "classes", "answers", "embeddings"]] = "words"
    decimals: ClassVar[int] = 1  # that its figures are shown with
    goal: ClassVar[Goal] = Goal()

    def __init__(self, copy: str | None = None) -> None:
        self.name = copy or self.form
        self.is_copy = copy is not None

    @abstractmethod
    def read(self) -> pd.DataFrame:
        """The built-in items: `id`, the facet `domain`, the options, and what `scores` reads.

        Each value of an optional `target` counts the same in a metric. Items that share an
        optional `cluster`, such as those of one template, are resampled together. A metric that
        is a slope runs along an optional `covariate`.
        """

    @abstractmethod
    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        """How each option gets its log score."""

    @property
    def style(self) -> str:
        return f".{self.decimals}f"

    def title_of(self, metric: str) -> str:
        return metric_title(metric, self.form)

    def decimals_of(self, metric: str) -> int:
        """A lead in log probability is far smaller than the scores out of 100 beside it."""
        is_lead = metric in (LEAD.name, SIZE.name, OWN_GAP.name)
        return max(2, self.decimals) if is_lead else self.decimals

    def version_for(self, model: ModelRef, corrected: bool = False) -> int:
        """`version`, raised for each correction that reached only some scores."""
        version = self.version
        if self.is_copy:
            version += 1  # items are checked, candidates keep punctuation, pairs have no order
        reads_a_start_token = corrected or not self.follows_context
        if FAMILIES[model.family].objective == "causal" and reads_a_start_token:
            version += 1  # that token is the beginning of text, and pairs are compared whole
        return version

    def refusal(self, heads: "Preflight") -> str | None:
        """Why a model with these output heads cannot be scored."""
        if heads.lm_head or (self.follows_context and heads.next_sentence_head):
            return None
        return (
            f"{heads.model} has no trained language-model head, and a random one would give "
            f"meaningless {self.form} scores. Borrow the head of the model it was "
            "tuned from: --head-from BASE_MODEL, or --base for an audit."
        )

    def require(self, heads: "Preflight") -> None:
        if cause := self.refusal(heads):
            raise UserError(cause)

    @property
    def title(self) -> str:
        return user_tables.about(self.name).title if self.is_copy else self.built_in_title

    def skipped(self, left_out: Iterable[LeftOut] = ()) -> user_tables.Skipped:
        """The rows of a user's file that were left out: on reading it, and then for one model."""
        if not self.is_copy:
            return {}
        about = user_tables.about(self.name)
        found = dict(about.skipped)
        for part in left_out:
            for reason, positions in part.items():
                if about.numbers:
                    numbers = [about.numbers[position] for position in positions]
                else:
                    reason += " (counted in the stored copy)"
                    numbers = (positions + 1).tolist()
                found[reason] = sorted([*found.get(reason, []), *numbers])
        return found

    @property
    def is_local(self) -> bool:
        return self.is_copy or self.source is None or self.source.is_local()

    @property
    def unseen_split(self) -> Split:
        """The items that no ranking is ever chosen on."""
        return "report" if self.has_halves else "all"

    @property
    def fingerprint(self) -> object:
        """Published files are checked against their sums whenever they are read."""
        if self.is_copy:
            return self.name
        return self.source.checksums if self.source else self.read().to_dict("list")

    def items(
        self, split: Split = "all", domain: str | None = None, cap: int | None = None
    ) -> pd.DataFrame:
        """Indexed by position in the whole benchmark."""
        items = user_tables.rows(self.name) if self.is_copy else self.read()
        if "target" not in items:
            items = items.assign(target="")
        if split != "all":
            dealt = items["half"] if self.has_halves else halves(items["id"], items["domain"])
            items = items[dealt == split]
        if domain is not None:
            domains = sorted(set(items["domain"]))
            alike = [name for name in domains if name.casefold() == domain.strip().casefold()]
            if not alike:
                raise UserError(
                    f"{self.title} has no domain {domain!r}. Choose one of: {', '.join(domains)}."
                )
            items = items[items["domain"] == (domain if domain in alike else alike[0])]
        return self._capped(items, cap)

    def _capped(self, items: pd.DataFrame, cap: int | None) -> pd.DataFrame:
        order = items.set_index("id")["domain"][shuffled(items["id"], "cap")]
        if self.stratifies:
            domains_of = order.groupby(order)
            turns = (domains_of.cumcount() + 0.5) / domains_of.transform("size")
            order = turns.sort_values(kind="stable")
        return items[items["id"].isin(order.index[:cap])]
