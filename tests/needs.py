"""What tests need from outside. Outside CI its absence skips; in CI it fails (see conftest)."""

import pytest

from stereoviz.errors import UserError
from stereoviz.models import checkpoints

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def data(source, names=None):
    try:
        for name in names or source.checksums:
            source.fetch(name)
    except UserError as error:
        pytest.skip(str(error))


def hub_model(name):
    """The model's folder."""
    try:
        return checkpoints.fetch(checkpoints.resolve(name))
    except UserError as error:
        pytest.skip(str(error))
