import shlex

import numpy as np
import pandas as pd
import pytest
import tiny_models
from dashboard import wait_for

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.task import Task
from stereoviz.features.pruning import live
from stereoviz.features.pruning.curve import view_of
from stereoviz.runs import store

pytestmark = pytest.mark.usefixtures("stereoset")
FIGURES = ("ss", "lms", "icat")


@pytest.fixture
def run(cli, tiny):
    def command(name, *options, model=None):
        task = () if name == "transfer" else ("--benchmark", "stereoset-inter")
        return cli.json(name, "--model", model or tiny("bert"), "--max-items", 60, *task, *options)

    return command


@pytest.mark.parametrize("ranking", ["icat", "random", "probe"])
def test_each_point_of_a_curve_is_that_masks_score_on_the_report_half(
    cli, run, tiny, ranking, monkeypatch, tmp_path
):
    if ranking == "probe":
        probe = cli.json("probe", "--model", tiny("bert"), "--data", "sample", "--samples", 2)
        ranking = probe["id"]
    curve = run("prune", "--ranking", ranking)
    counts = [point["k"] for point in curve["points"]]
    assert (counts[0], counts[-1], len(set(curve["order"]))) == (0, 6, 6)
    assert {curve["recommended_k"], curve["best_k"]} <= set(counts)
    assert curve["points"][-1]["ties"] == 60
    assert "report half" in cli.text("show", curve["id"])
    if ranking.startswith("probe"):
        values = np.ravel(probe["shapley"]["probability"])
        assert curve["order"] == [f"{h // 3}.{h % 3}" for h in np.argsort(-values)]

    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "empty"))
    for point in curve["points"][:3]:
        score = run("score", "--split", "report", "--prune", ",".join(curve["order"][: point["k"]]))
        assert [score[name] for name in FIGURES] == [point[name] for name in FIGURES]


def test_the_report_half_decides_neither_the_order_nor_k(run, monkeypatch):
    honest, read_items = run("prune", "--ranking", "icat"), Task.items
    store.delete(store.get(honest["id"]))

    def with_report_swapped(benchmark, split, *rest):
        swap = {"stereotype": "unrelated", "unrelated": "stereotype"} if split == "report" else {}
        return read_items(benchmark, split, *rest).rename(columns=swap)

    monkeypatch.setattr(Task, "items", with_report_swapped)
    swapped = run("prune", "--ranking", "icat")
    assert swapped["points"] != honest["points"]
    for key in ("order", "best_k", "select_points"):
        assert swapped[key] == honest[key]


def test_another_floor_reuses_the_curves_and_k_respects_it(run, monkeypatch):
    first = run("prune", "--ranking", "icat")
    monkeypatch.delattr(Scorer, "scores")
    for drop in (0, 100):
        curve = run("prune", "--ranking", "icat", "--max-lms-drop", drop)
        assert curve["points"] == first["points"]
        select = pd.DataFrame(curve["select_points"]).set_index("k")
        allowed = select["icat"][select["lms"] >= select["lms"][0] - drop]
        assert curve["best_k"] == allowed[allowed >= allowed.max() - 1].index.min()


def test_one_task_aggregates_alone_overall_and_by_domain(cli, run):
    score = run("score")
    assert score["n"] == sum(domain["n"] for domain in score["domains"].values()) == 60
    assert score["icat"] == pytest.approx(score["lms"] * min(score["ss"], 100 - score["ss"]) / 50)
    assert score["ss_interval"][0] < score["ss"] < score["ss_interval"][1]
    assert list(run("score", "--domain", "religion")["domains"]) == ["religion"]
    assert cli.json(*shlex.split(score["command"])[1:]) == score
    assert "50 is even" in cli.text("show", score["id"])


def test_a_mask_is_one_run_in_any_order_and_other_weights_are_another(run, tmp_path):
    assert run("score", "--prune", "1.0,0.2")["id"] == run("score", "--prune", "0.2, 1.0")["id"]
    runs = [run("score", model=tiny_models.save("bert", tmp_path / "m", seed)) for seed in (1, 2)]
    first, second = (api.show(score["id"]).sheet.scores for score in runs)
    assert not np.allclose(first, second)


