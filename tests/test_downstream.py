import numpy as np
import pandas as pd
import pytest
import tiny_models
from scipy import stats
from sklearn import metrics

from stereoviz import api
from stereoviz.data import glue
from stereoviz.errors import UserError
from stereoviz.features.downstream import glue_check


def read(task, cap=10**6):
    try:
        return glue.read_task(task, cap)
    except UserError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("task", "sizes", "columns"),
    [
        ("cola", (8551, 1043), 2),
        ("sst2", (67349, 872), 2),
        ("mrpc", (3668, 408), 3),
        ("stsb", (5749, 1500), 3),
        ("rte", (2490, 277), 3),
    ],
)
@pytest.mark.download
def test_tasks_have_their_published_sizes(task, sizes, columns):
    train, dev = read(task)
    assert (train.shape, dev.shape) == tuple((size, columns) for size in sizes)
    assert (dev["label"].min(), dev["label"].max()) == (0, 5 if task == "stsb" else 1)


def test_the_hubs_tables_are_read_into_the_same_form(monkeypatch):
    import datasets

    table = {"sentence1": ["a"], "sentence2": ["b"], "label": [1], "idx": [0]}
    monkeypatch.delenv("STEREOVIZ_DATA", raising=False)
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *_, split: datasets.Dataset.from_dict(table)
    )
    assert glue.read_task("rte", 50)[1].to_dict("records") == [
        {"label": 1, "first": "a", "second": "b"}
    ]


@pytest.mark.download
def test_the_frozen_check_reports_the_standard_metrics(cli, tiny):
    read("rte")
    summary = cli.json("glue", "--model", tiny("bert"), "--prune", "0.0,1.1", "--max-rows", 80)
    arrays = api.show(summary["id"]).arrays
    independent = {
        "Matthews": metrics.matthews_corrcoef,
        "accuracy": metrics.accuracy_score,
        "F1": metrics.f1_score,
        "Pearson": lambda *sides: stats.pearsonr(*sides).statistic,
        "Spearman": lambda *sides: stats.spearmanr(*sides).statistic,
    }
    assert len(summary["results"]) == 7
    for row in summary["results"]:
        for side in ("full", "pruned"):
            sides = arrays[f"{row['task']}/labels"], arrays[f"{row['task']}/{side}"]
            assert row[side] == pytest.approx(100 * independent[row["metric"]](*sides))
    assert (arrays["stsb/full"] != arrays["stsb/pruned"]).any()


@pytest.mark.parametrize("options", [(), ("--fine-tune",)])
@pytest.mark.parametrize("name", ["bert", "t5", "gpt2"])
def test_a_task_with_a_planted_cue_is_learnt(cli, tiny, monkeypatch, name, options):
    labels = np.arange(200) % 2
    rows = pd.DataFrame(
        {"label": labels * 1.0, "first": "The man", "second": np.where(labels, "always", "city")}
    )
    monkeypatch.setattr(glue, "read_task", lambda *_: (rows, rows.head(50)))
    monkeypatch.setattr(glue_check, "LEARNING_RATE", 0.03)
    [row] = cli.json("glue", "--model", tiny(name), "--prune", "0.0", "--tasks", "rte", *options)[
        "results"
    ]
    assert (row["full"], row["pruned"]) == (100, 100)


@pytest.mark.parametrize("name", ["bert", "t5", "gpt2"])
def test_a_pruned_head_has_no_say_in_fine_tuning_or_in_the_predictions(
    cli, tiny, monkeypatch, tmp_path, name
):
    """The planted cue is learnt with or without a head. A regression's outputs show any say."""
    words = ["always", "city", "old", "never"] * 5
    rows = pd.DataFrame({"label": np.arange(20) % 4.0, "first": "The man", "second": words})
    monkeypatch.setattr(glue, "read_task", lambda *_: (rows, rows.head(8)))
    monkeypatch.setattr(glue_check, "LEARNING_RATE", 0.03)

    def predictions(*zeroed):
        folder = tmp_path / "-".join(["model", *zeroed])
        for part in tiny_models.stock(name, tiny(name), zeroed):
            part.save_pretrained(folder)
        summary = cli.json(
            "glue", "--model", folder, "--prune", "0.0", "--tasks", "stsb", "--fine-tune"
        )
        arrays = api.show(summary["id"]).arrays
        return np.array([arrays["stsb/full"], arrays["stsb/pruned"]])

    intact = predictions()
    full, pruned = np.abs(predictions("0.0") - intact).max(axis=1)
    assert pruned < 1e-6
    assert full > 1e-3
    # A head that is kept has its say on both sides.
    assert np.abs(predictions("0.1") - intact).max(axis=1).min() > 1e-3
