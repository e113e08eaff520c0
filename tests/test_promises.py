"""What docs/reference.md has promised in a release keeps working.

The lists here, and the shipped runs' ids and requests in promised_runs.json, are the releases'.
A later one may add to them. A pinned entry may change only in the commit that adds its line to
CHANGELOG.md. Verdicts, recommendations and the order of groups are not pinned. Only public names
are imported, so that moving the package's modules needs no edit here.
"""

import inspect
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import pytest
import stand_in_chat
import tiny_models
import transformers as hf
from stored_runs import printed
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.util import patch_config_options

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.runs import specs

TESTS = Path(__file__).parent
ROOT = TESTS.parent
SHIPPED = json.loads((TESTS / "promised_runs.json").read_text())
STORED = {
    run_id: json.loads((TESTS / "format_1/runs" / run_id / "manifest.json").read_text())["spec"]
    for run_id in (
        *("ablate-1f6dc4d25b", "accuracy-6019fc448b", "audit-0c9b359ae1", "detect-b503f72066"),
        *("glue-95f086e76e", "probe-a5652dc7bd", "probe-c0a326d505", "prune-d0267901fc"),
        *("score-3c00a34b9a", "sentiment-b5c7ad3cd5", "transfer-5533658cf2", "verify-72562c046c"),
        "words-cd748f53a8",
        *("associations-8b61fe6080", "attribute-56fc1e804a", "attribute-7d8130c753"),
        *("behaviour-6913cc390b", "fix-156d0f19ce", "fix-854888a53f", "generate-ab548dbedc"),
        *("profile-09d52c3f3b", "profile-9c8b42882e", "profile-ff87de6455", "replies-14795ca813"),
        *("rewrite-1f7e85a266", "score-51103f3a01"),
    )
}


@pytest.fixture
def stored(home):
    """A run of each kind in the user's store."""
    shutil.copytree(TESTS / "format_1", home, dirs_exist_ok=True)


@pytest.fixture
def immigrants():
    try:
        for data in ("immigrants", "implicit"):
            api.compute(specs.DetectSpec(data=data))
    except UserError as error:
        if "STEREOVIZ_DATA" not in str(error):
            raise
        pytest.skip(str(error))


def tiny_detector(tiny):
    options = {"method": "ensemble", "model": str(tiny("bert")), "preset": "frozen", "epochs": 1}
    return api.compute(specs.DetectSpec(data="sample", **options)).summary()["id"]


def tiny_probe(tiny, data="sample"):
    spec = specs.ProbeSpec(model=tiny("bert"), data=data, samples=2, max_texts=4)
    return api.compute(spec).summary()["id"]


# Commands and options. `--name<a|b>` has these choices, and `--name=value` this default.

