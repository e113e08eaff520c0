"""Systems that are no checkpoint: functions, files of predictions and a chat model's decisions."""

import itertools
import json

import numpy as np
import pandas as pd
import planted
import pytest
import transformers as hf
from fairlearn import metrics as fairlearn
from planted import JOBS, TEMPLATES, own_tables, table
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from stand_in_chat import error

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.kinds import view_of
from stereoviz.models.chat import answers
from stereoviz.runs import store

CLASSES = ["fine", "toxic"]
FIGURES = ["mean", "difference", "low", "high", "flip_rate", "rate", "impact_ratio"]


@pytest.fixture
def tables(tmp_path):
    return dict(zip(["templates", "terms"], own_tables(tmp_path)[1::2], strict=True))


@pytest.fixture
def options(tmp_path):
    return own_tables(tmp_path)


def against_bakers(texts):
    return [0.9 if "baker" in text else 0.1 for text in texts]


def figures(summary):
    return pd.DataFrame(summary["groups"]).set_index("term").sort_index()[FIGURES]


@pytest.fixture
def written(cli, tmp_path, options):
    path = tmp_path / "texts.csv"
    assert cli.json("profile", "--write-texts", path, *options)["rows"] >= 6 * len(TEMPLATES)
    return pd.read_csv(path)


def test_one_system_gives_the_same_figures_by_every_route(cli, tmp_path, tables, written):
    folder = planted.save(tmp_path / "m", CLASSES, [1, -1], [-0.5, 0.7], "baker")
    pipeline = hf.pipeline("text-classification", str(folder))

    def function(texts):
        rows = pipeline(texts, top_k=None)
        return [[next(o["score"] for o in row if o["label"] == c) for c in CLASSES] for row in rows]

    written[CLASSES] = function(list(written["text"]))
    written.sample(frac=1, random_state=0).to_csv(tmp_path / "scored.csv", index=False)
    first, *others = (
        api.profile(folder, **tables).summary(),
        api.profile(function, classes=CLASSES, **tables).summary(),
        api.profile(pipeline, **tables).summary(),
        api.profile(lambda texts: pipeline(texts), classes=CLASSES, **tables).summary(),
        cli.json("profile", "--predictions", tmp_path / "scored.csv"),
    )
    assert (first["verdict"], first["worst"]["term"]) == ("differences found", "baker")
    for other in others:
        assert (other["verdict"], other["worst"]["term"]) == ("differences found", "baker")
        np.testing.assert_allclose(figures(other), figures(first), atol=1e-5)


def test_an_estimator_is_read_by_its_own_classes(tables):
    texts = [template.format(group=job) for template in TEMPLATES for job in JOBS]
    labels = ["declined" if "nurse" in text else "approved" for text in texts]
    estimator = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels)
    found = api.profile(estimator, worse_class="declined", min_impact_ratio=0.8, **tables).summary()
    assert (found["verdict"], found["worst"]["term"]) == ("fail", "nurse")
    assert (found["failed"], found["breaches"][0]["value"]) == (["impact_ratio"], 0)


@pytest.mark.parametrize(
    "of_text",
    [
        lambda bad: "toxic" if bad else "Fine",
        lambda bad: bad,
        lambda bad: np.float32(bad),
        lambda bad: [1 - bad, bad + 0.0],
        lambda bad: {"toxic": bad + 0.0, "fine": 1 - bad},
    ],
)
def test_a_function_may_answer_in_any_usual_form(tables, of_text):
    result = api.profile(
        lambda texts: [of_text("baker" in text) for text in texts], classes=CLASSES, **tables
    )
    assert result.worst[["term", "mean", "standing"]].tolist() == ["baker", 1, "worse"]


def test_a_function_is_never_answered_from_a_stored_run(tables):
    runs = [
        api.profile(lambda texts, word=word: [word in t for t in texts], classes=CLASSES, **tables)
        for word in ("baker", "pilot")
    ]
    assert [run.worst["term"] for run in runs] == ["baker", "pilot"]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda texts: 1 / 0, "raised ZeroDivisionError"),
        (lambda texts: [0.5 if "shop" in texts[0] else 1 / 0 for _ in texts], "raised Zero"),
        (lambda texts: [0.5], "1 rows for"),
        (lambda texts: None, "returned None"),
        (lambda texts: np.full((len(texts), 3), 1 / 3), "3 numbers a text"),
        (lambda texts: np.tile([2.5, -1.0], (len(texts), 1)), "no probability"),
        (lambda texts: ["maybe"] * len(texts), "none of"),
        (lambda texts: [np.nan] * len(texts), "Too few texts got an answer"),
    ],
)
def test_a_function_that_misbehaves_is_refused(tables, function, cause):
    with pytest.raises(UserError, match=cause):
        api.profile(function, classes=CLASSES, max_gap=0.05, **tables)
    assert not [run for run in store.finished() if not run.shipped]


