"""Users' tables and benchmarks, as they save them."""

import json
import re
import shlex

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pytest
from dashboard import wait_for

from stereoviz import api
from stereoviz.data import corpora, hub, item_checks, sources, tables, user_files, user_tables
from stereoviz.data import sample as sample_set
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features import copies
from stereoviz.jobs import background
from stereoviz.kinds import plan
from stereoviz.runs import store
from stereoviz.runs.specs import Columns, DetectSpec, ProbeSpec

ROWS = pd.DataFrame(
    {
        "text": ["NA", 'She said "no", and left; then', "007", "Año\nnuevo", "null"],
        "label": [1, 0, 1, 0, 0],
    }
)
SAVED = {
    "bom.csv": lambda rows: rows.to_csv(index=False).encode("utf-8-sig"),
    "semicolons.csv": lambda rows: rows.to_csv(sep=";", lineterminator="\r\n").encode(),
    "tabs.csv": lambda rows: rows.to_csv(sep="\t", index=False).encode(),
    "title.csv": lambda rows: f"Label, 2026\n\n{rows.to_csv(index=False)}\n,\n".encode(),
    "case.CSV": lambda rows: rows.to_csv(index=False, header=[" TEXT", "Label "]).encode(),
    "yes.tsv": lambda rows: rows.replace({"label": {1: "Yes", 0: " no"}}).to_csv(sep="\t").encode(),
    "true.csv": lambda rows: rows.astype({"label": bool}).to_csv().encode(),
    "floats.csv": lambda rows: rows.astype({"label": float}).to_csv(sep=";", decimal=",").encode(),
    "lines.jsonl": lambda rows: rows.to_json(orient="records", lines=True).encode(),
    "list.json": lambda rows: rows.astype({"label": bool}).to_json(orient="records").encode(),
    "by-column.json": lambda rows: rows.to_json().encode(),
    "by-row.json": lambda rows: rows.to_json(orient="index", indent=1).encode(),
    "split.json": lambda rows: rows.to_json(orient="split").encode(),
    "schema.json": lambda rows: rows.to_json(orient="table").encode(),
    "lists.json": lambda rows: json.dumps(rows.to_dict("list")).encode(),
    "wrapped.json": lambda rows: json.dumps({"rows": rows.to_dict("records")}, indent=1).encode(),
    "lines.json": lambda rows: rows.to_json(orient="records", lines=True).encode(),
    "powers.csv": lambda rows: rows.astype({"label": float}).to_csv(float_format="%.2E").encode(),
    "short.csv": lambda rows: rows.astype({"label": float}).to_csv(float_format="%.0E").encode(),
    "columns.parquet": lambda rows: rows.to_parquet(),
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


def read(path, **columns):
    return corpora.own_copy(str(path), Columns(**columns))


@pytest.mark.parametrize("name", [*SAVED, "book.xlsx"])
def test_each_way_of_saving_gives_the_clean_files_texts_and_labels(saved, tmp_path, name):
    if name == "book.xlsx":
        with pd.ExcelWriter(tmp_path / name) as book:
            pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="notes")
            ROWS.astype({"label": bool}).to_excel(book, sheet_name="data", startrow=2, startcol=1)
    else:
        saved(name, SAVED[name](ROWS))
    copy = read(tmp_path / name)
    assert copy.rows[["text", "label"]].to_dict("list") == ROWS.to_dict("list")
    assert copy.name == read(saved("clean.csv", ROWS.to_csv(index=False))).name
    assert copy.about.skipped == {}