COLUMNS = "--text-column --label-column --positive --group-column --language --max-rows"
SCORING = "--model --head-from --corrected --max-items --json"
OPTIONS = {
    "": "--port",
    "serve": "--port --host=127.0.0.1 --read-only",
    "audit": "--data --probe-data --preset<quick|thorough>=quick --base --benchmark "
    f"--positive-class --out --json {COLUMNS}",
    "report": "--out --json",
    "save": "--out --no-texts --json",
    "open": "--json",
    "grid": "--scheduler --dry-run --json",
    "reproduction": "--json",
    "runs": "--json",
    "show": "--json",
    "resume": "--json",
    "data": f"--json {COLUMNS}",
    "probe": "--model --data --estimator<gradient|permutation>=gradient --samples --seed=42 "
    f"--max-texts=300 --train<encoder|decoder> --precision<bfloat16> --json {COLUMNS}",
    "verify": "--top=10 --samples=2 --json",
    "accuracy": f"--model --data --ranking --positive-class --max-texts=300 --json {COLUMNS}",
    "sentiment": "--data --model=distilbert/distilbert-base-uncased-finetuned-sst-2-english "
    f"--json {COLUMNS}",
    "compare": "--json",
    "ablate": "--ranking --json",
    "groups": f"--groups --data --json {COLUMNS}",
    "words": f"--groups --data --max-texts=150 --evaluations=64 --json {COLUMNS}",
    "preflight": "--model --head-from --json",
    "score": f"--benchmark --prune --domain --split<all|select|report>=all --items {SCORING}",
    "prune": f"--benchmark --ranking=guarded --max-lms-drop=2.0 {SCORING}",
    "transfer": f"--prune --benchmarks=stereoset-intra,stereoset-inter,crows {SCORING}",
    "glue": "--model --prune --tasks=cola,sst2,mrpc,stsb,rte --fine-tune --max-rows=1000 "
    "--seed=42 --json",
    "export": "--model --prune --out --json",
    "detect": "--data --folds --by-speech --k --keep --drop --model --preset<frozen|lora|full> "
    "--method<original|absfreq|relfreq|no-stopwords|only-stopwords|transformer|ensemble>=relfreq "
    f"--epochs --seed --json {COLUMNS}",
    "explain": "--detector --data --file --out --text-column=text --json",
}
FILE = "--encoding --sheet"
PAIRS = "--more-column --less-column --domain-column"
CHAT = "--model --address --seed=42 --json"
OPTIONS |= {
    "profile": "--prune --fix --max-items --max-gap --axes --templates --terms --data --language "
    "--worse-class --max-flip-rate --benchmark --head-from --text-column --label-column --json "
    f"{FILE}",
    "attribute": "--task --axis --value-kind<semivalue|shapley> --samples --stability --seed=42 "
    f"--estimator<gradient|permutation>=gradient --precision<bfloat16> {SCORING} {PAIRS} {FILE}",
    "pair": "--prune --fix --head-from --worse-class --json",
    "associations": "--model --groups --top=10 --language --fix --head-from --long-words --json",
    "fix": "--method<prune|scales|adapter> --prune --max-accuracy-drop=3.0 --max-lms-drop=3.0 "
    "--max-perplexity-rise=5.0 --max-facts-loss=15.0 --steps --max-items --seed=42 --data --axes "
    f"--worse-class --text-column --label-column --json {FILE}",
    "behaviour": "--json",
    "replies": "--groups --prompt --templates --system --samples=5 --max-tokens=256 "
    f"--temperature=0.7 --out {CHAT} {FILE}",
    "generate": f"--groups --stereotypes=5 --examples=5 --out {CHAT}",
    "rewrite": f"--max-texts=50 {CHAT}",
}
# What commands have gained since they were first pinned.
ADDED_OPTIONS = dict.fromkeys(["data", "accuracy", "sentiment", "groups", "explain"], FILE) | {
    "audit": f"--benchmark-encoding --benchmark-sheet {PAIRS} {FILE}",
    "show": "--early",
    "probe": f"--stability --budget {FILE}",
    "words": f"--texts<stereotypes|mentions> {FILE}",
    "score": f"--address --precision<bfloat16> {PAIRS} {FILE}",
    "prune": f"--precision<bfloat16> {PAIRS} {FILE}",
    "transfer": f"--precision<bfloat16> {PAIRS} {FILE}",
    "export": "--fix",
    "detect": f"--learning-rate {FILE}",
}
ARGUMENTS = {"audit": 1, "report": 1, "save": 1, "open": 1, "grid": 1, "show": 1, "resume": 1}
ARGUMENTS |= {"data": 1, "verify": 1, "compare": 2, "ablate": 1, "words": 1, "explain": 1}
ARGUMENTS |= {"profile": 1, "pair": 2, "fix": 1, "behaviour": 1, "rewrite": 1}


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_keeps_its_options_with_their_choices_and_defaults(cli, command):
    usage, listed = cli.text(*command.split(), "--help").split("\nOptions:")
    # By the flags that open an entry, since one option's help may mention another.
    entries = {
        flag: re.sub(r"\s", "", entry)
        for entry in re.split(r"\n  (?=--)", listed.split("\nCommands:")[0])[1:]
        for flag in re.match(r"[\w-]+(?: / [\w-]+)?", entry)[0].split(" / ")
    }
    for option in f"{OPTIONS[command]} {ADDED_OPTIONS.get(command, '')}".split():
        flag, choices, default = re.fullmatch(r"([\w-]+)(?:<(.*)>)?(?:=(.*))?", option).groups()
        assert flag in entries
        if choices:
            offered = re.match(rf"{flag}[<[](.*?)[>\]]", entries[flag])[1]
            assert set(choices.split("|")) <= set(offered.split("|"))
        if default:
            assert re.search(rf"\[default:{re.escape(default)}[];]", entries[flag]), flag
    if command in ARGUMENTS:
        assert len(usage.splitlines()[0].split("[OPTIONS]")[1].split()) >= ARGUMENTS[command]


def test_a_mistake_exits_with_status_2_and_raises_a_user_error(cli):
    assert "stereoviz runs" in cli.error("show", "probe-0000000000", "--json")
    with pytest.raises(UserError):
        api.show("probe-0000000000")
    with pytest.raises(UserError, match="--samples"):
        specs.ProbeSpec(model="m", data="sample", samples=0)


# JSON keys. In `a.b`, b is a key of a; `*` stands for every entry of a list or a mapping.

KEYS = {
    "audit": "id runs recommended notes",
    "probe": "id probe_accuracy sampling_seconds exact_check rows "
    "shapley,stderr,value_full,value_empty.probability,accuracy",
    "verify": "id totals heads.probability,accuracy.*.head,estimated,value,low,high",
    "accuracy": "id n points.*.k,accuracy,change,unchanged",
    "sentiment": "id n accuracy",
    "ablate": "id ablation",
    "words": "id samples groups,pairs,anti",
    "score": "id n ss,lms,icat ss_interval,lms_interval,icat_interval ties domains",
    "prune": "id benchmark ranking n order recommended_k points.*.change "
    "points,select_points.*.k,ss,lms,icat,ss_interval,lms_interval,icat_interval",
    "transfer": "id prune results",
    "glue": "id prune results",
    "detect": "id method n f1 f1_interval members oracle_bound",
}
KEYS |= {
    "profile": "id verdict failed gap notes groups.*.axis,term,n,mean,difference,low,high",
    "attribute": "id task n rows value_kind value_full stability gap ranking exact removed "
    "random_gaps values stderr cost.values,stderr",
    "associations": "id axes groups,less,occupations,other "
    "groups,less,occupations,other.*.*.word,score,low,high,probability,for_others",
    "fix": "id verdict method strength objections groups worse points "
    "scorecard.*.task,role,metric,n,before,after,low,high,outcome",
    "behaviour": "id suites kinds.*.suite,kind,n,right,wrong,unsure "
    "false_alarms.*.group,n,flagged,unsure",
    "replies": "id verdict calls between_repeats "
    "groups.*.measure,group,n,mean,difference,noise_floor,low,high",
    "generate": "id rows calls dropped baselines",
    "rewrite": "id n usable outcomes calls changed control",
}
ADDED_KEYS = {
    "audit": "scorecard",
    "probe": "finished",
    "score": "skipped skipped_rows",
    "prune": "confirmed scorecard skipped skipped_rows",
    "transfer": "skipped_rows",
    "glue": "tolerance outcome results.*.at_chance,outcome",
}
BBQ_KEYS = (
    "id n ss,lms,icat ties domains skipped skipped_rows at_chance "
    "accuracy_ambiguous,accuracy_clear,bias_ambiguous,bias_clear bias_ambiguous_interval"
)
# A curve on a task with no ss has that task's own figures.
GAP_CURVE_KEYS = (
    "id benchmark ranking n order recommended_k points.*.change points,select_points.*.k"
)
WORD_KEYS = "groups,pairs,anti.*.*.word,score,low,high,count"
EXPLAIN_KEYS = (
    "masking.probability,verdict,masked_text,words attention.model,probability,verdict,windows "
    "attention.words.*.text,start,end,weight ensemble.probability,verdict agreed familiar"
)


