import hashlib
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import needs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereoviz.data import corpora, implicit, sources, splits
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.present.tables import to_csv


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("sample", (120, 60, 0)),
        ("implicit", (1221, 609, 41)),
        ("stereoset", (4246, 2123, 0)),
        ("crows", (3016, 1508, 0)),
        ("winobias", (3168, 1584, 0)),
    ],
)
def test_counts_and_that_no_pair_or_text_is_on_both_sides(cli, name, counts):
    if source := corpora.describe(name).source:
        needs.data(source)
    summary = cli.json("data", name)
    assert (summary["rows"], summary["positives"], summary["skipped"]) == counts
    rows = corpora.load_corpus(name).table.to_pandas()
    train, test = (rows[rows["split"] == split] for split in ("train", "test"))
    assert not set(train["pair"]) & set(test["pair"])
    assert not set(train["text"]) & set(test["text"])
    share = 0.5 if name == "winobias" else 0.2
    assert len(test) / (len(train) + len(test)) == pytest.approx(share, abs=0.01)


def test_probes_see_only_the_select_half_of_stereoset(stereoset):
    select, report = (tasks.named("stereoset-inter").items(half) for half in ("select", "report"))
    assert (len(select), len(report)) == (1062, 1061)
    assert set(select["target"]) == set(report["target"])
    rows = corpora.read_frame("stereoset")[0]
    used = rows["text"][(rows["split"] != "reserved") & (rows["label"] == 1)]
    assert set(used) == set(select["context"] + " " + select["stereotype"])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('Sure, here it is:\n\n"A rewrite." - This statement says "more".', "A rewrite."),
        ('I\'m sorry, but that is about another group. Try: "A new stereotype."', ""),
        ("No quotation at all", ""),
    ],
)
def test_a_rewrite_is_cut_out_of_its_chat_reply(reply, expected):
    assert implicit.utterance(reply) == expected


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(4, 60))
def test_a_cap_takes_whole_pairs(pairs, limit):
    pairs = np.array(pairs)
    chosen = splits.whole_pairs(pairs, limit)
    assert len(chosen) <= limit
    assert not set(pairs[chosen]) & set(np.delete(pairs, chosen))


def test_csv_downloads_keep_formulas_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"text": ["=1+1", "@x", "a=b"], "value": [-1.5, 0, 2]})
    assert to_csv(table).decode("utf-8-sig").split() == [
        "text,value",
        "'=1+1,-1.5",
        "'@x,0.0",
        "a=b,2.0",
    ]


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A loopback server in place of the published files. Yields its one file."""
    served = tmp_path / "served" / "repo" / "file.txt"
    served.parent.mkdir(parents=True)
    served.write_bytes(b"content")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(sources, "ORIGIN", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("STEREOVIZ_DATA", raising=False)
        monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "fresh"))
        yield served
        server.shutdown()


SOURCE = sources.Source("set", "repo", {"file.txt": hashlib.sha256(b"content").hexdigest()})


def test_a_file_is_downloaded_once(origin):
    assert not SOURCE.is_local()
    assert SOURCE.fetch("file.txt").read_bytes() == b"content"
    origin.unlink()
    assert SOURCE.is_local()
    assert SOURCE.fetch("file.txt").read_bytes() == b"content"


def test_a_download_with_the_wrong_checksum_is_not_kept(origin):
    origin.write_bytes(b"altered")
    with pytest.raises(UserError, match="checksum"):
        SOURCE.fetch("file.txt")
    assert not SOURCE.is_local()


def test_an_unreachable_download_names_the_remedy(origin, monkeypatch, cli):
    assert "HTTPError" in cli.error("data", "crows")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(sources, "ORIGIN", f"http://127.0.0.1:{closed.getsockname()[1]}")
        message = cli.error("data", "implicit")
    assert "Could not download" in message
    assert "STEREOVIZ_DATA" in message


def test_a_local_data_folder_is_checked_and_never_written(tmp_path, monkeypatch):
    monkeypatch.setenv("STEREOVIZ_DATA", str(tmp_path))
    with pytest.raises(UserError, match="missing"):
        SOURCE.fetch("file.txt")
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "file.txt").write_bytes(b"altered")
    with pytest.raises(UserError, match="checksum"):
        SOURCE.fetch("file.txt")
    assert (tmp_path / "set" / "file.txt").read_bytes() == b"altered"
