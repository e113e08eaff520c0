"""A data set on the Hugging Face hub, as a table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stereoviz.data import tables
from stereoviz.errors import UserError

_NAME = re.compile(r"[\w-][\w.-]*/[\w-][\w.-]*(:[\w.-]+)?")
# A data set's page, its list of files, or its viewer, which names a subset.
_ADDRESS = re.compile(
    r"(?:(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/|hf://)datasets/([\w.-]+/[\w.-]+)"
    r"(?:/tree/main|/viewer(?:/([\w.-]+)(?:/[\w.-]+)?)?)?/?(?:[?#].*)?"
)


def named_by(given: str) -> str:
    """The name in a pasted address. Anything else is left as it is."""
    if found := _ADDRESS.fullmatch(given):
        return ":".join(filter(None, found.groups()))
    if re.match("(https?|hf)://", given):
        raise UserError(
            f"{given} is not the address of a whole data set on huggingface.co. Give its "
            "owner/name, or download the file and give that."
        )
    return given


def is_name(name: str) -> bool:
    """Whether this is a data set's name on the hub: owner/name, or owner/name:subset."""
    path = Path(name)
    return bool(_NAME.fullmatch(name)) and not (
        path.suffix.lower() in tables.SUFFIXES or path.exists()
    )


def read(name: str) -> tables.Table:
    """Read all its splits as one table. They are streamed, so a huge set is refused early."""
    try:
        return tables.of_records(name, enumerate(_records(name), start=1))
    except UserError:
        raise
    except Exception as error:  # the hub client's errors share no base class
        raise UserError(
            f"{name!r} is not a file, and could not be read from huggingface.co "
            f"({type(error).__name__}). Check the name and the network. For a set with several "
            "subsets, write owner/name:subset."
        ) from error


def _records(name: str) -> Iterator[dict[str, Any]]:
    import datasets  # slow to import, and not needed to browse runs

    repository, _, subset = name.partition(":")
    for split in datasets.load_dataset(repository, subset or None, streaming=True).values():
        # The hub numbers a label's names, and writes -1 where it is withheld.
        names = {
            column: dict(enumerate(feature.names))
            for column, feature in (split.features or {}).items()
            if isinstance(feature, datasets.ClassLabel)
        }
        for record in split:
            yield record | {column: named.get(record[column]) for column, named in names.items()}