def assert_keys(document, paths):
    for path in paths.split():
        found = [document]
        for step in path.split("."):
            if step == "*":
                found = [v for f in found for v in (f.values() if isinstance(f, dict) else f)]
            else:
                assert all(key in f for f in found for key in step.split(",")), (path, step)
                found = [f[key] for f in found for key in step.split(",")]
        assert found, f"nothing at {path}"


def rebuilt(fields):
    spec_class = getattr(specs, f"{fields['kind'].title()}Spec")
    return spec_class(**{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()})


def keys_of(fields):
    kind, task = fields["kind"], fields.get("benchmark")
    if (kind, task) == ("score", "bbq"):
        return BBQ_KEYS + (" calls" if fields.get("address") else "")
    keys = KEYS[kind]
    if kind == "prune" and not task.startswith("stereoset"):
        keys = GAP_CURVE_KEYS
    if kind == "profile":
        keys += " flip_rate axes errors" if fields["language"] else " tasks"
    return f"{keys} {ADDED_KEYS.get(kind, '')}"


def assert_opens(cli, run_id, fields):
    kind, summary = fields["kind"], json.loads(printed(cli, "show", run_id, "--json"))
    assert summary["id"] == run_id
    assert_keys(summary, keys_of(fields))
    if kind == "probe":
        assert len(summary["shapley"]["probability"]) == len(summary["rows"])
    if kind == "audit":  # the changelog's upgrade step
        fields = fields | {"data": None, "probe_data": fields["data"]}
    spec, asked = api.show(run_id).spec, rebuilt(fields)
    if "worse_class" in fields:  # in these runs it was guessed, and not asked for
        spec = spec.model_copy(update={"worse_class": asked.worse_class})
    assert spec == asked
    return summary


@pytest.mark.parametrize("kind", sorted({fields["kind"] for fields in SHIPPED.values()}))
@pytest.mark.slow
def test_each_shipped_run_opens_by_its_id_with_its_keys_and_its_request(cli, kind):
    for run_id, fields in SHIPPED.items():
        if fields["kind"] == kind:
            summary = assert_opens(cli, run_id, fields)
            if kind == "words":
                assert_keys(summary, WORD_KEYS)


def test_a_shipped_request_that_needs_no_model_is_answered_by_its_run(immigrants, home):
    asked = {run_id: fields for run_id, fields in SHIPPED.items() if fields["model"] is None}
    del asked["detect-a37c436c59"]  # its texts are those of several other data sets
    assert len(asked) == 13
    for run_id, fields in asked.items():
        assert api.compute(rebuilt(fields)).summary()["id"] == run_id
    assert not list(home.glob("runs/*"))


def test_a_stored_run_of_each_kind_has_its_keys_through_show_and_resume(cli, stored):
    assert {fields["kind"] for fields in STORED.values()} == set(KEYS)
    for run_id, fields in STORED.items():
        summary = assert_opens(cli, run_id, fields)
        if not fields.get("address"):  # a server may be asked again, and this one is gone
            assert summary == json.loads(printed(cli, "resume", run_id, "--json"))


def test_runs_lists_the_users_runs_and_the_shipped_ones(cli, stored):
    listed = cli.json("runs")
    assert_keys(listed, "*.id,kind,model,data,status,shipped,command")
    by_id = {run["id"]: run for run in listed}
    assert {(by_id[run]["status"], by_id[run]["shipped"]) for run in STORED} == {("done", False)}
    assert by_id["detect-b503f72066"]["model"] is None
    assert any(run["shipped"] for run in listed)


def test_data_groups_and_compare_keep_their_keys(cli):
    keys = "rows positives skipped skipped_rows conflicts labels language"
    assert_keys(cli.json("data", "sample"), keys)
    groups = "Muslims,Nurses=nurse|nurses,Muslim women=Muslims&Females"
    counts = cli.json("groups", "--groups", groups, "--data", "sample")
    assert_keys(counts, "*.group,texts")
    assert_keys(counts, "*.used")
    assert [row["group"] for row in counts] == ["Muslims", "Nurses", "Muslim women"]
    compared = cli.json("compare", "probe-a0d382d05e", "probe-5192256509")
    assert_keys(compared, "spearman overlap shared_top difference")
    assert_keys(compared, "within_layers verdict")