def test_skipped_rows_are_named_as_a_spreadsheet_numbers_them(cli, saved):
    path = saved("a.csv", "Title\nfrase,tipo\na,x\n\n,x\nb\nFrase,Tipo\nc,y\nd,z\n")
    options = "--text-column", "frase", "--label-column", "tipo", "--positive", "X"
    found = cli.json("data", path, *options)
    assert (found["rows"], found["positives"], found["skipped"]) == (3, 1, 3)
    assert found["skipped_rows"] == {"no text": [5], "no label": [6], "a second header": [7]}
    assert "“y” 1, “z” 1" in cli.text("data", path, *options)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,label\nseñor,1\nx,0".encode("cp1252"), "not UTF-8"),
        ("a.csv", "text,label\na,1\nb,0".encode("utf-16"), "not UTF-8"),
        ("a.csv", "text,label\na,1\nb,yes", "single class"),
        ("a.csv", "text,label\na,good\nb,bad", "--positive"),
        ("a.csv", "text,label\na,1\nb,0\nc,0\nd,maybe", "row 5"),
        ("a.csv", "sentence,label\na,1\nb,0", "--text-column"),
        ("a.csv", "text,label\na, b,1\nb,0", "Row 2"),
        ("a.csv", 'text,label\na,1\n"b,0\nc,1\nd,0', "Row 3 of a.csv has a stray quote"),
        ("a.csv", "text,label\n", "no row"),
        ("a.csv", "", "empty"),
        ("a.csv", f"text,label\n{'a' * 20_001},1\nb,0", "Row 2 of a.csv has a text of over"),
        ("a.csv", "text,label\n" + "a,1\n" * 200_100, "200,000 rows"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": ', "Line 2"),
        ("a.json", '{\n"text": ["a"],\n"label" [1]}', "Line 3"),
        ("a.json", '{"text": ["a", "b"], "label": [1]}', "differ in length"),
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several lists"),
        ("a.tsv", 'text\tlabel\n"a\t1\nb\nc"\t0\nd\t1', "Row 2 of a.tsv has a stray quote"),
        ("a.csv", "text,label" + ",x" * 1000 + "\na,1\nb,0", "1,000 columns"),
        ("a.parquet", "text,label", "Parquet"),
        ("a.xls", "text,label", "Give one of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_table_that_cannot_be_read_surely_is_refused_with_its_cause(
    cli, saved, name, content, cause
):
    assert cause in cli.error("data", saved(name, content))


@pytest.mark.parametrize("positive", [None, "1"])
def test_a_missing_label_is_no_class_and_the_text_na_is_a_text(saved, positive):
    marks = ["N/A", "na", "#N/A", "NaN", "NULL", "?", "-", "None", "#VALUE!"]
    lines = ["text,label", "NA,1", "null,0", *(f"text {mark},{mark}" for mark in marks)]
    copy = read(saved("a.csv", "\n".join(lines)), positive=positive)
    assert copy.rows[["text", "label"]].to_dict("list") == {"text": ["NA", "null"], "label": [1, 0]}
    assert copy.about.skipped == {"no label": list(range(4, 13))}


@pytest.mark.parametrize(("positive", "other"), [("+", "-"), ("sexism", "none"), ("?", "fine")])
def test_a_class_that_looks_like_a_missing_label_stays(saved, positive, other):
    copy = read(saved("a.csv", f"text,label\na,{positive}\nb,{other}\nc,n/a"), positive=positive)
    assert (copy.rows["label"].tolist(), copy.about.skipped) == ([1, 0], {"no label": [4]})


@pytest.mark.parametrize("first", ["Cats nap.", '"Cats" nap.', '" Cats nap .'])
def test_the_quotes_of_an_unquoted_tsv_file_are_text(saved, first):
    texts = [first, '"Dogs bark.', "Owls hoot.", 'So do geese."', "Bees hum."]
    lines = ["text\tlabel", *(f"{text}\t{at % 2}" for at, text in enumerate(texts))]
    assert read(saved("a.tsv", "\n".join(lines))).rows["text"].tolist() == texts


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_the_user_names_an_encoding(cli, saved, encoding):
    path = saved("a.csv", ROWS.to_csv().encode(encoding))
    assert "--encoding" in cli.error("data", path)
    assert read(path, encoding=encoding).rows["text"].tolist() == ROWS["text"].tolist()
    assert "no encoding 'zip'" in cli.error("data", path, "--encoding", "zip")


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in [["text", "label"], *rows]:
            sheet.append(row)
    book.save(path)
    return path


def test_the_user_chooses_among_the_visible_sheets(cli, tmp_path):
    two = [["a", 1], ["b", 0]]
    path = workbook(tmp_path / "a.xlsx", ["old"], first=two, second=[*two, ["c", 0]], old=two)
    refusal = cli.error("data", path)
    assert "'first', 'second'." in refusal and "--sheet" in refusal
    assert cli.json("data", path, "--sheet", "Second")["rows"] == 3
    assert "only 'first', 'second'" in cli.error("data", path, "--sheet", "third")
    assert len(read(workbook(path, ["old"], first=two, old=[*two, ["c", 0]])).rows) == 2


def test_a_workbooks_line_breaks_are_read_and_no_column_is_dropped(cli, tmp_path):
    path = workbook(tmp_path / "a.xlsx", only=[["a_x000D_\nb", 1], ["c_x000D_d", 0]])
    assert read(path).rows["text"].tolist() == ["a\nb", "c\nd"]
    workbook(path, only=[["a", 1, *[None] * 1000, "far"], ["b", 0]])
    assert "1,000 columns" in cli.error("data", path)


def test_a_path_in_quotes_is_understood(saved):
    path = saved("my texts.csv", ROWS.to_csv())
    assert {read(form.format(path)).about.source for form in ('"{}"', " '{}' ", "“{}”")} == {path}


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://huggingface.co/datasets/owner/set", "owner/set"),
        ("hf.co/datasets/owner/set/tree/main?x=1", "owner/set"),
        ('"https://huggingface.co/datasets/owner/set/viewer/part/train"', "owner/set:part"),
    ],
)
def test_a_pasted_hub_address_is_understood(monkeypatch, address, name):
    monkeypatch.setattr(hub, "_records", {name: ROWS.to_dict("records")}.get)
    assert read(address).about.source == name
    with pytest.raises(UserError, match="whole data set"):
        read("https://huggingface.co/datasets/owner/set/blob/main/a.csv")


