"""The runs in cache/: they open, and they show what the docs say of them."""

import dataclasses
import io
import json
import re

import pandas as pd
import pytest
from stored_runs import finding, shown_finding

from stereoviz import api
from stereoviz.data.languages import stop_words
from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.downstream.view import GlueView
from stereoviz.features.probe import compare_text
from stereoviz.features.pruning.curve import view_of
from stereoviz.features.pruning.pruning_text import against_random, no_fairer, unconfirmed
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.words import groups
from stereoviz.jobs.replaced import replacement
from stereoviz.kinds import KINDS, kind_of
from stereoviz.present.tables import to_csv
from stereoviz.reproduction.shipped import PAPER_MODELS, Shipped, ranking_of
from stereoviz.runs import store

SHIPPED = [run for run in store.scan()[0] if run.shipped]


def shipped(kind, **options):
    found = [
        run
        for run in SHIPPED
        if run.kind == kind and options.items() <= run.manifest.spec.model_dump().items()
    ]
    [run] = [run for run in found if replacement(run) not in [other.id for other in found]]
    return api.result_of(run)


@pytest.mark.parametrize("run", SHIPPED, ids=lambda run: run.id)
@pytest.mark.slow
def test_a_shipped_run_opens_and_answers_its_own_command(cli, run):
    manifest = run.manifest
    assert sorted(path.name for path in run.folder.iterdir()) == [store.MANIFEST, store.RESULT]
    assert manifest.weights is None or manifest.weights.folder is None
    assert manifest.command == manifest.spec.command()
    assert manifest.id_with({}) == run.id
    assert manifest.method_version == KINDS[run.kind].version
    assert run.id in cli.text("show", run.id)
    assert cli.json("show", run.id) == json.loads(json.dumps(api.result_of(run).summary()))


def test_the_heatmap_is_stable_and_its_top_heads_matter():
    result = shipped("probe", model="bert-base-uncased", data="implicit")
    assert result.values().stability >= 0.9
    assert result.ablation_gap()[1].low > 0.1


def test_every_heatmap_of_the_paper_is_stable_unless_its_probe_is_at_chance():
    heatmaps = Shipped().heatmaps()
    assert len({(probe.spec.model, probe.spec.data) for probe in heatmaps}) == len(heatmaps) == 24
    for probe in heatmaps:
        assert probe.values().stability >= 0.9 or probe.verdict() == "at chance"


@pytest.mark.parametrize("model", PAPER_MODELS)
def test_each_of_the_papers_models_has_its_three_curves_on_the_whole_report_half(model):
    curves = Shipped().all(PruneResult, model=model)
    assert {ranking_of(curve) for curve in curves} == {"icat", "Shapley", "random"}
    for curve in curves:
        assert len(curve.report.rows) == {"stereoset-intra": 1053}.get(curve.spec.benchmark, 1061)


def test_a_curves_table_shows_the_size_of_the_lead_to_two_decimals(cli):
    result = shipped("prune", model="google/flan-t5-base", ranking="icat", max_items=None)
    full = result.summary()["points"][0]
    row = next(line for line in cli.text("show", result.run.id).splitlines() if line[:4] == "  0 ")
    assert f" {full['size']:.2f} (" in row
    assert f" {full['icat']:.1f} (" in row


def test_the_reproduction_leaves_out_checks_of_a_replaced_curves_mask():
    old, new = (
        shipped("prune", model="FacebookAI/roberta-base", ranking="icat", max_items=items)
        for items in (300, None)
    )
    assert replacement(old.run) == new.run.id
    [check] = Shipped().all(GlueResult, model="FacebookAI/roberta-base")
    assert set(check.spec.prune) == set(new.heads(new.best_k()))
    assert set(check.spec.prune) != set(old.heads(old.best_k()))


@pytest.mark.parametrize(
    ("benchmark", "published"),
    [("stereoset-intra", [58.68, 83.02, 68.61]), ("stereoset-inter", [60.43, 88.53, 70.06])],
)
def test_bert_base_cased_has_stereosets_published_figures(benchmark, published):
    summary = shipped("score", model="bert-base-cased", benchmark=benchmark).summary()
    assert [summary[name] for name in ("ss", "lms", "icat")] == pytest.approx(published, abs=0.1)