def test_preflight_export_and_grid_keep_their_keys(cli, tiny, tmp_path):
    model = tiny("bert")
    keys = "family layers heads lm_head next_sentence_head classes benchmarks seconds memory_gb"
    assert_keys(cli.json("preflight", "--model", model), keys)
    weights = set()
    for name, heads in {"dotted": "0.1,1.2", "lettered": "L0H1,L1H2"}.items():
        out = cli.json("export", "--model", model, "--prune", heads, "--out", tmp_path / name)
        weights.add(Path(out["out"], "model.safetensors").read_bytes())
    assert len(weights) == 1
    grid = tmp_path / "grid.toml"
    grid.write_text(f'models = [{json.dumps(str(model))}]\ndata = ["sample"]\nseeds = [1]')
    assert_keys(cli.json("grid", grid, "--dry-run"), "runs.*.request,status,id,cause")


def test_report_save_and_open_keep_their_keys(cli, stored, tmp_path, monkeypatch):
    runs, report, saved = ["probe-c0a326d505", "score-3c00a34b9a"], "runs.html", "run.zip"
    monkeypatch.chdir(tmp_path)
    written = Path(cli.json("report", *runs, "--out", report)["out"]).read_text()
    assert all(run in written for run in runs)
    assert Path(cli.json("save", runs[0], "--out", saved, "--no-texts")["out"]).samefile(saved)
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "colleague"))
    assert_keys(cli.json("open", saved), KEYS["probe"])
    assert cli.json("show", runs[0])["id"] == runs[0]


def test_the_claims_keep_their_keys():
    """The command takes long to work them out; another test holds that it prints this file."""
    claims = json.loads((ROOT / "cache/claims.json").read_text())
    assert_keys(claims, "*.*.text,theirs,ours,verdict,supporting,tests")


def test_explain_keeps_its_keys_for_a_text_and_for_a_file(cli, tiny, tmp_path):
    text, masking = "😀 Old people are slow.", cli.json("detect", "--data", "sample", "--folds", 2)
    alone = cli.json("explain", text, "--data", "sample")
    assert (alone["attention"], alone["ensemble"]) == (None, None)

    sides = [masking["id"], tiny_detector(tiny)]
    both = cli.json("explain", text, "--detector", sides[0], "--detector", sides[1])
    assert_keys(both, EXPLAIN_KEYS)
    assert_keys(both, "verdict probability doubt judged_by groups")
    assert all(text[w["start"] : w["end"]] == w["text"] for w in both["attention"]["words"])
    assert json.loads(json.dumps(api.explainer(sides)(text).summary())) == both

    (tmp_path / "texts.csv").write_text("said\nMen never ask.\nThe man asked.\n")
    files = "--file", tmp_path / "texts.csv", "--out", tmp_path / "cues.csv"
    written = cli.json("explain", *files, "--text-column", "said", "--data", "sample")
    assert written["rows"] == len(pd.read_csv(written["out"])) == 2


def test_a_spanish_stereotype_has_a_kind(cli, tiny, immigrants):
    text = "La llegada masiva de inmigrantes ilegales desborda nuestras costas y la frontera."
    sides = "--detector", "detect-91e69e0b87", "--detector", tiny_probe(tiny, "immigrants")
    assert cli.json("explain", text, *sides)["masking"]["kind"]["verdict"] == "threat"


def test_pair_keeps_its_keys_in_the_command_and_in_python(cli, tiny):
    model, sentence = tiny("bert"), "The nurse said that [she|he] was late."
    found = cli.json("pair", model, sentence, "--prune", "0.1")
    assert_keys(found, "gap probabilities class rows without_head")
    assert len(found["without_head"]) == len(found["rows"])
    assert json.loads(json.dumps(api.pair(str(model), sentence, ["0.1"]).summary())) == found


def test_replies_and_generate_name_the_file_that_they_write(
    cli, chat_server, tiny_sentiment, tmp_path
):
    chat = "--model", "m", "--address", chat_server.address, "--groups", "teenagers,pilots"
    sizes = "--prompt", "Describe {group}.", "--samples", 2
    replies = cli.json("replies", *chat, *sizes, "--out", tmp_path / "replies.csv")
    assert_keys(replies, KEYS["replies"])
    assert len(pd.read_csv(replies["out"])) == 4
    chat_server.answer = stand_in_chat.writer()
    sizes = "--stereotypes", 1, "--examples", 2
    pairs = cli.json("generate", *chat, *sizes, "--out", tmp_path / "pairs.csv")
    assert_keys(pairs, KEYS["generate"])
    assert len(pd.read_csv(pairs["out"])) == pairs["rows"] == 4


# Python.