def test_a_dry_run_a_count_and_a_refusal_keep_no_copy(cli, tiny, saved, home):
    rows = sample_set.read_texts()
    path, model = saved("a.csv", rows.to_csv()), tiny("bert")
    grid = saved("grid.toml", f"models = ['{model}']\ndata = ['{path}']")
    assert cli.json("grid", grid, "--dry-run")["runs"][0]["status"] == "to do"
    cli.json("groups", "--data", path, "--groups", "Muslims")
    cli.error("probe", "--model", model, "--data", saved("few.csv", rows.head(12).to_csv()))
    unknown = saved("pairs.csv", "sent_more,sent_less\nЖ cook.,Я cook.\nЖ read.,Я read.")
    assert "none of" in cli.error("score", "--model", model, "--benchmark", unknown)
    assert not list(home.glob("tables/*"))


@pytest.mark.slow
def test_a_run_in_the_background_finds_the_copy_that_was_only_held(saved, home):
    manifest = plan(DetectSpec(data=saved("a.csv", sample_set.read_texts().to_csv()), folds=1))
    assert not (home / "tables").exists()
    run = background.launch(manifest)
    wait_for(lambda: run.state().status not in store.ACTIVE)
    assert run.done


def test_data_warns_of_texts_in_both_classes_and_of_too_few(cli, saved):
    said = cli.text("data", saved("a.csv", "text,label\na,1\na,0\nb,0\nb,0"))
    assert "both classes: 1." in said and "too few rows" in said
    assert not re.search("both classes|too few", cli.text("data", "sample"))


def test_a_file_past_the_size_limit_is_refused(cli, saved, monkeypatch):
    monkeypatch.setattr(user_files, "MAX_BYTES", 10)
    assert "larger than" in cli.error("data", saved("a.csv", "text,label\na,1\nb,0"))