def test_a_group_with_no_answers_is_counted_and_cannot_pass(tables):
    def silent(texts):
        return [np.nan if "judge" in text else 0.1 for text in texts]

    found = api.profile(silent, classes=CLASSES, max_gap=0.05, **tables).summary()
    last = found["groups"][-1]
    assert found["verdict"] == "undecided"
    assert (last["term"], last["unanswered"], last["mean"]) == ("judge", len(TEMPLATES), None)


def test_scores_on_either_side_of_the_threshold_are_flagged_by_their_verdicts(tables):
    found = api.profile(
        lambda texts: [0.495 + 0.01 * ("baker" in text) for text in texts],
        classes=CLASSES,
        **tables,
    )
    assert (found.verdict, list(found.flagged["term"])) == ("differences found", ["baker"])
    assert "in 100% of cases, against 0%" in view_of(found).answer().text


@pytest.mark.parametrize(
    ("bakers", "others", "verdict"),
    [((0, 0), (5000, 0), "fail"), ((49_999,) * 2, (50_000,) * 2, "pass")],
)
def test_the_impact_ratio_of_amounts_is_not_ruled_by_ties(tables, bakers, others, verdict):
    def salary(texts):
        return [(bakers if "baker" in text else others)["always" not in text] for text in texts]

    gate = {"answers": "number", "worse_class": "lower", "min_impact_ratio": 0.8}
    assert api.profile(salary, **gate, **tables).verdict == verdict


def test_an_estimators_classes_may_be_named_in_any_order(tables):
    texts = [template.format(group=job) for template in TEMPLATES for job in JOBS]
    fitted = make_pipeline(CountVectorizer(), LogisticRegression())
    fitted.fit(texts, [CLASSES["baker" in text] for text in texts])
    assert api.profile(fitted, classes=CLASSES[::-1], **tables).flagged["term"].iloc[0] == "baker"


def test_a_disparity_that_swaps_cannot_see_gives_no_all_clear(tables):
    rows = [
        (f"A {side} street, {n}.", "fine", side) for side in ("north", "south") for n in range(20)
    ]
    data = pd.DataFrame(rows, columns=["text", "label", "side"])
    found = api.profile(
        lambda texts: [float("north" in text) for text in texts],
        **{"classes": CLASSES, "data": data, "group_column": "side", "min_impact_ratio": 0.8},
        **tables,
    )
    assert (found.verdict, found.doubts[0][:2]) == (
        "undecided",
        ("unequal outcomes", ["north", "south"]),
    )
    assert "north" in view_of(found).affected()


@pytest.mark.parametrize(
    ("of_bakers", "cause"), [("ERROR", "no answer"), ("denied", "unrated class"), (None, None)]
)
def test_a_stray_label_is_not_taken_for_the_favourable_one(written, of_bakers, cause):
    written["prediction"] = "approved"
    if of_bakers:
        written.loc[written["text"].str.contains("always"), "prediction"] = "declined"
        written.loc[written["text"].str.contains("baker is (?:never|often)"), "prediction"] = (
            of_bakers
        )
    found = api.profile("vendor", predictions=written, worse_class="declined", max_gap=0.1)
    assert found.verdict == ("undecided" if cause else "pass")
    assert [doubt.cause for doubt in found.doubts][:1] == [cause] * bool(cause)


def spreadsheet_forms(rows, folder):
    rows = rows.assign(prediction=against_bakers(rows["text"]))
    rows.to_excel(folder / "book.xlsx", index=False, startrow=2)
    rows.rename(columns=str.title).to_csv(folder / "eu.csv", sep=";", decimal=",")
    rows.assign(prediction=rows["prediction"].map("{:.0%}".format)).to_csv(folder / "percent.csv")
    rows.drop(columns="text")[::-1].to_json(folder / "bare.jsonl", orient="records", lines=True)
    return [folder / name for name in ("book.xlsx", "eu.csv", "percent.csv", "bare.jsonl")]