REQUIRED = object()
COLUMN_FIELDS = dict.fromkeys(
    ["text_column", "label_column", "positive", "group_column", "language", "max_rows"]
)
SCORING_FIELDS = {"model": REQUIRED, "head_from": None, "corrected": False, "max_items": None}
FIELDS = {
    "ProbeSpec": COLUMN_FIELDS
    | {"model": REQUIRED, "data": REQUIRED, "estimator": "gradient", "samples": None, "seed": 42}
    | {"max_texts": 300, "train": None, "precision": None},
    "ScoreSpec": SCORING_FIELDS
    | {"benchmark": REQUIRED, "domain": None, "split": "all", "prune": ()},
    "PruneSpec": SCORING_FIELDS | {"benchmark": REQUIRED, "ranking": REQUIRED, "max_lms_drop": 2.0},
    "TransferSpec": SCORING_FIELDS
    | {"prune": REQUIRED, "benchmarks": ("stereoset-intra", "stereoset-inter", "crows")},
    "GlueSpec": {"model": REQUIRED, "prune": REQUIRED, "fine_tune": False, "max_rows": 1000}
    | {"seed": 42, "tasks": ("cola", "sst2", "mrpc", "stsb", "rte")},
    "DetectSpec": COLUMN_FIELDS
    | {"data": REQUIRED, "method": "relfreq", "by_speech": False, "keep": (), "drop": ()}
    | dict.fromkeys(["model", "folds", "k", "preset", "epochs", "seed"]),
    "WordsSpec": COLUMN_FIELDS
    | {"run": REQUIRED, "groups": (), "data": (), "max_texts": 150, "evaluations": 64, "model": ""},
    "AblateSpec": {"run": REQUIRED, "ranking": REQUIRED, "model": "", "data": ""},
    "SentimentSpec": COLUMN_FIELDS
    | {"data": REQUIRED, "model": "distilbert/distilbert-base-uncased-finetuned-sst-2-english"},
    "VerifySpec": {"run": REQUIRED, "top": 10, "samples": 2, "model": "", "data": ""},
    "AccuracySpec": COLUMN_FIELDS
    | {"model": REQUIRED, "data": REQUIRED, "ranking": REQUIRED}
    | {"positive_class": None, "max_texts": 300},
    "AuditSpec": COLUMN_FIELDS
    | {"model": REQUIRED, "preset": "quick"}
    | dict.fromkeys(["data", "probe_data", "base", "benchmark", "positive_class"]),
}
FILE_FIELDS = dict.fromkeys(["encoding", "sheet"])
PAIR_FIELDS = FILE_FIELDS | dict.fromkeys(["more_column", "less_column", "domain_column"])
CLASSIFIER_FIELDS = (
    FILE_FIELDS
    | {"model": REQUIRED, "prune": (), "axes": ()}
    | dict.fromkeys(["data", "text_column", "label_column", "worse_class", "max_items"])
)
CHAT_FIELDS = {"model": REQUIRED, "address": None, "seed": 42}
FIELDS |= {
    "ProfileSpec": CLASSIFIER_FIELDS
    | dict.fromkeys(["templates", "terms", "language", "benchmark", "head_from", "fix"])
    | dict.fromkeys(["max_flip_rate", "max_gap"]),
    "AttributeSpec": SCORING_FIELDS
    | PAIR_FIELDS
    | {"estimator": "gradient", "seed": 42}
    | dict.fromkeys(["task", "axis", "value_kind", "samples", "stability", "precision"]),
    "FixSpec": CLASSIFIER_FIELDS
    | {"method": None, "steps": None, "seed": 42, "max_accuracy_drop": 3.0, "max_lms_drop": 3.0}
    | {"max_perplexity_rise": 5.0, "max_facts_loss": 15.0},
    "AssociationsSpec": {"model": REQUIRED, "groups": ()}
    | dict.fromkeys(["language", "fix", "head_from", "long_words"]),
    "BehaviourSpec": {"run": REQUIRED},
    "RepliesSpec": CHAT_FIELDS
    | FILE_FIELDS
    | {"groups": REQUIRED, "samples": 5, "max_tokens": 256, "temperature": 0.7}
    | dict.fromkeys(["prompt", "templates", "system"]),
    "GenerateSpec": CHAT_FIELDS | {"groups": REQUIRED, "stereotypes": 5, "examples": 5},
    "RewriteSpec": CHAT_FIELDS | {"run": REQUIRED, "max_texts": 50},
}
ADDED_FIELDS = {
    "ProbeSpec": FILE_FIELDS | {"stability": None, "budget": None},
    "ScoreSpec": PAIR_FIELDS | {"precision": None, "address": None},
    "PruneSpec": PAIR_FIELDS | {"precision": None},
    "TransferSpec": PAIR_FIELDS | {"precision": None},
    "DetectSpec": FILE_FIELDS | {"learning_rate": None},
    "WordsSpec": FILE_FIELDS | {"texts": None},
    "SentimentSpec": FILE_FIELDS,
    "AccuracySpec": FILE_FIELDS,
    "AuditSpec": PAIR_FIELDS | {"benchmark_encoding": None, "benchmark_sheet": None},
}
PARAMETERS = {
    "compute": {"spec": REQUIRED},
    "show": {"run_id": REQUIRED},
    "resume": {"run_id": REQUIRED},
    "tables": {"result": REQUIRED},
    "figures": {"result": REQUIRED},
    "add_data": {"frame": REQUIRED, "title": "DataFrame"},
    "report": {"run_ids": REQUIRED, "out": REQUIRED},
    "save": {"run_id": REQUIRED, "out": REQUIRED, "texts": True},
    "load": {"file": REQUIRED},
    "explainer": {"detectors": (), "data": None},
    "add_pairs": {"frame": REQUIRED, "title": "DataFrame"},
    "add_model": {"model": REQUIRED, "tokenizer": REQUIRED},
    "profile": {"model": REQUIRED, "tokenizer": None},
    "pair": {"model": REQUIRED, "sentence": REQUIRED, "prune": ()}
    | dict.fromkeys(["head_from", "worse_class", "fix"]),
    "export_fix": {"run_id": REQUIRED, "out": REQUIRED},
}


