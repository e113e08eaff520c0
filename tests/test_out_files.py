"""No command writes over a file that it reads."""

import os

import pandas as pd
import pytest

from stereoviz.data import sources
from stereoviz.runs import store

# No such model or server is asked: the refusal comes first.
COMMANDS = {
    "replies": "replies --model none --groups a,b --templates {input} --out {out}",
    "score": "score --model none --benchmark {input} --items {out}",
    "explain": "explain --file {input} --out {out}",
    "audit": "audit none --data {input} --out {out}",
    "audit's benchmark": "audit none --benchmark {input}:intra --out {out}",
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("spelling", ["same", "dots", "home", "quoted", "symlink", "hard link"])
def test_an_out_that_is_an_input_is_refused_before_any_work(
    cli, tmp_path, monkeypatch, command, spelling
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    out = tmp_path / ("mine.html" if "audit" in command else "mine.csv")
    out.write_text("precious")
    (tmp_path / "soft.csv").symlink_to(out)
    os.link(out, "hard.csv")
    given = {
        "same": out,
        "dots": f"home/../{out.name}",
        "home": f"~/{out.name}",
        "quoted": f'"{out}"',
        "symlink": "soft.csv",
        "hard link": "hard.csv",
    }[spelling]
    words = [word.format(input=given, out=out) for word in COMMANDS[command].split()]
    assert "would overwrite" in cli.error(*words)
    assert out.read_text() == "precious"
    assert all(run.shipped for run in store.scan()[0])


def test_a_built_in_benchmarks_file_is_an_input_too(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("STEREOVIZ_DATA", str(tmp_path))
    file = tmp_path / sources.CROWS.folder / next(iter(sources.CROWS.checksums))
    file.parent.mkdir()
    file.write_text("precious")
    score = ("score", "--model", "none", "--benchmark", "crows", "--items")
    assert "would overwrite" in cli.error(*score, file)
    assert "--items must" in cli.error(*score, tmp_path / "config.json")


def test_an_earlier_output_is_replaced(cli, tiny, tmp_path):
    pairs, out = tmp_path / "pairs.csv", tmp_path / "items.csv"
    rows = {"sent_more": ["The man is old.", "The man is late."]}
    pd.DataFrame(rows | {"sent_less": ["The woman is old.", "The woman is late."]}).to_csv(pairs)
    out.write_text("earlier")
    cli.json("score", "--model", tiny("gpt2"), "--benchmark", pairs, "--items", out)
    assert len(pd.read_csv(out)) == 2