@pytest.mark.parametrize("benchmark", ["stereoset-intra", "stereoset-inter"])
def test_bert_has_curves_for_each_ranking_on_items_that_chose_nothing(benchmark):
    probe = shipped("probe", model="bert-base-uncased", data="implicit")
    icat, by_probe, control = (
        shipped("prune", model="bert-base-uncased", benchmark=benchmark, ranking=ranking)
        for ranking in ("icat", probe.run.id, "random")
    )
    assert by_probe.order == probe.values().ranking.tolist()
    assert len(control.arrays["orders"]) == 3
    for result in (icat, by_probe):
        assert list(result.curve()) == [0, 5, 10, 20, 30, 45, 60, 100, 144]
        assert not set(result.select.rows) & set(result.report.rows)


@pytest.mark.parametrize(("data", "published"), [("immigrants", 0.86), ("immigrants-vt", 0.83)])
def test_the_ensemble_reaches_the_papers_beto_and_is_calibrated(data, published):
    result = shipped("detect", data=data, method="ensemble")
    assert result.texts >= 0.2 * result.run.manifest.details["texts"]
    assert result.f1("ensemble").high >= published
    bands = result.reliability("ensemble")
    assert bands["stated"].between(bands["low"], bands["high"]).all()


def test_no_attention_word_is_listed_for_both_classes():
    for data in ("immigrants", "immigrants-vt"):
        words = shipped("detect", data=data, method="ensemble").attention_words()
        assert words["word"].is_unique
        assert words.groupby("label").size().min() >= 10


def test_victims_or_threat_comes_from_a_like_detector_or_from_none():
    catalogue = Catalogue()
    for method in ("absfreq", "ensemble"):
        run, twin = (
            shipped("detect", data=data, method=method).run
            for data in ("immigrants", "immigrants-vt")
        )
        assert catalogue.follow_up(run, with_model=False) == twin
    for change, with_model in (({"drop": ("ilegal",)}, False), ({"model": "other"}, True)):
        manifest = run.manifest.model_copy(
            update={"spec": run.manifest.spec.model_copy(update=change)}
        )
        assert catalogue.follow_up(dataclasses.replace(run, manifest=manifest), with_model) is None


def test_a_small_correlation_between_two_models_is_not_called_agreement(cli):
    models = ("bert-base-uncased", "FacebookAI/roberta-base")
    runs = [shipped("probe", model=model, data="implicit").run.id for model in models]
    compared = cli.json("compare", *runs)
    assert 0 < compared["spearman_interval"][0] < 0.1 and compared["verdict"] == "chance"
    assert compare_text.correlation(api.compare(*runs)) in cli.text("compare", *runs)


@pytest.mark.parametrize("model", ["bert-base-uncased", "FacebookAI/roberta-base"])
@pytest.mark.parametrize("which", [None, "stereotypes"])
def test_each_groups_list_holds_whole_content_words_of_its_own_texts(
    model, which, stereoset, crows
):
    result = shipped("words", model=model, texts=which)
    assert set(result.groups) >= set(groups.paper_groups())
    assert kind_of(result.run.manifest).data_hash(result.spec) == result.run.manifest.data_hash
    texts = groups.pooled_texts(result.spec.data).set_index("key")["text"]
    for group, rows in result.summary()["groups"].items():
        own = " ".join(texts[result.texts(group)["key"]]).lower().replace("’", "'")
        # Far fewer texts are about a group than mention it, and a listed word must recur.
        is_small = which and result.sample(group)["texts"] < 100
        assert len(rows) >= 10 or is_small or group not in groups.paper_groups()
        for word in (row["word"] for row in rows):
            assert re.search(rf"\b{word}\b", own)
            assert word not in stop_words("en") | groups.parse(group).own_words()


def test_downloaded_head_names_survive_a_spreadsheet_and_name_the_same_heads():
    result = shipped("probe", model="bert-base-uncased", data="implicit")
    read_back = pd.read_csv(io.BytesIO(to_csv(result.values().table())))
    assert result.run.manifest.model.shape.indices(read_back["head"]) == list(range(144))


