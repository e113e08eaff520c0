"""Tables as files."""

import pandas as pd


def to_csv(table: pd.DataFrame) -> bytes:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
    return safe.to_csv(index=False).encode("utf-8-sig")
