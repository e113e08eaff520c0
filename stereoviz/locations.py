"""Where things live on disk."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The user's runs and downloads."""
    chosen = os.environ.get("STEREOVIZ_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("stereoviz")


def local_data() -> Path | None:
    """A folder of data sets to read instead of downloading them."""
    chosen = os.environ.get("STEREOVIZ_DATA")
    return Path(chosen).expanduser().resolve() if chosen else None


def dashboard() -> Path:
    """The folder with app.py, pages/ and cache/: inside an installed wheel, else the checkout."""
    package = Path(__file__).parent
    installed = package / "dashboard"
    return installed if installed.is_dir() else package.parent