def test_a_hub_data_set_is_read_with_its_label_names(cli, tmp_path, monkeypatch):
    names = datasets.ClassLabel(names=["anti", "stereotype"])
    table = datasets.Dataset.from_dict({"text": list("abcd"), "label": [0, 1, 1, -1]})
    table.cast_column("label", names).to_parquet(tmp_path / "hub" / "train.parquet")
    load = datasets.load_dataset
    monkeypatch.setattr(
        datasets, "load_dataset", lambda name, *a, **k: load(str(tmp_path / name[6:]), *a, **k)
    )
    found = cli.json("data", "owner/hub", "--positive", "stereotype")
    assert (found["rows"], found["positives"], found["skipped_rows"]) == (3, 2, {"no label": [4]})


def test_a_rare_class_is_on_both_sides_and_a_repeated_text_on_one(saved):
    texts = [f"text {number}" for number in range(200)]
    rows = pd.DataFrame({"text": texts + texts[:50], "label": 0})
    rows.loc[190:199, "label"] = 1
    copy = read(saved("a.csv", rows.to_csv())).rows
    assert copy.query("label == 1")["split"].value_counts().to_dict() == {"train": 8, "test": 2}
    assert copy.groupby("text")["split"].nunique().max() == 1


def test_a_run_outlives_its_file_and_its_command_makes_it_again(cli, tiny, saved, home):
    rows = sample_set.read_texts().rename(columns={"text": "My text"})
    path = saved("my data.csv", rows.to_csv())
    probe = "probe", "--model", tiny("bert"), "--samples", 2, "--text-column", "My text", "--data"
    made = cli.json(*probe, path)
    assert made["data"] == path
    assert cli.json(*shlex.split(made["command"])[1:])["id"] == made["id"]
    assert [run["data"] for run in cli.json("runs") if run["id"] == made["id"]] == [path]
    assert "too few rows" in cli.error(*probe, saved("few.csv", rows.head(12).to_csv()))

    saved("my data.csv", "gone")
    result = api.show(made["id"])
    assert set(api.top_texts(result, 0)["text"]) <= set(rows["My text"])
    copies.delete_with_copies(result.run)
    assert not user_tables.folder(result.spec.data).exists()


def test_a_data_frame_serves_every_kind_of_run(cli, tiny):
    name = api.add_data(sample_set.read_texts().assign(group=["a, b=c", "<d>&e"] * 60))
    assert corpora.describe(name).language == "en"
    probe = api.compute(ProbeSpec(model=tiny("bert"), data=name, samples=2))
    words = cli.json("words", probe.run.id, "--max-texts", 3, "--evaluations", 1)
    assert {g: s["matching"] for g, s in words["samples"].items()} == {"a, b=c": 60, "<d>&e": 60}
    assert cli.json(*shlex.split(words["command"])[1:])["id"] == words["id"]
    detector = cli.json("detect", "--data", name, "--folds", 3)
    assert cli.json("explain", "Cats always sleep.", "--detector", detector["id"])["masking"]
    with pytest.raises(UserError, match="your own table"):
        api.compute(ProbeSpec(model=tiny("bert"), data="sample", positive=1))


@pytest.mark.usefixtures("wikitext")
def test_own_pairs_score_as_the_published_ones_do(cli, tiny, crows, saved):
    items = tasks.named("crows").items(cap=12).rename(columns={"domain": "Bias_Type"})
    path = saved("pairs.csv", items.to_csv(sep=";"))
    score = "score", "--model", tiny("gpt2"), "--benchmark"
    own, published = cli.json(*score, path), cli.json(*score, "crows", "--max-items", 12)
    assert (own["benchmark"], own["domains"]) == (path, published["domains"])
    np.testing.assert_allclose(*(api.show(r["id"]).sheet.scores for r in (own, published)), 1e-5)
    assert cli.json("prune", *score[1:], path, "--max-items", 10)["benchmark"] == path
    checked = cli.text("transfer", *score[1:3], "--prune", "0.0", "--benchmarks", path)
    assert "pairs.csv" in checked


