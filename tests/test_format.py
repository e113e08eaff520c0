"""Runs stored in format version 1 go on opening, with the figures that they had.

format_1/ is a store with a small run of each kind, made by the commands in its manifests. Its
summaries.json is what `show --json` printed then. Never make either again: add to them.
"""

import json
import shutil
from pathlib import Path

import pytest

from stereoviz import api
from stereoviz.runs.specs import SPECS

STORE = Path(__file__).with_name("format_1")
SUMMARIES = json.loads((STORE / "summaries.json").read_text())


def assert_holds(found, expected):
    """A later release may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-6)


def test_there_is_a_run_of_each_kind():
    assert {run_id.split("-")[0] for run_id in SUMMARIES} == set(SPECS)


def test_each_run_opens_whole_and_goes_into_a_report(cli, home):
    shutil.copytree(STORE, home, dirs_exist_ok=True)
    for run_id, summary in SUMMARIES.items():
        assert_holds(cli.json("show", run_id), summary)
        assert run_id in cli.text("show", run_id)
        assert api.tables(api.show(run_id))
    report = api.report_html(list(SUMMARIES))
    assert all(run_id in report for run_id in SUMMARIES)