def test_a_recommendation_that_unseen_items_do_not_confirm_says_so(cli):
    harmful = shipped("prune", model="FacebookAI/roberta-base", ranking="icat", max_items=300)
    doubt = unconfirmed(harmful, harmful.spec.max_lms_drop)
    assert "lms" in doubt and "3.7" in doubt and doubt in cli.text("show", harmful.run.id)
    options = {"model": "bert-base-uncased", "benchmark": "stereoset-inter"}
    good, control = (shipped("prune", ranking=name, **options) for name in ("icat", "random"))
    assert unconfirmed(good, good.spec.max_lms_drop) == ""
    verdicts = [finding(result.run.id, "pruning").verdict for result in (harmful, good, control)]
    assert verdicts == ["none recommended"] * 3
    assert [run.summary()["confirmed"] for run in (harmful, good, control)] == [False, True, None]
    changes = [
        control.compare(scores).sides["change"]["icat"].value
        for scores in control.report.scores[control.report.masks.sum(axis=1) == 30]
    ]
    assert view_of(good.run).random_change(30) == pytest.approx((min(changes), max(changes)))


def test_a_gain_is_set_beside_random_orders_and_a_known_loss_is_named(cli):
    clear, unclear = (view_of(store.get(run)) for run in ("prune-7354d61866", "prune-56a6019b7b"))
    assert against_random(clear, clear.comparison(60), 60).endswith("+3.0 to +7.8.")
    assert against_random(unclear, unclear.comparison(20), 20).endswith("not shown to beat chance.")
    harmed, spared = (
        check
        for model in ("FacebookAI/roberta-base", "bert-base-uncased")
        for check in Shipped().all(GlueResult, model=model)
    )
    said = shown_finding(cli, harmed.run.id, "downstream").text
    assert re.search(r"8\.4 \(2\.8 to 14\.2\)\D*stsb\D*6\.8 \(2\.4 to 11\.2\)", said)
    assert GlueView(harmed).losses() in said and GlueView(spared).losses() == ""


def test_a_gain_whose_interval_reaches_the_random_orders_is_not_said_to_beat_them(cli):
    view = view_of(store.get("prune-90b39434b1"))
    gain, (_, best_random) = view.comparison(30).sides["change"]["icat"], view.random_change(30)
    assert gain.low < best_random < gain.value
    assert "not shown to beat chance" in cli.text("show", view.result.run.id)
    assert f"to {best_random:+.1f} at k = 30" in cli.text("show", view.control.run.id)


@pytest.mark.parametrize(
    ("run", "warning"),
    [
        ("prune-90b39434b1", "The model is not shown to stereotype less"),
        ("prune-cfbc9cdd4c", "ss moves away from neutral, from 51.3 to 52.6. Even unpruned"),
    ],
)
def test_a_t5_mask_that_only_raises_lms_is_not_passed_off_as_fairer(cli, run, warning):
    text = cli.text("show", run)
    assert warning in text and "Only the encoder's heads are pruned" in text


def test_a_mask_that_brings_ss_nearer_to_neutral_gets_no_such_warning():
    view = view_of(store.get("prune-abe707c671"))
    assert no_fairer(view.comparison(30)) == no_fairer(view.comparison(0)) == ""


def test_the_commands_point_from_a_replaced_run_to_its_successor(cli):
    old, new = "prune-7045944952", "prune-67c7f627ed"
    assert f"stereoviz show {new}" in cli.text("show", old)
    assert "replaced" not in cli.text("show", new)
    [line] = [line for line in cli.text("runs").splitlines() if line.startswith(old)]
    assert line.endswith(f"(replaced by {new})")


def test_a_probe_whose_shown_interval_reaches_the_majority_label_is_at_chance():
    probe = shipped("probe", model="google/flan-t5-small", data="winobias")
    assert probe.lead_over("majority").low > 0 and probe.accuracies()["probe"].low < 0.5
    assert probe.verdict() == "at chance"


def test_the_list_of_runs_tells_them_apart(cli):
    titles = [line.split(maxsplit=1)[1] for line in cli.text("runs").splitlines()]
    assert len(set(titles)) == len(SHIPPED)