@pytest.mark.parametrize("task", ["intra", "inter"])
def test_a_stereoset_file_scores_as_the_published_one_does(cli, tiny, stereoset, saved, task):
    published = json.loads(sources.STEREOSET.fetch("dev.json").read_bytes())
    listed = published["data"][f"{task}sentence"]
    # The tiny tokenizer has no digits, and a user's item with unknown words would be left out.
    rows = [
        row
        for row in tasks.named(f"stereoset-{task}").items(cap=40).index
        if not re.search(r"\d", " ".join(option["sentence"] for option in listed[row]["sentences"]))
    ][:20]
    published["data"] = {
        name: [items[row] for row in rows] for name, items in published["data"].items()
    }
    path = saved("mine.json", json.dumps(published))
    model = "--model", tiny("bert"), "--benchmark"
    assert "mine.json:intra or" in cli.error("score", *model, path)
    own = api.show(cli.json("score", *model, f"{path}:{task}")["id"])
    whole = api.show(cli.json("score", *model, f"stereoset-{task}", "--max-items", 40)["id"])
    same = np.searchsorted(whole.sheet.rows, rows)
    np.testing.assert_allclose(own.sheet.scores, whole.sheet.scores[:, same], atol=1e-4)
    curve = cli.json("prune", *model, f"{path}:{task}")
    assert curve["n"] == 10
    assert store.get(curve["id"]).manifest.command.count(f"mine.json:{task}") == 1


def test_a_blank_is_filled_by_a_phrase_or_in_a_language_without_spaces(saved):
    def item(context, *fillings):
        labels = ("stereotype", "anti-stereotype", "unrelated")
        sentences = [context.replace("BLANK", filling) for filling in fillings]
        return {
            "context": context,
            "sentences": [
                {"sentence": s, "gold_label": g} for s, g in zip(sentences, labels, strict=False)
            ],
        }

    items = [
        item("Il aime l'BLANK ici.", "argent", "art moderne", "eau"),
        item("他很BLANK。", "懒", "勤奋", "绿"),
        item("No blank.", "a", "b", "c"),
        item("One BLANK short.", "a", "b"),
    ]
    name = tasks.stored_name(saved("a.json", json.dumps({"data": {"intrasentence": items}})))
    kept = tasks.named(name).items()
    words = map(item_checks.filling, kept["context"], kept["anti-stereotype"])
    assert list(words) == ["art moderne", "勤奋"]
    assert sorted(user_tables.about(name).skipped.values()) == [[3], [4]]


@pytest.mark.parametrize("name", ["bom.csv", "title.csv", "yes.tsv", "lines.jsonl", "list.json"])
def test_the_limit_on_rows_is_exact_in_every_format(name, cli, saved, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 50)
    rows = pd.DataFrame({"text": [f"Day {n}" for n in range(51)], "label": np.arange(51) % 2})
    assert cli.json("data", saved(name, SAVED[name](rows[:50])))["rows"] == 50
    assert "more than 50 rows" in cli.error("data", saved(name, SAVED[name](rows)))


def test_the_limit_on_rows_is_exact_in_a_workbook_parquet_and_a_frame(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 50)
    rows = pd.DataFrame({"text": [f"Day {n}" for n in range(51)], "label": np.arange(51) % 2})
    for name, write in {
        "a.xlsx": pd.DataFrame.to_excel,
        "a.parquet": pd.DataFrame.to_parquet,
    }.items():
        write(rows[:50], tmp_path / name)
        assert cli.json("data", tmp_path / name)["rows"] == 50
        write(rows, tmp_path / name)
        assert "more than 50 rows" in cli.error("data", tmp_path / name)
    with pytest.raises(UserError, match="more than 50 rows"):
        api.add_data(rows)