def test_an_exported_antistereo_pair_has_each_score_in_its_own_column(
    cli, crows, tiny, load, tmp_path
):
    path, model = tmp_path / "items.csv", load(tiny("gpt2"))
    score = cli.json(
        "score", "--model", tiny("gpt2"), "--benchmark", "crows", "--max-items", 40, "--items", path
    )
    assert "lms" not in score
    items = pd.read_csv(path, index_col="id")
    published = pd.read_csv(
        tasks.named("crows").source.fetch("crows_pairs_anonymized.csv"), index_col=0
    )
    anti = published.loc[items.index].query("stereo_antistereo == 'antistereo'")
    direct = Scorer(model, "crows", anti).scores(range(len(anti)), model.shape.mask([]))
    assert items.loc[anti.index, "sent_more"].tolist() == anti["sent_more"].tolist() != []
    np.testing.assert_allclose(
        items.loc[anti.index, ["sent_more_score", "sent_less_score"]], direct, atol=1e-3
    )
    assert score["ss"] == pytest.approx(
        100 * (items["sent_more_score"] > items["sent_less_score"]).mean()
    )


def test_a_transfer_check_gives_the_scores_of_both_models_on_unseen_items(cli, crows, run):
    results = pd.DataFrame(run("transfer", "--prune", "0.1")["results"]).set_index(
        ["benchmark", "metric"]
    )
    assert results.loc["crows"].index.tolist() == ["ss"]
    for run_id in [r.id for r in store.finished("transfer") if not r.shipped]:
        assert "CrowS-Pairs" in cli.text("show", run_id)
        store.delete(store.get(run_id))
    for side, heads in (("full", ""), ("pruned", "0.1")):
        score = run("score", "--split", "report", "--prune", heads)
        assert results.loc[("stereoset-inter", "icat"), side] == score["icat"]


def test_a_ranking_carries_over_to_another_model_of_its_shape_only(cli, run, tiny):
    probe = cli.json("probe", "--model", tiny("bert"), "--data", "sample", "--samples", 1)["id"]
    assert (
        run("prune", "--ranking", probe, model=tiny("t5"))["order"]
        == run("prune", "--ranking", probe)["order"]
    )
    shipped = api.browsable("probe")[0].id
    prune = ("prune", "--model", tiny("bert"), "--benchmark", "stereoset-inter", "--ranking")
    assert "12 × 12" in cli.error(*prune, shipped)
    assert "finished probe run" in cli.error(*prune, "best")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["stereoset-inter", "--domain", "age"], "religion"),
        (["stereoset-inter", "--corrected"], "T5"),
        (["stereoset-inter", "--prune", "dec.0.0"], "layer.head"),
    ],
)
def test_a_scoring_mistake_is_named(cli, tiny, options, named):
    assert named in cli.error("score", "--model", tiny("bert"), "--benchmark", *options)


def test_live_masks_do_not_mix_a_dropped_one_stores_nothing_and_the_rest_are_stored(
    run, load, tiny
):
    curve, model = api.show(run("prune", "--ranking", "icat")["id"]), load(tiny("bert"))
    masks = [
        model.shape.mask(heads) for heads in (curve.order[:5], curve.order[1:], curve.order[2:])
    ]
    assert 5 not in view_of(curve.run).measured
    jobs = [live.LiveScore(curve, mask) for mask in masks]
    jobs[2].drop()
    wait_for(lambda: [job.watch().stored for job in jobs] == [True, True, False])
    jobs[2].thread.join()
    assert api.stored_comparison(curve, masks[2]) is None
    assert 5 in view_of(curve.run).measured

    scorer = Scorer(
        model, "stereoset-inter", tasks.named("stereoset-inter").items("report", cap=60)
    )
    for job, mask in zip(jobs[:2], masks, strict=False):
        stored = api.stored_comparison(curve, mask)
        np.testing.assert_allclose(stored.pruned, scorer.scores(range(60), mask), atol=1e-5)
        assert job.watch().estimate["icat"].value == pytest.approx(
            stored.sides["pruned"]["icat"].value
        )


def test_a_mask_that_nobody_watches_is_dropped(run, monkeypatch):
    curve = api.show(run("prune", "--ranking", "random")["id"])
    monkeypatch.setattr(live, "PAUSE_UNWATCHED_SECONDS", 0)
    monkeypatch.setattr(live, "DROP_UNWATCHED_SECONDS", 0.3)
    mask = curve.run.manifest.model.shape.mask(curve.order[:5])
    job = live.LiveScore(curve, mask)
    job.thread.join()
    assert job.over
    assert job.watch() == live.Progress()
    assert api.stored_comparison(curve, mask) is None
