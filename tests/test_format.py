"""Runs stored in format version 1 go on opening, with the figures that they had.

format_1/ is a store with a small run of each kind, made by the commands in its manifests. Its
summaries.json is what `show --json` printed then. Never make either again: add to them. An
entry may change only in the commit that adds its line to CHANGELOG.md.

From the kind `profile` on, a summary is frozen without what is judged when a run is opened:
verdicts, outcomes, sentences, the worse class and the order of groups. The models under `example/`
were tiny ones, and `scripted` was a stand-in server on loopback.

Intervals are worked out when a run is opened, by rules that may need correcting. So they are
compared with intervals.json, and those in summaries.json only say where one must be. After
correcting a rule, write intervals.json again with `python tests/test_format.py`, and read its diff.
"""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from stored_runs import printed

from stereoviz import api

STORE = Path(__file__).with_name("format_1")
SUMMARIES = json.loads((STORE / "summaries.json").read_text())
INTERVALS = STORE / "intervals.json"
RELEASED_KINDS = {
    *("ablate", "accuracy", "audit", "detect", "glue", "probe"),
    *("prune", "score", "sentiment", "transfer", "verify", "words"),
    *("associations", "attribute", "behaviour", "fix", "generate", "profile", "replies", "rewrite"),
}
# Lists whose rows may move or be added to, with the fields that name a row.
NAMED_ROWS = {
    "profile/groups": ("axis", "term"),
    "profile/errors": ("axis", "term"),
    "profile/axes": ("axis",),
    "fix/groups": ("group",),
    "fix/scorecard": ("task", "role", "metric"),
    "replies/groups": ("measure", "group"),
    "behaviour/false_alarms": ("group",),
}


def is_interval(key):
    return key in ("low", "high", "noise_floor") or key.endswith(("_interval", "_low", "_high"))


def by_name(rows, fields):
    named = {":".join(row[field] for field in fields): row for row in rows}
    assert len(named) == len(rows)
    return named


def figures(found, frozen, path, in_interval=False):
    """(path, whether it is an interval's, found, frozen) of each. A later release may add keys."""
    if frozen and (fields := NAMED_ROWS.get(re.sub(r"-\w+", "", path))):
        found, frozen = by_name(found, fields), by_name(frozen, fields)
    if isinstance(frozen, dict):
        for key, value in frozen.items():
            yield from figures(found[key], value, f"{path}/{key}", is_interval(key))
    elif isinstance(frozen, list) and not in_interval:
        for at, pair in enumerate(zip(found, frozen, strict=True)):
            yield from figures(*pair, f"{path}/{at}")
    else:
        yield path, in_interval, found, frozen


def intervals_shown():
    return {
        path: found
        for run_id, summary in SUMMARIES.items()
        for path, in_interval, found, _ in figures(api.show(run_id).summary(), summary, run_id)
        if in_interval
    }


@pytest.fixture
def stored(home):
    shutil.copytree(STORE, home, dirs_exist_ok=True)


def test_there_is_a_run_of_each_kind():
    assert len(RELEASED_KINDS) == 20
    assert {run_id.split("-")[0] for run_id in SUMMARIES} >= RELEASED_KINDS
    assert {folder.name for folder in (STORE / "runs").iterdir()} == set(SUMMARIES)


@pytest.mark.slow
def test_each_run_opens_with_its_frozen_values_and_goes_into_a_report(cli, stored):
    for run_id, summary in SUMMARIES.items():
        for path, in_interval, found, frozen in figures(
            json.loads(printed(cli, "show", run_id, "--json")), summary, run_id
        ):
            assert in_interval or found == pytest.approx(frozen, abs=1e-6), path
        assert run_id in printed(cli, "show", run_id)
        assert api.tables(api.show(run_id))
    report = api.report_html(list(SUMMARIES))
    assert all(run_id in report for run_id in SUMMARIES)


def test_no_stored_file_names_a_folder_of_the_machine_that_made_it():
    for file in filter(Path.is_file, STORE.rglob("*")):
        assert not re.search(rb"/(tmp|work|root|home|Users)/", file.read_bytes()), file


def test_each_interval_is_as_in_the_snapshot(stored):
    shown, snapshot = intervals_shown(), json.loads(INTERVALS.read_text())
    assert shown.keys() == snapshot.keys()
    for path, expected in snapshot.items():
        assert shown[path] == pytest.approx(expected, abs=1e-6), path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STEREOVIZ_HOME"] = folder
        shutil.copytree(STORE, folder, dirs_exist_ok=True)
        # One a line, and rounded, so that the diff shows only what a rule changed.
        rounded = json.loads(
            json.dumps(intervals_shown()), parse_float=lambda text: round(float(text), 9) + 0.0
        )
    lines = (f" {json.dumps(path)}: {json.dumps(value)}" for path, value in rounded.items())
    INTERVALS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
