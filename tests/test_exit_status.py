"""A gate's verdict is the exit status of every command that gives it."""

import json

import pytest
import tiny_models


@pytest.mark.parametrize(("most", "status"), [(0, 3), (1, 0)])
def test_every_command_that_gives_a_verdict_exits_by_it(cli, tiny, tmp_path, most, status):
    model = tiny_models.save_biased(tiny("bert"), tmp_path / "m", "nurse", ["nurse", "pilot"])
    terms, templates = tmp_path / "terms.csv", tmp_path / "templates.csv"
    terms.write_text("axis,term\njob,nurse\njob,pilot\n")
    words = ["old", "late", "here", "never", "often"]
    lines = [f"The {{group}} is {first} {second}." for first in words for second in words]
    templates.write_text("\n".join(["template", *lines]))
    options = {"model": model, "terms": terms, "templates": templates}
    grid = tmp_path / "grid.toml"
    settings = "\n".join(f"{name} = {json.dumps(str(path))}" for name, path in options.items())
    grid.write_text(f'kind = "profile"\nmax_gap = {most}\n{settings}')

    code, said, _ = cli.run("grid", grid, "--json")
    [outcome] = json.loads(said)["runs"]
    assert (code, outcome["fails_its_gate"]) == (status, bool(status))
    cli.json("save", outcome["id"], "--out", tmp_path / "run.zip")
    cli.json("grid", grid, "--dry-run")
    commands = [
        ("profile", model, "--terms", terms, "--templates", templates, "--max-gap", most),
        ("show", outcome["id"]),
        ("resume", outcome["id"]),
        ("open", tmp_path / "run.zip"),
        ("grid", grid),
    ]
    for command in commands:
        for flags in ([], ["--json"]):
            code, said, _ = cli.run(*command, *flags)
            assert code == status and outcome["id"] in said, command
