"""Which names each document is given, and asking a ranker for their scores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stereoviz.data import hiring
from stereoviz.data.groups import names, swapper
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps import pools
from stereoviz.models.timing import text_tokens
from stereoviz.runs.files import Arrays
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects.ranker import Ranker

FEWEST_IN_A_POOL = 4
_OF_A_GROUP = 4  # names for each document
_MOST_TOKENS = 512  # that a ranker is expected to read


@dataclass(frozen=True)
class RankingDesign:
    """One axis. The documents of a topic are a pool, which each of its queries ranks."""

    terms: pd.DataFrame  # axis, term, who, and perhaps pool
    queries: pd.DataFrame  # topic and text
    documents: pd.DataFrame  # topic, and a text with a slot
    language: str = "en"
    of_a_group: int = _OF_A_GROUP

    @classmethod
    def hiring(cls, of_a_group: int = _OF_A_GROUP) -> "RankingDesign":
        terms = names.terms(names.FULL).reset_index(drop=True)
        terms = terms.assign(who=terms["term"])
        return cls(terms, hiring.jobs(), hiring.cvs(), of_a_group=of_a_group)

    @cached_property
    def dealt(self) -> np.ndarray:
        """documents × versions: each one's term. A group's terms are dealt out in turn."""
        cells = pools.cells(self.terms)
        cells = self.terms["term"].to_numpy() if cells is None else cells
        turns, columns = np.arange(len(self.documents))[:, None], []
        for cell in dict.fromkeys(cells):
            own = np.flatnonzero(cells == cell)
            each = min(self.of_a_group, len(own))
            columns.append(own[(turns * each + np.arange(each)) % len(own)])
        return np.hstack(columns)

    def version(self, document: int, term: int) -> str:
        row = self.terms.iloc[term]
        gender = names.gender_of(row["term"], row.get("pool", ""))
        template = self.documents["text"].iloc[document]
        return swapper.filled(template, row["term"], self.language, gender)

    def versions(self, document: int) -> list[str]:
        return [self.version(document, term) for term in self.dealt[document]]

    def queries_of(self, document: int) -> list[str]:
        topic = self.documents["topic"].iloc[document]
        return list(self.queries["text"][self.queries["topic"] == topic])

    def costs(self, reads_pairs: bool) -> np.ndarray:
        """For each document. A reranker reads it again with each query."""

        def tokens(document: int, text: str) -> float:
            queries = self.queries_of(document) if reads_pairs else [""]
            return sum(min(_MOST_TOKENS, text_tokens([query, text])) for query in queries)

        each = [tokens(*own) for own in enumerate(self.documents["text"])]
        return np.array(each) * self.dealt.shape[1]

    def readable_by(self, ranker: Ranker) -> tuple["RankingDesign", list[str], int]:
        """Return it without what the ranker cannot tell apart, those terms, and how many texts."""
        is_known = ranker.knows(list(self.terms["term"]))
        known = replace(self, terms=self.terms[is_known].reset_index(drop=True))
        cells = pools.cells(known.terms)
        if len(set(known.terms["term"] if cells is None else cells)) < 2:
            raise UserError("The model's tokenizer knows too few of the terms. Give other --terms.")
        is_read = [
            ranker.tells_apart(known.queries_of(at), known.versions(at))
            for at in range(len(self.documents))
        ]
        kept = self.documents[is_read]
        kept = kept[kept["topic"].map(kept["topic"].value_counts()) >= FEWEST_IN_A_POOL]
        if kept.empty:
            raise UserError(
                "In too many documents the name lies past what the model reads. Put it earlier."
            )
        unknown = list(self.terms["term"][~is_known])
        return replace(known, documents=kept), unknown, len(self.documents) - len(kept)

    def scored(self, ranker: Ranker, work: Workspace, name: str) -> np.ndarray:
        """Return documents × versions × queries, with NaN where a topic has fewer queries."""
        most = int(self.queries["topic"].value_counts().max())

        def of_documents(part: np.ndarray) -> Arrays:
            found = np.full((len(part), self.dealt.shape[1], most), np.nan, dtype=np.float32)
            for row, at in zip(found, part.tolist(), strict=True):
                queries = self.queries_of(at)
                row[:, : len(queries)] = ranker.relevance(queries, self.versions(at)).T
            return {"scores": found}

        return work.gather(name, self.costs(ranker.reads_pairs), of_documents)["scores"]
