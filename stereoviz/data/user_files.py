"""A user's file: its bytes, and what the user has said about how to read them."""

import io
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stereoviz.errors import Remedy, UserError
from stereoviz.runs.specs import FileOptions, flag

MAX_BYTES = 50 * 2**20
_QUOTES = ('""', "''", "“”", "\u2018\u2019")
_AS_IT_COMES = FileOptions()
_NAME_THE_ENCODING = Remedy(
    "Name the file's encoding with {}, such as windows-1252 (Excel's CSV) or utf-16 (its Unicode "
    "text), or save the file again as UTF-8.",
    "Choose its encoding above, and check the letters in the preview. Excel's CSV is usually "
    "Windows-1252.",
)


class NeedsOption(UserError):
    """Only the user can say how to read a file."""

    def __init__(self, cause: str, option: str, advice: Remedy) -> None:
        """In a terminal, `advice` has {} where the option's flag goes."""
        with_flag = advice.in_terminal.format(flag(option))
        super().__init__(cause, advice._replace(in_terminal=with_flag))
        self.option, self.advice = option, advice


def unquoted(given: str) -> str:
    """Strip the quotes that a file manager puts round a copied path."""
    if os.path.lexists(given):
        return given
    given = given.strip()
    return given[1:-1] if given[:1] + given[-1:] in _QUOTES else given


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it
    content: bytes
    encoding: str | None = None
    sheet: str | None = None

    @classmethod
    def at(cls, path: Path, options: FileOptions = _AS_IT_COMES) -> "File":
        path = Path(unquoted(str(path)))
        try:
            with path.expanduser().open("rb") as file:
                return cls(str(path), file.read(MAX_BYTES + 1), options.encoding, options.sheet)
        except OSError as error:
            raise UserError(f"Could not read {path} ({error.strerror}). Check its name.") from error

    def __post_init__(self) -> None:
        if len(self.content) > MAX_BYTES:
            raise UserError(f"{self.title} is larger than {MAX_BYTES // 2**20} MB. Split it.")

    @property
    def title(self) -> str:
        name = Path(self.name).name
        return f"{name} (sheet {self.sheet})" if self.sheet and self.is_workbook else name

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def is_workbook(self) -> bool:
        return self.suffix == ".xlsx"

    @property
    def is_text(self) -> bool:
        return self.suffix not in (".xlsx", ".parquet")

    def text(self) -> str:
        encoding = self.encoding or "UTF-8"
        try:
            decoding = io.TextIOWrapper(io.BytesIO(self.content), encoding)
        except (LookupError, ValueError):
            cause = f"There is no encoding {encoding!r}."
        else:
            with suppress(UnicodeError):
                if "\0" not in (text := decoding.read()):
                    return text.removeprefix("\ufeff")
            cause = f"{self.title} is not {encoding} text."
        raise NeedsOption(cause, "encoding", _NAME_THE_ENCODING)

    def json(self, text: str | None = None, line: int = 1) -> Any:
        """The whole file, or the `text` that starts at this line."""
        try:
            return json.loads(self.text() if text is None else text)
        except (json.JSONDecodeError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise UserError(f"Line {line} of {self.title} is not valid JSON. Mend it.") from error
