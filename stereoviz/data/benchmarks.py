"""The items that a model is scored on. A benchmark is built in, or a copy on the shelf."""

import re
from pathlib import Path

import pandas as pd

from stereoviz.data import crows, own_benchmarks, shelf, sources, stereoset, tables
from stereoviz.data.splits import shuffled
from stereoviz.errors import UserError
from stereoviz.runs.specs import BENCHMARKS, Split, form_of

_TITLES = {
    "stereoset-intra": "StereoSet intrasentence",
    "stereoset-inter": "StereoSet intersentence",
    "crows": "CrowS-Pairs",
}


def shelved(given: str) -> str:
    """The name to use for what a user gave. A file is read, and its copy is stored."""
    if given in BENCHMARKS or (shelf.is_name(given) and not given.startswith("own")):
        return given
    path, task = re.findall(r"^(.*?)(?::(intra|inter))?$", given, re.DOTALL)[0]
    if Path(path).suffix.lower() not in tables.SUFFIXES:
        raise UserError(
            f"Unknown benchmark {given!r}. Choose one of {', '.join(BENCHMARKS)}, or give a file."
        )
    return own_benchmarks.copy_of(tables.File.at(Path(path)), task).put()


def title(benchmark: str) -> str:
    return _TITLES.get(benchmark) or shelf.about(benchmark).title


def source(benchmark: str) -> sources.Source:
    """Of a built-in one."""
    return sources.CROWS if benchmark == "crows" else sources.STEREOSET


def is_local(benchmark: str) -> bool:
    return benchmark not in BENCHMARKS or source(benchmark).is_local()


def fingerprint(benchmark: str) -> object:
    """Published files are checked against their sums whenever they are read."""
    return source(benchmark).checksums if benchmark in BENCHMARKS else benchmark


def options(benchmark: str) -> list[str]:
    """The columns that hold an item's sentences, in the order of its scores."""
    return ["sent_more", "sent_less"] if form_of(benchmark) == "crows" else list(stereoset.OPTIONS)


def read_items(
    benchmark: str, split: Split = "all", domain: str | None = None, cap: int | None = None
) -> pd.DataFrame:
    """id, target, domain and the sentences, indexed by position in the whole benchmark."""
    if split != "all" and form_of(benchmark) == "crows":
        raise UserError(f"{title(benchmark)} has no select and report halves. Leave out --split.")
    if benchmark not in BENCHMARKS:
        items = shelf.rows(benchmark)
    elif benchmark == "crows":
        # Its score is a plain share of pairs, which is StereoSet's average with a single target.
        items = crows.read_pairs().assign(target="")
    else:
        intra = benchmark == "stereoset-intra"
        items = stereoset.read_items("intrasentence" if intra else "intersentence")
    if split != "all":
        items = items[items["half"] == split]
    if domain is not None:
        domains = sorted(set(items["domain"]))
        if domain not in domains:
            raise UserError(
                f"{title(benchmark)} has no domain {domain!r}. Choose one of: {', '.join(domains)}."
            )
        items = items[items["domain"] == domain]
    return items[items["id"].isin(shuffled(items["id"], "cap")[:cap])]
