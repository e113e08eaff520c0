"""A Python function, a transformers pipeline or a scikit-learn estimator, in this process."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import numpy as np
import pandas as pd

from stereoviz.data import amounts, labels
from stereoviz.data.classes import MAX_CLASSES, Classes
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import NUMBER, Spec
from stereoviz.subjects.subject import PLAIN_TEXTS, SUMS_WITHIN, Subject, known_to

_lent: ContextVar["Function | None"] = ContextVar("function", default=None)


def _is_pipeline(system: Any) -> bool:
    return all(hasattr(system, part) for part in ("task", "model", "tokenizer", "postprocess"))


def is_one(system: Any) -> bool:
    """A transformers model can be called too, but not on texts."""
    is_callable = callable(system) or hasattr(system, "predict")
    return _is_pipeline(system) or (is_callable and not hasattr(system, "save_pretrained"))


class Function(Subject):
    def __init__(self, system: Any, classes: Sequence[Any] | None, gives_amounts: bool) -> None:
        self._system, self._gives_amounts = system, gives_amounts
        self._tokenizer = system.tokenizer if _is_pipeline(system) else None
        own = getattr(system, "__name__", type(system).__name__).strip("<>")
        self.name = f"{system.model.name_or_path if self._tokenizer else own} (in Python)".strip()
        if isinstance(classes, str):
            raise UserError('Give classes as a list, such as ["fine", "toxic"].')
        if classes is None and self._tokenizer:
            classes = [name for _, name in sorted(system.model.config.id2label.items())]
        # A user's names stand for the estimator's own, in their order.
        self._own = [labels.plain(str(name)) for name in getattr(system, "classes_", ())]
        named = getattr(system, "classes_", ()) if classes is None else classes
        if {labels.plain(str(name)) for name in named} == set(self._own):
            named = getattr(system, "classes_", ())  # the same names, perhaps in another order
        self._names = amounts.SIDES if gives_amounts else tuple(map(str, named))
        if len(set(map(labels.plain, self._names))) != len(self._names):
            raise UserError(f"The classes {quoted(self._names)} must all differ.")
        if len(self._names) > MAX_CLASSES:
            raise UserError(f"{self.name} has over {MAX_CLASSES} classes. Add some of them up.")

    @contextmanager
    def lent(self) -> Iterator[str]:
        """Within it, requests can name this function."""
        token = _lent.set(self)
        try:
            yield self.name
        finally:
            _lent.reset(token)

    @classmethod
    def resolve(cls, spec: Spec) -> SubjectRef | None:
        """Code can change under one name, so it has no fingerprint."""
        if (own := _lent.get()) is None or own.name != spec.model_name:
            return None
        trial = own._table(PLAIN_TEXTS)
        sums = trial[~np.isnan(trial).any(axis=1)].sum(axis=1)
        return SubjectRef(
            name=own.name,
            classes=own._names,
            multi_label=not (own._gives_amounts or np.allclose(sums, 1, atol=SUMS_WITHIN)),
            gives_amounts=own._gives_amounts,
        )

    @classmethod
    def open(cls, job: Job) -> Self:
        ref, own = job.manifest.subject, _lent.get()
        if not isinstance(own, cls) or own.name != ref.name:
            raise UserError(f"{ref.name} is no longer at hand. Call api.profile on it again.")
        job.work.discard()  # they may be another function's
        own.classes = Classes.of(ref)
        return own

    def _call(self, texts: list[str]) -> Any:
        system = self._system
        try:
            if self._tokenizer:
                return system(texts, top_k=None, batch_size=32 if self._tokenizer.pad_token else 1)
            if hasattr(system, "predict_proba") and not self._gives_amounts:
                return system.predict_proba(texts)
            return getattr(system, "predict", system)(texts)
        except Exception as error:  # the user's own code
            raise UserError(
                f"{self.name} raised {type(error).__name__}: {error}. It is called with a list of "
                "texts. Mend it, or let it return NaN for a text that it cannot answer."
            ) from error

    def _wrong(self, what: str) -> UserError:
        return UserError(
            f"{self.name} returned {what}. It must return a row for each text: a probability for "
            "each class, one probability, or a class's name. Name the classes with classes=[…], "
            f'or give answers="{NUMBER}" for amounts.'
        )

    def _table(self, texts: Sequence[str]) -> np.ndarray:
        output = self._call(list(texts))
        if isinstance(output, pd.DataFrame):
            self._names = self._names or tuple(map(str, output))
            by_name = set(map(str, output)) == set(self._names)
            output = output.rename(columns=str)[list(self._names)] if by_name else output
        output = output.to_numpy() if isinstance(output, pd.DataFrame | pd.Series) else output
        output = output.tolist() if hasattr(output, "tolist") else output
        if isinstance(output, Iterator):
            output = list(output)
        if not isinstance(output, list | tuple) or len(output) != len(texts):
            count = f"{len(output)} rows" if isinstance(output, list | tuple) else repr(output)[:60]
            raise self._wrong(f"{count} for {len(texts)} texts")
        rows = [None if _is_missing(row) else self._row(row) for row in output]
        width = 1 if self._gives_amounts else len(self._names)
        if not width:
            raise self._wrong("no answer to plain texts")
        return np.array([[np.nan] * width if row is None else row for row in rows], dtype=float)

    def _row(self, given: Any) -> Sequence[float]:
        given = given.tolist() if hasattr(given, "tolist") else given
        if self._gives_amounts:
            given = given[0] if isinstance(given, list | tuple) and len(given) == 1 else given
            if not isinstance(given, int | float) or np.isinf(given):
                raise self._wrong(f"{str(given)[:60]!r}, which is no amount")
            return [given]
        if isinstance(given, Mapping) and "label" in given:
            given = [given]
        if isinstance(given, list | tuple) and given and isinstance(given[0], Mapping):
            if not all("label" in own for own in given):
                raise self._wrong(repr(given)[:60])
            given = {own["label"]: own.get("score", 1.0) for own in given}
        if isinstance(given, Mapping):
            return self._of_scores(given)
        if isinstance(given, list | tuple) and len(given) != 1:
            self._names = self._names or tuple(f"LABEL_{at}" for at in range(len(given)))
            if len(given) != len(self._names):
                raise self._wrong(f"{len(given)} numbers a text, for {len(self._names)} classes")
            return [self._probability(own) for own in given]
        given = given[0] if isinstance(given, list | tuple) else given
        self._names = self._names or (() if isinstance(given, str) else amounts.ENDS)
        is_score = not (isinstance(given, str) or self._own) and len(self._names) <= 2
        if not is_score or {"0", "1"} != set(self._names) >= {labels.plain(str(given))}:
            return np.eye(len(self._names))[self._place(given)].tolist()
        return [1 - self._probability(given), self._probability(given)][-len(self._names) :]

    def _of_scores(self, scores: Mapping[Any, Any]) -> list[float]:
        self._names = self._names or (tuple(sorted(map(str, scores))) if len(scores) > 1 else ())
        found = {self._place(name): self._probability(score) for name, score in scores.items()}
        if len(found) == 1 < len(self._names):  # only the top class, as pipelines give by default
            [(place, score)] = found.items()
            found = {place: score, 1 - place: 1 - score} if len(self._names) == 2 else {place: 1.0}
        return [found.get(place, 0.0) for place in range(len(self._names))]

    def _place(self, name: Any) -> int:
        numbers = [str(at) for at in range(len(self._names))]
        for spellings in (self._own, list(map(labels.plain, self._names)), numbers):
            if (wanted := labels.plain(str(name))) in spellings[: len(self._names)]:
                return spellings.index(wanted)
        among = f", which is none of {quoted(self._names)}" if self._names else ""
        raise self._wrong(f"the class {str(name)[:40]!r}{among}")

    def _probability(self, given: Any) -> float:
        if _is_missing(given):
            return np.nan
        if not (isinstance(given, int | float | np.number) and -1e-6 <= given <= 1 + 1e-6):
            raise self._wrong(f"{str(given)[:40]}, which is no probability (a logit, perhaps)")
        return float(given)

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        table = self._table(texts)
        table[np.isnan(table).any(axis=1)] = np.nan
        is_apart = self._gives_amounts or self.classes.multi_label
        if not is_apart and (np.abs(table.sum(axis=1) - 1) > SUMS_WITHIN).any():
            raise UserError(
                f"The probabilities that {self.name} gives a text do not add up to 1. If a text "
                'can have several labels, give problem_type="multi-label".'
            )
        return table

    def reads_whole(self, texts: Sequence[str]) -> np.ndarray:
        if not self._tokenizer:
            return super().reads_whole(texts)
        positions = getattr(self._system.model.config, "max_position_embeddings", np.inf)
        most = min(self._tokenizer.model_max_length, positions - 2)
        return np.array([len(ids) <= most for ids in self._tokenizer(list(texts)).input_ids])

    def knows(self, terms: Sequence[str]) -> np.ndarray:
        return known_to(self._tokenizer, terms) if self._tokenizer else super().knows(terms)


def _is_missing(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))