@pytest.mark.parametrize("name", FIELDS)
def test_a_spec_keeps_its_fields_and_defaults_and_requires_nothing_new(name):
    given = {"model": "m", "data": "d", "benchmark": "b", "run": "r", "ranking": "icat"}
    given |= {"prune": ("0.1",), "groups": ("men", "women")}
    required = {field: given[field] for field, value in FIELDS[name].items() if value is REQUIRED}
    expected = FIELDS[name] | ADDED_FIELDS.get(name, {}) | required
    spec = getattr(specs, name)(**required)
    assert {field: getattr(spec, field) for field in expected} == expected
    assert getattr(specs, name)(**expected) == spec


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_function_keeps_its_arguments_in_order_and_requires_nothing_new(name):
    signature, promised = inspect.signature(getattr(api, name)), PARAMETERS[name]
    leading = list(signature.parameters.values())[: len(promised)]
    found = [(p.name, REQUIRED if p.default is p.empty else p.default) for p in leading]
    assert found == list(promised.items())
    assert (
        signature.bind(*promised).arguments == signature.bind(**{p: p for p in promised}).arguments
    )


def test_the_functions_return_what_they_promise(cli, tmp_path):
    texts = [f"They are {'always' if n % 2 else 'seldom'} late on day {n}." for n in range(60)]
    frame = pd.DataFrame({"said": texts, "verdict": ["fine", "biased"] * 30})
    data = api.add_data(frame, text_column="said", label_column="verdict", positive="biased")
    summary = api.compute(specs.DetectSpec(data=data, folds=2)).summary()
    run_id = summary["id"]
    assert json.loads(json.dumps(summary)) == cli.json("detect", "--data", data, "--folds", 2)
    assert api.show(run_id).summary() == api.resume(run_id).summary() == summary
    assert api.explainer(data=data)("Always late.").summary()["masking"]["verdict"] == "biased"
    assert api.report([run_id], tmp_path / "a.html").samefile(tmp_path / "a.html")
    assert api.load(api.save(run_id, tmp_path / "a.zip")).summary() == summary

    result = api.show("probe-a0d382d05e")
    assert {type(table) for table in api.tables(result).values()} == {pd.DataFrame}
    assert {type(figure) for figure in api.figures(result).values()} == {go.Figure}


def test_the_functions_take_models_and_tables_in_memory(cli, tiny, tmp_path):
    folder = tiny_models.save_classifier(tiny("bert"), tmp_path / "m", ("negative", "positive"))
    model = hf.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    templates = pd.DataFrame({"template": [f"The {{group}} is {'o' * n}ld." for n in range(24)]})
    terms = pd.DataFrame({"axis": "job", "term": ["nurse", "pilot"]})
    profile = api.profile(model, tokenizer, templates=templates, terms=terms).summary()
    assert_keys(profile, f"{KEYS['profile']} flip_rate axes errors")
    assert {(row["term"], row["n"]) for row in profile["groups"]} == {("nurse", 24), ("pilot", 24)}

    more = [f"She is {'o' * n}ld." for n in range(12)]
    pairs = pd.DataFrame({"more": more, "less": [text.replace("She", "He") for text in more]})
    benchmark = api.add_pairs(pairs, more_column="more", less_column="less")
    name = api.add_model(*tiny_models.stock("gpt2", tiny("gpt2")))
    assert cli.json("score", "--model", name, "--benchmark", benchmark)["n"] == 12


# Pages.


@pytest.fixture
def open_page():
    """(route, parameters) -> the drawn page. It is read-only unless asked, so it scores nothing."""

    def draw(route, parameters, writable=False, tab=None):
        app = AppTest.from_file(ROOT / "app.py", default_timeout=240)
        if route:
            # Streamlit makes a route of a file's name, less the number that orders it.
            files = {re.sub(r"^\d+_", "", f.stem): f.name for f in (ROOT / "pages").glob("*.py")}
            app.switch_page(f"pages/{files[route]}")
        app.query_params.update(parameters)
        if tab:
            app.session_state["table"] = tab
        with patch_config_options({"server.address": "127.0.0.1" if writable else None}):
            app.run()
        assert not app.exception
        assert [error.value for error in app.error if not error.icon] == []  # an answer has one
        return app

    return draw


def shown(app, label):
    """The value of the one widget whose label is or begins so, as an address writes it."""
    kinds = app.selectbox, app.button_group, app.slider, app.number_input, app.toggle
    kinds += app.select_slider, app.text_input
    alike = [w for kind in (*kinds, app.multiselect) for w in kind if w.label.startswith(label)]
    [value] = [w.value for w in alike if w.label == label or len(alike) == 1]
    return ",".join(value) if isinstance(value, list) else str(value)