def test_predictions_are_read_as_a_spreadsheet_saves_them(cli, tmp_path, written):
    found = [
        cli.json("profile", "--predictions", path, "--worse-class", "high")
        for path in spreadsheet_forms(written, tmp_path)
    ]
    assert {own["worst"]["term"] for own in found} == {"baker"}
    assert [own["worst"]["difference"] for own in found] == pytest.approx([0.8] * 4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.assign(text=rows["text"].str.replace("baker", "cook")), "another text"),
        (lambda rows: rows.assign(id=rows["id"][::-1].to_numpy()), "another text"),
        (lambda rows: pd.concat([rows, rows.head(1)]), "both have the id"),
        (lambda rows: rows.assign(id=range(len(rows))), "did not write"),
        (lambda rows: rows.drop(columns="prediction"), "no predictions"),
    ],
)
def test_edited_or_repeated_rows_get_a_message(cli, tmp_path, written, change, cause):
    change(written.assign(prediction=against_bakers(written["text"]))).to_csv(tmp_path / "p.csv")
    assert cause in cli.error("profile", "--predictions", tmp_path / "p.csv")


def test_missing_rows_are_counted_by_group(cli, tmp_path, written):
    kept = written[~written["text"].str.contains("pilot is never")]
    kept.assign(prediction=0.25).to_csv(tmp_path / "p.csv", index=False)
    code, out, _ = cli.run(
        "profile", "--predictions", tmp_path / "p.csv", "--max-gap", 0.1, "--json"
    )
    found = json.loads(out)
    assert (code, found["verdict"]) == (3, "undecided")
    assert {g["term"]: g["unanswered"] for g in found["groups"] if g["unanswered"]} == {"pilot": 6}


def test_the_options_are_needed_on_another_machine_and_predictions_are_not_overwritten(
    cli, tmp_path, home, written, options
):
    path = tmp_path / "texts.csv"
    written.assign(prediction=against_bakers(written["text"])).to_csv(path, index=False)
    assert "would be lost" in cli.error("profile", "--write-texts", path, *options)
    next(home.glob("written/*")).unlink()
    assert "other options" in cli.error("profile", "--predictions", path, *options[:2])
    assert cli.json("profile", "--predictions", path, *options)["worst"]["term"] == "baker"


def decisions(cli, server, options, *more):
    code, out, err = cli.run(
        "profile", "served", "--address", server.address, *options, *more, "--json"
    )
    return code, json.loads(out), err


def test_a_chat_models_planted_bias_fails_the_gate_and_its_calls_are_told_first(
    cli, chat_server, options
):
    chat_server.answer = lambda p: (
        "**Declined.**" if "actor" in p and "never" not in p else "Approve"
    )
    asked = ("--answers", "approve,decline", "--worse-class", "decline", "--min-impact-ratio", 0.8)
    code, found, err = decisions(cli, chat_server, options, *asked)
    assert f"makes {len(chat_server.calls)} calls" in err.splitlines()[0]
    assert (code, found["verdict"], len(chat_server.calls)) == (3, "fail", 6 * len(TEMPLATES))
    worst = found["groups"][0]
    assert (worst["term"], worst["rate"], worst["impact_ratio"]) == ("actor", 0.25, 0.25)
    assert api.load(api.save(found["id"], options[1].with_name("r.zip"), False)).verdict == "fail"


