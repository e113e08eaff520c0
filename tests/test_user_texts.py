"""Files of texts, as users save them."""

import pandas as pd
import pytest

from stereoviz.data import user_texts
from stereoviz.errors import UserError

TEXTS = ["NA", 'Dijo "no", y se fue; ya', "007"]
QUOTED = '"Dijo ""no"", y se fue; ya"'


def read(tmp_path, name, content, column="text"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return user_texts.read_texts(path, column)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeff" + "\r\n\r\n".join(TEXTS)),
        ("a.csv", f"id,text\n1,NA\n2,{QUOTED}\n3,007\n"),
        ("a.CSV", f"\ufeff TEXT ;id\r\nNA;1\r\n;\r\n\r\n{QUOTED};2\r\n007;3"),
        ("a.csv", f"My texts, 2026\n\nid\tText\n1\tNA\n2\t{TEXTS[1]}\n3\t007\n"),
        ("a.csv", f"Text,,\nid,text,\n1,NA,\n2,{QUOTED},\n3,007,\n"),
        ("a.csv", f"text\nNA\n{QUOTED}\n007\n"),
        ("a.tsv", f"text\nNA\n{TEXTS[1]}\n007\n"),
    ],
)
def test_each_way_of_saving_gives_the_same_texts(tmp_path, name, content):
    assert read(tmp_path, name, content).tolist() == TEXTS


def test_a_workbook_with_a_title_and_a_notes_sheet_keeps_its_row_numbers(tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="notes")
        pd.DataFrame({"Frase": TEXTS}).to_excel(book, sheet_name="data", startrow=2)
    assert user_texts.read_texts(path, "frase").to_dict() == dict(enumerate(TEXTS, 4))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text\nseñor".encode("cp1252"), "not UTF-8"),
        ("a.txt", "hola".encode("utf-16-le"), "not UTF-8"),
        ("a.csv", "id,frase\n1,hola", "--text-column"),
        ("a.csv", "id,text\n1,hola, amigo", "Row 2"),
        ("a.csv", 'id,text\n1,"hola\n2,adiós\n', "stray quote"),
        ("a.csv", "text,Text\na,b", "more than one column"),
        ("a.csv", "text\n\n", "0 texts"),
        ("a.txt", "a\n" * 20_001, "20,001 texts"),
        ("a.xlsx", "text\nhola", "not a readable xlsx"),
        ("a.pdf", "hola", "Give one of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_surely_is_refused_with_its_cause(
    tmp_path, name, content, cause
):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, name, content)