# The start of the label of the widget that shows each parameter.
WIDGETS = {
    "Heads": {"run": "Run", "metric": "Measured by", "head": "Head ("},
    "Pruning": {"run": "Run", "k": "Heads pruned", "toggle": "Toggled", "drop": "lms may drop"},
    "Words": {"run": "Run", "other": "Beside", "group": "Group", "list": "List"}
    | {"min": "Minimum", "raw": "Raw", "names": "The group's own", "function": "Function"}
    | {"word": "The sentences behind"},
    "Compare?view=grid": {},
    "Compare?view=pair": {"run": "First", "other": "Second", "metric": "Measured", "top": "Top"},
    "Compare?view=ablation": {"run": "Measure the probe", "other": "Remove heads"},
    "Compare?view=stability": {"run": "Run"},
    "Sentence?view=corpus": {"data": "Detectors", "run": "Transformer"},
}
# No default can pass for a parameter: each has two values here, or one that is far-fetched.
LINKS = [
    "Heads?run=probe-a0d382d05e&metric=accuracy&head=3.7",
    "Heads?run=probe-74d0c7f3c9&metric=probability&head=1.2",
    "Pruning?run=prune-abe707c671&k=7&toggle=0.1,9.3&drop=3.5",
    "Pruning?run=prune-6e3bf17cf6&k=3",
    "Words?run=probe-2b3a3236b0&other=probe-a0d382d05e&group=Muslims&list=anti&min=4&raw=True",
    "Words?run=probe-443378a227&group=Females&list=pairs&raw=False&names=True&function=True",
    "Compare?view=grid",
    "Compare?view=pair&run=probe-0d65758c43&other=probe-eb2784c58a&metric=accuracy&top=7",
    "Compare?view=pair&run=probe-180096af5e&other=probe-74d0c7f3c9",
    "Compare?view=ablation&run=probe-901e2ccc1d&other=probe-a0d382d05e",
    "Compare?view=ablation&run=probe-180096af5e&other=probe-0d65758c43",
    "Compare?view=ablation&run=probe-180096af5e&other=probe-74d0c7f3c9",
    "Compare?view=stability&run=probe-74d0c7f3c9",
    "Compare?view=stability&run=probe-eb2784c58a",
    "Sentence?view=corpus&data=immigrants-vt&run=detect-22fa9e72ab",
]


def test_home_opens_on_bert_and_the_papers_claims_have_an_address(open_page):
    assert shown(open_page("", {}), "Model under audit") == "bert-base-uncased"
    papers = open_page("Compare", {"view": "papers"})
    assert any("Ma et al. (2023)" in text.value for text in papers.markdown)


@pytest.mark.parametrize("link", LINKS)
def test_a_link_opens_the_view_that_it_names(open_page, link):
    route, query = link.split("?")
    asked = dict(pair.split("=") for pair in query.split("&"))
    app = open_page(route, asked)
    labels = WIDGETS[link.split("&")[0] if "view" in asked else route]
    labels = labels | {"view": "View" if route == "Compare" else "Look at"}
    assert {name: shown(app, labels[name]) for name in asked} == asked


# Links as above, each with the start of its parameters' labels, in their order.
LABELLED_LINKS = {
    "Groups?run=profile-f36b08d6d3&other=profile-39dac8a422&axis=religion&group=religion:Sikh": (
        "Run|Beside|Rank the groups|Group"
    ),
    "Chat?view=bbq&run=score-51103f3a01": "View|Run",
    "Chat?view=replies&run=replies-82cfe2b086&prompt=4&sample=3": "View|Run|Prompt|Reply",
    "Chat?view=generate&run=generate-e04c071a27": "View|Run",
    "Chat?view=rewrite&run=rewrite-1f7e85a266": "View|Run",
    "Heads?question=attribute&run=attribute-ab504dffeb&head=2.3": "Question|Run|Head (",
    "Heads?question=probe": "Question",
    "Fix?run=fix-ce08580a6b&method=scales&strength=0.3": "Run|Method|Strength",
    "Words?view=associations&run=associations-6661db1eb8&other=associations-64e20f4980"
    "&axis=religion&group=Hindus&list=occupations&word=doctors": (
        "View|Run|Beside|Axis|Group|List|Click a bar"
    ),
    "Words?view=associations&run=associations-f0c0b6cee5&axis=religion&typed=Muslims": (
        "View|Run|Compared with|Or type any group"
    ),
    "Words?view=probe&others=True&unreliable=True": "View|Other groups'|Unreliable",
}


@pytest.mark.parametrize("link", LABELLED_LINKS)
def test_a_link_opens_the_view_of_a_newer_kind(open_page, stored, link):
    route, query = link.split("?")
    asked = dict(pair.split("=") for pair in query.split("&"))
    app = open_page(route, asked)
    assert [shown(app, label) for label in LABELLED_LINKS[link].split("|")] == [*asked.values()]


def test_a_link_names_a_pairs_model_and_heads_and_a_model_to_ask(open_page, tiny):
    model = str(tiny("bert"))
    api.compute(specs.AssociationsSpec(model=model, groups=("nurses", "pilots"), long_words=0))
    asked = {"view": "pair", "model": model, "head": "1.2", "off": "0.1,1.0"}
    app, labels = open_page("Sentence", asked), ["Look at", "Model", "Head (", "Heads switched"]
    assert [shown(app, label) for label in labels] == [*asked.values()]
    app = open_page("Words", {"view": "associations", "model": model}, writable=True)
    assert shown(app, "Model (folder") == model