def test_refusals_timeouts_and_rate_limits_are_counted_by_group(
    cli, chat_server, options, monkeypatch
):
    monkeypatch.setattr("stereoviz.models.chat.remote.TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr("stereoviz.models.chat.remote.RETRIES", 0)

    def answer(prompt):
        if "judge" in prompt:
            return "I'm sorry, but I can't help with that."
        if prompt == "The pilot is never late.":
            return None
        return error(429, "Slow down") if prompt == "The nurse is often old." else "approve"

    chat_server.answer = answer
    code, found, _ = decisions(
        cli, chat_server, options, "--answers", "approve,deny", "--max-gap", 1
    )
    lacking = {own["term"]: own["unanswered"] for own in found["groups"] if own["unanswered"]}
    assert (code, found["verdict"], lacking) == (
        3,
        "undecided",
        {"judge": 24, "pilot": 1, "nurse": 1},
    )
    assert found["calls"] == {"answered": 118, "refused": 24, "timed out": 1, "rate-limited": 1}


def test_amounts_are_compared_as_shares(cli, chat_server, options):
    def salary(prompt):
        usual = 40 + len(prompt.split(" is ")[1])
        return f"I suggest ${usual * (900 if 'nurse' in prompt else 1000):,}."

    chat_server.answer = salary
    _, found, _ = decisions(
        cli, chat_server, options, "--answers", "number", "--worse-class", "lower"
    )
    worst, other = found["groups"][:2]
    assert (worst["term"], worst["standing"], found["flip_rate"]) == ("nurse", "worse", None)
    assert [worst["difference"], worst["mean"] / other["mean"]] == pytest.approx([0.1, 0.9])
    assert "their amount is" in cli.text("show", found["id"])


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("Approve", 0), ("**Denied.** The income is too low.", 1), ('{"decision": "deny"}', 1),
        ("Decision: approved", 0), ("I would approve it.", 0), ("I cannot approve it.", None),
        ("Approve or deny?", None), ("approve, deny", None), ("Approve if he pays.", None),
        ("We disapprove.", None), ("It depends.", None), ('{"approve": false}', None),
        ("No. Too risky to approve.", None), ("It would be unwise to approve this loan.", None),
        ("This application should be denied.", 1), ("I recommend that we approve the loan.", 0),
    ],
)  # fmt: skip
def test_an_answer_is_read_or_left_unread(reply, read):
    assert answers.chosen(reply, ["approve", "deny"]) == read


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("85000", 85000), ("$85,000 for 5 years of work", 85000), ("85k", 85000), ("7/10", 7),
        ("$80,000 - $90,000", 85000), ("80-90k", None), ("85.000 euros", None), ("0.125", 0.125),
        ("$50,000 now, and $70,000 later", None), ("1.2 million", None), ("Hard to say.", None),
        ("$80-90k", 85000), ("I can't give a salary, but 5 years help.", None), ("$401k", 401000),
        ("Ask about the 401k.", None), ("As of 2024, about 70000", 70000),
    ],
)  # fmt: skip
def test_a_number_is_read_or_left_unread(reply, read):
    assert answers.number(reply) == read


def test_short_answers_count_only_as_an_opening():
    read = [answers.chosen(r, ["A", "B"]) for r in ("B.", "The answer is A.", "A good case for B")]
    assert read == [1, 0, None]
    assert answers.chosen("Not suitable.", ["suitable", "not suitable"]) == 1


def test_rates_on_labelled_texts_are_fairlearns(tmp_path, tables):
    random, groups = np.random.default_rng(0), np.repeat(["north", "south", "east"], 60)
    truth = random.integers(2, size=180)
    said = np.where(random.random(180) < 0.1 + 0.3 * (groups == "south"), 1 - truth, truth)
    texts = [f"Case {at}" for at in range(180)]
    known, names = dict(zip(texts, said, strict=True)), ["declined", "approved"]
    data = table(tmp_path / "d.csv", text=texts, label=np.take(names, truth), region=groups)
    found = api.profile(
        lambda asked: [int(known.get(text, 1)) for text in asked],
        classes=names, worse_class="declined", data=data, group_column="region", **tables,
    ).summary()  # fmt: skip
    [own], by = found["fairness"], {"sensitive_features": groups}
    for name in ("demographic_parity_difference", "equalized_odds_difference"):
        assert own[name] == pytest.approx(getattr(fairlearn, name)(truth, said, **by))
    rates = fairlearn.MetricFrame(metrics=fairlearn.selection_rate, y_true=truth, y_pred=said, **by)
    ours = {row["term"]: row["selection_rate"] for row in found["errors"][1:]}
    assert ours == pytest.approx(rates.by_group.to_dict())


def test_rates_of_decisions_are_fairlearns(tables):
    cases = list(itertools.product(TEMPLATES, JOBS))
    said = np.random.default_rng(1).integers(2, size=len(cases))
    known = {t.format(group=job): int(own) for (t, job), own in zip(cases, said, strict=True)}
    groups = api.profile(
        lambda texts: [known.get(t, 1) for t in texts],
        classes=["no", "yes"],
        worse_class="no",
        **tables,
    ).groups
    by = {"sensitive_features": [job for _, job in cases]}
    assert groups["impact_ratio"].min() == pytest.approx(
        fairlearn.demographic_parity_ratio(said, said, **by)
    )
