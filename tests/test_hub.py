"""Models from a local stand-in for the hub: BETO's route, faults, and working offline."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
import stand_in_hub
import tiny_models
import transformers as hf
from huggingface_hub import constants, file_download
from huggingface_hub.utils import _http

from stereoviz.data import corpora
from stereoviz.features.detectors import detectors
from stereoviz.features.detectors.presets import BETO
from stereoviz.models import checkpoints, model_check, resident
from stereoviz.models import hub as our_hub

NAME = "someone/tiny"
PREFLIGHT = ("preflight", "--model", NAME)


@pytest.fixture
def hub(monkeypatch, tmp_path, tiny):
    with stand_in_hub.serving() as server:
        template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        for limit in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
            monkeypatch.setattr(constants, limit, 5)
        for module in (_http, file_download):  # they wait between tries
            monkeypatch.setattr(
                module, "time", SimpleNamespace(**vars(module.time) | {"sleep": id})
            )
        server.models[NAME] = tiny("bert")
        # Every test has the same name and commit.
        model_check.heads_of.cache_clear()
        resident.release()
        yield server


def test_betos_route_from_download_to_highlights_to_working_offline(
    hub, tiny, tmp_path, cli, monkeypatch
):
    hub.models[BETO] = tiny_models.as_pickle(tiny("bert"), tmp_path / "beto")
    monkeypatch.setitem(
        corpora.BUILT_IN, "sample", replace(corpora.BUILT_IN["sample"], language="es")
    )
    trained = cli.json("detect", "--data", "sample", "--method", "ensemble", "--epochs", 1)
    assert "pytorch_model.bin" in hub.sent
    explain = "explain", "Old people never listen.", "--detector", trained["id"]
    online = cli.json(*explain)
    assert online["attention"]["model"] == BETO
    assert sum(word["weight"] for word in online["attention"]["words"]) == pytest.approx(1)

    hub.faults["/"] = 503
    detectors._load.cache_clear()
    assert cli.json(*explain) == online
    assert cli.json("detect", "--data", "sample", "--method", "ensemble", "--epochs", 1) == trained


def test_a_model_that_a_run_downloaded_by_its_commit_is_found_offline(hub, tmp_path, cli):
    pinned = checkpoints.resolve(NAME)
    shutil.rmtree(tmp_path / "hub")
    assert not checkpoints.is_local(pinned)
    checkpoints.fetch(pinned)
    hub.faults["/"] = 503
    assert checkpoints.resolve(NAME) == pinned
    assert cli.json(*PREFLIGHT)["lm_head"]


@pytest.mark.parametrize(
    ("part", "fault", "said"),
    [
        ("/api/", 500, "failed while sending"),
        ("/api/", 429, "limiting requests"),
        ("/api/", "hang", "stopped answering"),
        ("/resolve/", "gated", "Accept its licence"),
        ("safetensors", 429, "limiting requests"),
        ("safetensors", 502, "failed while sending"),
        ("safetensors", "hang", "stopped answering"),
    ],
)
def test_a_hub_that_misbehaves_ends_in_a_plain_message_and_a_second_try_works(
    hub, cli, monkeypatch, part, fault, said
):
    with monkeypatch.context() as hasty:
        if fault == "hang":
            hasty.setattr(file_download, "_ETAG_RETRY_TIMEOUT", 0.1)
            hasty.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1)
            hasty.setattr(our_hub, "ANSWER_SECONDS", 1)
        hub.faults[part] = fault
        message = cli.error(*PREFLIGHT)
    assert said in message and "Error" not in message.removeprefix("Error:")
    hub.faults.clear()
    assert cli.json(*PREFLIGHT)["lm_head"]
    assert len(hub.sent) == len(set(hub.sent))


def test_a_half_downloaded_sharded_model_resumes(hub, tiny, tmp_path, cli):
    folder = hub.models[NAME] = shutil.copytree(tiny("bert"), tmp_path / "sharded")
    (folder / "model.safetensors").unlink()
    hf.BertForPreTraining.from_pretrained(tiny("bert")).save_pretrained(
        folder, max_shard_size="10KB"
    )
    last = max(folder.glob("model-*")).name
    hub.faults[last] = "cut"
    assert "already downloaded is kept" in cli.error(*PREFLIGHT)
    assert not checkpoints.is_local(checkpoints.resolve(NAME))
    hub.faults.clear()
    hub.sent.clear()
    assert cli.json(*PREFLIGHT)["lm_head"]
    assert hub.sent == [last]


def test_an_unknown_model_names_the_remedy(hub, cli):
    assert "Check the name" in cli.error("probe", "--model", "nobody/nothing", "--data", "sample")


@pytest.mark.parametrize(
    "pasted",
    [f"https://huggingface.co/{NAME}", f"huggingface.co/{NAME}/tree/main?x=1", f' "{NAME}" '],
)
def test_a_pasted_address_is_understood(hub, pasted):
    assert checkpoints.resolve(pasted) == checkpoints.resolve(NAME)


def test_an_export_downloads_the_licence_but_no_other_weights(hub, tiny, tmp_path, cli):
    folder = hub.models[NAME] = shutil.copytree(tiny("bert"), tmp_path / "published")
    for name in ("LICENSE", "tf_model.h5", "pytorch_model.bin"):
        (folder / name).write_text(name)
    cli.json("export", "--model", NAME, "--prune", "0.0", "--out", tmp_path / "out")
    assert (tmp_path / "out" / "LICENSE").read_text() == "LICENSE"
    assert not {"tf_model.h5", "pytorch_model.bin"} & set(hub.sent)
    hub.faults["/"] = 503
    cli.json("export", "--model", NAME, "--prune", "0.0", "--out", tmp_path / "offline")
    assert "could not be reached" in (tmp_path / "offline" / "README.md").read_text()