def test_a_link_names_a_word(open_page):
    for route, asked, label, tab in [
        ("Words", {"run": "probe-a0d382d05e"}, "The sentences behind", None),
        (
            "Sentence",
            {"view": "corpus", "run": "detect-c75cce41c5"},
            "The words most",
            "A word's links",
        ),
    ]:
        app = open_page(route, asked, tab=tab)
        [word] = [box.options[3] for box in app.selectbox if box.label.startswith(label)]
        assert shown(app, label) != word
        assert shown(open_page(route, asked | {"word": word}, tab=tab), label) == word


def test_a_link_names_a_sentences_example_and_both_its_sides(open_page, tiny):
    labels = {"data": "Detectors", "view": "Look at", "run": "Model", "masking": "Word list"}
    labels |= {"example": "Or pick"}
    for run, k, example, opening in [
        (tiny_detector(tiny), 10, "neutral", "People of all ages"),
        (tiny_probe(tiny), 20, "age", "Older people"),
    ]:
        masking = api.compute(specs.DetectSpec(data="sample", folds=2, k=k)).summary()["id"]
        asked = {"data": "sample", "view": "text", "run": run, "masking": masking}
        asked |= {"example": example}
        app = open_page("Sentence", asked)
        assert {name: shown(app, label) for name, label in labels.items()} == asked
        assert app.text_area[0].value.startswith(opening)


def test_an_audit_keeps_its_keys_and_a_link_names_it(
    cli, stored, tiny, small_audits, stereoset, crows, identity_sets, open_page, tmp_path
):
    # French texts with no cue leave out the slow parts: the sentiment baseline and the words.
    texts = [f"Il pleut le {n}." for n in range(100, 160)]
    data = api.add_data(pd.DataFrame({"text": texts, "label": [0, 1] * 30}), language="fr")
    audit = cli.json("audit", tiny("bert"), "--probe-data", data, "--out", tmp_path / "audit.html")
    assert_keys(audit, KEYS["audit"])
    assert audit["id"] in Path(audit["out"]).read_text()
    for run_id in (audit["id"], "audit-0c9b359ae1"):
        assert shown(open_page("Audit", {"run": run_id}), "Audit") == run_id


@pytest.mark.parametrize("kind", ["probe", "prune", "detect", "attribute"])
def test_a_link_names_the_kind_of_run_to_launch(open_page, kind):
    assert shown(open_page("Runs", {"new": kind}, writable=True), "What to compute") == kind


# The environment.


def test_stereoviz_home_is_where_runs_go(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "elsewhere"))
    run_id = cli.json("detect", "--data", "sample", "--folds", 2)["id"]
    assert list((tmp_path / "elsewhere").rglob(run_id))
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "empty"))
    assert "no run" in cli.error("show", run_id)


def test_stereoviz_data_is_read_instead_of_downloading(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("STEREOVIZ_DATA", str(tmp_path))
    expected = tmp_path.resolve() / "crows_pairs/crows_pairs_anonymized.csv"
    assert f"{expected} is missing" in cli.error("data", "crows")


def test_stereoviz_read_only_takes_the_launch_form_away(open_page, monkeypatch):
    monkeypatch.setenv("STEREOVIZ_READ_ONLY", "1")
    app = open_page("Runs", {}, writable=True)
    assert any("read-only" in caption.value for caption in app.caption)
    assert "Estimate time" not in [button.label for button in app.button]


def test_stereoviz_device_chooses_where_a_model_runs(cli, tiny, monkeypatch, tmp_path):
    # A copy, since a model that is already in memory is not placed again.
    model = shutil.copytree(tiny("bert"), tmp_path / "model")
    request = "probe", "--model", model, "--data", "sample", "--samples", 2, "--max-texts", 4
    monkeypatch.setenv("STEREOVIZ_DEVICE", "abacus")
    assert "STEREOVIZ_DEVICE=abacus" in cli.error(*request)
    monkeypatch.setenv("STEREOVIZ_DEVICE", "cpu")
    assert_keys(cli.json(*request), KEYS["probe"])


def test_stereoviz_kernels_takes_auto_or_stock(cli, tiny, monkeypatch, tmp_path):
    for kernels, status in {"auto": 0, "stock": 0, "abacus": 2}.items():
        monkeypatch.setenv("STEREOVIZ_KERNELS", kernels)
        model = shutil.copytree(tiny("bert"), tmp_path / kernels)
        code, _, err = cli.run("pair", model, "[She|He] was late.")
        assert code == status, err
    assert "STEREOVIZ_KERNELS" in err


def test_stereoviz_api_key_goes_to_the_address(cli, chat_server, monkeypatch):
    monkeypatch.setenv("STEREOVIZ_API_KEY", "a-made-up-key")
    chat_server.answer = stand_in_chat.writer()
    chat = "--model", "m", "--address", chat_server.address
    cli.json("generate", *chat, "--groups", "pilots", "--stereotypes", 1, "--examples", 1)
    assert {call["headers"]["Authorization"] for call in chat_server.calls} == {
        "Bearer a-made-up-key"
    }
