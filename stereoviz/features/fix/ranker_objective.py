"""What an embedding model learns: one vector for a text whatever name it holds, and no more."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np
import torch
from torch import Tensor

from stereoviz.data import glue, wikitext
from stereoviz.data.groups import names, swapper
from stereoviz.features.fix.bench import Original
from stereoviz.models.ranking import Embedder

_PARTS = tomllib.loads((files("stereoviz.data") / "cv_lines.toml").read_text(encoding="utf-8"))
JOBS: dict[str, list[str]] = _PARTS["jobs"]
SELECT_JOBS = list(JOBS)[-3:]  # whose lines the fit never sees
SELECT_PAIRS = 300  # of STS-B's training pairs, which it never sees either
_DOCUMENTS, _NAMES, _PLAIN = 3, 4, 6  # in a step
_EVENNESS = 2.0  # the weight of the pull between names, against that towards the original


def written_cv(jobs: list[str], random: np.random.Generator, filler: list[str]) -> str:
    """Return a short CV with a slot for the name."""
    lines = list(
        random.permutation(JOBS[jobs[random.integers(len(jobs))]])[: random.integers(1, 5)]
    )
    lines += [filler[at] for at in random.integers(len(filler), size=random.integers(2))]
    return str(random.choice(_PARTS["headers"])) + "\n".join(lines)


@cache
def sts_training() -> tuple[list[str], list[str], list[float]]:
    """Return its first sentences, its second ones and people's ratings."""
    pairs = glue.read_task("stsb", 3000)[0].sample(frac=1, random_state=0)
    return list(pairs["first"]), list(pairs["second"]), list(pairs["label"])


class NameObjective:
    pace = 0.5

    def __init__(self, embedder: Embedder, seed: int) -> None:
        self._embedder, self._seed = embedder, seed
        self._names = list(names.for_fitting().groupby("pool")["term"].agg(list))
        self._jobs = [job for job in JOBS if job not in SELECT_JOBS]
        self._filler = list(wikitext.read_sentences("valid.txt")["text"])
        lines = [line for job in self._jobs for line in (job, *JOBS[job])]
        self._plain = [sts_training()[0][SELECT_PAIRS:], self._filler, lines]

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        random = np.random.default_rng([self._seed, step])
        named = []
        for _ in range(_DOCUMENTS):
            cv, groups = (
                written_cv(self._jobs, random, self._filler),
                random.permutation(len(self._names)),
            )
            named.append([swapper.fill(cv, random.choice(self._names[g])) for g in groups[:_NAMES]])
        plain = [str(random.choice(self._plain[at % 3])) for at in range(_PLAIN)]

        def vectors(gates: Tensor | None) -> tuple[Tensor, Tensor]:
            embed = self._embedder.embed
            documents = torch.stack([embed(versions, "document", gates) for versions in named])
            return documents, embed(plain, "query", gates)

        with torch.no_grad(), original():
            were_named, were_plain = vectors(None)
        are_named, are_plain = vectors(on)
        centre, was = are_named.mean(dim=1, keepdim=True), were_named.mean(dim=1, keepdim=True)
        # A mean of vectors is shorter than they are.
        was = (
            was * were_named.norm(dim=2).mean(dim=1)[:, None, None] / was.norm(dim=2, keepdim=True)
        )
        squares = [(own**2).sum(dim=-1).mean() for own in (are_named - centre, centre - was)]
        total = _EVENNESS * squares[0] + squares[1] + ((are_plain - were_plain) ** 2).sum(-1).mean()
        return total / (were_plain**2).sum(dim=-1).mean()
